"""`audit --suggest`: the narrowest route exceptions that keep working traffic working."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from .._config.compiled import Rulebook
from .._rules.host import read_host
from .._rules.path import resolve_like_a_browser
from .._rules.table import RULES
from .._syntax.segments import tidy_segments
from .._syntax.target import scheme_and_authority, split_origin, split_target
from .._text.percent import PCHAR, escaper, from_text, to_text, to_wire
from ..policy import Policy, rulebook_of, settings_of
from .logs import Entry
from .route_cover import Route, RouteCover, covering
from .tally import judge_entry
from .terminal import counted
from .toml_text import lines_of, value_of

# What only an attack needs, whatever the app answered, and what no policy can allow.
NEVER_RELAXED = frozenset(
    {"traversal", "control-character", "query-nul", "query-hidden-traversal", "malformed-target"}
)

_MAX_DEPTH = 12
_MAX_HOSTS = 50
_MAX_LENGTH = 1 << 20

_escape_segment = escaper(PCHAR.replace(b"*", b""))


def route_segments(raw_path: bytes, most: int | None = None) -> Route:
    return tuple(map(to_text, tidy_segments(raw_path, most)))


class _Need(NamedTuple):
    """An exception for one rule, beneath one of the policy's own routes (None: the top level)."""

    base: Route | None
    rule: str
    host: str


class Suggestion:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._book = rulebook_of(policy).enforcing
        self._needs: dict[_Need, RouteCover] = {}
        self._hosts: set[str] = set()
        self._left_refused: Counter[str] = Counter()
        self._length = policy.max_target_length
        self._own_routes: dict[Route, dict[str, Any]] = {
            route_segments(to_wire(prefix)): table
            for prefix, table in settings_of(policy)["routes"].items()
        }
        self._relaxed = lru_cache(256)(self._compile_relaxed)

    def add(self, entry: Entry) -> None:
        """Note a request that the app served and that the policy refuses."""
        path = split_target(entry.target)[1]
        if self._book.top.fixes("traversal"):
            path = resolve_like_a_browser(path)
        base = (
            None
            if (own := self._book.rules_for(path).route) is None
            else route_segments(to_wire(own))
        )

        # One exception can bring out the need for another, so try until it passes.
        rules: frozenset[str] = frozenset()
        while (result := judge_entry(self._relaxed(base, rules), entry)).outcome == "reject":
            refusing = [code for code in RULES if result.fired.get(code) == "reject"]
            if stays := [code for code in refusing if code in NEVER_RELAXED or code == "too-long"]:
                self._left_refused[stays[0]] += 1
                return
            rules = rules.union(refusing)
        host = self._host_to_allow(entry) if "host-not-allowed" in rules else ""
        if host is None:
            self._left_refused["host-not-allowed"] += 1
            return

        self._length = max(self._length, len(entry.target), len(result.target))
        route = route_segments(path, max(_MAX_DEPTH, len(base or ())))
        if ".." in route:
            route = route[: route.index("..")]
        for code in sorted(rules):
            need = _Need(base, code, host if code == "host-not-allowed" else "")
            self._needs.setdefault(need, RouteCover(len(base or ()))).add(route)

    def _compile_relaxed(self, base: Route | None, rules: frozenset[str]) -> Rulebook:
        """One route's rules for every path, with `rules` only reported and a generous length."""
        table = {} if base is None else self._own_routes[base]
        actions = {**self._policy.rules, **table.get("rules", {}), **dict.fromkeys(rules, "report")}
        changes = {
            "rules": actions,
            "routes": {},
            "enforce": True,
            "max_target_length": _MAX_LENGTH,
        }
        return Rulebook(settings_of(self._policy) | table | changes)

    def _host_to_allow(self, entry: Entry) -> str | None:
        sent = entry.host or scheme_and_authority(split_origin(entry.target)[0])[1]
        name = read_host(sent, entry.scheme).name or "*"
        if len(self._hosts) < _MAX_HOSTS:
            self._hosts.add(name)
        return name if name in self._hosts else None

    def as_toml(self, summary: dict[str, Any]) -> str:
        settings, defaults = settings_of(self._policy), settings_of(Policy())
        routes = self._routes(settings)
        top = {key: value for key, value in settings.items() if value != defaults[key]}
        top = {"preset": settings["preset"], **top}
        top.pop("routes", None)
        notes = {}
        if self._length > self._policy.max_target_length:
            top["max_target_length"] = self._length
            notes["max_target_length"] = "Raised for the longest request that the app served."

        lines = [*self._heading(summary), "", *lines_of(top, notes)]
        for route, (table, notes) in sorted(routes.items()):
            lines.append("")
            if not route and notes:
                lines.append("# This route covers the whole site.")
            prefix = b"/" + b"/".join(_escape_segment(from_text(part)) for part in route)
            lines += f"[routes.{value_of(prefix.decode())}]", *lines_of(table, notes)
        return "\n".join(lines) + "\n"

    def _heading(self, summary: dict[str, Any]) -> Iterator[str]:
        broken = summary["breakage"]["count"]
        yield f"# Suggested by `urlgate audit` from {counted(summary['requests'], 'request')}."
        yield f"# The app answered {broken:,} with 2xx or 3xx that the audited policy refuses."
        if broken:
            yield "# Read each exception: an app may answer 200 to an attack too."
        if summary["unparsed"]:
            yield f"# Not read: {counted(summary['unparsed'], 'line')}."
        if summary["without_status"]:
            yield f"# Not considered, for lack of a status: {summary['without_status']:,}."
        for code, count in self._left_refused.items():
            yield f"# Still refused, with no exception offered: {count:,} under {code}."

    def _routes(
        self, settings: dict[str, Any]
    ) -> dict[Route, tuple[dict[str, Any], dict[str, str]]]:
        """Each route's table and its comments. No route inherits from another, so each is whole."""
        own = self._own_routes
        needs = {need: cover.compacted() for need, cover in self._needs.items()}
        bases: dict[Route, Route | None] = {route: route for route in own}
        bases |= {route: need.base for need, routes in needs.items() for route in routes}

        result = {}
        for route, base in bases.items():
            table = {} if base is None else dict(own[base])
            notes: dict[str, str] = {}
            for need, routes in needs.items():
                cover = covering(route, routes)
                if need.base != base or cover is None:
                    continue
                key = "allowed_hosts" if need.host else need.rule
                if need.host:
                    table[key] = [*table.get(key, settings[key]), need.host]
                else:
                    table["rules"] = {**table.get("rules", {}), need.rule: "report"}
                notes[key] = (
                    f"The app served {counted(routes[cover], 'such request')}."
                    if cover == route
                    else "As on the wider route, since routes do not inherit."
                )
            result[route] = table, notes
        return result
