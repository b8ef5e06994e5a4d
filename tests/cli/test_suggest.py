import json
import re
import tomllib
from collections import Counter
from typing import get_args

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.cli.policies import hosts, methods, policies, targets
from tests.cli.test_audit import LOG, log_of
from tests.support.needs import data_file
from urlgate import TRACKING_PARAMS, Policy, Preset, check
from urlgate.cli.audit.search import NEVER_RELAXED
from urlgate.cli.audit.suggest import suggest
from urlgate.cli.audit.tally import Tally
from urlgate.cli.entry import Entry
from urlgate.cli.replay import Replay, changing_rules
from urlgate.policy import settings_of


def worked(*targets):
    return log_of(*((target, 200) for target in targets))


def suggested(urlgate, file, log, *flags):
    text = urlgate("audit", "--suggest", *flags, file(log)).out
    return text, Policy.from_toml(file(text, "suggested.toml"))


OFFER = re.compile(r"^# (?=(?:routes|rules|params)\.\S+ = |[a-z_]+ = )(?!.*  # )", re.MULTILINE)
CHANGE = re.compile(r"# To allow it, change (\S+) above to (.*)\.")


def with_comments_followed(text):
    """The policy of a user who takes every exception that is offered."""
    lines = OFFER.sub("", text).splitlines()
    for number, line in enumerate(lines):
        if change := CHANGE.fullmatch(line):
            above = max(n for n in range(number) if lines[n].startswith(f"{change[1]} = "))
            lines[above] = f"{change[1]} = {change[2]}"
    return Policy.from_mapping(tomllib.loads("\n".join(lines)))


def test_a_suggestion_is_narrow(urlgate, file):
    log = LOG + worked(*(f"/wiki/old/{n}%FC" for n in range(100)))
    text, policy = suggested(urlgate, file, log)
    assert tomllib.loads(text)["routes"] == {
        "/caf%C3%A9": {"rules": {"non-nfc": "report"}},
        "/ci/fix%252Fcart": {"rules": {"double-encoded-delimiter": "report"}},
        "/wiki/old": {"rules": {"bad-utf8": "report"}},
    }
    assert "1 under traversal" in text
    assert check("/ci/other%252F", policy=policy).outcome == "reject"
    assert check("/cafe%CC%81", policy=policy).outcome == "pass"


def test_a_suggestion_keeps_the_policy_and_its_routes(urlgate, file):
    own = file('allowed_hosts = ["münchen.de"]\n[routes."/ci"]\nkeep_query = true', "own.toml")
    health = '{"request_uri":"/health","host":"192.0.2.7:80","status":200}\n'
    long = worked("/long?" + "a" * 20_000)
    log = LOG + health + long
    text, policy = suggested(urlgate, file, log, "--policy", own, "--preset", "cache")
    assert (policy.preset, policy.max_target_length) == ("cache", Policy().max_target_length)
    assert with_comments_followed(text).max_target_length == 20_006
    assert check("/ci/fix%252Fcart?b&a", "xn--mnchen-3ya.de", policy=policy).outcome == "pass"
    assert check("/health", "192.0.2.7", policy=policy).outcome == "pass"
    assert check("/other", "192.0.2.7", policy=policy).rule == "host-not-allowed"


def test_every_key_is_written_back(urlgate, file):
    keys = """
        params = { "user.file" = "file-name", "f[*]" = "file-path", "é" = "text" }
        path = "file-path"
        keep_params = []
        redirect_methods = ["*"]
        static_suffixes = []
        keep_slashes = true
        allowed_hosts = ["10.0.0.0/8"]
        rules.non-nfc = "fallback"
    """
    own = file(f'allowed_prefixes = []{keys}[routes."/r/*/%2A"]\npreset = "opaque"{keys}', "own")
    assert suggested(urlgate, file, worked("/a"), "--policy", own)[1] == Policy.from_toml(own)


@pytest.mark.parametrize(
    ("shape", "route"),
    [
        ("/repos/{n}/jobs/x{n}%252F", "/repos/*/jobs"),
        ("/repos/{n}/r{n}/jobs/x{n}%252F", "/repos/*/*/jobs"),
        ("/{n}/wiki/T%FCr", "/*/wiki/T%FCr"),
        ("/users/{n}/files//a{n}", "/users/*/files"),
    ],
)
@pytest.mark.parametrize("count", [3, 200])
def test_a_segment_that_varies_becomes_a_star(urlgate, file, shape, route, count):
    _, policy = suggested(urlgate, file, worked(*(shape.format(n=n) for n in range(count))))
    assert [*policy.routes] == [route]


def test_many_paths_in_a_few_folders_do_not_open_the_whole_site(urlgate, file):
    log = worked(*(f"/{'abcde'[n % 5]}/{n % 101}/{n % 7}/{n}%FF" for n in range(600)))
    _, policy = suggested(urlgate, file, log)
    assert [*policy.routes] == ["/a", "/b", "/c", "/d", "/e"]


