"""`check`: picks the rules for one request, runs them, and decides."""

from functools import partial

from .._config.compiled import Rulebook
from .._config.route import FIXING, Ruleset
from .._config.screen import harmless_path
from .._rules.host import read_host, spell_as_received
from .._rules.path import find_traversal, resolve_like_a_browser, resolve_traversal
from .._syntax.decodes import Layers
from .._syntax.target import is_well_formed, join_target, scheme_and_authority, split_target
from .._text.percent import escaper, to_wire
from ..errors import NoSafeFixError
from ..policy import Policy, rulebook_of
from ..verdict import Action, Verdict
from .record import Judgement
from .stages import Signed, apply_spellings, inspect_host, inspect_path, inspect_query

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
    book: Rulebook,
    target: bytes,
    host: bytes | None,
    scheme: str,
    signed: Signed = False,
    hasty: bool = False,
    rules: Ruleset | None = None,
) -> Judgement:
    """`host` is empty where the request had none, and None where nobody knows, as in a log.

    A `hasty` judge stops once a refusal and its rule are certain. The other findings are then
    worked out only if someone asks for the verdict. `rules` stands in for the route's.
    """
    if len(target) > book.max_target_length:
        return _judge_unreadable("too-long", book, target, host, scheme)
    origin, path, query = split_target(target)
    if not is_well_formed(target, path) or (origin and not _origin_agrees(origin, host)):
        return _judge_unreadable("malformed-target", book, target, host, scheme)

    layers = None if harmless_path(path) else Layers(path)
    traversal: Action | None = None
    if layers and find_traversal(layers):
        path, traversal = _settle_traversal(path, book.top.actions["traversal"])

    rules = rules or book.rules_for(path)
    result = Judgement(target, scheme, rules, path, query)
    actions = result.fired.values()
    if traversal:
        result.fired["traversal"] = traversal
    if host and host in book.fast.hosts:
        result.host = host.decode()
    else:
        inspect_host(result, host, origin)

    query_spellings = None
    if not (hasty and "reject" in actions):
        if layers:
            inspect_path(result, layers)
        if query:
            query_spellings = inspect_query(result, signed)
    if hasty and "reject" in actions:
        result.refuse(result.first_with("reject"))
        result.judge_in_full = partial(judge, book, target, host, scheme, signed)
    else:
        result.path = apply_spellings(rules.path.spellings, result.path, result.fired)
        if query_spellings is not None:
            result.query = apply_spellings(query_spellings, query, result.fired)
        _decide(result, book, query)

    if rules.enforce:
        return result
    if book.top.enforce and traversal not in (None, "report"):
        return _as_reported(judge(book, target, host, scheme, rules=book.no_rules), result)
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
    done.rules, done.judge_in_full = enforced.rules, enforced.judge_in_full
    if done.outcome != "reject":
        done.enforced_outcome = enforced.outcome
    return done


def _origin_agrees(origin: bytes, host: bytes | None) -> bool:
    scheme, authority = scheme_and_authority(origin)
    if not host or host == authority:
        return bool(authority)
    named, sent = (read_host(raw, scheme) for raw in (authority, host))
    return named.canonical == sent.canonical != ""


def _settle_traversal(path: bytes, action: Action) -> tuple[bytes, Action | None]:
    if action not in FIXING:
        return path, None if action == "allow" else action
    try:
        resolved = resolve_traversal(path)
    except NoSafeFixError:
        return path, "reject"
    return (path, "reject") if find_traversal(Layers(resolved)) else (resolved, action)


def _decide(result: Judgement, book: Rulebook, received_query: bytes) -> None:
    actions = result.fired.values()
    if "reject" in actions:
        result.refuse(result.first_with("reject"))
        return
    redirects = "redirect" in actions
    if redirects:
        _make_location(result, received_query)
    target = join_target(result.path, result.query)
    # A bare trailing "?" is dropped with no rewrite, as servers drop it.
    received = result.original if received_query else result.original.removesuffix(b"?")
    if len(target) > book.max_target_length:
        result.refuse("too-long")
    elif redirects:
        result.rule = result.first_with("redirect")
        if target.startswith(b"//") or _is_redirected_again(result, book):
            result.refuse(result.rule)
        else:
            result.outcome = result.enforced_outcome = "redirect"
            result.status = book.redirect_status
    elif result.host_changed or target != received:
        result.outcome = result.enforced_outcome = "rewrite"


def _make_location(result: Judgement, received_query: bytes) -> None:
    if result.fired.get("dropped-param") == "fix":
        # Scripts on the page read campaign tags from the address bar, so the browser keeps them.
        fixes = [fix for fix in result.rules.query.spellings if fix.code != "dropped-param"]
        result.query = apply_spellings(fixes, received_query, {})
    result.path = _escape_location(result.path)
    result.query = _escape_location(result.query)


def _is_redirected_again(result: Judgement, book: Rulebook) -> bool:
    """A browser resolves the dot segments that the policy lets be, and may land on other rules."""
    followed = resolve_like_a_browser(result.path)
    if followed == result.path:
        return False
    target = join_target(followed, result.query)
    return judge(book, target, None, result.scheme).outcome == "redirect"
