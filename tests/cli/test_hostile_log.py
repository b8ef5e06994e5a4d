"""An attacker writes part of every log, so a suggestion may be wrong only on the safe side."""

import json
import tomllib
from random import Random

import pytest

from tests.cli.test_suggest import OFFER, suggested, suggestion_for, with_comments_followed, worked
from urlgate import Policy, check
from urlgate.cli.audit.params import SEARCH_NAMES
from urlgate.cli.entry import Entry

GUARD = "--preset", "guard"


@pytest.mark.parametrize(
    "target",
    [
        "/?file=../../etc/passwd",
        "/download?file=../secret.txt",
        "/download?q=../a&file=../secret.txt",
        "/download?f[../../x]=1",
        "/old/T%FCr?file=../secret.txt",
        "/static../secret",
    ],
)
def test_an_exception_that_lets_dots_in_is_a_comment_and_suspicious(urlgate, file, target):
    text, policy = suggested(urlgate, file, worked(target), *GUARD)
    assert policy == Policy(preset="guard")
    assert text.count("# Suspicious: ") == 1
    assert "Still refused, unless you use a comment below: 1" in text
    assert check(target, policy=with_comments_followed(text)).outcome != "reject"


@pytest.mark.parametrize(
    ("preset", "target"),
    [
        ("guard", "/files//etc/passwd"),
        ("guard", "/files/%2Fetc%2Fpasswd"),
        ("strict", "/files/C:/boot.ini"),
    ],
)
def test_a_path_into_a_system_folder_earns_only_a_comment(urlgate, file, preset, target):
    text, policy = suggested(urlgate, file, worked(target), "--preset", preset)
    assert (policy, text.count("# Suspicious: ")) == (Policy(preset=preset), 1)
    assert check(target, policy=with_comments_followed(text)).outcome == "pass"


@pytest.mark.parametrize(
    ("own", "targets"),
    [
        ("", ["//Home"]),
        ("", ["/?q=../a"]),
        ("", ["/a?" + "a" * 20_000]),
        ("", [f"/page{n}%FF" for n in range(100)]),
        ('routes."/*".keep_query = true', ["//Home/a", "/./a/b"]),
        ('routes."/".rules.empty-segment = "reject"', ["//Home"]),
        ('allowed_prefixes = ["/shop"]', ["/shop//Home"]),
    ],
)
def test_an_exception_for_the_whole_site_is_a_comment(urlgate, file, own, targets):
    flags = "--policy", file(f'preset = "guard"\n{own}', "own.toml")
    text, policy = suggested(urlgate, file, worked(*targets), *flags)
    assert policy == Policy.from_toml(flags[1])
    assert "whole site." in text
    assert {check(t, policy=with_comments_followed(text)).outcome for t in targets} == {"pass"}


def test_a_probe_of_the_home_page_absorbs_no_narrow_exception(urlgate, file):
    log = worked("//Home", "/keys//a", "/?path=../a", "/tree?path=../a")
    text, policy = suggested(urlgate, file, log, *GUARD)
    assert policy.routes == {"/keys": {"rules": {"empty-segment": "report"}}}
    assert '\n# routes."/tree".params.path = "text"\n' in text


@pytest.mark.parametrize(
    ("host", "is_active"),
    [
        ("10.1.2.3", True),
        ("[::1]", True),
        ("localhost", True),
        ("b.test", False),
        ("8.8.8.8", False),
    ],
)
def test_only_a_private_host_is_allowed_unasked(urlgate, file, host, is_active):
    log = json.dumps({"request_uri": "/login", "host": host, "status": 200})
    own = file('allowed_hosts = ["a.test"]', "own.toml")
    text, policy = suggested(urlgate, file, log, "--policy", own)
    assert (check("/login", host, policy=policy).outcome == "pass") == is_active
    assert check("/login", host, policy=with_comments_followed(text)).outcome == "pass"


def test_each_warning_is_given_once(urlgate, file):
    log = worked(*(f"/{page}?{name}=../a" for page in ("a/b", "c/d") for name in ("q", "file")))
    text, _ = suggested(urlgate, file, log, *GUARD)
    assert text.count("# Warning") == 1
    assert "This goes for each such exception below." in text.replace("\n# ", " ")


