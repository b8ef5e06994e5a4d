"""What test clients do that no server does. Users' test suites must pass with urlgate installed.

Each client is known by marks that a request over the wire cannot have. Those of Django's clients
are in its integration; these also drive the plain ASGI and WSGI middleware.
"""

from .._syntax.target import split_origin
from .request import Request, Store


def is_from_werkzeug_client(environ: Store) -> bool:
    """Only Werkzeug sets both raw keys, and its server names itself."""
    keys = environ.keys()
    return keys >= {"RAW_URI", "REQUEST_URI", "werkzeug.request"} and "SERVER_SOFTWARE" not in keys


def read_as_werkzeug_client(request: Request, raw: bytes) -> bytes:
    """Its raw target is whatever the test wrote: "api/x", or a whole URL with a fragment."""
    raw = split_origin(raw)[1].partition(b"#")[0]
    if not request.prefix and request.path[:1] not in (b"/", b"*"):
        request.path, raw = b"/" + request.path, b"/" + raw
    return raw
