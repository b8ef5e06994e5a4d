"""Writes the few kinds of TOML value that a policy has. The standard library only reads TOML."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+").fullmatch


def key_of(name: str) -> str:
    return name if _BARE_KEY(name) else value_of(name)


def value_of(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(value_of, value))}]"
    if isinstance(value, str):
        # ASCII only, so that it reads the same whatever the terminal and the shell do to it.
        return f'"{"".join(map(_character_of, value))}"'
    return str(value)


def _character_of(character: str) -> str:
    if character in '"\\':
        return "\\" + character
    if " " <= character <= "~":
        return character
    return f"\\u{ord(character):04X}" if character <= "\uffff" else f"\\U{ord(character):08X}"


def lines_of(table: Mapping[str, Any], notes: Mapping[str, str], lead: str = "") -> Iterator[str]:
    """A table's keys, with dotted ones for an inner table. `notes` has comments, by dotted key."""
    for key, value in table.items():
        dotted = lead + key_of(key)
        if isinstance(value, Mapping):
            yield from lines_of(value, notes, f"{dotted}.")
        else:
            if dotted in notes:
                yield f"# {notes[dotted]}"
            yield f"{dotted} = {value_of(value)}"
