"""Tells which rules may fire on a path or query, in far less time than it takes to run them.

It knows no rule. It is built from what the active rules say that they need, and a rule that says
nothing is run on every request.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import TypeVar

from .._rules.needs import ALL_ESCAPES, Needs
from .._text.percent import ASCII, PERCENT, decode, to_text
from .._text.unicode import BECOMES_ASCII

# The codes of the rules that may fire.
Suspects = frozenset[str]

NONE: Suspects = frozenset()
# Stands among them for what no rule minds, but the judge or an adapter has to see.
UNUSUAL = ""

# Says whether a rule fires on a component.
Test = Callable[[bytes], object]
Sign = TypeVar("Sign")


class Screen:
    """`unscreened` has the test of each rule that names no needs, with that rule."""

    def __init__(self, needs: Mapping[str, Needs], unscreened: Mapping[Test, Suspects]) -> None:
        self._signs = _shared_signs(tuple(needs.items()))
        self._shape = self._signs.shape
        self._unscreened = NONE.union(*unscreened.values())
        self._tests = tuple(unscreened)
        self.everyone: Suspects = self._unscreened.union(needs)

    def suspects(self, raw: bytes) -> Suspects:
        """Empty only if no rule fires, and the component may be handed on as it is."""
        # This takes half the time of a regular expression, and clears most requests.
        shape = raw.translate(self._shape).decode()
        if ("!" in shape or "::" in shape) and (found := self._signs.found_in(raw)):
            return found | self._unscreened
        for fires in self._tests:
            if fires(raw):
                return self._unscreened
        return NONE


class _Signs:
    """The needs of some rules, turned round: from each sign to the rules that need it."""

    def __init__(self, needs: Iterable[tuple[str, Needs]]) -> None:
        needs = list(needs)
        self._by_byte = _rules_by_sign((code, need.raw) for code, need in needs)
        self._by_character = _rules_by_sign((code, need.text) for code, need in needs)
        # Hazards see these as the ASCII that NFC makes of them.
        self._by_character |= dict.fromkeys(BECOMES_ASCII, frozenset(dict(needs)))
        self._by_pair = _rules_by_sign((code, need.pairs) for code, need in needs)
        self._by_test = [(need.unless, {code}) for code, need in needs if need.unless]
        self._by_any_escape = frozenset(code for code, need in needs if need.escapes)

        self._other_bytes = bytes(range(0x100)).translate(None, bytes(self._by_byte))
        self._find_characters = re.compile(_one_of(self._by_character)).findall
        self._find_escape = _escape_finder({e for _, need in needs for e in need.escapes})
        self.shape = bytes(map(self._shape_of, range(0x100)))

    def _shape_of(self, byte: int) -> int:
        """A sign, or what may hide one, is "!". Half of a pair is ":", and all else is "a"."""
        character = chr(byte)
        if byte == PERCENT or byte not in ASCII:
            return ord("!")
        if byte in self._by_byte or character in self._by_character:
            return ord("!")
        return ord(":" if any(character in pair for pair in self._by_pair) else "a")

    def found_in(self, raw: bytes) -> Suspects:
        found = NONE
        if signs := raw.translate(None, self._other_bytes):
            for byte in set(signs):
                found |= self._by_byte[byte]
        if PERCENT in raw and self._find_escape(raw):
            found |= self._by_any_escape
        text = to_text(decode(raw))
        if characters := self._find_characters(text):
            for character in set(characters):
                found |= self._by_character[character]
        for pair in self._by_pair:
            if pair in text:
                found |= self._by_pair[pair]
        if not text.isascii():
            for passes, rules in self._by_test:
                if not passes(text):
                    found |= rules
        return found


# A thousand routes seldom have more than a few sets of active rules.
_shared_signs = lru_cache(maxsize=256)(_Signs)


def _rules_by_sign(signs: Iterable[tuple[str, Iterable[Sign]]]) -> dict[Sign, Suspects]:
    rules: defaultdict[Sign, Suspects] = defaultdict(frozenset)
    for code, its_signs in signs:
        for sign in its_signs:
            rules[sign] |= {code}
    return dict(rules)


def _one_of(characters: Iterable[str]) -> str:
    return f"[{re.escape(''.join(sorted(characters)))}]"


def _escape_finder(wanted: set[str]) -> Callable[[bytes], object]:
    """Finds a "%" that starts none of the other escapes, which is the quicker way to ask."""
    seconds: defaultdict[str, str] = defaultdict(str)
    for digits in sorted(ALL_ESCAPES - wanted):
        seconds[digits[0]] += digits[1]
    firsts: defaultdict[str, str] = defaultdict(str)
    for first, second in seconds.items():
        firsts[second] += first
    # The largest group first: the escapes of non-ASCII text come in long runs.
    groups = sorted(firsts.items(), key=lambda group: -len(group[1]))
    others = "|".join(f"[{first}][{second}]" for second, first in groups) or "(?!)"
    return re.compile(f"%(?!{others})".encode()).search
