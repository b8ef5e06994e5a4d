"""`UrlGate(app, setting)` in Starlette, FastAPI and Flask, and the same settings in Django."""

import copy
from functools import partial

import fastapi
import flask
import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.test import override_settings
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import RedirectResponse, Response
from starlette.routing import Host, Mount, Route

import urlgate_starlette
import urlgate_werkzeug
from tests.middleware.test_helper_errors import as_a_server, bad_file, flask_app, other_error
from tests.support import stacks
from tests.support.stacks import call_asgi, call_wsgi
from urlgate import Policy, PolicyError, RejectedError

GUARD = {"preset": "guard", "offsite_redirects": []}
ATTACK = "/go?file=../x"
ORIGIN = "Origin", "https://front.test"
CORS = {"allow_origins": [ORIGIN[1]], "allow_methods": ["*"], "allow_credentials": True}

each_class = pytest.mark.parametrize("build", [Starlette, fastapi.FastAPI])


def set_up(framework, setting):
    """A function that sends a request to an app with this setting."""
    if framework == "starlette":
        urlgate_starlette.UrlGate(app := Starlette(), setting)
        return partial(call_asgi, app)
    if framework == "django":
        with override_settings(URLGATE=setting, MIDDLEWARE=["urlgate_django.UrlGateMiddleware"]):
            app = WSGIHandler()
            stacks.keep_setting(app)
        return partial(call_wsgi, app)
    app = flask.Flask(__name__)
    if framework == "flask":
        urlgate_werkzeug.UrlGate(app, setting)
    elif framework == "init_app":
        urlgate_werkzeug.UrlGate().init_app(app, setting)
    elif framework == "factory":
        urlgate_werkzeug.UrlGate(setting=setting).init_app(app)
    else:
        app.config["URLGATE"] = setting
        urlgate_werkzeug.UrlGate(app)
    return partial(call_wsgi, app)


@pytest.fixture(params=["starlette", "django", "flask", "init_app", "factory", "config"])
def framework(request):
    return request.param


@pytest.mark.filterwarnings("error")
def test_urlgate_takes_each_kind_of_setting(framework, tmp_path):
    (file := tmp_path / "urlgate.toml").write_text('preset = "guard"')
    seen = []
    with_hook = {"policy": file, "on_verdict": lambda _, verdict: seen.append(verdict.rule)}
    for setting in str(file), file, Policy(preset="guard"), GUARD, with_hook:
        assert set_up(framework, setting)(ATTACK).rule == "query-traversal"
    assert seen == ["query-traversal"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("missing.toml", "missing.toml: cannot read"),
        ("", "cannot read"),
        (None, "not NoneType"),
        ({"presets": "guard"}, "did you mean 'preset'"),
        ({"on_reject": 7}, "expected a function"),
    ],
)
def test_a_mistake_raises_at_the_call(framework, setting, message):
    with pytest.raises(PolicyError, match=message):
        set_up(framework, setting)


def test_flask_takes_no_setting_in_two_places():
    app = flask.Flask(__name__)
    app.config["URLGATE"] = GUARD
    with pytest.raises(PolicyError, match="not both"):
        urlgate_werkzeug.UrlGate(app, GUARD)


@pytest.mark.parametrize(
    ("keys", "count"), [({"enforce": False}, 1), ({"routes": {"/a": {"enforce": False}}}, 0)]
)
def test_report_only_mode_is_announced_once(framework, keys, count, caplog):
    send = set_up(framework, keys)
    send("/")
    send("/")
    assert [r.levelname for r in caplog.records if r.name == "urlgate"] == ["WARNING"] * count


def test_the_announcement_admits_that_a_route_still_enforces(caplog):
    set_up("flask", {"enforce": False, "routes": {"/api": {"enforce": True}}})
    assert caplog.messages[0].endswith("except on the routes that enforce")


def test_the_wrong_frameworks_call_is_a_clear_error():
    with pytest.raises(TypeError, match="on a Flask app, not FastAPI"):
        urlgate_werkzeug.UrlGate(fastapi.FastAPI(), GUARD)
    with pytest.raises(TypeError, match="on a Starlette or FastAPI app, not Flask"):
        urlgate_starlette.UrlGate(flask.Flask(__name__), GUARD)


def test_the_middleware_goes_where_add_middleware_puts_it():
    app = Starlette()
    app.add_middleware(CORSMiddleware)
    urlgate_starlette.UrlGate(app, GUARD)
    app.add_middleware(GZipMiddleware)
    first, ours, last = (each.cls for each in app.user_middleware)
    assert (first, last) == (GZipMiddleware, CORSMiddleware)
    assert issubclass(ours, urlgate_starlette.UrlGateMiddleware)


