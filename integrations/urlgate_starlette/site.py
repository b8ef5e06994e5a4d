"""Tells `LocalUrl` the request's host, since FastAPI gives a validator only the value.

That takes a step on each request, so the middleware leaves it out until a `LocalUrl` is declared.
"""

from contextvars import ContextVar
from weakref import WeakKeyDictionary

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from urlgate import Policy, asgi


class Sites:
    def __init__(self) -> None:
        self._current: ContextVar[tuple[Scope, Policy | None]] = ContextVar("urlgate.site")
        self._waiting = WeakKeyDictionary[asgi.UrlGateMiddleware, Policy | None]()
        self._is_needed = False

    def add(self, middleware: asgi.UrlGateMiddleware, policy: Policy | None) -> None:
        if self._is_needed:
            middleware.app = self._noting(middleware.app, policy)
        else:
            self._waiting[middleware] = policy

    def switch_on(self) -> None:
        self._is_needed = True
        while self._waiting:
            self.add(*self._waiting.popitem())

    def current(self) -> tuple[str | None, Policy | None]:
        """The host and policy of the request that is being served, if the middleware ran."""
        if site := self._current.get(None):
            return Headers(scope=site[0]).get("host"), site[1]
        return None, None

    def _noting(self, app: ASGIApp, policy: Policy | None) -> ASGIApp:
        async def noting(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["type"] not in ("http", "websocket"):
                return await app(scope, receive, send)
            token = self._current.set((scope, policy))
            try:
                return await app(scope, receive, send)
            finally:
                self._current.reset(token)

        return noting


SITES = Sites()
