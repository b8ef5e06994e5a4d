"""The app behind nginx and Varnish. It counts the requests that reach it."""

from collections import Counter

from starlette.applications import Starlette
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from urlgate import Policy
from urlgate_starlette import UrlGateMiddleware

counts = Counter()


async def page(request):
    counts["rendered"] += 1
    return PlainTextResponse(str(counts["rendered"]), headers={"Cache-Control": "max-age=600"})


async def secret(request):
    return PlainTextResponse("secret")


async def account(request):
    return HTMLResponse(f"the account of {request.cookies.get('user', 'nobody')}")


async def stylesheet(request):
    counts["styled"] += 1
    return Response("p { color: green }", media_type="text/css")


routes = [
    *(Route(path, secret) for path in ("/admin", "/admin/{rest:path}", "/Keys")),
    Route("/account/{tab:path}", account),
    Route("/static/site.css", stylesheet),
]
bare = Starlette(routes=[*routes, Route("/{rest:path}", page)])
guards = {
    b"shared": UrlGateMiddleware(bare, Policy.from_toml("examples/caching/shared-cache.toml")),
    b"default": UrlGateMiddleware(bare),
    b"guard": UrlGateMiddleware(bare, Policy(preset="guard")),
    b"none": bare,
}


async def app(scope, receive, send):
    if scope["path"] == "/counts":
        return await JSONResponse(counts)(scope, receive, send)
    counts["arrived"] += 1
    return await guards[dict(scope["headers"]).get(b"x-guard", b"shared")](scope, receive, send)
