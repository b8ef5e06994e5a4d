"""The host rules in force on a route. Routes with the same ones share them."""

from collections.abc import Iterable
from typing import NamedTuple

from .._rules.host import AllowedHosts, read_host, spell_as_received
from .._rules.table import RULES
from .._syntax.authority import DEFAULT_PORTS
from ..verdict import Action

# Whether these are canonical depends on the scheme.
_DEFAULT_PORTS = tuple({b":%d" % port for port in DEFAULT_PORTS.values()})


class HostResult(NamedTuple):
    """The rules that fired, the host for the app, and whether that is not the one sent."""

    fired: dict[str, Action]
    host: str
    is_changed: bool


class HostRules:
    """It remembers at most `room` hosts."""

    def __init__(
        self, actions: Iterable[tuple[str, Action]], allowed: AllowedHosts, room: int
    ) -> None:
        self.allowed = allowed
        self._checks = [
            (code, action, fires)
            for code, action in actions
            if action != "allow" and (fires := RULES[code].host)
        ]
        self._respells = any(action == "fix" for _, action, _ in self._checks)
        self._room = room
        # Hosts that were seen to be canonical and allowed.
        self.clean: set[bytes] = set()

    def inspect(self, raw: bytes, scheme: str) -> HostResult:
        host = read_host(raw, scheme)
        fired: dict[str, Action] = {}
        for code, action, fires in self._checks:
            if fires(host, self.allowed):
                fired[code] = action
        if host.is_invalid or (host.is_misspelled and not self._respells):
            is_refused = "reject" in fired.values()
            return HostResult(fired, "" if is_refused else spell_as_received(raw).decode(), False)
        if not (fired or host.is_misspelled or raw.endswith(_DEFAULT_PORTS)):
            if len(self.clean) >= self._room:
                self.clean.clear()
            self.clean.add(raw)
        return HostResult(fired, host.canonical, host.is_misspelled)
