"""The Flask extension."""

import warnings
from collections.abc import Awaitable
from typing import TYPE_CHECKING, Any

from werkzeug.middleware.proxy_fix import ProxyFix
from werkzeug.wrappers import Request

from urlgate import PolicyError, Verdict
from urlgate.adapter import Hook, read_setting

from .slashes import SegmentConverter
from .tracing import TracedMiddleware

if TYPE_CHECKING:
    from flask import Flask

_MAX_WRAPPERS = 50


class UrlGate:
    """Wraps `app.wsgi_app`, with the policy's keys and the hooks from `app.config["URLGATE"]`."""

    def __init__(self, app: "Flask | None" = None) -> None:
        if app is not None:
            self.init_app(app)

    def init_app(self, app: "Flask") -> None:
        try:
            policy, hooks = read_setting(app.config.get("URLGATE", {}))
        except PolicyError as error:
            raise PolicyError(f'app.config["URLGATE"]: {error}') from None
        if _holds_proxy_fix(app.wsgi_app):
            warnings.warn(
                "app.wsgi_app is already wrapped in ProxyFix, so urlgate cannot see the forwarded "
                "host and prefix: set up UrlGate first, then ProxyFix",
                stacklevel=2,
            )
        middleware = TracedMiddleware(
            app,
            policy,
            on_verdict=[_as_observer(app, hook) for hook in hooks.get("on_verdict", ())],
            on_reject=_as_view(app, hooks["on_reject"]) if "on_reject" in hooks else None,
        )
        app.wsgi_app = middleware  # type: ignore[method-assign]
        app.url_map.converters.setdefault("segment", SegmentConverter)
        app.extensions["urlgate"] = self


def _as_observer(app: "Flask", hook: Hook) -> Hook:
    """Only an app context: a request context would run the request's teardown twice."""

    def call(request: Request, verdict: Verdict) -> None:
        with app.app_context():
            _awaited(app, hook(request, verdict))

    return call


def _as_view(app: "Flask", hook: Hook) -> Hook:
    """So that `on_reject` can render a template, and return whatever a view can."""

    def call(request: Request, verdict: Verdict) -> Any:
        with app.request_context(request.environ) as context:
            result = _awaited(app, hook(context.request, verdict))
            return None if result is None else app.make_response(result)

    return call


def _awaited(app: "Flask", result: Any) -> Any:
    async def finish() -> Any:
        return await result

    return app.ensure_sync(finish)() if isinstance(result, Awaitable) else result


def _holds_proxy_fix(app: object) -> bool:
    for _ in range(_MAX_WRAPPERS):
        if isinstance(app, ProxyFix):
            return True
        app = getattr(app, "app", None)
    return False
