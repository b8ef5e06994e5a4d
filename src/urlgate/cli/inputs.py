"""Reads files and pipes as people have them: gzipped or not, in any Unicode encoding."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import BinaryIO, NamedTuple, cast

from .._text.bom import sniff_encoding
from .._text.percent import from_text
from .progress import progress
from .terminal import UsageError

STANDARD_INPUT = "-"

# Past any target that a server takes. It bounds the memory that a file without newlines needs.
MAX_LINE = 1 << 21
_LINES_PER_UPDATE = 2000
_GZIP = b"\x1f\x8b"
_OTHER_PACKINGS = {
    b"BZh": "bzip2",
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"PK\x03\x04": "zip",
}


class Line(NamedTuple):
    """UTF-8, without the line's ending. Bytes that are not UTF-8 are kept.

    A line of over `MAX_LINE` characters comes in pieces, and all but the last are `unfinished`.
    """

    number: int
    text: bytes
    unfinished: bool = False


def sources(files: Sequence[str]) -> Sequence[str]:
    """Finds a missing file before the hours that the earlier ones may take."""
    names = files or [STANDARD_INPUT]
    for name in names:
        if name == STANDARD_INPUT and sys.stdin is None:
            raise UsageError("cannot read standard input: it is closed")
        if name != STANDARD_INPUT and not os.path.exists(name):
            raise UsageError(f"cannot read {name}: no such file")
    return names


def title_of(name: str) -> str:
    return "standard input" if name == STANDARD_INPUT else name


def read_lines(name: str, *, show_progress: bool) -> Iterator[Line]:
    try:
        with ExitStack() as stack:
            source = (
                sys.stdin.buffer
                if name == STANDARD_INPUT
                else stack.enter_context(open(name, "rb"))
            )
            text = _as_text(source, title_of(name))
            # Or the wrapper would close standard input along with itself.
            stack.callback(text.detach)
            advance = stack.enter_context(progress(source, title_of(name), show_progress))
            for line in _lines_of(text):
                if line.number % _LINES_PER_UPDATE == 1:
                    advance(line.number - 1)
                yield line
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise UsageError(
            f"cannot read {title_of(name)}: the gzip data is cut off or damaged"
        ) from None
    except OSError as error:
        raise UsageError(f"cannot read {title_of(name)}: {error.strerror}") from None


def skip_rest(line: Line, lines: Iterator[Line]) -> None:
    """Pass over the other pieces of a long line."""
    while line.unfinished:
        line = next(lines)


def _lines_of(text: io.TextIOWrapper) -> Iterator[Line]:
    number = 1
    while piece := text.readline(MAX_LINE + 1):
        # Files that were joined with `cat` have a byte order mark in the middle too.
        content = piece.lstrip("\ufeff")
        while len(piece) > MAX_LINE and not piece.endswith("\n"):
            yield Line(number, from_text(content), unfinished=True)
            content = piece = text.readline(MAX_LINE + 1)
        yield Line(number, from_text(content.rstrip("\n\x1a")))
        number += 1


def _as_text(source: BinaryIO, title: str) -> io.TextIOWrapper:
    stream = cast(io.BufferedReader, source)
    if stream.peek(2).startswith(_GZIP):
        stream = io.BufferedReader(cast(io.RawIOBase, gzip.GzipFile(fileobj=stream)))
    head = stream.peek(512)[:512]
    for magic, packing in _OTHER_PACKINGS.items():
        if head.startswith(magic):
            raise UsageError(f"cannot read {title}: it is packed with {packing}; unpack it first")
    encoding = sniff_encoding(head)
    return io.TextIOWrapper(
        stream, encoding, "surrogateescape" if encoding == "utf-8" else "replace"
    )
