"""The Django middleware, sync and async from one class."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

from asgiref.sync import async_to_sync, iscoroutinefunction, markcoroutinefunction, sync_to_async
from django.core.signals import setting_changed
from django.http import HttpRequest, HttpResponseBase

from urlgate import Verdict, adapter
from urlgate.adapter import Decision, Hook

from .conf import load_setting, pipeline_for
from .request import ignore_clients_charset, read_request, store_of, write_request
from .response import amended, finished, to_send
from .slashes import keeping_slashes


def get_verdict(request: HttpRequest) -> Verdict:
    """The verdict on this request. Raises `RuntimeError` if the middleware did not run."""
    return adapter.get_verdict(store_of(request))


class UrlGateMiddleware:
    """Normalises or refuses each request. The policy and hooks come from `settings.URLGATE`."""

    sync_capable = True
    async_capable = True

    def __init__(self, get_response: Callable[[HttpRequest], Any]) -> None:
        self.get_response = get_response
        policy, hooks = load_setting()
        self._pipeline = pipeline_for(policy, hooks)
        self._is_async = iscoroutinefunction(get_response)
        if self._is_async:
            markcoroutinefunction(self)
            if warning := adapter.prefix_warning(policy):
                logging.getLogger("urlgate").warning(warning)
        self._is_stale = False
        # A test client keeps its middleware across `override_settings`.
        setting_changed.connect(self._note_change)

    def _note_change(self, setting: str, **kwargs: Any) -> None:
        # Not loaded here, where a bad setting would break a test of the system check for it.
        self._is_stale |= setting == "URLGATE"

    def __call__(self, request: HttpRequest) -> HttpResponseBase | Awaitable[HttpResponseBase]:
        if self._is_stale:
            self._pipeline, self._is_stale = pipeline_for(*load_setting()), False
        read = read_request(request)
        decision = self._pipeline.decide(read, store_of(request))
        if decision is not adapter.PASS:
            write_request(request, read, decision)
        if request.encoding and decision.is_enforced and not hasattr(request, "scope"):
            ignore_clients_charset(request)
        if decision is adapter.PASS:
            return self.get_response(request)  # type: ignore[no-any-return]
        return (self._respond_async if self._is_async else self._respond)(request, decision)

    def _respond(self, request: HttpRequest, decision: Decision) -> HttpResponseBase:
        custom = self._run_hooks(request, decision)
        if decision.answer:
            return to_send(request, decision.answer, custom)
        with keeping_slashes(decision):
            return amended(request, self.get_response(request), decision)

    async def _respond_async(self, request: HttpRequest, decision: Decision) -> HttpResponseBase:
        custom = None
        if decision.verdict is not None:
            # In a thread, where a sync hook may use the ORM. An async one returns to this loop.
            custom = await sync_to_async(self._run_hooks)(request, decision)
        if decision.answer:
            return to_send(request, decision.answer, custom)
        with keeping_slashes(decision):
            return amended(request, await self.get_response(request), decision)

    def _run_hooks(self, request: HttpRequest, decision: Decision) -> HttpResponseBase | None:
        if decision.verdict is None:
            return None
        for hook in decision.on_verdict:
            with self._pipeline.running("on_verdict"):
                _call(hook, request, decision.verdict)
        if decision.on_reject:
            with self._pipeline.running("on_reject"):
                return finished(_call(decision.on_reject, request, decision.verdict))
        return None


def _call(hook: Hook, request: HttpRequest, verdict: Verdict) -> object:
    result = hook(request, verdict)

    async def finish() -> object:
        return await result

    return async_to_sync(finish)() if isinstance(result, Awaitable) else result
