"""daphne takes the app's prefix from any client's Daphne-Root-Path header."""

import sys

from ..policy import Policy
from .log import logger


def prefix_warning(policy: Policy | None, *, uses_daphne: bool = False) -> str | None:
    """What to tell the user if daphne is in use, and a client could choose its own route."""
    if not (uses_daphne or "daphne.server" in sys.modules):
        return None
    if policy is None or not policy.routes or policy.allowed_prefixes is not None:
        return None
    return (
        "daphne lets any client set the app's prefix with the Daphne-Root-Path header, and so "
        "choose among the policy's routes. Set allowed_prefixes to the app's prefixes, or to [] "
        "if it has none."
    )


def warn_under_daphne(policy: Policy | None) -> None:
    if warning := prefix_warning(policy):
        logger.warning(warning)
