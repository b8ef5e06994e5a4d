"""Recognises requests on which no rule fires, without running the rules.

It may turn away any request, which then takes the full path. It must never admit one that has a
finding: a property test compares the two.
"""

import re
from collections.abc import Sequence

from .escapes import ASCII, PCHAR, QUERY_CHARS, UNRESERVED, decode, escapes_of, to_text
from .host_header import read_host
from .ruleset import Ruleset
from .segments import FOLDS
from .unicode import INVISIBLE, NOT_UTF8, is_nfc

_MAX_HOSTS = 1024

_SEGMENT_CHARS = PCHAR.replace(b";", b"")
# Segments that are not empty and start with neither a dot nor a drive.
_PLAIN_PATH = re.compile(rb"(?:/(?!\.|.:)[%s]++)+/?|/" % re.escape(_SEGMENT_CHARS)).fullmatch
_ODD_PATH_ESCAPE = re.compile(rb"%(?!20|[89A-F][0-9A-F])").search
_ODD_TEXT = re.compile(f"[{INVISIBLE}{FOLDS}{NOT_UTF8}]").search
_ESCAPES_AS_LETTERS = bytes.maketrans(b"%", b"x")

# Escapes of ASCII that no rule minds: not NUL, not "%" and nothing unreserved.
_QUERY_ESCAPES = escapes_of(ASCII.translate(None, UNRESERVED + b"\0%"))
_QUERY_RUN = b"[%s]*+" % re.escape(QUERY_CHARS.replace(b".", b""))
_ASCII_QUERY = re.compile(
    rb"%s(?:(?:\.(?!\.)|%s)%s)*" % (_QUERY_RUN, _QUERY_ESCAPES, _QUERY_RUN)
).fullmatch
_NON_ASCII_ESCAPES = re.compile(rb"(?:%[89A-F][0-9A-F])+")


def plain_path(raw: bytes) -> str | None:
    """The decoded path, if no rule under any policy fires on it."""
    if _PLAIN_PATH(raw):
        return raw.decode()
    if _ODD_PATH_ESCAPE(raw) or not _PLAIN_PATH(raw.translate(_ESCAPES_AS_LETTERS)):
        return None
    text = to_text(decode(raw))
    return text if _is_plain_text(text) else None


def is_plain_query(raw: bytes) -> bool:
    """Whether no rule fires on the query, the optional spellings aside."""
    if _ASCII_QUERY(raw):
        return True
    if not _ASCII_QUERY(_NON_ASCII_ESCAPES.sub(b"x", raw)):
        return False
    return _is_plain_text(to_text(decode(raw)))


def _is_plain_text(text: str) -> bool:
    return not _ODD_TEXT(text) and is_nfc(text)


class FastPath:
    """Admits only what is canonical on every route, so it need not find the route."""

    def __init__(self, rulesets: Sequence[Ruleset], max_target_length: int) -> None:
        self._rulesets = rulesets
        self._limit = max_target_length
        self._hosts: set[bytes] = set()
        self._optional_fixes = {fix.apply for rules in rulesets for fix in rules.optional_spellings}

    def admit(self, host: bytes, path: bytes, query: bytes) -> str | None:
        """The decoded path if the request is canonical, else None."""
        if len(path) + len(query) >= self._limit:
            return None
        if host not in self._hosts and not self._learn(host):
            return None
        if query:
            if not is_plain_query(query):
                return None
            for fix in self._optional_fixes:
                if fix(query) != query:
                    return None
        return plain_path(path)

    def _learn(self, raw: bytes) -> bool:
        # Whether these ports are canonical depends on the scheme.
        if raw.endswith((b":80", b":443")):
            return False
        host = read_host(raw, "http")
        if host.is_invalid or host.is_misspelled:
            return False
        for rules in self._rulesets:
            for _, _, fires in rules.host_checks:
                if fires(host, rules.allowed_hosts):
                    return False
        if len(self._hosts) >= _MAX_HOSTS:
            self._hosts.clear()
        self._hosts.add(raw)
        return True
