"""What an audit has seen so far."""

from collections import Counter
from functools import lru_cache, partial
from typing import Any, get_args

from .._config.compiled import Rulebook
from .._judge.check import judge
from .._judge.record import Judgement, Question
from .._judge.stages import is_signed
from .._rules.table import RULES
from .._syntax.target import split_target
from ..verdict import Outcome
from .allowances import redirect_target_of
from .changes import changing_rules, may_be_own_redirect
from .distinct import Distinct
from .examples import ByRule, Example
from .logs import Entry
from .masking import masked
from .terminal import counted, printable

_EXAMPLE_LENGTH = 200
# Most lines of a log repeat a recent request.
_REMEMBERED = 2048
_MAX_REMEMBERED_LENGTH = 1024

_OWN_HOST_UNKNOWN = (
    "The log has no host, so a whole URL in a local-url parameter counts as another site's. That "
    "is the only fault in {requests} under Breakage. If those URLs name your own site, they will "
    "pass. To see that here, list your hosts in allowed_hosts, or log the Host header."
)
_OWN_REDIRECTS = (
    "The log does not say who answered. For {requests} counted as changed, the logged {status} may "
    "be urlgate's own redirect and not your app's answer, so --suggest leaves that without an "
    "exception. To be sure, audit a log from before urlgate enforced, or from report-only mode."
)


def judge_entry(book: Rulebook, entry: Entry) -> Judgement:
    method = entry.method or "GET"
    return judge(
        book, Question(entry.target, entry.host, entry.scheme, lambda: entry.header_names, method)
    )


def _is_signed(entry: Entry, result: Judgement) -> bool:
    return is_signed(result.rules, split_target(entry.target)[2], lambda: entry.header_names)


class Tally:
    def __init__(self, book: Rulebook) -> None:
        self._book = book
        self._outcomes = dict.fromkeys(get_args(Outcome), 0)
        self._lacking: Counter[str] = Counter()
        self._rules, self._breakage, self._changed = ByRule(), ByRule(), ByRule()
        self._changed_without_status = 0
        self._targets, self._refused, self._keys = Distinct(), Distinct(), Distinct()
        self._unparsed = 0
        self._first_unparsed: dict[str, Any] | None = None
        self._blind_spots: list[str] = []
        self._broken_for_lack_of_host = 0
        self._own_redirects = 0
        self._judge_once = lru_cache(_REMEMBERED)(self._judge_and_count_distinct)

    def add_blind_spots(self, sentences: list[str]) -> None:
        self._blind_spots += [new for new in sentences if new not in self._blind_spots]

    def add_unparsed(self, file: str, line: int) -> None:
        self._unparsed += 1
        self._first_unparsed = self._first_unparsed or {"file": file, "line": line}

    def add(self, entry: Entry) -> Judgement:
        is_short = len(entry.target) + len(entry.host or b"") <= _MAX_REMEMBERED_LENGTH
        result = (self._judge_once if is_short else self._judge_and_count_distinct)(entry)
        self._outcomes[result.outcome] += 1
        self._lacking["host"] += entry.host is None
        self._lacking["status"] += entry.status is None
        if result.fired:
            self._add_findings(entry, result)
        return result

    def _judge_and_count_distinct(self, entry: Entry) -> Judgement:
        result = followed = judge_entry(self._book, entry)
        spelling = b"%s %s %s" % (entry.scheme.encode(), entry.host or b"", entry.target)
        self._targets.add(spelling)
        if result.outcome == "reject":
            self._refused.add(spelling)
            return result
        if result.outcome == "redirect":
            followed = judge_entry(self._book, entry._replace(target=result.target))
        self._keys.add(followed.url().encode())
        return result

    def _add_findings(self, entry: Entry, result: Judgement) -> None:
        for code in result.fired:
            self._rules.add(code, Example(entry))
        if changing := changing_rules(entry.target, result):
            self._changed_without_status += entry.status is None
            if entry.worked:
                example = Example(entry, entry.is_write, _is_signed(entry, result))
                self._changed.add(changing[0], example)
                self._own_redirects += may_be_own_redirect(entry, result, self._book)
        if result.outcome == "reject" and entry.worked:
            lacks_host = self._may_name_its_own_host(entry, result)
            self._broken_for_lack_of_host += lacks_host
            self._breakage.add(result.first_with("reject"), Example(entry, lacks_host=lacks_host))

    def _may_name_its_own_host(self, entry: Entry, result: Judgement) -> bool:
        """Whether it would pass, had it been sent to the host that its `local-url` names."""
        if entry.host is not None or not (named := redirect_target_of(result)):
            return False
        sent_there = entry._replace(host=named.host, scheme=named.scheme)
        return judge_entry(self._book, sent_there).outcome != "reject"

    def summary(self, *, redact: bool = False, labelled: bool = False) -> dict[str, Any]:
        """The report, as `audit --json` gives it. `labelled` marks writes and signed requests."""
        show = partial(self._text_of, redact=redact, labelled=labelled)
        requests = sum(self._outcomes.values())
        # Each estimate errs on its own, and none may pass the count that it is a part of.
        targets = min(self._targets.count, requests)
        blind_spots = self._blind_spots.copy()
        if count := self._broken_for_lack_of_host:
            blind_spots.append(_OWN_HOST_UNKNOWN.format(requests=counted(count, "request")))
        if count := self._own_redirects:
            status = self._book.redirect_status
            blind_spots.append(
                _OWN_REDIRECTS.format(requests=counted(count, "request"), status=status)
            )
        return {
            "requests": requests,
            "unparsed": self._unparsed,
            "first_unparsed": self._first_unparsed,
            "without_host": self._lacking["host"],
            "without_status": self._lacking["status"],
            "blind_spots": blind_spots,
            "breakage": self._breakage.section(show),
            "changed": self._changed.section(show),
            "changed_without_status": self._changed_without_status,
            "outcomes": self._outcomes,
            "rules": self._rules.rules(show),
            "distinct_targets": targets,
            "distinct_refused": min(self._refused.count, targets),
            "distinct_keys": min(self._keys.count, targets),
            "distinct_estimated": self._targets.is_estimate,
        }

    def _text_of(self, example: Example, code: str, *, redact: bool, labelled: bool) -> str:
        entry = example.entry

        def fires_on(target: bytes) -> bool:
            return code in judge_entry(self._book, entry._replace(target=target)).fired

        target = masked(entry.target, code, fires_on, _EXAMPLE_LENGTH) if redact else entry.target
        text = printable(target, _EXAMPLE_LENGTH)
        if RULES[code].host and entry.host is not None:
            text = f"{entry.scheme}://{printable(entry.host, _EXAMPLE_LENGTH)}{text}"
        if labelled and example.is_write:
            text = f"{printable(entry.method or '', _EXAMPLE_LENGTH)} {text}"
        if labelled and example.lacks_host:
            text += " (passes if that is your own host: see Blind spots)"
        return f"{text} (signed)" if labelled and example.is_signed else text
