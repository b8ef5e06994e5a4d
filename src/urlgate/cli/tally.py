"""What an audit has seen so far."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, get_args

from .._config.compiled import Rulebook
from .._judge.check import judge
from .._judge.record import Judgement
from .._rules.table import RULES
from ..verdict import Outcome
from .distinct import Distinct
from .logs import Entry
from .terminal import printable

_MAX_EXAMPLES = 5
_EXAMPLE_LENGTH = 200


@dataclass
class RuleCount:
    count: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, entry: Entry, code: str) -> None:
        self.count += 1
        if len(self.examples) < _MAX_EXAMPLES:
            example = printable(entry.target, _EXAMPLE_LENGTH)
            if RULES[code].host and entry.host is not None:
                example = f"{entry.scheme}://{printable(entry.host, _EXAMPLE_LENGTH)}{example}"
            if example not in self.examples:
                self.examples.append(example)


def judge_entry(book: Rulebook, entry: Entry) -> Judgement:
    return judge(book, entry.target, entry.host, entry.scheme, lambda: entry.header_names)


class Tally:
    def __init__(self, book: Rulebook) -> None:
        self._book = book
        self._outcomes = dict.fromkeys(get_args(Outcome), 0)
        self._lacking: Counter[str] = Counter()
        self._rules: defaultdict[str, RuleCount] = defaultdict(RuleCount)
        self._breakage: defaultdict[str, RuleCount] = defaultdict(RuleCount)
        self._targets, self._refused, self._keys = Distinct(), Distinct(), Distinct()
        self._unparsed = 0
        self._first_unparsed: dict[str, Any] | None = None
        self._blind_spots: list[str] = []

    def add_blind_spots(self, sentences: list[str]) -> None:
        self._blind_spots += [new for new in sentences if new not in self._blind_spots]

    def add_unparsed(self, file: str, line: int) -> None:
        self._unparsed += 1
        self._first_unparsed = self._first_unparsed or {"file": file, "line": line}

    def add(self, entry: Entry) -> Judgement:
        result = judge_entry(self._book, entry)
        self._outcomes[result.outcome] += 1
        self._lacking["host"] += entry.host is None
        self._lacking["status"] += entry.status is None
        for code in result.fired:
            self._rules[code].add(entry, code)

        spelling = b"%s %s %s" % (entry.scheme.encode(), entry.host or b"", entry.target)
        self._targets.add(spelling)
        if result.outcome == "reject":
            self._refused.add(spelling)
            if entry.worked:
                code = result.first_with("reject")
                self._breakage[code].add(entry, code)
        elif result.outcome == "redirect":
            # The key is that of the request that follows.
            self._keys.add(
                judge_entry(self._book, entry._replace(target=result.target)).url().encode()
            )
        else:
            self._keys.add(result.url().encode())
        return result

    def summary(self) -> dict[str, Any]:
        """The report, as `audit --json` gives it."""

        def in_table_order(counts: dict[str, RuleCount]) -> dict[str, Any]:
            return {code: vars(counts[code]) for code in RULES if code in counts}

        requests = sum(self._outcomes.values())
        # Each estimate errs on its own, and none may pass the count that it is a part of.
        targets = min(self._targets.count, requests)
        return {
            "requests": requests,
            "unparsed": self._unparsed,
            "first_unparsed": self._first_unparsed,
            "without_host": self._lacking["host"],
            "without_status": self._lacking["status"],
            "blind_spots": self._blind_spots,
            "breakage": {
                "count": sum(rule.count for rule in self._breakage.values()),
                "rules": in_table_order(self._breakage),
            },
            "outcomes": self._outcomes,
            "rules": in_table_order(self._rules),
            "distinct_targets": targets,
            "distinct_refused": min(self._refused.count, targets),
            "distinct_keys": min(self._keys.count, targets),
            "distinct_estimated": self._targets.is_estimate,
        }
