"""Finds the codec for a client's charset in a fixed table.

Python remembers every name that it is asked to look up, so a client's word must never reach
`bytes.decode`.
"""

import encodings
import re
from encodings.aliases import aliases
from functools import cache
from pkgutil import iter_modules

# Python has these codecs, but no client writes a form in one. The first two take quadratic time.
NO_CHARSETS = frozenset({"punycode", "idna", "unicode_escape", "raw_unicode_escape"})

_PUNCTUATION = re.compile(rb"[^a-z0-9]")


def codec_for(charset: bytes) -> str:
    """The codec that Python would take for this charset, or UTF-8 if it has none."""
    return _codecs().get(_letters_and_digits(charset), "utf_8")


def decoded(name: bytes, codec: str) -> str:
    """Decodes a file's name as Starlette does."""
    try:
        return name.decode(codec)
    except (ValueError, LookupError):
        return name.decode("latin-1")


@cache
def _codecs() -> dict[bytes, str]:
    names = {module.name: module.name for module in iter_modules(encodings.__path__)} | aliases
    return {_letters_and_digits(name.encode()): codec for name, codec in names.items()}


def _letters_and_digits(charset: bytes) -> bytes:
    """Python takes any run of punctuation in a codec's name for any other."""
    return _PUNCTUATION.sub(b"", charset.lower())
