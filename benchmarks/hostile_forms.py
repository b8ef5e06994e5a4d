"""Forms built to be slow, through `check_uploads` to a Starlette endpoint that reads the body."""

import asyncio
import logging
from functools import partial

from starlette.requests import Request

from .middleware import guarded
from .requests import hello, scope_for
from .timing import best_times, print_table

SIZE, CHUNK = 1_000_000, 64_000
CONTENT_TYPE = b"multipart/form-data; boundary=B"

logging.getLogger("python_multipart").addHandler(logging.NullHandler())


def _part(options, content=b"1"):
    return b'--B\r\nContent-Disposition: form-data; name="f"%s\r\n\r\n%s\r\n' % (options, content)


def _file(name):
    return _part(b'; filename="%s"' % name)


# Each is the part that is repeated, and what follows the boundary in Content-Type.
SHAPES = {
    "honest: small fields": (_part(b""), b""),
    "honest: small files": (_file(b"photo.jpg"), b""),
    "empty parts": (b"--B\r\n\r\n\r\n", b""),
    "parts of tiny headers": (
        b"--B\r\n" + b"a:\r\n" * 7 + b"Content-Disposition:\r\n\r\n\r\n",
        b"",
    ),
    "3,900-letter names in Punycode": (_file(b"a" * 3900), b"; charset=punycode"),
    "3,900-letter names in UTF-7": (_file(b"a" * 3900), b"; charset=utf-7"),
    "a 60,000-letter charset": (_file(b"a"), b"; charset=" + b"a" * 60_000),
    "names of 60,000 semicolons": (_file(b";" * 60_000), b""),
    "long names that end in 298 semicolons": (_file(b"a" * 3800 + b";" * 298), b""),
    "298 empty options after each name": (_part(b"; filename=a" + b";" * 298), b""),
    "content that nearly is the boundary": (_part(b"", b"\r\n--B-x" * 10_000), b""),
}


async def _read_body(scope, receive, send):
    await Request(scope, receive).body()
    await hello(scope, receive, send)


def _posting(app, part, options, _):
    body = part * (SIZE // len(part)) + b"--B--\r\n"
    chunks = (body[start : start + CHUNK] for start in range(0, len(body), CHUNK))
    scope = scope_for("/") | {"method": "POST"}
    scope["headers"].append((b"content-type", CONTENT_TYPE + options))

    async def receive():
        chunk = next(chunks, b"")
        return {"type": "http.request", "body": chunk, "more_body": bool(chunk)}

    async def send(message):
        pass

    return lambda: asyncio.run(app(scope, receive, send))


def run():
    # In report-only mode no refusal cuts the work short.
    app = guarded(_read_body, enforce=False)
    times = best_times({name: partial(_posting, app, *each) for name, each in SHAPES.items()}, 3)
    unit = times["honest: small fields"]
    rows = [[name, f"{time * 1e3:.0f} ms", f"{time / unit:.2f}"] for name, time in times.items()]
    print_table(["1 MB of", "takes", "times small fields"], rows)
