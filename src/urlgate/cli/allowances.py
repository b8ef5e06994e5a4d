"""An exception to a policy, and the hosts and parameters of a request that one could name."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .._config.keys import TRACKING_PARAMS
from .._config.route import Ruleset
from .._judge.record import Judgement
from .._rules.host import read_host
from .._rules.patterns import Patterns
from .._rules.query import decoded_names, name_as_text
from .._syntax.target import scheme_and_authority, split_origin, split_target
from .._text.percent import decode
from .logs import Entry, entry_from_url

Table = dict[str, Any]

_MAX_NAME = 64
# Anything longer that comes without "=" may be a token.
_FLAG = re.compile(rb"[A-Za-z_-]{1,20}").fullmatch

is_tracking = Patterns(TRACKING_PARAMS).matches


class Allowance(NamedTuple):
    """One edit to a table of the policy.

    In `rules` and `params`, `name` is set to `value`. `allowed_hosts` and `keep_params` gain
    `name`, and `drop_params` loses the patterns that match it.
    """

    key: str
    name: str
    value: str = ""

    def applied_to(self, table: Table, top: Table) -> Table:
        if self.value:
            return {**table, self.key: {**table.get(self.key, {}), self.name: self.value}}
        items = table.get(self.key, top[self.key]) or ()
        if self.key == "drop_params":
            kept = [pattern for pattern in items if not Patterns([pattern]).matches(self.name)]
            return {**table, self.key: tuple(kept)}
        return {**table, self.key: tuple(dict.fromkeys([*items, self.name]))}

    def is_of_use_under(self, rules: Ruleset) -> bool:
        if self.key == "rules":
            return rules.actions[self.name] not in ("allow", self.value)
        if self.key == "allowed_hosts":
            # Where any host is allowed, a list would shut out the site's own.
            return not rules.host.allowed.allows_any or bool(rules.host.allowed.exact)
        if self.key == "keep_params":
            return bool(rules.dropped and rules.dropped.keeps_only_some)
        if self.key == "drop_params":
            return bool(rules.dropped and Patterns(rules.dropped.written).matches(self.name))
        return True


def can_be_named(param: str) -> bool:
    """A name with a star would be a pattern, and let in more than was meant."""
    return 0 < len(param) <= _MAX_NAME and param.isprintable() and "*" not in param


def host_name_of(entry: Entry) -> str:
    """Empty if the host is missing or invalid."""
    sent = entry.host or scheme_and_authority(split_origin(entry.target)[0])[1]
    return read_host(sent, entry.scheme).name


def redirect_target_of(result: Judgement) -> Entry | None:
    """Where the value that `unsafe-redirect` refused would lead, if that is a whole URL."""
    value = decode(result.blamed.get("unsafe-redirect", b"").partition(b"=")[2])
    return entry_from_url(b"http:" + value if value.startswith(b"//") else value)


def dropped_params(entry: Entry, all_rules: Iterable[Ruleset]) -> dict[str, bytes]:
    """The names that any of the routes drops, each with a pair as it was sent."""
    pairs = [*filter(None, split_target(entry.target)[2].split(b"&"))]
    named = dict(zip(map(name_as_text, decoded_names(pairs)), pairs, strict=True))
    lists = [rules.dropped for rules in all_rules if rules.dropped]
    return {name: pair for name, pair in named.items() if any(d.matches(name) for d in lists)}


def to_keep(name: str, pair: bytes) -> Iterator[Allowance]:
    if can_be_named(name) and (b"=" in pair or _FLAG(pair)):
        yield from (Allowance("keep_params", name), Allowance("drop_params", name))
