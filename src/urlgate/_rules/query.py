"""The query's hazards and fixes. A query splits on "&", and each pair on its first "="."""

import re
from collections.abc import Callable
from operator import itemgetter

from .._syntax.decodes import Layers, Spot
from .._syntax.dots import SEPARATORS, TWO_DOTS, may_hold_two_dots
from .._text.percent import (
    PERCENT,
    QUERY_CHARS,
    UNRESERVED,
    decode,
    decode_each,
    escape_stray_percents,
    escaper,
    to_text,
)
from .._text.unicode import is_nfc, nfc_if_safe
from .patterns import Patterns
from .spelling import compose

_AMPERSAND, _BRACKET, _PLUS = b"&[+"
_PLAIN_PAIRS = UNRESERVED + b"&="
_RAW_CONTROL = re.compile(rb"[\0-\x1f\x7f]")

# A ".." segment with a separator before or after it. "&" bounds each name and value.
_PARENT_SEGMENT = re.compile(
    rf"""
      (?<=[{SEPARATORS}]) {TWO_DOTS} (?=[;&{SEPARATORS}]|\Z)
    | (?<![^&]) {TWO_DOTS} (?=(?:;[^&{SEPARATORS}]*+)?[{SEPARATORS}])
    """,
    re.VERBOSE,
)

# Django's admin and login flows nest a search in these, and a search may well have "../".
_HOLDS_A_QUERY = frozenset({"_changelist_filters"})
_HOLDS_A_URL = frozenset(
    {"next", "continue", "redirect", "redirect_to", "redirect_uri", "redirect_url"}
    | {"return_to", "return_url", "returnurl", "relaystate"}
)
_QUESTION_MARK = re.compile(rb"\?|%3[Ff]")

_escape_illegal = escaper(QUERY_CHARS + b"%")
_escape_reserved = escaper(UNRESERVED + b"%&#")


class QueryLayers(Layers):
    """All names and values in one text, bounded by "&" at every depth, with offsets unchanged."""

    __slots__ = ("sent",)

    def __init__(self, sent: bytes) -> None:
        super().__init__(_end_names_with(b"&", sent).replace(b"+", b" "), _decode_within_bounds)
        self.sent = sent


def blanked(raw: bytes, kept_of: Callable[[str, bytes], bytes]) -> bytes:
    """The query with filler for all of each value but what `kept_of(name, value)` gives."""
    pairs = raw.split(b"&")
    for index, (pair, name) in enumerate(zip(pairs, decoded_names(pairs), strict=True)):
        raw_name, equals, value = pair.partition(b"=")
        if value:
            kept = kept_of(name_as_text(name), value)
            pairs[index] = raw_name + equals + kept.ljust(len(value), b"x")
    return b"&".join(pairs)


def _decode_within_bounds(layer: bytes) -> bytes:
    # No hazard looks for "&" or "*", and this way no decode makes a new bound.
    return decode(layer.replace(b"%26", b"%2A"))


def _end_names_with(mark: bytes, raw: bytes) -> bytes:
    return b"&".join([pair and pair.replace(b"=", mark, 1) for pair in raw.split(b"&")])


def find_raw_control(query: Layers) -> Spot | None:
    return None if query.text.isprintable() else query.search_raw(_RAW_CONTROL)


def find_nul(query: Layers) -> Spot | None:
    return query.find("\0")


def find_hidden_traversal(query: Layers) -> Spot | None:
    spot = _find_hidden_traversal(query)
    if spot and isinstance(query, QueryLayers):
        rest = QueryLayers(blanked(query.sent, _without_nested_query))
        if rest.sent != query.sent:
            spot = _find_hidden_traversal(rest)
            return spot and (0, rest.raw_offset(spot))
    return spot


def _without_nested_query(name: str, value: bytes) -> bytes:
    """By the name, since a client can put "?" or "=" into any value."""
    name = name.lower() if name.isascii() else ""
    if name in _HOLDS_A_QUERY:
        return b""
    mark = _QUESTION_MARK.search(value) if name in _HOLDS_A_URL else None
    # As a bound, so that dots just before it are not taken for part of a longer name.
    return value[: mark.start()] + b";" if mark else value


