"""Requests a second from wrk, to a FastAPI route with a pydantic model on one uvicorn worker."""

import re
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from fastapi import FastAPI
from pydantic import BaseModel
from starlette.middleware.trustedhost import TrustedHostMiddleware

from examples.processes import python, serving
from urlgate_starlette import UrlGate

from . import policies
from .requests import HEADERS, HOST
from .timing import microseconds, print_table

_ROUNDS = 30


class Product(BaseModel):
    id: int
    name: str
    price: float
    tags: list[str]


def _shop():
    app = FastAPI()

    @app.get("/products/{number}")
    async def product(number: int, currency: str = "EUR") -> Product:
        return Product(id=number, name="Teapot", price=24.5, tags=["kitchen", currency])

    return app


bare, host_check, guarded = _shop(), _shop(), _shop()
host_check.add_middleware(TrustedHostMiddleware, allowed_hosts=[HOST])
UrlGate(guarded, policies.QUICK_START)
APPS = {"none": "bare", "`TrustedHostMiddleware`": "host_check", "urlgate's quick start": "guarded"}


def _rate(port):
    headers = [
        word for name, value in HEADERS.items() for word in ("-H", f"{name.title()}: {value}")
    ]
    url = f"http://127.0.0.1:{port}/products/7?currency=USD"
    report = subprocess.check_output(["wrk", "-t1", "-c32", "-d1s", *headers, url], text=True)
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
            for app in APPS.values()
        ]
        rounds = [[_rate(port) for port in ports] for _ in range(_ROUNDS)]
    rows = []
    for column, title in enumerate(APPS):
        # Each is compared with the bare app of its own round, since the machine's speed drifts.
        share = median(rates[column] / rates[0] for rates in rounds)
        added = median(1 / rates[column] - 1 / rates[0] for rates in rounds)
        rate = median(rates[column] for rates in rounds)
        rows.append([title, f"{rate:,.0f}", f"{1 - share:.1%}", microseconds(added)])
    print_table(["middleware", "requests a second", "lost", "added to each request"], rows)
