"""What the README says outside its table of requests."""

import re

import django.test
import pytest

from tests.support.manual import as_django_settings, defined_by, samples_in, tables_in, text_of
from tests.support.processes import ROOT
from tests.support.stacks import call_asgi, call_wsgi
from urlgate import Policy, check

README = text_of("README.md")
# What tells the presets apart, and what each of them does with it.
PROBES = [
    "/a/..%2Fb",
    "/?f=../a",
    "/cafe%CC%81.txt",
    "/a%2Fb",
    "/a;b",
    "/?b=1&a=2&gclid=3",
    "/a//b",
]
OUTCOMES = {
    "guard": "reject reject pass pass pass pass redirect",
    "default": "reject pass rewrite pass pass pass redirect",
    "strict": "reject reject redirect reject reject pass reject",
    "cache": "reject rewrite rewrite pass pass rewrite redirect",
    "opaque": "reject pass pass pass pass pass pass",
}


def test_the_set_up_gives_each_framework_guard():
    names, passes_default = defined_by(*samples_in(README, "python")), "/?file=../secret"
    with as_django_settings(names):
        assert django.test.Client().get(passes_default).json()["rule"] == "query-traversal"
    assert call_asgi(names["starlette_app"], passes_default).rule == "query-traversal"
    assert call_wsgi(names["flask_app"], passes_default).rule == "query-traversal"


@pytest.mark.parametrize("preset", [r["preset"].strip("`") for r in tables_in(README, "preset")])
def test_the_presets_differ_as_the_table_says(preset):
    outcomes = [check(target, policy=Policy(preset=preset)).outcome for target in PROBES]
    assert outcomes == OUTCOMES[preset].split()


def test_the_manual_lists_every_page():
    listed = {re.search(r"\((.*)\)", row["page"])[1] for row in tables_in(README, "page")}
    pages = [*ROOT.glob("docs/*.md"), ROOT / "CHANGELOG.md"]
    assert listed == {page.relative_to(ROOT).as_posix() for page in pages}
