"""Hides the values in an example that have nothing to do with its rule: they may be secrets."""

import re
from collections.abc import Callable

from .._rules.table import RULES

_MASK = b"***"
# An escape, or a run of letters and digits that is long enough to be part of a secret.
_ESCAPE_OR_WORD = re.compile(rb"(%[0-9A-Fa-f]{2})|[A-Za-z0-9]{5,}")


def masked(target: bytes, code: str, fires_on: Callable[[bytes], bool], length: int) -> bytes:
    """`fires_on` tells whether the rule `code` fires on a target. What is past `length` is cut."""
    rest, hash_sign, _ = target.partition(b"#")
    path, question_mark, query = rest.partition(b"?")
    # Where the path or the host fires the rule, they show the fault.
    is_in_query = bool(query) and not fires_on(path)
    shown = path + question_mark
    for index, pair in enumerate(query.split(b"&")):
        if len(shown) > length:
            return shown + b"&..."
        is_at_fault = is_in_query and fires_on(path + b"?" + pair)
        shown += b"&" * bool(index) + _masked_pair(pair, code, is_at_fault)
    # A fragment can hold a token too.
    return shown + (hash_sign and hash_sign + _MASK)


def _masked_pair(pair: bytes, code: str, is_at_fault: bool) -> bytes:
    # A parameter without "=" may be a bare token.
    name, equals, value = pair.partition(b"=") if b"=" in pair else (b"", b"", pair)
    if not is_at_fault or code == "too-long":
        value = value and _MASK
    elif "fix" in RULES[code].actions and not RULES[code].changes_text:
        # Base64 breaks these rules, and its punctuation is enough to show how.
        value = _ESCAPE_OR_WORD.sub(lambda match: match[1] or _MASK, value)
    return name + equals + value
