"""What must be in a path or query for a rule to fire on it."""

import re
from collections.abc import Callable
from itertools import product
from string import hexdigits
from typing import NamedTuple

# The two digits of every escape, in every spelling.
ALL_ESCAPES = frozenset(map("".join, product(hexdigits, repeat=2)))
LOWER_CASE_ESCAPES = frozenset(digits for digits in ALL_ESCAPES if digits != digits.upper())


class Needs(NamedTuple):
    """The rule is run only on a component that has at least one of these.

    Naming too much costs only speed. `text` and `pairs` are looked for in the component decoded
    once, in which a query still has its `+` and `=`.
    """

    raw: bytes = b""  # bytes, as sent
    escapes: frozenset[str] = frozenset()  # the digits of escapes, as sent
    text: str = ""  # characters
    pairs: tuple[str, ...] = ()  # two ASCII characters in a row
    unless: Callable[[str], bool] | None = None  # non-ASCII text that fails this test
    # Where a sign is common in honest text: a pattern that ASCII text must have as well.
    confirmed_by: re.Pattern[str] | None = None


def escaped(characters: bytes) -> frozenset[str]:
    return frozenset(digits for digits in ALL_ESCAPES if int(digits, 16) in characters)


def all_but(characters: bytes) -> bytes:
    return bytes(range(0x100)).translate(None, characters)
