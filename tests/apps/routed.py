"""An app with several routes in each framework. Its handlers tell what they read."""

from contextlib import suppress
from functools import partial

import django.http
import django.urls
import flask
from starlette.applications import Starlette
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.middleware import Middleware
from starlette.responses import JSONResponse
from starlette.routing import Route

import urlgate_django
import urlgate_starlette
import urlgate_werkzeug
from tests.apps.flask_echo import METHODS, Anything
from urlgate import Policy

# As a policy writes them, the narrowest first. "" takes all that is left.
ROUTES = ["/lax", "/tight/inner", "/tight", "/off", "/é", "/repos/main/files", "/repos/*/files", ""]


def patterns(name, rest):
    """Each route, with its patterns in a framework's syntax: its own, and that beneath it."""
    for route in ROUTES:
        pattern = route.replace("*", name)
        if route:
            yield route, pattern
        yield route, f"{pattern}/{rest}"


def told(route, params, prefix, query, request, integration):
    path = route.replace("*", params.get("name", ""))
    read = {
        "route": route,
        "params": params,
        "prefix": prefix,
        "path": f"{path}/{params['rest']}" if "rest" in params else path,
        "query": query,
        "host": request.headers.get("Host", ""),
    }
    with suppress(RuntimeError):
        verdict = integration.get_verdict(request)
        return {"read": read, "key": verdict.url, "judged": verdict.target}
    return {"read": read}


class AnyText(PathConvertor):
    regex = "(?s:.*)"


register_url_convertor("anything", AnyText())


async def starlette_handler(route, request):
    prefix, query = request.scope["root_path"], request.query_params.multi_items()
    return JSONResponse(told(route, request.path_params, prefix, query, request, urlgate_starlette))


def starlette_app(policy=None, copies=1):
    routes = [
        Route(pattern, partial(starlette_handler, route), methods=METHODS)
        for route, pattern in patterns("{name}", "{rest:anything}")
    ]
    guard = Middleware(urlgate_starlette.UrlGateMiddleware, policy=Policy(**policy or {}))
    return Starlette(routes=routes, middleware=[guard] * copies)


def flask_handler(route, **params):
    request = flask.request
    query = [*request.args.items(multi=True)]
    return told(route, params, request.root_path, query, request, urlgate_werkzeug)


def flask_app(policy=None, copies=1):
    app = flask.Flask(__name__, static_folder=None)
    app.url_map.converters["anything"] = Anything
    app.url_map.merge_slashes = False
    for route, pattern in patterns("<name>", "<anything:rest>"):
        app.add_url_rule(pattern, pattern, partial(flask_handler, route), methods=METHODS)
    app.config["URLGATE"] = policy or {}
    for _ in range(copies):
        urlgate_werkzeug.UrlGate(app)
    return app


def django_handler(route, request, **params):
    query = [(name, value) for name, values in request.GET.lists() for value in values]
    prefix = request.META["SCRIPT_NAME"]
    return django.http.JsonResponse(told(route, params, prefix, query, request, urlgate_django))


urlpatterns = [
    django.urls.re_path(rf"^{pattern[1:]}\Z", partial(django_handler, route))
    for route, pattern in patterns("(?P<name>[^/]+)", r"(?P<rest>[\s\S]*)")
]
