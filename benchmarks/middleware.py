"""What the Starlette integration adds to a request, in units of Starlette's host check."""

import logging
import re
from functools import partial
from itertools import cycle, filterfalse

from starlette.middleware.trustedhost import TrustedHostMiddleware

import urlgate_starlette
from urlgate import STATIC_SUFFIXES, Policy, check

from . import policies, traffic
from .requests import HOST, HTML, hello, through_asgi
from .timing import best_times, in_batches, microseconds, print_table

# Refusals are logged as usual, but to nowhere.
logging.getLogger("urlgate").addHandler(logging.NullHandler())

HOST_CHECK = TrustedHostMiddleware(hello, [HOST])
_MOST = 6000
# With no escape, and nothing else that a rule would look at.
_PLAIN = re.compile(r"(?!.*[./]{2})[\w./-]+(\?[\w=&+,-]+)?").fullmatch


def guarded(app=hello, **policy):
    """The Starlette integration under the quick start, with `policy` laid over that."""
    return urlgate_starlette.UrlGateMiddleware(app, Policy(**policies.QUICK_START | policy))


async def _always_html(scope, receive, send):
    scope["state"]["type"] = HTML.encode()
    await hello(scope, receive, send)


def seconds_each(apps, targets, through=through_asgi, rounds=7, our_targets=None):
    """`our_targets` stand in for `targets` where the app is named "ours"."""
    batches = {name: in_batches(targets) for name in apps}
    if our_targets:
        batches["ours"] = in_batches(our_targets)

    def prepare(name, batch):
        return through(apps[name], batches[name][batch])

    contenders = {name: partial(prepare, name) for name in apps}
    times = best_times(contenders, rounds, len(in_batches(targets)))
    return {name: time / len(targets) for name, time in times.items()}


def _at(origins, targets):
    return [origin + target for origin, target in zip(cycle(origins), targets)]


def _on_routes(count, targets):
    return _at([f"/section{number}" for number in range(count)], targets)


def _is_static(target):
    return target.partition("?")[0].lower().endswith(STATIC_SUFFIXES)


def _cases():
    """A title, the app, and its requests: targets, or whole URLs where the host matters."""
    plain = [target for target in traffic.canonical() if _PLAIN(target)]
    files = [*filter(_is_static, plain)][:_MOST]
    pages = [*filterfalse(_is_static, plain)]
    queries = [page for page in pages if "?" in page]
    pages = pages[:: max(len(pages) // _MOST, 1)]
    keys = [check(target, policy=Policy(**policies.CACHE)).target for target in queries]
    tenants = [f"http://tenant{number}.example.test" for number in range(4000)]
    wildcards = [f"http://www.site{number}.test" for number in range(0, 10_000, 2)]
    declared = [f"/get?file=reports/{n}.pdf&next=%2Faccount%2F{n}" for n in range(3000)]
    tagged = [f"/list/{n}?sort=new&page={n}&utm_source=feed" for n in range(3000)]
    quick_start, declaring = guarded(), guarded(**policies.DECLARED)

    yield "a plain page", quick_start, pages
    yield "a static file with its own type", quick_start, files
    yield "HTML at a static path, made private", guarded(_always_html), files
    yield "a non-ASCII path", quick_start, traffic.non_ascii()
    yield "`:443` in Host", quick_start, _at([f"https://{HOST}:443"], pages)
    yield "parameters are declared, but none is in the query", declaring, queries
    yield "two declared parameters", declaring, declared
    yield "`guard-cache`, a query in its one spelling", guarded(**policies.CACHE), keys
    yield "`guard-cache`, a query to sort and drop from", guarded(**policies.CACHE), tagged
    yield "10 routes", guarded(**policies.routes(10)), _on_routes(10, pages)
    yield "1,000 routes", guarded(**policies.routes(1000)), _on_routes(1000, pages)
    yield "10,000 wildcard hosts", guarded(**policies.WILDCARDS), _at(wildcards, pages)
    yield "4,000 tenants in turn", guarded(**policies.TENANTS), _at(tenants, pages)
    yield "a refusal", quick_start, traffic.refused()


def run():
    rows = []
    for title, ours, requests in _cases():
        apps = {"bare": hello, "host": HOST_CHECK, "ours": ours}
        # The host check always gets its one host, so that the unit is the same in every row.
        times = seconds_each(apps, ["/"] * len(requests), rounds=7, our_targets=requests)
        ours, unit = times["ours"] - times["bare"], times["host"] - times["bare"]
        figures = microseconds(ours), microseconds(unit), f"{ours / unit:.2f}"
        rows.append([title, f"{len(set(requests)):,}", *figures])
    print_table(["request", "distinct URLs", "urlgate", "host check", "ratio"], rows)
