"""The access log through a hello-world app in this process, with and without urlgate."""

from functools import partial
from urllib.parse import unquote

import django
import flask
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_started
from django.http import HttpResponse
from django.urls import re_path
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import Response
from starlette.routing import Route

import urlgate_starlette
import urlgate_werkzeug
from urlgate import Policy

from . import policies, traffic
from .middleware import seconds_each
from .requests import HOST, HTML, through_asgi, through_wsgi, type_of
from .timing import microseconds, print_table

POLICY = Policy(**policies.QUICK_START)

# What `startproject` writes, but for the login and messages, which need a database.
USUAL_MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

# Looked up beforehand, since guessing a type takes longer than some of these apps do.
_TYPES = {unquote(t.partition("?")[0]): type_of(t) for t in traffic.log_targets()}

urlpatterns = [
    re_path("", lambda request: HttpResponse("hello", content_type=_TYPES.get(request.path, HTML)))
]


class Idle:
    """Middleware that does nothing: the least that any middleware costs."""

    def __init__(self, app):
        self.app = app

    def __call__(self, *arguments):
        return self.app(*arguments)


class IdleAsgi(Idle):
    async def __call__(self, scope, receive, send):
        await self.app(scope, receive, send)


async def hello(request):
    return Response("hello", media_type=_TYPES.get(request.scope["path"], HTML))


def starlette_app(kind):
    middleware = {
        "bare": [],
        "idle": [Middleware(IdleAsgi)],
        "guarded": [Middleware(urlgate_starlette.UrlGateMiddleware, policy=POLICY)],
    }
    return Starlette(routes=[Route("/{path:path}", hello)], middleware=middleware[kind])


def django_app(kind, others=()):
    if not settings.configured:
        settings.configure(
            ROOT_URLCONF=__name__, ALLOWED_HOSTS=[HOST], URLGATE=POLICY, SECRET_KEY="benchmark"
        )
        django.setup()
    first = {"idle": [f"{__name__}.Idle"], "guarded": ["urlgate_django.UrlGateMiddleware"]}
    settings.MIDDLEWARE = [*first.get(kind, []), *others]
    handler = WSGIHandler()
    handler.is_guarded = kind == "guarded"
    return handler


def through_django(handler, targets):
    """The integration listens to a signal, which the bare app must not pay for."""
    from urlgate_django.request import keep_path_bytes

    request_started.disconnect(keep_path_bytes)
    if handler.is_guarded:
        request_started.connect(keep_path_bytes, weak=False)
    return through_wsgi(handler, targets)


def flask_app(kind):
    app = flask.Flask(__name__, static_folder=None)
    for rule in ("/", "/<path:path>"):
        app.add_url_rule(
            rule, rule, lambda path="": ("hello", {"Content-Type": _TYPES.get(f"/{path}", HTML)})
        )
    if kind == "idle":
        app.wsgi_app = Idle(app.wsgi_app)
    elif kind == "guarded":
        urlgate_werkzeug.UrlGate(app, POLICY)
    return app


def run():
    rows = []
    for title, build, through in (
        ("Starlette", starlette_app, through_asgi),
        ("Django, no other middleware", django_app, through_django),
        ("Django, usual middleware", partial(django_app, others=USUAL_MIDDLEWARE), through_django),
        ("Flask", flask_app, through_wsgi),
    ):
        apps = {kind: build(kind) for kind in ("bare", "idle", "guarded")}
        times = seconds_each(apps, traffic.log_targets(), through)
        idle, ours = (100 * (times[kind] / times["bare"] - 1) for kind in ("idle", "guarded"))
        figures = microseconds(times["bare"]), f"{idle:.1f}%", f"{ours:.1f}%"
        rows.append([title, *figures])
    print_table(["app", "bare", "idle middleware adds", "urlgate adds"], rows)
