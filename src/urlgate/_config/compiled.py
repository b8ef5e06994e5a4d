"""A whole policy, compiled: the top level's rules, each route's, and the fast path."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from .._rules.table import RULES
from .._text.percent import decode, to_text, to_wire
from .._text.unicode import nfc_if_safe
from .route import Ruleset, Shared
from .screen import FastPath


class Rulebook(Shared):
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._settings = settings
        self.max_target_length: int = settings["max_target_length"]
        self.redirect_status: int = settings["redirect_status"]
        self.top = Ruleset(settings)
        self.routes = {
            route_segments(to_wire(prefix)): Ruleset(
                {**settings, **table, "rules": {**settings["rules"], **table.get("rules", {})}}
            )
            for prefix, table in settings["routes"].items()
        }
        self._depth = max(map(len, self.routes), default=0)
        self.rulesets = [self.top, *self.routes.values()]
        self.fast = FastPath(self.rulesets, self.max_target_length)
        # For a route that does not enforce, where traversal is dealt with all the same.
        self.no_rules = Ruleset(
            {**settings, "rules": dict.fromkeys(RULES, "allow"), "enforce": True}
        )

    @cached_property
    def enforcing(self) -> "Rulebook":
        """This policy as it will be once report-only mode is switched off at the top level."""
        return self if self.top.enforce else Rulebook({**self._settings, "enforce": True})

    def rules_for(self, raw_path: bytes) -> Ruleset:
        """The rules of the longest route that covers the path."""
        if self.routes:
            segments = route_segments(raw_path, self._depth)
            for length in range(len(segments), -1, -1):
                if rules := self.routes.get(segments[:length]):
                    return rules
        return self.top


def route_segments(raw_path: bytes, most: int | None = None) -> tuple[str, ...]:
    """The segments that routes are matched on, which no fix but `traversal`'s can change."""
    segments = [part for part in decode(raw_path).split(b"/") if part not in (b"", b".")]
    return tuple([nfc_if_safe(to_text(segment)) for segment in segments[:most]])
