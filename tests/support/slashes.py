"""What `keep_slashes` is to do with the routes of tests/apps/units.py."""

from urllib.parse import quote

NONCHARACTERS = "".join(map(chr, range(0xFDD0, 0xFDF0)))

# A target, and the handler's parameters, or None if no route is to match.
PARAMETERS = {
    "/units/kg%2Fs": {"unit": "kg/s"},
    "/units/kg%2fs?a=b%2Fc": {"unit": "kg/s"},
    "/units/kg/s": None,
    "/units%2Fkg": None,
    "/units/100%25": {"unit": "100%"},
    "/units/100%25%2Fs": {"unit": "100%/s"},
    "/units/kg%252Fs": {"unit": "kg%2Fs"},
    "/units/a%252Fb%2Fc": {"unit": "a%2Fb/c"},
    "/units/kg%2F": {"unit": "kg/"},
    "/units/e%CC%81%2F%E2%84%A6": {"unit": "e\u0301/\u2126"},
    "/units/a%EF%B7%90b": {"unit": "a\ufdd0b"},
    "/units/..%EF%B7%90a%2Fb": {"unit": "..\ufdd0a/b"},
    f"/units/{quote(NONCHARACTERS)}%2Fb": {"unit": f"{NONCHARACTERS}/b"},
    "/pairs/a%2Fb/to/c%2Fd%20e": {"unit": "a/b", "other": "c/d e"},
    "/dir/kg%2Fs/": {"unit": "kg/s"},
    "/files/a%2Fb/100%25": {"rest": "a/b/100%"},
    "/link/kg%2Fs": {"unit": "kg/s"},
    "/parts/kg%2Fs": {"unit": ["kg", "s"]},
    "/shops/a%2Fb/kg%2Fs": {"other": "a/b", "unit": "kg/s"},
}


def parameters(reply):
    assert reply.status in (200, 404), reply.body
    return reply.json()["params"] if reply.status == 200 else None
