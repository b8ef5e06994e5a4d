"""An audit's summary, as text for a person."""

from collections.abc import Iterator, Mapping
from textwrap import wrap
from typing import Any

from .distinct import EXACT_UP_TO
from .terminal import coloured, counted, printable
from .undeclared import MOST_SHOWN

Summary = dict[str, Any]

_WIDTH = 100


def report_lines(summary: Summary, actions: Mapping[str, str]) -> Iterator[str]:
    """`actions` has each rule's action at the top level."""
    yield from _what_was_read(summary)
    yield from _what_would_break(summary)

    if summary["blind_spots"]:
        yield "\nBlind spots"
        for sentence in summary["blind_spots"]:
            yield from wrap(
                sentence,
                _WIDTH,
                initial_indent="  - ",
                subsequent_indent="    ",
                break_on_hyphens=False,
            )

    if summary["undeclared"]:
        yield from _undeclared_lines(summary["undeclared"])

    yield "\nOutcomes"
    for outcome, count in summary["outcomes"].items():
        yield f"  {coloured(outcome, 10)}{count:>12,}{count / summary['requests']:>9.2%}"

    if summary["rules"]:
        yield "\nRules that fired, with their action outside any route"
        yield from _rule_lines(summary["rules"], actions)

    yield "\nCaching"
    yield (
        f"  {counted(summary['distinct_targets'], 'distinct target')}: "
        f"{summary['distinct_refused']:,} refused, and the rest share "
        f"{counted(summary['distinct_keys'], 'cache key')}."
    )
    if summary["distinct_estimated"]:
        yield f"  Past {EXACT_UP_TO:,} these counts are estimates, good to about 1%."


def _what_was_read(summary: Summary) -> Iterator[str]:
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
    if summary["changed_without_status"]:
        yield f"Of those, {summary['changed_without_status']:,} would be redirected or changed."


def _what_would_break(summary: Summary) -> Iterator[str]:
    broken, changed = summary["breakage"], summary["changed"]
    worked = "answered 2xx or 3xx"
    yield ""
    if changed["count"] and not broken["count"]:
        # "Breakage: 0" would be taken for an all-clear, by people and by scripts.
        requests = counted(changed["count"], "request")
        yield f"Breakage: no refusals, but {requests} {worked} would be changed"
    else:
        yield f"Breakage: {counted(broken['count'], 'request')} {worked} would be refused"
    yield from _rule_lines(broken["rules"], dict.fromkeys(broken["rules"], "reject"))

    if changed["count"]:
        yield (
            f"\nChanged: {counted(changed['count'], 'request')} {worked} would be redirected, or "
            "reach the app with other text"
        )
        yield from _rule_lines(changed["rules"], {})
    if broken["count"] or changed["count"]:
        yield "\nRun again with --suggest for a policy with exceptions for these requests."


def _undeclared_lines(params: list[dict[str, Any]]) -> Iterator[str]:
    yield "\nUndeclared: parameters that seem to hold a file or a URL on this site"
    for each in params[:MOST_SHOWN]:
        yield f"  {printable(each['param']):25} {each['kind']:9}{each['count']:>10,}"
    if len(params) > MOST_SHOWN:
        yield f"  and {len(params) - MOST_SHOWN:,} more, which --json lists"
    yield "  Declare them in the policy's `params`, and urlgate will check their values."


def _rule_lines(rules: dict[str, Any], actions: Mapping[str, str]) -> Iterator[str]:
    for code, rule in rules.items():
        yield f"  {code:26}{coloured(actions.get(code, ''), 9)}{rule['count']:>10,}"
        for example in rule["examples"]:
            yield f"      {example}"
