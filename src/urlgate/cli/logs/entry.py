"""One logged request."""

import re
from typing import NamedTuple

from ..._syntax.authority import DEFAULT_PORTS

_URL = re.compile(rb"(https?|wss?)://(?:[^/?#]*@)?([^/?#]*+)([^#]*+)", re.IGNORECASE)


class Entry(NamedTuple):
    """`host` and `status` are None where the log does not have them."""

    target: bytes
    status: int | None = None
    host: bytes | None = None
    scheme: str = "http"
    header_names: tuple[str, ...] = ()

    @property
    def worked(self) -> bool:
        """101 is an accepted websocket."""
        return self.status is not None and (self.status == 101 or 200 <= self.status < 400)


def entry_from_url(url: bytes) -> Entry | None:
    """The request that a client makes of a whole URL: no userinfo and no fragment."""
    match = _URL.match(url)
    if not match:
        return None
    target = match[3] if match[3][:1] == b"/" else b"/" + match[3]
    return Entry(target, None, match[2], match[1].decode().lower())


def without_default_port(entry: Entry) -> Entry:
    port = b":%d" % DEFAULT_PORTS[entry.scheme]
    return entry._replace(host=entry.host and entry.host.removesuffix(port))


def status_from(value: object) -> int | None:
    text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
    return int(text[:3]) if re.fullmatch(r"[0-9]{3}(\.0)?", text) else None


def scheme_from(value: object) -> str:
    return value.lower() if isinstance(value, str) and value.lower() in DEFAULT_PORTS else "http"
