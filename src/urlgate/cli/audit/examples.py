"""Shows a request as an example. Values that are not at fault may be secrets, and are hidden."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ..._rules.table import RULES
from ..entry import Entry
from ..replay import Replay
from ..terminal import printable

EXAMPLE_LENGTH = 200
_MASK = b"***"
_NEVER_ABOUT_A_VALUE = ("too-long", "dropped-param", "duplicate-param", "query-order")
_ABOUT_ENCODING = ("query-double-encoding", "query-bad-utf8")

_ESCAPE = rb"(%(?:25)*[0-9A-Fa-f]{2})"
_ESCAPE_OR_WORD = re.compile(_ESCAPE + rb"|[A-Za-z0-9]+")
# A word of five characters is long enough to be part of a secret.
_ESCAPE_OR_LONG_WORD = re.compile(_ESCAPE + rb"|[A-Za-z0-9]{5,}")
# The "?" or "#" of a URL inside a value, however often it was encoded.
_NESTED_QUERY = re.compile(rb"(\?|%(?:25)*(?:3[Ff]|23))")


class Example(NamedTuple):
    entry: Entry
    is_write: bool = False
    is_signed: bool = False
    # The request may be refused only because the log does not say which site it was for.
    lacks_host: bool = False

    @property
    def urgency(self) -> int:
        """A changed write may land on another name, and a signature may no longer hold."""
        return 2 * self.is_write + self.is_signed


def text_of(example: Example, code: str, *, policy: Replay, redact: bool, labelled: bool) -> str:
    entry = example.entry
    target = _masked_for_rule(entry, code, policy) if redact else entry.target
    text = printable(target, EXAMPLE_LENGTH)
    if RULES[code].host and entry.host is not None:
        text = f"{entry.scheme}://{printable(entry.host, EXAMPLE_LENGTH)}{text}"
    if labelled and example.is_write:
        text = f"{printable(entry.method or '', EXAMPLE_LENGTH)} {text}"
    if labelled and example.lacks_host:
        text += " (passes if that is your own host: see Blind spots)"
    return f"{text} (signed)" if labelled and example.is_signed else text


def _masked_for_rule(entry: Entry, code: str, policy: Replay) -> bytes:
    rule, fires_on = RULES[code], partial(policy.fires, code, entry)
    path, _, query = entry.target.partition(b"#")[0].partition(b"?")
    # If the path or the host fires the rule, no value is needed to show the fault.
    is_in_query = query and code not in _NEVER_ABOUT_A_VALUE and not fires_on(path)

    def is_at_fault(pair: bytes) -> bool:
        if not (is_in_query and fires_on(path + b"?" + pair)):
            return False
        # The fault may be in the name alone, unless the rule checks declared values.
        name, equals, _ = pair.partition(b"=")
        return bool(rule.on_declared) or not (
            name and equals and fires_on(path + b"?" + name + b"=")
        )

    # A token in Base64 can break a rule on spelling. Its punctuation is enough to show how.
    is_spelling = code in _ABOUT_ENCODING or ("fix" in rule.actions and not rule.changes_text)
    return masked(entry.target, is_at_fault, hide_words=is_spelling)


def masked(target: bytes, is_shown: Callable[[bytes], bool], *, hide_words: bool = False) -> bytes:
    """`is_shown` picks the pairs whose value stays. `hide_words` still hides their long words."""
    rest, hash_sign, _ = target.partition(b"#")
    path, question_mark, query = rest.partition(b"?")
    shown = path + question_mark
    for index, pair in enumerate(query.split(b"&")):
        if len(shown) > EXAMPLE_LENGTH:
            return shown + b"&..."
        # A parameter without "=" may be a bare token.
        name, equals, value = pair.partition(b"=") if b"=" in pair else (b"", b"", pair)
        value = _partly_hidden(value, hide_words) if is_shown(pair) else value and _MASK
        shown += b"&" * bool(index) + name + equals + value
    # A fragment can hold a token too.
    return shown + (hash_sign and hash_sign + _MASK)


def _partly_hidden(value: bytes, hide_words: bool) -> bytes:
    outer, *nested = _NESTED_QUERY.split(value, maxsplit=1)
    outer = _hiding(_ESCAPE_OR_LONG_WORD, outer) if hide_words else outer
    return outer + _hiding(_ESCAPE_OR_WORD, b"".join(nested))


def _hiding(words: re.Pattern[bytes], value: bytes) -> bytes:
    return words.sub(lambda match: match[1] or _MASK, value)
