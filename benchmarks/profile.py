"""Where the time goes. Each row runs the steps up to its own, and shows what that step added."""

from urlgate.adapter import read_scope

from . import traffic
from .middleware import HOST_CHECK, guarded, seconds_each
from .requests import hello
from .timing import print_table

PIPELINE = guarded().pipeline


async def _reading(scope, receive, send):
    read_scope(scope)
    await hello(scope, receive, send)


async def _deciding(scope, receive, send):
    PIPELINE.decide(read_scope(scope), scope)
    await hello(scope, receive, send)


def run():
    steps = {
        "reading the request, and finding Host among ten headers": _reading,
        "judging, logging and deciding": _deciding,
        "watching the response, or answering": guarded(),
    }
    apps = {"bare": hello, "host": HOST_CHECK, **steps}
    kinds = {
        "canonical": traffic.canonical,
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
