"""The two changes that urlgate makes to an app's own response headers."""

import re
from collections.abc import Callable

from .._config.route import Ruleset
from .._judge.record import Judgement
from .._syntax.target import split_origin
from .._text.percent import decode, escape_all, escapes_of, to_wire
from .prefix import decode_but_slashes, decode_twice
from .responses import Headers

Amendment = Callable[[int, Headers], Headers]

# No-Vary-Search has no wildcards, so a pattern such as `utm_*` is tried on the usual names.
_CAMPAIGN_PARAMS = ("utm_source", "utm_medium", "utm_campaign", "utm_term", "utm_content", "utm_id")

# These mean something else once a decode and an encode have left them raw.
_FRAGILE_ESCAPE = re.compile(escapes_of(b"#%+/;?\\", either_case=True))


def no_vary_search_for(rules: Ruleset) -> str:
    """The header's value, or "" if these rules call for none."""
    if not (rules.no_vary_search and rules.enforce) or rules.keep_query:
        return ""
    parts = ["key-order"] if rules.fixes("query-order") else []
    if rules.fixes("dropped-param"):
        names = [*_CAMPAIGN_PARAMS, *(name for name in rules.drop_params if "*" not in name)]
        listed = [
            f'"{escape_all(to_wire(name)).decode()}"'
            for name in dict.fromkeys(names)
            if rules.is_dropped(name) and not rules.is_signed_param(name)
        ]
        if listed:
            parts.append(f"params=({' '.join(listed)})")
    return ", ".join(parts)


def add_no_vary_search(value: str, status: int, headers: Headers) -> Headers:
    if any(name.lower() == "no-vary-search" for name, _ in headers):
        return headers
    return [*headers, ("No-Vary-Search", value)]


def has_fragile_escapes(judgement: Judgement) -> bool:
    return judgement.rules.enforce and _FRAGILE_ESCAPE.search(judgement.path) is not None


def mend_slash_redirect(
    routers_status: int, judgement: Judgement, raw_path: bytes, status: int, headers: Headers
) -> Headers:
    """Routers build their trailing-slash redirect from the decoded path, and so lose escapes."""
    if status != routers_status:
        return headers
    return [
        (name, _mended(value, judgement, raw_path) if name.lower() == "location" else value)
        for name, value in headers
    ]


def _mended(location: str, judgement: Judgement, raw_path: bytes) -> str:
    origin, rest = split_origin(to_wire(location))
    if origin and judgement.host and not origin.endswith(b"//" + judgement.host.encode()):
        return location
    query = judgement.query
    # The decoded path may have put a "?" of its own into the location, so count from the end.
    path = rest.rsplit(b"?", query.count(b"?") + 1)[0] if query else rest
    toggled = raw_path.rstrip(b"/") if raw_path.endswith(b"/") else raw_path + b"/"
    if decode(path) not in (decode(toggled), decode_twice(toggled), decode_but_slashes(toggled)):
        return location
    return (origin + toggled + rest[len(path) :]).decode()
