"""The `segment` converter: it matches as `str` does, and `reverse` writes its slashes as `%2F`."""

import secrets
from functools import cache, wraps
from typing import Any

from django.urls import URLResolver, converters

# `reverse` escapes what a converter gives it, "%" included. No real value has these letters.
_SLASH = secrets.token_hex(16)


class SegmentConverter:
    @property
    def regex(self) -> str:
        # Read when a route uses the converter, so that other apps keep Django's own `reverse`.
        _wrap_reverse()
        return converters.StringConverter.regex

    def to_python(self, value: str) -> str:
        return value

    def to_url(self, value: object) -> str:
        return str(value).replace("/", _SLASH)


@cache
def _wrap_reverse() -> None:
    original = URLResolver._reverse_with_prefix  # type: ignore[attr-defined]

    @wraps(original)
    def reverse(*args: Any, **kwargs: Any) -> Any:
        return original(*args, **kwargs).replace(_SLASH, "%2F")

    URLResolver._reverse_with_prefix = reverse  # type: ignore[attr-defined]


class _Defaults(dict[str, Any]):
    """Django refuses to register a name that is taken, and an app may have its own `segment`."""

    def __contains__(self, name: object) -> bool:
        return name != "segment" and super().__contains__(name)


def register_segment() -> None:
    defaults = {"segment": SegmentConverter(), **converters.DEFAULT_CONVERTERS}
    converters.DEFAULT_CONVERTERS = _Defaults(defaults)
    converters.get_converters.cache_clear()  # type: ignore[attr-defined]
