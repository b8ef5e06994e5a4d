"""The checks of declared values, for those that come from a body or a header."""

import os
from typing import TYPE_CHECKING, Any, TypeVar, get_args, overload

from .._rules.files import FileKind, file_fault
from .._rules.local_urls import Site, local_url_fault
from .._rules.table import RULES
from .._text.percent import to_wire
from ..errors import RejectedError
from ..policy import Policy, config_of

if TYPE_CHECKING:
    from pathlib import Path

_Default = TypeVar("_Default")
_RAISE: Any = object()


def safe_join(
    directory: str | os.PathLike[str],
    *parts: str | os.PathLike[str] | None,
    kind: FileKind = "file-path",
) -> "Path":
    """Join each part, which must be of `kind`, to `directory`, or raise `RejectedError`.

    A part that is not text, as a missing field's None, is refused too. It reads no disk, and so
    does not see symbolic links.
    """
    # It takes longer to import than much of urlgate.
    from pathlib import Path

    if kind not in get_args(FileKind):
        raise ValueError(f"unknown kind {kind!r}; choose from {', '.join(get_args(FileKind))}")
    path = Path(directory)
    for part in parts:
        text = os.fspath(part) if isinstance(part, os.PathLike) else part
        if not isinstance(text, str):
            raise _refusal("unsafe-file", "it is missing, or is not text")
        if fault := file_fault(kind, to_wire(text)) or _fault_on_disk(text):
            raise _refusal("unsafe-file", fault)
        path /= text
    return path


@overload
def safe_redirect(
    url: str | None, *, host: str | None = ..., policy: Policy | None = ...
) -> str: ...
@overload
def safe_redirect(
    url: str | None, *, host: str | None = ..., policy: Policy | None = ..., default: _Default
) -> str | _Default: ...
def safe_redirect(
    url: str | None, *, host: str | None = None, policy: Policy | None = None, default: Any = _RAISE
) -> Any:
    """Return `url` unchanged if it is a `local-url`, or raise `RejectedError`.

    With a `default`, return that instead if `url` is unsafe, missing or empty. A whole URL must
    name `host`, which is the request's, or one of the policy's `allowed_hosts`.
    """
    site = Site(host or "", "", config_of(policy).top.host.allowed)
    fault = _url_fault(url, site)
    if default is not _RAISE and (fault or not url):
        return default
    if fault:
        raise _refusal("unsafe-redirect", fault)
    return url


def _url_fault(url: object, site: Site) -> str | None:
    if not isinstance(url, str):
        return "it is missing"
    try:
        wire = url.encode()
    except UnicodeEncodeError:
        return "it is not valid Unicode"
    return local_url_fault(wire, site)


def _fault_on_disk(name: str) -> str | None:
    try:
        os.fsencode(name)
    except UnicodeEncodeError:
        return "this system cannot write it as a file's name"
    return None


def _refusal(code: str, fault: str) -> RejectedError:
    error = RejectedError(code, RULES[code].problem)
    error.detail = fault
    return error
