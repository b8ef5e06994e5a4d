"""A path's segments, as routes are matched on them."""

import re

from .._text.percent import decode, from_text, to_text, to_wire
from .._text.unicode import nfc_if_safe

# A route's decoded segments, with None for a `*`.
Pattern = tuple[bytes | None, ...]

SKIPPED = (b"", b".")
_SLASHES = re.compile(rb"//+")


def composed(segment: bytes) -> bytes:
    return segment if segment.isascii() else from_text(nfc_if_safe(to_text(segment)))


def tidy_segments(raw_path: bytes, most: int | None = None) -> list[bytes]:
    """As the most forgiving reader has them. No fix but `traversal`'s can change these."""
    segments = [part for part in decode(raw_path).split(b"/") if part not in SKIPPED]
    return [*map(composed, segments[:most])]


def unsplit_segments(raw_path: bytes, most: int | None = None) -> list[bytes]:
    """As a router has them that keeps `%2F` inside its segment."""
    return [*map(decode, raw_path.split(b"/")[1:][:most])]


def with_trailing_slash_toggled(raw_path: bytes) -> bytes:
    """The path that a router tries, or redirects to, when this one has no route."""
    return raw_path.rstrip(b"/") if raw_path.endswith(b"/") else raw_path + b"/"


def pattern_of(route: str) -> Pattern:
    return tuple(
        None if raw == b"*" else name
        for raw in to_wire(route).split(b"/")
        for name in decode(raw).split(b"/")
        if name not in SKIPPED
    )


def in_nfc(pattern: Pattern) -> Pattern:
    """The form in which two routes are the same."""
    return tuple(name and composed(name) for name in pattern)


def split_after(raw_path: bytes, prefix: bytes) -> tuple[bytes, bytes]:
    """Part a raw path into the segments that stand for the decoded `prefix`, and the rest."""
    if not prefix:
        return b"", raw_path
    count = prefix.count(b"/") + 1
    head = b"/".join(raw_path.split(b"/", count)[:count])
    return head, raw_path[len(head) :]


def is_beneath(path: bytes, prefix: bytes) -> bool:
    return path.startswith(prefix) and path[len(prefix) : len(prefix) + 1] in (b"", b"/")


def with_slashes_merged(path: bytes, prefix: bytes) -> list[bytes]:
    """How routers that merge some slashes read a decoded path, if that differs.

    Werkzeug merges those that follow the prefix, and Litestar all. Neither drops a "." segment.
    """
    if b"//" not in path:
        return []
    lead = prefix if is_beneath(path, prefix) else b""
    return [lead + b"/" + path[len(lead) :].lstrip(b"/"), _SLASHES.sub(b"/", path)]
