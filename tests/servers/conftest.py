import pytest

from tests.servers.fleet import Fleet


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    with Fleet(tmp_path_factory.mktemp("servers")) as fleet:
        yield fleet