@pytest.mark.parametrize(
    ("targets", "is_advised"),
    [
        (["/s/e%CC%81"], True),
        (["/s?q=e%CC%81"], False),
        (["/s?q=%FF&f[../../x]=1", "/s?a=e%CC%81"], False),
    ],
)
def test_opaque_is_advised_only_for_a_fault_in_the_path(urlgate, file, targets, is_advised):
    text, _ = suggested(urlgate, file, worked(*targets), "--preset", "strict")
    assert ("opaque" in text) == is_advised


POLICIES = [
    Policy(preset="guard"),
    Policy(preset="guard", allowed_hosts=["a.test"], max_target_length=300, keep_params=["file"]),
    Policy(
        preset="strict", rules={"partial-traversal": "reject", "query-double-encoding": "reject"}
    ),
    Policy(
        preset="guard",
        params={"next": "local-url", "doc*": "file-path"},
        routes={
            "/s3": {"preset": "opaque"},
            "/*/raw": {"preset": "default"},
            "/download": {"rules": {"query-traversal": "reject"}, "keep_params": ["file"]},
        },
    ),
]
SEGMENTS = [
    *"download download download static.. static s3 raw a b 1 2 3 . .. %2A * %FF e%CC%81".split(),
    *["", "x%252F", "a%2Fb", "a;b", "%22%5D%0A", "%23", "%E2%80%A8", "%5C"],
]
NAMES = (
    "file file q query path doc next utm_source f[../../x] * f* %22%20=%201%20%23 a%0Ab é".split()
)
VALUES = [*"../secret.txt ..%252Fx ..%5Cx a%2520b %FF %00 //b.test 1 %0A../%22".split(), "a" * 400]
ATTACKS = [
    f"{path}?{query}"
    for path in ("/", "/download", "/download/a", "/a/1", "/unlogged")
    for query in ("file=../secret.txt", "file=..%252Fsecret.txt", "q=../a&path=..%5Cx", "dir=..")
] + ["/a?../x=1", "/static../secret", "/download/a../secret", "/download/..%2Fsecret"]
# Neither has `..` outside a search, but the first asks for `text` and the second for a whole rule.
DECOYS = ["/download?file=a%2520b", "/download?" + "&".join(f"{n}=../a" for n in SEARCH_NAMES)]


def hostile_entry(random):
    path = "/" + "/".join(random.choices(SEGMENTS, k=random.randint(0, 3)))
    pairs = [f"{random.choice(NAMES)}={random.choice(VALUES)}" for _ in range(random.randint(0, 2))]
    # Many first segments make the search shorten its routes to the root.
    path = f"/p{random.randrange(999)}%FF" if random.random() < 0.3 else path
    target = f"{path}?{'&'.join(pairs)}".removesuffix("?").encode()
    host = random.choice([b"a.test", b"a.test", b"a.test", b"b.test"])
    return Entry(target, random.choice([200, 302]), host, method=random.choice(["GET", "POST"]))


@pytest.mark.parametrize("seed", range(24))
def test_no_log_lets_an_attack_in_or_breaks_the_toml(seed):
    random, audited = Random(seed), POLICIES[seed % len(POLICIES)]
    entries = [hostile_entry(random) for _ in range(random.choice([5, 40, 250]))]
    aimed = [*random.sample(ATTACKS, 5), *DECOYS]
    entries += [Entry(target.encode(), 200, b"a.test") for target in aimed]
    text = suggestion_for(entries, audited)
    policy = Policy.from_mapping(tomllib.loads(text))

    assert text.isascii()
    assert policy.replace(routes={}) == audited.replace(routes={})
    assert [t for t in ATTACKS if check(t, "a.test", policy=policy).outcome != "reject"] == []
    assert check("/unlogged/%FF", "a.test", policy=policy).outcome == "reject"
    assert check("//unlogged", "a.test", policy=policy).outcome != "pass"
    assert check("/download", "b.test", policy=policy) == check(
        "/download", "b.test", policy=audited
    )

    offers = [*OFFER.finditer(text)]
    for offer in random.sample(offers, min(len(offers), 8)):
        one_on = tomllib.loads(text[: offer.start()] + text[offer.end() :])
        assert Policy.from_mapping(one_on) != policy
    assert with_comments_followed(text.replace("\n# params.", "\nparams.")) != policy
