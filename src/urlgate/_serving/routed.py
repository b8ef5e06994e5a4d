"""For middleware that runs after a router has taken parameters from the path."""

from typing import Any

from .._syntax.segments import composed
from .._text.percent import readable
from .._text.unicode import nfc_if_safe
from .readings import decode_twice
from .request import Request, Rewrite


def misses_parameters(request: Request, rewrite: Rewrite) -> bool:
    """Whether the fix does more to the path than NFC, where a parameter may have come from.

    Those that a mount or a host gave are out of a fix's way, since no fix changes the prefix.
    """
    if composed(request.path) in (composed(rewrite.path), composed(decode_twice(rewrite.raw_path))):
        return False
    untouched = readable(request.prefix + b" " + request.host)
    return not all(
        not value or (value in untouched and value[0] != "/" and value.strip("./"))
        for value in (request.path_params or {}).values()
        if isinstance(value, str)
    )


def fixed_parameters(request: Request, rewrite: Rewrite) -> dict[str, Any] | None:
    """The parameters in NFC, if the path was put into it."""
    before, after = request.prefix + request.path, rewrite.prefix + rewrite.path
    if composed(before) == before or composed(after) != after:
        return None
    return {
        name: nfc_if_safe(value) if isinstance(value, str) else value
        for name, value in (request.path_params or {}).items()
    }
