"""Passes urlgate's own answers through the app's `CORSMiddleware`, which they would not reach."""

from collections.abc import Iterable
from typing import Any

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from urlgate.adapter import Response

from .stack import is_subclass

_ANSWER = "urlgate.answer"


class AnswerThroughCors:
    """Has its own copy of each `CORSMiddleware` in `middleware`, around urlgate's answer."""

    def __init__(self, middleware: Iterable[Any]) -> None:
        self._app: ASGIApp = _send_from_scope
        for each in reversed([*middleware]):
            if is_subclass(each.cls, CORSMiddleware):
                self._app = each.cls(self._app, *each.args, **each.kwargs)

    async def __call__(self, answer: Response, scope: Scope, receive: Receive) -> Response:
        """The answer with CORS headers added, or `CORSMiddleware`'s own answer to a preflight."""
        if self._app is _send_from_scope:
            return answer
        sent: list[Message] = []

        async def collect(message: Message) -> None:
            sent.append(message)

        await self._app({**scope, _ANSWER: answer}, receive, collect)
        start, *chunks = sent
        headers = [(n.decode("latin-1"), v.decode("latin-1")) for n, v in start["headers"]]
        return Response(start["status"], tuple(headers), b"".join(c["body"] for c in chunks))


async def send_answer(answer: Response, send: Send) -> None:
    headers = [(n.lower().encode("latin-1"), v.encode("latin-1")) for n, v in answer.headers]
    await send({"type": "http.response.start", "status": answer.status, "headers": headers})
    await send({"type": "http.response.body", "body": answer.body})


async def _send_from_scope(scope: Scope, receive: Receive, send: Send) -> None:
    await send_answer(scope[_ANSWER], send)
