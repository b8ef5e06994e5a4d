"""The WSGI middleware, with Werkzeug's requests for its hooks."""

from wsgiref.types import WSGIEnvironment

from werkzeug.wrappers import Request

from urlgate import Verdict, adapter, wsgi

from .slashes import keep_slashes

_SLASH_REDIRECT = 308


def get_verdict(request: Request) -> Verdict:
    """The verdict on this request. Raises `RuntimeError` if the middleware did not run."""
    return wsgi.get_verdict(request.environ)


class UrlGateMiddleware(wsgi.UrlGateMiddleware):
    """Normalises or refuses each request before `app` sees it. It belongs inside `ProxyFix`.

    Both hooks take a `Request` and the verdict. `on_reject` may return a `Response`.
    """

    def request_for_hooks(self, environ: WSGIEnvironment) -> Request:
        # Shallow, so that a hook cannot use up the app's body.
        return Request(environ, populate_request=False, shallow=True)

    def adjusted(
        self, decision: adapter.Decision, request: adapter.Request, environ: WSGIEnvironment
    ) -> adapter.Decision:
        keep_slashes(environ, decision)
        return adapter.mending_slash_redirects(decision, request, _SLASH_REDIRECT)
