"""Each symptom appears as the page describes it, and the page's remedy cures it."""

import logging

import django.test
import pytest
from django.core import checks

from tests.apps import starlette_echo
from tests.support.manual import ATTACK, as_django_settings, defined_by, samples_in, sections_of
from tests.support.stacks import call_asgi, call_wsgi

SYMPTOMS = sections_of("docs/troubleshooting.md")
CORS = samples_in(
    SYMPTOMS["A refusal has no CORS headers, or is missing from request metrics"], "python"
)
ORIGIN, ALLOW = "https://app.test", "Access-Control-Allow-Origin"


def test_guard_answers_a_404_with_a_307_to_the_other_spelling():
    reply = call_asgi(starlette_echo.build({"preset": "guard"}, catch_all=False), "/cafe%CC%81")
    assert (reply.status, reply.headers["Location"]) == (307, "/caf%C3%A9")


@pytest.mark.parametrize("preset", ["guard", "default", "strict", "cache", "opaque"])
def test_every_preset_tidies_the_host_unless_told_not_to(preset):
    def host_under(rules):
        app = starlette_echo.build({"preset": preset, "rules": rules})
        return call_asgi(app, "/", "Shop.test:443", scheme="https").json()["host"]

    assert host_under({}) == "shop.test"
    assert host_under({"host-spelling": "allow"}) == "Shop.test:443"


def test_a_django_test_can_reach_its_handler():
    client, target = django.test.Client(), "/static/..%2Fsettings.py"
    assert client.get(target).status_code == 400
    with django.test.override_settings(URLGATE={"enforce": False}):
        assert client.get(target).json()["param"] == "static/../settings.py"


@pytest.mark.parametrize(("order", "allowed"), [(1, ORIGIN), (-1, None)])
def test_cors_in_fastapi_depends_on_the_order(order, allowed):
    app = defined_by(CORS[0])["app"]
    app.user_middleware = app.user_middleware[::order]
    reply = call_asgi(app, ATTACK, headers=[("Origin", ORIGIN)])
    assert (reply.rule, reply.headers[ALLOW]) == ("traversal", allowed)


@pytest.mark.parametrize(("order", "allowed"), [(1, ORIGIN), (-1, None)])
def test_cors_in_django_depends_on_the_order(order, allowed):
    settings = defined_by(CORS[1])
    with as_django_settings(settings | {"MIDDLEWARE": settings["MIDDLEWARE"][::order]}):
        response = django.test.Client().get(ATTACK, headers={"Origin": ORIGIN})
        warnings = checks.run_checks(tags=["security"])
    assert (response.status_code, response.get(ALLOW)) == (400, allowed)
    assert warnings == []


@pytest.mark.parametrize(
    ("code", "target", "answer"),
    [
        (CORS[2], ATTACK, (400, ORIGIN)),
        (CORS[2], "/a//b", (308, None)),
        (CORS[2].replace(', "on_reject": refusal', ""), ATTACK, (400, None)),
    ],
    ids=["refusal", "redirect", "no hook"],
)
def test_cors_in_flask_depends_on_the_hook(code, target, answer):
    reply = call_wsgi(defined_by(code)["app"], target, headers=[("Origin", ORIGIN)])
    assert (reply.status, reply.headers[ALLOW]) == answer


@pytest.mark.parametrize("host", ["other.test", "bad host"])
@pytest.mark.parametrize(
    ("keys", "logger"), [({"rules": {}}, "urlgate"), ({}, "django.security.DisallowedHost")]
)
def test_who_logs_a_foreign_host(host, keys, logger, caplog):
    section = SYMPTOMS["Django's DisallowedHost log has gone quiet"]
    settings = defined_by(*samples_in(section, "python"))
    with as_django_settings(settings | {"URLGATE": settings["URLGATE"] | keys}):
        assert django.test.Client().get("/", headers={"Host": host}).status_code == 400
    # Django 4.2 also logs its own 400 as a bad request.
    warned = {record.name for record in caplog.records if record.levelno >= logging.WARNING}
    assert warned - {"django.request"} == {logger}
