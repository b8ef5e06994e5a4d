import pytest

from urlgate._serving.log_rate import flush_all


@pytest.fixture(autouse=True)
def _no_count_from_an_earlier_test():
    """Its timer would write "suppressed ... more" into this test's log."""
    flush_all()
