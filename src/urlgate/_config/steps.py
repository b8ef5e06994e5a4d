"""What one route does to a path or a query: its active checks, and their screen."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from .._rules.needs import Needs
from .._rules.table import Check, Find, Rule
from .._syntax.decodes import Layers
from ..errors import NoSafeFixError
from ..verdict import Action
from .screen import UNUSUAL, Screen

FIXING = ("fix", "redirect")


class Hazard(NamedTuple):
    code: str
    action: Action
    find: Find


class Fix(NamedTuple):
    code: str
    action: Action
    apply: Callable[[bytes], bytes]
    redirects_if: Callable[[bytes, bytes], bool] | None


class Steps:
    """`repairs` fix the `hazards`, and `spellings` fire by changing the component.

    `always` is what the screen never clears, whatever the rules are.
    """

    def __init__(
        self,
        checks: Iterable[tuple[Rule, Action, Check]],
        read: Callable[[bytes], Layers],
        always: Needs,
    ) -> None:
        self.read = read
        self.hazards: list[Hazard] = []
        self.repairs: list[Fix] = []
        self.spellings: list[Fix] = []
        needs, unscreened = {UNUSUAL: always}, {}
        for rule, action, check in checks:
            if check.needs:
                needs[rule.code] = check.needs
            else:
                unscreened[rule.code] = partial(self._fires, check)
            if not rule.before_route:
                self._add(rule.code, action, check)
        self.hazard_codes = frozenset(hazard.code for hazard in self.hazards)
        self.screen = Screen(needs, unscreened)

    def _add(self, code: str, action: Action, check: Check) -> None:
        if check.find:
            self.hazards.append(Hazard(code, action, check.find))
            if check.fix and action in FIXING:
                self.repairs.append(Fix(code, action, check.fix, None))
        elif check.fix:
            self.spellings.append(Fix(code, action, check.fix, check.redirects_if))

    def _fires(self, check: Check, raw: bytes) -> bool:
        if check.find:
            return check.find(self.read(raw)) is not None
        try:
            return check.fix is not None and check.fix(raw) != raw
        except NoSafeFixError:
            return True
