"""A whole policy, compiled: the top level's rules, and each route's."""

from collections.abc import Iterator
from functools import cache, cached_property

from .._rules.host import AllowedHosts
from .._rules.table import RULES
from .._text.percent import decode, to_wire
from .hosts import HostRules
from .route import Ruleset, Settings, Shared, actions_in
from .route_tree import RouteTree, route_segments
from .screen import NONE, Suspects

# A request's route, and the rules that may fire on its path and on its query.
Screening = tuple[Ruleset, Suspects, Suspects]

_MAX_HOSTS = 1024
_HOST_RULES = [code for code, rule in RULES.items() if rule.host]


class Rulebook(Shared):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.max_target_length: int = settings["max_target_length"]
        self.redirect_status: int = settings["redirect_status"]

        tables = {
            route: {**settings, **table, "rules": {**settings["rules"], **table.get("rules", {})}}
            for route, table in settings["routes"].items()
        }
        # For a route that does not enforce, where traversal is dealt with all the same.
        lax = {**settings, "rules": dict.fromkeys(RULES, "allow"), "enforce": True}
        self.top, self.no_rules, *routes = _compile(
            [(None, settings), (None, lax), *tables.items()]
        )
        self.routes = dict(zip(map(route_segments, map(to_wire, tables)), routes, strict=True))
        self._tree = RouteTree(self.routes)

    @cached_property
    def enforcing(self) -> "Rulebook":
        """This policy as it will be once report-only mode is switched off at the top level."""
        return self if self.top.enforce else Rulebook({**self._settings, "enforce": True})

    def rules_for(self, raw_path: bytes) -> Ruleset:
        """The rules of the longest route that covers the path."""
        return (self.routes and self._tree.longest(decode(raw_path))) or self.top

    def screen(self, raw_path: bytes, query: bytes) -> Screening:
        rules = self.rules_for(raw_path) if self.routes else self.top
        in_query = rules.query.screen.suspects(query) if query else NONE
        return rules, rules.path.screen.suspects(raw_path), in_query


def _compile(tables: list[tuple[str | None, Settings]]) -> Iterator[Ruleset]:
    """Routes share what they have in common, or start-up would take routes times hosts."""
    actions = [actions_in(table) for _, table in tables]
    # By identity, since an inherited list is the same object, and hashing it takes a pass.
    lists = {id(table["allowed_hosts"]): table["allowed_hosts"] for _, table in tables}
    allowed_by = cache(lambda patterns: AllowedHosts(patterns or ["*"]))
    allowed = {key: allowed_by(patterns) for key, patterns in lists.items()}
    keys = [
        (tuple((code, each[code]) for code in _HOST_RULES), allowed[id(table["allowed_hosts"])])
        for (_, table), each in zip(tables, actions, strict=True)
    ]
    distinct = set(keys)
    hosts = {key: HostRules(*key, room=2 * _MAX_HOSTS // len(distinct)) for key in distinct}
    for (route, table), each, key in zip(tables, actions, keys, strict=True):
        yield Ruleset(route, table, each, hosts[key])
