"""The W3C extended log format, as CloudFront and IIS write it."""

from ..._rules.path import escape_raw_characters
from ..._syntax.target import join_target
from ..._text.percent import escape_stray_percents, quote_path, unescaper
from . import blind_spots
from .entry import Entry, method_from, scheme_from, status_from

# CloudFront escapes these once more, "%" among them, so that %20 is logged as %2520. It escapes
# raw spaces and non-ASCII bytes too, which mean the same either way.
_undo_cloudfront = unescaper(b"%<>\"{}|\\^~[]`'")


class W3cFields:
    def __init__(self, names: list[str]) -> None:
        self._names = names
        self._is_cloudfront = any(name.startswith("x-edge-") for name in self._names)
        self._blind_spots: tuple[str, ...] = ()
        if "cs-uri-stem" in self._names:
            if not self._is_cloudfront:
                self._blind_spots += (blind_spots.IIS,)
            if "cs-uri-query" not in self._names:
                self._blind_spots += (blind_spots.NO_QUERY,)

    def read(self, line: bytes) -> Entry | None:
        values = line.split(b"\t") if b"\t" in line else line.split()
        if len(values) != len(self._names):
            return None
        return self.entry_of(dict(zip(self._names, values, strict=True)))

    def entry_of(self, values: dict[str, bytes]) -> Entry | None:
        fields = {name: value for name, value in values.items() if value != b"-"}
        target = self._target(fields)
        if target is None:
            return None
        # CloudFront's cs(Host) is the distribution's name, and not what the client sent.
        host = fields.get("x-host-header" if self._is_cloudfront else "cs-host")
        is_secure = fields.get("s-port") == b"443"
        scheme = scheme_from(
            "https" if is_secure else fields.get("cs-protocol", b"").decode("latin-1")
        )
        status, method = status_from(fields.get("sc-status")), method_from(fields.get("cs-method"))
        return Entry(target, status, host, scheme, (), method, self._blind_spots)

    def _target(self, fields: dict[str, bytes]) -> bytes | None:
        path, query = fields.get("cs-uri-stem"), fields.get("cs-uri-query", b"")
        if path is None:
            return fields.get("cs-uri")
        if path[:1] != b"/" and path != b"*":
            return None
        if self._is_cloudfront:
            return _undo_cloudfront(join_target(path, query))
        # IIS decodes the path. An escape in it was sent doubled, if IIS refused it for that with
        # 404.11; otherwise this writer does not decode.
        if (fields.get("sc-status"), fields.get("sc-substatus")) == (b"404", b"11"):
            return join_target(quote_path(path), query)
        return join_target(escape_raw_characters(escape_stray_percents(path)), query)
