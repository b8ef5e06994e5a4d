"""Seeded policies with every key, and requests as servers and outer middleware hand them on."""

import re
from random import Random
from urllib.parse import unquote_to_bytes

from tests.support import stacks
from tests.support.strategies import HOSTS, PIECES, PRESETS, STARTS, random_settings

_NAMES = "a b f next q blob %66 path[] e%CC%81 %C3%A9 sig gclid utm_source".split()
_MILD = [*"/ a b / .css . - %20 %C3%A9 : , + 1 %2F".split(), "\n"]
_PLAIN = "/a /b a .css - , + 1 = &f= &next=".split()
# The prefix that the server names, and what of it the client sends.
_MOUNTINGS = [
    *[("", "")] * 8,
    *[(prefix, prefix) for prefix in ("/app", "/app", "/lax", "/repos/a", "/app/")],
    *[(prefix, "") for prefix in ("/app", "/app", "/off", "/x/y", "//b.test", "/e\u0301")],
]
_HEADERS = [[], [], [], [("X-Hub-Signature", "1")], [("Origin", "http://A.test")]]
_MORE_KEYS = {
    "enforce": [False, False, True],
    "no_vary_search": [True],
    "check_uploads": [True],
    "offsite_redirects": [[], ["b.test"]],
    "signed_params": [["a"], []],
    "signed_headers": [["origin"], []],
}
# Lenient rules leave a policy no idle route, so these are as people write them.
_USUAL = [{"preset": preset} for preset in PRESETS] + [{"params": {"f": "file-path", "n*": "text"}}]


def settings_for(random):
    settings = random_settings(random, routes_odds=0.6)
    if random.random() < 0.4:
        for level in settings, *settings.get("routes", {}).values():
            level |= {"rules": {}, **random.choice(_USUAL)}
    if random.random() < 0.1:
        settings["redirect_status"] = 301
    routes = settings.get("routes", {})
    for level in settings, *routes.values():
        for key, values in _MORE_KEYS.items():
            if random.random() < 0.15:
                level[key] = random.choice(values)
    if routes and random.random() < 0.3:
        settings["routes"] = {f"/app{route}": keys for route, keys in routes.items()}
    return settings


def _target(random):
    pieces = random.choice([PIECES, PIECES, _MILD, _PLAIN, _PLAIN])

    def some(most):
        return "".join(random.choices(pieces, k=random.randint(0, most)))

    pairs = [f"{random.choice(_NAMES)}={some(3)}" for _ in range(random.choice([0, 0, 1, 2, 3]))]
    start = random.choice([*STARTS.split(), *["/"] * 20, "http://a.test/", "", "*"])
    return start + some(4) + "?" * bool(pairs) + "&".join(pairs)


def request_for(random):
    prefix, sent = random.choice(_MOUNTINGS)
    return {
        "target": (sent.rstrip("/") + _target(random)).encode("utf-8", "surrogateescape"),
        "host": random.choice(HOSTS) if random.random() < 0.3 else "a.test",
        "method": random.choice(["GET", "GET", "GET", "POST", "HEAD"]),
        "scheme": random.choice(["http", "https"]),
        "prefix": prefix,
        "headers": random.choice(_HEADERS),
        # How the server, or outer middleware, changes what was sent.
        "change": random.choice([None] * 10 + ["no raw path", "new path", "new query", "cheroot"]),
    }


def environ_for(request):
    options = {key: request[key] for key in ("method", "scheme", "prefix", "headers")}
    environ = stacks.environ_for(request["target"], request["host"], **options)
    if request["change"] == "no raw path":
        del environ["RAW_URI"]
    elif request["change"] == "new path":
        environ["PATH_INFO"] = "/tight" + environ["PATH_INFO"]
    elif request["change"] == "new query" and environ["QUERY_STRING"]:
        environ["QUERY_STRING"] = "a=%7e&" + environ["QUERY_STRING"]
    elif request["change"] == "cheroot":
        pieces = re.split(b"%2[Ff]", request["target"].partition(b"?")[0])
        path = b"%2F".join(map(unquote_to_bytes, pieces)).decode("latin-1")
        environ["PATH_INFO"] = path.removeprefix(environ["SCRIPT_NAME"])
    return environ


def trials(seed, policies, requests_each):
    random = Random(seed)
    return [
        (settings_for(random), [request_for(random) for _ in range(requests_each)])
        for _ in range(policies)
    ]
