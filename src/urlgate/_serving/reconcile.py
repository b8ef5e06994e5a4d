"""Judges a request whose raw target may not be what the app is about to get."""

from collections.abc import Callable

from .._config.compiled import Rulebook, Screening
from .._judge.check import judge
from .._judge.merge import in_place, merged
from .._judge.record import Judgement, Question, Signed
from .._syntax.target import join_target, split_origin
from .._text.percent import decode, quote_path
from .prefix import Aligned, align, split_hidden, surviving_prefix
from .readings import decode_twice, respell
from .request import Request, Rewrite

# The judgement, and what to write back if the app is to get another path or query.
Result = tuple[Judgement, Rewrite | None]


def judge_request(
    book: Rulebook,
    request: Request,
    signed: Signed,
    hasty: bool = False,
    screening: Screening | None = None,
) -> Result:
    """`screening` is there if the app is about to get just what was sent, decoded."""
    host, scheme, method = request.host, request.scheme, request.method
    query = request.query if request.raw_query is None else request.raw_query
    target = join_target(request.raw_path or b"", query)
    is_refused_unread = len(target) > book.max_target_length and book.top.enforce
    if request.raw_path and ((screening and not request.prefix) or is_refused_unread):
        result = judge(book, Question(target, host, scheme, signed, method, hasty), screening)
        path, query = result.path, result.query
        if result.outcome != "rewrite":
            return result, None
        return result, Rewrite(b"", decode(path), query, path, query)

    def judged(target: bytes, method: str | None) -> Judgement:
        return judge(book, Question(target, host, scheme, signed, method, hasty))

    return _judge_both(request, align(request), judged)


def _judge_both(
    request: Request, aligned: Aligned, judged: Callable[[bytes, str | None], Judgement]
) -> Result:
    """Judge the target that was sent and, if something changed it on the way, that too."""
    prefix, path, query, origin, hidden, raw_path, raw_query, read, write = aligned
    raw_path = quote_path(hidden) + raw_path
    sent = judged(join_target(origin + raw_path, raw_query), request.method)
    if sent.outcome == "redirect" and _is_endless(sent, hidden):
        return sent.refused(sent.first_with("redirect")), None
    if sent.status:
        return sent, None

    handed = sent
    if read is None or raw_query != query:
        target = join_target(raw_path if read else respell(prefix + path, raw_path), query)
        handed = judged(target or b"/", request.method or "GET")
        if handed.outcome == "reject":
            return handed, None
        handed = merged(sent, in_place(handed))
    if handed.outcome == "pass" and not (read is decode_twice and handed.rules.enforce):
        return handed, None

    head, rest = split_hidden(handed.path, hidden)
    fixed = decode(head) + write(rest)
    fixed_prefix = surviving_prefix(fixed, prefix)
    if fixed_prefix is None:
        return handed.refused(handed.first_with("fix") or "malformed-target"), None
    return handed, Rewrite(
        request.prefix if fixed_prefix == prefix else fixed_prefix,
        fixed[len(fixed_prefix) :],
        handed.query,
        split_hidden(split_origin(sent.path)[1], hidden)[1],
        sent.query,
    )


def _is_endless(redirect: Judgement, hidden: bytes) -> bool:
    """The client did not send `hidden`, so no redirect cures a fault in it."""
    kept = surviving_prefix(decode(redirect.path), hidden)
    return kept is None or (kept != hidden and redirect.fired.get("non-nfc") != "fix")
