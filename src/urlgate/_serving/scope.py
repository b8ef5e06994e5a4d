"""Reads a request from an ASGI scope, and writes a decision back into it."""

from .._text.percent import readable, to_wire
from .decision import Decision
from .origin_headers import HEADERS_WITH_HOST, with_host_renamed
from .request import Request, Rewrite, Store

_QUESTION_MARK = ord("?")


def read_scope(scope: Store) -> Request:
    """The request in an `http` or `websocket` scope."""
    host = None
    for name, value in scope["headers"]:
        if name == b"host":
            # Joined as WSGI servers join them, which no valid host survives.
            host = value if host is None else host + b"," + value

    prefix, path = _split_root(scope) if scope.get("root_path") else (b"", scope["path"])
    raw_path, query = scope.get("raw_path"), scope.get("query_string") or b""
    if raw_path and _QUESTION_MARK in raw_path:
        # Old test clients leave the query on it.
        raw_path = raw_path.partition(b"?")[0]
    is_http = scope["type"] == "http"
    return Request(
        scope.get("method", "GET") if is_http else None,
        # daphne's websocket scope has none.
        scope.get("scheme") or ("http" if is_http else "ws"),
        host or b"",
        prefix,
        path.encode("utf-8", "surrogatepass"),
        query if type(query) is bytes else to_wire(query),
        raw_path,
        None,
        scope.get("path_params"),
    )


def _split_root(scope: Store) -> tuple[bytes, str]:
    """The prefix, and the path beneath it. Only some servers put the one before the other."""
    root, path = scope["root_path"], scope["path"]
    for prefix in (root, root.rstrip("/")):
        if path == prefix or path.startswith(prefix + "/"):
            return to_wire(prefix), path[len(prefix) :]
    return to_wire(root), path


def scope_header_names(scope: Store) -> list[str]:
    return [name.decode("latin-1") for name, _ in scope["headers"]]


def write_scope(
    scope: Store, request: Request, decision: Decision, host_header: bytes = b"host"
) -> None:
    """In place: a copy would hide the matched route from outer middleware."""
    if decision.rewrite:
        _write_target(scope, request, decision.rewrite)
    if decision.path_params:
        scope["path_params"] = decision.path_params
    if decision.host:
        _write_host(scope, host_header, request.host, decision.host)


def _write_target(scope: Store, request: Request, rewrite: Rewrite) -> None:
    lead = ""
    if scope.get("root_path"):
        lead = scope["path"].removesuffix(_split_root(scope)[1])
    if rewrite.prefix != request.prefix:
        scope["root_path"] = readable(rewrite.prefix)
        lead = lead and scope["root_path"]
    scope["path"] = lead + readable(rewrite.path)
    scope["query_string"] = rewrite.query
    if scope.get("raw_path"):
        scope["raw_path"] = rewrite.raw_path


def _write_host(scope: Store, host_header: bytes, old: bytes, new: bytes) -> None:
    headers = [(host_header, new)]
    for header in scope["headers"]:
        if header[0] not in HEADERS_WITH_HOST:
            headers.append(header)
        elif header[0] != host_header:
            headers.append((header[0], with_host_renamed(header[1], old, new)))
    scope["headers"] = headers
