"""What a policy says that parameters and paths are for."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, get_args

from .._syntax.segments import SKIPPED, Pattern, composed, unsplit_segments
from .._text.percent import PERCENT, decode, to_wire
from .files import is_file_name, is_file_path
from .patterns import Patterns
from .query import name_as_text

FileKind = Literal["file-name", "file-path"]
# Where two patterns are equally long, the earlier kind wins.
Kind = Literal[FileKind, "local-url", "text", "opaque"]

IS_FILE = {"file-name": is_file_name, "file-path": is_file_path}


class DeclaredParams:
    def __init__(self, kinds: Mapping[str, Kind]) -> None:
        self.kinds = frozenset(kinds.values())
        self._exact = {name: kind for name, kind in kinds.items() if "*" not in name}
        self._as_sent = {
            to_wire(name): kind for name, kind in self._exact.items() if "%" not in name
        }
        starred = sorted(
            kinds.keys() - self._exact.keys(),
            key=lambda pattern: (-len(pattern), get_args(Kind).index(kinds[pattern])),
        )
        self._starred = [(Patterns([pattern]).matches, kinds[pattern]) for pattern in starred]

    def kind_of(self, name: str) -> Kind | None:
        """An exact name wins, and then the longest pattern."""
        if name in self._exact:
            return self._exact[name]
        for matches, kind in self._starred:
            if matches(name):
                return kind
        return None

    def values_in(self, query: bytes) -> Iterator[tuple[bytes, Kind, bytes]]:
        """Each declared pair with a value: as sent, its kind, and what frameworks read."""
        for pair in dict.fromkeys(query.split(b"&")):
            name, _, value = pair.replace(b"+", b" ").partition(b"=")
            if value and (
                kind := self._as_sent.get(name) or self.kind_of(name_as_text(decode(name)))
            ):
                yield pair, kind, decode(value)


class DeclaredPath:
    """What lies beneath `route` is of `kind`, and each of the route's stars is a file name."""

    def __init__(self, route: Pattern, kind: FileKind) -> None:
        self._route = [name and composed(name) for name in route]
        self._is_file = IS_FILE[kind]

    def holds(self, raw_path: bytes) -> bool:
        """However a router lines the path up with the route."""
        segments = decode(raw_path).split(b"/")[1:]
        readings = [segments]
        if PERCENT in raw_path:
            readings.append(unsplit_segments(raw_path))
        if any(segment in SKIPPED for segment in segments[: len(self._route)]):
            readings.append(self._tidied(segments))
        return all(map(self._holds_in, readings))

    def _tidied(self, segments: list[bytes]) -> list[bytes]:
        """Without the empty and "." segments that come before the route's end."""
        kept = [index for index, segment in enumerate(segments) if segment not in SKIPPED]
        kept = kept[: len(self._route)]
        return [segments[index] for index in kept] + segments[max(kept, default=0) + 1 :]

    def _holds_in(self, segments: Sequence[bytes]) -> bool:
        pairs = [*zip(self._route, segments, strict=False)]
        if len(pairs) < len(self._route) or any(n and n != composed(s) for n, s in pairs):
            return True
        if not all(name or not segment or is_file_name(segment) for name, segment in pairs):
            return False
        rest = b"/".join(segments[len(pairs) :])
        return not rest or self._is_file(rest)
