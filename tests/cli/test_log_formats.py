import time

import pytest

from tests.support.nginx import nginx
from tests.support.processes import free_port, python, serving
from tests.support.wire import send
from urlgate.cli.logs import Entry, LogReader

CLF = '192.0.2.1 - jo [17/May/2015:10:05:03 +0000] "%s" 200 5'
ALB = (
    "h2 2026-07-02T22:23:00.186641Z app/lb/50dc 192.0.2.1:2817 192.0.2.9:80 0.0 0.1 0.0 %s 34 366 "
    '"GET %s HTTP/2.0" "curl/8" - -'
)
CLOUDFRONT = (
    "#Version: 1.0\n"
    "#Fields: date x-edge-location cs(Host) cs-uri-stem sc-status cs-uri-query x-host-header "
    "cs-protocol\n2026-12-04\tLAX1\td1.cloudfront.test\t%s\t200\t%s\ta.test\thttps"
)
IIS = "#Fields: date cs-uri-stem cs-uri-query s-port sc-status sc-substatus\n2026-12-04 %s"

LINES = [
    (CLF % "GET /a%20b?c HTTP/1.1", Entry(b"/a%20b?c", 200)),
    (CLF % "GET /a HTTP/1.1" + ' "http://r.test/" "A \\"B\\" 404 "', Entry(b"/a", 200)),
    (CLF % r"GET /\xC3\xA9\x22\x5Cx41 HTTP/1.1", Entry(b'/\xc3\xa9"\\x41', 200)),
    (CLF % r"GET /\"\\\xff b HTTP/1.0", Entry(b'/"\\\xff b', 200)),
    (CLF.replace("200", "400") % r"GET /a\tb HTTP/1.0", Entry(b"/a\tb", 400)),
    ("a.test:80 " + CLF % "OPTIONS * HTTP/1.0", Entry(b"*", 200)),
    (CLF % "GET /old", Entry(b"/old", 200)),
    (CLF.replace("jo", '""') % "GET /a HTTP/1.1", Entry(b"/a", 200)),
    ('[25/Dec/2026 10:00:00] "GET /[1/May/2015:" 200 1', Entry(b"/[1/May/2015:", 200)),
    ("HTTP GET /a%252Fb 200 [0.01, 127.0.0.1:5000]", Entry(b"/a%252Fb", 200)),
    (CLF % "-", None),
    (CLF % r"\x16\x03\x01", None),
    ('INFO:     127.0.0.1:5 - "GET /a\\x41 HTTP/1.1" 404 Not Found', Entry(b"/a\\x41", 404)),
    ('INFO: ::1:5 - "\x1b[1mGET /a HTTP/1.1\x1b[0m" \x1b[32m200 OK\x1b[0m', Entry(b"/a", 200)),
    ('INFO:     127.0.0.1:5 - "WebSocket /ws" [accepted]', Entry(b"/ws", 101)),
    ('[25/Dec/2026 10:00:00] "POST /a"\\xe9\\\\ HTTP/1.1" 302 0', Entry(b'/a"\xe9\\', 302)),
    ("INFO:     Application startup complete.", None),
    (
        '{"request":{"host":"a.test","uri":"/a%2F?b","headers":{"X-Signature":[]},"tls":{"v":1}},'
        '"status":200}',
        Entry(b"/a%2F?b", 200, b"a.test", "https", ("X-Signature",)),
    ),
    (
        '{"RequestPath":"/a?b\\u0026c","RequestAddr":"a.test:81","DownstreamStatus":304}',
        Entry(b"/a?b&c", 304, b"a.test:81"),
    ),
    ('{"request_uri":"/\\xFF\\\\x41","status":"200"}', Entry(b"/\xff\\x41", 200)),
    ('{"request":"GET /a HTTP/2.0","host":"a.test"}', Entry(b"/a", None, b"a.test")),
    ('{"uri":"/a b%41","args":"c=%20"}', Entry(b"/a%20b%2541?c=%20")),
    ('{"uri":"/a%20b?c"}', Entry(b"/a%20b?c")),
    ('{"log":"[25/Dec/2026 10:00:00] \\"GET /a HTTP/1.1\\" 200 1\\n"}', Entry(b"/a", 200)),
    ('{"level":"info","request":{"uri":7}}', None),
    ('// exported\n{"request_uri":"/a","status":200.0},', Entry(b"/a", 200)),
    ('{"cut":', None),
    (ALB % ("200 200", r"https://a.test:443/a?\x22"), Entry(b'/a?"', 200, b"a.test", "https")),
    (ALB[3:] % ("301 -", "http://a.test:81/a"), Entry(b"/a", None, b"a.test:81")),
    (
        CLOUDFRONT % ("/a%2520b/%7Ejo", "q=%252F&r=%2525"),
        Entry(b"/a%20b/~jo?q=%2F&r=%25", 200, b"a.test", "https"),
    ),
    (CLOUDFRONT % ("/a", "-"), Entry(b"/a", 200, b"a.test", "https")),
    (IIS % "/café/100% q=%20 443 200 0", Entry(b"/caf%C3%A9/100%25?q=%20", 200, None, "https")),
    (IIS % "/a%2Fb - 80 404 11", Entry(b"/a%252Fb", 404)),
    (IIS % "/cut -", None),
    ("  HTTPS://u:p@a.test?q#part ", Entry(b"/?q", None, b"a.test", "https")),
    ('/say "GET /x" 200', Entry(b'/say "GET /x" 200')),
    ('"/a,b"', Entry(b"/a,b")),
    ("GET /a HTTP/1.1", Entry(b"/a")),
    ("URL list for May", None),
]


def entries_in(content):
    reader = LogReader()
    return [reader.read(line) for line in content.splitlines() if not reader.holds_no_request(line)]


@pytest.mark.parametrize(("text", "entry"), LINES)
def test_line(text, entry):
    assert entries_in(text.encode()) == [entry]


SENT = [b"/echo/a%2Fb%2520?q=%c3%a9+%22", b"/echo/a\\b;c", b"/missing"]


def logged_by(running, targets):
    statuses = [send(running.port, target).status for target in targets]
    for _ in range(100):
        entries = list(filter(None, entries_in(running.log.read_bytes())))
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
