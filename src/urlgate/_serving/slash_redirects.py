"""Routers build their trailing-slash redirect from the decoded path, and so lose escapes."""

import re
from functools import partial

from .._syntax.segments import with_trailing_slash_toggled
from .._syntax.target import split_origin
from .._text.percent import FRAGILE, decode, escapes_of, to_wire
from .decision import Decision
from .readings import decode_but_slashes, decode_twice, respell
from .request import Request
from .responses import Headers

_FRAGILE_ESCAPE = re.compile(escapes_of(FRAGILE, either_case=True))


def mending_slash_redirects(
    decision: Decision, request: Request, status: int, path: bytes | None = None
) -> Decision:
    """The decision, with an amendment that puts the escapes back.

    `status` is that of the router's redirect. `path` is the decoded path that the router builds
    it from, if that may lack the prefix.
    """
    judged = decision.judged_path
    if not (judged and _FRAGILE_ESCAPE.search(judged)):
        return decision
    raw_path = judged if path is None else respell(path, judged)
    query = decision.rewrite.query if decision.rewrite else request.query
    mend = partial(_mended, decision.host or request.host, raw_path, query)

    def amend(its_status: int, headers: Headers) -> Headers:
        if its_status != status:
            return headers
        return [(name, mend(v) if name.lower() == "location" else v) for name, v in headers]

    return decision._replace(amendments=(*decision.amendments, amend))


def _mended(host: bytes, raw_path: bytes, query: bytes, location: str) -> str:
    origin, rest = split_origin(to_wire(location))
    if origin and host and not origin.endswith(b"//" + host):
        return location
    # The decoded path may have put a "?" of its own into the location, so count from the end.
    path = rest.rsplit(b"?", query.count(b"?") + 1)[0] if query else rest
    toggled = with_trailing_slash_toggled(raw_path)
    if decode(path) not in (decode(toggled), decode_twice(toggled), decode_but_slashes(toggled)):
        return location
    return (origin + toggled + rest[len(path) :]).decode()
