from hashlib import sha256

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import JSONResponse, StreamingResponse
from starlette.routing import Mount, Route, WebSocketRoute

from tests.apps.views import verdict_views
from urlgate import Policy
from urlgate_starlette import UrlGateMiddleware, get_verdict

METHODS = ["GET", "POST", "PUT", "DELETE"]


def views(request, route):
    scope = request.scope
    query = scope["query_string"].decode("latin-1")
    return {
        "route": route,
        "param": request.path_params.get("rest"),
        "query": [[k, request.query_params.getlist(k)] for k in request.query_params],
        "host": request.headers.get("host", ""),
        "url": str(request.url),
        "raw": scope["raw_path"].decode("latin-1") + ("?" + query if query else ""),
        **verdict_views(get_verdict, request),
    }


def echo(route):
    async def endpoint(request):
        return JSONResponse(views(request, route))

    return endpoint


async def stream(request):
    digest = sha256()
    async for chunk in request.stream():
        digest.update(chunk)
    return StreamingResponse(iter([request.method, " ", digest.hexdigest()]))


async def socket(websocket):
    await websocket.accept()
    await websocket.send_json(views(websocket, "socket"))
    await websocket.send_text(await websocket.receive_text())
    await websocket.close()


def build(policy=None, copies=1, mount=None, catch_all=True, **hooks):
    routes = [
        Route("/café", echo("café"), methods=METHODS),
        Route("/stream", stream, methods=["POST"]),
        Route("/dir/{rest:path}/", echo("dir")),
        WebSocketRoute("/{rest:path}", socket),
        *([Route("/{rest:path}", echo("any"), methods=METHODS)] if catch_all else []),
    ]
    guard = Middleware(UrlGateMiddleware, policy=Policy.from_mapping(policy or {}), **hooks)
    app = Starlette(routes=routes, middleware=[guard] * copies)
    return Starlette(routes=[Mount(mount, app)]) if mount else app
