"""Gives urlgate's answers and hooks a span under OpenTelemetry's Flask instrumentor.

The instrumentor starts its span in a `before_request` function, which a refused request never
reaches, and which comes after the hooks on any other. We know its functions by their package, and
use none of its private names.
"""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from wsgiref.types import StartResponse, WSGIEnvironment

from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Request

from urlgate import Policy, PolicyError, Verdict, wsgi
from urlgate.adapter import Hook

from .middleware import UrlGateMiddleware

if TYPE_CHECKING:
    from flask import Flask

_TRACE = "urlgate.trace"
_INSTRUMENTOR = "opentelemetry.instrumentation.flask"


def check_instrumentor(app: "Flask", wrappers: Iterable[object]) -> None:
    """An instrumentor inside urlgate never sees a refusal, unless we can run its functions."""
    if _instrumentors(wrappers) and not (_span_starters(app) and _span_enders(app)):
        raise PolicyError(
            "with this version of OpenTelemetry's Flask instrumentor, refused requests would get "
            "no span. Upgrade urlgate, or call instrument_app(app) after UrlGate(app)."
        )


class _Trace(ExitStack):
    """One request's hooks that wait for a span, and that span."""

    def __init__(self) -> None:
        super().__init__()
        self.waiting: list[Callable[[], None]] = []
        self.has_run_instrumentor = False
        self.span: Any = None
        self._outer_span = _current_span()

    def note_span(self) -> None:
        """Notes the span that the instrumentor has just started. An excluded URL gets none."""
        if (span := _current_span()) is not self._outer_span:
            self.span = span

    def run_waiting(self) -> None:
        while self.waiting:
            self.waiting.pop(0)()


class TracedMiddleware(UrlGateMiddleware):
    """Runs hooks and refusals in a span once `flask_app` is instrumented, now or later."""

    def __init__(
        self, flask_app: "Flask", policy: Policy, on_verdict: list[Hook], on_reject: Hook | None
    ) -> None:
        self.flask_app = flask_app
        super().__init__(
            flask_app.wsgi_app,
            policy,
            on_verdict=[self._observing_in_span(hook) for hook in on_verdict],
            on_reject=on_reject and self._answering_in_span(on_reject),
        )

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        call = super().__call__
        # If urlgate is installed twice, the outer instance does the tracing.
        if _INSTRUMENTOR not in sys.modules or _TRACE in environ or not self._follow_instrumentor():
            return call(environ, start_response)

        def start(status: str, *args: Any, **kwargs: Any) -> Any:
            if _TRACE in environ and not trace.has_run_instrumentor and _is_answered(environ):
                self._start_span(environ)
            if trace.span:
                _set_status(trace.span, int(status[:3]))
            return start_response(status, *args, **kwargs)

        with _Trace() as trace:
            environ[_TRACE] = trace
            try:
                return call(environ, start)
            finally:
                # An earlier `before_request` function may have answered, so that no span started.
                trace.run_waiting()
                del environ[_TRACE]

    def _follow_instrumentor(self) -> bool:
        """Put `_after_span_start` behind the instrumentor's function. False if there is none."""
        starters = _span_starters(self.flask_app)
        if starters and _after_span_start not in self.flask_app.before_request_funcs[None]:
            # A new list, since other threads are going through the old one.
            functions = [*self.flask_app.before_request_funcs[None]]
            functions.insert(functions.index(starters[-1]) + 1, _after_span_start)
            self.flask_app.before_request_funcs[None] = functions
        return bool(starters)

    def _observing_in_span(self, hook: Hook) -> Hook:
        def call(request: Request, verdict: Verdict) -> None:
            def call_later() -> None:
                with self.pipeline.running("on_verdict"):
                    hook(request, verdict)

            if (trace := request.environ.get(_TRACE)) and not trace.has_run_instrumentor:
                trace.waiting.append(call_later)
            else:
                hook(request, verdict)

        return call

    def _answering_in_span(self, hook: Hook) -> Hook:
        def call(request: Request, verdict: Verdict) -> Any:
            if _TRACE in request.environ:
                self._start_span(request.environ)
            return hook(request, verdict)

        return call

    def _start_span(self, environ: WSGIEnvironment) -> None:
        from flask import request

        trace = environ[_TRACE]
        # Open no request context inside the app's: Flask forbids one that outlives its parent.
        is_in_app = request and request.environ.get(_TRACE) is trace
        if not (trace.has_run_instrumentor or is_in_app):
            trace.has_run_instrumentor = True
            with self.pipeline.running("OpenTelemetry"):
                bare_app = _bare_app(_span_starters(self.flask_app), _span_enders(self.flask_app))
                trace.enter_context(bare_app.request_context(environ))
                bare_app.preprocess_request()
                trace.note_span()
        trace.run_waiting()


def _after_span_start() -> None:
    from flask import request

    if trace := request.environ.get(_TRACE):
        trace.has_run_instrumentor = True
        trace.note_span()
        trace.run_waiting()


def _current_span() -> Any:
    from opentelemetry.trace import get_current_span

    return get_current_span()


def _is_answered(environ: WSGIEnvironment) -> bool:
    return wsgi.get_verdict(environ).status is not None


def _span_starters(app: "Flask") -> tuple[Any, ...]:
    return _instrumentors(app.before_request_funcs.get(None, ()))


def _span_enders(app: "Flask") -> tuple[Any, ...]:
    return _instrumentors(app.teardown_request_funcs.get(None, ()))


def _instrumentors(functions: Iterable[object]) -> tuple[Any, ...]:
    return tuple(
        f for f in functions if str(getattr(f, "__module__", "")).startswith(_INSTRUMENTOR)
    )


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


@lru_cache(maxsize=16)
def _bare_app(starters: tuple[Any, ...], enders: tuple[Any, ...]) -> "Flask":
    """An app with the instrumentor's functions, and none of the real one's code or sessions."""
    from flask import Flask

    bare = Flask(__name__, static_folder=None)
    bare.request_class = _RefusedRequest  # type: ignore[assignment]
    bare.before_request_funcs[None], bare.teardown_request_funcs[None] = [*starters], [*enders]
    return bare


def _set_status(span: Any, status: int) -> None:
    """Sets the status, which an inner instrumentor never sees, under the names opted in to."""
    chosen = {each.strip() for each in os.getenv("OTEL_SEMCONV_STABILITY_OPT_IN", "").split(",")}
    if chosen & {"http", "http/dup"}:
        span.set_attribute("http.response.status_code", status)
    if "http/dup" in chosen or "http" not in chosen:
        span.set_attribute("http.status_code", status)
