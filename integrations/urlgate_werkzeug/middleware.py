"""The WSGI middleware, with Werkzeug's requests for its hooks."""

from functools import partial

from werkzeug.wrappers import Request

from urlgate import Verdict, wsgi
from urlgate._judge.record import Judgement
from urlgate._serving.environ import Environ
from urlgate._serving.response_headers import Amendment, has_fragile_escapes, mend_slash_redirect


def get_verdict(request: Request) -> Verdict:
    """The verdict on this request. Raises `RuntimeError` if the middleware did not run."""
    return wsgi.get_verdict(request.environ)


class UrlGateMiddleware(wsgi.UrlGateMiddleware):
    """Normalises or refuses each request before `app` sees it. It belongs inside `ProxyFix`.

    Both hooks take a `Request` and the verdict. `on_reject` may return a `Response`.
    """

    def _request(self, environ: Environ) -> Request:
        # Shallow, so that a hook cannot use up the app's body.
        return Request(environ, populate_request=False, shallow=True)

    def _amendments(self, judgement: Judgement) -> list[Amendment]:
        amendments = super()._amendments(judgement)
        if has_fragile_escapes(judgement):
            amendments.append(partial(mend_slash_redirect, 308, judgement, judgement.path))
        return amendments
