"""Reads the Python values that `build_url` is given as text, and refuses those that have none."""

import re
from collections.abc import Iterable, Iterator, Mapping, Set
from enum import Enum

_BINARY = bytes | bytearray | memoryview
# What `str` gives for an object that has no text: "<object at 0x…>" or "Point(x=1)".
_REPR = re.compile(r"<.*>|[\w.<>]+\(.*\)", re.DOTALL)


def as_text(value: object) -> str:
    if isinstance(value, Enum) and type(value).__str__ is Enum.__str__ and value == value.value:
        # A member of `class Color(str, Enum)` equals "red", but prints as "Color.RED".
        return str(value.value)
    if value is not None and not isinstance(value, _BINARY | Mapping):
        text = str(value)
        has_own_text = type(value).__str__ is not object.__str__
        if has_own_text or not (_is_many(value) or _REPR.fullmatch(text)):
            return text
    raise TypeError(f"expected text or a number, not {type(value).__name__}")


def query_pairs(query: object) -> Iterator[tuple[str, str | None]]:
    """Each name with each of its values. None stands for a name alone."""
    for name, values in _entries(query):
        text = as_text(name)
        for value in values if isinstance(values, Iterable) and _is_many(values) else [values]:
            try:
                yield text, None if value is None else as_text(value)
            except TypeError as error:
                raise TypeError(f"query parameter {text!r}: {error}") from None


def _entries(query: object) -> Iterable[tuple[object, object]]:
    # `items` gives only one value of a repeated name in Starlette, Django and Werkzeug.
    if multi_items := getattr(type(query), "multi_items", None):
        return map(_as_pair, multi_items(query))
    if lists := getattr(type(query), "lists", None):
        return [(name, value) for name, values in lists(query) for value in values]
    if isinstance(query, Mapping):
        return query.items()
    if isinstance(query, Iterable) and _is_many(query):
        return map(_as_pair, query)
    if query or isinstance(query, str | bytes):
        raise TypeError(f"query must be a mapping or a list of pairs, not {type(query).__name__}")
    return ()


def _as_pair(entry: object) -> tuple[object, object]:
    # "ab" unpacks into two as well, and so do a set and a dictionary of two.
    if isinstance(entry, Iterable) and _is_many(entry) and not isinstance(entry, Set):
        name, value = entry
        return name, value
    raise TypeError(f"query must hold pairs of a name and a value, not {type(entry).__name__}")


def _is_many(value: object) -> bool:
    """Whether iterating over `value` gives values, and not the pieces of one."""
    if not isinstance(value, Iterable) or isinstance(value, _BINARY | Mapping | int):
        return False
    # `casefold` marks a string or a stand-in, such as Django's lazy translations.
    # `prefixlen` marks an IP network.
    return not (hasattr(value, "casefold") or hasattr(value, "prefixlen"))
