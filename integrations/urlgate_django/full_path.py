"""Keeps the escapes that `get_full_path` would lose.

Django escapes the decoded path again, so `/a%2Fb` comes out as `/a/b`, and bytes that are not
UTF-8 get mixed up. The page cache's key, APPEND_SLASH and the login redirect are built on that.
"""

import re

from django.http import HttpRequest
from django.utils.encoding import iri_to_uri, repercent_broken_unicode

from urlgate._judge.record import Judgement
from urlgate._serving.prefix import respell
from urlgate._syntax.target import join_target
from urlgate._text.percent import decode, to_text, to_wire
from urlgate._text.unicode import BAD_UTF8

# What a cache key tells apart and Django does not: "/" from %2F, "+" from %2B, ";" from %3B.
_LOST = re.compile(rb"%2[BbFf]|;")


def keep_escapes(request: HttpRequest, judgement: Judgement) -> None:
    if not judgement.rules.enforce:
        return
    if not (_LOST.search(judgement.path) or BAD_UTF8.search(to_text(decode(judgement.path)))):
        return

    def spell(path: str, force_append_slash: bool) -> str:
        raw = respell(to_wire(path), judgement.path, _decode_as_django)
        if force_append_slash and not path.endswith("/"):
            raw += b"/"
        query = iri_to_uri(request.META.get("QUERY_STRING", ""))
        return join_target(raw, query.encode()).decode()

    def get_full_path(force_append_slash: bool = False) -> str:
        return spell(request.path, force_append_slash)

    def get_full_path_info(force_append_slash: bool = False) -> str:
        return spell(request.path_info, force_append_slash)

    request.__dict__.update(get_full_path=get_full_path, get_full_path_info=get_full_path_info)


def _decode_as_django(raw: bytes) -> bytes:
    return repercent_broken_unicode(decode(raw))
