"""What urlgate makes private stays out of real caches, whatever else the app tells them."""

import pytest

from benchmarks.caches import PLAIN_NGINX, PLAIN_VARNISH
from tests.servers.proxies import new_site, replying, start_nginx, start_varnish
from tests.support.wire import send

# Each leaves the query out of its key but forwards it, as a CDN that ignores tags does.
CACHES = {
    "nginx": (
        start_nginx,
        PLAIN_NGINX.replace(
            "proxy_cache_valid 200 10m;", "proxy_cache_valid any 10m; proxy_cache_key $host$uri;"
        ),
    ),
    "varnish": (
        start_varnish,
        PLAIN_VARNISH
        + r"""sub vcl_hash {
            hash_data(req.http.Host + regsub(req.url, "\?.*", ""));
            return (lookup);
        }""",
    ),
}
PRIVATE = "Cache-Control", "private"
NO_STORE = "Cache-Control", "no-store"
MAX_AGE = "Cache-Control", "max-age=60"
ACCEL = "X-Accel-Expires", "60"
SURROGATE = "Surrogate-Control", "max-age=60"
CDN = "CDN-Cache-Control", "max-age=60"


@pytest.fixture(scope="module", params=CACHES)
def cache(request, origin, tmp_path_factory):
    start, config = CACHES[request.param]
    with start(origin, tmp_path_factory.mktemp("cache"), config) as running:
        yield running.port


def visits(cache, guard, targets, reply):
    """The replies to visitors who come one after another to an empty cache."""
    site = new_site()
    return [send(cache, target, site, headers=[("X-Guard", guard), reply]) for target in targets]


def is_stored(cache, guard, *headers):
    first, second = visits(cache, guard, ["/me/x.css"] * 2, replying(200, *headers))
    return first.json()["rendering"] == second.json()["rendering"]


@pytest.mark.parametrize(
    "headers",
    [[ACCEL], [ACCEL, MAX_AGE], [MAX_AGE, ACCEL], [SURROGATE], [MAX_AGE, SURROGATE, CDN, ACCEL]],
    ids=str,
)
def test_a_page_named_like_a_stylesheet_is_not_stored(cache, headers):
    assert is_stored(cache, "none", *headers)
    assert not is_stored(cache, "guard", *headers)


@pytest.mark.parametrize(
    "headers",
    [[PRIVATE, ACCEL], [ACCEL, PRIVATE], [PRIVATE, SURROGATE], [ACCEL, NO_STORE, SURROGATE]],
    ids=str,
)
def test_a_private_page_is_not_stored_whatever_its_own_headers_say(cache, headers):
    assert not is_stored(cache, "guard", *headers)


@pytest.mark.parametrize("headers", [[ACCEL, MAX_AGE], [MAX_AGE, SURROGATE]], ids=str)
def test_a_hooks_answer_to_a_refusal_is_not_stored(cache, headers):
    first, second = visits(cache, "hook", ["/a/%252e%252e/b"] * 2, replying(404, *headers))
    assert first.json()["rendering"] != second.json()["rendering"]


def test_a_private_page_keeps_its_esi_directive(cache):
    esi = "Surrogate-Control", 'max-age=60, content="ESI/1.0"'
    assert not is_stored(cache, "guard", esi)
    (reply,) = visits(cache, "guard", ["/me/x.css"], replying(200, esi, CDN))
    assert 'content="ESI/1.0"' in reply.headers["Surrogate-Control"]
    assert "max-age" not in str(reply.headers)


@pytest.mark.parametrize(
    "headers",
    [[], [("Cache-Control", "public, s-maxage=60")], [ACCEL, MAX_AGE], [SURROGATE, CDN]],
    ids=str,
)
def test_no_cache_gives_one_visitors_tags_to_another(cache, headers):
    queries = ["?gclid=first", "?gclid=second", ""]
    targets = [f"/p{query}" for query in queries]
    moved = replying(301, ("Location", "/p/"), *headers)
    # Without urlgate, the last visitor gets the redirect that was made for the first.
    assert visits(cache, "none", targets, moved)[-1].json()["target"] == targets[0]
    locations = [reply.headers["Location"] for reply in visits(cache, "cache", targets, moved)]
    assert locations == [f"/p/{query}" for query in queries]
