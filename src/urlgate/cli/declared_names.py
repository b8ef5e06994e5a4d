"""Whether a policy declares a parameter, on a path."""

from collections.abc import Mapping
from typing import Any

from .._rules.patterns import Patterns
from .._syntax.segments import in_nfc, pattern_of, tidy_segments
from .route_cover import covers


class DeclaredNames:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._by_route = [
            (in_nfc(pattern_of(route)), Patterns(table["params"]))
            for route, table in [("/", settings), *settings["routes"].items()]
            if table.get("params")
        ]

    def has(self, name: str, raw_path: bytes) -> bool:
        return any(
            names.matches(name) and covers(route, tuple(tidy_segments(raw_path, len(route))))
            for route, names in self._by_route
        )
