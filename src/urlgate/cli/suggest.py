"""`audit --suggest`: the narrowest route exceptions that keep working traffic working."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .._judge.record import Judgement
from .._rules.table import RULES
from .allowances import Allowance, Table, dropped_params, host_name_of, is_tracking, to_keep
from .changes import changing_rules
from .draft import MAX_LENGTH, Draft, Wishes
from .logs import Entry
from .tally import judge_entry

# What only an attack needs, whatever the app answered, what the policy's author declared, and
# what no policy can allow.
NEVER_RELAXED = frozenset(
    {"traversal", "control-character", "query-nul", "query-hidden-traversal", "host-invalid"}
    | {"unsafe-file", "unsafe-redirect", "malformed-target"}
)
_RELAXABLE = [c for c, rule in RULES.items() if not (c in NEVER_RELAXED or rule.before_route)]

# One exception can bring out the need for another.
_MAX_ROUNDS = 10
# Of hosts, and of parameters. A client chooses both.
_MAX_NAMES = 50


class Left(NamedTuple):
    """The working requests that a policy harms, by rule. `tracking` lose only such parameters."""

    refused: Counter[str]
    changed: Counter[str]
    tracking: int

    @property
    def total(self) -> int:
        return self.refused.total() + self.changed.total()


class Suggestion(NamedTuple):
    """`before` and `under_guard` are without the exceptions."""

    draft: Draft
    left: Left
    before: Left
    under_guard: Left


def suggest(settings: Table, requests: Iterable[Entry]) -> Suggestion:
    """`requests` worked, and a rule fires on each. They are read several times."""
    audited = Draft(settings)
    draft = _Search(audited).run(requests)
    guard = audited.with_keys(preset="guard")
    return Suggestion(draft, *(_left_by(each, requests) for each in (draft, audited, guard)))


class _Search:
    def __init__(self, audited: Draft) -> None:
        self._least_length = audited.book.max_target_length
        self._unlimited = audited.with_keys(max_target_length=MAX_LENGTH)
        self._laxest = _laxest(self._unlimited)
        self._names: dict[str, set[str]] = {}

    def run(self, requests: Iterable[Entry]) -> Draft:
        draft = self._unlimited
        for _ in range(_MAX_ROUNDS):
            wishes, length = Wishes(draft), self._least_length
            for entry in requests:
                result = judge_entry(draft.book, entry)
                if result.outcome != "reject":
                    length = max(length, len(entry.target), len(result.target))
                for allowance in self._needed_by(entry, result, draft):
                    wishes.add(entry, allowance)
            better = wishes.granted()
            if better.settings == draft.settings:
                break
            draft = better
        return _limited(draft, length, requests)

    def _needed_by(self, entry: Entry, result: Judgement, draft: Draft) -> list[Allowance]:
        faults = _faults(entry, result, draft)
        if not faults or judge_entry(self._laxest.book, entry).outcome == "reject":
            # Exceptions for a request that stays refused would only weaken the policy.
            return []
        needed = {code: [*self._for_rule(code, entry, result, draft)] for code in faults}
        if result.outcome == "reject" and not all(needed.values()):
            return []
        return [allowance for allowances in needed.values() for allowance in allowances]

    def _for_rule(
        self, code: str, entry: Entry, result: Judgement, draft: Draft
    ) -> Iterator[Allowance]:
        if code == "host-not-allowed":
            name = host_name_of(entry)
            yield from filter(self._has_room, [Allowance("allowed_hosts", name)] if name else [])
        elif code == "dropped-param" and result.outcome != "reject":
            for name, pair in _lost_params(entry, draft).items():
                yield from filter(self._has_room, to_keep(name, pair))
        elif code in _RELAXABLE:
            yield Allowance("rules", code, "report")

    def _has_room(self, allowance: Allowance) -> bool:
        names = self._names.setdefault(allowance.key, set())
        if len(names) < _MAX_NAMES:
            names.add(allowance.name)
        return allowance.name in names


def _limited(unlimited: Draft, length: int, requests: Iterable[Entry]) -> Draft:
    """One route's fix can lengthen a target before another's shortens it, and pass `length`."""
    draft = unlimited.with_keys(max_target_length=length)
    for entry in requests:
        if not _passes(entry, draft) and _passes(entry, unlimited):
            draft = unlimited.with_keys(max_target_length=_room_for(entry, draft))
    return draft


def _room_for(entry: Entry, draft: Draft) -> int:
    def is_enough(length: int) -> bool:
        return _passes(entry, draft.with_keys(max_target_length=length))

    return bisect_left(range(MAX_LENGTH), True, lo=draft.book.max_target_length, key=is_enough)


def _passes(entry: Entry, draft: Draft) -> bool:
    return judge_entry(draft.book, entry).outcome != "reject"


def _laxest(draft: Draft) -> Draft:
    """With every exception that could be offered, on every route."""

    def relaxed(table: Table) -> Table:
        return {**table, "rules": table.get("rules", {}) | dict.fromkeys(_RELAXABLE, "allow")}

    routes = {route: relaxed(table) for route, table in draft.settings["routes"].items()}
    return Draft(relaxed(draft.settings) | {"routes": routes})


def _faults(entry: Entry, result: Judgement, draft: Draft) -> list[str]:
    """The rules that refuse or change the request. To drop a tracking parameter is no fault."""
    if result.outcome == "reject":
        return [code for code in RULES if result.fired.get(code) == "reject"]
    changing = changing_rules(entry.target, result)
    return [code for code in changing if code != "dropped-param" or _lost_params(entry, draft)]


def _lost_params(entry: Entry, draft: Draft) -> dict[str, bytes]:
    dropped = dropped_params(entry, draft.rules_of(entry))
    return {name: pair for name, pair in dropped.items() if not is_tracking(name)}


def _left_by(draft: Draft, requests: Iterable[Entry]) -> Left:
    refused: Counter[str] = Counter()
    changed: Counter[str] = Counter()
    tracking = 0
    for entry in requests:
        result = judge_entry(draft.book, entry)
        if faults := _faults(entry, result, draft):
            (refused if result.outcome == "reject" else changed)[faults[0]] += 1
        elif changing_rules(entry.target, result):
            tracking += 1
    return Left(refused, changed, tracking)
