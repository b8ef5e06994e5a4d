"""The `params` and `path` in force on a route. Unlike other keys, they add up across routes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from .._rules.declared import DeclaredParams, DeclaredPath, Kind
from .._rules.local_urls import Site
from .._rules.rule import Check, Rule
from .._rules.sparing import find_in_shown, fix_all_but
from .._rules.table import RULES
from ..verdict import Action
from .keys import Route


class Declarations:
    """`routes` all cover a path, the widest first. `actions` are those of the narrowest."""

    def __init__(self, routes: Sequence[Route], actions: Mapping[str, Action]) -> None:
        kinds: dict[str, Kind] = {}
        self._path = None
        for route in routes:
            kinds |= route.own_keys.get("params", {})
            if kind := route.own_keys.get("path"):
                self._path = DeclaredPath(route.pattern, kind)
        self._params = DeclaredParams(kinds)

        active = [rule for rule in RULES.values() if actions[rule.code] != "allow"]
        self._tests = {
            kind: (rule.code, test)
            for rule in active
            for kind, test in rule.on_declared.items()
            if kind in self._params.kinds
        }
        self.query_rules = frozenset(code for code, _ in self._tests.values())
        self.path_rules = frozenset(r.code for r in active if r.on_declared_path and self._path)

    def unsafe_pairs(self, query: bytes, site: Site) -> dict[str, bytes]:
        """For each rule that fires, the first pair that it fires on."""
        found: dict[str, bytes] = {}
        for pair, kind, value in self._params.values_in(query):
            if kind in self._tests:
                code, is_safe = self._tests[kind]
                if code not in found and not is_safe(value, site):
                    found[code] = pair
        return found

    def has_unsafe_path(self, raw_path: bytes) -> bool:
        return self._path is not None and not self._path.holds(raw_path)

    def sparing(self, rule: Rule, check: Check) -> Check:
        """The query check, kept away from the values of the kinds that the rule skips."""
        if rule.on_whole_params or self._params.kinds.isdisjoint(rule.skips):
            return check
        is_spared = partial(_is_of, self._params.kind_of, rule.skips)
        if check.find:
            shown = partial(_unless, is_spared)
            return replace(check, find=partial(find_in_shown, check.find, shown))
        return replace(check, fix=check.fix and partial(fix_all_but, check.fix, is_spared))


def _is_of(kind_of: Callable[[str], Kind | None], kinds: Sequence[Kind], name: str) -> bool:
    return kind_of(name) in kinds


def _unless(is_spared: Callable[[str], bool], name: str, value: bytes) -> bytes:
    return b"" if is_spared(name) else value
