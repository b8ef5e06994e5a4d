"""nginx and Varnish in front of tests/apps/origin.py, by default as the examples set them up."""

import itertools
import json
from collections import Counter

import pytest

from benchmarks import caches
from tests.support.needs import program
from tests.support.wire import send

# With each, some server or middleware takes the request to be for another URL.
FORGED = {
    "SCRIPT_NAME": "/products",
    "Daphne-Root-Path": "/products",
    "X-Forwarded-Prefix": "/products",
    "Forwarded": "host=other.test;proto=https",
    "X-Forwarded-Host": "other.test",
    "X-Forwarded-Port": "81",
    "X-Forwarded-Ssl": "on",
    "X-Forwarded-Protocol": "ssl",
}
_numbers = itertools.count()


def start_nginx(origin, folder, site=caches.NGINX_CONF):
    return caches.nginx_before(origin, program("nginx"), site, folder)


def start_varnish(origin, folder, vcl=caches.VARNISH_VCL):
    return caches.varnish_before(origin, program("varnishd"), vcl, folder)


# A fixture with these parameters is given the function that starts each cache.
each_cache = [pytest.param(start_nginx, id="nginx"), pytest.param(start_varnish, id="varnish")]


def new_site():
    """A host for which no cache has an entry yet."""
    return f"site{next(_numbers)}.test"


def counts(origin):
    return Counter(send(origin, "/counts").json())


def replying(status, *headers):
    """The request header that makes the origin answer so."""
    return "X-Reply", json.dumps([status, headers])
