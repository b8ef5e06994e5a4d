"""Keeps the escapes that `get_full_path` would lose.

Django escapes the decoded path again, so `/a%2Fb` comes out as `/a/b`, and bytes that are not
UTF-8 get mixed up. The page cache's key, APPEND_SLASH and the login redirect are built on that.
"""

import re
from functools import cache
from urllib.parse import unquote_to_bytes

from django.http import HttpRequest
from django.utils.encoding import iri_to_uri, repercent_broken_unicode

from urlgate.adapter import respell

# Spellings that a cache key must tell apart, and Django would merge:
# "/" from %2F, "+" from %2B, ";" from %3B.
_LOST = re.compile(rb"%2[BbFf]|;")


class _KeepsEscapes(HttpRequest):
    """Overrides by subclass: a function set on a request would tie its copies to the original."""

    urlgate_judged_path: bytes

    def get_full_path(self, force_append_slash: bool = False) -> str:
        return _spell(self, self.path, force_append_slash)

    def get_full_path_info(self, force_append_slash: bool = False) -> str:
        return _spell(self, self.path_info, force_append_slash)


def keep_escapes(request: HttpRequest, judged: bytes) -> None:
    if _LOST.search(judged) or _decode_as_django(judged) != unquote_to_bytes(judged):
        if not isinstance(request, _KeepsEscapes):
            base: type = type(request)
            request.__class__ = _keeping_escapes(base)
        request.__dict__["urlgate_judged_path"] = judged


@cache
def _keeping_escapes(base: type) -> type[HttpRequest]:
    bases = (_KeepsEscapes,) if base is HttpRequest else (_KeepsEscapes, base)
    return type(base.__name__, bases, {})


def _spell(request: _KeepsEscapes, path: str, force_append_slash: bool) -> str:
    wire = path.encode("utf-8", "surrogatepass")
    spelled = respell(wire, request.urlgate_judged_path, _decode_as_django).decode()
    if force_append_slash and not path.endswith("/"):
        spelled += "/"
    query = iri_to_uri(request.META.get("QUERY_STRING", ""))
    return f"{spelled}?{query}" if query else spelled


def _decode_as_django(raw: bytes) -> bytes:
    return repercent_broken_unicode(unquote_to_bytes(raw))
