import pytest

from tests.support.cases import CASES, case_id, summary, verdict_for


@pytest.mark.parametrize("case", CASES, ids=case_id)
def test_case(case):
    found = summary(verdict_for(case))
    assert {key: found[key] for key in case["expect"]} == case["expect"]
