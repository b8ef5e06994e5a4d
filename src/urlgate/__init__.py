"""Request normalisation for Python web apps: one decode, no traversal, one spelling."""

from .components import decode_once, encode_component
from .errors import PolicyError, RejectedError
from .host import canonical_host, display_host
from .idna import domain_to_ascii
from .iri import iri_to_uri, uri_to_iri
from .judge import check
from .policy import Policy
from .ruleset import TRACKING_PARAMS
from .urls import build_url, normalize_url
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
    "build_url",
    "canonical_host",
    "check",
    "decode_once",
    "display_host",
    "domain_to_ascii",
    "encode_component",
    "iri_to_uri",
    "normalize_url",
    "uri_to_iri",
]
