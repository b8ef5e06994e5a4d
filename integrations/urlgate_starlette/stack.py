"""Fits the middleware into the app's stack, around raised 404s and OpenTelemetry's tracer."""

from collections.abc import Iterator
from copy import copy
from functools import partial
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.responses import Response
from starlette.routing import Router
from starlette.types import ASGIApp, Receive, Scope, Send

from urlgate import asgi

FALLS_BACK = "urlgate.falls_back"

_MAX_LAYERS = 50
_NOT_FOUND = 404


def layers(app: Any) -> Iterator[Any]:
    """`app` and each app that it wraps, as far as the router."""
    for _ in range(_MAX_LAYERS):
        yield app
        if isinstance(app, Router | Starlette) or (app := getattr(app, "app", None)) is None:
            return


def is_subclass(factory: object, cls: type) -> bool:
    """Starlette takes any function as the factory of a middleware, such as a `partial`."""
    factory = factory.func if isinstance(factory, partial) else factory
    return isinstance(factory, type) and issubclass(factory, cls)


def answering_not_found(app: ASGIApp) -> ASGIApp:
    """On a mount or route a 404 may be raised. Send it as a response, for `fallback` to replace."""
    if any(isinstance(layer, ExceptionMiddleware | Starlette) for layer in layers(app)):
        return app

    async def answering(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await app(scope, receive, send)
        except HTTPException as error:
            if error.status_code != _NOT_FOUND or FALLS_BACK not in scope:
                raise
            await Response(status_code=_NOT_FOUND)(scope, receive, send)

    return answering


def without_tracer(app: ASGIApp) -> tuple[ASGIApp, Any]:
    """Takes OpenTelemetry's middleware out. Returns the stack, and that middleware or None."""
    outer = None
    for layer in layers(app):
        if type(layer).__module__ == "opentelemetry.instrumentation.asgi":
            if outer is None:
                return layer.app, copy(layer)
            outer.app = layer.app
            return app, copy(layer)
        outer = layer
    return app, None


class TracerFirst:
    """The tracer around urlgate. A request that it cannot read goes to urlgate without it."""

    def __init__(self, tracer: Any, gate: ASGIApp) -> None:
        tracer.app = gate
        self.app, self._gate = tracer, gate

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self.app(scope, receive, send)
        except ValueError:
            if scope["type"] == "lifespan" or _is_judged(scope):
                raise
            await self._gate(scope, receive, send)


def _is_judged(scope: Scope) -> bool:
    try:
        asgi.get_verdict(scope)
    except RuntimeError:
        return False
    return True
