"""The app behind nginx and Varnish. It counts the requests that reach it."""

from collections import Counter

from starlette.applications import Starlette
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.routing import Route

from urlgate import Policy
from urlgate_starlette import UrlGateMiddleware

counts = Counter()


async def page(request):
    counts["rendered"] += 1
    return PlainTextResponse(str(counts["rendered"]), headers={"Cache-Control": "max-age=600"})


async def secret(request):
    return PlainTextResponse("secret")


routes = [Route(path, secret) for path in ("/admin", "/admin/{rest:path}", "/Keys")]
bare = Starlette(routes=[*routes, Route("/{rest:path}", page)])
guards = {
    b"shared": UrlGateMiddleware(bare, Policy.from_toml("examples/caching/shared-cache.toml")),
    b"default": UrlGateMiddleware(bare),
    b"none": bare,
}


async def app(scope, receive, send):
    if scope["path"] == "/counts":
        return await JSONResponse(counts)(scope, receive, send)
    counts["arrived"] += 1
    return await guards[dict(scope["headers"]).get(b"x-guard", b"shared")](scope, receive, send)
