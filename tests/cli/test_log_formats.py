import json
import time
from urllib.parse import unquote_to_bytes

import pytest

from tests.cli import samples
from tests.cli.samples import CLF, DAPHNE, LINES, NOISE, read, requests_in
from tests.support.needs import data_file
from tests.support.nginx import nginx
from tests.support.processes import free_port, python, serving
from tests.support.wire import send
from urlgate import check
from urlgate.cli.logs import Entry


@pytest.mark.parametrize(("text", "entry"), LINES)
def test_line(text, entry):
    assert requests_in(text) == [entry]


@pytest.mark.parametrize(
    "text",
    [
        CLF % "PUT /a HTTP/1.1",
        samples.ALB.replace("GET", "PUT") % ("200 200", "http://a.test:80/"),
        samples.HAPROXY % (200, '"PUT /a HTTP/1.1"'),
        samples.UWSGI % ("PUT /a", ""),
        samples.HEROKU % ("info", "/a", 200, "http"),
        samples.CADDY % "http.log.access",
        samples.har(samples.har_entry("http://a.test/")),
        "HTTP PUT /a 200 [0.01, 127.0.0.1:5000]",
        "#Fields: cs-method cs-uri-stem\nPUT /a",
        '{"RequestPath":"/a","RequestMethod":"PUT"}',
        '{"ClientRequestURI":"/a","ClientRequestMethod":"PUT"}',
        '{"httpRequest":{"requestUrl":"/a","requestMethod":"PUT"}}',
        '{"request":"PUT /a HTTP/1.1"}',
        "Method,URL\nput,/a",
        '{"uri":"/a","method":" PUT "}',
        "PUT /a",
    ],
)
def test_the_method(text):
    assert [entry.method for entry in read(text)] == ["PUT"]


def test_a_line_full_of_colour_codes():
    colours = "\x1b[0m" * 100_000
    assert read(CLF % f"GET /{colours}a HTTP/1.1{colours}")[0].target == f"/{colours}a".encode()


def test_a_missing_method_is_not_made_up():
    assert [entry.method for entry in read('/a\n{"request_uri":"/a","method":"-"}')] == [None, None]


def in_docker(line, end="\n"):
    return json.dumps({"log": line + end, "stream": "stdout", "time": "2026-12-04T10:00:00Z"})


