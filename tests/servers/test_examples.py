import re
import subprocess

import pytest

from examples.demo import SERVERS
from tests.support.processes import ROOT, python, serving
from tests.support.wire import send


@pytest.mark.parametrize(
    "command", [*SERVERS.values(), "-m uvicorn examples.fastapi_app:app --port {port}"]
)
def test_example(command, tmp_path):
    with serving(python(command), tmp_path / "log") as app:
        assert send(app.port, "/cafe%CC%81").body.decode() == "Welcome to the café"
        assert send(app.port, "/echo/e%CC%81").json()["name"] == "é"
        assert send(app.port, "/files/menu.txt").body == b"Soup of the day: leek.\n"
        assert send(app.port, "/files/..%2Fdemo.py").rule == "traversal"


def test_the_demo_shows_both_sides():
    lines = subprocess.check_output(python("-m examples.demo"), cwd=ROOT, text=True).splitlines()
    rows = [line.split() for line in lines]
    assert rows.count(["/cafe%CC%81", "404", "200"]) == 3
    assert rows.count(["/echo/..%2Fsecret", "200", "name='../secret'", "400", "traversal"]) == 3


def test_the_examples_and_benchmarks_need_no_tests():
    for path in [*ROOT.glob("examples/**/*.py"), *ROOT.glob("benchmarks/**/*.py")]:
        assert not re.search(r"^\s*(from|import) tests\b", path.read_text("utf-8"), re.M), path
