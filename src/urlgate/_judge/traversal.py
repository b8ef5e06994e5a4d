"""Settles traversal before the route is chosen, or `/public/../admin` would get laxer rules."""

from .._config.steps import FIXING
from .._rules.path import find_traversal, resolve_traversal
from .._syntax.decodes import Layers
from ..errors import NoSafeFixError
from ..verdict import Action


def settle_traversal(path: bytes, action: Action) -> tuple[bytes, Action | None]:
    """The path to go on with, and the action if the rule fired."""
    if action == "allow" or not find_traversal(Layers(path)):
        return path, None
    if action not in FIXING:
        return path, action
    try:
        resolved = resolve_traversal(path)
    except NoSafeFixError:
        return path, "reject"
    return (path, "reject") if find_traversal(Layers(resolved)) else (resolved, action)
