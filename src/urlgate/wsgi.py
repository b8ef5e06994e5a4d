"""urlgate for any WSGI application."""

from collections.abc import Callable, Iterable
from inspect import iscoroutinefunction
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication

from ._judge.record import Judgement
from ._serving.environ import Environ, admits_environ, read_environ, wire, write_host, write_target
from ._serving.pipeline import Gate, Hook, stored_verdict
from ._serving.response_headers import Amendment
from ._serving.responses import REASONS, Headers, protected, response_to
from ._text.percent import readable
from .errors import PolicyError
from .policy import Policy
from .verdict import Verdict

__all__ = ["UrlGateMiddleware", "get_verdict"]


def get_verdict(request: Environ) -> Verdict:
    """The verdict on this environ. Raises `RuntimeError` if the middleware did not run."""
    return stored_verdict(request, request.get("wsgi.url_scheme", "http"))


class UrlGateMiddleware:
    """Normalises or refuses each request before `app` sees it.

    Both hooks take the environ and the verdict. `on_reject` may return a WSGI app that answers in
    place of the default refusal.
    """

    def __init__(
        self,
        app: WSGIApplication,
        policy: Policy | None = None,
        *,
        on_verdict: Hook | None = None,
        on_reject: Hook | None = None,
    ) -> None:
        if iscoroutinefunction(on_verdict) or iscoroutinefunction(on_reject):
            raise PolicyError("a hook cannot be async under WSGI")
        self.app = app
        self._gate = Gate(policy, on_verdict, on_reject)

    def __call__(self, environ: Environ, start_response: StartResponse) -> Iterable[bytes]:
        gate, path = self._gate, environ.get("PATH_INFO", "")
        text = path if path.isascii() else readable(wire(path))
        if admits_environ(gate, environ, environ.get("HTTP_HOST", ""), text):
            return self.app(environ, start_response)

        arrival = read_environ(environ)
        judgement, rewrite = gate.decide(environ, arrival, environ.get("REQUEST_METHOD", "GET"))
        if rewrite:
            write_target(environ, rewrite)
            if rewrite.host:
                write_host(environ, "HTTP_HOST", arrival.host, rewrite.host)
        if gate.on_verdict and judgement.fired:
            gate.call("on_verdict", gate.on_verdict, self._request(environ), judgement.verdict())
        if judgement.status:
            return self._answer(environ, start_response, judgement)
        for amend in self._amendments(judgement):
            start_response = _amending(start_response, amend)
        return self.app(environ, start_response)

    def _request(self, environ: Environ) -> Any:
        """What the hooks get as the request."""
        return environ

    def _amendments(self, judgement: Judgement) -> list[Amendment]:
        amend = self._gate.no_vary_search(judgement)
        return [amend] if amend else []

    def _answer(
        self, environ: Environ, start_response: StartResponse, judgement: Judgement
    ) -> Iterable[bytes]:
        answer = None
        if judgement.outcome == "reject" and (hook := self._gate.on_reject):
            answer = self._gate.call("on_reject", self._custom_refusal, hook, environ, judgement)
        if not answer:
            code, headers, body = response_to(judgement)
            answer = f"{code} {REASONS[code]}", list(headers), body
        start_response(answer[0], answer[1])
        return [] if environ.get("REQUEST_METHOD") == "HEAD" else [answer[2]]

    def _custom_refusal(
        self, hook: Hook, environ: Environ, judgement: Judgement
    ) -> tuple[str, Headers, bytes] | None:
        """Collect the hook's whole response first, so that the default can follow a failure."""
        app = hook(self._request(environ), judgement.verdict())
        if app is None:
            return None
        starts: list[tuple[str, Headers]] = []
        chunks: list[bytes] = []

        def collect(status: str, headers: Headers, *exc_info: object) -> Callable[[bytes], None]:
            starts.append((status, headers))
            return chunks.append

        body = app(environ, collect)
        try:
            chunks.extend(body)
        finally:
            if hasattr(body, "close"):
                body.close()
        status, headers = starts[-1]
        return status, protected(headers), b"".join(chunks)


def _amending(start_response: StartResponse, amend: Amendment) -> StartResponse:
    def amending_start(status: str, headers: Headers, exc_info: Any = None) -> Any:
        return start_response(status, amend(int(status[:3]), headers), exc_info)

    return amending_start
