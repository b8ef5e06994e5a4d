"""Refusals and hooks under OpenTelemetry's own SDK and instrumentors."""

import django.test
import fastapi
import flask
import pytest
from django.conf import settings
from django.core import checks
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.wsgi import WSGIHandler
from opentelemetry import trace
from opentelemetry.instrumentation import flask as flask_instrumentation
from opentelemetry.instrumentation.django import DjangoInstrumentor
from opentelemetry.instrumentation.fastapi import FastAPIInstrumentor
from opentelemetry.instrumentation.flask import FlaskInstrumentor
from opentelemetry.instrumentation.starlette import StarletteInstrumentor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from starlette.applications import Starlette
from starlette.middleware.gzip import GZipMiddleware

import urlgate_starlette
import urlgate_werkzeug
from tests.support.stacks import call_asgi, call_wsgi
from urlgate import PolicyError

OURS = "urlgate_django.UrlGateMiddleware"
# A target, a host, and the rule that fires.
REQUESTS = [
    ("/a/%252e%252e/b", "a.test", "traversal"),
    ("/a//b", "a.test", "empty-segment"),
    ("/%61", "a.test", "needless-escape"),
]
BAD_HOSTS = [("/", "bad host", "host-invalid"), ("/%00", "xn--a.test", "control-character")]
NOT_UTF8 = (b"/%00?\xff", "a.test", "control-character")


class Traces:
    def __init__(self):
        self._exporter, self.provider = InMemorySpanExporter(), TracerProvider()
        self.provider.add_span_processor(SimpleSpanProcessor(self._exporter))

    def take(self):
        spans = self._exporter.get_finished_spans()
        self._exporter.clear()
        return [dict(span.attributes) for span in spans if span.kind is trace.SpanKind.SERVER]


@pytest.fixture
def traces():
    return Traces()


def tag_span(request, verdict):
    trace.get_current_span().set_attribute("has_findings", bool(verdict.findings))


def assert_each_is_traced(call, app, traces, others=(), has_hook=True):
    for target, host, rule in [*REQUESTS, *others]:
        reply = call(app, target, host)
        [span] = traces.take()
        assert reply.status < 500, rule
        assert span["http.status_code"] == reply.status, rule
        assert span.get("has_findings", False) == has_hook, rule
        assert not trace.get_current_span().is_recording()


@pytest.fixture(params=["urlgate first", "instrumentor first"])
def in_order(request):
    def run(install, instrument):
        for step in (install, instrument)[:: 1 if request.param == "urlgate first" else -1]:
            step()

    return run


@pytest.fixture
def flask_app(traces, in_order):
    def build(app, copies=1, excluded_urls=None, **setting):
        app.config["URLGATE"] = setting
        in_order(
            lambda: [urlgate_werkzeug.UrlGate(app) for _ in range(copies)],
            lambda: FlaskInstrumentor.instrument_app(
                app, tracer_provider=traces.provider, excluded_urls=excluded_urls
            ),
        )
        return app

    return build


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize("hooks", [[], [tag_span]])
def test_flask_traces_each_request(flask_app, traces, hooks, copies):
    app = flask_app(flask.Flask(__name__), copies, on_verdict=hooks)
    assert_each_is_traced(call_wsgi, app, traces, [*BAD_HOSTS, NOT_UTF8], has_hook=bool(hooks))


def test_flask_needs_none_of_the_instrumentors_private_names(flask_app, traces, monkeypatch):
    monkeypatch.setattr(flask_instrumentation, "_ENVIRON_SPAN_KEY", "renamed")
    app = flask_app(flask.Flask(__name__), on_verdict=tag_span)
    del app._is_instrumented_by_opentelemetry
    assert_each_is_traced(call_wsgi, app, traces)


