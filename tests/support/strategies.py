"""Hypothesis strategies that build requests from the pieces on which rules meet."""

from random import Random

from hypothesis import strategies as st

from urlgate import Policy
from urlgate._rules.table import RULES

PIECES = [
    *"/ / / / . . .. a b e A K C: ; = & & ? + @ : ! ' * ~ [ | \\ % % # 2 5 4 1 f".split(),
    *"%2F %2f %2e %2E %25 %25 %252e %252F %2525 %5C %3B %3D %26 %2B %40 %41 %65 %7e %34".split(),
    *"%00 %0A %20 %23 %3F %FF %C3 %c3%a9 %C3%A9 %CC%81 %CC%B8 %CD%84 %CD%BE %E2%84%AA".split(),
    *"%EF%BC%8E %EF%BC%8F %E2%80%A5 %E2%80%AE %E1%BF%AF %E1%84%92 %E1%85%A1 %E2%84%AB".split(),
    *"/../ /./ // http:// https: https%3A /lax /tight /off sig= utm_source= gclid=1".split(),
    "b=2&a=1",
    *[" ", "\t", "\0", "é", "\u0301", "\u0323", "\u212a", "\udcff", "%CC%81" * 15],
]
HOSTS = [
    *"a.test A.test a.test. a.test:80 a.test:443 a.test:8000 b.test x.a.test münchen.de".split(),
    *"xn--pple-43d.com [::1] [0:0::1] 127.1 a.test,b.test a.test/x a.tes u@a.test".split(),
    "",
]


def _wire(pieces):
    return "".join(pieces).encode("utf-8", "surrogateescape")


fragments = st.lists(st.sampled_from(PIECES), max_size=8).map(_wire)
targets = st.one_of(
    fragments.map(lambda path: b"/" + path),
    st.builds(lambda path, query: b"/" + path + b"?" + query, fragments, fragments),
    st.builds(lambda query: b"/a?" + query, fragments),
)
wild_targets = st.one_of(
    targets, fragments, st.binary(max_size=30), targets.map(lambda rest: b"http://a.test" + rest)
)
hosts = st.sampled_from(HOSTS).map(str.encode)
wild_hosts = st.one_of(hosts, st.binary(max_size=20), st.text(max_size=20), st.none())
presets = st.sampled_from(["default", "strict", "cache"])


def random_rules(random):
    """Mostly lenient, or nearly every request would be refused before a fix could go wrong."""
    return {
        code: random.choice(
            rule.actions if random.random() < 0.2 else [a for a in rule.actions if a != "reject"]
        )
        for code, rule in RULES.items()
        if rule.actions != ("reject",) and random.random() < 0.7
    }


def random_policy(random, **fixed):
    def route():
        return {
            "rules": {k: v for k, v in random_rules(random).items() if not RULES[k].before_route}
        }

    settings = {"preset": random.choice(["default", "strict", "cache"])}
    if random.random() < 0.8:
        settings["rules"] = random_rules(random)
    if random.random() < 0.3:
        settings["routes"] = {"/lax": route(), "/tight": {"preset": "strict"}, "/é": route()}
    if random.random() < 0.2:
        settings["allowed_hosts"] = [".a.test", "münchen.de"]
    if random.random() < 0.1:
        settings["max_target_length"] = 20
    return Policy(**settings | fixed)


# Pools, since building a policy costs as much as a hundred checks.
POLICY_PAIRS = [
    (random_policy(Random(seed)), random_policy(Random(seed), enforce=False)) for seed in range(200)
]
enforcing = st.sampled_from([pair[0] for pair in POLICY_PAIRS])
report_only = st.sampled_from([pair[1] for pair in POLICY_PAIRS])
