"""The examples in examples/caching, with the real Redis, nginx and Varnish."""

import itertools
import re
from random import Random
from urllib.parse import parse_qsl

import pytest
from redis import Redis

from benchmarks import caches, hit_rates
from tests.servers.proxies import counts, each_cache, start_nginx, start_varnish
from tests.support.needs import program
from tests.support.processes import ROOT, python, serving
from tests.support.wire import send
from urlgate import Policy, check

# One page, as campaigns and careless links ask for it.
TAGGED = [
    ("/caf%C3%A9/@me?a=1&b=x%20y", "a.test"),
    ("/caf%C3%A9/@me?a=1&b=x%20y&fbclid=1", "A.test"),
    ("/caf%C3%A9/@me?a=1&utm_id=2&b=x%20y", "a.test."),
    ("/caf%C3%A9/@me?utm_source=feed&a=1&b=x%20y&gclid=7", "a.test:80"),
    ("/caf%C3%A9//./@me?a=1&b=x%20y&gclid=8", "a.test"),
]
DIFFERENT = [
    *(
        (target, "a.test")
        for target in ["/a/b", "/a%2Fb", "/a/b/", "/A/b", "/a+b", "/a%2Bb", "/a%20b", "/a%2520b"]
    ),
    *((target, "a.test") for target in "/a;b /a%3Bb /a%3Fb /a?b /a?b= /a?b=1+2 /a?b=1%2B2".split()),
    *((target, "a.test") for target in ["/a?s=1&s=2", "/a?s=2&s=1", "/a?s=1%26s%3D2", "/a?s=%FE"]),
    ("/a?s=%FF", "a.test"),
    ("/a/b", "b.test"),
]


def fetch(port, target, host="a.test", headers=()):
    """Follows one redirect. A second would be a loop."""
    reply = send(port, target, host, headers=headers)
    if reply.status == 308:
        reply = send(port, reply.headers["Location"], host, headers=headers)
    assert reply.status != 308
    return reply


def bodies(port, requests):
    replies = [fetch(port, *request) for request in requests]
    assert {reply.status for reply in replies} == {200}
    return [reply.body for reply in replies]


@pytest.fixture(scope="module")
def redis_url(tmp_path_factory):
    with caches.redis(program("redis-server"), tmp_path_factory.mktemp("redis")) as redis:
        yield f"redis://127.0.0.1:{redis.port}"


every_page_cache = pytest.mark.parametrize(
    "command", caches.PAGE_CACHES.values(), ids=caches.PAGE_CACHES
)


@every_page_cache
def test_a_page_cache_has_one_entry_for_each_request(command, redis_url, tmp_path):
    with serving(python(command), tmp_path / "log", env={"REDIS_URL": redis_url}) as app:
        reordered = "/caf%C3%A9/@me?b=x%20y&&a=1", "a.test"
        assert len(set(bodies(app.port, [*TAGGED, reordered]))) == 1
        assert send(app.port, "/a?file=../secret").rule == "query-traversal"
        first = bodies(app.port, DIFFERENT)
        assert len(set(first)) == len(DIFFERENT)
        assert bodies(app.port, DIFFERENT) == first


def with_random_parameters(target, count):
    random = Random(1)
    path, _, kept = target.partition("?")
    for _ in range(count):
        extras = [f"{random.randbytes(4).hex()}={random.random()}" for _ in range(3)]
        # These would make a request signed, and so exempt, on a route without `keep_params`.
        extras += random.sample(["sig=1", "signature=2", "X-Amz-Signature=3", "s=4"], k=1)
        yield f"{path}?{'&'.join(random.sample([kept, *extras], k=5))}", "a.test"


@every_page_cache
def test_keep_params_leaves_one_entry_for_a_thousand_requests(command, redis_url, tmp_path):
    with (
        serving(python(command), tmp_path / "log", env={"REDIS_URL": redis_url}) as app,
        Redis.from_url(redis_url) as redis,
    ):

        def entries():
            # Beside each page, Django stores a list of the headers that it varies on.
            return sum(b"cache_header" not in key for key in set(redis.scan_iter()))

        redis.flushdb()
        assert len(set(bodies(app.port, with_random_parameters("/products?page=1", 1000)))) == 1
        assert entries() == 1
        bodies(app.port, with_random_parameters("/products?page=2", 20))
        assert entries() == 2
        bodies(app.port, with_random_parameters("/elsewhere?page=1", 20))
        assert entries() == 22


@pytest.fixture(params=each_cache)
def proxy(request, origin, tmp_path):
    with request.param(origin, tmp_path) as running:
        yield running.port


def test_a_shared_cache_converges_on_one_entry(proxy, origin):
    before = counts(origin)
    # The odd spellings first, so that a stored redirect would catch the canonical one.
    assert len(set(bodies(proxy, TAGGED[::-1] * 2))) == 1
    assert (counts(origin) - before)["rendered"] == 1


