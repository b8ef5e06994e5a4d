"""Reads requests from access logs, and tells the format from each line."""

from .entry import Entry, entry_from_url
from .json_lines import read_json
from .text_lines import read_text
from .w3c import W3cFields

__all__ = ["Entry", "LogReader", "entry_from_url"]


class LogReader:
    """One for each file, since a W3C log's header describes the lines after it."""

    def __init__(self) -> None:
        self._fields: W3cFields | None = None

    def holds_no_request(self, line: bytes) -> bool:
        """Whether the line is blank, a comment or a directive."""
        line = line.strip()
        if line[:1] != b"#":
            return not line or line[:3] == b"// "
        if line[:8].lower() == b"#fields:":
            self._fields = W3cFields(line[8:])
        return True

    def read(self, line: bytes) -> Entry | None:
        line = line.strip()
        if self._fields and (entry := self._fields.read(line)):
            return entry
        return read_json(line) if line[:1] == b"{" else read_text(line)
