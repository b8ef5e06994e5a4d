"""What the bare frameworks and the URL libraries make of the same inputs."""

import tempfile
from pathlib import Path

from examples.demo import REQUESTS, SERVERS, ask
from examples.processes import python, serving
from urlgate import Policy, check

from . import traffic
from .timing import print_table
from .toolkit import LIBRARIES

ORIGIN = "http://a.test"
SAME = [
    ("/caf%C3%A9", "/caf%c3%a9"),
    ("/caf%C3%A9", "/cafe%CC%81"),
    ("/~a", "/%7Ea"),
    ("/?q=%C3%A9", "/?q=e%CC%81"),
    ("/a/b", "/a//b"),
    ("/", ".:80/"),
]
DIFFERENT = [
    ("/a/b", "/a%2Fb"),
    ("/a%20b", "/a%2520b"),
    ("/?s=1&s=2", "/?s=2&s=1"),
    ("/?a", "/?a="),
]
HOSTILE = ["/a/..%2Fb", "/a/%252e%252e/b", "/a/..;/b", "/a%00", "/%C0%AE%C0%AE/a"]


def _attempt(normalize, url):
    try:
        return normalize(url)
    except ValueError:
        return None


def _libraries():
    rows = []
    for name, normalize in LIBRARIES.items():

        def merges(pair, normalize=normalize):
            return len({_attempt(normalize, ORIGIN + spelling) for spelling in pair}) == 1

        counts = [
            sum(map(merges, SAME)),
            len(DIFFERENT) - sum(map(merges, DIFFERENT)),
            sum(_attempt(normalize, ORIGIN + target) is None for target in HOSTILE),
            sum(_attempt(normalize, link) is None for link in traffic.links()),
        ]
        rows.append([name, *counts])
    header = [
        f"same request, merged (of {len(SAME)})",
        f"different, kept apart (of {len(DIFFERENT)})",
        f"hostile, refused (of {len(HOSTILE)})",
        f"links refused (of {len(traffic.links()):,})",
    ]
    print_table(["library", *header], rows)


def _frameworks():
    columns = {
        f"bare {title.split()[0]}": (command, {"WITHOUT_URLGATE": "1"})
        for title, command in SERVERS.items()
    }
    columns["with urlgate"] = next(iter(SERVERS.values())), {}
    rows = [[f"`Host: {host}`" if field == "host" else f"`{t}`"] for t, host, field in REQUESTS]
    with tempfile.TemporaryDirectory() as folder:
        for command, env in columns.values():
            with serving(python(command), Path(folder) / "log", env=env) as app:
                for row, (target, host, field) in zip(rows, REQUESTS, strict=True):
                    row.append(f"`{ask(app.port, target, host, field)}`")
    print_table(["request", *columns], rows)


def _presets():
    def is_refused_by_a_blocklist(link):
        path = link.partition("://")[2].partition("?")[0].upper()
        return any(token in path for token in ("%25", "%2F", ";", "//"))

    refusers = {"a blocklist of `%25`, `%2F`, `;` and `//`": is_refused_by_a_blocklist}
    for preset in ("default", "strict"):
        policy = Policy(preset=preset)
        refusers[f"urlgate, {preset}"] = lambda t, p=policy: check(t, policy=p).outcome == "reject"
    rows = [[name, sum(map(refuses, traffic.links()))] for name, refuses in refusers.items()]
    print_table(["guard", f"links refused (of {len(traffic.links()):,})"], rows)


def run():
    _frameworks()
    print()
    _libraries()
    print()
    _presets()
