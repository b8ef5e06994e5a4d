"""One JSON object a line: Caddy, Traefik, nginx, and Docker's wrapping of a console."""

import json
import re
from typing import Any

from ..._syntax.target import join_target
from ..._text.percent import from_text, quote_path, to_text, to_wire
from .entry import Entry, scheme_from, status_from
from .text_lines import read_request_line, read_text

# Without escape=json, nginx writes \xHH, which JSON lacks.
_BYTE_ESCAPE = re.compile(r"\\(?:x([0-9A-Fa-f]{2})|.)")
_LOOKS_RAW = re.compile(rb"\?|%[0-9A-Fa-f]{2}")


def read_json(line: bytes) -> Entry | None:
    try:
        record = json.loads(
            _BYTE_ESCAPE.sub(_as_json_escape, to_text(line.rstrip(b","))), strict=False
        )
    except (ValueError, RecursionError):
        return None
    if isinstance(record.get("request"), dict):
        return _from_caddy(record["request"], record.get("status"))
    if "RequestPath" in record:
        return _from_traefik(record)
    if (console := _field(record, "log")) is not None:
        return read_text(console.strip())
    return _from_nginx(record)


def _as_json_escape(match: re.Match[str]) -> str:
    if not match[1]:
        return match[0]
    return f"\\u{'dc' if int(match[1], 16) > 0x7F else '00'}{match[1]}"


def _field(record: dict[str, Any], *names: str) -> bytes | None:
    """The first of these fields that has a value."""
    for name in names:
        value = record.get(name)
        if isinstance(value, str) and value not in ("", "-"):
            try:
                return from_text(value)
            except UnicodeEncodeError:
                return to_wire(value)
    return None


def _from_caddy(request: dict[str, Any], status: object) -> Entry | None:
    target, headers = _field(request, "uri"), request.get("headers")
    if target is None:
        return None
    scheme = "https" if request.get("tls") else "http"
    names = tuple(headers) if isinstance(headers, dict) else ()
    return Entry(target, status_from(status), _field(request, "host"), scheme, names)


def _from_traefik(record: dict[str, Any]) -> Entry | None:
    # It has the query too.
    target = _field(record, "RequestPath")
    if target is None:
        return None
    return Entry(
        target,
        status_from(record.get("OriginStatus")) or status_from(record.get("DownstreamStatus")),
        _field(record, "RequestAddr", "RequestHost"),
        scheme_from(record.get("RequestScheme")),
        tuple(key.removeprefix("request_") for key in record if key.startswith("request_")),
    )


def _from_nginx(record: dict[str, Any]) -> Entry | None:
    """nginx has no fixed format. Fields are commonly named after its variables."""
    target = _field(record, "request_uri")
    if target is None and (request := read_request_line(_field(record, "request") or b"")):
        target = request.target
    if target is None and (uri := _field(record, "uri")):
        # $uri is decoded and has no query, but many formats give this name to $request_uri.
        if "args" in record or "query_string" in record or not _LOOKS_RAW.search(uri):
            uri = join_target(quote_path(uri), _field(record, "args", "query_string") or b"")
        target = uri
    if target is None:
        return None
    status, host = status_from(record.get("status")), _field(record, "http_host", "host")
    return Entry(target, status, host, scheme_from(record.get("scheme")))
