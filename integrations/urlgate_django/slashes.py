"""`keep_slashes` for Django's resolver.

A changed `path_info` would show in the view, in redirects and in static files' names. So
`URLResolver.resolve` is wrapped, once the first request needs it, and only the matching sees a
stand-in for the slash. That covers `request.urlconf`, APPEND_SLASH and `i18n_patterns` too.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

from django.urls import Resolver404, URLResolver
from django.urls.converters import get_converters

from urlgate.adapter import Decision, HiddenSlashes

_judged_path: ContextVar[bytes | None] = ContextVar("urlgate.judged_path", default=None)
_being_matched: ContextVar[HiddenSlashes | None] = ContextVar("urlgate.hidden", default=None)


@contextmanager
def keeping_slashes(decision: Decision) -> Iterator[None]:
    # An outer urlgate may have asked for it, and this one may have fixed the path since.
    if not (decision.judged_path and (decision.keeps_slashes or _judged_path.get())):
        yield
        return
    _wrap_resolve()
    token = _judged_path.set(decision.judged_path)
    try:
        yield
    finally:
        _judged_path.reset(token)


@cache
def _wrap_resolve() -> None:
    original = URLResolver.resolve

    @wraps(original)
    def resolve(resolver: URLResolver, path: str) -> Any:
        judged_path = _judged_path.get()
        # An included resolver gets its part of a path that is hidden already.
        if judged_path is None or _being_matched.get():
            return original(resolver, path)
        _restore_for_converters(resolver)
        hidden = HiddenSlashes(str(path), judged_path)
        token = _being_matched.set(hidden)
        try:
            match: Any = original(resolver, hidden.path)
        except Resolver404 as error:
            error.args[0].update(_restored(hidden, error.args[0]))
            raise
        finally:
            _being_matched.reset(token)
        # The groups of a `re_path` pass through no converter.
        match.args = tuple(_restore(hidden, value) for value in match.args)
        match.kwargs = _restored(hidden, match.kwargs)
        match.captured_kwargs = _restored(hidden, match.captured_kwargs or {})
        return match

    URLResolver.resolve = resolve  # type: ignore[method-assign,assignment]


def _restore(hidden: HiddenSlashes | None, value: Any) -> Any:
    if hidden and isinstance(value, str) and hidden.stand_in in value:
        return hidden.restore(value)
    return value


def _restored(hidden: HiddenSlashes, values: dict[str, Any]) -> dict[str, Any]:
    return {name: _restore(hidden, value) for name, value in values.items()}


def _restore_for_converters(resolver: URLResolver) -> None:
    """A converter may look its value up, or take it apart."""
    # The app's own are registered as its URLconf is imported.
    resolver.url_patterns  # noqa: B018
    for converter in get_converters().values():
        if not isinstance(converter.to_python, _Restoring):
            converter.to_python = _Restoring(converter)  # type: ignore[method-assign]


class _Restoring:
    def __init__(self, converter: Any) -> None:
        self._to_python = converter.to_python

    def __call__(self, value: str) -> Any:
        return self._to_python(_restore(_being_matched.get(), value))
