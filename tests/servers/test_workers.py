"""Metrics and the log in real server processes, which fork and are told to exit."""

import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support import wire
from tests.support.processes import python, serving

WORKERS, REQUESTS = 3, 200


@pytest.mark.parametrize("options", ["", "--preload"])
def test_no_refusal_is_lost_among_the_workers(tmp_path, options):
    command = python(f"-m gunicorn tests.apps.counted:app -b 127.0.0.1:{{port}} {options}")
    env = {"PROMETHEUS_MULTIPROC_DIR": str(tmp_path), "WEB_CONCURRENCY": str(WORKERS)}
    with serving(command, tmp_path / "log", env=env) as server, ThreadPoolExecutor(WORKERS) as pool:
        replies = pool.map(lambda _: wire.send(server.port, "/a%00"), range(REQUESTS))
        assert {reply.rule for reply in replies} == {"control-character"}
        page = wire.send(server.port, "/metrics").body.decode()
        os.kill(server.pid, signal.SIGTERM)
        deadline = time.monotonic() + 60
        while "Shutting down" not in (log := server.log.read_text()):
            assert time.monotonic() < deadline, log
            time.sleep(0.05)

    assert len([*tmp_path.glob("*.seen")]) == WORKERS
    (sample,) = [s for family in text_string_to_metric_families(page) for s in family.samples]
    labels = {"rule": "control-character", "action": "reject", "outcome": "reject"}
    assert sample[:3] == ("urlgate_findings_total", labels, REQUESTS)
    suppressed = sum(map(int, re.findall(r"suppressed (\d+) more", log)))
    assert log.count("refused rule=") + suppressed == REQUESTS


def test_uvicorn_logs_the_last_count_before_it_exits(tmp_path):
    command = python("-m uvicorn tests.apps.under_load:asgi --port {port} --no-access-log")
    with serving(command, tmp_path / "log") as server, wire.Connection(server.port) as connection:
        for _ in range(REQUESTS):
            connection.send("/a%00")
        os.kill(server.pid, signal.SIGTERM)
        deadline = time.monotonic() + 60
        while "Finished server process" not in (log := server.log.read_text()):
            assert time.monotonic() < deadline, log
            time.sleep(0.05)
    suppressed = sum(map(int, re.findall(r"suppressed (\d+) more", log)))
    assert log.count("refused rule=") + suppressed == REQUESTS
