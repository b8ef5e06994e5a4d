"""`check`: picks the rules for one request, and sees to report-only mode."""

from .._config.compiled import Rulebook, Screening
from .._config.route import Ruleset
from .._rules.host import read_host, spell_as_received
from .._rules.path import resolve_like_a_browser
from .._syntax.target import is_well_formed, join_target, scheme_and_authority, split_target
from .._text.percent import to_wire
from ..policy import Policy, rulebook_of
from ..verdict import Verdict
from .on_route import Parts, judge_on_route
from .record import Judgement, Question, refusal
from .traversal import settle_traversal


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
    question = Question(to_wire(target), wire_host, scheme.lower(), bool(signed))
    return judge(rulebook_of(policy), question).verdict()


def judge(book: Rulebook, question: Question, screening: Screening | None = None) -> Judgement:
    """`screening` is `book.screen`'s word on this target, if the caller has it already."""
    target = question.target
    if len(target) > book.max_target_length:
        return _judge_unreadable("too-long", book, question)
    origin, path, query = split_target(target)
    if not is_well_formed(target, path) or (origin and not _origin_agrees(origin, question.host)):
        return _judge_unreadable("malformed-target", book, question)

    rules, in_path, in_query = screening or book.screen(path, query)
    resolved, traversal = path, None
    if "traversal" in in_path:
        resolved, traversal = settle_traversal(path, book.top.actions["traversal"])
    if resolved != path:
        rules = book.rules_for(resolved)
        in_path, in_query = rules.path.screen.everyone, rules.query.screen.everyone

    parts = Parts(origin, path, resolved, query, {"traversal": traversal} if traversal else {})
    result = _unless_endless(book, judge_on_route(book, question, parts, rules, in_path, in_query))
    if rules.enforce:
        return result
    if book.top.enforce and traversal not in (None, "report"):
        done = judge_on_route(book, question, parts, book.no_rules, in_path, in_query)
        return _as_reported(_unless_endless(book, done), result)
    return _as_reported(_as_received(question, rules), result)


def _judge_unreadable(code: str, book: Rulebook, question: Question) -> Judgement:
    """No route can waive these, since the traversal check never ran. One can enforce them."""
    rules = book.top if book.top.enforce else book.rules_for(split_target(question.target)[1])
    result = refusal(code, question.target, question.scheme, rules, {})
    return result if rules.enforce else _as_reported(_as_received(question, rules), result)


def _as_received(question: Question, rules: Ruleset) -> Judgement:
    path, _, query = question.target.partition(b"?")
    host = spell_as_received(question.host or b"").decode()
    return Judgement(question.target, question.scheme, rules, {}, "pass", "pass", host, path, query)


def _as_reported(done: Judgement, enforced: Judgement) -> Judgement:
    """Report-only: what was really done, with the findings of what would have been."""
    return done._replace(
        rules=enforced.rules,
        fired={**enforced.fired, **done.fired},
        enforced_outcome="reject" if done.outcome == "reject" else enforced.outcome,
    )


def _origin_agrees(origin: bytes, host: bytes | None) -> bool:
    scheme, authority = scheme_and_authority(origin)
    if not host or host == authority:
        return bool(authority)
    named, sent = (read_host(raw, scheme) for raw in (authority, host))
    return named.canonical == sent.canonical != ""


def _unless_endless(book: Rulebook, result: Judgement) -> Judgement:
    """A browser resolves the dot segments that the policy lets be, and may land on other rules."""
    if result.outcome != "redirect":
        return result
    followed = resolve_like_a_browser(result.path)
    if followed != result.path:
        again = Question(join_target(followed, result.query), None, result.scheme)
        if judge(book, again).outcome == "redirect":
            return result.refused(result.first_with("redirect"))
    return result
