"""Finds a path's route, in a time that does not depend on how many routes there are."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from .._text.percent import decode, to_text
from .._text.unicode import nfc_if_safe

Value = TypeVar("Value")

_SKIPPED = (b"", b".")


def route_segments(raw_path: bytes, most: int | None = None) -> tuple[str, ...]:
    """The segments that routes are matched on, which no fix but `traversal`'s can change."""
    segments = [part for part in decode(raw_path).split(b"/") if part not in _SKIPPED]
    return tuple([nfc_if_safe(to_text(segment)) for segment in segments[:most]])


@dataclass(slots=True)
class _Node(Generic[Value]):
    value: Value | None = None
    children: dict[str, "_Node[Value]"] = field(default_factory=dict)


class RouteTree(Generic[Value]):
    def __init__(self, routes: Mapping[tuple[str, ...], Value]) -> None:
        self._root: _Node[Value] = _Node()
        for segments, value in routes.items():
            node = self._root
            for segment in segments:
                node = node.children.setdefault(segment, _Node())
            node.value = value

    def longest(self, path: bytes) -> Value | None:
        node, found = self._root, self._root.value
        for segment in path.split(b"/"):
            if segment not in _SKIPPED:
                if not (child := node.children.get(nfc_if_safe(to_text(segment)))):
                    break
                node, found = child, child.value or found
        return found
