"""`keep_slashes` for Starlette's and FastAPI's routes.

Neither has a hook between its middleware and its routes, and a changed `scope["path"]` would show
in `request.url` and in static files' names. So the routes' `matches` is wrapped, once the first
request needs it. The scope keeps the real path, and convertors get real values.
"""

import re
import sys
from copy import copy
from functools import cache, wraps
from typing import Any, NamedTuple

from starlette.convertors import CONVERTOR_TYPES, StringConvertor
from starlette.routing import Match, Mount, Route, WebSocketRoute
from starlette.types import Scope

from urlgate import encode_component
from urlgate.adapter import Decision, HiddenSlashes

_JUDGED_PATH = "urlgate.path_with_kept_slashes"


class SegmentConvertor(StringConvertor):
    """`{name:segment}` matches as `{name}` does, and `url_for` escapes its value."""

    def to_string(self, value: str) -> str:
        return encode_component(str(value), "segment", nfc=False)


CONVERTOR_TYPES.setdefault("segment", SegmentConvertor())


def keep_slashes(scope: Scope, decision: Decision) -> None:
    # An outer urlgate may have asked for it, and this one may have fixed the path since.
    if decision.judged_path and (decision.keeps_slashes or _JUDGED_PATH in scope):
        scope[_JUDGED_PATH] = decision.judged_path
        for route_class in (Route, WebSocketRoute, Mount, *_fastapis_own_routes()):
            _wrap_matches(route_class)


def _fastapis_own_routes() -> list[type]:
    """Newer versions match an included router's routes with a class that is no `Route`."""
    found = getattr(sys.modules.get("fastapi.routing"), "_EffectiveRouteContext", None)
    return [found] if found else []


@cache
def _wrap_matches(route_class: Any) -> None:
    original = route_class.matches

    @wraps(original)
    def matches(route: Any, scope: Scope) -> Any:
        if _JUDGED_PATH in scope and isinstance(route.path_regex, re.Pattern):
            if _has_lost_a_slash(scope["path"], scope[_JUDGED_PATH]):
                return Match.NONE, {}
            route = copy(route)
            route.path_regex = _Pattern(route.path_regex, scope[_JUDGED_PATH])
        return original(route, scope)

    route_class.matches = matches


def _has_lost_a_slash(path: str, judged_path: bytes) -> bool:
    """To try a redirect, the router strips every trailing slash, even one that ends a name."""
    return not path.endswith("/") and judged_path.rstrip(b"/").upper().endswith(b"%2F")


class _Match(NamedTuple):
    groups: dict[str, str]

    def groupdict(self) -> dict[str, str]:
        return self.groups


class _Pattern(NamedTuple):
    """As much of a compiled pattern as a route uses."""

    pattern: re.Pattern[str]
    judged_path: bytes

    def match(self, path: str) -> _Match | None:
        hidden = HiddenSlashes(path, self.judged_path)
        if match := self.pattern.match(hidden.path):
            return _Match({k: v and hidden.restore(v) for k, v in match.groupdict().items()})
        return None
