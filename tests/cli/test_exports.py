"""Tables and JSON documents, in which a request is not simply a line."""

import json

import pytest

from tests.cli.samples import CLF, har, har_entry, read, requests_in
from urlgate.cli import inputs
from urlgate.cli.audit.logs import documents
from urlgate.cli.audit.logs.reader import LogReader
from urlgate.cli.entry import Entry

ROWS = [Entry(b"/a,b?c=d;e", 200, b"a.test", "https"), Entry(b"/f", 404)]
CRAWL = 'Address,Status Code,Status,Title 1\n"https://a.test/a,b?c=d;e",200,OK,A\n/f,404,Gone,F\n'


@pytest.mark.parametrize(
    "table",
    [
        CRAWL,
        CRAWL.replace(",A\n", ',"Two\n/lines ""here"""\n'),
        CRAWL.replace(",A\n", ',"A stray quote\n'),
        CRAWL.replace("\n/f", "\n,,,\nAddress,Status Code\n/f"),
        "sep=,\n" + CRAWL,
        CRAWL.partition("\n")[2],
        'Adresse;Statuscode\n"https://a.test/a,b?c=d;e";200,0\n/f;404,0',
        "#\tStatus\tURL\n1\t200\thttps://a.test/a,b?c=d;e\n2\t404\t/f",
        "https://a.test/a,b?c=d;e\t200\n/f\t404",
        "id | url | status\n1 | https://a.test/a,b?c=d;e | 200\n2 | /f | 404",
        'host,scheme,path,query,status\na.test,https,"/a,b",c=d;e,200\n,,/f,,404',
    ],
)
def test_a_table_is_read_in_any_dialect(table):
    assert requests_in(table) == ROWS


@pytest.mark.parametrize("title", ["Crawl of May", '"Internal, all",,,', "Report: URL, status"])
def test_a_title_above_the_header_is_passed_over(title):
    assert list(filter(None, requests_in(f"{title}\n\n{CRAWL}"))) == ROWS


def test_a_row_that_may_be_cut_is_not_guessed_at():
    assert requests_in("url,status\n/a,b,200\nTotal,1\n/c,200") == [None, None, Entry(b"/c", 200)]


@pytest.mark.parametrize("above", ["", "URL\n", "URLs of May, all\n"])
def test_a_list_keeps_its_commas(above):
    urls = ["/map/10,200", "/size/3,404", "/a"]
    entries = filter(None, read(above + "\n".join(urls)))
    assert [entry.target.decode() for entry in entries] == urls


def test_a_column_of_log_lines_is_read_as_a_log():
    line = (CLF % "GET /a HTTP/1.1").replace('"', '""')
    assert requests_in(f'@timestamp,@message\n2026-12-04,"{line}"') == [Entry(b"/a", 200)]


RECORDS = [{"request_uri": "/a]", "status": 200, "tags": [{}]}, {"log": CLF % "GET /b" + "\n"}]
ENTRIES = [Entry(b"/a]", 200), Entry(b"/b", 200)]


@pytest.mark.parametrize("indent", [None, 0, 2])
@pytest.mark.parametrize("document", [RECORDS, {"next": {"a": []}, "entries": RECORDS, "z": [{}]}])
def test_a_json_array_is_read_at_any_indent(document, indent):
    assert requests_in((json.dumps(document, indent=indent) + "\n") * 2) == ENTRIES * 2


def test_indented_objects_are_read_one_after_another():
    assert requests_in("\n".join(json.dumps(record, indent=2) for record in RECORDS)) == ENTRIES


def test_a_document_that_breaks_off_is_counted_and_loses_no_later_line():
    cut = json.dumps(RECORDS, indent=2)[:-12].rpartition("\n")[0]
    assert requests_in(cut) == [ENTRIES[0], None]
    assert requests_in(f"{cut}\n{CLF % 'GET /b'}") == [ENTRIES[0], None, ENTRIES[1]]
    assert requests_in("{\n" + json.dumps(RECORDS[0])) == [None, ENTRIES[0]]


@pytest.mark.parametrize("limit", range(60, 75))
def test_a_har_file_is_read_from_one_line_of_any_length(file, monkeypatch, limit):
    for module in (inputs, documents):
        monkeypatch.setattr(module, "MAX_LINE", limit)
    bodies = ['\\"}' * 99, "\\" * 301, "é[" * 150]
    entries = [har_entry(f"http://a.test/{n}", body=body) for n, body in enumerate(bodies)]
    path = file(har(*entries, har_entry("data:image/png;base64,AAAA")))
    found = LogReader(inputs.read_lines(str(path), show_progress=False))
    assert [entry.target for entry, _ in found] == [b"/0", b"/1", b"/2"]


def test_a_line_too_long_to_hold_is_counted_as_unread(urlgate, file):
    log = "/" + "a" * 2 * inputs.MAX_LINE + "\n/b\n"
    report = urlgate("audit", "--json", file(log)).json()
    assert (report["requests"], report["unparsed"], report["first_unparsed"]["line"]) == (1, 1, 1)
