"""Keeps the escapes that `get_full_path` would lose.

Django escapes the decoded path again, so `/a%2Fb` comes out as `/a/b`, and bytes that are not
UTF-8 get mixed up. The page cache's key, APPEND_SLASH and the login redirect are built on that.
"""

import re
from urllib.parse import unquote_to_bytes

from django.http import HttpRequest
from django.utils.encoding import iri_to_uri, repercent_broken_unicode

from urlgate.adapter import respell

# What a cache key tells apart and Django does not: "/" from %2F, "+" from %2B, ";" from %3B.
_LOST = re.compile(rb"%2[BbFf]|;")


def keep_escapes(request: HttpRequest, judged: bytes) -> None:
    if not _LOST.search(judged) and _decode_as_django(judged) == unquote_to_bytes(judged):
        return

    def spell(path: str, force_append_slash: bool) -> str:
        spelled = respell(path.encode("utf-8", "surrogatepass"), judged, _decode_as_django).decode()
        if force_append_slash and not path.endswith("/"):
            spelled += "/"
        query = iri_to_uri(request.META.get("QUERY_STRING", ""))
        return f"{spelled}?{query}" if query else spelled

    def get_full_path(force_append_slash: bool = False) -> str:
        return spell(request.path, force_append_slash)

    def get_full_path_info(force_append_slash: bool = False) -> str:
        return spell(request.path_info, force_append_slash)

    request.__dict__.update(get_full_path=get_full_path, get_full_path_info=get_full_path_info)


def _decode_as_django(raw: bytes) -> bytes:
    return repercent_broken_unicode(unquote_to_bytes(raw))
