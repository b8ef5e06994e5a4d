"""`keep_slashes` for Werkzeug's router, and so for Flask's.

A changed `PATH_INFO` would show in `request.path` and in static files' names. So
`Map.bind_to_environ` is wrapped, once the first request needs it, and only the matching sees
a stand-in for the slash.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, partial, wraps
from typing import Any
from urllib.parse import quote
from wsgiref.types import WSGIEnvironment

from werkzeug.routing import BaseConverter, Map, MapAdapter, RequestRedirect, UnicodeConverter

from urlgate import encode_component
from urlgate.adapter import Decision, HiddenSlashes

_JUDGED_PATH = "urlgate.path_with_kept_slashes"
_being_matched: ContextVar[HiddenSlashes] = ContextVar("urlgate.hidden_slashes")


class SegmentConverter(UnicodeConverter):
    """`<segment:name>` matches as `<name>` does, and `url_for` writes a slash in it as `%2F`."""

    def to_url(self, value: Any) -> str:
        return encode_component(str(value), "segment", nfc=False)


def keep_slashes(environ: WSGIEnvironment, decision: Decision) -> None:
    # An outer urlgate may have asked for it, and this one may have fixed the path since.
    if decision.judged_path and (decision.keeps_slashes or _JUDGED_PATH in environ):
        environ[_JUDGED_PATH] = decision.judged_path
        _wrap_binding()


@cache
def _wrap_binding() -> None:
    original = Map.bind_to_environ

    @wraps(original)
    def bind_to_environ(url_map: Map, environ: Any, *args: Any, **kwargs: Any) -> MapAdapter:
        urls = original(url_map, environ, *args, **kwargs)
        if judged_path := getattr(environ, "environ", environ).get(_JUDGED_PATH):
            _restore_for_converters(url_map)
            hidden = HiddenSlashes(urls.path_info, judged_path)
            urls.match = partial(_match, urls, hidden)  # type: ignore[method-assign]
        return urls

    Map.bind_to_environ = bind_to_environ  # type: ignore[method-assign,assignment]


def _match(
    urls: MapAdapter, hidden: HiddenSlashes, path_info: str | None = None, *args: Any, **kwargs: Any
) -> Any:
    match: Callable[..., Any] = partial(type(urls).match, urls)
    if path_info not in (None, urls.path_info):
        return match(path_info, *args, **kwargs)
    token = _being_matched.set(hidden)
    try:
        return match(hidden.path, *args, **kwargs)
    except RequestRedirect as redirect:
        path, mark, query = redirect.new_url.partition("?")
        redirect.new_url = path.replace(quote(hidden.stand_in), "%2F") + mark + query
        raise
    finally:
        _being_matched.reset(token)


def _restore_for_converters(url_map: Map) -> None:
    """Each parameter passes through one, which may look it up or take it apart."""
    for rule in url_map.iter_rules():
        for converter in rule._converters.values():
            if not isinstance(converter.to_python, _Restoring):
                converter.to_python = _Restoring(converter)  # type: ignore[method-assign]


class _Restoring:
    def __init__(self, converter: BaseConverter) -> None:
        self._to_python = converter.to_python

    def __call__(self, value: str) -> Any:
        hidden = _being_matched.get(None)
        return self._to_python(hidden.restore(value) if hidden else value)
