import re
import unicodedata
from collections import Counter
from urllib.parse import quote

import pytest

from tests.servers.fleet import MAIN_PAIRS, setup_header
from tests.support.needs import data_lines
from tests.support.wire import Connection

pytestmark = pytest.mark.parametrize(("server", "framework"), MAIN_PAIRS)


@pytest.mark.parametrize("preset", ["default", "guard"])
def test_the_access_log_replays(fleet, server, framework, preset):
    requests = [line.split(b'"')[1].split()[:2] for line in data_lines("traffic/access.log.gz")]
    assert len(requests) == 10_000
    headers, statuses = [setup_header(framework, policy={"preset": preset})], Counter()
    with Connection(fleet[server].port) as connection:
        for method, target in requests:
            statuses[connection.send(target, method=method.decode(), headers=headers).status] += 1
    assert max(statuses) < 500
    assert statuses[400] <= 2
    assert statuses[200] > 9_900


def test_each_name_arrives_as_the_same_text(fleet, server, framework):
    names = [line.decode() for line in data_lines("traffic/names.txt.gz")]
    assert len(names) == 4962
    headers = [setup_header(framework)]
    with Connection(fleet[server].port) as connection:
        for name in names:
            composed = unicodedata.normalize("NFC", name)
            upper = {quote(unicodedata.normalize(form, name)) for form in ("NFC", "NFD")}
            lower = {re.sub("%..", lambda escape: escape[0].lower(), sent) for sent in upper}
            for sent in upper | lower:
                views = connection.send(f"/n/{sent}?q={sent}", headers=headers).json()
                assert (views["param"], views["query"]) == (f"n/{composed}", [["q", [composed]]])


def test_guard_hands_on_each_decomposed_name_unchanged(fleet, server, framework):
    names = [line.decode() for line in data_lines("traffic/names.txt.gz")]
    decomposed = {unicodedata.normalize("NFD", name) for name in names} - {
        unicodedata.normalize("NFC", name) for name in names
    }
    assert len(decomposed) > 1000
    headers = [setup_header(framework, policy={"preset": "guard"})]
    with Connection(fleet[server].port) as connection:
        for name in sorted(decomposed):
            views = connection.send(f"/n/{quote(name)}?q={quote(name)}", headers=headers).json()
            assert (views["param"], views["query"]) == (f"n/{name}", [["q", [name]]])
