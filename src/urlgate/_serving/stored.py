"""Keeps what it takes to give the verdict, since most requests are never asked for theirs."""

from .._judge.record import Judgement
from ..verdict import Verdict
from .reconcile import judge_request
from .request import Store

# It holds the Verdict, or (rulebook, request, header_names). The last is None if no rule fired.
VERDICT_KEY = "urlgate.verdict"


def get_verdict(store: Store) -> Verdict:
    """The verdict on this request. Raises `RuntimeError` if urlgate did not run on it."""
    stored = store.get(VERDICT_KEY)
    if stored is None:
        raise RuntimeError("this request has no verdict: urlgate's middleware did not run on it")
    if isinstance(stored, Verdict):
        return stored
    book, request, header_names = stored
    verdict = store[VERDICT_KEY] = judge_request(book, request, store, header_names)[0].verdict()
    return verdict


def may_hold_findings(stored: object) -> bool:
    return not isinstance(stored, tuple) or stored[-1] is not None


def adds_nothing(inner: Judgement, outer: Verdict) -> bool:
    """Installed twice, only the outer instance knows what was sent, and what was fixed."""
    return (
        inner.outcome == "pass"
        and inner.fired.items() <= {(finding.rule, finding.action) for finding in outer.findings}
        and inner.url() == outer.url
    )
