"""The judge's working record of one request, and the `Verdict` that is made from it on demand."""

from collections.abc import Callable

from .._config.route import Ruleset
from .._rules.table import POSITION, RULES
from .._syntax.target import is_well_formed, join_target, split_target
from .._text.percent import decode, escape_all, escape_non_ascii, readable, to_wire
from ..verdict import Action, Finding, Outcome, Verdict
from .offsets import Offsets


class Judgement:
    """`host`, `path` and `query` are what the app is handed, the last two still escaped.

    `fired` maps each rule that fired to its action, in no order.
    """

    # Defaults on the class, so that a request pays only for what it changes.
    outcome: Outcome = "pass"
    enforced_outcome: Outcome = "pass"
    rule: str | None = None
    status: int | None = None
    host = ""
    host_changed = False
    signed = False
    judge_in_full: "Callable[[], Judgement] | None" = None
    _verdict: Verdict | None = None

    def __init__(
        self, original: bytes, scheme: str, rules: Ruleset, path: bytes, query: bytes
    ) -> None:
        self.original = original
        self.scheme = scheme
        self.rules = rules
        self.path = path
        self.query = query
        self.fired: dict[str, Action] = {}

    @property
    def target(self) -> bytes:
        return join_target(self.path, self.query)

    def first_with(self, action: Action) -> str:
        """The first rule, in table order, that demands `action`, or ""."""
        first = ""
        for code, demanded in self.fired.items():
            if demanded == action and (not first or POSITION[code] < POSITION[first]):
                first = code
        return first

    def refuse(self, rule: str) -> None:
        self.fired[rule] = "reject"
        self.outcome = self.enforced_outcome = "reject"
        self.rule, self.status = rule, RULES[rule].status
        self.host, self.path, self.query = "", b"", b""

    def url(self) -> str:
        """The cache key."""
        if self.outcome == "reject":
            return ""
        target = self.target
        url = escape_non_ascii(target).decode()
        if self.host:
            # A forwarding header can put anything into the scheme.
            url = f"{escape_all(to_wire(self.scheme)).decode()}://{self.host}{url}"
        if not (self.query.isascii() and is_well_formed(target, self.path)):
            # Only report-only mode hands these on, and their key must be no other request's.
            url += "#" + target.hex()
        return url

    def verdict(self) -> Verdict:
        if self._verdict is None:
            target = escape_non_ascii(self.target).decode()
            path = split_target(self.path)[1]
            self._verdict = Verdict(
                outcome=self.outcome,
                enforced_outcome=self.enforced_outcome,
                status=self.status,
                rule=self.rule,
                location=target if self.outcome == "redirect" else None,
                host=self.host,
                target=target,
                url=self.url(),
                path=readable(decode(path)),
                segments=tuple([readable(decode(raw)) for raw in path.split(b"/")[1:]]),
                findings=self._findings(),
                original=self.original,
            )
        return self._verdict

    def _findings(self) -> tuple[Finding, ...]:
        if not self.fired:
            return ()
        fired = self.judge_in_full().fired | self.fired if self.judge_in_full else self.fired
        offsets = Offsets(self.original, self.rules)
        return tuple(
            Finding(
                rule=code,
                action=fired[code],
                offset=offsets.of(code),
                message=f"{RULES[code].problem} {RULES[code].remedy}",
            )
            for code in sorted(fired, key=POSITION.__getitem__)
        )
