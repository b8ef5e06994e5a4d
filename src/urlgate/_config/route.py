"""The rules in force on one route, worked out once so that a request only runs them."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

from .._rules.host import AllowedHosts
from .._rules.query import NameTest
from .._rules.table import RULES, Check, Find
from ..verdict import Action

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

FIXING = ("fix", "redirect")

# The spellings for cache keys, which even a plain query can break.
_OPTIONAL_SPELLINGS = ("reserved-escape", "dropped-param", "query-order")


class Hazard(NamedTuple):
    code: str
    action: Action
    find: Find


class Fix(NamedTuple):
    code: str
    action: Action
    apply: Callable[[bytes], bytes]
    redirects_if: Callable[[bytes, bytes], bool] | None


class Steps(NamedTuple):
    """One component's work. `repairs` fix its hazards, and `spellings` fire by changing it."""

    hazards: tuple[Hazard, ...]
    repairs: tuple[Fix, ...]
    spellings: tuple[Fix, ...]


class Shared:
    """Compiled once and never changed, so a deep copy of a scope that holds it need not copy it."""

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Ruleset(Shared):
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.enforce: bool = settings["enforce"]
        self.keep_query: bool = settings["keep_query"]
        self.no_vary_search: bool = settings["no_vary_search"]
        self.actions: dict[str, Action] = {
            code: settings["rules"].get(code) or rule.action_in(settings["preset"])
            for code, rule in RULES.items()
        }
        self.allowed_hosts = AllowedHosts(settings["allowed_hosts"] or ["*"])

        dropped = settings["drop_params"]
        if dropped is None:
            dropped = TRACKING_PARAMS if settings["preset"] == "cache" else ()
        self.drop_params: Sequence[str] = dropped
        self.is_dropped = _matcher(dropped, re.NOFLAG)
        self.is_signed_param = _matcher(settings["signed_params"], re.IGNORECASE)
        self.is_signed_header = _matcher(settings["signed_headers"], re.IGNORECASE)

        active = [rule for rule in RULES.values() if self.actions[rule.code] != "allow"]
        self.host_checks = [
            (rule.code, self.actions[rule.code], rule.host) for rule in active if rule.host
        ]
        # The judge settles traversal before it knows the route.
        self.path = self._steps({r.code: r.path for r in active if r.code != "traversal"})
        self.query = self._steps({r.code: r.query for r in active})
        self.optional_spellings = [
            fix for fix in self.query.spellings if fix.code in _OPTIONAL_SPELLINGS
        ]
        self.signed_query = self.query._replace(
            spellings=tuple(fix for fix in self.query.spellings if fix.action == "reject")
        )

    def fixes(self, code: str) -> bool:
        return self.actions[code] in FIXING

    def _steps(self, checks: Mapping[str, Check | None]) -> Steps:
        hazards, repairs, spellings = [], [], []
        for code, check in checks.items():
            if check is None or (code == "dropped-param" and not self.drop_params):
                continue
            action, fix = self.actions[code], check.fix
            if fix and code == "dropped-param":
                fix = partial(fix, is_dropped=self.is_dropped)
            if check.find:
                hazards.append(Hazard(code, action, check.find))
                if fix and action in FIXING:
                    repairs.append(Fix(code, action, fix, None))
            elif fix:
                spellings.append(Fix(code, action, fix, check.redirects_if))
        return Steps(tuple(hazards), tuple(repairs), tuple(spellings))


def _matcher(patterns: Sequence[str], flags: re.RegexFlag) -> NameTest:
    """Compile patterns in which only `*` is special."""

    def translate(pattern: str) -> str:
        first, *rest = map(re.escape, pattern.split("*"))
        if not rest:
            return first
        # Atomic groups keep the time linear, however many stars there are.
        return first + "".join(f"(?>.*?{part})" for part in rest[:-1]) + ".*" + rest[-1]

    return re.compile("|".join(map(translate, patterns)) or "(?!)", flags | re.DOTALL).fullmatch
