import pytest

from tests.support.cases import CASES, case_id, summary, verdict_for


@pytest.mark.parametrize("case", CASES, ids=case_id)
def test_check_gives_each_case_its_expected_verdict(case):
    found = summary(verdict_for(case))
    assert {key: found[key] for key in case["expect"]} == case["expect"]
