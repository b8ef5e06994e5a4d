"""`urlgate audit`: replays access logs through a policy."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from ..policy import Policy, rulebook_of
from .inputs import read_lines, sources, title_of
from .logs import Entry, LogReader
from .report import report_lines
from .suggest import Suggestion
from .tally import Tally
from .terminal import UsageError, complain, is_terminal, print_json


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

    summary = tally.summary(redact=options.redact or not options.json, labelled=not options.json)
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
        print("\n".join(report_lines(summary, book.top.actions)))
    return int(_fails(options, summary))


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


def _fails(options: Namespace, summary: dict[str, Any]) -> bool:
    # A list of URLs has no statuses, and each of them is meant to work.
    changed = summary["changed"]["count"] + summary["changed_without_status"]
    return bool(
        (options.fail_on_reject and summary["outcomes"]["reject"])
        or (options.fail_on_change and changed)
    )