@pytest.mark.parametrize(
    ("start", "config"),
    [(start_nginx, caches.PLAIN_NGINX), (start_varnish, caches.PLAIN_VARNISH)],
    ids=["nginx", "varnish"],
)
def test_without_the_example_each_tag_is_a_miss(start, config, origin, tmp_path):
    with start(origin, tmp_path, config) as proxy:
        assert len(set(bodies(proxy.port, TAGGED))) == len(TAGGED)


def test_a_shared_cache_serves_four_visits_in_five(proxy):
    assert hit_rates.hit_rate(proxy) >= 0.8


def test_a_shared_cache_keeps_different_requests_apart(proxy, origin):
    before = counts(origin)
    assert len(set(bodies(proxy, DIFFERENT * 2))) == len(DIFFERENT)
    assert (counts(origin) - before)["rendered"] == len(DIFFERENT)


@pytest.mark.parametrize(("target", "status"), [("/a/%252e%252e/b", 400), ("/a//b", 308)])
def test_no_refusal_or_redirect_is_stored(proxy, origin, target, status):
    before = counts(origin)
    assert [send(proxy, target).status for _ in range(3)] == [status] * 3
    assert (counts(origin) - before)["arrived"] == 3


@pytest.mark.slow
def test_no_spelling_gets_past_nginx_to_a_denied_path(origin, tmp_path):
    leads = "/ // /./ /%2e/ /%2F /\\ /%5C /x/../ /x/%2e%2e/ /x/..%2F /x/..;/ /.;/ /x/%252e%252e/"
    names = "admin %61dmin %2561dmin ADMIN %EF%BD%81dmin ad%C2%ADmin %E2%84%AAeys %4Beys"
    tails = ["", "/", "/../x", "/%2e%2e/x", "/..%2Fx", "%2F..%2Fx", ";x", "%20", "%00", "?", "#"]
    targets = ["".join(parts) for parts in itertools.product(leads.split(), names.split(), tails)]

    def leaks(port, guard):
        # The guard is in the Host too, so that no guard is answered from another's entries.
        host, headers = f"{guard}.test", [("X-Guard", guard)]
        return [t for t in targets if fetch(port, t, host, headers).body == b"secret"]

    # No location of the example is at risk from NFC, so add one that is.
    site = caches.NGINX_CONF.replace("location / {", "location /Keys { deny all; } location / {")
    with start_nginx(origin, tmp_path, site) as proxy:
        assert "/admin/../x" in leaks(proxy.port, "none")
        assert (
            leaks(proxy.port, "default")
            == leaks(proxy.port, "cache")
            == leaks(proxy.port, "shared")
            == []
        )


@pytest.fixture
def stylesheet_cache(origin, tmp_path):
    """nginx as it is often set up: whatever ends in .css is stored."""
    site = """
        proxy_cache_path /var/cache/nginx/app keys_zone=static:1m;
        server {
            listen 127.0.0.1:8080;
            location / { proxy_pass http://127.0.0.1:8000; }
            location ~* \\.css$ {
                proxy_pass http://127.0.0.1:8000;
                proxy_cache static;
                proxy_cache_valid 200 10m;
            }
        }"""
    with start_nginx(origin, tmp_path, site) as running:
        yield running.port


@pytest.mark.parametrize(
    ("guard", "second_sees"), [("none", "first"), ("default", "first"), ("guard", "second")]
)
def test_guard_keeps_a_private_page_out_of_a_stylesheet_cache(stylesheet_cache, guard, second_sees):
    for tab in "x.css x.CSS x%2Ecss x.cs%73 x.css?v=1 ;x.css %3Fx.css %23x.css a%2Fx.css".split():
        pages = [
            send(stylesheet_cache, f"/account/{tab}", headers=[("X-Guard", guard), cookie]).body
            for cookie in [("Cookie", "user=first"), ("Cookie", "user=second")]
        ]
        assert pages == [b"the account of first", f"the account of {second_sees}".encode()], tab


@pytest.mark.parametrize("tab", ["x.css/.", "x.css/%2e", "x.css/y/..", "x.css#y"])
def test_no_other_ending_stores_a_private_page(stylesheet_cache, tab):
    for user in ("first", "second"):
        headers = [("X-Guard", "guard"), ("Cookie", f"user={user}")]
        reply = send(stylesheet_cache, f"/account/{tab}", headers=headers)
    assert b"first" not in reply.body


def test_a_real_stylesheet_is_still_cached(stylesheet_cache, origin):
    before = counts(origin)
    for _ in range(3):
        reply = send(stylesheet_cache, "/static/site.css", headers=[("X-Guard", "guard")])
        assert reply.body == b"p { color: green }"
    assert (counts(origin) - before)["styled"] == 1


def test_no_vary_search_merges_what_the_docs_say():
    """The draft compares queries as parsed forms, with U+FFFD for bad UTF-8."""
    page = (ROOT / "docs/caching.md").read_text(encoding="utf-8")
    pairs = re.findall(r"^\| `\?(.*?)` \| `\?(.*?)` \|", page, re.MULTILINE)
    assert len(pairs) == 3
    for pair in pairs:
        first, second = (parse_qsl(query, keep_blank_values=True) for query in pair)
        assert first == second
        assert len({check(f"/?{query}", policy=Policy(preset="cache")).url for query in pair}) == 2
