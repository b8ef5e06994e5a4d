"""`check`: runs the rules over one request, and decides."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from .errors import NoSafeFixError
from .escapes import escape_non_ascii, escaper, to_wire
from .fastpath import is_plain_query, plain_path
from .host_header import read_host, spell_as_received
from .judgement import Judgement
from .layers import Layers
from .path import find_traversal, resolve_like_a_browser, resolve_traversal
from .policy import Policy, rulebook_of
from .query import has_param, layers_of
from .rulebook import Rulebook
from .ruleset import FIXING, Fix, Hazard, Ruleset, Steps
from .target import is_well_formed, join_target, split_target
from .verdict import Action, Verdict

# True or False, or a function that lists the header names, for the route's `signed_headers`.
Signed = bool | Callable[[], Iterable[str]]
Fired = dict[str, Action]

# A browser would drop or reinterpret what this escapes.
_escape_location = escaper(bytes(range(0x21, 0x7F)).replace(b"\\", b""))


def check(
    target: str | bytes,
    host: str | bytes | None = None,
    *,
    scheme: str = "http",
    signed: bool = False,
    policy: Policy | None = None,
) -> Verdict:
    """Judge one request. `bytes` are wire bytes, and a `str` stands for its UTF-8."""
    wire_host = b"" if host is None else to_wire(host)
    book = rulebook_of(policy)
    return judge(book, to_wire(target), wire_host, scheme.lower(), bool(signed)).verdict()


def judge(
    book: Rulebook, target: bytes, host: bytes | None, scheme: str, signed: Signed = False
) -> Judgement:
    """`host` is empty where the request had none, and None where nobody knows, as in a log."""
    if len(target) > book.max_target_length:
        return _judge_unreadable("too-long", book, target, host, scheme)
    origin, path, query = split_target(target)
    if not is_well_formed(target, path) or (origin and not _origin_agrees(origin, host)):
        return _judge_unreadable("malformed-target", book, target, host, scheme)

    layers = None if plain_path(path) else Layers(path)
    traversal: Action | None = None
    if layers and find_traversal(layers):
        path, traversal = _settle_traversal(path, book.top.actions["traversal"])

    def under(rules: Ruleset) -> Judgement:
        result = Judgement(target, scheme, rules, path, query)
        if traversal:
            result.fired["traversal"] = traversal
        _judge_host(result, host, origin)
        if layers:
            _judge_path(result, layers)
        if query:
            _judge_query(result, signed)
        _decide(result, book, query)
        return result

    rules = book.rules_for(path)
    result = under(rules)
    if rules.enforce:
        return result
    if book.top.enforce and traversal not in (None, "report"):
        return _as_reported(under(book.no_rules), result)
    return _as_reported(_as_received(target, host, scheme, rules), result)


def _judge_unreadable(
    code: str, book: Rulebook, target: bytes, host: bytes | None, scheme: str
) -> Judgement:
    """No route can waive these, since the traversal check never ran. One can enforce them."""
    rules = book.top if book.top.enforce else book.rules_for(split_target(target)[1])
    result = Judgement(target, scheme, rules, b"", b"")
    result.refuse(code)
    if rules.enforce:
        return result
    return _as_reported(_as_received(target, host, scheme, rules), result)


def _as_received(target: bytes, host: bytes | None, scheme: str, rules: Ruleset) -> Judgement:
    path, _, query = target.partition(b"?")
    result = Judgement(target, scheme, rules, path, query)
    result.host = spell_as_received(host or b"").decode()
    return result


def _as_reported(done: Judgement, enforced: Judgement) -> Judgement:
    """Report-only: what was really done, with the findings of what would have been."""
    done.fired = enforced.fired | done.fired
    done.rules = enforced.rules
    if done.outcome != "reject":
        done.enforced_outcome = enforced.outcome
    return done


def _origin_agrees(origin: bytes, host: bytes | None) -> bool:
    scheme, _, authority = origin.partition(b"://")
    if not host or host == authority:
        return bool(authority)
    named, sent = (read_host(raw, scheme.decode().lower()) for raw in (authority, host))
    return named.canonical == sent.canonical != ""


def _settle_traversal(path: bytes, action: Action) -> tuple[bytes, Action | None]:
    if action not in FIXING:
        return path, None if action == "allow" else action
    try:
        resolved = resolve_traversal(path)
    except NoSafeFixError:
        return path, "reject"
    return (path, "reject") if find_traversal(Layers(resolved)) else (resolved, action)


def _judge_host(result: Judgement, sent: bytes | None, origin: bytes) -> None:
    raw, scheme = sent, result.scheme
    if origin and not sent:
        named_scheme, _, raw = origin.partition(b"://")
        scheme = named_scheme.decode().lower()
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


def _judge_path(result: Judgement, received: Layers) -> None:
    steps, fired, path = result.rules.path, result.fired, result.path
    for hazard in _find_hazards(steps, received, Layers):
        fired[hazard.code] = hazard.action
    was_repaired = path != received.raw
    for repair in steps.repairs:
        if repair.code in fired:
            path, was_repaired = repair.apply(path), True
    result.path = escape_non_ascii(_respell(steps.spellings, path, fired))
    if was_repaired:
        # A fault that survives its repair, or that a repair made, has no safe fix.
        repaired = Layers(result.path)
        for code, action, find in steps.hazards:
            if action != "report" and find(repaired):
                fired[code] = "reject"


def _judge_query(result: Judgement, signed: Signed) -> None:
    rules, query = result.rules, result.query
    is_plain = is_plain_query(query)
    if is_plain and not rules.optional_spellings:
        return
    result.signed = rules.keep_query or _is_signed(rules, query, signed)
    steps = rules.signed_query if result.signed else rules.query
    if not is_plain:
        for hazard in _find_hazards(steps, layers_of(query), layers_of):
            result.fired[hazard.code] = hazard.action
    result.query = escape_non_ascii(_respell(steps.spellings, query, result.fired))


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


def _respell(spellings: Iterable[Fix], raw: bytes, fired: Fired) -> bytes:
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
    return raw


def _decide(result: Judgement, book: Rulebook, received_query: bytes) -> None:
    actions = result.fired.values()
    redirects = "redirect" in actions
    if redirects:
        _make_location(result, received_query)
    target = result.target
    if len(target) > book.max_target_length:
        result.fired["too-long"] = "reject"
    if "reject" in actions:
        result.refuse(result.first_with("reject"))
    elif redirects:
        result.rule = result.first_with("redirect")
        if target.startswith(b"//") or _is_redirected_again(result, book):
            result.refuse(result.rule)
        else:
            result.outcome = result.enforced_outcome = "redirect"
            result.status = book.redirect_status
    elif result.host_changed or target != (
        # A bare trailing "?" is dropped with no rewrite, as servers drop it.
        result.original if received_query else result.original.removesuffix(b"?")
    ):
        result.outcome = result.enforced_outcome = "rewrite"


def _make_location(result: Judgement, received_query: bytes) -> None:
    if result.fired.get("dropped-param") == "fix":
        # Scripts on the page read campaign tags from the address bar, so the browser keeps them.
        fixes = [fix for fix in result.rules.query.spellings if fix.code != "dropped-param"]
        result.query = _respell(fixes, received_query, {})
    result.path = _escape_location(result.path)
    result.query = _escape_location(result.query)


def _is_redirected_again(result: Judgement, book: Rulebook) -> bool:
    """A browser resolves the dot segments that the policy lets be, and may land on other rules."""
    followed = resolve_like_a_browser(result.path)
    if followed == result.path:
        return False
    target = join_target(followed, result.query)
    return judge(book, target, None, result.scheme).outcome == "redirect"
