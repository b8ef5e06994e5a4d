"""Cuts a JSON document into its entries: an array, a HAR file, or an indented object.

`json.load` would hold the whole file, and a HAR file has every response's body. This module only
follows the brackets, and leaves each entry to `json`.
"""

import re
from collections.abc import Iterator

from ...inputs import MAX_LINE, Line

_STRING = rb'"(?:[^"\\]++|\\.)*+"'
# The name of an array that holds the entries. HAR has them in log.entries.
_LIST_NAME = rb'"(?i:entries|events|logs|records|results|requests|data|items|urls)"\s*+:\s*+'
_MAX_LIST_DEPTH = 2

_START = re.compile(rb'\s*+(?:\{\s*+$|\[\s*+(?:[{"]|\]?\s*+$)|\{\s*+"log"\s*+:\s*+\{\s*+$)')
_HAS_LIST = re.compile(_LIST_NAME + rb"\[")
_ENDS_IN_LIST_NAME = re.compile(_LIST_NAME + rb"\Z")
# Strings, numbers, literals and punctuation, and then the next character, such as a bracket.
_UP_TO_BRACKET = re.compile(rb"((?:[\s\w:,.+-]++|%s)*+)(.?)" % _STRING)
_STRINGS = re.compile(_STRING)
_TAIL = 40
_MAX_ENTRY = 32 * MAX_LINE


def starts_document(text: bytes) -> bool:
    """Whether the line opens an array, or an object that goes on below."""
    return bool(_START.match(text))


def holds_entries(text: bytes) -> bool:
    """Whether the line opens an object with an array of entries."""
    return text.lstrip()[:1] == b"{" and bool(_HAS_LIST.search(text))


class Document:
    """Takes lines until `is_over`: after the last bracket, or at text that is not JSON."""

    def __init__(self) -> None:
        self.is_over = self.is_damaged = False
        self._depth = 0
        # The depth at which entries start: 0, or the depth inside the array that holds them.
        self._level = 0
        self._entry: bytearray | None = None
        self._entry_line = 0
        self._tail = self._open_string = b""

    def entries_in(self, line: Line) -> Iterator[Line]:
        """Each entry that ends in this line, as JSON, with the number of its first line."""
        text, self._open_string = self._open_string + line.text, b""
        for match in _UP_TO_BRACKET.finditer(text):
            plain, stop = match.groups()
            yield from self._take_plain(plain, line.number)
            if not stop or text.startswith(b"//", match.start(2)):
                break
            if stop == b'"' and line.unfinished:
                self._open_string = _shortened(text[match.start(2) :])
                break
            if stop in b"[{" and self._may_open():
                self._open(stop, line.number)
            elif stop in b"]}" and self._depth:
                yield from self._close(stop)
            else:
                self.is_over = self.is_damaged = True
                return
            self._tail = stop
        self.is_over = not (self._depth or line.unfinished)

    def _take_plain(self, text: bytes, number: int) -> Iterator[Line]:
        """`text` has no bracket. Directly in the list, each of its strings is an entry."""
        self._keep(text)
        if self._entry is None and self._level and self._depth == self._level:
            yield from (Line(number, string) for string in _STRINGS.findall(text))
        self._tail = (self._tail + text.rstrip())[-_TAIL:]

    def _may_open(self) -> bool:
        return self._depth == self._level or self._tail.endswith((b"[", b",", b":"))

    def _open(self, bracket: bytes, number: int) -> None:
        if bracket == b"[" and not self._level and self._opens_the_list():
            self._level, self._entry = self._depth + 1, None
        elif self._depth == self._level:
            self._entry, self._entry_line = bytearray(), number
        self._keep(bracket)
        self._depth += 1

    def _opens_the_list(self) -> bool:
        is_named = self._depth <= _MAX_LIST_DEPTH and _ENDS_IN_LIST_NAME.search(self._tail)
        return not self._depth or bool(is_named)

    def _close(self, bracket: bytes) -> Iterator[Line]:
        self._keep(bracket)
        self._depth -= 1
        if self._depth < self._level:
            self._level = 0
        elif self._depth == self._level and self._entry is not None:
            yield Line(self._entry_line, bytes(self._entry))
            self._entry = None

    def _keep(self, text: bytes) -> None:
        # An entry that is too long is cut, fails to parse, and so counts as unread.
        if self._entry is not None and len(self._entry) < _MAX_ENTRY:
            self._entry += text


def _shortened(open_string: bytes) -> bytes:
    """Cut a string that is too long to be a target. Keep a backslash that escapes what follows."""
    if len(open_string) <= MAX_LINE:
        return open_string
    backslashes = len(open_string) - len(open_string.rstrip(b"\\"))
    return b'"...' + b"\\" * (backslashes % 2)
