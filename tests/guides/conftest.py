import pytest

from tests.middleware.conftest import _no_count_from_an_earlier_test  # noqa: F401


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """Samples read and write files where they run."""
    monkeypatch.chdir(tmp_path)
