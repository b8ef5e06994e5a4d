"""Sends each request in the guides' tables through every middleware, to a real handler."""

import re
import tomllib

import pytest

from tests.support.manual import samples_in, sections_of, tables_in, text_of
from tests.support.stacks import STACKS, client

PAGES = ["README.md", "docs/recipes.md", "docs/rollout.md", "docs/troubleshooting.md"]


def policy_for(column, section):
    """The policy that a column's heading stands for, or `None` for a column of prose."""
    if preset := re.fullmatch(r"under `(\w+)`", column):
        return {"preset": preset[1]}
    if column in ("with the route", "without the route"):
        (policy,) = map(tomllib.loads, samples_in(section, "toml"))
        return policy if column == "with the route" else policy | {"routes": {}}
    return None


def claims_in(page):
    for section in text_of(page).split("\n## "):
        for row in tables_in(section, "request"):
            for column, claim in row.items():
                if policy := policy_for(column, section):
                    yield row["request"], policy, claim


def handed(reply):
    assert reply.status == 200
    return {view: reply.json()[view] for view in ("param", "query", "host", "raw")}


def what_becomes_of(request, stack, policy):
    method, host, target = re.fullmatch(r"`(?:(\w+) )?(?:http://([^/]+))?(/.*)`", request).groups()
    sent = {"target": target, "host": host or "shop.test", "method": method or "GET"}
    reply, bare = client(stack, policy)(**sent), client(stack, guarded=False)
    if reply.rule:
        return f"{reply.status} `{reply.rule}`"
    if "Location" in reply.headers:
        return f"{reply.status} to `{reply.headers['Location']}`"
    if handed(reply) == handed(bare(**sent)):
        return "unchanged"
    rewritten = handed(reply)["raw"]
    assert handed(reply) == handed(bare(**sent | {"target": rewritten}))
    return f"the app gets `{rewritten}`"


@pytest.mark.parametrize("stack", STACKS)
@pytest.mark.parametrize("page", PAGES)
def test_each_cell_is_true(page, stack):
    claims = list(claims_in(page))
    assert claims
    found = [(request, what_becomes_of(request, stack, policy)) for request, policy, _ in claims]
    assert found == [(request, claim) for request, _, claim in claims]


def test_each_route_in_a_recipe_lets_through_what_the_preset_alone_does_not():
    for title, section in sections_of("docs/recipes.md").items():
        cured = [
            row["request"]
            for row in tables_in(section, "request")
            if row["with the route"] == "unchanged" != row["without the route"]
        ]
        for policy in map(tomllib.loads, samples_in(section, "toml")):
            for route in policy.get("routes", ()):
                assert any(route in request for request in cured), (title, route)
