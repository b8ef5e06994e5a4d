"""One logged request."""

import re
from enum import Enum, auto
from typing import NamedTuple

from .._syntax.authority import DEFAULT_PORTS

_URL = re.compile(rb"(https?|wss?)://(?:[^/?#]*@)?([^/?#]*+)([^#]*+)", re.IGNORECASE)

# A spreadsheet may have made a decimal of it, and some exports add the reason phrase.
_STATUS = re.compile(r"\s*+'?([1-9][0-9]{2})(?:[.,]0++)?(?: [A-Za-z(].*+)?\s*+")
_SAFE_METHODS = (None, "GET", "HEAD", "OPTIONS", "TRACE")  # RFC 9110, section 9.2.1


class Entry(NamedTuple):
    """`host`, `status` and `method` are None where the log does not have them."""

    target: bytes
    status: int | None = None
    host: bytes | None = None
    scheme: str = "http"
    header_names: tuple[str, ...] = ()
    method: str | None = None
    blind_spots: tuple[str, ...] = ()

    @property
    def worked(self) -> bool:
        """101 is an accepted websocket."""
        return self.status is not None and (self.status == 101 or 200 <= self.status < 400)

    @property
    def is_write(self) -> bool:
        return self.method not in _SAFE_METHODS


class NoRequest(Enum):
    """A line that was understood, and is no request: a comment, a header, a websocket's end."""

    SKIP = auto()


SKIP = NoRequest.SKIP

# What a reader makes of a line. None means that the line is not in that reader's format.
Reading = Entry | NoRequest | None


def entry_from_url(url: bytes) -> Entry | None:
    """The request that a client makes of a whole URL: no userinfo and no fragment."""
    match = _URL.match(url)
    if not match:
        return None
    target = match[3] if match[3][:1] == b"/" else b"/" + match[3]
    return Entry(target, None, match[2], match[1].decode().lower())


def entry_from_link(link: bytes) -> Entry | None:
    """A target or a whole URL."""
    return Entry(link) if link[:1] == b"/" or link == b"*" else entry_from_url(link)


def status_from(value: object) -> int | None:
    text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
    match = _STATUS.fullmatch(text)
    return int(match[1]) if match else None


def method_from(value: bytes | None) -> str | None:
    name = (value or b"").strip().upper()
    return name.decode() if name.replace(b"-", b"").isalpha() else None


def scheme_from(value: bytes | None) -> str:
    name = (value or b"").lower().decode("latin-1")
    return name if name in DEFAULT_PORTS else "http"
