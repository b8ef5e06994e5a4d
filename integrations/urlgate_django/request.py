"""Reads a Django request, which is already built, and writes a rewrite into every view of it."""

from functools import partial
from typing import Any

from django.conf import settings
from django.core.signals import request_started
from django.dispatch import receiver
from django.http import HttpRequest
from django.utils.encoding import repercent_broken_unicode

from urlgate._serving import environ, scope
from urlgate._serving.environ import Environ, wire
from urlgate._serving.pipeline import Gate
from urlgate._serving.request import Arrival, Rewrite
from urlgate._text.percent import readable, to_wire

FORWARDED_HOST = "HTTP_X_FORWARDED_HOST"

_PATH_BYTES = "urlgate.path_info"


@receiver(request_started, weak=False)
def keep_path_bytes(environ: dict[str, Any] | None = None, **kwargs: Any) -> None:
    """Django is about to turn a byte that is not UTF-8 into text such as "%FF"."""
    if environ and not environ.get("PATH_INFO", "").isascii():
        environ[_PATH_BYTES] = wire(environ["PATH_INFO"])


def store_of(request: HttpRequest) -> scope.Scope:
    """Where the verdict is kept: where `urlgate.asgi` or `urlgate.wsgi` would keep it."""
    return getattr(request, "scope", None) or request.META


def host_key(meta: Environ) -> str:
    """The key in META of the header that Django takes for the host."""
    is_trusted = FORWARDED_HOST in meta and settings.USE_X_FORWARDED_HOST
    return FORWARDED_HOST if is_trusted else "HTTP_HOST"


def admits_asgi_request(gate: Gate, request: HttpRequest, host: str) -> bool:
    """The fast path, as `admits_environ` is for a WSGI request."""
    meta, asgi = request.META, store_of(request)
    raw_path = asgi.get("raw_path")
    if not raw_path:
        return False
    prefix, query = meta["SCRIPT_NAME"], to_wire(meta["QUERY_STRING"])
    return gate.admits(asgi, wire(host), prefix, request.path_info, raw_path, query)


def read_request(request: HttpRequest) -> Arrival:
    meta, asgi = request.META, getattr(request, "scope", None)
    host, path = wire(meta.get(host_key(meta), "")), to_wire(request.path_info)
    if asgi is None:
        query, raw = environ.query_and_raw_target(meta)
        if (kept := meta.get(_PATH_BYTES)) and repercent_broken_unicode(kept) == path:
            path = kept
        if not host and type(meta.get("wsgi.input")).__name__ == "FakePayload":
            # The test client sends no Host, and names its server instead.
            host = wire(meta["SERVER_NAME"])
    else:
        query = to_wire(meta["QUERY_STRING"])
        raw = scope.raw_target(asgi, query)
        if isinstance(asgi.get("query_string"), str):
            # Only AsyncClient gives text. Its path is mojibake, and a test's Host follows its own.
            host, path = host.removeprefix(b"testserver,"), wire(request.path_info)
    prefix, names = to_wire(meta.get("SCRIPT_NAME", "")), partial(environ.header_names, meta)
    return Arrival(request.scheme or "http", host, prefix, path, query, raw, names)


def write_request(request: HttpRequest, arrival: Arrival, rewrite: Rewrite) -> None:
    meta, asgi = request.META, getattr(request, "scope", None)
    as_text = readable if asgi else _repercented
    old_prefix, old_path = meta.get("SCRIPT_NAME", ""), request.path_info
    prefix = old_prefix if rewrite.prefix is None else as_text(rewrite.prefix)
    path = old_path if rewrite.path == arrival.path else as_text(rewrite.path) or "/"

    def respelled(full_path: str) -> str:
        # Whether it starts with the prefix depends on the server, and on Django's version.
        if not full_path.endswith(old_path):
            return full_path
        lead = full_path.removesuffix(old_path)
        return lead.replace(old_prefix.rstrip("/"), prefix.rstrip("/"), 1) + path

    request.path, request.path_info = respelled(request.path), path
    environ.write_target(meta, rewrite)
    meta["SCRIPT_NAME"], meta["PATH_INFO"] = prefix, path
    if asgi:
        full_path = respelled(asgi["path"])
        scope.write_target(asgi, rewrite)
        asgi["path"] = full_path
    if rewrite.query != arrival.query:
        request.__dict__.pop("GET", None)
    if rewrite.host is not None:
        _write_host(request, arrival.host, rewrite.host)


def _write_host(request: HttpRequest, old: bytes, new: bytes) -> None:
    key = host_key(request.META)
    environ.write_host(request.META, key, old, new)
    if asgi := getattr(request, "scope", None):
        scope.write_host(asgi, b"host" if key == "HTTP_HOST" else b"x-forwarded-host", old, new)
    for cached in ("headers", "_current_scheme_host"):
        request.__dict__.pop(cached, None)


def _repercented(decoded: bytes) -> str:
    return repercent_broken_unicode(decoded).decode()
