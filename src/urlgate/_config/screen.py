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

_NON_ASCII_ESCAPES = frozenset(f"{byte:X}" for byte in range(0x80, 0x100))

# Says whether a rule fires on a component.
Test = Callable[[bytes], object]
Sign = TypeVar("Sign")


class Screen:
    """For one component. `unscreened` has the test of each rule that names no needs."""

    def __init__(self, needs: Mapping[str, Needs], unscreened: Mapping[Test, Suspects]) -> None:
        self._signs = _shared_signs(tuple(needs.items()))
        self._shape, self._has_odd_escape = self._signs.shape, self._signs.has_odd_escape
        self._unscreened = NONE.union(*unscreened.values())
        self._tests = tuple(unscreened)
        self.everyone: Suspects = self._unscreened.union(needs)

    def suspects(self, raw: bytes) -> Suspects:
        """Empty only if no rule fires, and the component may be handed on as it is."""
        # This takes half the time of a regular expression, and clears most requests.
        shape = raw.translate(self._shape).decode()
        if "!" in shape or "::" in shape or ("%" in shape and self._has_odd_escape(raw)):
            found = self._signs.found_in(raw, "!" in shape)
            if found:
                return found | self._unscreened if self._tests else found
        if self._tests:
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
        self._confirmations = {c: need.confirmed_by for c, need in needs if need.confirmed_by}
        self._by_escape = _rules_by_sign((c, map(str.encode, need.escapes)) for c, need in needs)

        self._other_bytes = bytes(range(0x100)).translate(None, bytes(self._by_byte))
        self._find_characters = re.compile(_one_of(self._by_character)).findall
        self._find_escapes = _escape_finder({digits.decode() for digits in self._by_escape})
        self.shape = bytes(map(self._shape_of, range(0x100)))
        plain = _digits(filter(self._is_plain_escape, ALL_ESCAPES))
        self.has_odd_escape = re.compile(f"%(?!{plain})".encode()).search

    def _is_plain_escape(self, digits: str) -> bool:
        """Whether neither the escape nor what it stands for can be part of a sign."""
        character = chr(int(digits, 16))
        if not character.isascii() or digits.encode() in self._by_escape:
            return False
        return character not in self._by_character and character not in "".join(self._by_pair)

    def _shape_of(self, byte: int) -> int:
        """A sign is "!", half of a pair is ":", a "%" stays, and all else is "a"."""
        character = chr(byte)
        if byte == PERCENT and byte not in self._by_byte:
            return byte
        if byte not in ASCII or byte in self._by_byte or character in self._by_character:
            return ord("!")
        return ord(":" if any(character in pair for pair in self._by_pair) else "a")

    def found_in(self, raw: bytes, has_raw_signs: bool) -> Suspects:
        found = NONE
        if has_raw_signs:
            for byte in set(raw.translate(None, self._other_bytes)):
                found |= self._by_byte[byte]
        if PERCENT in raw and (escapes := self._find_escapes(raw)):
            for digits in set(escapes):
                found |= self._by_escape[digits]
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
        else:
            for code, pattern in self._confirmations.items():
                if code in found and not pattern.search(text):
                    found -= {code}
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


def _escape_finder(wanted: set[str]) -> Callable[[bytes], list[bytes]]:
    """Lists the digits of the wanted escapes."""
    # Non-ASCII text has long runs of these, and this is the quickest way past them.
    usual = "(?![89A-F][0-9A-F])" if wanted.isdisjoint(_NON_ASCII_ESCAPES) else ""
    return re.compile(f"%{usual}({_digits(wanted)})".encode()).findall


def _digits(escapes: Iterable[str]) -> str:
    """A short pattern for these pairs of hex digits."""
    seconds: defaultdict[str, str] = defaultdict(str)
    for digits in sorted(escapes):
        seconds[digits[0]] += digits[1]
    firsts: defaultdict[str, str] = defaultdict(str)
    for first, second in seconds.items():
        firsts[second] += first
    return "|".join(f"[{first}][{second}]" for second, first in firsts.items()) or "(?!)"
