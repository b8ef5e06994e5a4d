"""Lines the raw target up with the prefix and path that a server decoded from it.

The two differ in good faith: a proxy strips a prefix that a header then names, and servers and
test clients each decode in their own way. Everything here compares decoded bytes.
"""

from collections.abc import Callable

from .._text.percent import ESCAPED_SLASH, decode, from_text, quote_path, readable, to_text
from .._text.unicode import nfc_if_safe

Reading = Callable[[bytes], bytes]


def _decode_lossily(raw: bytes) -> bytes:
    """ASGI servers and Werkzeug's turn bad UTF-8 into U+FFFD."""
    return readable(decode(raw)).encode()


def _decode_as_mojibake(raw: bytes) -> bytes:
    """Some WSGI servers take raw bytes for latin-1 text, and encode that as UTF-8."""
    return decode(raw.decode("latin-1").encode())


def decode_twice(raw: bytes) -> bytes:
    """Starlette's TestClient does."""
    return _decode_lossily(_decode_lossily(raw))


def decode_but_slashes(raw: bytes) -> bytes:
    """cheroot keeps %2F, so that a router sees one segment."""
    return b"%2F".join(map(decode, ESCAPED_SLASH.split(raw)))


def _leave_escaped(raw: bytes) -> bytes:
    """Outer middleware does, for an app that routes on the raw path."""
    return raw


# How a path may have been read, and how to write a fixed one back: an app may rely on the last
# two, and the others are faults.
_READINGS: tuple[tuple[Reading, Reading], ...] = (
    (decode, decode),
    (_decode_lossily, decode),
    (_decode_as_mojibake, decode),
    (decode_twice, decode),
    (decode_but_slashes, decode_but_slashes),
    (_leave_escaped, _leave_escaped),
)


def line_up(prefix: bytes, path: bytes, raw: bytes) -> tuple[bytes, Reading | None, Reading]:
    """The part of `prefix` that `raw` lacks, how `raw` was read, and how to write it back.

    The reading is None if `raw` does not explain `path`, as after an outer rewrite.
    """
    full = prefix + path
    for read, write in _READINGS:
        seen = read(raw)
        if len(seen) >= len(path) and full.endswith(seen):
            return full[: len(full) - len(seen)], read, write
    keeps_slashes = b"%2F" in path and ESCAPED_SLASH.search(raw)
    hidden = b"" if is_beneath(decode(raw), prefix) else prefix
    return hidden, None, decode_but_slashes if keeps_slashes else decode


def respell(decoded: bytes, raw: bytes, *other_readings: Reading) -> bytes:
    """Escape `decoded`. The last segments that it shares with `raw` keep their spelling."""
    readings = decode, decode_but_slashes, _decode_lossily, *other_readings
    end, kept = len(decoded), []
    for segment in reversed(raw.split(b"/")[1:]):
        for read in readings:
            if decoded.endswith(seen := b"/" + read(segment), 0, end):
                break
        else:
            break
        end -= len(seen)
        kept.append(segment)
    return b"/".join([quote_path(decoded[:end]), *reversed(kept)])


def without_trailing_slash(
    prefix: bytes, path: bytes, raw: bytes | None
) -> tuple[bytes, bytes, bytes | None]:
    """A prefix that was configured as `/app/` must not look like an empty segment."""
    bare = prefix.rstrip(b"/")
    if path[:1] != b"/":
        return bare, b"/" + path, raw
    if raw and raw.startswith(prefix + b"/") and _decode_lossily(raw[len(prefix) :]) == path:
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
