"""Where the time goes. Each row runs the steps up to its own, and shows what that step added."""

from urlgate import Policy
from urlgate._serving.reconcile import judge_request
from urlgate.adapter import Pipeline, read_scope, scope_header_names
from urlgate.policy import rulebook_of

from . import traffic
from .middleware import HOST_CHECK, guarded, seconds_each
from .requests import HOST, hello
from .timing import print_table

POLICY = Policy(allowed_hosts=[HOST])
BOOK = rulebook_of(POLICY)
PIPELINE = Pipeline(POLICY, header_names=scope_header_names)


def _screen(request):
    rules, query = BOOK.top, request.query
    in_query = rules.suspects_in_query(query) if query else frozenset()
    return rules, rules.suspects_in_path(request.raw_path), in_query


async def _reading(scope, receive, send):
    read_scope(scope)
    await hello(scope, receive, send)


async def _screening(scope, receive, send):
    request = read_scope(scope)
    _screen(request)
    await hello(scope, receive, send)


async def _judging(scope, receive, send):
    request = read_scope(scope)
    screening = _screen(request)
    if screening[1] or screening[2]:
        judge_request(BOOK, request, scope, scope_header_names, True, screening)
    await hello(scope, receive, send)


async def _deciding(scope, receive, send):
    PIPELINE.decide(read_scope(scope), scope)
    await hello(scope, receive, send)


def run():
    steps = {
        "being a middleware, and reading the request": _reading,
        "the screen": _screening,
        "the rules that the screen names": _judging,
        "comparing the raw target with the server's path, logging, deciding": _deciding,
        "writing back, or answering": guarded(),
    }
    apps = {"bare": hello, "host": HOST_CHECK, **steps}
    kinds = {
        "canonical": traffic.canonical,
        "rewritten": traffic.rewritten,
        "refused": traffic.refused,
    }
    rows = [[step] for step in steps]
    for targets in kinds.values():
        times = seconds_each(apps, targets(), rounds=5)
        unit, before = times["host"] - times["bare"], times["bare"]
        for row in rows:
            row.append(f"{(times[row[0]] - before) / unit:.2f}")
            before = times[row[0]]
    print_table(["step, in host checks", *kinds], rows)
