"""Writes the few kinds of TOML value that a policy has. The standard library only reads TOML."""

import re
from collections.abc import Mapping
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


def values_by_key(table: Mapping[str, Any], lead: str = "") -> dict[str, str]:
    """Each value as TOML. The keys of an inner table are dotted."""
    values: dict[str, str] = {}
    for key, value in table.items():
        if isinstance(value, Mapping):
            values |= values_by_key(value, f"{lead}{key_of(key)}.")
        else:
            values[lead + key_of(key)] = value_of(value)
    return values


def lines_of(table: Mapping[str, Any]) -> list[str]:
    return [f"{key} = {value}" for key, value in values_by_key(table).items()]
