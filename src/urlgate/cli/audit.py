"""`urlgate audit`: replays access logs through a policy."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from ..policy import Policy, rulebook_of, settings_of
from .changes import may_be_own_redirect
from .declared_names import DeclaredNames
from .inputs import read_lines, sources, title_of
from .logs import Entry, LogReader
from .report import report_lines
from .spool import spooling
from .suggest import suggest
from .suggestion_text import as_toml
from .tally import Tally
from .terminal import UsageError, complain, is_terminal, print_json
from .undeclared import Undeclared


def run(options: Namespace, policy: Policy) -> int:
    if not options.files and is_terminal(sys.stdin):
        raise UsageError("name a log to audit, or pipe one in")
    book, settings = rulebook_of(policy).enforcing, settings_of(policy)
    tally, undeclared = Tally(book), Undeclared(DeclaredNames(settings))
    with spooling() as spool:
        for entry in _entries_in_all(options.files, tally):
            result = tally.add(entry)
            if entry.worked and b"?" in entry.target:
                undeclared.add(result)
            was_served = entry.worked and not may_be_own_redirect(entry, result, book)
            if options.suggest and was_served and result.fired:
                spool.add(entry)
        suggestion = suggest(settings, spool) if options.suggest else None

    summary = tally.summary(redact=options.redact or not options.json, labelled=not options.json)
    candidates = undeclared.candidates()
    summary["undeclared"] = [
        {"param": each.param, "kind": each.kind, "count": each.count} for each in candidates
    ]
    if suggestion:
        summary["suggested_policy"] = as_toml(suggestion, settings, summary, candidates)
    if options.json:
        print_json(summary)
    elif options.suggest:
        print(summary["suggested_policy"], end="")
    else:
        print("\n".join(report_lines(summary, book.top.actions)))
    return int(_fails(options, summary))


def _entries_in_all(files: list[str], tally: Tally) -> Iterator[Entry]:
    names, empty = sources(files), []
    for name in names:
        entry = None
        for entry in _entries(name, tally):
            yield entry
        if entry is None:
            empty.append(title_of(name))
    if len(empty) == len(names):
        raise UsageError(f"no request in {', '.join(empty)}")
    # Log rotation leaves empty files, which must not stop the audit of the rest.
    for title in empty:
        complain(f"no request in {title}")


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
            "format, and is not a URL or a path"
        )


def _fails(options: Namespace, summary: dict[str, Any]) -> bool:
    # A list of URLs has no statuses, and each of them is meant to work.
    changed = summary["changed"]["count"] + summary["changed_without_status"]
    return bool(
        (options.fail_on_reject and summary["outcomes"]["reject"])
        or (options.fail_on_change and changed)
    )
