"""Public pages that tell where they think they are, in apps that trust their proxy.

They have no urlgate, so that only the proxy stands between them and a client's headers.
"""

import json
from uuid import uuid4

from starlette.requests import Request
from starlette.responses import JSONResponse
from werkzeug import Request as WsgiRequest
from werkzeug import Response
from werkzeug.middleware.proxy_fix import ProxyFix

PUBLIC = {"Cache-Control": "public, max-age=600"}


def _told(url, prefix, headers):
    return {"rendering": str(uuid4()), "url": str(url), "prefix": prefix, "headers": headers}


@WsgiRequest.application
def _page(request):
    headers = {name.lower(): value for name, value in request.headers}
    return Response(json.dumps(_told(request.url, request.script_root, headers)), headers=PUBLIC)


wsgi = ProxyFix(_page, x_host=1, x_port=1, x_prefix=1)


async def asgi(scope, receive, send):
    request = Request(scope)
    headers = {name: ",".join(request.headers.getlist(name)) for name in request.headers}
    told = _told(request.url, scope["root_path"], headers)
    await JSONResponse(told, headers=PUBLIC)(scope, receive, send)
