"""Gives urlgate's answers and hooks a span under OpenTelemetry's Flask instrumentor.

The instrumentor starts its span in a `before_request` function, which a refused request never
reaches, and which comes after the hooks on any other.
"""

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Any
from wsgiref.types import StartResponse, WSGIEnvironment

from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Request

from urlgate import Policy, Verdict, wsgi
from urlgate.adapter import Hook, Pipeline, environ_header_names

from .middleware import UrlGateMiddleware

if TYPE_CHECKING:
    from flask import Flask

_TRACE = "urlgate.trace"
_INSTRUMENTOR = "opentelemetry.instrumentation.flask"
# Where the instrumentor keeps its span.
_SPAN = "opentelemetry-flask.span_key"


class _Trace(ExitStack):
    """One request's: the hooks that wait for a span, and the span of urlgate's own answer."""

    def __init__(self) -> None:
        super().__init__()
        self.waiting: list[Callable[[], None]] = []
        self.has_own_span = False

    def run_waiting(self) -> None:
        while self.waiting:
            self.waiting.pop(0)()


class _RefusedRequest(Request):
    """The instrumentor reads `url`, which Werkzeug cannot build from every bad host or query."""

    url_rule = endpoint = blueprint = None
    blueprints = ()

    @property
    def url(self) -> str:
        try:
            return super().url
        except (ValueError, HTTPException):
            return self.path


class TracedMiddleware(UrlGateMiddleware):
    """Just its base class, unless `flask_app` is instrumented, which may happen later."""

    def __init__(
        self, flask_app: "Flask", policy: Policy, on_verdict: list[Hook], on_reject: Hook | None
    ) -> None:
        super().__init__(
            flask_app.wsgi_app,
            policy,
            on_verdict=[self._observing_in_span(hook) for hook in on_verdict],
            on_reject=on_reject and self._answering_in_span(on_reject),
        )
        self._flask_app = flask_app

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if not getattr(self._flask_app, "_is_instrumented_by_opentelemetry", False):
            return super().__call__(environ, start_response)

        def start(status: str, *args: Any, **kwargs: Any) -> Any:
            if _TRACE in environ and _is_urlgates_answer(environ):
                self._start_span(environ)
                _set_status(environ.get(_SPAN), int(status[:3]))
            return start_response(status, *args, **kwargs)

        if _TRACE in environ:
            # Installed twice, the outer instance does the rest.
            return super().__call__(environ, start_response)
        with _Trace() as trace:
            environ[_TRACE] = trace
            try:
                return super().__call__(environ, start)
            finally:
                # Something in front of the instrumentor may have answered.
                trace.run_waiting()
                del environ[_TRACE]

    def _observing_in_span(self, hook: Hook) -> Hook:
        def call(request: Request, verdict: Verdict) -> None:
            def call_later() -> None:
                with self._hook_log.running("on_verdict"):
                    hook(request, verdict)

            if (trace := request.environ.get(_TRACE)) is None:
                hook(request, verdict)
            else:
                trace.waiting.append(call_later)
                self._follow_instrumentor()

        return call

    def _answering_in_span(self, hook: Hook) -> Hook:
        def call(request: Request, verdict: Verdict) -> Any:
            if _TRACE in request.environ:
                self._start_span(request.environ)
            return hook(request, verdict)

        return call

    def _start_span(self, environ: WSGIEnvironment) -> None:
        trace = environ[_TRACE]
        if not trace.has_own_span:
            trace.has_own_span = True
            with self._hook_log.running("OpenTelemetry"):
                trace.enter_context(self._bare_app.request_context(environ))
                self._bare_app.preprocess_request()
        trace.run_waiting()

    @cached_property
    def _bare_app(self) -> "Flask":
        """The instrumentor's functions, with none of the app's code, routes or sessions."""
        from flask import Flask

        app, bare = self._flask_app, Flask(__name__, static_folder=None)
        bare.request_class = _RefusedRequest  # type: ignore[assignment]
        bare.before_request_funcs[None] = _instrumentors(app.before_request_funcs[None])
        bare.teardown_request_funcs[None] = _instrumentors(app.teardown_request_funcs[None])
        return bare

    @cached_property
    def _hook_log(self) -> Pipeline:
        return Pipeline(header_names=environ_header_names)

    def _follow_instrumentor(self) -> None:
        """Have the waiting hooks run as soon as the span has started."""
        functions = self._flask_app.before_request_funcs[None]
        if _run_waiting not in functions and (starters := _instrumentors(functions)):
            after = functions.index(starters[-1]) + 1
            # A new list, since other threads are going through this one.
            functions = [*functions[:after], _run_waiting, *functions[after:]]
            self._flask_app.before_request_funcs[None] = functions


def _run_waiting() -> None:
    from flask import request

    if trace := request.environ.get(_TRACE):
        trace.run_waiting()


def _is_urlgates_answer(environ: WSGIEnvironment) -> bool:
    return environ[_TRACE].has_own_span or (
        _SPAN not in environ and wsgi.get_verdict(environ).status is not None
    )


def _instrumentors(functions: list[Any]) -> list[Any]:
    return [each for each in functions if getattr(each, "__module__", None) == _INSTRUMENTOR]


def _set_status(span: Any, status: int) -> None:
    """The instrumentor does so only if it wraps urlgate. The variable chooses the names."""
    if span is None:
        return
    chosen = {each.strip() for each in os.getenv("OTEL_SEMCONV_STABILITY_OPT_IN", "").split(",")}
    if chosen & {"http", "http/dup"}:
        span.set_attribute("http.response.status_code", status)
    if "http/dup" in chosen or "http" not in chosen:
        span.set_attribute("http.status_code", status)
