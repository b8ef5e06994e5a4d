"""A suggested policy as a TOML file, with comments for the person who must check it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from textwrap import wrap

from .._rules.table import RULES
from .._syntax.segments import pattern_of
from ..policy import Policy, settings_of
from .allowances import Allowance, Table
from .cautions import WITH_HOST, WITHOUT_RULE
from .report import Summary
from .suggest import Suggestion
from .terminal import counted
from .toml_text import key_of, lines_of, value_of
from .undeclared import MOST_SHOWN, Candidate

_WIDTH = 100
_MAX_OPAQUE_ROUTES = 3


def as_toml(
    suggestion: Suggestion, audited: Table, summary: Summary, undeclared: list[Candidate]
) -> str:
    settings, defaults = suggestion.draft.settings, settings_of(Policy())
    top = {"preset": settings["preset"]}
    top |= {k: v for k, v in settings.items() if k != "routes" and v != defaults[k]}
    notes = {}
    if settings["max_target_length"] > audited["max_target_length"]:
        notes["max_target_length"] = "Raised for the longest request that the app served."

    sentences = [*_heading(summary), *_what_is_left(suggestion), *_simpler_ways(suggestion)]
    lines = [line for sentence in sentences for line in _comment(sentence)]
    lines += "", *lines_of(top, notes), *_declarations(undeclared)
    for route, table in sorted(settings["routes"].items()):
        added = suggestion.draft.added.get(route, {})
        lines.append("")
        if added and not any(pattern_of(route)):
            lines.append("# This route covers the whole site.")
        lines += f"[routes.{value_of(route)}]", *_warnings(added), *lines_of(table, _notes(added))
    return "\n".join(lines) + "\n"


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in wrap(text, _WIDTH - 2, break_on_hyphens=False)]


def _heading(summary: Summary) -> Iterator[str]:
    broken, changed = summary["breakage"]["count"], summary["changed"]["count"]
    yield f"Suggested by `urlgate audit` from {counted(summary['requests'], 'request')}."
    yield (
        f"Of those answered 2xx or 3xx, the audited policy refuses {broken:,} and changes "
        f"{changed:,}."
    )
    if broken or changed:
        yield "Read each exception: an app may answer 200 to an attack too."
    if summary["unparsed"]:
        yield f"Not read: {counted(summary['unparsed'], 'line')}."
    if summary["without_status"]:
        yield f"Not considered, because the log has no status: {summary['without_status']:,}."
    yield from (f"Blind spot: {sentence}" for sentence in summary["blind_spots"])


def _what_is_left(suggestion: Suggestion) -> Iterator[str]:
    left = suggestion.left
    for fate, counts in ("refused", left.refused), ("changed", left.changed):
        for code, count in counts.items():
            yield f"Still {fate}, with no exception offered: {count:,} under {code}."
    if left.tracking:
        yield f"Still changed, in tracking parameters only: {left.tracking:,} under dropped-param."


def _simpler_ways(suggestion: Suggestion) -> Iterator[str]:
    before, under_guard = suggestion.before.total, suggestion.under_guard.total
    if under_guard < before:
        yield (
            "The guard preset may be simpler. With no exceptions it would refuse or change "
            f"{under_guard:,} of the working requests, instead of {before:,}. To try it, audit "
            "again with `--preset guard`."
        )
    routes = [route for route, added in suggestion.draft.added.items() if _holds_data(route, added)]
    for route in sorted(routes, key=len)[:_MAX_OPAQUE_ROUTES]:
        yield (
            f"If the names beneath {value_of(route)} are data, such as object keys or users' "
            "files, an opaque route is simpler: give that route the opaque preset instead of its "
            "exceptions."
        )


def _holds_data(route: str, added: Mapping[Allowance, int]) -> bool:
    """Whether `opaque` would replace several exceptions, or one that keeps a name as it is."""
    rules = [RULES[each.name] for each in added if each.key == "rules"]
    return (
        any(pattern_of(route))
        and all(rule.action_in("opaque") in ("allow", "report") for rule in rules)
        and (len(rules) > 1 or any(rule.changes_text for rule in rules))
    )


def _declarations(undeclared: list[Candidate]) -> Iterator[str]:
    if undeclared:
        yield ""
        yield "# These parameters seem to hold files or URLs on this site. To have urlgate check"
        yield '# one, remove the "# " at the start of its line.'
    for each in undeclared[:MOST_SHOWN]:
        misfits = f"; it would refuse {each.misfits:,} that worked" if each.misfits else ""
        seen = counted(each.count, "such value") + misfits
        yield f"# params.{key_of(each.param)} = {value_of(each.kind)}  # {seen}"


def _warnings(added: Mapping[Allowance, int]) -> Iterator[str]:
    sentences = [WITHOUT_RULE.get(each.name) for each in added if each.key == "rules"]
    if any(each.key == "allowed_hosts" for each in added):
        sentences.append(WITH_HOST)
    for sentence in filter(None, sentences):
        yield from _comment(f"Warning: {sentence}")


def _notes(added: Mapping[Allowance, int]) -> dict[str, str]:
    served: Counter[str] = Counter()
    for allowance, count in added.items():
        served[f"rules.{allowance.name}" if allowance.key == "rules" else allowance.key] += count
    return {
        key: f"The app served {counted(count, 'such request')}."
        if count
        else "Repeated from a wider route, because routes do not inherit from each other."
        for key, count in served.items()
    }
