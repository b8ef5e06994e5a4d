"""Where the time goes. Each row runs the steps up to its own, and shows what that step added."""

from starlette.middleware.trustedhost import TrustedHostMiddleware

from urlgate import Policy
from urlgate._judge.check import judge
from urlgate._serving.request import judge_arrival
from urlgate._serving.scope import read_scope
from urlgate.policy import rulebook_of

from . import traffic
from .middleware import guarded, seconds_each
from .requests import HOST, hello
from .timing import print_table

BOOK = rulebook_of(Policy(allowed_hosts=[HOST]))


def _nothing(scope, host):
    pass


def _fast_path(scope, host):
    return BOOK.fast.admit(host, scope["raw_path"], scope["query_string"]) == scope["path"]


def _rules(scope, host):
    if not _fast_path(scope, host):
        target = scope["raw_path"] + (scope["query_string"] and b"?" + scope["query_string"])
        judge(BOOK, target, host, "http", hasty=True)


def _lining_up(scope, host):
    if not _fast_path(scope, host):
        judge_arrival(BOOK, read_scope(scope, host))


def _as_middleware(step):
    async def middleware(scope, receive, send):
        host = None
        for name, value in scope["headers"]:
            if name == b"host":
                host = value
        step(scope, host)
        await hello(scope, receive, send)

    return middleware


def run():
    steps = {
        "a middleware that finds Host among ten headers": _as_middleware(_nothing),
        "the fast path": _as_middleware(_fast_path),
        "the rules": _as_middleware(_rules),
        "comparing the raw target with the server's path": _as_middleware(_lining_up),
        "keeping the verdict, logging, rewriting or answering": guarded(),
    }
    apps = {"bare": hello, "host": TrustedHostMiddleware(hello, [HOST]), **steps}
    kinds = {
        "canonical": traffic.canonical,
        "rewritten": traffic.rewritten,
        "refused": traffic.refused,
    }
    rows = [[step] for step in steps]
    for targets in kinds.values():
        times = seconds_each(apps, targets())
        unit, before = times["host"] - times["bare"], times["bare"]
        for row in rows:
            row.append(f"{(times[row[0]] - before) / unit:.2f}")
            before = times[row[0]]
    print_table(["step, in host checks", *kinds], rows)
