"""Finds the parameters that seem to hold files or local URLs, and that the policy leaves out."""

import mimetypes
import re
from collections import Counter
from dataclasses import dataclass
from functools import cache, lru_cache

from .._judge.record import Judgement
from .._rules.declared import Kind
from .._rules.files import is_file_name, is_file_path
from .._rules.local_urls import Site, is_local_url
from .._rules.query import decoded_names, name_as_text
from .._syntax.target import split_target
from .._text.percent import decode
from .allowances import can_be_named, is_tracking
from .declared_names import DeclaredNames

MOST_SHOWN = 20
_MAX_NAMES = 4000
_MAX_PAIR = 4096

# Usual suffixes that `mimetypes` lacks in some versions of Python.
_MORE_SUFFIXES = (
    ".7z .bak .cfg .conf .docx .epub .flac .gz .ini .log .md .mkv .odp .ods .odt .ogg .php .pptx "
    ".rar .rst .rtf .sql .tgz .toml .webp .xlsx .yaml .yml"
)
_NAME_OF_A_FILE = re.compile(r"file|template|folder|dir(?:ectory)?$|path$", re.IGNORECASE).search
_STARTS_AS_A_URL = re.compile(rb"/|https?://", re.IGNORECASE).match

# The kind that a value looks like, if any, and the kinds under which it would pass.
_Shape = tuple[Kind | None, tuple[Kind, ...]]


@dataclass(frozen=True)
class Candidate:
    """`count` values look like `kind`, and to declare it would refuse `misfits` that worked."""

    param: str
    kind: Kind
    count: int
    misfits: int


class Undeclared:
    """It keeps counts, and never a value."""

    def __init__(self, declared: DeclaredNames) -> None:
        self._declared = declared
        self._seen: dict[str, Counter[_Shape]] = {}

    def add(self, result: Judgement) -> None:
        """Note a request that worked."""
        _, path, query = split_target(result.original)
        site = Site(result.host, result.scheme, result.rules.host.allowed)
        for pair in query.split(b"&"):
            found = _read(pair, site) if len(pair) <= _MAX_PAIR else None
            if found and not self._declared.has(found[0], path):
                self._count(*found)

    def _count(self, name: str, shape: _Shape) -> None:
        if name not in self._seen:
            if len(self._seen) == _MAX_NAMES:
                # Clients can make up names without end, so the least promising half goes.
                ranked = sorted(self._seen.items(), key=lambda item: _promise(item[1]))
                self._seen = dict(ranked[_MAX_NAMES // 2 :])
            self._seen[name] = Counter()
        self._seen[name][shape] += 1

    def candidates(self) -> list[Candidate]:
        """The most frequent first."""
        found = filter(None, (_candidate(name, shapes) for name, shapes in self._seen.items()))
        return sorted(found, key=lambda each: (-each.count, each.param))


@lru_cache(maxsize=1024)
def _read(pair: bytes, site: Site) -> tuple[str, _Shape] | None:
    name = name_as_text(decoded_names([pair])[0])
    value = decode(pair.partition(b"=")[2].replace(b"+", b" "))
    if not value or not can_be_named(name) or is_tracking(name):
        return None
    passes: dict[Kind, bool] = {
        "file-name": is_file_name(value),
        "file-path": is_file_path(value),
        "local-url": is_local_url(value, site),
    }
    look = _look_of(name, value)
    return name, (look if look and passes[look] else None, tuple(filter(passes.get, passes)))


def _look_of(name: str, value: bytes) -> Kind | None:
    if _STARTS_AS_A_URL(value):
        # An absolute path in "file" is no redirect, and no kind would pass it as a file.
        return None if "file" in name.lower() else "local-url"
    has_suffix = value[value.rfind(b".") :].lower() in _suffixes() and b"@" not in value
    if b"/" in value:
        return "file-path" if has_suffix or _NAME_OF_A_FILE(name) else None
    return "file-name" if has_suffix or (b"." in value and _NAME_OF_A_FILE(name)) else None


@cache
def _suffixes() -> frozenset[bytes]:
    # Python's own table, which unlike the system's has no ".com" or ".org".
    known = mimetypes.MimeTypes().types_map[True]
    return frozenset(suffix.encode() for suffix in (*known, *_MORE_SUFFIXES.split()))


def _promise(shapes: Counter[_Shape]) -> tuple[int, int]:
    return sum(count for (look, _), count in shapes.items() if look), shapes.total()


def _candidate(name: str, shapes: Counter[_Shape]) -> Candidate | None:
    looks: Counter[Kind | None] = Counter()
    for (look, _), count in shapes.items():
        looks[look] += count
    files, urls = looks["file-name"] + looks["file-path"], looks["local-url"]
    # People also type file names into a search box, now and then.
    if 2 * max(files, urls) < shapes.total():
        return None
    kind: Kind = "local-url" if urls > files else "file-path" if looks["file-path"] else "file-name"
    misfits = sum(count for (_, passes), count in shapes.items() if kind not in passes)
    return Candidate(name, kind, max(files, urls), misfits)
