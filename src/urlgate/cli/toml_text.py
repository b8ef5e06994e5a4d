"""Writes the few kinds of TOML value that a policy has. The standard library only reads TOML."""

from collections.abc import Iterator, Mapping
from typing import Any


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
    """A table's keys, with dotted ones for an inner table. `notes` has the comments, by key."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from lines_of(value, notes, f"{lead}{key}.")
        else:
            if key in notes:
                yield f"# {notes[key]}"
            yield f"{lead}{key} = {value_of(value)}"