@pytest.mark.parametrize("hook", ["before_request", "teardown_request"])
def test_flask_fails_at_start_up_if_refusals_would_get_no_span(hook, traces):
    app = flask.Flask(__name__)
    setattr(app, hook, lambda function: function)
    FlaskInstrumentor.instrument_app(app, tracer_provider=traces.provider)
    with pytest.raises(PolicyError, match=r"instrument_app\(app\) after UrlGate"):
        urlgate_werkzeug.UrlGate(app)


def test_flask_runs_none_of_the_apps_code_on_a_refusal(flask_app, traces):
    app, ran = flask.Flask(__name__), []
    app.before_request(lambda: ran.append("before"))
    app.teardown_request(lambda error: ran.append("teardown"))
    assert call_wsgi(flask_app(app), "/%00").status == 400
    assert (ran, len(traces.take())) == ([], 1)


def test_flasks_on_reject_follows_on_verdict_inside_the_span(flask_app, traces):
    def on_reject(request, verdict):
        return flask.jsonify(trace.get_current_span().attributes["has_findings"]), 418

    app = flask_app(flask.Flask(__name__), on_verdict=tag_span, on_reject=on_reject)
    reply = call_wsgi(app, "/%00")
    assert (reply.status, reply.json()) == (418, True)
    assert [span["http.status_code"] for span in traces.take()] == [418]


def test_flasks_hooks_run_once_where_no_span_starts(flask_app, traces):
    app, seen = flask.Flask(__name__), []
    app.before_request(lambda: "early" if flask.request.path == "/a" else None)
    flask_app(app, excluded_urls="health", on_verdict=lambda _, v: seen.append(v.outcome))
    statuses = [call_wsgi(app, target).status for target in ("/%61", "/health/%00")]
    assert (statuses, seen, traces.take()) == ([200, 400], ["rewrite", "reject"], [])


def test_a_failing_hook_under_flask_is_logged(flask_app, caplog):
    app = flask_app(flask.Flask(__name__), on_verdict=lambda *_: 1 / 0)
    assert [call_wsgi(app, target).status for target in ("/%61", "/%00")] == [404, 400]
    assert "ZeroDivisionError" in caplog.text


@pytest.mark.parametrize("has_layer_between", [False, True])
@pytest.mark.parametrize(
    ("build", "instrumentor"),
    [(Starlette, StarletteInstrumentor), (fastapi.FastAPI, FastAPIInstrumentor)],
)
def test_starlette_and_fastapi_trace_each_request(
    build, instrumentor, has_layer_between, in_order, traces
):
    app = build()

    def install():
        if has_layer_between:
            app.add_middleware(GZipMiddleware)
        app.add_middleware(urlgate_starlette.UrlGateMiddleware, on_verdict=tag_span)

    in_order(install, lambda: instrumentor.instrument_app(app, tracer_provider=traces.provider))
    assert_each_is_traced(call_asgi, app, traces, BAD_HOSTS)


@pytest.mark.parametrize("copies", [1, 2])
def test_a_request_that_the_tracer_cannot_read_is_still_refused(traces, copies):
    app = Starlette()
    StarletteInstrumentor.instrument_app(app, tracer_provider=traces.provider)
    for _ in range(copies):
        app.add_middleware(urlgate_starlette.UrlGateMiddleware, on_verdict=tag_span)
    assert_each_is_traced(call_asgi, app, traces)
    target, host, rule = NOT_UTF8
    assert call_asgi(app, target, host).rule == rule


@pytest.mark.parametrize(("handler", "call"), [(WSGIHandler, call_wsgi), (ASGIHandler, call_asgi)])
def test_django_traces_each_request(handler, call, traces):
    middleware = ["django_prometheus.middleware.PrometheusBeforeMiddleware", OURS]
    with django.test.override_settings(MIDDLEWARE=middleware, URLGATE={"on_verdict": tag_span}):
        DjangoInstrumentor().instrument(tracer_provider=traces.provider)
        try:
            assert settings.MIDDLEWARE.index(OURS) == 2
            assert checks.run_checks(tags=["security"]) == []
            assert_each_is_traced(call, handler(), traces)
        finally:
            DjangoInstrumentor().uninstrument()
