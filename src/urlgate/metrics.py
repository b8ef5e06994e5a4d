"""Two ready `on_verdict` hooks, `prometheus` and `opentelemetry`, which count findings.

Each is made when it is first named, so that only its own library is needed, and a missing one
shows at start-up. Every label comes from the rule table, and none from the request.
"""

from collections.abc import Iterator
from functools import cache

from .adapter import Hook
from .verdict import Verdict

__all__ = ["opentelemetry", "prometheus"]

prometheus: Hook
opentelemetry: Hook

_DESCRIPTION = "Rules that fired, with the policy's action and what became of the request."


def _labels(verdict: Verdict) -> Iterator[dict[str, str]]:
    # Use the real outcome, so that in report-only mode nothing counts as refused.
    for finding in verdict.findings:
        yield {"rule": finding.rule, "action": finding.action, "outcome": verdict.outcome}


@cache
def _prometheus_hook() -> Hook:
    from prometheus_client import Counter

    counter = Counter("urlgate_findings_total", _DESCRIPTION, ["rule", "action", "outcome"])

    def prometheus(request: object, verdict: Verdict) -> None:
        for labels in _labels(verdict):
            counter.labels(**labels).inc()

    return prometheus


@cache
def _opentelemetry_hook() -> Hook:
    from opentelemetry.metrics import get_meter
    from opentelemetry.trace import get_current_span

    # OpenTelemetry hands the counter on to a provider that is set later.
    counter = get_meter("urlgate").create_counter("urlgate.findings", "{finding}", _DESCRIPTION)

    def opentelemetry(request: object, verdict: Verdict) -> None:
        for labels in _labels(verdict):
            counter.add(1, labels)
        if verdict.findings:
            rule = verdict.enforced_rule or verdict.rule or verdict.findings[0].rule
            get_current_span().set_attributes(
                {"urlgate.rule": rule, "urlgate.outcome": verdict.outcome}
            )

    return opentelemetry


_MAKERS = {"prometheus": _prometheus_hook, "opentelemetry": _opentelemetry_hook}


def __getattr__(name: str) -> Hook:
    if name not in _MAKERS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return _MAKERS[name]()
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{__name__}.{name} needs {error.name}: install the extra, urlgate[{name}]",
            name=error.name,
        ) from None
