"""What `explain` advises. Each piece of advice is tried on the request before it is given."""

from collections.abc import Iterator
from textwrap import wrap
from typing import Any

from .._judge.record import Judgement
from .._rules.table import RULES
from .._syntax.segments import pattern_of
from .._text.unicode import nfc_if_safe
from ..verdict import Finding
from .allowances import (
    Allowance,
    Table,
    can_be_named,
    dropped_params,
    host_name_of,
    redirect_target_of,
    to_keep,
)
from .cautions import WITH_HOST, WITH_KIND, WITHOUT_RULE
from .draft import MAX_LENGTH, Draft, Wishes
from .logs import Entry
from .tally import judge_entry
from .toml_text import lines_of, value_of

# A step allows one rule or declares one parameter.
_MAX_STEPS = 60
_MAX_DECLARED = 5
_WIDTH = 90

_WHOLE_SITE = "This applies to the whole site, because no narrower route covers the request."


def allow_with(finding: Finding, entry: Entry, settings: Table) -> str | None:
    """TOML to merge into the policy, or None if no setting should allow the request.

    Unless another finding is the reason for a refusal, the request is not refused with it.
    """
    draft = Draft(settings)
    must_pass = finding.action == "reject" or judge_entry(draft.book, entry).outcome != "reject"
    for _ in range(_MAX_STEPS):
        result = judge_entry(draft.book, entry)
        faults = [
            each
            for each in result.verdict().findings
            if (must_pass and each.action == "reject")
            or (each.rule == finding.rule and finding.action != "reject")
        ]
        if not faults:
            return "\n".join([*_warnings(draft, settings), *_changes(draft.settings, settings)])
        tries = (t for f in faults for t in _tries(f, entry, result, draft) if _helps(t, f, entry))
        if not (better := next(tries, None)):
            break
        draft = better
    return None


def _helps(draft: Draft, fault: Finding, entry: Entry) -> bool:
    """The finding is gone, has moved on to another parameter, or no longer refuses."""
    return not any(
        (each.rule, each.param) == (fault.rule, fault.param)
        and (each.action == "reject" or fault.action != "reject")
        for each in judge_entry(draft.book, entry).verdict().findings
    )


def _tries(fault: Finding, entry: Entry, result: Judgement, draft: Draft) -> Iterator[Draft]:
    """The narrowest first."""
    code = fault.rule
    if code == "too-long":
        fixed = judge_entry(draft.with_keys(max_target_length=MAX_LENGTH).book, entry).target
        yield draft.with_keys(max_target_length=max(len(entry.target), len(fixed)))
        # Where another rule refuses it, the fixed length is unknown. An escape takes three bytes.
        yield draft.with_keys(max_target_length=3 * len(entry.target))
    elif not RULES[code].before_route:
        if code == "unsafe-file":
            yield from _with_folders_in_the_path(draft)
        if (named := redirect_target_of(result)) and code == "unsafe-redirect":
            yield from _with_the_other_host(host_name_of(named), entry, draft)
        for allowances in _on_a_route(fault, entry, draft):
            yield _with(allowances, entry, draft)
    else:
        for action in ("redirect", "allow"):
            if action in RULES[code].actions:
                yield draft.with_keys(rules={**draft.settings["rules"], code: action})


def _with(
    allowances: list[Allowance], entry: Entry, draft: Draft, *, insist: bool = False
) -> Draft:
    wishes = Wishes(draft)
    for allowance in allowances:
        wishes.add(entry, allowance, insist=insist)
    better = wishes.granted()
    # With the exception, the request may reach another route that needs it too.
    return draft if better.settings == draft.settings else _with(allowances, entry, better)


def _with_folders_in_the_path(draft: Draft) -> Iterator[Draft]:
    routes = draft.settings["routes"]
    for route, table in routes.items():
        if table.get("path") == "file-name":
            yield draft.with_keys(routes={**routes, route: {**table, "path": "file-path"}})


def _with_the_other_host(other: str, entry: Entry, draft: Draft) -> Iterator[Draft]:
    """Where `allowed_hosts` is not set yet, it must name the site's own host too."""
    if other:
        hosts = [Allowance("allowed_hosts", name) for name in (host_name_of(entry), other)]
        yield _with(hosts[1:], entry, draft)
        if hosts[0].name:
            yield _with(hosts, entry, draft, insist=True)


def _on_a_route(fault: Finding, entry: Entry, draft: Draft) -> Iterator[list[Allowance]]:
    code, param = fault.rule, nfc_if_safe(fault.param or "")
    rule = RULES[code]
    if rule.host and (name := host_name_of(entry)):
        yield [Allowance("allowed_hosts", name)]
    if code == "host-not-allowed":
        # To allow the rule would be to allow every host.
        return
    if code == "dropped-param":
        dropped = dropped_params(entry, draft.rules_of(entry))
        yield [allowance for item in dropped.items() for allowance in to_keep(*item)]
    if can_be_named(param) and len(_declared(draft)) < _MAX_DECLARED:
        if code == "unsafe-file":
            yield [Allowance("params", param, "file-path")]
        elif rule.query and rule.query.find and not draft.declares(entry, param):
            kinds = (kind for kind in WITH_KIND if kind in rule.skips)
            yield from ([Allowance("params", param, kind)] for kind in kinds)
    yield [Allowance("rules", code, "allow")]


def _declared(draft: Draft) -> list[Allowance]:
    return [each for added in draft.added.values() for each in added if each.key == "params"]


def _warnings(draft: Draft, before: Table) -> Iterator[str]:
    allowed = [each.name for added in draft.added.values() for each in added if each.key == "rules"]
    top_rules = _difference(draft.settings["rules"], before["rules"])
    allowed += [code for code, action in top_rules.items() if action == "allow"]
    sentences = [WITHOUT_RULE.get(code) for code in allowed]
    sentences += [WITH_KIND.get(each.value) for each in _declared(draft)]
    if any(each.key == "allowed_hosts" for added in draft.added.values() for each in added):
        sentences.append("Only the listed hosts are served here. List all of yours, and no others.")
        sentences.append(WITH_HOST)
    if (
        "redirect" in top_rules.values()
        or draft.settings["max_target_length"] != before["max_target_length"]
        or not all(any(pattern_of(route)) for route in draft.added)
    ):
        sentences.append(_WHOLE_SITE)
    for sentence in dict.fromkeys(filter(None, sentences)):
        yield from wrap(sentence, _WIDTH, initial_indent="# Warning: ", subsequent_indent="# ")


def _difference(table: Table, before: Table) -> Table:
    return {
        key: _difference(value, before.get(key, {})) if isinstance(value, dict) else value
        for key, value in table.items()
        if value != before.get(key)
    }


def _changes(settings: Table, before: Table) -> Iterator[str]:
    top = _difference(settings, before)
    routes: dict[str, Any] = top.pop("routes", {})
    yield from _with_headers("", top)
    for route, table in routes.items():
        yield from _with_headers(f"routes.{value_of(route)}", table)


def _with_headers(name: str, table: Table) -> Iterator[str]:
    """Inner tables get their own header, which can follow a route that the file already has."""
    inner = {key: value for key, value in table.items() if isinstance(value, dict)}
    plain = {key: value for key, value in table.items() if key not in inner}
    if plain and name:
        yield f"[{name}]"
    yield from lines_of(plain, {})
    for key, value in inner.items():
        yield f"[{name}.{key}]" if name else f"[{key}]"
        yield from lines_of(value, {})
