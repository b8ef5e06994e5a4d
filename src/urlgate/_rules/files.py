"""Whether a value names a file inside the folder that it is joined to, on POSIX and on Windows."""

import re
import sys
from collections.abc import Callable

from .._syntax.decodes import MAX_DECODES
from .._syntax.dots import FOLDS_TO_DOT, FOLDS_TO_TWO_DOTS, SEPARATORS
from .._text.percent import decode, readable, to_text
from .._text.unicode import BAD_UTF8, CONTROLS

_MAX_NAME = 255
_MAX_PATH = 2048

# `ntpath` takes any character and a colon for a drive, and Windows drops trailing dots and spaces.
_NAME = re.compile(
    rf"(?!.:|[. {FOLDS_TO_DOT}{FOLDS_TO_TWO_DOTS}]*\Z)[^{SEPARATORS}{CONTROLS}]+"
).fullmatch
# Most paths, which need no closer look.
_PLAIN_PATH = re.compile(rb"(?:\w[\w .-]*+/?)++").fullmatch
# A colon starts a data stream, and a device's name counts with any extension.
_SPECIAL_ON_WINDOWS = re.compile(
    r":|\A(?:CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(?:COM|LPT)[0-9¹²³]) *(?:\.|\Z)", re.IGNORECASE
).search


def is_file_name(value: bytes) -> bool:
    """`value` has been decoded once, and is not empty."""
    return _holds_at_every_depth(_is_name, value)


def is_file_path(value: bytes) -> bool:
    if len(value) <= _MAX_NAME and _PLAIN_PATH(value) and not _on_windows():
        return True
    return _holds_at_every_depth(_is_path, value)


def _holds_at_every_depth(holds: Callable[[bytes], bool], value: bytes) -> bool:
    if not value.isascii() and BAD_UTF8.search(to_text(value)):
        return False
    for _ in range(MAX_DECODES):
        if not holds(value):
            return False
        value, before = decode(value), value
        if value == before:
            break
    return True


def _is_name(name: bytes) -> bool:
    text = readable(name)
    if len(name) > _MAX_NAME or not _NAME(text):
        return False
    return not (_on_windows() and _SPECIAL_ON_WINDOWS(text))


def _on_windows() -> bool:
    return sys.platform.startswith("win")


def _is_path(path: bytes) -> bool:
    if len(path) > _MAX_PATH:
        return False
    return all(name == b"." or _is_name(name) for name in path.removesuffix(b"/").split(b"/"))
