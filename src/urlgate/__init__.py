"""Request normalisation for Python web apps: one decode, no traversal, one spelling."""

from .errors import PolicyError, RejectedError
from .host import canonical_host, display_host
from .idna import domain_to_ascii
from .judge import check
from .policy import Policy
from .ruleset import TRACKING_PARAMS
from .verdict import Action, Finding, Outcome, Preset, Verdict

__all__ = [
    "TRACKING_PARAMS",
    "Action",
    "Finding",
    "Outcome",
    "Policy",
    "PolicyError",
    "Preset",
    "RejectedError",
    "Verdict",
    "canonical_host",
    "check",
    "display_host",
    "domain_to_ascii",
]
