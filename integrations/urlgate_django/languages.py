"""Finds a view in `i18n_patterns` that a route guards in some of its languages only."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from itertools import filterfalse, product
from typing import Any
from urllib.parse import quote, unquote

from django import urls
from django.conf import settings
from django.utils import translation

from urlgate import Policy, check
from urlgate.adapter import refusing_rules

# Values that declarations refuse. The second of each pair is a valid path but no file name.
_BAD_PATHS = "/C:/a", "/a/b"
_BAD_VALUES = "//other.invalid", "a/b"
# What fills a view's parameter, or a route's star.
_ANY = "1"


def unevenly_guarded(policy: Policy) -> tuple[str, str] | None:
    """A path on which a route adds a check, and a path to the same view that lacks it."""
    if not (policy.routes and settings.USE_I18N and getattr(settings, "ROOT_URLCONF", None)):
        return None
    if not any(map(_is_localized, urls.get_resolver().url_patterns)):
        return None
    return _uneven(policy) or _uneven(_with_destinations_as_hosts(policy))


def _with_destinations_as_hosts(policy: Policy) -> Policy:
    """`check` sees no response, but routes treat `allowed_hosts` as they do `offsite_redirects`."""

    def as_hosts(keys: Mapping[str, Any]) -> dict[str, Any]:
        host_keys: dict[str, Any] = {"enforce": keys["enforce"]} if "enforce" in keys else {}
        if "offsite_redirects" in keys:
            listed = keys["offsite_redirects"]
            hosts = [entry for entry in listed or () if not entry.endswith(":")]
            host_keys["allowed_hosts"] = None if listed is None else [*hosts, "site.invalid"]
        if action := keys.get("rules", {}).get("offsite-redirect"):
            host_keys["rules"] = {"host-not-allowed": action}
        return host_keys

    top = {key: getattr(policy, key) for key in ("enforce", "offsite_redirects", "rules")}
    routes = {path: as_hosts(keys) for path, keys in policy.routes.items()}
    return Policy(**as_hosts(top), routes=routes, allowed_prefixes=policy.allowed_prefixes)


def _uneven(policy: Policy) -> tuple[str, str] | None:
    probes, top_level = _probes(policy), policy.replace(routes={})
    route_segments = {unquote(segment) for route in policy.routes for segment in route.split("/")}

    @cache
    def refusals(path: str) -> tuple[set[object], set[object]]:
        """All the refusals on the path, and those of them that a route adds."""
        refused = _refusals(policy, path, probes)
        return refused, refused - _refusals(top_level, path, probes)

    def blurred(path: str) -> str:
        """The path with "-" for each segment that no route names, to share cached results."""
        return quote("/".join(each if each in route_segments else "-" for each in path.split("/")))

    for prefix in dict.fromkeys(["", settings.FORCE_SCRIPT_NAME, *(policy.allowed_prefixes or ())]):
        prefix = (prefix or "").rstrip("/")
        routes = [unquote(route.replace("*", _ANY)).removeprefix(prefix) for route in policy.routes]
        for served, unserved in _paths_of_each_view(routes):
            paths = {blurred(prefix + path): prefix + path for path in reversed(served)}
            candidates = {blurred(prefix + path): prefix + path for path in unserved} | paths
            for guarded, other in product(candidates, paths):
                if refusals(guarded)[1] - refusals(other)[0]:
                    return candidates[guarded], paths[other]
    return None


def _probes(policy: Policy) -> list[tuple[str, str]]:
    """The requests to try, each as a host and a fault to append to a path."""
    tables = [{"params": policy.params, "allowed_hosts": policy.allowed_hosts}]
    tables += map(dict, policy.routes.values())
    names = {quote(name.replace("*", _ANY)) for keys in tables for name in keys.get("params") or ()}
    faults = [*_BAD_PATHS, *(f"?{name}={value}" for name in names for value in _BAD_VALUES)]
    lists = [
        [entry.replace("*", "a").lstrip(".").partition("/")[0] for entry in [*entries][:20]]
        for keys in tables
        if (entries := keys.get("allowed_hosts"))
    ]
    # A fault shows only on a host that is allowed.
    hosts = {"unlisted.invalid", *(each[0] for each in lists)}
    return [*product(hosts, faults), *((host, "") for each in lists for host in each)]


def _refusals(policy: Policy, path: str, probes: list[tuple[str, str]]) -> set[object]:
    """What the policy refuses on the path, marked "found", and also "refused" if enforced."""
    rules = refusing_rules(policy, path)
    found: set[object] = {(code, "found") for code in rules}
    found |= {(code, "refused") for code, is_enforced in rules.items() if is_enforced}
    for host, fault in probes:
        verdict = check(path.rstrip("/") + fault, host, policy=policy)
        if verdict.enforced_outcome == "reject":
            found.add((host, fault, "found"))
        if verdict.outcome == "reject":
            found.add((host, fault, "refused"))
    return found


def _paths_of_each_view(routes: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """For each view: its path in each language, and its unprefixed path if no view has that."""
    patterns: list[Any] = urls.get_resolver().url_patterns
    unlocalized = _regexes(filterfalse(_is_localized, patterns))
    taken = {_filled(regex, {}) for regex in unlocalized}
    for resolver in filter(_is_localized, patterns):
        by_language = _regexes_by_language(resolver, routes)
        with translation.override(settings.LANGUAGE_CODE):
            unprefixed = [*_regexes(resolver.url_patterns)]
        for without_language, *regexes in zip(unprefixed, *by_language, strict=True):
            for values in {}, *_take_routes([without_language, *regexes], routes):
                if all(served := [_filled(regex, values) for regex in regexes]):
                    yield served, [*{_filled(without_language, values)} - taken]


def _regexes_by_language(resolver: Any, routes: list[str]) -> list[list[str]]:
    """The views' patterns in each language that a route or a translation sets apart."""
    languages = [code for code, _ in settings.LANGUAGES]
    if not resolver.pattern.prefix_default_language:
        languages.insert(0, settings.LANGUAGE_CODE)
    found = {}
    for language in languages:
        with translation.override(language):
            lead = f"/{resolver.pattern}"
            is_named = any(f"{route}/".startswith(lead) for route in routes)
            key = is_named and lead, *_regexes(resolver.url_patterns)
            if key not in found:
                found[key] = [*_regexes([resolver])]
    return [*found.values()]