def with_cors(build, order, **setting):
    away = Route("/away", lambda request: RedirectResponse("//other.test"))
    app = build(routes=[Route("/go", bad_file), away])
    app.mount("/sub", build(routes=[Route("/go", bad_file)]))
    steps = [
        partial(urlgate_starlette.UrlGate, app, GUARD | setting),
        partial(app.add_middleware, CORSMiddleware, **CORS),
    ]
    for step in steps[::order]:
        step()
    return app


@each_class
@pytest.mark.parametrize("target", [ATTACK, "/a//b", "/e%CC%81", "/away", "/go", "/sub/go"])
@pytest.mark.parametrize("on_reject", [None, lambda *_: Response(status_code=418)])
def test_cors_headers_are_the_same_in_either_order(build, target, on_reject):
    for origin in [ORIGIN], [("Origin", "https://other.test")], []:
        outside, inside = (
            call_asgi(with_cors(build, order, on_reject=on_reject), target, headers=origin)
            for order in (1, -1)
        )
        assert (inside.status, inside.body) == (outside.status, outside.body)
        assert sorted(inside.headers.items()) == sorted(outside.headers.items())
        assert inside.headers["Cache-Control"] == "private, no-store"
        allowed = ORIGIN[1] if origin == [ORIGIN] else None
        assert inside.headers["Access-Control-Allow-Origin"] == allowed


@pytest.mark.parametrize("order", [1, -1])
def test_only_a_real_preflight_gets_the_answer_of_the_cors_middleware(order):
    send = partial(call_asgi, with_cors(Starlette, order), ATTACK, method="OPTIONS")
    reply = send(headers=[ORIGIN, ("Access-Control-Request-Method", "DELETE")])
    assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (200, ORIGIN[1])
    assert send(headers=[ORIGIN]).rule == "query-traversal"


def catching_all(build, view=bad_file, **options):
    app = build(routes=[Route("/go", view)], **options)
    app.add_exception_handler(Exception, lambda *_: Response(status_code=503))
    return app


def passing_on():
    return Middleware(BaseHTTPMiddleware, dispatch=lambda request, call_next: call_next(request))


MOUNTINGS = {
    "/go": lambda app, inner: None,
    "/sub/go": lambda app, inner: app.mount("/sub", inner),
    "/a/b/go": lambda app, inner: app.mount("/a", Starlette(routes=[Mount("/b", inner)])),
    "/c/d/go": lambda app, inner: app.routes.append(Mount("/c", routes=[Mount("/d", inner)])),
    "/zipped/go": lambda app, inner: app.mount("/zipped", GZipMiddleware(inner)),
    "/go?by-host": lambda app, inner: app.routes.insert(0, Host("a.test", inner)),
}


@each_class
@pytest.mark.parametrize("target", MOUNTINGS)
def test_a_helpers_error_gets_one_400_despite_a_catch_all(build, target, caplog):
    seen, app = [], catching_all(build, middleware=[passing_on()])
    hooks = dict.fromkeys(["on_verdict", "on_reject"], lambda _, v: seen.append(v.rule))
    urlgate_starlette.UrlGate(app, GUARD | hooks | {"allowed_prefixes": []})
    MOUNTINGS[target](app, catching_all(build, middleware=[passing_on()]))
    reply = call_asgi(app, target)
    assert (reply.status, reply.rule, seen) == (400, "unsafe-file", ["unsafe-file"] * 2)
    [record] = caplog.records
    assert f"path='{target.partition('?')[0]}'" in record.message


@pytest.mark.parametrize("is_mounted", [False, True])
def test_the_apps_handlers_keep_what_is_theirs(is_mounted):
    def status_of(view, handled=None):
        app = inner = catching_all(Starlette, view)
        if handled:
            inner.add_exception_handler(handled, lambda *_: Response(status_code=418))
        if is_mounted:
            app = Starlette(routes=[Mount("", inner)])
        urlgate_starlette.UrlGate(app, GUARD)
        return call_asgi(partial(as_a_server, app), "/go").status

    assert status_of(bad_file, RejectedError) == 418
    assert status_of(other_error) == 503
    assert status_of(other_error, ValueError) == 418
    assert status_of(lambda request: Response(background=BackgroundTask(bad_file))) == 200


