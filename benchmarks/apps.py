"""The access log through a hello-world app in this process, with and without urlgate."""

import django
import flask
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_started
from django.http import HttpResponse
from django.urls import re_path
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.routing import Route

import urlgate_starlette
import urlgate_werkzeug
from urlgate import Policy

from . import traffic
from .middleware import seconds_each
from .requests import HOST, through_asgi, through_wsgi
from .timing import against, microseconds, print_table

POLICY = Policy(allowed_hosts=[HOST])

urlpatterns = [re_path("", lambda request: HttpResponse("hello"))]


async def hello(request):
    return PlainTextResponse("hello")


def starlette_app(guarded):
    middleware = [Middleware(urlgate_starlette.UrlGateMiddleware, policy=POLICY)] * guarded
    return Starlette(routes=[Route("/{path:path}", hello)], middleware=middleware)


def django_app(guarded):
    if not settings.configured:
        settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=[HOST], URLGATE=POLICY)
        django.setup()
    settings.MIDDLEWARE = ["urlgate_django.UrlGateMiddleware"] * guarded
    handler = WSGIHandler()
    handler.is_guarded = guarded
    return handler


def through_django(handler, targets):
    """The integration listens to a signal, which the bare app must not pay for."""
    from urlgate_django.request import keep_path_bytes

    request_started.disconnect(keep_path_bytes)
    if handler.is_guarded:
        request_started.connect(keep_path_bytes, weak=False)
    return through_wsgi(handler, targets)


def flask_app(guarded):
    app = flask.Flask(__name__, static_folder=None)
    for rule in ("/", "/<path:path>"):
        app.add_url_rule(rule, rule, lambda path="": "hello")
    if guarded:
        app.config["URLGATE"] = POLICY
        urlgate_werkzeug.UrlGate(app)
    return app


def run():
    rows = []
    for title, build, through, goal in (
        ("Starlette", starlette_app, through_asgi, 15),
        ("Django", django_app, through_django, 5),
        ("Flask", flask_app, through_wsgi, 5),
    ):
        apps = {"bare": build(False), "guarded": build(True)}
        times = seconds_each(apps, traffic.log_targets(), through)
        slower = 100 * (times["guarded"] / times["bare"] - 1)
        rows.append(
            [title, *map(microseconds, times.values()), f"{slower:.1f}%", against(slower, goal)]
        )
    print_table(["app", "without", "with urlgate", "slower by", "goal"], rows)