def _find_hidden_traversal(query: Layers) -> Spot | None:
    # Decoding never removes a ".." segment, so only the deepest layer needs counting.
    depth, deepest = len(query.texts), query.texts[-1]
    if depth == 1 or not may_hold_two_dots(deepest):
        return None
    start = 0
    for once, fully in zip(query.text.split("&"), deepest.split("&"), strict=True):
        first = once != fully and _PARENT_SEGMENT.search(fully)
        if first and len(_PARENT_SEGMENT.findall(fully)) > len(_PARENT_SEGMENT.findall(once)):
            return depth, start + first.start()
        start += len(fully) + 1
    return None


def find_traversal(query: Layers) -> Spot | None:
    return query.search(_PARENT_SEGMENT) if may_hold_two_dots(query.text) else None


def escape_raw_characters(raw: bytes) -> bytes:
    return _escape_illegal(escape_stray_percents(raw))


def compose_names_and_values(raw: bytes) -> bytes:
    if is_nfc(to_text(decode(raw))):
        return raw
    return compose(_end_names_with(b"#", raw), b"&#").replace(b"#", b"=")


def escape_reserved(raw: bytes) -> bytes:
    if not raw.translate(None, _PLAIN_PAIRS) and b"==" not in raw.translate(None, UNRESERVED):
        return raw
    marked = _end_names_with(b"#", escape_stray_percents(raw))
    return _escape_reserved(marked.replace(b"+", b"%20")).replace(b"#", b"=")


def drop_params(dropped: Patterns, raw: bytes) -> bytes:
    if not dropped.may_match_in(_as_one_text(raw)):
        return raw
    pairs = raw.split(b"&")
    names = decoded_names(pairs)
    is_dropped = {name: dropped.matches(name_as_text(name)) for name in set(names)}
    kept = [
        pair for pair, name in zip(pairs, names, strict=True) if not (pair and is_dropped[name])
    ]
    return b"&".join(kept)


def sort_params(raw: bytes) -> bytes:
    if _AMPERSAND not in raw:
        return raw
    pairs = [*filter(None, raw.split(b"&"))]
    by_name = sorted(zip(_sort_keys(decoded_names(pairs)), pairs, strict=False), key=itemgetter(0))
    return b"&".join(map(itemgetter(1), by_name))


def _sort_keys(names: list[bytes]) -> list[bytes]:
    """`order[year]` and `order[author]` get one key, since their order has a meaning."""
    if _BRACKET not in b"".join(names):
        return names
    stems = [name.partition(b"[")[0] for name in names]
    bracketed = {stem for stem, name in zip(stems, names, strict=True) if stem != name}
    return [stem + b"[" if stem in bracketed else stem for stem in stems]


def has_ordered_names(raw: bytes) -> bool:
    """Whether it has different names that sorting leaves in their order."""
    names = [*set(decoded_names(raw.split(b"&")))]
    return len(set(_sort_keys(names))) < len(names)


def has_param(raw: bytes, patterns: Patterns) -> bool:
    if not patterns.may_match_in(_as_one_text(raw)):
        return False
    names = set(decoded_names([*filter(None, raw.split(b"&"))]))
    return any(map(patterns.matches, map(name_as_text, names)))


def decoded_names(pairs: list[bytes]) -> list[bytes]:
    names = [pair.partition(b"=")[0] for pair in pairs]
    joined = b"&".join(names)
    if PERCENT not in joined and _PLUS not in joined:
        return names
    return decode_each(joined.replace(b"+", b" ").split(b"&"))


def name_as_text(name: bytes) -> str:
    # In NFC whether or not that fix runs, so that no fix changes what a pattern matches.
    return name.decode() if name.isascii() else nfc_if_safe(to_text(name))


def _as_one_text(raw: bytes) -> str:
    return to_text(decode(raw.replace(b"+", b" ")))
