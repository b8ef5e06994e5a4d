from hashlib import sha256

from flask import Flask, request
from werkzeug.exceptions import NotFound
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.middleware.proxy_fix import ProxyFix
from werkzeug.routing import PathConverter

from tests.apps.views import verdict_views
from urlgate_werkzeug import UrlGate, get_verdict

METHODS = ["GET", "POST", "PUT", "DELETE"]


class Anything(PathConverter):
    regex = "(?s:.*)"
    part_isolating = False


def echo(rest=None):
    try:
        url = request.url
    except UnicodeError:
        # Werkzeug cannot show a host that IDNA 2003 lacks, such as one with a sharp s.
        url = None
    return {
        "route": request.endpoint,
        "param": rest,
        "query": list(request.args.lists()),
        "host": request.headers.get("Host", ""),
        "url": url,
        "raw": request.environ.get("RAW_URI") or request.environ.get("REQUEST_URI"),
        **verdict_views(get_verdict, request),
    }


def stream():
    return iter([request.method, " ", sha256(request.get_data()).hexdigest()])


def build(policy=None, copies=1, mount=None, catch_all=True, proxy_fix=False, **hooks):
    app = Flask(__name__, static_folder=None)
    app.url_map.converters["anything"] = Anything
    app.url_map.merge_slashes = False
    app.add_url_rule("/café", "café", echo, methods=METHODS)
    app.add_url_rule("/stream", "stream", stream, methods=["POST"])
    app.add_url_rule("/dir/<path:rest>/", "dir", echo)
    if catch_all:
        app.add_url_rule("/<anything:rest>", "any", echo, methods=METHODS)
    app.config["URLGATE"] = {**(policy or {}), **hooks}
    for _ in range(copies):
        UrlGate(app)
    if mount:
        app.wsgi_app = DispatcherMiddleware(NotFound(), {mount: app.wsgi_app})
    if proxy_fix:
        app.wsgi_app = ProxyFix(app.wsgi_app, x_host=1, x_prefix=1)
    return app
