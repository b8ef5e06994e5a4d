"""Lines the raw target up with the prefix and path that a server decoded from it.

The two differ in good faith: a proxy strips a prefix that a header then names, and servers and
test clients each decode in their own way. Everything here compares decoded bytes.
"""

from typing import NamedTuple

from .._syntax.target import split_origin
from .._text.percent import ESCAPED_SLASH, decode, from_text, quote_path, to_text
from .._text.unicode import nfc_if_safe
from .readings import READINGS, Reading, decode_but_slashes, decode_lossily
from .request import Request


class Aligned(NamedTuple):
    """A request, tidied. The client asked for `origin`, `hidden`, `raw_path` and `raw_query`.

    `hidden` is the part of the prefix that the raw path lacks. `read` is how the raw path was
    decoded, or None if it does not explain `path`, as after an outer rewrite.
    """

    prefix: bytes
    path: bytes
    query: bytes
    origin: bytes
    hidden: bytes
    raw_path: bytes
    raw_query: bytes
    read: Reading | None
    write: Reading


def whole_raw_path(request: Request) -> bytes | None:
    """The path as sent, with its prefix, if the app is to get just that, decoded."""
    prefix, path = request.prefix, request.path
    # Quoted again, never decoded again.
    raw_path = request.raw_path or quote_path(path)
    if path[:1] != b"/" or prefix[-1:] == b"/":
        return None
    decoded = decode(raw_path)
    if decoded == path:
        return quote_path(prefix) + raw_path
    return raw_path if decoded == prefix + path else None


def align(request: Request) -> Aligned:
    prefix, raw_path = request.prefix, request.raw_path or None
    origin, path = split_origin(request.path)
    if raw_path is not None and decode(raw_path) == request.path and not split_origin(raw_path)[0]:
        origin, path = b"", request.path
    elif raw_path is not None:
        origin, raw_path = split_origin(raw_path)
    if prefix[-1:] == b"/":
        prefix, path, raw_path = _without_trailing_slash(prefix, path, raw_path)
    if raw_path is None:
        raw_path = quote_path(path)
    if raw_path[:1] not in b"/":
        # No prefix makes a path of "*" or "a/b".
        prefix = b""
    if origin:
        # An absolute URL with no path has the path "/".
        path = path or b"/"
    hidden, read, write = _line_up(prefix, path, raw_path or (b"/" if origin else b""))
    raw_query = request.query if request.raw_query is None else request.raw_query
    return Aligned(prefix, path, request.query, origin, hidden, raw_path, raw_query, read, write)


def _line_up(prefix: bytes, path: bytes, raw: bytes) -> tuple[bytes, Reading | None, Reading]:
    full = prefix + path
    for read, write in READINGS:
        seen = read(raw)
        if len(seen) >= len(path) and full.endswith(seen):
            return full[: len(full) - len(seen)], read, write
    keeps_slashes = b"%2F" in path and ESCAPED_SLASH.search(raw)
    hidden = b"" if is_beneath(decode(raw), prefix) else prefix
    return hidden, None, decode_but_slashes if keeps_slashes else decode


def _without_trailing_slash(
    prefix: bytes, path: bytes, raw: bytes | None
) -> tuple[bytes, bytes, bytes | None]:
    """A prefix that was configured as `/app/` must not look like an empty segment."""
    bare = prefix.rstrip(b"/")
    if path[:1] != b"/":
        return bare, b"/" + path, raw
    if raw and raw.startswith(prefix + b"/") and decode_lossily(raw[len(prefix) :]) == path:
        return bare, path, bare + raw[len(prefix) :]
    return bare, path, raw


def is_beneath(path: bytes, prefix: bytes) -> bool:
    return path.startswith(prefix) and path[len(prefix) : len(prefix) + 1] in (b"", b"/")


def surviving_prefix(fixed: bytes, prefix: bytes) -> bytes | None:
    """`prefix` as the fixed, decoded path has it, or None if a fix did more to it than NFC."""
    if not prefix or is_beneath(fixed, prefix):
        return prefix
    composed = from_text(nfc_if_safe(to_text(prefix)))
    return composed if is_beneath(fixed, composed) else None


def split_hidden(raw: bytes, hidden: bytes) -> tuple[bytes, bytes]:
    """Part a fixed raw path into the segments that stand for `hidden`, and the rest."""
    if not hidden:
        return b"", raw
    count = hidden.count(b"/") + 1
    head = b"/".join(raw.split(b"/", count)[:count])
    return head, raw[len(head) :]
