"""The rules in force on one route, worked out once so that a request only runs them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any, Self

from .._rules.needs import Needs, all_but, escaped
from .._rules.patterns import Patterns
from .._rules.query import QueryLayers
from .._rules.table import RULES, Check, Rule
from .._syntax.decodes import Layers
from .._syntax.segments import Pattern, pattern_of
from .._text.percent import ASCII, FRAGILE, quote_path
from .._text.unicode import NOT_UTF8
from ..verdict import Action
from .hosts import HostRules, HostSettings
from .steps import FIXING, Steps

TRACKING_PARAMS = (
    "utm_*",
    "gclid",
    "gbraid",
    "wbraid",
    "dclid",
    "fbclid",
    "msclkid",
    "yclid",
    "igshid",
    "mc_cid",
    "mc_eid",
)

Settings = Mapping[str, Any]

# Whatever the rules are, the judge refuses a "#" and escapes what is not ASCII.
_ALWAYS_IN_QUERY = Needs(raw=all_but(ASCII) + b"#")
# And adapters are told of a path that their framework would not spell the same again.
_ALWAYS_IN_PATH = Needs(raw=_ALWAYS_IN_QUERY.raw + b";", escapes=escaped(FRAGILE), text=NOT_UTF8)


class Shared:
    """Compiled once and never changed, so a deep copy of a scope that holds it need not copy it."""

    def __deepcopy__(self, memo: object) -> Self:
        return self


@dataclass(frozen=True, eq=False)
class Route:
    """One route's keys, laid over the top level's. `written` is None for the top level itself."""

    written: str | None
    pattern: Pattern
    own_keys: Settings
    settings: Settings
    actions: Mapping[str, Action]

    @classmethod
    def of(cls, written: str | None, top: Settings, keys: Settings) -> Self:
        settings = {**top, **keys}
        chosen = {**top["rules"], **keys.get("rules", {})}
        actions = {
            c: chosen.get(c) or rule.action_in(settings["preset"]) for c, rule in RULES.items()
        }
        return cls(written, pattern_of(written or "/"), keys, settings, actions)

    @property
    def host_settings(self) -> HostSettings:
        actions = tuple((code, act) for code, act in self.actions.items() if RULES[code].host)
        return actions, self.settings["allowed_hosts"]

    @property
    def example_path(self) -> bytes:
        """A path that lies on this route."""
        return quote_path(b"".join(b"/" + (name or b"\0") for name in self.pattern))


class Ruleset(Shared):
    """The rules of the last of `routes`, which all cover a path. `changes` are laid over them."""

    def __init__(
        self, routes: Sequence[Route], host: HostRules, changes: Mapping[str, Action] | None = None
    ) -> None:
        settings = routes[-1].settings
        self.route = routes[-1].written
        self.depth = len(routes[-1].pattern)
        self.actions = {**routes[-1].actions, **(changes or {})}
        self.host = host
        self.enforce: bool = settings["enforce"]
        self.keep_query: bool = settings["keep_query"]
        self.no_vary_search: bool = settings["no_vary_search"] and self.enforce

        dropped = settings["drop_params"]
        if dropped is None:
            dropped = TRACKING_PARAMS if settings["preset"] == "cache" else ()
        self.dropped = Patterns(dropped) if dropped else None
        self.signed_params = Patterns(settings["signed_params"], any_case=True)
        self.signed_headers = Patterns(settings["signed_headers"], any_case=True)

        self.path = Steps(self._active(attrgetter("path")), Layers, _ALWAYS_IN_PATH)
        self.query = Steps(self._active(attrgetter("query")), QueryLayers, _ALWAYS_IN_QUERY)
        self.signed_spellings = [fix for fix in self.query.spellings if fix.action == "reject"]

    def fixes(self, code: str) -> bool:
        return self.actions[code] in FIXING

    def _active(
        self, component: Callable[[Rule], Check | None]
    ) -> Iterator[tuple[Rule, Action, Check]]:
        for rule in RULES.values():
            check, action = component(rule), self.actions[rule.code]
            if check is None or action == "allow":
                continue
            if not check.setting:
                yield rule, action, check
            elif check.fix and (setting := getattr(self, check.setting)):
                yield rule, action, replace(check, fix=partial(check.fix, setting))
