"""Whether a browser that is redirected to a value stays on the site (URL Standard, section 4.4)."""

import re
from typing import NamedTuple

from .._syntax.authority import canonical_host, split_port
from .._syntax.decodes import MAX_DECODES
from .._text.percent import decode, readable
from .._text.unicode import CONTROLS
from ..errors import RejectedError
from .host import AllowedHosts
from .path import resolve_like_a_browser

# [ scheme ":" ] [ "//" authority ] path, up to the query or fragment      (RFC 3986, appendix B)
_REFERENCE = re.compile(r"(?:([A-Za-z][A-Za-z0-9+.-]*+):)?(?://([^/?#]*+))?([^?#]*+)")
# One slash, and nothing that a decode or a browser would change, before a query with no control.
_PLAIN_PATH = re.compile(rb"(?:/[A-Za-z0-9_~-][A-Za-z0-9_~.-]*+)++/?(?:\?[ -~]*+)?").fullmatch
_CONTROL = re.compile(f"[{CONTROLS}]")
_SKIPPED_AT_THE_START = re.compile(rf"[{CONTROLS}\s]*+")
_AS_A_BROWSER_READS = str.maketrans("\\", "/", "\t\n\r")
# IDNA 2003, with which some frameworks write a Location, makes another name of these.
_DEVIATION = re.compile("[ßẞς\u200c\u200d]")
_TRAILING_DOT = re.compile(r"[.\u3002\uff0e\uff61](?::[0-9]*)?\Z")


class Site(NamedTuple):
    """The request's host and scheme, which are empty if unknown, and the site's other hosts."""

    host: str
    scheme: str
    allowed: AllowedHosts


def is_local_url(value: bytes, site: Site) -> bool:
    """`value` has been decoded once."""
    if _PLAIN_PATH(value):
        return True
    if not _is_plainly_local(readable(value), site):
        return False
    layers = {value}
    for _ in range(MAX_DECODES - 1):
        spellings = {each for layer in layers for each in (layer, layer.replace(b"+", b" "))}
        layers = {*map(decode, spellings)}
        if not all(layer == value or _stays(readable(layer), site) for layer in layers):
            return False
    return True


def _is_plainly_local(url: str, site: Site) -> bool:
    """Also for a handler that trims the URL, or keeps only its path."""
    reference = _split(url)
    if _CONTROL.search(url) or url[:1].isspace() or "\\" in reference[0]:
        return False
    scheme, authority, path = reference.groups()
    resolved = resolve_like_a_browser(("/" + path.removeprefix("/")).encode())
    return not resolved.startswith(b"//") and _names_the_site(scheme, authority, site)


def _stays(url: str, site: Site) -> bool:
    url = _SKIPPED_AT_THE_START.sub("", url, count=1).translate(_AS_A_BROWSER_READS)
    scheme, authority, _ = _split(url).groups()
    return _names_the_site(scheme, authority, site)


def _split(url: str) -> re.Match[str]:
    reference = _REFERENCE.match(url)
    assert reference, "every string starts with a reference"
    return reference


def _names_the_site(scheme: str | None, authority: str | None, site: Site) -> bool:
    if authority is None:
        return scheme is None
    if scheme and scheme.lower() not in ("http", "https"):
        return False
    # To a browser, a name with a trailing dot is another site.
    if _DEVIATION.search(authority) or (_TRAILING_DOT.search(authority) and authority != site.host):
        return False
    try:
        # It refuses userinfo too.
        named = canonical_host(authority, scheme=scheme or site.scheme)
        if site.allowed.names(split_port(named)[0]):
            return True
        return named == canonical_host(site.host, scheme=scheme or site.scheme)
    except RejectedError:
        return False
