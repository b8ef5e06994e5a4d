"""Reads a policy's settings from a TOML file."""

import os
import tomllib
from typing import Any

from .._text.bom import sniff_encoding
from .._text.unicode import BAD_UTF8
from ..errors import PolicyError


def read_settings(path: str | os.PathLike[str]) -> Any:
    """The file's `[tool.urlgate]` table if it has one, else its top level."""
    try:
        with open(path, "rb") as file:
            content = file.read()
    except OSError as error:
        raise PolicyError(f"cannot read the policy: {error.strerror}") from error
    try:
        document = tomllib.loads(_as_text(content))
    except tomllib.TOMLDecodeError as error:
        raise PolicyError(f"not valid TOML: {error}") from None
    tools = document.get("tool")
    if isinstance(tools, dict) and "urlgate" in tools:
        settings = tools["urlgate"]
    elif tools is not None or os.path.basename(path) == "pyproject.toml":
        raise PolicyError("there is no [tool.urlgate] table")
    else:
        settings = document
    # A comment in a legacy encoding does no harm; a host or route in one would be misread.
    if BAD_UTF8.search(_all_text(settings)):
        raise PolicyError("a setting has bytes that are not UTF-8; save the file as UTF-8")
    return settings


def _as_text(content: bytes) -> str:
    encoding = sniff_encoding(content[:512])
    try:
        text = content.decode(encoding, "surrogateescape" if encoding == "utf-8" else "strict")
    except UnicodeError:
        raise PolicyError(f"the file starts as {encoding.upper()} but is damaged") from None
    # A DOS editor may end the file with Ctrl-Z.
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def _all_text(value: object) -> str:
    if isinstance(value, dict):
        return "".join(map(_all_text, [*value, *value.values()]))
    return "".join(map(_all_text, value)) if isinstance(value, list) else str(value)
