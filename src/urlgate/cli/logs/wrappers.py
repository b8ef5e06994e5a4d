"""Peels off what containers, journals and log shippers put around a program's own line."""

import json
import re
from contextlib import suppress

from ..._text.percent import to_text
from ..inputs import MAX_LINE
from . import fields
from .entry import SKIP, NoRequest
from .fields import Fields
from .records import is_request
from .text_lines import COLOUR

_PREFIX = re.compile(
    rb"""
      %(colour)s [\w.@-]++ \ ++ \| %(colour)s (?:\ |$) (?:\x1b\[0m)?       # docker compose
    | \[pod/\S+?\] (?:\ |$)                                                # kubectl --prefix
    | %(time)s \ (?P<stream>stdout|stderr) \ (?P<tag>[FP]) (?:\ |$)        # CRI
    | %(time)s \ (?:\S++\ )? [\w./-]++ \[[\w.-]++\]:\                      # rsyslog, Heroku
    | [A-Z][a-z]{2} \ [ 0-9][0-9] \ [0-9:.]++ \ \S++ \ [^\s:]++ :\         # syslog, journalctl
    | %(time)s (?:\ |$) (?! \S++\ \S+:[0-9]++\ \S++\ -?[0-9] )             # --timestamps, not AWS
    | [^\t]{1,40}+ \t [^\t]++ \t http\.log\.access [^\t]*+ \t [^\t]*+ \t   # Caddy's console
    """
    % {b"colour": COLOUR, b"time": rb"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]++(?:Z|[+-][0-9:]++)"},
    re.VERBOSE,
)
# Without escape=json, nginx writes \xHH, which JSON lacks.
_BYTE_ESCAPE = re.compile(r"\\(?:x([0-9A-Fa-f]{2})|.)")
_MAX_LAYERS = 8
# Docker cuts a line into parts of this size, and only the last ends in a newline.
_DOCKER_PART = 16 * 1024

Content = bytes | Fields


class Unwrapper:
    """One for each file, since a runtime may cut a long line into several."""

    def __init__(self) -> None:
        self._parts: dict[bool, bytearray] = {}

    @property
    def is_amid_a_line(self) -> bool:
        return bool(self._parts)

    def unwrap(self, content: Content) -> Content | NoRequest:
        """The innermost text, or the innermost JSON object. SKIP for the start of a line."""
        for _ in range(_MAX_LAYERS):
            if isinstance(content, Fields):
                inner = self._message_in(content)
            else:
                inner = self._after_prefix(content)
            if inner is None:
                break
            if inner is SKIP:
                return SKIP
            content = inner
        return content

    def _after_prefix(self, text: bytes) -> Content | NoRequest | None:
        if not (prefix := _PREFIX.match(text)):
            return parse_object(text)
        rest = text[prefix.end() :]
        if prefix["stream"]:
            return self._joined(prefix["stream"], rest, is_part=prefix["tag"] == b"P")
        return rest

    def _message_in(self, record: Fields) -> Content | NoRequest | None:
        if not record.has(*fields.MESSAGE) or is_request(record):
            return None
        if isinstance(payload := record.get("jsonpayload"), dict):
            return Fields(payload)
        if isinstance(numbers := record.get("message"), list):
            # journald's form for text with control characters, such as colours.
            with suppress(TypeError, ValueError):
                return bytes(numbers)
        message = record.text(*fields.MESSAGE)
        if message is None or not (stream := record.text("stream")):
            return message
        is_part = len(message) >= _DOCKER_PART and not message.endswith(b"\n")
        return self._joined(stream, message.rstrip(b"\r\n"), is_part=is_part)

    def _joined(self, stream: bytes, text: bytes, *, is_part: bool) -> bytes | NoRequest:
        key = stream == b"stderr"
        if not is_part:
            return bytes(self._parts.pop(key, b"")) + text
        start = self._parts.setdefault(key, bytearray())
        if len(start) < MAX_LINE:
            start += text
        return SKIP


def parse_object(text: bytes) -> Fields | None:
    if text.lstrip()[:1] != b"{":
        return None
    source = to_text(text.rstrip(b", \t\r\n"))
    if "\\x" in source:
        source = _BYTE_ESCAPE.sub(_as_json_escape, source)
    try:
        return Fields(json.loads(source, strict=False))
    except (ValueError, RecursionError):
        return None


def _as_json_escape(match: re.Match[str]) -> str:
    if not match[1]:
        return match[0]
    return f"\\u{'dc' if int(match[1], 16) > 0x7F else '00'}{match[1]}"
