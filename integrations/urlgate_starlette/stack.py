"""What the middleware does about its place in the app's stack."""

from collections.abc import Iterator
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.responses import Response
from starlette.routing import Router
from starlette.types import ASGIApp, Receive, Scope, Send

FALLS_BACK = "urlgate.falls_back"

_MAX_LAYERS = 50
_NOT_FOUND = 404


def _layers(app: Any) -> Iterator[Any]:
    """From `app` inwards, as far as the router."""
    for _ in range(_MAX_LAYERS):
        yield app
        if isinstance(app, Router | Starlette) or (app := getattr(app, "app", None)) is None:
            return


def answering_not_found(app: ASGIApp) -> ASGIApp:
    """On a mount or route, a 404 may be raised, and so pass the fallback that waits for it."""
    if any(isinstance(layer, ExceptionMiddleware | Starlette) for layer in _layers(app)):
        return app

    async def answering(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await app(scope, receive, send)
        except HTTPException as error:
            if error.status_code != _NOT_FOUND or FALLS_BACK not in scope:
                raise
            await Response(status_code=_NOT_FOUND)(scope, receive, send)

    return answering
