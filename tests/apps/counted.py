"""A Flask app that counts its findings, and serves the sum over all workers."""

import os
import time
from pathlib import Path

from flask import Flask
from prometheus_client import CollectorRegistry, generate_latest, multiprocess

from urlgate_werkzeug import UrlGate


def wait_for_every_worker(request, verdict):
    """Keeps this worker busy, so that the next request must go to another."""
    folder = Path(os.environ["PROMETHEUS_MULTIPROC_DIR"])
    (folder / f"{os.getpid()}.seen").touch()
    deadline = time.monotonic() + 20
    while len([*folder.glob("*.seen")]) < int(os.environ["WEB_CONCURRENCY"]):
        assert time.monotonic() < deadline
        time.sleep(0.01)


app = Flask(__name__)
app.config["URLGATE"] = {"on_verdict": ["urlgate.metrics.prometheus", wait_for_every_worker]}
UrlGate(app)


@app.get("/metrics")
def metrics():
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)
    return generate_latest(registry)
