"""Covers a stream of paths with a short list of routes, as narrow as that allows."""

from collections import Counter
from collections.abc import Container

Route = tuple[str, ...]

_SIBLINGS_TO_MERGE = 3
_MAX_ROUTES = 40


class RouteCover:
    """No route is shorter than `floor` segments, which all the paths have in common."""

    def __init__(self, floor: int) -> None:
        self._floor = floor
        self._counts: Counter[Route] = Counter()

    def add(self, path: Route) -> None:
        route = covering(path, self._counts)
        self._counts[path if route is None else route] += 1
        if len(self._counts) > _MAX_ROUTES:
            self.compacted()

    def compacted(self) -> Counter[Route]:
        """The routes, with the number of paths beneath each.

        Several siblings become their parent, unless that is the whole site. Then the deepest
        routes do, for as long as there are too many.
        """
        siblings = Counter(route[:-1] for route in self._counts if len(route) > max(self._floor, 1))
        self._merge({parent for parent, count in siblings.items() if count >= _SIBLINGS_TO_MERGE})
        while len(self._counts) > _MAX_ROUTES:
            depth = max(map(len, self._counts))
            self._merge({route[:-1] for route in self._counts if len(route) == depth})
        return self._counts

    def _merge(self, parents: set[Route]) -> None:
        candidates = parents | set(self._counts)
        merged: Counter[Route] = Counter()
        for route, count in self._counts.items():
            merged[covering(route, candidates) or ()] += count
        self._counts = merged


def covering(path: Route, routes: Container[Route]) -> Route | None:
    """The shortest of `routes` that covers `path`."""
    return next((path[:n] for n in range(len(path) + 1) if path[:n] in routes), None)
