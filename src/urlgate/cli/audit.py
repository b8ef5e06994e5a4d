"""`urlgate audit`: replays access logs through a policy."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from textwrap import fill
from typing import Any

from .._config.compiled import Rulebook
from ..policy import Policy, rulebook_of
from .distinct import EXACT_UP_TO
from .inputs import read_lines, sources, title_of
from .logs import Entry, LogReader
from .suggest import Suggestion
from .tally import Tally
from .terminal import UsageError, coloured, complain, counted, is_terminal, print_json, printable


def run(options: Namespace, policy: Policy) -> int:
    if not options.files and is_terminal(sys.stdin):
        raise UsageError("name a log to audit, or pipe one in")
    book = rulebook_of(policy).enforcing
    tally, suggestion = Tally(book), Suggestion(policy)
    empty = []
    for name in sources(options.files):
        entry = None
        for entry in _entries(name, tally):
            result = tally.add(entry)
            if options.suggest and entry.worked and result.outcome == "reject":
                suggestion.add(entry)
        if entry is None:
            empty.append(title_of(name))

    summary = tally.summary()
    if not summary["requests"]:
        raise UsageError(f"no request in {', '.join(empty)}")
    # Log rotation leaves empty files, which must not stop the audit of the rest.
    for title in empty:
        complain(f"no request in {title}")
    if options.suggest:
        summary["suggested_policy"] = suggestion.as_toml(summary)
    if options.json:
        print_json(summary)
    elif options.suggest:
        print(summary["suggested_policy"], end="")
    else:
        print("\n".join(_report(summary, book)))
    return int(options.fail_on_reject and summary["outcomes"]["reject"] > 0)


def _entries(name: str, tally: Tally) -> Iterator[Entry]:
    reader = LogReader(read_lines(name, show_progress=True))
    has_entries, first_unparsed = False, 0
    for found in reader:
        if isinstance(found, Entry):
            has_entries = True
            yield found
        else:
            tally.add_unparsed(title_of(name), found.line)
            first_unparsed = first_unparsed or found.line
    tally.add_blind_spots(reader.blind_spots)
    if first_unparsed and not has_entries:
        raise UsageError(
            f"no readable line in {title_of(name)}: line {first_unparsed} is in no known log "
            "format, and is no URL or target"
        )


def _report(summary: dict[str, Any], book: Rulebook) -> Iterator[str]:
    yield f"Replayed {counted(summary['requests'], 'request')}."
    if first := summary["first_unparsed"]:
        yield (
            f"Could not read {counted(summary['unparsed'], 'line')}; the first is line "
            f"{first['line']} of {printable(first['file'])}."
        )
    if summary["without_host"]:
        yield f"No host rule ran on the {summary['without_host']:,} logged without a host."
    if summary["without_status"]:
        yield f"Breakage cannot show in the {summary['without_status']:,} logged without a status."

    broken = summary["breakage"]
    yield ""
    yield f"Breakage: {counted(broken['count'], 'request')} answered 2xx or 3xx would be refused"
    yield from _rule_lines(broken["rules"], dict.fromkeys(broken["rules"], "reject"))
    if broken["count"]:
        yield "  `urlgate audit --suggest` writes a policy with the exceptions."

    if summary["blind_spots"]:
        yield "\nBlind spots"
        for sentence in summary["blind_spots"]:
            yield fill(
                sentence,
                100,
                initial_indent="  - ",
                subsequent_indent="    ",
                break_on_hyphens=False,
            )

    yield "\nOutcomes"
    for outcome, count in summary["outcomes"].items():
        yield f"  {coloured(outcome, 10)}{count:>12,}{count / summary['requests']:>9.2%}"

    if summary["rules"]:
        yield "\nRules, with their action at the top level"
        yield from _rule_lines(summary["rules"], book.top.actions)

    yield "\nCaching"
    yield (
        f"  {counted(summary['distinct_targets'], 'distinct target')}: "
        f"{summary['distinct_refused']:,} refused, and the rest collapse into "
        f"{counted(summary['distinct_keys'], 'cache key')}."
    )
    if summary["distinct_estimated"]:
        yield f"  Past {EXACT_UP_TO:,} these counts are estimates, good to about 1%."


def _rule_lines(rules: dict[str, Any], actions: dict[str, Any]) -> Iterator[str]:
    for code, rule in rules.items():
        yield f"  {code:26}{coloured(actions[code], 9)}{rule['count']:>10,}"
        for example in rule["examples"]:
            yield f"      {example}"
