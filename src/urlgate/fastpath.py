"""Recognises requests on which no rule fires, without running the rules.

It may turn away any request, which then takes the full path. It must never admit one that has a
finding: a property test compares the two.

A path is judged by its shape, which `bytes.translate` gives in half the time of a regular
expression: "/" for a slash or a dot, "a" for what no rule minds, and "!" for the rest. So "//" in
a shape covers empty segments, dot segments and traversal alike.
"""

import re
from collections.abc import Sequence

from .escapes import ASCII, PCHAR, QUERY_CHARS, UNRESERVED, decode, escapes_of, to_text
from .host_header import read_host
from .ruleset import Ruleset
from .segments import FOLDS
from .unicode import BECOMES_ASCII, INVISIBLE, NOT_UTF8, is_nfc

_MAX_HOSTS = 1024
_SLASH = ord("/")


def _shape_table(ordinary: bytes, *, colon: bytes) -> bytes:
    table = bytearray(b"a"[0] if byte in ordinary else b"!"[0] for byte in range(0x100))
    table[ord("/")] = table[ord(".")] = _SLASH
    table[ord(":")] = ord(colon)
    return bytes(table)


_UNESCAPED_SHAPE = _shape_table(PCHAR.replace(b";", b""), colon=b"!")
_DECODED_SHAPE = _shape_table(bytes(range(0x20, 0x100)).translate(None, b"%;\\\x7f"), colon=b":")

_PATH_CHARS = PCHAR + b"/%"
_ODD_PATH_ESCAPE = re.compile(rb"%(?!20|[89A-F][0-9A-F])").search
_ODD_TEXT = re.compile(f"[{INVISIBLE}{FOLDS}{NOT_UTF8}{''.join(BECOMES_ASCII)}]").search

# Escapes of ASCII that no rule minds: not NUL, not "%" and nothing unreserved.
_QUERY_ESCAPES = escapes_of(ASCII.translate(None, UNRESERVED + b"\0%"))
_QUERY_RUN = b"[%s]*+" % re.escape(QUERY_CHARS.replace(b".", b""))
_ASCII_QUERY = re.compile(
    rb"%s(?:(?:\.(?!\.)|%s)%s)*" % (_QUERY_RUN, _QUERY_ESCAPES, _QUERY_RUN)
).fullmatch
_NON_ASCII_ESCAPES = re.compile(rb"%[89A-F][0-9A-F](?:%[89A-F][0-9A-F])*")


def harmless_path(raw: bytes) -> str | None:
    """The decoded path, if no hazard is in it. It may still be misspelled."""
    decoded = decode(raw)
    shape = decoded.translate(_DECODED_SHAPE).decode()
    if "!" in shape or "//" in shape or (":" in shape and "/a:" in shape):
        return None
    if decoded.count(_SLASH) != raw.count(_SLASH):
        return None
    text = to_text(decoded)
    return text if text.isascii() or not _ODD_TEXT(text) else None


def is_plain_query(raw: bytes) -> bool:
    """Whether no rule fires on the query, the optional spellings aside."""
    if _ASCII_QUERY(raw):
        return True
    if not _ASCII_QUERY(_NON_ASCII_ESCAPES.sub(b"x", raw)):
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
        # Hosts that were seen to be canonical and allowed.
        self.hosts: set[bytes] = set()

    def admit(self, host: bytes, path: bytes, query: bytes) -> str | None:
        """The decoded path if the request is canonical, else None."""
        if host not in self.hosts and not self._learn(host):
            return None
        if query:
            if len(path) + len(query) >= self._limit or not is_plain_query(query):
                return None
            for fix in self._optional_fixes:
                if fix(query) != query:
                    return None
        if not 0 < len(path) <= self._limit or path[0] != _SLASH:
            return None
        shape = path.translate(_UNESCAPED_SHAPE).decode()
        if "//" in shape:
            return None
        if "!" not in shape:
            return path.decode()
        if _ODD_PATH_ESCAPE(path) or path.translate(None, _PATH_CHARS):
            return None
        text = harmless_path(path)
        return text if text and is_nfc(text) else None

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