TIME = "2026-12-04T10:00:00.669794202Z"
WRAPPERS = {
    "docker": in_docker,
    "journald": lambda line: json.dumps({"_PID": "7", "MESSAGE": line}),
    "journald bytes": lambda line: json.dumps({"MESSAGE": list(line.encode())}),
    "google": lambda line: json.dumps({"textPayload": line, "severity": "INFO"}),
    "compose": "web-1  | ".__add__,
    "compose in colour": "\x1b[36mweb_1  |\x1b[0m ".__add__,
    "compose with times": f"\x1b[36mweb-1  | \x1b[0m{TIME} ".__add__,
    "kubectl": f"[pod/web-7d4/app] {TIME} ".__add__,
    "cri": f"{TIME} stdout F ".__add__,
    "journalctl": "Dec  4 10:00:00 box web[7]: ".__add__,
    "two layers": lambda line: in_docker(f"web-1 | {line}"),
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_any_format_in_any_wrapper(wrap):
    table, document = (
        "URL,Status\n/a,200",
        samples.har(samples.har_entry("http://a.test"), indent=1),
    )
    for text in [*(text for text, _ in LINES), *NOISE, table, document]:
        assert read("\n".join(map(wrap, text.split("\n")))) == read(text), text


def test_a_line_that_the_runtime_cut_is_joined():
    target = "/" + "a" * 17_000
    line = CLF % f"GET {target} HTTP/1.1"
    start, end = line[:16_384], line[16_384:]
    docker = f"{in_docker(start, '')}\n{in_docker(end)}"
    cri = f"{TIME} stdout P {start}\n{TIME} stderr F oops\n{TIME} stdout F {end}"
    assert requests_in(docker) == [Entry(target.encode(), 200)]
    assert requests_in(cri) == [None, Entry(target.encode(), 200)]
    assert requests_in(f"{TIME} stdout P {start}") == [None]


@pytest.mark.parametrize("line", NOISE)
def test_noise_is_no_request(line):
    assert requests_in(f"{line}\n{CLF % 'GET /a'}\n{line}") == [None, Entry(b"/a", 200), None]


def test_in_a_console_a_programs_path_is_noise():
    assert read(f"{NOISE[0]}\n/usr/local/bin/python\n/app is ready") == [None] * 3
    assert requests_in("/usr/local/bin/python\n/a b") == [
        Entry(b"/usr/local/bin/python"),
        Entry(b"/a b"),
    ]


@pytest.mark.parametrize(
    ("line", "events"),
    [
        (DAPHNE % ("WS%s /ws", "- -"), "CONNECTING CONNECT DISCONNECT CONNECTING REJECT"),
        ("WebSocket %s /ws [::1:5]", "HANDSHAKING CONNECT DISCONNECT HANDSHAKING REJECT"),
    ],
)
def test_a_websocket_counts_once(line, events):
    log = "\n".join(line % event for event in events.split())
    assert requests_in(log) == [Entry(b"/ws", 101), Entry(b"/ws", 403)]


def test_caddys_error_line_does_not_count_the_request_again():
    log = "\n".join(
        samples.CADDY % name for name in ("http.log.error.log0", "http.log.access.log0")
    )
    assert requests_in(log) == [Entry(b"/a%2F", 200, b"a.test")]


def uri_log(*paths):
    return "\n".join(json.dumps({"uri": path, "status": 200}) for path in paths)


def test_the_other_lines_tell_whether_a_uri_is_decoded():
    assert read(uri_log("/é", "/a b", "/a%2Fb"))[-1].target == b"/a%252Fb"
    assert read(uri_log("/a?b=c", "/a%20b", "/50%"))[-1].target == b"/50%"


@pytest.mark.parametrize(
    ("log", "cure"),
    [
        (samples.HYPERCORN % "GET /a 1.1", "%(R)s"),
        (samples.GRANIAN % "/a", "%(query_string)s"),
        (samples.TRAEFIK, "sanitizePath"),
        ('{"RequestPath":"/a"}', "sanitizePath"),
        (uri_log("/a", "/b"), "$request_uri"),
        ('{"path":"/a","request_query":""}', "$request_uri"),
        ('{"ClientRequestPath":"/a"}', "ClientRequestURI"),
        (samples.IIS % "/a - 80 200 0", "cs-uri-stem"),
        (uri_log("/a", "/b?c=d"), None),
        (CLF % "GET /a", None),
    ],
)
def test_blind_spots(urlgate, file, log, cure):
    path = file(log)
    spots = urlgate("audit", "--json", path, path).json()["blind_spots"]
    assert [cure in sentence for sentence in spots] == ([True] if cure else [])
    assert ("Blind spots" in urlgate("audit", path).out) == bool(cure)


AS_SENT = (
    "apache apache-vhost caddy caddy-console daphne gevent haproxy nginx-json nginx-json-request "
    "uvicorn uwsgi varnish"
).split()
HIDING = (
    "granian hypercorn nginx-json-uri nginx-json-uri-args traefik-clf traefik-json werkzeug"
).split()


@pytest.mark.parametrize("name", AS_SENT + HIDING)
def test_a_real_programs_log(urlgate, name):
    path = data_file(f"logs/{name}.log")
    sent = json.loads(data_file("logs/sent.json").read_bytes())[name]
    if name == "haproxy":
        # It refuses a raw "é", and logs no target for it.
        sent = [request for request in sent if request[1] != 400]
    entries = list(filter(None, read(path.read_bytes())))
    for entry, (target, status) in zip(entries, sent, strict=True):
        assert (entry.status, entry.method or "GET") == (status, "GET")
        found, real = ({f.rule for f in check(t).findings} for t in (entry.target, target))
        assert found <= real, target
        if name in AS_SENT:
            # uvicorn escapes a quote.
            assert entry.target == target.encode() or (name, target) == ("uvicorn", '/a"b')
        elif target not in ("//x", "/a/%2e%2e/b", "/caf%E9"):
            logged, meant = (t.partition(b"?")[0] for t in (entry.target, target.encode()))
            assert unquote_to_bytes(logged) == unquote_to_bytes(meant)
    assert bool(urlgate("audit", "--json", path).json()["blind_spots"]) == (name in HIDING)


SENT = [b"/echo/a%2Fb%2520?q=%c3%a9+%22", b"/echo/a\\b;c", b"/missing"]


def logged_by(running, targets):
    statuses = [send(running.port, target).status for target in targets]
    for _ in range(100):
        entries = list(filter(None, read(running.log.read_bytes())))
        if len(entries) >= len(targets):
            break
        time.sleep(0.05)
    assert [(entry.target, entry.status) for entry in entries] == list(
        zip(targets, statuses, strict=True)
    )
    return entries


@pytest.mark.parametrize(
    "command",
    [
        "-u -m uvicorn examples.starlette_app:app --port {port} --use-colors",
        "-u -m gunicorn examples.flask_app:app -b 127.0.0.1:{port} --access-logfile -",
        "-u -m django runserver --noreload --nothreading --settings tests.cli.console {port}",
    ],
    ids=["uvicorn", "gunicorn", "runserver"],
)
def test_a_real_servers_console(command, tmp_path):
    with serving(python(command), tmp_path / "log", env={"WITHOUT_URLGATE": "1"}) as running:
        assert len(logged_by(running, SENT)) == 3


@pytest.mark.parametrize("log_format", ["combined", "escaped", "unescaped"])
def test_a_real_nginx_log(log_format, tmp_path):
    port, fields = free_port(), """'{"request_uri":"$request_uri","status":$status}'"""
    http = (
        f"log_format escaped escape=json {fields}; log_format unescaped {fields};"
        f"server {{ listen 127.0.0.1:{port}; access_log stdout.log {log_format}; return 204; }}"
    )
    with nginx(http, tmp_path, port) as running:
        running = running._replace(log=tmp_path / "stdout.log")
        assert len(logged_by(running, [*SENT, b'/"\xc3\xa9\xff\\x41'])) == 4
