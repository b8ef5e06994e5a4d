"""Patterns for names, in which only `*` is special."""

import re
from collections.abc import Iterable


class Patterns:
    def __init__(self, patterns: Iterable[str], *, any_case: bool = False) -> None:
        self.written = tuple(patterns)
        flags = re.DOTALL | (re.IGNORECASE if any_case else re.NOFLAG)
        self.matches = re.compile(_any_of(map(_translate, self.written)), flags).fullmatch
        self._any_case = any_case
        clues = [max(re.split(r"[*\x80-\U0010ffff]", p), key=len) for p in self.written]
        self._find_clue = re.compile(
            _any_of(re.escape(clue.lower() if any_case else clue) for clue in clues)
        ).search

    def may_match_in(self, text: str) -> bool:
        """False only if no name inside `text` matches. It spares splitting most queries."""
        if not text.isascii():
            # NFC and Unicode's cases can make a name match that has no clue in it.
            return bool(self.written)
        return self._find_clue(text.lower() if self._any_case else text) is not None


def _any_of(expressions: Iterable[str]) -> str:
    return "|".join([*expressions] or ["(?!)"])


def _translate(pattern: str) -> str:
    first, *rest = map(re.escape, pattern.split("*"))
    if not rest:
        return first
    # Atomic groups keep the time linear, however many stars there are.
    return first + "".join(f"(?>.*?{part})" for part in rest[:-1]) + ".*" + rest[-1]
