"""Logs findings: one bounded ASCII line each, with no query values, and at a bounded rate."""

import logging
from threading import Lock
from time import monotonic

from .._config.steps import FIXING
from .._judge.record import Judgement
from .._rules.table import RULES
from .._syntax.target import split_target
from .._text.percent import decode
from ..verdict import Action
from .request import Request

LINES_PER_SECOND = 10
_MAX_FIELD = 160

logger = logging.getLogger("urlgate")

_LEVELS = {
    "reject": logging.WARNING,
    "redirect": logging.INFO,
    "report": logging.INFO,
    "fallback": logging.INFO,
    "fix": logging.DEBUG,
}
# What was done, and what report-only mode says instead.
_VERBS = {
    "reject": ("refused", "would refuse"),
    "redirect": ("redirected", "would redirect"),
    "report": ("reported", "reported"),
    "fallback": ("reported", "reported"),
    "fix": ("fixed", "would fix"),
}
# A websocket has no method.
_READS = ("GET", "HEAD", "OPTIONS", None)
_ADVICE = "; it may reach another name than the one sent, which the preset 'guard' never allows"


class Log:
    def __init__(self) -> None:
        self._lock = Lock()
        self._second_ends = 0.0
        self._counts: dict[str, int] = {}
        self._levels_held_back: dict[str, int] = {}

    def findings(self, judgement: Judgement, request: Request) -> None:
        action = _strongest_action(judgement)
        is_renamed = request.method not in _READS and _renames(judgement)
        level = logging.WARNING if is_renamed else _LEVELS[action]
        if not logger.isEnabledFor(level):
            return
        rule = judgement.rule or judgement.first_with(action)
        verb, advice = _VERBS[action][not (judgement.rules.enforce or judgement.rule)], ""
        if is_renamed:
            rule = judgement.rule or _renaming_rule(judgement)
            verb, advice = "changed the path of a write", _ADVICE
        if self._is_within_rate(rule, level):
            path = split_target(judgement.original[:4096])[1].partition(b"#")[0]
            logger.log(
                level,
                "%s rule=%s method=%s host=%s path=%s%s",
                verb,
                rule,
                _quoted((request.method or "websocket").encode("utf-8", "replace")),
                _quoted(request.host),
                _quoted(path),
                advice,
            )

    def shows_fixes(self) -> bool:
        return logger.isEnabledFor(_LEVELS["fix"])

    def hook_failed(self, name: str) -> None:
        """Call this while handling the hook's exception."""
        if self._is_within_rate(name, logging.ERROR):
            logger.exception("the %s hook failed; the verdict stands", name)

    def _is_within_rate(self, subject: str, level: int) -> bool:
        now = monotonic()
        with self._lock:
            overdue = self._start_a_second(now) if now >= self._second_ends else ()
            count = self._counts[subject] = self._counts.get(subject, 0) + 1
            if count > LINES_PER_SECOND and level > self._levels_held_back.get(subject, 0):
                self._levels_held_back[subject] = level
        # Outside the lock, since a handler may block.
        for held_level, held_count, held_subject in overdue:
            logger.log(held_level, "suppressed %d more for %s", held_count, held_subject)
        return count <= LINES_PER_SECOND

    def _start_a_second(self, now: float) -> list[tuple[int, int, str]]:
        overdue = [
            (level, self._counts[subject] - LINES_PER_SECOND, subject)
            for subject, level in self._levels_held_back.items()
        ]
        self._second_ends, self._counts, self._levels_held_back = now + 1, {}, {}
        return overdue


def _strongest_action(judgement: Judgement) -> Action:
    actions = judgement.fired.values()
    if "reject" in actions:
        return "reject"
    if "redirect" in actions:
        return "redirect"
    if "report" in actions:
        return "report"
    return "fallback" if "fallback" in actions else "fix"


def _renames(judgement: Judgement) -> bool:
    """Whether a preset that respells names gives the app, or the client, another decoded path."""
    if judgement.outcome not in ("rewrite", "redirect"):
        return False
    if judgement.rules.preset in ("guard", "opaque") or not _renaming_rule(judgement):
        return False
    return decode(judgement.path) != decode(split_target(judgement.original)[1])


def _renaming_rule(judgement: Judgement) -> str:
    fixed = [code for code in RULES if judgement.fired.get(code) in FIXING]
    return next((code for code in fixed if RULES[code].changes_text and RULES[code].path), "")


def _quoted(value: bytes) -> str:
    text = repr(value[:_MAX_FIELD])[1:]
    if len(value) <= _MAX_FIELD and len(text) <= _MAX_FIELD + 2:
        return text
    return text[:_MAX_FIELD].rstrip("\\") + "..." + text[0]
