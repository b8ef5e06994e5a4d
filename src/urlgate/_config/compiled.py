"""A whole policy, compiled: the top level's rules, and each route's."""

from functools import cached_property, lru_cache

from .._rules.table import RULES
from ..verdict import Action
from .hosts import share_host_rules
from .keys import Route, Settings
from .route import Ruleset, Shared
from .routing import Covering, Mount, Routing
from .screen import NONE, UNUSUAL, Suspects

# A request's route, and the rules that may fire on its path and on its query.
Screening = tuple[Ruleset, Suspects, Suspects]

# How many compiled combinations of overlapping routes are kept, beside the routes themselves.
_MAX_OVERLAPS = 1024


class Rulebook(Shared):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.max_target_length: int = settings["max_target_length"]
        self.redirect_status: int = settings["redirect_status"]

        self._top = Route.of(None, settings, {})
        self.routes = [Route.of(path, settings, keys) for path, keys in settings["routes"].items()]
        # For a route that does not enforce, where the rules before the route hold all the same.
        lax = Route.of(None, settings, {"rules": dict.fromkeys(RULES, "allow"), "enforce": True})
        self._hosts = share_host_rules({r: r.host_settings for r in (self._top, lax, *self.routes)})
        self.no_rules = Ruleset([lax], self._hosts[lax])

        rules_of = lru_cache(len(self.routes) + _MAX_OVERLAPS)(self._compile)
        self.top = rules_of(())
        self.routing = Routing(self.routes, rules_of, settings["allowed_prefixes"])
        for route in self.routes:
            # Now, so that no request waits for it.
            self.rules_for(route.example_path)

    def _compile(self, covering: Covering, changes: tuple[tuple[str, Action], ...] = ()) -> Ruleset:
        routes = [self._top, *covering]
        return Ruleset(routes, self._hosts[routes[-1]], dict(changes))

    @cached_property
    def enforcing(self) -> "Rulebook":
        """This policy as it will be once report-only mode is switched off at the top level."""
        return self if self.top.enforce else Rulebook({**self._settings, "enforce": True})

    def rules_for(self, raw_path: bytes) -> Ruleset:
        """The rules of the longest route that covers the path."""
        return self.routing.rules_for(raw_path) if self.routes else self.top

    def screen(self, raw_path: bytes, query: bytes, mount: Mount | None = None) -> Screening:
        rules, others = self.top, None
        if self.routes:
            rules, *others = self.routing.all_rules_for(raw_path, mount)
        in_path = rules.path.screen.suspects(raw_path)
        in_query = rules.query.screen.suspects(query) if query else NONE
        if others or (mount and not self._is_plain(mount, rules)):
            in_path |= {UNUSUAL}
        return rules, in_path, in_query

    def _is_plain(self, mount: Mount, rules: Ruleset) -> bool:
        """The screen looks beneath a route only in the whole path."""
        return self.routing.allows(mount.prefix) and not (
            mount.hidden and rules.declared.path_rules
        )
