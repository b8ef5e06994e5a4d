"""The ASGI middleware, with Starlette's requests for its hooks."""

from functools import partial

from starlette.requests import HTTPConnection, Request
from starlette.types import Scope

from urlgate import Verdict, asgi
from urlgate._judge.record import Judgement
from urlgate._serving.prefix import respell
from urlgate._serving.response_headers import Amendment, has_fragile_escapes, mend_slash_redirect
from urlgate._text.percent import to_wire
from urlgate._text.unicode import nfc_if_safe


def get_verdict(request: HTTPConnection) -> Verdict:
    """The verdict on a request or websocket; also a FastAPI dependency.

    Raises `RuntimeError` if the middleware did not run.
    """
    return asgi.get_verdict(request.scope)


class UrlGateMiddleware(asgi.UrlGateMiddleware):
    """Normalises or refuses each request and websocket before the router sees it.

    Both hooks take a `Request` (an `HTTPConnection` for a websocket) and the verdict, and may be
    async. `on_reject` may return a `Response`.
    """

    def _request(self, scope: Scope) -> HTTPConnection:
        # With no `receive`, a hook cannot use up the app's body.
        return Request(scope) if scope["type"] == "http" else HTTPConnection(scope)

    def _rewritten(self, scope: Scope, judgement: Judgement) -> None:
        # On a Mount or a Route, a router has taken parameters from the path already.
        if scope.get("path_params") and judgement.fired.get("non-nfc") == "fix":
            scope["path_params"] = {
                name: nfc_if_safe(value) if isinstance(value, str) else value
                for name, value in scope["path_params"].items()
            }

    def _amendments(self, scope: Scope, judgement: Judgement) -> list[Amendment]:
        amendments = super()._amendments(scope, judgement)
        if has_fragile_escapes(judgement):
            # Starlette redirects within `path`, which may lack the prefix.
            raw_path = respell(to_wire(scope["path"]), judgement.path)
            amendments.append(partial(mend_slash_redirect, 307, judgement, raw_path))
        return amendments
