"""`urlgate explain`: the verdict on one URL, for a person."""

import os
import re
import unicodedata
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from .._rules.host import read_host
from .._syntax.decodes import MAX_DECODES
from .._text.lookalike import lookalike_labels, readable
from .._text.percent import decode, to_text
from .._toolkit.iri import escape_rest
from ..policy import Policy, rulebook_of
from ..verdict import Finding
from .logs import Entry, entry_from_url
from .tally import judge_entry
from .terminal import coloured, print_json, printable
from .toml_text import value_of

_ENCODED_AGAIN = re.compile(rb"(?:%(?:25)+[0-9A-Fa-f]{2})+")
_TIMES = {2: "twice", 3: "three times", 4: "four times"}
_CONTEXT = 60
_WIDTH = 200


def run(options: Namespace, policy: Policy) -> int:
    url = os.fsencode(options.url).strip(b" ")
    entry = entry_from_url(url) or Entry(url)
    book = rulebook_of(policy).enforcing
    result = judge_entry(book, entry)
    verdict = result.verdict()
    final = judge_entry(book, entry._replace(target=result.target)) if verdict.location else result
    route = result.rules.route
    name = read_host(entry.host or b"", entry.scheme).name

    report: dict[str, Any] = asdict(verdict) | {
        "original": to_text(verdict.original),
        "route": route,
        "handed": {key: getattr(final.verdict(), key) for key in ("host", "path", "target", "url")},
        "decodes": _decodes(verdict.original),
        "encoded_again": _encoded_again(verdict.original),
        "host_punycode": name,
        "host_unicode": ".".join(map(readable, name.split("."))),
        "foreign_letters": [line for label in lookalike_labels(name) for line in _foreign(label)],
    }
    for shown, finding in zip(report["findings"], verdict.findings, strict=True):
        shown["allow_with"] = _allow_with(finding, entry, name, route, policy)

    if options.json:
        print_json(report)
    else:
        print("\n".join(_lines(report, entry, policy)))
    return int(verdict.outcome == "reject")


def _decodes(raw: bytes) -> list[str]:
    layers: list[str] = []
    while len(layers) < MAX_DECODES and (decoded := decode(raw)) != raw:
        layers.append(to_text(raw := decoded))
    return layers


def _encoded_again(target: bytes) -> list[str]:
    sentences = []
    for run in dict.fromkeys(_ENCODED_AGAIN.findall(target)):
        layers = _decodes(run)
        what = "a space" if layers[-1] == " " else f"'{printable(layers[-1], _CONTEXT)}'"
        sentences.append(f"{printable(run, _CONTEXT)} was {what}, encoded {_TIMES[len(layers)]}")
    return sentences


def _foreign(label: str) -> list[str]:
    """The label's characters that are not in its main script, or all if it has only one."""
    text = readable(label)
    names = {c: unicodedata.name(c, "UNNAMED") for c in text if c not in "-_0123456789"}
    scripts = Counter(names[c].split()[0] for c in text if c in names)
    main = "LATIN" if "LATIN" in scripts else scripts.most_common(1)[0][0]
    foreign = [c for c, name in names.items() if not name.startswith(main)] or list(names)
    return [f"'{c}' in {text} is U+{ord(c):04X} {names[c]}" for c in foreign]


def _allow_with(
    finding: Finding, entry: Entry, host: str, route: str | None, policy: Policy
) -> str | None:
    """Lines of TOML for the policy file."""
    code = finding.rule
    if code == "malformed-target":
        return None
    if code == "too-long":
        return f"max_target_length = {len(escape_rest(entry.target))}"
    table = "" if route is None or code == "traversal" else f"routes.{value_of(route)}"
    if code == "host-not-allowed":
        allowed = policy.routes.get(route or "", {}).get("allowed_hosts", policy.allowed_hosts)
        line = f"allowed_hosts = {value_of([*allowed, host or '*'])}"
        return f"[{table}]\n{line}" if table else line
    return f'[{table}{"." if table else ""}rules]\n{code} = "allow"'


def _lines(report: dict[str, Any], entry: Entry, policy: Policy) -> Iterator[str]:
    status = f" ({report['status']}, {report['rule']})" if report["status"] else ""
    yield coloured(report["outcome"]) + status
    if not policy.enforce:
        yield "The policy only reports. This is what it will do once it enforces."
    if policy.allowed_hosts and entry.host is None:
        yield "The host rules did not run: give a whole URL for those."

    for finding in report["findings"]:
        yield f"\n{finding['rule']}: {coloured(finding['action'])}"
        if finding["offset"] is None:
            yield from _pointing_at(entry.host or b"", 0)
        else:
            yield from _pointing_at(entry.target, finding["offset"])
        yield f"  {finding['message']}"
        if finding["allow_with"]:
            yield "  To allow it:"
            yield from (f"    {line}" for line in finding["allow_with"].splitlines())

    yield ""
    for label, value in _facts(report):
        yield f"{label:14}{printable(value, _WIDTH)}"


def _facts(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "sent", report["original"]
    for depth, layer in enumerate(report["decodes"], 1):
        yield f"decode {depth}", layer
    for sentence in report["encoded_again"]:
        yield "", sentence
    if report["host_unicode"] != report["host_punycode"]:
        yield "Unicode host", report["host_unicode"]
        yield "Punycode host", report["host_punycode"]
    for sentence in report["foreign_letters"]:
        yield "", sentence
    if report["route"]:
        yield "route", report["route"]
    if report["outcome"] == "reject":
        yield "the app gets", "nothing"
        return
    if report["location"]:
        yield "redirect to", report["location"]
    handed = report["handed"]
    yield "the app gets", f"path   {handed['path']}"
    if query := handed["target"].partition("?")[2]:
        yield "", f"query  {query}"
    if handed["host"]:
        yield "", f"host   {handed['host']}"
    yield "cache key", handed["url"]


def _pointing_at(raw: bytes, offset: int) -> Iterator[str]:
    before, after = printable(raw[:offset]), printable(raw[offset:], _CONTEXT)
    if len(before) > _CONTEXT:
        before = "..." + before[-_CONTEXT:]
    yield f"  {before}{after}"
    yield "  " + " " * sum(map(_columns, before)) + "^"


def _columns(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1
