"""Recognises requests on which no rule fires, without running the rules.

It may turn away any request, which then takes the full path. It must never admit one that has a
finding: a property test compares the two.

A path is judged by its shape, which `bytes.translate` gives in half the time of a regular
expression: "a" for what no rule minds, "!" for what one may, and a few characters as themselves.
"""

import re
from collections.abc import Sequence

from .._rules.host import read_host
from .._rules.path import unescape_reserved
from .._syntax.dots import FOLDS
from .._text.percent import (
    ASCII,
    PCHAR,
    PERCENT,
    QUERY_CHARS,
    UNRESERVED,
    decode,
    escapes_of,
    to_text,
)
from .._text.unicode import BECOMES_ASCII, INVISIBLE, NOT_UTF8, is_nfc
from .route import Ruleset

_MAX_HOSTS = 1024
_SLASH = ord("/")


def _shape_table(ordinary: bytes, special: dict[str, str]) -> bytes:
    shapes = (special.get(chr(byte), "a" if byte in ordinary else "!") for byte in range(0x100))
    return "".join(shapes).encode()


# With a dot shaped as a slash, "//" covers empty segments, dot segments and traversal alike.
_UNESCAPED_SHAPE = _shape_table(PCHAR.translate(None, b";:"), {"/": "/", ".": "/"})
_DECODED_SHAPE = _shape_table(
    bytes(range(0x20, 0x100)).translate(None, b"%;\\\x7f"), {c: c for c in "/.: "}
)
_QUERY_SHAPE = _shape_table(QUERY_CHARS + b"%", {".": "."})

_PATH_CHARS = PCHAR + b"/%"
# Not the escapes of "#%+/;?\\", which adapters must keep from getting lost in a redirect.
_PATH_ESCAPES = escapes_of(b" !\"$&'()*,:<=>@[]^`{|}")
_ODD_PATH_ESCAPE = re.compile(rb"%%(?!%s|[89A-F][0-9A-F])" % _PATH_ESCAPES[1:]).search
_ODD_SEGMENT_START = re.compile(r"/(?:\.(?!a)|a:)").search
_ODD_TEXT = re.compile(f"[{INVISIBLE}{FOLDS}{NOT_UTF8}{''.join(BECOMES_ASCII)}]").search

# Escapes of ASCII that no rule minds: not NUL, not "%" and nothing unreserved.
_QUERY_ESCAPES = escapes_of(ASCII.translate(None, UNRESERVED + b"\0%"))
_ODD_QUERY_ESCAPE = re.compile(rb"%%(?!%s)" % _QUERY_ESCAPES[1:]).search
_ODD_ESCAPE_IN_TEXT = re.compile(rb"%%(?!%s|[89A-F][0-9A-F])" % _QUERY_ESCAPES[1:]).search


def harmless_path(raw: bytes) -> str | None:
    """The decoded path, if no hazard is in it. It may still be misspelled."""
    decoded = decode(raw)
    shape = decoded.translate(_DECODED_SHAPE).decode()
    if "!" in shape or "//" in shape:
        return None
    if ("/." in shape or ":" in shape) and _ODD_SEGMENT_START(shape):
        return None
    if decoded.count(_SLASH) != raw.count(_SLASH):
        return None
    text = to_text(decoded)
    return text if text.isascii() or not _ODD_TEXT(text) else None


def is_plain_query(raw: bytes) -> bool:
    """Whether no rule fires on the query, the optional spellings aside."""
    shape = raw.translate(_QUERY_SHAPE).decode()
    if "!" in shape or ".." in shape:
        return False
    if PERCENT not in raw or not _ODD_QUERY_ESCAPE(raw):
        return True
    if _ODD_ESCAPE_IN_TEXT(raw):
        return False
    text = to_text(decode(raw))
    return not _ODD_TEXT(text) and is_nfc(text)


class FastPath:
    """Admits only what is canonical on every route, so it need not find the route."""

    def __init__(self, rulesets: Sequence[Ruleset], max_target_length: int) -> None:
        self._rulesets = rulesets
        self._limit = max_target_length
        self._optional_fixes = tuple(
            {fix.apply for rules in rulesets for fix in rules.optional_spellings}
        )
        self._minds_reserved = any(r.actions["reserved-escape"] != "allow" for r in rulesets)
        # Hosts that were seen to be canonical and allowed.
        self.hosts: set[bytes] = set()

    def admit(self, host: bytes, path: bytes, query: bytes) -> str | None:
        """The decoded path if the request is canonical, else None."""
        if host not in self.hosts and not self._learn(host):
            return None
        if query:
            if len(path) + len(query) >= self._limit or not is_plain_query(query):
                return None
            if self._optional_fixes and self._would_fix(query):
                return None
        if len(path) > self._limit or not path or path[0] != _SLASH:
            return None
        shape = path.translate(_UNESCAPED_SHAPE).decode()
        if "!" in shape or "//" in shape:
            return self._admit_unusual(path)
        return path.decode()

    def _admit_unusual(self, path: bytes) -> str | None:
        if _ODD_PATH_ESCAPE(path) or path.translate(None, _PATH_CHARS):
            return None
        if self._minds_reserved and unescape_reserved(path) != path:
            return None
        text = harmless_path(path)
        return text if text and is_nfc(text) else None

    def _would_fix(self, query: bytes) -> bool:
        return any(fix(query) != query for fix in self._optional_fixes)

    def _learn(self, raw: bytes) -> bool:
        # Whether these ports are canonical depends on the scheme.
        if raw.endswith((b":80", b":443")):
            return False
        host = read_host(raw, "http")
        if host.is_invalid or host.is_misspelled:
            return False
        for rules in self._rulesets:
            for _, _, fires in rules.host_checks:
                if fires(host, rules.allowed_hosts):
                    return False
        if len(self.hosts) >= _MAX_HOSTS:
            self.hosts.clear()
        self.hosts.add(raw)
        return True
