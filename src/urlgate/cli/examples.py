"""Counts requests by rule, and keeps a few of each to show."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from .._rules.table import RULES
from .logs import Entry

_MAX_EXAMPLES = 5


class Example(NamedTuple):
    entry: Entry
    is_write: bool = False
    is_signed: bool = False
    # It may be refused only because the log does not say which site it was for.
    lacks_host: bool = False

    @property
    def urgency(self) -> int:
        """A write may land on another name, and a signature may no longer hold."""
        return 2 * self.is_write + self.is_signed


# Makes the text of an example of a rule.
Show = Callable[[Example, str], str]


class ByRule:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: defaultdict[str, list[Example]] = defaultdict(list)

    def add(self, code: str, example: Example) -> None:
        self._counts[code] += 1
        kept = self._examples[code]
        if len(kept) == _MAX_EXAMPLES and example.urgency <= kept[-1].urgency:
            return
        same = [other for other in kept if _likeness(other, code) == _likeness(example, code)]
        if same and example.urgency <= same[0].urgency:
            return
        others = [other for other in kept if other not in same]
        self._examples[code] = sorted([*others, example], key=lambda e: -e.urgency)[:_MAX_EXAMPLES]

    def rules(self, show: Show) -> dict[str, Any]:
        """The rules with the most urgent examples first, and otherwise in table order."""
        codes = [code for code in RULES if code in self._counts]
        codes.sort(key=lambda code: -self._examples[code][0].urgency)
        return {
            code: {
                "count": self._counts[code],
                # Examples that differ only in what is masked or cut come out alike.
                "examples": list(dict.fromkeys(show(e, code) for e in self._examples[code])),
            }
            for code in codes
        }

    def section(self, show: Show) -> dict[str, Any]:
        return {"count": self._counts.total(), "rules": self.rules(show)}


def _likeness(example: Example, code: str) -> object:
    entry = example.entry
    return (entry.scheme, entry.host, entry.target) if RULES[code].host else entry.target
