"""The Django middleware, sync and async from one class."""

from collections.abc import Awaitable, Callable
from typing import Any

from asgiref.sync import async_to_sync, iscoroutinefunction, markcoroutinefunction, sync_to_async
from django.core.signals import setting_changed
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from urlgate import Verdict
from urlgate._judge.record import Judgement
from urlgate._serving.environ import admits_environ
from urlgate._serving.pipeline import Hook, stored_verdict
from urlgate._serving.responses import PROTECTIVE_HEADERS, response_to

from .conf import load_gate
from .full_path import keep_escapes
from .request import (
    FORWARDED_HOST,
    admits_asgi_request,
    host_key,
    read_request,
    store_of,
    write_request,
)


def get_verdict(request: HttpRequest) -> Verdict:
    """The verdict on this request. Raises `RuntimeError` if the middleware did not run."""
    return stored_verdict(store_of(request), request.scheme or "http")


class UrlGateMiddleware:
    """Normalises or refuses each request. The policy and hooks come from `settings.URLGATE`."""

    sync_capable = True
    async_capable = True

    def __init__(self, get_response: Callable[[HttpRequest], Any]) -> None:
        self.get_response = get_response
        self._gate = load_gate()
        self._is_async = iscoroutinefunction(get_response)
        if self._is_async:
            markcoroutinefunction(self)
        self._is_stale = False
        # A test client keeps its middleware across `override_settings`.
        setting_changed.connect(self._note_change)

    def _note_change(self, setting: str, **kwargs: Any) -> None:
        # Not loaded here, where a bad setting would break a test of the system check for it.
        self._is_stale |= setting == "URLGATE"

    def __call__(self, request: HttpRequest) -> HttpResponseBase | Awaitable[HttpResponseBase]:
        if self._is_stale:
            self._gate, self._is_stale = load_gate(), False
        gate, meta = self._gate, request.META
        host = meta.get(host_key(meta) if FORWARDED_HOST in meta else "HTTP_HOST")
        if host and (
            admits_environ(gate, meta, host, request.path_info)
            if "wsgi.input" in meta
            else admits_asgi_request(gate, request, host)
        ):
            return self.get_response(request)  # type: ignore[no-any-return]

        arrival = read_request(request)
        judgement, rewrite = gate.decide(store_of(request), arrival, request.method or "GET")
        if rewrite:
            write_request(request, arrival, rewrite)
        keep_escapes(request, judgement)
        return (self._respond_async if self._is_async else self._respond)(request, judgement)

    def _respond(self, request: HttpRequest, judgement: Judgement) -> HttpResponseBase:
        custom = self._run_hooks(request, judgement) if self._has_hooks_for(judgement) else None
        if judgement.status:
            return _answer(request, judgement, custom)
        return self._amended(self.get_response(request), judgement)

    async def _respond_async(self, request: HttpRequest, judgement: Judgement) -> HttpResponseBase:
        custom = None
        if self._has_hooks_for(judgement):
            # In a thread, where a sync hook may use the ORM. An async one returns to this loop.
            custom = await sync_to_async(self._run_hooks)(request, judgement)
        if judgement.status:
            return _answer(request, judgement, custom)
        return self._amended(await self.get_response(request), judgement)

    def _has_hooks_for(self, judgement: Judgement) -> bool:
        gate = self._gate
        return bool(gate.on_verdict and judgement.fired) or bool(
            gate.on_reject and judgement.outcome == "reject"
        )

    def _run_hooks(self, request: HttpRequest, judgement: Judgement) -> HttpResponseBase | None:
        gate, verdict = self._gate, judgement.verdict()
        if on_verdict := gate.on_verdict:
            gate.call("on_verdict", lambda: _sync(on_verdict)(request, verdict))
        if (on_reject := gate.on_reject) and judgement.outcome == "reject":
            custom: HttpResponseBase | None = gate.call(
                "on_reject", lambda: _finished(_sync(on_reject)(request, verdict))
            )
            return custom
        return None

    def _amended(self, response: HttpResponseBase, judgement: Judgement) -> HttpResponseBase:
        if amend := self._gate.no_vary_search(judgement):
            for name, value in amend(response.status_code, []):
                response.setdefault(name, value)
        return response


def _sync(hook: Hook) -> Hook:
    is_async = iscoroutinefunction(hook) or iscoroutinefunction(type(hook).__call__)
    return async_to_sync(hook) if is_async else hook


def _finished(response: object) -> HttpResponseBase | None:
    if response is not None and not isinstance(response, HttpResponseBase):
        raise TypeError(f"expected an HttpResponse or None, not {type(response).__name__}")
    if render := getattr(response, "render", None):
        render()
    return response


def _answer(
    request: HttpRequest, judgement: Judgement, response: HttpResponseBase | None
) -> HttpResponseBase:
    if response is None:
        status, headers, body = response_to(judgement)
        response = HttpResponse(body, status=status, headers=dict(headers))
    for name, value in PROTECTIVE_HEADERS:
        response[name] = value
    if request.method == "HEAD":
        setattr(response, "streaming_content" if response.streaming else "content", b"")
    # Django would log each refusal again, with no limit on the rate.
    response._has_been_logged = True  # type: ignore[attr-defined]
    return response
