"""What the ASGI middleware adds to a request, beside what Starlette's host check adds."""

import logging
from functools import partial

from starlette.middleware.trustedhost import TrustedHostMiddleware

from urlgate import Policy
from urlgate.asgi import UrlGateMiddleware

from . import traffic
from .requests import HOST, hello, through_asgi
from .timing import against, best_times, in_batches, microseconds, print_table

# Refusals are logged as usual, but to nowhere.
logging.getLogger("urlgate").addHandler(logging.NullHandler())


def guarded(app=hello, **policy):
    return UrlGateMiddleware(app, Policy(allowed_hosts=[HOST], **policy))


def seconds_each(apps, targets, through=through_asgi, rounds=7):
    batches = in_batches(targets)

    def prepare(app, batch):
        return through(app, batches[batch])

    contenders = {name: partial(prepare, app) for name, app in apps.items()}
    times = best_times(contenders, rounds, len(batches))
    return {name: time / len(targets) for name, time in times.items()}


def run():
    apps = {"bare": hello, "host": TrustedHostMiddleware(hello, [HOST]), "ours": guarded()}
    rows = []
    for title, targets, goal in (
        ("canonical", traffic.canonical(), 0.6),
        ("of those, with no query", [t for t in traffic.canonical() if "?" not in t], 0.6),
        ("valid non-ASCII path", traffic.non_ascii(), 2),
        ("rewritten", traffic.rewritten(), 5),
        ("refused", traffic.refused(), 5),
    ):
        times = seconds_each(apps, targets)
        ours, theirs = times["ours"] - times["bare"], times["host"] - times["bare"]
        figures = microseconds(ours), microseconds(theirs), f"{ours / theirs:.2f}"
        rows.append([title, f"{len(targets):,}", *figures, against(ours / theirs, goal)])
    print_table(["request", "distinct URLs", "urlgate", "host check", "ratio", "goal"], rows)
