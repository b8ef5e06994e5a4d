"""The rules in force on one route, worked out once so that a request only runs them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, Self

from .._rules.needs import Needs, all_but, escaped
from .._rules.patterns import Patterns
from .._rules.query import layers_of
from .._rules.table import RULES, Check, Rule
from .._syntax.decodes import Layers
from .._text.percent import ASCII, FRAGILE
from .._text.unicode import NOT_UTF8
from ..verdict import Action
from .hosts import HostRules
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


def actions_in(settings: Settings) -> dict[str, Action]:
    return {
        code: settings["rules"].get(code) or rule.action_in(settings["preset"])
        for code, rule in RULES.items()
    }


class Ruleset(Shared):
    """`route` is the route as the policy has it, or None for the top level."""

    def __init__(
        self, route: str | None, settings: Settings, actions: dict[str, Action], host: HostRules
    ) -> None:
        self.route = route
        self.actions = actions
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
        self.query = Steps(self._active(attrgetter("query")), layers_of, _ALWAYS_IN_QUERY)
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