def test_a_route_covers_a_path_with_and_without_its_final_newline(urlgate, file):
    own = file('rules.control-character = "allow"', "own.toml")
    _, policy = suggested(urlgate, file, worked("/a/%FF%0A"), "--policy", own)
    assert check("/a/%FF%0A", policy=policy).outcome == "pass"


def test_a_star_takes_nothing_from_another_route(urlgate, file):
    own = file('routes."/r/admin".preset = "strict"', "own.toml")
    log = worked(*(f"/r/{n}/jobs/%FF" for n in range(5)))
    _, policy = suggested(urlgate, file, log, "--policy", own)
    assert check("/r/1/jobs/%FF", policy=policy).outcome == "pass"
    assert check("/r/admin/jobs/%FF", policy=policy).outcome == "reject"


@pytest.mark.parametrize("own", ["", 'allowed_hosts = ["a.test"]'])
@pytest.mark.parametrize("host", ["bad host", "*", "*.a.test", ".a.test"])
def test_a_bad_host_relaxes_nothing(urlgate, file, own, host):
    log = json.dumps({"request_uri": "/a%FF", "http_host": host, "status": 200})
    text, policy = suggested(urlgate, file, log, "--policy", file(own, "own.toml"))
    assert policy == Policy.from_mapping(tomllib.loads(own))
    assert "1 under host-invalid" in text


def test_explain_and_suggest_declare_the_same_parameter(urlgate, file):
    target = "/search?query=src/../lib&page=2"
    text, policy = suggested(urlgate, file, worked(target, target), "--preset", "guard")
    (finding,) = urlgate("explain", "--json", "--preset", "guard", target).json()["findings"]
    assert tomllib.loads(text)["routes"] == tomllib.loads(finding["allow_with"])["routes"]
    assert '# The app served 2 such requests.\nparams.query = "text"' in text
    assert check("/search?file=../x", policy=policy).outcome == "reject"


@pytest.mark.parametrize(
    ("target", "table"),
    [
        ("/s?a=../x&b=../y", {"params": {"a": "text", "b": "text"}}),
        ("/s?f[../../x]=1", {"rules": {"query-traversal": "report"}}),
        ("/s?q=T%FCr", {"rules": {"query-bad-utf8": "report"}}),
        ("/s?q=%00", None),
        ("/s?q=..%252Fx", None),
        ("/s?doc=../x", None),
    ],
)
def test_a_parameter_is_declared_only_where_that_helps_and_is_safe(urlgate, file, target, table):
    own = file('preset = "strict"\nrules.raw-character = "allow"\nparams."d*" = "file-path"', "own")
    text, _ = suggested(urlgate, file, worked(target), "--policy", own)
    assert with_comments_followed(text).routes.get("/s") == table


def test_a_declaration_does_not_beat_a_pattern_on_a_narrower_route(urlgate, file):
    own = file('preset = "guard"\nroutes."/a/b".params."f*" = "file-path"', "own")
    text, _ = suggested(urlgate, file, worked("/a?file=../x"), "--policy", own)
    policy = with_comments_followed(text)
    assert check("/a?file=../x", policy=policy).outcome == "pass"
    assert check("/a/b?file=/etc/passwd", policy=policy).rule == "unsafe-file"


def test_a_check_that_an_exception_would_undo_says_so(urlgate, file):
    log = worked("/get?q=a.txt", "/get?q=b.txt", "/get?q=../secret.txt")
    text, _ = suggested(urlgate, file, log, "--preset", "guard")
    (line,) = (line for line in text.partition("[routes")[0].splitlines() if "params.q" in line)
    assert line.endswith('it would refuse 1 that worked; delete its exception on "/get" too')


def test_a_declared_value_stays_declared(urlgate, file):
    own = file('params.next = "local-url"\nroutes."/f".path = "file-path"', "own.toml")
    log = worked("/in?next=//other.test", "/f//etc/passwd", "/f/a/b%252Fc")
    text, policy = suggested(urlgate, file, log, "--policy", own)
    assert policy.routes == {
        "/f": {"path": "file-path"},
        "/f/a/b%252Fc": {"rules": {"double-encoded-delimiter": "report"}},
    }
    assert "Still refused, with no exception offered: 1 under unsafe-redirect" in text
    assert "Still changed, with no exception offered: 1 under empty-segment" in text


def test_a_dropped_parameter_is_kept_unless_it_tracks(urlgate, file):
    log = worked("/p?id=1&page=2&utm_source=a", "/p?0123456789abcdef")
    own = file('keep_params = ["id"]', "own.toml")
    text, policy = suggested(urlgate, file, log, "--policy", own)
    assert policy.routes == {"/p": {"keep_params": ("id", "page")}}
    assert "in tracking parameters only: 1" in text
    assert "0123456789" not in text


