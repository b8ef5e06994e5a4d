"""Runs every code sample in the README and the docs, by the language of its fence."""

import doctest
import os
import re
import subprocess
import sys
import tomllib
from inspect import iscoroutinefunction
from pathlib import Path

import django.test
import flask
import pytest
from starlette.applications import Starlette

import urlgate
from docs.rule_reference import reference
from tests.cli.test_audit import log_of
from tests.support.processes import ROOT
from tests.support.stacks import call_asgi, call_wsgi

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
ACCESS_LOG = log_of(("/", 200), ("/%7Ea", 200), ("/ci/jobs/fix%252Fcart", 200), ("/..%2Fetc", 404))
ATTACK = "/a/%252e%252e/b"


def text_of(page):
    return page.read_text(encoding="utf-8")


def run_python(code, names):
    """A set-up sample must leave each app that it names guarded."""
    names = {"__name__": "sample"}
    if "starlette_app" in code:
        names |= {"starlette_app": Starlette(), "flask_app": flask.Flask("app"), "MIDDLEWARE": []}
    exec(code, names)
    responses = []
    for app in (names[name] for name in ("app", "starlette_app", "flask_app") if name in names):
        call = call_asgi if iscoroutinefunction(type(app).__call__) else call_wsgi
        responses.append(call(app, ATTACK, "shop.test").body.decode())
    if "MIDDLEWARE" in names:
        with django.test.override_settings(**{k: v for k, v in names.items() if k.isupper()}):
            responses.append(django.test.Client().get(ATTACK).content.decode())
    # An aiohttp app needs a server, which tests/middleware/test_adapter.py gives it.
    assert responses or "aiohttp_app" in names
    assert all('"rule": "traversal"' in response for response in responses)


def run_pycon(code, names):
    test = doctest.DocTestParser().get_doctest(code, names, "sample", None, 0)
    assert doctest.DocTestRunner().run(test, clear_globs=False).failed == 0
    names.update(test.globs)


def run_toml(code, names):
    Path("urlgate.toml").write_text(code, encoding="utf-8")
    assert urlgate.Policy.from_toml("urlgate.toml") != urlgate.Policy()


def run_console(code, names):
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for step in re.split(r"^\$ ", code, flags=re.MULTILINE)[1:]:
        command, _, expected = step.partition("\n")
        shown = subprocess.check_output(command, shell=True, env=env, encoding="utf-8")
        assert doctest.OutputChecker().check_output(expected, shown, doctest.ELLIPSIS), shown


def run_sh(code, names):
    """Dry runs. The packaging and example tests do the installing and the demo for real."""
    extras = tomllib.loads(text_of(ROOT / "pyproject.toml"))["project"]["optional-dependencies"]
    for line in code.splitlines():
        if install := re.fullmatch(r'pip install "\.\[(\w+)\]"', line):
            assert install[1] in extras
        else:
            make, target = line.partition("#")[0].split()
            subprocess.run([make, "--dry-run", target], cwd=ROOT, check=True, capture_output=True)


RUNNERS = {
    "python": run_python,
    "pycon": run_pycon,
    "toml": run_toml,
    "console": run_console,
    "sh": run_sh,
}


@pytest.mark.parametrize(
    "page", [p for p in PAGES if FENCE.search(text_of(p))], ids=lambda p: p.name
)
def test_samples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("access.log").write_text(ACCESS_LOG)
    names = {}
    for language, code in FENCE.findall(text_of(page)):
        if language != "text":
            RUNNERS[language](code, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text_of(page)):
        headings = re.findall(r"^#+ (.*)", text_of(page.parent / file if file else page), re.M)
        assert anchor in ["", *(heading.lower().replace(" ", "-") for heading in headings)]


def test_the_readmes_table_is_true():
    rows = re.findall(r"^\| `(.*?)` \| (.*) \|$", text_of(ROOT / "README.md"), re.MULTILINE)
    assert len(rows) == 5
    for request, claim in rows:
        is_host = request.startswith("Host: ")
        v = urlgate.check("/", request[6:]) if is_host else urlgate.check(request)
        assert (
            claim
            == {
                "rewrite": f"the app gets `{v.host or v.target}`",
                "redirect": f"{v.status} to `{v.location}`",
                "reject": f"{v.status}, `{v.rule}`",
                "pass": "passes, and is reported" * bool(v.findings),
            }[v.outcome]
        )


def test_the_rule_reference_is_current():
    assert text_of(ROOT / "docs/rules.md") == reference(), "run `make docs`"


def test_every_public_name_is_documented():
    manual = "".join(map(text_of, PAGES))
    assert [name for name in urlgate.__all__ if f"`{name}" not in manual] == []
