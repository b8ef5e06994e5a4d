import gzip
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.needs import data_file
from tests.support.strategies import enforcing, hosts, targets
from urlgate import Policy, check
from urlgate.cli.distinct import Distinct
from urlgate.cli.logs import Entry
from urlgate.cli.suggest import NEVER_RELAXED, Suggestion
from urlgate.cli.tally import Tally
from urlgate.policy import rulebook_of, settings_of


def log_of(*requests):
    return "".join(
        f'192.0.2.1 - - [17/May/2015:10:05:03 +0000] "GET {target} HTTP/1.1" {status} 5\n'
        for target, status in requests
    )


LOG = log_of(
    ("/café", 200),
    ("/cafe%CC%81", 200),
    ("//caf%C3%A9", 404),
    ("/ci/fix%252Fcart", 200),
    ("/ci/fix%252Fcart", 304),
    ("/old/T%FCr", 404),
    ("/static/..%2Fsecret", 200),
)


def test_the_report(urlgate, file):
    report = urlgate("audit", "--json", file("Access log\n\n" + LOG + "junk\n")).json()
    assert (report["requests"], report["unparsed"], report["first_unparsed"]["line"]) == (7, 2, 1)
    assert report["outcomes"] == {"pass": 0, "rewrite": 2, "redirect": 1, "reject": 4}
    assert report["rules"]["double-encoding"] == {"count": 2, "examples": ["/ci/fix%252Fcart"]}
    assert (report["distinct_targets"], report["distinct_keys"]) == (6, 1)
    assert report["breakage"]["count"] == 3
    assert list(report["breakage"]["rules"]) == ["traversal", "double-encoded-delimiter"]


def test_breakage_comes_first_and_only_the_flag_fails(urlgate, file):
    run = urlgate("audit", file(LOG))
    assert run.status == 0
    assert run.out.index("Breakage: 3 requests") < run.out.index("/ci/fix") < run.out.index("Outc")
    assert urlgate("audit", "--fail-on-reject", file(LOG)).status == 1
    assert urlgate("audit", "--fail-on-reject", file("/fine")).status == 0


def test_a_report_only_policy_is_audited_as_enforced(urlgate, file):
    policy = file('enforce = false\nallowed_hosts = ["a.test"]', "p.toml")
    report = urlgate("audit", "--json", "--policy", policy, file(LOG + "http://b.test/")).json()
    assert (report["outcomes"]["reject"], report["rules"]["host-not-allowed"]["count"]) == (5, 1)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\n\n \n"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_log_reads_the_same_however_it_was_saved(urlgate, file, pack, newline, encoding):
    saved = pack(LOG.replace("\n", newline).encode(encoding))
    assert urlgate("audit", "--json", file(saved, "saved")) == urlgate("audit", "--json", file(LOG))


def test_the_real_log(urlgate):
    report = urlgate("audit", "--json", data_file("traffic/access.log.gz")).json()
    assert (report["requests"], report["unparsed"], report["outcomes"]["reject"]) == (10_000, 0, 2)


def test_counts_turn_into_estimates():
    distinct = Distinct(limit=10_000)
    for number in range(200_000):
        assert distinct.is_estimate == (number > 10_000)
        distinct.add(b"%d" % (number % 100_000))
    assert distinct.count == pytest.approx(100_000, rel=0.03)


def suggested(urlgate, file, log, *flags):
    text = urlgate("audit", "--suggest", *flags, file(log)).out
    return text, Policy.from_toml(file(text, "suggested.toml"))


def test_a_suggestion_is_narrow(urlgate, file):
    log = LOG + log_of(*((f"/wiki/old/{n}%FC", 200) for n in range(100)))
    text, policy = suggested(urlgate, file, log)
    assert tomllib.loads(text)["routes"] == {
        "/ci/fix%252Fcart": {"rules": {"double-encoded-delimiter": "report"}},
        "/wiki/old": {"rules": {"bad-utf8": "report"}},
    }
    assert "1 under traversal" in text
    assert check("/ci/other%252F", policy=policy).outcome == "reject"


def test_a_suggestion_keeps_the_policy_and_its_routes(urlgate, file):
    own = file('allowed_hosts = ["münchen.de"]\n[routes."/ci"]\nkeep_query = true', "own.toml")
    health = '{"request_uri":"/health","host":"192.0.2.7:80","status":200}\n'
    long = log_of(("/long?" + "a" * 20_000, 200))
    _, policy = suggested(urlgate, file, LOG + health + long, "--policy", own, "--preset", "cache")
    assert (policy.preset, policy.max_target_length) == ("cache", 20_006)
    assert check("/ci/fix%252Fcart?b&a", "xn--mnchen-3ya.de", policy=policy).outcome == "pass"
    assert check("/health", "192.0.2.7", policy=policy).outcome == "pass"
    assert check("/other", "192.0.2.7", policy=policy).rule == "host-not-allowed"


@settings(max_examples=settings().max_examples // 5)
@given(st.lists(st.tuples(targets, hosts), min_size=1, max_size=12), enforcing)
def test_with_the_suggestion_the_breakage_is_gone(requests, policy):
    tally, suggestion = Tally(rulebook_of(policy)), Suggestion(policy)
    for target, host in requests:
        entry = Entry(target, 200, host)
        if tally.add(entry).outcome == "reject":
            suggestion.add(entry)
    better = Policy.from_mapping(tomllib.loads(suggestion.as_toml(tally.summary())))
    for target, host in requests:
        before, after = (check(target, host, policy=p) for p in (policy, better))
        # The limit that docs/cli.md states: requests on one route share their exceptions.
        is_shared = len(requests) > 1 and (after.rule == "too-long" or b"//" in target)
        if after.outcome == "reject" and not is_shared:
            unlimited = Policy.from_mapping(settings_of(better) | {"max_target_length": 9999})
            findings = check(target, host, policy=unlimited).findings
            assert NEVER_RELAXED & {f.rule for f in findings if f.action != "report"}
        assert before.rule not in NEVER_RELAXED or before.status != 400 or after.outcome == "reject"
