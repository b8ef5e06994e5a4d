"""The same routes in each framework, for `keep_slashes`. This module is Django's URLconf too."""

import json
import os
from functools import cache

import django
import fastapi
import flask
from django.conf import settings
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.wsgi import WSGIHandler
from django.http import JsonResponse
from django.urls import include, path, re_path, register_converter, reverse
from starlette.applications import Starlette
from starlette.convertors import Convertor, register_url_convertor
from starlette.middleware import Middleware
from starlette.responses import JSONResponse
from starlette.routing import Mount, Route, WebSocketRoute
from werkzeug.routing import BaseConverter

import urlgate_django  # noqa: F401  (importing it registers `segment`)
import urlgate_starlette
import urlgate_werkzeug
from urlgate import Policy

POLICY = {
    "preset": "guard",
    "keep_slashes": True,
    "rules": {"double-encoded-delimiter": "allow", "double-encoding": "allow"},
    "routes": {"/split": {"keep_slashes": False}},
}
# As Django and Flask write them. The last has a converter of the app's own.
ROUTES = [
    "units/<unit>",
    "pairs/<unit>/to/<other>",
    "dir/<unit>/",
    "files/<path:rest>",
    "split/<unit>/<other>",
    "link/<segment:unit>",
    "parts/<parts:unit>",
]


class Parts(Convertor):
    regex = "[^/]+"

    def convert(self, value):
        return value.split("/")

    to_python = convert


class WerkzeugParts(BaseConverter):
    to_python = Parts.convert


register_url_convertor("parts", Parts())
register_converter(Parts, "parts")


def _in_braces(route):
    for converter in ("path", "segment", "parts"):
        for name in ("unit", "rest"):
            route = route.replace(f"<{converter}:{name}>", f"<{name}:{converter}>")
    return "/" + route.replace("<", "{").replace(">", "}")


def _link(params, build):
    return build(unit=params["unit"]) if isinstance(params.get("unit"), str) else None


def starlette_view(request: fastapi.Request):
    params = request.path_params
    link = _link(params, lambda **values: request.url_for("link/<segment:unit>", **values).path)
    return JSONResponse({"params": params, "path": request.scope["path"], "link": link})


async def socket(websocket):
    await websocket.accept()
    await websocket.send_json(websocket.path_params)
    await websocket.close()


def starlette_app(policies):
    routes = [Route(_in_braces(route), starlette_view, name=route) for route in ROUTES]
    routes += [
        Mount("/shops/{other}", Starlette(routes=[Route("/{unit}", starlette_view)])),
        WebSocketRoute("/socket/{unit}", socket),
    ]
    return Starlette(routes=routes, middleware=_guards(policies))


def fastapi_app(policies):
    app, shops = fastapi.FastAPI(middleware=_guards(policies)), fastapi.APIRouter()
    for route in ROUTES:
        app.get(_in_braces(route), name=route)(starlette_view)
    shops.get("/{unit}")(starlette_view)
    app.include_router(shops, prefix="/shops/{other}")
    return app


def _guards(policies):
    guard = urlgate_starlette.UrlGateMiddleware
    return [Middleware(guard, policy=Policy.from_mapping(policy)) for policy in policies]


def flask_view(**params):
    link = _link(params, lambda **values: flask.url_for("link/<segment:unit>", **values))
    return {"params": params, "path": flask.request.path, "link": link}


def flask_app(policies):
    app = flask.Flask(__name__, static_folder=None)
    app.url_map.converters["parts"] = WerkzeugParts
    for policy in reversed(policies):
        app.config["URLGATE"] = policy
        urlgate_werkzeug.UrlGate(app)
    for route in [*ROUTES, "shops/<other>/<unit>"]:
        app.add_url_rule(f"/{route}", route, flask_view)
    return app


def django_view(request, *groups, **params):
    link = _link(params, lambda **values: reverse("link", kwargs=values))
    return JsonResponse({"params": params or groups, "path": request.path, "link": link})


urlpatterns = [
    *(path(route, django_view, name=route.partition("/")[0]) for route in ROUTES),
    path("shops/<str:other>/", include([re_path(r"^(?P<unit>[^/]+)$", django_view)])),
    re_path(r"^groups/([^/]+)$", django_view),
]


def django_settings(policies):
    ours, common = "urlgate_django.UrlGateMiddleware", "django.middleware.common.CommonMiddleware"
    middleware = [*(ours for _ in policies), common]
    return {"ROOT_URLCONF": __name__, "URLGATE": policies[0], "MIDDLEWARE": middleware}


@cache
def _served(setup_json, django_handler):
    framework = json.loads(setup_json)["framework"]
    if framework != "django":
        builders = {"starlette": starlette_app, "fastapi": fastapi_app, "flask": flask_app}
        return builders[framework]([POLICY])
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.apps.django_settings"
    django.setup()
    for name, value in django_settings([POLICY]).items():
        setattr(settings, name, value)
    return django_handler()


async def asgi(scope, receive, send):
    if scope["type"] == "lifespan":
        return await Starlette()(scope, receive, send)
    return await _served(dict(scope["headers"])[b"x-setup"], ASGIHandler)(scope, receive, send)


def wsgi(environ, start_response):
    return _served(environ["HTTP_X_SETUP"], WSGIHandler)(environ, start_response)
