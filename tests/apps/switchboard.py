"""One ASGI and one WSGI app that hand each request to the set-up named in its X-Setup header.

So each server starts once, whatever the number of frameworks and policies.
"""

import json
import os
from functools import cache

import django
from django.conf import settings
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.wsgi import WSGIHandler

from tests.apps import flask_echo, starlette_echo

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.apps.django_settings"
django.setup()

_DJANGO_DEFAULTS = {"FORCE_SCRIPT_NAME": None, "USE_X_FORWARDED_HOST": False}


@cache
def _build(setup_json, django_handler):
    setup = json.loads(setup_json)
    framework, overrides = setup.pop("framework"), setup.pop("settings", {})
    if framework != "django":
        return {"starlette": starlette_echo, "flask": flask_echo}[framework].build(**setup), {}
    settings.URLGATE = setup.get("policy", {})
    settings.MIDDLEWARE = ["urlgate_django.UrlGateMiddleware"] * setup.get("copies", 1)
    settings.MIDDLEWARE += setup.get("middleware", [])
    return django_handler(), _DJANGO_DEFAULTS | overrides


def _app_for(setup_json, django_handler):
    app, overrides = _build(setup_json, django_handler)
    for name, value in overrides.items():
        setattr(settings, name, value)
    return app


async def asgi(scope, receive, send):
    if scope["type"] == "lifespan":
        while True:
            kind = (await receive())["type"]
            await send({"type": f"{kind}.complete"})
            if kind == "lifespan.shutdown":
                return
    await _app_for(dict(scope["headers"])[b"x-setup"], ASGIHandler)(scope, receive, send)


def wsgi(environ, start_response):
    return _app_for(environ["HTTP_X_SETUP"], WSGIHandler)(environ, start_response)
