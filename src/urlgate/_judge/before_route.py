"""The rules that are settled before the route is chosen, or a request could pick laxer ones."""

from .._config.compiled import Rulebook
from .._config.steps import FIXING
from .._rules.path import find_traversal, resolve_traversal
from .._syntax.decodes import Layers
from ..errors import NoSafeFixError
from .on_route import Parts


def settle_prefix(book: Rulebook, parts: Parts) -> None:
    """For a prefix that is not in `allowed_prefixes`."""
    if (action := book.top.actions["prefix-not-allowed"]) != "allow":
        parts.fired["prefix-not-allowed"] = action


def settle_traversal(book: Rulebook, parts: Parts) -> None:
    action = book.top.actions["traversal"]
    if action == "allow" or not find_traversal(Layers(parts.path)):
        return
    if action in FIXING:
        if resolved := _resolved(book, parts.path):
            parts.path = resolved
        else:
            action = "reject"
    parts.fired["traversal"] = action


def _resolved(book: Rulebook, path: bytes) -> bytes | None:
    try:
        resolved = resolve_traversal(path)
    except NoSafeFixError:
        return None
    if book.rules_for(path).is_opaque_route or book.rules_for(resolved).is_opaque_route:
        # Such a route changes nothing, and never redirects.
        return None
    return None if find_traversal(Layers(resolved)) else resolved
