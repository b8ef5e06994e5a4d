"""Reads a Django request, which is already built, and writes a rewrite into every view of it."""

from functools import partial
from typing import Any

from django.conf import settings
from django.core.signals import request_started
from django.dispatch import receiver
from django.http import HttpRequest
from django.utils.encoding import repercent_broken_unicode

from urlgate import environ, scope
from urlgate.arrival import Arrival, Rewrite
from urlgate.environ import wire
from urlgate.escapes import readable, to_wire
from urlgate.target import join_target

_PATH_BYTES = "urlgate.path_info"


@receiver(request_started, weak=False)
def keep_path_bytes(environ: dict[str, Any] | None = None, **kwargs: Any) -> None:
    """Django is about to turn a byte that is not UTF-8 into text such as "%FF"."""
    if environ and not environ.get("PATH_INFO", "").isascii():
        environ[_PATH_BYTES] = wire(environ["PATH_INFO"])


def host_key(request: HttpRequest) -> str:
    """The key in META of the header that Django takes for the host."""
    forwarded = "HTTP_X_FORWARDED_HOST"
    return forwarded if forwarded in request.META and settings.USE_X_FORWARDED_HOST else "HTTP_HOST"


def read_wire(request: HttpRequest) -> tuple[bytes, bytes, bytes | None]:
    """The host, the query and the raw target."""
    meta, asgi = request.META, getattr(request, "scope", None)
    host = wire(meta.get(host_key(request), ""))
    if asgi is None:
        if not host and type(meta.get("wsgi.input")).__name__ == "FakePayload":
            # The test client sends no Host, and names its server instead.
            host = wire(meta["SERVER_NAME"])
        return host, *environ.query_and_raw_target(meta)
    query, raw_path = to_wire(meta["QUERY_STRING"]), asgi.get("raw_path")
    if _is_from_async_client(request):
        host = host.removeprefix(b"testserver,")
    return host, query, raw_path and join_target(raw_path.partition(b"?")[0], query)


def read_request(request: HttpRequest, host: bytes, query: bytes, raw: bytes | None) -> Arrival:
    meta = request.META
    path = wire(request.path_info) if _is_from_async_client(request) else to_wire(request.path_info)
    kept = meta.get(_PATH_BYTES)
    if kept and repercent_broken_unicode(kept) == path:
        path = kept
    prefix = to_wire(meta.get("SCRIPT_NAME", ""))
    names = partial(environ.header_names, meta)
    return Arrival(request.scheme or "http", host, prefix, path, query, raw, names)


def _is_from_async_client(request: HttpRequest) -> bool:
    """It gives the query as text, the path as mojibake, and a test's Host after its own."""
    return isinstance(getattr(request, "scope", {}).get("query_string"), str)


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
    environ.write_environ(meta, arrival, rewrite._replace(host=None))
    meta["SCRIPT_NAME"], meta["PATH_INFO"] = prefix, path
    if asgi:
        full_path = respelled(asgi["path"])
        scope.write_scope(asgi, arrival, rewrite._replace(host=None))
        asgi["path"] = full_path
    if rewrite.query != arrival.query:
        request.__dict__.pop("GET", None)
    if rewrite.host is not None:
        _write_host(request, arrival.host, rewrite.host)


def _write_host(request: HttpRequest, old: bytes, new: bytes) -> None:
    key = host_key(request)
    environ.write_host(request.META, key, old, new)
    if asgi := getattr(request, "scope", None):
        scope.write_host(asgi, b"host" if key == "HTTP_HOST" else b"x-forwarded-host", old, new)
    for cached in ("headers", "_current_scheme_host"):
        request.__dict__.pop(cached, None)


def _repercented(decoded: bytes) -> str:
    return repercent_broken_unicode(decoded).decode()