def test_a_mounted_app_may_be_shared_and_have_run_already():
    def copying(request):
        copy.deepcopy({k: v for k, v in request.scope.items() if k.startswith("urlgate")})
        bad_file()

    inner = catching_all(Starlette, copying)
    for status in 418, 419:
        assert call_asgi(partial(as_a_server, inner), "/go").status == 503
        app = Starlette(routes=[Mount("/sub", inner)])
        app.mount("/again", app)
        urlgate_starlette.UrlGate(app, {"on_reject": lambda *_, s=status: Response(status_code=s)})
        assert call_asgi(app, "/sub/go").status == status


def test_the_answer_in_a_mounted_app_gets_that_apps_cors_headers():
    inner = catching_all(Starlette, middleware=[Middleware(CORSMiddleware, **CORS)])
    urlgate_starlette.UrlGate(app := Starlette(routes=[Mount("/sub", inner)]), GUARD)
    reply = call_asgi(app, "/sub/go", headers=[ORIGIN])
    assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (400, ORIGIN[1])


def test_a_mounted_apps_own_gate_answers_for_it():
    inner = catching_all(Starlette)
    urlgate_starlette.UrlGate(inner, {"on_reject": lambda *_: Response(status_code=418)})
    urlgate_starlette.UrlGate(app := Starlette(routes=[Mount("/sub", inner)]), GUARD)
    assert call_asgi(app, "/sub/go").status == 418


def test_an_error_in_a_mounted_apps_own_middleware_is_answered():
    inner = Starlette(middleware=[Middleware(BaseHTTPMiddleware, dispatch=bad_file)])
    urlgate_starlette.UrlGate(app := Starlette(routes=[Mount("/sub", inner)]), GUARD)
    assert call_asgi(app, "/sub/go").rule == "unsafe-file"


def test_an_error_is_answered_in_an_app_on_an_included_router():
    app, router = fastapi.FastAPI(), fastapi.APIRouter()
    router.mount("/sub", catching_all(Starlette))
    app.include_router(router)
    urlgate_starlette.UrlGate(app, GUARD)
    # Older versions of FastAPI leave such a mount out.
    assert call_asgi(app, "/sub/go").status in (400, 404)


@pytest.mark.parametrize(
    ("view", "handled", "answer", "status"),
    [
        (bad_file, Exception, ("", 500), 400),
        (bad_file, ValueError, flask.Response(status=503), 400),
        (bad_file, Exception, ("", 422), 422),
        (bad_file, RejectedError, ("", 500), 500),
        (other_error, Exception, ("", 500), 500),
    ],
)
@pytest.mark.parametrize("on_blueprint", [False, True])
def test_flask_answers_in_place_of_a_catch_alls_5xx(view, handled, answer, status, on_blueprint):
    (app, pages), seen = flask_app(view), []
    (pages if on_blueprint else app).register_error_handler(handled, lambda _: answer)
    app.register_blueprint(pages)
    urlgate_werkzeug.UrlGate(app, {"on_verdict": lambda _, verdict: seen.append(verdict.rule)})
    assert (call_wsgi(app, "/go").status, seen) == (status, ["unsafe-file"] * (status == 400))


def test_cors_that_is_added_through_a_partial_counts():
    app = Starlette(middleware=[Middleware(partial(CORSMiddleware, **CORS))])
    urlgate_starlette.UrlGate(app, GUARD)
    assert call_asgi(app, ATTACK, headers=[ORIGIN]).headers["Access-Control-Allow-Origin"]


def test_flask_answers_if_a_handler_aborts():
    app, pages = flask_app(bad_file)
    app.register_blueprint(pages)
    app.register_error_handler(ValueError, lambda _: flask.abort(500))
    urlgate_werkzeug.UrlGate(app)
    assert call_wsgi(app, "/go").rule == "unsafe-file"


def test_flask_keeps_the_abort_of_a_handler_for_rejected_error():
    app, pages = flask_app(bad_file)
    app.register_blueprint(pages)
    app.register_error_handler(RejectedError, lambda _: flask.abort(500))
    urlgate_werkzeug.UrlGate(app)
    assert call_wsgi(app, "/go").status == 500


def test_flask_answers_a_helpers_error_in_a_handler_for_another_error():
    app = flask.Flask(__name__)
    app.register_error_handler(404, bad_file)
    urlgate_werkzeug.UrlGate(app)
    reply = call_wsgi(app, "/missing")
    assert (reply.status, b"unsafe-file" in reply.body) == (400, True)
