import unicodedata
from urllib.parse import quote

import pytest

from tests.support.needs import data_lines, wpt_cases
from urlgate import Policy, RejectedError, check, domain_to_ascii


def to_ascii_or_none(name):
    try:
        return domain_to_ascii(name)
    except RejectedError:
        return None


@pytest.mark.parametrize(("name", "count"), [("toascii.json", 87), ("IdnaTestV2.json", 2671)])
def test_domain_to_ascii_agrees_with_browsers(name, count):
    cases = wpt_cases(name)
    assert len(cases) == count
    assert [case for case in cases if to_ascii_or_none(case["input"]) != case["output"]] == []


def test_honest_names_are_no_lookalikes():
    verdicts = [check("/", name) for name in data_lines("idn-suffixes.txt")]
    assert len(verdicts) == 459
    assert {verdict.outcome for verdict in verdicts} == {"rewrite"}
    flagged = [v.host for v in verdicts if "host-lookalike" in {f.rule for f in v.findings}]
    assert len(flagged) <= 2, flagged


@pytest.mark.parametrize("preset", ["default", "guard"])
def test_few_real_links_are_refused(preset):
    links = data_lines("traffic/links.txt.gz")
    assert len(links) == 19926
    policy = Policy(preset=preset)
    refused = [link for link in links if check(link, policy=policy).outcome == "reject"]
    assert len(refused) <= 27, refused


def test_guard_refuses_few_logged_requests():
    requests = [line.split(b'"')[1].split()[:2] for line in data_lines("traffic/access.log.gz")]
    assert len(requests) == 10_000
    policy = Policy(preset="guard")
    refused = [
        target
        for method, target in requests
        if check(target, method=method.decode(), policy=policy).outcome == "reject"
    ]
    assert len(refused) <= 2, refused


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize("place", ["/files/", "/download?file="])
def test_real_names_pass_as_file_names(place, form):
    names = [unicodedata.normalize(form, n.decode()) for n in data_lines("traffic/names.txt.gz")]
    assert len(names) == 4962
    policy = Policy(
        preset="guard", params={"file": "file-name"}, routes={"/files": {"path": "file-name"}}
    )
    refused = [n for n in names if check(place + quote(n), policy=policy).outcome == "reject"]
    # The one name with a separator in it.
    assert ["\\" in name for name in refused] == [True], refused


def test_every_spelling_of_a_name_has_one_key():
    for line in data_lines("traffic/names.txt.gz"):
        name = line.decode()
        forms = [quote(unicodedata.normalize(form, name), safe="") for form in ("NFC", "NFD")]
        assert {check(f"/{form}?q={form}").url for form in forms} == {f"/{forms[0]}?q={forms[0]}"}


@pytest.mark.parametrize(("params", "count"), [({}, 0), ({"*": "native-path"}, 88)])
def test_how_many_real_queries_are_refused(params, count):
    targets = [line.split(b'"')[1].split()[1] for line in data_lines("traffic/access.log.gz")]
    urls = [url.partition(b"#")[0] for url in (*targets, *data_lines("traffic/links.txt.gz"))]
    queries = [query for url in urls if (query := url.partition(b"?")[2])]
    policy = Policy(preset="guard", params=params)
    outcomes = [check(b"/?" + query, policy=policy).outcome for query in queries]
    assert (len(outcomes), outcomes.count("reject")) == (5369, count)
