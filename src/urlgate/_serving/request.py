"""From a request as a server presents it, to a judgement and the changes that it calls for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from .._config.compiled import Rulebook
from .._judge.check import judge
from .._judge.record import Judgement
from .._syntax.target import join_target, split_origin
from .._text.percent import decode, quote_path
from .prefix import (
    Reading,
    decode_twice,
    line_up,
    respell,
    split_hidden,
    surviving_prefix,
    without_trailing_slash,
)

_SEVERITY = ("pass", "rewrite", "redirect", "reject")


@dataclass(slots=True)
class Arrival:
    """`prefix` and `path`, which lies beneath it, are decoded. `raw` is None if it is hidden."""

    scheme: str
    host: bytes
    prefix: bytes
    path: bytes
    query: bytes
    raw: bytes | None
    header_names: Callable[[], Iterable[str]]


@dataclass(slots=True)
class Rewrite:
    """What an adapter writes back. `prefix` and `host` are None where they stay."""

    prefix: bytes | None
    path: bytes
    query: bytes
    raw_path: bytes
    raw_query: bytes
    host: bytes | None


class _Aligned(NamedTuple):
    """An arrival, tidied. The client asked for `origin`, `hidden`, `raw_path` and `raw_query`."""

    prefix: bytes
    path: bytes
    origin: bytes
    hidden: bytes
    raw_path: bytes
    raw_query: bytes
    read: Reading | None
    write: Reading


def judge_arrival(book: Rulebook, arrival: Arrival) -> tuple[Judgement, Rewrite | None]:
    """The judgement, and what to write back if the app is to get something else."""
    raw = arrival.raw
    if not raw:
        return _judge_aligned(book, arrival)
    raw_path, _, raw_query = raw.partition(b"?")
    is_refused_unread = len(raw) > book.max_target_length and book.top.enforce
    if not is_refused_unread and (
        arrival.prefix or raw_query != arrival.query or decode(raw_path) != arrival.path
    ):
        return _judge_aligned(book, arrival)

    # The usual case: the app gets just what was sent, decoded.
    result = judge(book, raw, arrival.host, arrival.scheme, arrival.header_names, hasty=True)
    if result.outcome != "rewrite":
        return result, None
    path, query = result.path, result.query
    host = result.host.encode() if result.host_changed else None
    return result, Rewrite(None, decode(path), query, path, query, host)


def _judge_aligned(book: Rulebook, arrival: Arrival) -> tuple[Judgement, Rewrite | None]:
    """Judge the target that was sent and, if something changed it on the way, that too."""

    def judged(target: bytes) -> Judgement:
        return judge(book, target, arrival.host, arrival.scheme, arrival.header_names, hasty=True)

    query = arrival.query
    prefix, path, origin, hidden, raw_path, raw_query, read, write = _align(arrival)
    if hidden:
        raw_path = quote_path(hidden) + raw_path
    sent = judged(join_target(origin + raw_path, raw_query))
    if sent.outcome == "redirect":
        _refuse_if_endless(sent, hidden)
    if sent.status:
        return sent, None

    handed = sent
    if read is None or raw_query != query:
        target = join_target(raw_path if read else respell(prefix + path, raw_path), query)
        handed = judged(target or b"/")
        if handed.outcome == "reject":
            return handed, None
        _merge(handed, sent)
    if handed.outcome == "pass" and not (read is decode_twice and handed.rules.enforce):
        return handed, None

    head, rest = split_hidden(handed.path, hidden)
    fixed = decode(head) + write(rest)
    fixed_prefix = surviving_prefix(fixed, prefix)
    if fixed_prefix is None:
        handed.refuse(handed.first_with("fix") or "malformed-target")
        return handed, None
    return handed, Rewrite(
        fixed_prefix if fixed_prefix != prefix else None,
        fixed[len(fixed_prefix) :],
        handed.query,
        split_hidden(split_origin(sent.path)[1], hidden)[1],
        sent.query,
        handed.host.encode() if handed.host_changed else None,
    )


def _align(arrival: Arrival) -> _Aligned:
    prefix, path, query, raw = arrival.prefix, arrival.path, arrival.query, arrival.raw
    origin, path = split_origin(path)
    raw_path: bytes | None = None
    if raw is not None:
        origin, raw = split_origin(raw)
        raw_path, has_query, raw_query = raw.partition(b"?")
        if has_query:
            query = raw_query
    if prefix[-1:] == b"/":
        prefix, path, raw_path = without_trailing_slash(prefix, path, raw_path)
    if raw_path is None:
        # Quoted again, never decoded again.
        raw_path = quote_path(path)
    if raw_path[:1] not in b"/":
        # No prefix makes a path of "*" or "a/b".
        prefix = b""
    if origin:
        # An absolute URL with no path has the path "/".
        path = path or b"/"
    hidden, read, write = line_up(prefix, path, raw_path or (b"/" if origin else b""))
    return _Aligned(prefix, path, origin, hidden, raw_path, query, read, write)


def _refuse_if_endless(redirect: Judgement, hidden: bytes) -> None:
    """The client did not send `hidden`, so no redirect cures a fault in it."""
    kept = surviving_prefix(decode(redirect.path), hidden)
    if kept is None or (kept != hidden and redirect.fired.get("non-nfc") != "fix"):
        redirect.refuse(redirect.rule or "malformed-target")


def _merge(handed: Judgement, sent: Judgement) -> None:
    """One judgement that describes what the app is handed, with all that was found on the way."""
    if handed.outcome == "redirect":
        # The client never asked for this path, and must not be sent to it.
        handed.outcome = handed.enforced_outcome = "rewrite"
        handed.rule = handed.status = None
        handed.fired = {
            code: "fix" if action == "redirect" else action for code, action in handed.fired.items()
        }
    handed.outcome = max(handed.outcome, sent.outcome, key=_SEVERITY.index)
    handed.enforced_outcome = max(
        handed.enforced_outcome, sent.enforced_outcome, key=_SEVERITY.index
    )
    handed.fired |= sent.fired
    handed.original = sent.original
    handed.judge_in_full = sent.judge_in_full or handed.judge_in_full
    if sent.host_changed:
        handed.host, handed.host_changed = sent.host, True
