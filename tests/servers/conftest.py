import pytest

from tests.servers.fleet import Fleet
from tests.servers.proxies import each_cache
from tests.support.processes import python, serving


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    with Fleet(tmp_path_factory.mktemp("servers")) as fleet:
        yield fleet


@pytest.fixture(scope="session")
def origin(tmp_path_factory):
    """The port of the app behind nginx and Varnish."""
    command = python("-m uvicorn tests.apps.origin:app --port {port} --lifespan off")
    with serving(command, tmp_path_factory.mktemp("origin") / "log") as running:
        yield running.port


@pytest.fixture(scope="module", params=each_cache)
def proxy(request, origin, tmp_path_factory):
    with request.param(origin, tmp_path_factory.mktemp("proxy")) as running:
        yield running.port
