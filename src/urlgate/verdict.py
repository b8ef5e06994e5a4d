"""What urlgate says about a request."""

from dataclasses import dataclass
from typing import Literal, NoReturn

Outcome = Literal["pass", "rewrite", "redirect", "reject"]
Action = Literal["allow", "report", "fix", "redirect", "reject"]
Preset = Literal["default", "strict", "cache"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """One rule that fired. `offset` points into `Verdict.original`; it is None for the host."""

    rule: str
    action: Action
    offset: int | None
    message: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    """The result of judging one request.

    `host`, `target`, `url`, `path` and `segments` describe what the app is handed. On a redirect
    they describe the destination, and on a refusal they are empty.
    """

    outcome: Outcome
    enforced_outcome: Outcome
    status: int | None
    rule: str | None
    location: str | None
    host: str
    target: str
    url: str
    path: str
    segments: tuple[str, ...]
    findings: tuple[Finding, ...]
    original: bytes

    def __bool__(self) -> NoReturn:
        raise TypeError("a Verdict is neither true nor false: compare its `outcome`")
