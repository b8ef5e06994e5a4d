"""Reads a request from a WSGI environ, and writes a rewrite back into it."""

from contextlib import suppress
from functools import partial
from typing import Any

from .._syntax.target import join_target, split_origin
from .._text.percent import to_wire
from .origin_headers import HEADERS_WITH_HOST, with_host_renamed
from .pipeline import VERDICT_KEY, Gate
from .request import Arrival, Rewrite

Environ = dict[str, Any]

# gunicorn's name, and that of waitress, cheroot, uWSGI and mod_wsgi. Werkzeug sets both.
_RAW_KEYS = ("RAW_URI", "REQUEST_URI")
_KEYS_WITH_HOST = ["HTTP_" + name.decode().upper().replace("-", "_") for name in HEADERS_WITH_HOST]


def wire(value: str) -> bytes:
    """WSGI holds bytes as latin-1 text (PEP 3333), but some middleware puts real text there."""
    try:
        return value.encode("latin-1")
    except UnicodeEncodeError:
        return to_wire(value)


def query_and_raw_target(environ: Environ) -> tuple[bytes, bytes | None]:
    query = wire(environ.get("QUERY_STRING", ""))
    text = environ.get("RAW_URI") or environ.get("REQUEST_URI")
    if not text:
        return query, None
    raw = wire(text)
    if not raw.isascii() and "werkzeug.socket" in environ:
        # Werkzeug's server encodes each raw byte as UTF-8 once more.
        with suppress(UnicodeError):
            return query.decode().encode("latin-1"), raw.decode().encode("latin-1")
    return query, raw


def admits_environ(gate: Gate, environ: Environ, host: str, path: str) -> bool:
    """The fast path. `path` is PATH_INFO as text."""
    query = environ.get("QUERY_STRING", "")
    sent = environ.get("RAW_URI") or environ.get("REQUEST_URI") or path
    if "?" in sent:
        sent, _, sent_query = sent.partition("?")
        if sent_query != query:
            return False
    try:
        # However what is not ASCII is encoded, it is not canonical.
        raw_host, raw_path, raw_query = host.encode(), sent.encode(), query.encode()
    except UnicodeEncodeError:
        return False
    if (prefix := environ.get("SCRIPT_NAME", "")) or VERDICT_KEY in environ:
        return gate.admits(environ, raw_host, prefix, path, raw_path, raw_query)
    # Its commonest case, written out to save a call.
    if gate.fast.admit(raw_host, raw_path, raw_query) != path:
        return False
    environ[VERDICT_KEY] = gate.book, raw_path, raw_query, raw_host
    return True


def read_environ(environ: Environ) -> Arrival:
    query, raw = query_and_raw_target(environ)
    prefix, path = wire(environ.get("SCRIPT_NAME", "")), wire(environ.get("PATH_INFO", ""))
    if _is_from_werkzeug_client(environ):
        # Its raw target is whatever the test wrote: "api/x", or a whole URL with a fragment.
        raw = split_origin(raw or b"")[1].partition(b"#")[0]
        if not prefix and path[:1] not in (b"/", b"*"):
            path, raw = b"/" + path, b"/" + raw
    scheme, host = environ.get("wsgi.url_scheme", "http"), wire(environ.get("HTTP_HOST", ""))
    return Arrival(scheme, host, prefix, path, query, raw, partial(header_names, environ))


def _is_from_werkzeug_client(environ: Environ) -> bool:
    """Only Werkzeug sets both raw keys, and its server names itself."""
    keys = environ.keys()
    return keys >= {*_RAW_KEYS, "werkzeug.request"} and "SERVER_SOFTWARE" not in keys


def header_names(environ: Environ) -> list[str]:
    return [key[5:].replace("_", "-") for key in environ if key.startswith("HTTP_")]


def write_target(environ: Environ, rewrite: Rewrite) -> None:
    if rewrite.prefix is not None:
        environ["SCRIPT_NAME"] = rewrite.prefix.decode("latin-1")
    environ["PATH_INFO"] = rewrite.path.decode("latin-1")
    environ["QUERY_STRING"] = rewrite.query.decode("latin-1")
    for key in _RAW_KEYS:
        if key in environ:
            environ[key] = join_target(rewrite.raw_path, rewrite.raw_query).decode("latin-1")


def write_host(environ: Environ, key: str, old: bytes, new: bytes) -> None:
    for other in _KEYS_WITH_HOST:
        if other in environ:
            environ[other] = with_host_renamed(wire(environ[other]), old, new).decode("latin-1")
    environ[key] = new.decode()
    # ProxyFix and some servers copy the host's name here.
    server_name = wire(environ.get("SERVER_NAME", ""))
    if old and server_name in (old, old.rpartition(b":")[0] or old):
        environ["SERVER_NAME"] = (
            new.decode() if new.endswith(b"]") else new.decode().rsplit(":", 1)[0]
        )