@pytest.mark.parametrize("preset", get_args(Preset))
def test_no_tag_that_a_preset_drops_is_kept(urlgate, file, preset):
    dropped = replay_of(Policy(preset=preset)).judge(Entry(b"/")).rules.dropped
    tags = [name.replace("*", "x") for name in (dropped.written if dropped else TRACKING_PARAMS)]
    log = worked(*(f"/p?{tag}=1" for tag in tags))
    assert suggested(urlgate, file, log, "--preset", preset)[1] == Policy(preset=preset)


def test_a_suggestion_says_when_a_preset_is_simpler(urlgate, file):
    names = suggested(urlgate, file, worked("/a/e%CC%81", "/b/e%CC%81"))[0]
    keys = suggested(urlgate, file, worked("/s3/a//b", "/s3/b/./c", "/s3/c//d", "/s3/d//e"))[0]
    old_link = suggested(urlgate, file, worked("/old/T%FCr"))[0]
    assert ("guard" in names, "guard" in keys, "guard" in old_link) == (True, False, False)
    assert ('beneath "/s3" are data' in keys, "opaque" in old_link) == (True, False)


@pytest.mark.parametrize(("own", "other"), [(308, 301), (301, 308), (308, 200)])
def test_urlgates_own_redirect_earns_no_exception(urlgate, file, own, other):
    flags = "--policy", file(f'preset = "guard"\nredirect_status = {own}', "own.toml")
    log = log_of(("/files//etc/passwd", own), ("/keys//a", other), ("/old/T%FCr", own))
    text, policy = suggested(urlgate, file, log, *flags)
    assert [*policy.routes] == ["/keys", "/old/T%FCr"]
    assert check("/files//etc/passwd", policy=policy).outcome == "redirect"
    assert f"For 1 request counted as changed, the logged {own} may be" in text.replace("\n# ", " ")


def test_the_length_allows_for_a_target_that_grows_and_then_shrinks(urlgate, file):
    own = """
        max_target_length = 10
        rules.empty-segment = "allow"
        drop_params = ["gclid"]
        routes."/off".drop_params = []
    """
    target = "/%2Foff/a?gclid=||||"
    text, _ = suggested(urlgate, file, worked(target), "--policy", file(own, "own.toml"))
    policy = with_comments_followed(text)
    assert check(target, policy=policy).outcome != "reject"
    shorter = policy.replace(max_target_length=policy.max_target_length - 1)
    assert check(target, policy=shorter).rule == "too-long"


requests = st.builds(Entry, targets, st.just(200), hosts, st.just("http"), method=methods)


def suggestion_for(entries, policy):
    tally = Tally(replay_of(policy))
    faulty = tally.add(Counter(entries))
    return suggest(settings_of(policy), faulty, tally.summary(), tally.params)


# Shrinking a whole log takes minutes.
@settings(max_examples=settings().max_examples // 5, phases=[Phase.generate])
@given(st.lists(requests, min_size=1, max_size=15), policies)
def test_a_second_audit_shows_only_what_is_named_as_left(entries, policy):
    text = suggestion_for(entries, policy)
    safe, full = Policy.from_mapping(tomllib.loads(text)), with_comments_followed(text)

    named, found = Counter(), Counter()
    for fate, count in re.findall(r"^# Still (\w+),.*: (\d+) under", text, re.MULTILINE):
        named[fate] += int(count)
    laxest = laxest_of(policy)
    for entry in entries:
        before, as_written, after = (replay_of(p).judge(entry) for p in (policy, safe, full))
        found["refused"] += as_written.outcome == "reject"
        found["changed"] += bool(changing_rules(entry.target, as_written))
        changing = set(changing_rules(entry.target, after))
        # A parameter that is declared as text may hide its dots too.
        if before.rule in NEVER_RELAXED - {"query-hidden-traversal"} and before.outcome == "reject":
            assert after.outcome == "reject"
        if after.outcome == "reject" or changing - {"dropped-param", "traversal"}:
            # Only a request that no exception can help may be left.
            lax = laxest.judge(entry)
            assert lax.outcome == "reject" or not check("/", entry.host).host, entry
    assert named == found
    for table in full.routes.values():
        assert "*" not in table.get("allowed_hosts", ())


def replay_of(policy):
    return Replay(settings_of(policy))


def laxest_of(policy):
    off = {
        finding: "allow"
        for finding, action in replay_of(policy).actions().items()
        if finding not in {*NEVER_RELAXED, "too-long", "prefix-not-allowed"}
    }
    routes = {r: {**t, "rules": {**t.get("rules", {}), **off}} for r, t in policy.routes.items()}
    rules = {**policy.rules, **off}
    return replay_of(policy.replace(rules=rules, routes=routes, max_target_length=9999))


@pytest.mark.parametrize("preset", get_args(Preset))
def test_the_real_log_passes_a_second_audit(urlgate, file, preset):
    log = data_file("traffic/access.log.gz")
    policy = file(OFFER.sub("", urlgate("audit", "--suggest", "--preset", preset, log).out))
    report = urlgate("audit", "--json", "--policy", policy, log).json()
    assert report["breakage"]["count"] == 0
    assert report["changed"]["rules"].keys() <= {"dropped-param"}
