"""Reads a request from an ASGI scope, and writes a rewrite back into it."""

from collections.abc import MutableMapping
from typing import Any

from .._syntax.target import join_target
from .._text.percent import readable, to_wire
from .origin_headers import HEADERS_WITH_HOST, with_host_renamed
from .request import Arrival, Rewrite

Scope = MutableMapping[str, Any]


def scheme_of(scope: Scope) -> str:
    # daphne's websocket scope has none.
    return scope.get("scheme") or ("ws" if scope.get("type") == "websocket" else "http")


def split_root(scope: Scope) -> tuple[str, str]:
    """The prefix, and the path beneath it. Only some servers put the one before the other."""
    root, path = scope.get("root_path") or "", scope["path"]
    if root:
        for prefix in (root, root.rstrip("/")):
            if path == prefix or path.startswith(prefix + "/"):
                return prefix, path[len(prefix) :]
    return root, path


def read_scope(scope: Scope, host: bytes) -> Arrival:
    prefix, path = split_root(scope) if scope.get("root_path") else ("", scope["path"])
    query = scope.get("query_string") or b""
    if isinstance(query, str):
        query = to_wire(query)
    headers = scope["headers"]
    return Arrival(
        scheme_of(scope),
        host,
        to_wire(prefix) if prefix else b"",
        to_wire(path),
        query,
        raw_target(scope, query),
        lambda: [name.decode("latin-1") for name, _ in headers],
    )


def raw_target(scope: Scope, query: bytes) -> bytes | None:
    raw_path = scope.get("raw_path")
    # Old test clients leave the query on it.
    return raw_path and join_target(raw_path.partition(b"?")[0], query)


def write_target(scope: Scope, rewrite: Rewrite) -> None:
    """In place: a copy would hide the matched route from outer middleware."""
    lead = ""
    if scope.get("root_path"):
        lead = scope["path"].removesuffix(split_root(scope)[1])
    if rewrite.prefix is not None:
        scope["root_path"] = readable(rewrite.prefix)
        lead = lead and scope["root_path"]
    scope["path"] = lead + readable(rewrite.path)
    scope["query_string"] = rewrite.query
    if scope.get("raw_path"):
        scope["raw_path"] = rewrite.raw_path


def write_host(scope: Scope, header: bytes, old: bytes, new: bytes) -> None:
    headers = [
        (name, with_host_renamed(value, old, new) if name in HEADERS_WITH_HOST else value)
        for name, value in scope["headers"]
        if name != header
    ]
    scope["headers"] = [(header, new), *headers]