def _is_localized(pattern: Any) -> bool:
    return isinstance(pattern.pattern, urls.LocalePrefixPattern)


def _regexes(patterns: Iterable[Any], lead: str = "/") -> Iterator[str]:
    """The whole pattern of each view, in the active language."""
    for each in patterns:
        regex = lead + each.pattern.regex.pattern.removeprefix("^")
        if isinstance(each, urls.URLResolver):
            yield from _regexes(each.url_patterns, regex)
        else:
            yield regex


def _take_routes(regexes: list[str], routes: list[str]) -> Iterator[dict[str, str]]:
    """The parameters in each route that is a path to this view, as `/en/files/private` may be.

    Those routes are removed from the list, since the first view that matches gets the request.
    """
    for regex in regexes:
        start = _template(regex)[0].partition("%(")[0]
        # A view that takes any first segment would match routes that are meant for other views.
        for route in [route for route in routes if len(start) > 1 and route.startswith(start)]:
            with suppress(re.error):
                if match := re.match(regex, route) or re.match(regex, route + "/"):
                    routes.remove(route)
                    named = match.re.groupindex.values()
                    unnamed = [v for n, v in enumerate(match.groups(), 1) if n not in named]
                    yield {f"_{n}": value for n, value in enumerate(unnamed)} | match.groupdict()


def _filled(regex: str, values: dict[str, str]) -> str:
    text, names = _template(regex)
    for name in names:
        text = text.replace(f"%({name})s", values.get(name) or _ANY)
    return text


@lru_cache(maxsize=1024)
def _template(regex: str) -> tuple[str, list[str]]:
    """A path with `%(name)s` for each parameter, and the names. Empty if Django cannot tell."""
    # `normalize` is undocumented, so import it only for the apps that need this check.
    from django.utils.regex_helper import normalize

    with suppress(NotImplementedError, ValueError):
        return normalize(regex)[0]
    return "", []
