"""Requests a second from wrk, on one uvicorn worker on loopback."""

import re
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from examples.processes import python, serving

from .apps import starlette_app
from .requests import HEADERS
from .timing import print_table

bare, guarded = starlette_app("bare"), starlette_app("guarded")


def _rate(port):
    headers = [
        word for name, value in HEADERS.items() for word in ("-H", f"{name.title()}: {value}")
    ]
    url = f"http://127.0.0.1:{port}/blog/2026/a-long-article-title.html"
    report = subprocess.check_output(["wrk", "-t1", "-c32", "-d2s", *headers, url], text=True)
    if "Non-2xx" in report:
        raise RuntimeError(report)
    return float(re.search(r"Requests/sec:\s+(\S+)", report)[1])


def run():
    if not shutil.which("wrk"):
        print("Skipped: wrk is not installed.")
        return
    with ExitStack() as stack:
        log = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "log"
        ports = [
            stack.enter_context(
                serving(python(f"-m uvicorn {__name__}:{app} --port {{port}} --no-access-log"), log)
            ).port
            for app in ("bare", "guarded")
        ]
        rounds = [[_rate(port) for port in ports] for _ in range(5)]
    without, with_urlgate = map(max, zip(*rounds, strict=True))
    figures = f"{without:,.0f}", f"{with_urlgate:,.0f}", f"{with_urlgate / without:.2f}"
    print_table(["requests a second, without", "with urlgate", "ratio"], [figures])
