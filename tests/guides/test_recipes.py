"""What the recipes say outside their tables of requests."""

import django.test
import pytest
from starlette.testclient import TestClient

from tests.apps import flask_echo, starlette_echo
from tests.support.manual import (
    ATTACK,
    as_django_settings,
    defined_by,
    run_toml,
    samples_in,
    sections_of,
    tables_in,
)
from tests.support.stacks import call_asgi
from urlgate import Policy, check

RECIPES = sections_of("docs/recipes.md")


def policy_of(title, **route_keys):
    """The recipe's policy, with these keys on each of its routes."""
    run_toml(*samples_in(RECIPES[title], "toml"), {})
    policy = Policy.from_toml("urlgate.toml")
    return policy.replace(routes={path: keys | route_keys for path, keys in policy.routes.items()})


def test_strict_needs_one_more_exception_for_an_id_with_slashes():
    title, target = "Ids that contain slashes", "/items/team%2F%2Fwidget"
    assert check(target, policy=policy_of(title).replace(preset="strict")).rule == "encoded-slash"
    rules = {"empty-segment": "allow", "encoded-slash": "allow"}
    verdict = check(target, policy=policy_of(title, rules=rules).replace(preset="strict"))
    assert verdict.segments == ("items", "team//widget")


def test_a_probe_without_a_host_needs_a_star():
    def status(**route_keys):
        policy = policy_of("A Kubernetes probe", **route_keys)
        return call_asgi(starlette_echo.build({"routes": policy.routes}), "/healthz", None).status

    assert (status(), status(allowed_hosts=["*"])) == (400, 200)


def test_a_browser_gets_the_error_page():
    app = defined_by(*samples_in(RECIPES["An HTML error page"], "python"))["app"]
    reply = call_asgi(app, ATTACK, headers=[("Accept", "text/html,*/*")])
    assert (reply.status, reply.body) == (400, b"<h1>This link is not valid</h1>")
    assert reply.headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize(("switch", "verb"), [("", "refused"), ("1", "would refuse")])
def test_the_switch_turns_refusals_into_warnings(switch, verb, monkeypatch, caplog):
    monkeypatch.setenv("URLGATE_REPORT_ONLY", switch)
    recipe, target = RECIPES["A switch for an incident"], "/login?next=//other.test"
    run_toml(*samples_in(recipe, "toml"), {})
    fastapi, settings = map(defined_by, samples_in(recipe, "python"))
    fastapi["app"].get("/login")(lambda: "reached")
    with as_django_settings(settings):
        statuses = {
            call_asgi(fastapi["app"], target).status,
            django.test.Client().get(target).status_code,
            flask_echo.build(settings["URLGATE"]).test_client().get(target).status_code,
        }
    assert statuses == {200 if switch else 400}
    assert sum(line.startswith(f"{verb} rule=unsafe-redirect") for line in caplog.messages) == 3


def test_the_switch_leaves_a_route_that_enforces_itself():
    policy = Policy(routes={"/api": {"enforce": True}}).replace(enforce=False)
    assert check("/api/a%00", policy=policy).outcome == "reject"
    assert check("/a%00", policy=policy).outcome == "pass"


def send_with(client, target, setting):
    if client == "Starlette's `TestClient`":
        keys = dict(setting)
        app = starlette_echo.build(on_verdict=keys.pop("on_verdict", None), policy=keys)
        return TestClient(app, follow_redirects=False).get(target)
    if client == "Flask's client":
        return flask_echo.build(setting).test_client().get(target)
    with django.test.override_settings(URLGATE=setting):
        return django.test.Client().get(target)


CLIENT_HOSTS = {
    "Starlette's `TestClient`": "testserver",
    "Flask's client": "localhost",
    "Django's `Client`": "testserver",
}


@pytest.mark.parametrize(
    "row", tables_in(RECIPES["Testing a policy with pytest"], "your test asks for"), ids=repr
)
def test_what_each_test_client_hides(row):
    target = row["your test asks for"].strip("`")

    def first_rule(verdicts):
        return next((f"`{verdict.findings[0].rule}`" for verdict in verdicts), "nothing")

    assert first_rule([check(target, policy=Policy(preset="guard"))]) == row["`check`"]
    for client in CLIENT_HOSTS:
        seen = []
        hook = {"on_verdict": lambda request, verdict, seen=seen: seen.append(verdict)}
        send_with(client, target, {"preset": "guard", **hook})
        assert first_rule(seen) == row[client], client


@pytest.mark.parametrize(("client", "host"), CLIENT_HOSTS.items())
def test_the_host_of_each_test_client(client, host):
    assert send_with(client, "/", {"allowed_hosts": ["shop.test"]}).status_code == 400
    assert send_with(client, "/", {"allowed_hosts": [host]}).status_code == 200
