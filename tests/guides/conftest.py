import pytest


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """Samples read and write files where they run."""
    monkeypatch.chdir(tmp_path)
