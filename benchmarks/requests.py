"""Requests as servers build them, and loops that hand them to an app in this process."""

import io
import mimetypes
from contextlib import suppress
from urllib.parse import unquote

HOST = "www.example.test"
HTML = "text/html; charset=utf-8"
HEADERS = {
    "host": HOST,
    "user-agent": "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "accept-language": "en-GB,en;q=0.5",
    "accept-encoding": "gzip, deflate, br",
    "referer": f"https://{HOST}/",
    "connection": "keep-alive",
    "cookie": "session=0123456789abcdef",
    "sec-fetch-dest": "document",
    "sec-fetch-mode": "navigate",
}


def type_of(target):
    """The true type of the file that the target names, or else that of a page."""
    return mimetypes.guess_type("file" + target.partition("?")[0][-9:])[0] or HTML


def scope_for(target):
    """`target` may be a whole URL, which then sets the scheme and Host."""
    scheme, host = "http", HOST
    if not target.startswith("/"):
        scheme, _, rest = target.partition("://")
        host, slash, rest = rest.partition("/")
        target = slash + rest
    headers = {**HEADERS, "host": host}
    path, _, query = target.partition("?")
    return {
        "type": "http",
        "asgi": {"version": "3.0", "spec_version": "2.4"},
        "http_version": "1.1",
        "server": ("127.0.0.1", 8000),
        "client": ("127.0.0.1", 50000),
        "scheme": scheme,
        "method": "GET",
        "root_path": "",
        "path": unquote(path),
        "raw_path": path.encode(),
        "query_string": query.encode(),
        "headers": [(name.encode(), value.encode()) for name, value in headers.items()],
        "state": {"type": type_of(target).encode()},
    }


def environ_for(target):
    raw = target.encode().decode("latin-1")
    path, _, query = raw.partition("?")
    return {
        "REQUEST_METHOD": "GET",
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote(path, "latin-1"),
        "QUERY_STRING": query,
        "RAW_URI": raw,
        "SERVER_NAME": "127.0.0.1",
        "SERVER_PORT": "8000",
        "SERVER_PROTOCOL": "HTTP/1.1",
        "SERVER_SOFTWARE": "benchmark",
        "REMOTE_ADDR": "127.0.0.1",
        "REMOTE_PORT": "50000",
        "wsgi.version": (1, 0),
        "wsgi.multithread": False,
        "wsgi.multiprocess": False,
        "wsgi.run_once": False,
        "wsgi.url_scheme": "http",
        "wsgi.input": io.BytesIO(),
        "wsgi.errors": io.StringIO(),
        **{f"HTTP_{name.upper().replace('-', '_')}": value for name, value in HEADERS.items()},
    }


async def _discard(message):
    pass


def through_asgi(app, targets):
    """The work of handing `targets` to `app`, which must never wait."""
    scopes = [scope_for(target) for target in targets]

    async def loop():
        for scope in scopes:
            await app(scope, None, _discard)

    def work():
        with suppress(StopIteration):
            loop().send(None)
            raise RuntimeError("the app waited")

    return work


def through_wsgi(app, targets):
    environs = [environ_for(target) for target in targets]

    def work():
        for environ in environs:
            body = app(environ, lambda *start: None)
            b"".join(body)
            if hasattr(body, "close"):
                body.close()

    return work


async def hello(scope, receive, send):
    """Sends five headers, with the true type of the file that the path names."""
    headers = [
        (b"content-type", scope["state"]["type"]),
        (b"content-length", b"5"),
        (b"cache-control", b"max-age=60"),
        (b"etag", b'"5d41402abc4b2a76"'),
        (b"vary", b"Accept-Encoding"),
    ]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": b"hello"})
