"""Every case, through each middleware around a real app."""

import pytest

from tests.support import stacks
from tests.support.cases import CASES, summary, verdict_for


def can_be_served(case):
    """Other targets are for `check` alone, or need a real server to say what becomes of them."""
    return case["target"].startswith("/") and case["target"].isprintable()


@pytest.mark.parametrize("stack", stacks.STACKS)
def test_each_stack_gives_every_case_its_expected_result(stack):
    wrong = []
    for case in filter(can_be_served, CASES):
        reply = stacks.client(stack, case.get("policy"))(
            case["target"],
            case.get("host"),
            method=case.get("method", "GET"),
            scheme=case.get("scheme", "http"),
            headers=[("X-Hub-Signature", "1")] * case.get("signed", 0),
        )
        verdict = verdict_for(case)
        if verdict.status:
            got = reply.status, reply.rule or reply.headers["Location"]
            expected = verdict.status, verdict.location or verdict.rule
        else:
            got, expected = reply.status == 200 and reply.json()["verdict"], summary(verdict)
        if got != expected:
            wrong.append((case, got))
    assert wrong == []
