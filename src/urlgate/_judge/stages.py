"""Runs one route's rules on each component of a request, and records what fires."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from .._config.route import FIXING, Fix, Hazard, Ruleset, Steps
from .._config.screen import is_plain_query
from .._rules.host import read_host, spell_as_received
from .._rules.query import has_param, layers_of
from .._syntax.decodes import Layers
from .._syntax.target import scheme_and_authority
from .._text.percent import escape_non_ascii
from ..errors import NoSafeFixError
from ..verdict import Action
from .record import Judgement

# True or False, or a function that lists the header names, for the route's `signed_headers`.
Signed = bool | Callable[[], Iterable[str]]


def inspect_host(result: Judgement, sent: bytes | None, origin: bytes) -> None:
    raw, scheme = sent, result.scheme
    if origin and not sent:
        scheme, raw = scheme_and_authority(origin)
    if raw is None:
        return
    host, rules = read_host(raw, scheme), result.rules
    for code, action, fires in rules.host_checks:
        if fires(host, rules.allowed_hosts):
            result.fired[code] = action
    if host.is_invalid or (host.is_misspelled and not rules.fixes("host-spelling")):
        if "reject" not in result.fired.values():
            result.host = spell_as_received(raw).decode()
        result.host_changed = raw != sent
    else:
        result.host = host.canonical
        result.host_changed = raw != sent or host.is_misspelled


def inspect_path(result: Judgement, received: Layers) -> None:
    """Find the hazards, and repair those that are set to be."""
    steps, fired = result.rules.path, result.fired
    for hazard in _find_hazards(steps, received, Layers):
        fired[hazard.code] = hazard.action
    was_repaired = result.path != received.raw
    for repair in steps.repairs:
        if repair.code in fired:
            result.path, was_repaired = repair.apply(result.path), True
    if was_repaired:
        # A fault that survives its repair, or that a repair made, has no safe fix.
        for hazard in _find_hazards(steps, Layers(result.path), Layers):
            if hazard.action != "report":
                fired[hazard.code] = "reject"


def inspect_query(result: Judgement, signed: Signed) -> Iterable[Fix] | None:
    """Find the hazards. Returns the spelling rules to run, or None if none could fire."""
    rules, query = result.rules, result.query
    is_plain = is_plain_query(query)
    if is_plain and not rules.optional_spellings:
        return None
    result.signed = rules.keep_query or _is_signed(rules, query, signed)
    steps = rules.signed_query if result.signed else rules.query
    if not is_plain:
        for hazard in _find_hazards(steps, layers_of(query), layers_of):
            result.fired[hazard.code] = hazard.action
    return steps.spellings


def _is_signed(rules: Ruleset, query: bytes, signed: Signed) -> bool:
    if signed is True or has_param(query, rules.is_signed_param):
        return True
    return signed is not False and any(map(rules.is_signed_header, signed()))


def _find_hazards(steps: Steps, layers: Layers, read: Callable[[bytes], Layers]) -> list[Hazard]:
    found = [hazard for hazard in steps.hazards if hazard.find(layers)]
    if found and "%" in layers.text and not layers.text.isascii():
        # NFC comes first, and what looked like an escape may end in a letter that takes a mark.
        for fix in steps.spellings:
            if fix.code == "non-nfc" and fix.action in FIXING:
                with suppress(NoSafeFixError):
                    composed = read(fix.apply(layers.raw))
                    found = [hazard for hazard in found if hazard.find(composed)]
    return found


def apply_spellings(spellings: Iterable[Fix], raw: bytes, fired: dict[str, Action]) -> bytes:
    """Run the spelling rules in table order, each on the result of the last."""
    for code, action, apply, redirects_if in spellings:
        try:
            fixed = apply(raw)
        except NoSafeFixError:
            fired[code] = "report" if action == "report" else "reject"
            continue
        if fixed == raw:
            continue
        if action == "fix" and redirects_if and redirects_if(raw, fixed):
            action = "redirect"
        if action in FIXING:
            raw = fixed
        # The path may have fired this rule already, with a stronger action.
        if fired.get(code, "fix") == "fix":
            fired[code] = action
    # Whatever the rules say, since frameworks read raw bytes differently.
    return raw if raw.isascii() else escape_non_ascii(raw)
