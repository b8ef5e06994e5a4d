"""Between IRIs, which people read, and URIs, which are ASCII (RFC 3987, section 3)."""

import re
from collections.abc import Callable
from unicodedata import category

from .._rules.query import escape_raw_characters
from .._rules.spelling import unescape_unreserved
from .._syntax.authority import canonical_host, display_name, split_port
from .._syntax.dots import FOLDS
from .._text.idna import domain_to_ascii
from .._text.percent import (
    SUB_DELIMS,
    UNRESERVED,
    decode,
    escape_stray_percents,
    escaper,
    from_text,
    to_text,
)
from .encoding import decode_once, utf8

# [ [ scheme ":" ] "//" [ userinfo "@" ] host-and-port ] path-and-query [ "#" fragment ]
#                                                                    (RFC 3986, appendix B)
_REFERENCE = re.compile(
    r"(?:((?:[A-Za-z][A-Za-z0-9+.-]*+:)?//)(?:([^/?#]*)@)?([^/?#]*+))?([^#]*+)(?:#(.*))?", re.DOTALL
)
_NON_ASCII_ESCAPES = re.compile(r"(?:%[89A-Fa-f][0-9A-Fa-f])+")
# Besides the categories C and Z: fillers and other blanks, and what passes for a delimiter.
_MISLEADING = re.compile(
    rf"[{FOLDS}\u034f\u115f\u1160\u17b4\u17b5\u2044\u2215\u2800\u3164\uff03\uff05\uff1f\uffa0]"
)
_JOINERS = "\u200c\u200d"

_escape_userinfo = escaper(UNRESERVED + SUB_DELIMS + b":%")


def iri_to_uri(iri: str) -> str:
    """Punycode for the host and escapes for the rest. Existing escapes are kept."""
    return _convert(
        iri,
        lambda userinfo: escape_userinfo(utf8(userinfo)),
        _host_to_ascii,
        lambda text: escape_rest(utf8(text)),
    )


def uri_to_iri(uri: str) -> str:
    """The form to show people. What could mislead them, or change the meaning, stays encoded."""
    return _convert(uri, _for_people, _host_for_people, _for_people)


def escape_userinfo(wire: bytes) -> str:
    return _escape_userinfo(escape_stray_percents(wire)).decode()


def escape_rest(wire: bytes) -> str:
    return escape_raw_characters(wire).decode()


def _convert(
    reference: str,
    convert_userinfo: Callable[[str], str],
    convert_host: Callable[[str], str],
    convert_rest: Callable[[str], str],
) -> str:
    match = _REFERENCE.fullmatch(reference)
    assert match, "every string is a reference"
    lead, userinfo, authority, rest, fragment = match.groups()
    parts = [lead or ""]
    if userinfo is not None:
        parts += convert_userinfo(userinfo), "@"
    if authority:
        name = split_port(authority)[0]
        parts += convert_host(name), authority[len(name) :]
    parts.append(convert_rest(rest))
    if fragment is not None:
        parts += "#", convert_rest(fragment)
    return "".join(parts)


def _host_to_ascii(name: str) -> str:
    return canonical_host(name) if name.startswith("[") else domain_to_ascii(decode_once(name))


def _host_for_people(name: str) -> str:
    return display_name(_host_to_ascii(name))


def _for_people(text: str) -> str:
    return _NON_ASCII_ESCAPES.sub(_decode_harmless, unescape_unreserved(utf8(text)).decode())


def _decode_harmless(escapes: re.Match[str]) -> str:
    shown, start = [], 0
    for character in to_text(decode(escapes[0].encode())):
        end = start + 3 * len(from_text(character))
        hidden = category(character)[0] in "CZ" and character not in _JOINERS
        shown.append(escapes[0][start:end] if hidden or _MISLEADING.match(character) else character)
        start = end
    return "".join(shown)
