"""Has a request pass every route that could end up serving it."""

from dataclasses import replace

from .._config.compiled import Rulebook
from .._config.route import Ruleset
from .._syntax.target import split_target
from .merge import merged
from .on_route import Parts, judge_on_route
from .record import Judgement, Question

# Fixes only ever tidy, so this is never reached. It keeps a faulty new rule from looping.
_MAX_CHANGES = 8


def on_other_routes(
    book: Rulebook, question: Question, result: Judgement, *, only_enforcing: bool
) -> tuple[Judgement, bool]:
    """The judgement of all routes together, and whether all that were asked do enforce."""
    passed, all_enforce, changes = {result.rules}, result.rules.enforce, 0
    while result.outcome != "reject":
        path = split_target(result.path)[1]
        waiting = [
            rules
            for rules in book.routing.all_rules_for(path, question.mount)
            if rules not in passed and (rules.enforce or not only_enforcing)
        ]
        if not waiting:
            break
        again = _judge_again(book, replace(question, target=result.target), waiting[0])
        if again.target != result.target:
            # Each route must see what the app gets in the end.
            passed, changes = set(), changes + 1
        passed.add(waiting[0])
        all_enforce &= waiting[0].enforce
        result = merged(result, again)
        if changes > _MAX_CHANGES:
            result = result.refused(result.rule or result.first_with("fix") or "malformed-target")
    return result, all_enforce


def _judge_again(book: Rulebook, question: Question, rules: Ruleset) -> Judgement:
    origin, path, query = split_target(question.target)
    everyone = rules.path.screen.everyone, rules.query.screen.everyone
    return judge_on_route(book, question, Parts(origin, path, path, query, {}), rules, *everyone)
