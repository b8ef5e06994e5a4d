"""Hides the values in an example that have nothing to do with its rule: they may be secrets."""

import re
from collections.abc import Callable

from .._rules.table import RULES

_MASK = b"***"
_NEVER_ABOUT_A_VALUE = ("too-long", "dropped-param", "duplicate-param", "query-order")
_ABOUT_ENCODING = ("query-double-encoding", "query-bad-utf8")

_ESCAPE = rb"(%(?:25)*[0-9A-Fa-f]{2})"
_ESCAPE_OR_WORD = re.compile(_ESCAPE + rb"|[A-Za-z0-9]+")
# Long enough to be part of a secret.
_ESCAPE_OR_LONG_WORD = re.compile(_ESCAPE + rb"|[A-Za-z0-9]{5,}")
# The "?" or "#" of a URL inside a value, however often it was encoded.
_NESTED_QUERY = re.compile(rb"(\?|%(?:25)*(?:3[Ff]|23))")


def masked(target: bytes, code: str, fires_on: Callable[[bytes], bool], length: int) -> bytes:
    """`fires_on` tells whether the rule `code` fires on a target. What is past `length` is cut."""
    rest, hash_sign, _ = target.partition(b"#")
    path, question_mark, query = rest.partition(b"?")
    # Where the path or the host fires the rule, they show the fault.
    is_in_query = bool(query) and not fires_on(path)

    def fires_in(pair: bytes) -> bool:
        return is_in_query and fires_on(path + b"?" + pair)

    shown = path + question_mark
    for index, pair in enumerate(query.split(b"&")):
        if len(shown) > length:
            return shown + b"&..."
        shown += b"&" * bool(index) + _masked_pair(pair, code, fires_in)
    # A fragment can hold a token too.
    return shown + (hash_sign and hash_sign + _MASK)


def _masked_pair(pair: bytes, code: str, fires_on: Callable[[bytes], bool]) -> bytes:
    # A parameter without "=" may be a bare token.
    name, equals, value = pair.partition(b"=") if b"=" in pair else (b"", b"", pair)
    is_at_fault = (
        code not in _NEVER_ABOUT_A_VALUE
        and fires_on(pair)
        # The fault may be in the name. A declared value can be at fault for being empty.
        and (RULES[code].on_declared or not (name and fires_on(name + equals)))
    )
    return name + equals + (_masked_value(value, code) if is_at_fault else value and _MASK)


def _masked_value(value: bytes, code: str) -> bytes:
    """Leaves enough of a value to show its fault."""
    own, *nested = _NESTED_QUERY.split(value, maxsplit=1)
    rule = RULES[code]
    if code in _ABOUT_ENCODING or ("fix" in rule.actions and not rule.changes_text):
        # Base64 breaks these rules, and its punctuation is enough to show how.
        own = _hiding(_ESCAPE_OR_LONG_WORD, own)
    return own + _hiding(_ESCAPE_OR_WORD, b"".join(nested))


def _hiding(words: re.Pattern[bytes], value: bytes) -> bytes:
    return words.sub(lambda match: match[1] or _MASK, value)
