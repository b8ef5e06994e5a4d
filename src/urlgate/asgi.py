"""urlgate for any ASGI application."""

from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from functools import lru_cache
from typing import Any

from ._judge.record import Judgement
from ._serving.pipeline import VERDICT_KEY, Gate, Hook, stored_verdict
from ._serving.response_headers import Amendment
from ._serving.responses import Headers, Response, protected, response_to
from ._serving.scope import Scope, read_scope, scheme_of, split_root, write_host, write_target
from .policy import Policy
from .verdict import Verdict

__all__ = ["UrlGateMiddleware", "get_verdict"]

_Message = MutableMapping[str, Any]
_Receive = Callable[[], Awaitable[_Message]]
_Send = Callable[[_Message], Awaitable[None]]
_App = Callable[[Scope, _Receive, _Send], Awaitable[None]]

_POLICY_VIOLATION = 1008  # RFC 6455, section 7.4.1


def get_verdict(request: Scope) -> Verdict:
    """The verdict on this scope. Raises `RuntimeError` if the middleware did not run."""
    return stored_verdict(request, scheme_of(request))


class UrlGateMiddleware:
    """Normalises or refuses each HTTP and websocket request before `app` sees it.

    Both hooks take the scope and the verdict, and may be async. `on_reject` may return an ASGI
    app that answers in place of the default refusal.
    """

    def __init__(
        self,
        app: _App,
        policy: Policy | None = None,
        *,
        on_verdict: Hook | None = None,
        on_reject: Hook | None = None,
    ) -> None:
        self.app = app
        self._gate = Gate(policy, on_verdict, on_reject)
        self._fast = self._gate.fast
        self._book = self._gate.book

    async def __call__(self, scope: Scope, receive: _Receive, send: _Send) -> None:
        app = self.app
        if scope["type"] != "http" and scope["type"] != "websocket":
            return await app(scope, receive, send)

        host = None
        for name, value in scope["headers"]:
            if name == b"host":
                # Joined as WSGI servers join them, which no valid host survives.
                host = value if host is None else host + b"," + value

        try:
            raw_path, query = scope["raw_path"], scope["query_string"]
        except KeyError:
            raw_path = None
        if host and raw_path:
            if scope.get("root_path") or (
                VERDICT_KEY in scope and type(scope[VERDICT_KEY]) is Judgement
            ):
                if self._gate.admits(scope, host, *split_root(scope), raw_path, query):
                    return await app(scope, receive, send)
            # Its commonest case, written out to save a call.
            elif self._fast.admit(host, raw_path, query) == scope["path"]:
                scope[VERDICT_KEY] = self._book, raw_path, query, host
                return await app(scope, receive, send)
        return await self._take_full_path(scope, receive, send, host or b"")

    async def _take_full_path(
        self, scope: Scope, receive: _Receive, send: _Send, host: bytes
    ) -> None:
        gate, arrival = self._gate, read_scope(scope, host)
        method = scope.get("method", "GET") if scope["type"] == "http" else None
        judgement, rewrite = gate.decide(scope, arrival, method)
        if rewrite:
            write_target(scope, rewrite)
            self._rewritten(scope, judgement)
            if rewrite.host:
                write_host(scope, b"host", host, rewrite.host)
        if gate.on_verdict and judgement.fired:
            await gate.call_async(
                "on_verdict", gate.on_verdict, self._request(scope), judgement.verdict()
            )
        if judgement.status:
            return await self._answer(scope, receive, send, judgement)
        for amend in self._amendments(scope, judgement):
            send = _amending(send, amend)
        return await self.app(scope, receive, send)

    def _request(self, scope: Scope) -> Any:
        """What the hooks get as the request."""
        return scope

    def _rewritten(self, scope: Scope, judgement: Judgement) -> None:
        """For a framework that keeps more views of the path in the scope."""

    def _amendments(self, scope: Scope, judgement: Judgement) -> list[Amendment]:
        amend = self._gate.no_vary_search(judgement)
        return [amend] if amend else []

    async def _answer(
        self, scope: Scope, receive: _Receive, send: _Send, judgement: Judgement
    ) -> None:
        response = None
        if (hook := self._gate.on_reject) and judgement.outcome == "reject":
            response = await self._gate.call_async(
                "on_reject", self._custom_refusal, hook, scope, receive, judgement
            )
        status, headers, body = response or response_to(judgement)
        start, chunk = "http.response.start", "http.response.body"
        if scope["type"] == "websocket":
            start, chunk = f"websocket.{start}", f"websocket.{chunk}"
            if "websocket.http.response" not in (scope.get("extensions") or ()):
                await send({"type": "websocket.close", "code": _POLICY_VIOLATION})
                return
        await send({"type": start, "status": status, "headers": [*_encoded_often(headers)]})
        await send({"type": chunk, "body": b"" if scope.get("method") == "HEAD" else body})

    async def _custom_refusal(
        self, hook: Hook, scope: Scope, receive: _Receive, judgement: Judgement
    ) -> Response | None:
        """Collect the hook's whole response first, so that the default can follow a failure."""
        app = hook(self._request(scope), judgement.verdict())
        if isinstance(app, Awaitable):
            app = await app
        if app is None:
            return None
        sent: list[_Message] = []

        async def collect(message: _Message) -> None:
            sent.append(message)

        # Without extensions, a file response sends its bytes and not its path.
        await app({**scope, "type": "http", "method": "GET", "extensions": {}}, receive, collect)
        start, *chunks = sent
        headers = tuple(protected(_decoded(start.get("headers", ()))))
        return Response(start["status"], headers, b"".join(c.get("body", b"") for c in chunks))


def _amending(send: _Send, amend: Amendment) -> _Send:
    async def amending_send(message: _Message) -> None:
        if message["type"] == "http.response.start":
            headers = amend(message["status"], _decoded(message.get("headers", ())))
            message = {**message, "headers": _encoded(headers)}
        await send(message)

    return amending_send


def _decoded(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    return [(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers]


def _encoded(headers: Iterable[tuple[str, str]]) -> list[tuple[bytes, bytes]]:
    return [(name.lower().encode("latin-1"), value.encode("latin-1")) for name, value in headers]


# The refusals' headers are the same each time.
_encoded_often = lru_cache(maxsize=64)(_encoded)
