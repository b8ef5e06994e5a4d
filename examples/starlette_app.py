"""uvicorn examples.starlette_app:app"""

import os
from pathlib import Path

from starlette.applications import Starlette
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from urlgate_starlette import UrlGate


async def cafe(request):
    return PlainTextResponse("Welcome")


async def echo(request):
    query = dict(request.query_params)
    return JSONResponse({"host": request.url.netloc, **request.path_params, "query": query})


app = Starlette(
    routes=[
        Route("/café", cafe),
        Route("/echo/{name:path}", echo),
        Mount("/files", StaticFiles(directory=Path(__file__).parent / "files")),
    ]
)
# `make demo` runs each example a second time, without urlgate.
if "WITHOUT_URLGATE" not in os.environ:
    UrlGate(app, Path(__file__).parent / "urlgate.toml")
