"""Writing for a person. Text from a request or a log goes through `printable` first."""

import json
import os
import sys
from typing import TextIO

from .._text.percent import to_text

_COLOURS = {"pass": 32, "rewrite": 36, "fix": 36, "report": 35, "redirect": 33, "reject": 31}


class UsageError(Exception):
    """The user's mistake, which gets one line and exit status 2."""


def printable(value: str | bytes, limit: int | None = None) -> str:
    """Controls, invisible characters and bytes that are not UTF-8 come out as escapes."""
    text = value if isinstance(value, str) else to_text(value)
    if limit and len(text) > limit:
        text = text[:limit] + "..."
    return text if text.isprintable() else "".join(map(_printable_character, text))


def _printable_character(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) & 0xFF:02x}"
    return character if character.isprintable() else ascii(character)[1:-1]


def coloured(word: str, width: int = 0) -> str:
    """An outcome or an action, padded to `width`."""
    padding = " " * (width - len(word))
    wanted = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    if wanted and word in _COLOURS and os.environ.get("TERM") != "dumb":
        return f"\x1b[{_COLOURS[word]}m{word}\x1b[0m{padding}"
    return word + padding


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def complain(message: str) -> None:
    """With nowhere to complain, the work goes on and the exit status tells."""
    if sys.stderr is not None:
        try:
            print(f"urlgate: {printable(message)}", file=sys.stderr, flush=True)
        except OSError:
            abandon(sys.stderr)


def abandon(stream: TextIO) -> None:
    """Python would try to flush a broken stream once more on its way out, and exit with 120."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))
