"""Undoes what a program did to a target on its way into the log."""

import re
from contextlib import suppress

from ..._syntax.target import join_target
from ..._text.percent import PCHAR, UNRESERVED, escaper, quote_path

# nginx and AWS write \xHH. Apache and Django 6 do too, but for these. gunicorn writes only \".
_BACKSLASH_ESCAPE = re.compile(rb'\\(?:x([0-9A-Fa-f]{2})|(["\\bnrtv]))')
# Apache answers a raw control with 400. Under another status, \t is gunicorn's "CORP\tom".
_CONTROLS = {b"b": b"\b", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v"}
_HASH_ESCAPE = re.compile(rb"#([0-9A-F]{2})")
_C1_ESCAPE = re.compile(rb"\\(?:\\|x([89][0-9a-f]))")
_PARAMETER = re.compile(rb"[^=?/ ]++=")

_escape_iri_path = escaper(PCHAR + b"/%#")
_escape_iri_query = escaper(UNRESERVED + b"%&=+#")


def without_backslashes(text: bytes, *, with_controls: bool = False) -> bytes:
    def replacement(match: re.Match[bytes]) -> bytes:
        if match[1]:
            return bytes([int(match[1], 16)])
        if match[2] in _CONTROLS:
            return _CONTROLS[match[2]] if with_controls else match[0]
        return match[2]

    return _BACKSLASH_ESCAPE.sub(replacement, text) if b"\\" in text else text


def without_hashes(text: bytes) -> bytes:
    """HAProxy writes #HH (its configuration manual, section 8.6)."""
    return _HASH_ESCAPE.sub(lambda match: bytes([int(match[1], 16)]), text)


def without_mojibake(text: bytes) -> bytes:
    """WSGI servers read the target as Latin-1, and the log is UTF-8: "é" is logged as "Ã©"."""
    with suppress(UnicodeError):
        return text.decode().encode("latin-1").decode().encode()
    return text


def has_query(text: bytes) -> bool:
    """Whether its "?" starts parameters. Otherwise it may be a decoded %3F."""
    return b"#" not in text and bool(_PARAMETER.match(text.partition(b"?")[2]))


def from_decoded(text: bytes) -> bytes:
    """The plainest target that decodes to this path. A query after it was not decoded."""
    path, _, query = text.partition(b"?") if has_query(text) else (text, b"", b"")
    return join_target(quote_path(path), query) if path[:1] == b"/" else text


def from_iri(text: bytes) -> bytes:
    """Werkzeug decodes all but delimiters, and writes U+0080 to U+009F as \\xHH."""
    text = _C1_ESCAPE.sub(lambda m: chr(int(m[1], 16)).encode() if m[1] else m[0], text)
    path, _, query = without_mojibake(without_backslashes(text)).partition(b"?")
    return join_target(_escape_iri_path(path), _escape_iri_query(query))
