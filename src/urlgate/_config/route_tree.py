"""Finds the routes that cover a path, in a time that does not depend on how many there are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from .._syntax.segments import Pattern, composed

Route = TypeVar("Route")


@dataclass(slots=True)
class _Node(Generic[Route]):
    own: tuple[Route, ...] = ()
    names: dict[bytes, "_Node[Route]"] = field(default_factory=dict)
    star: "_Node[Route] | None" = None


class RouteTree(Generic[Route]):
    def __init__(self, routes: Iterable[tuple[Pattern, Route]]) -> None:
        self._root: _Node[Route] = _Node()
        for pattern, route in routes:
            node = self._root
            for name in pattern:
                if name is None:
                    node.star = node = node.star or _Node()
                else:
                    # A router finds a name as it was written, too, if that is not NFC.
                    child = node.names.setdefault(composed(name), _Node())
                    node.names[name] = node = child
            node.own = (route,)

    def covering(self, segments: Sequence[bytes]) -> tuple[Route, ...]:
        """The last one wins: it is the longest, and then, left to right, a name beats a star."""
        node, found = self._root, self._root.own
        for depth, segment in enumerate(segments):
            if node.star:
                return found + _beneath([node], segments[depth:])
            if segment not in node.names:
                break
            node = node.names[segment]
            found += node.own
        return found


def _beneath(nodes: list[_Node[Route]], segments: Sequence[bytes]) -> tuple[Route, ...]:
    found: list[Route] = []
    for segment in segments:
        if not (nodes and segment):
            break
        nodes = [child for node in nodes for child in (node.star, node.names.get(segment)) if child]
        found += [route for node in nodes for route in node.own]
    return tuple(found)
