import json
import re
import subprocess
from functools import partial
from urllib.parse import quote

import ada_url
import pytest

from examples.demo import SERVERS, WITHOUT_URLGATE, ask
from examples.naive import trial
from tests.support import wire
from tests.support.processes import ROOT, python, serving

FASTAPI = "-m uvicorn {package}.fastapi_app:app --host 127.0.0.1 --port {port}"
COMMANDS = {title.split()[0]: command for title, command in SERVERS.items()} | {"FastAPI": FASTAPI}
send = partial(wire.send, host="shop.test")


@pytest.mark.parametrize("framework", SERVERS)
def test_each_example_app_serves_honest_requests_and_refuses_others(framework, tmp_path):
    command = python(SERVERS[framework].replace("{package}", "examples"))
    with serving(command, tmp_path / "log") as app:
        location = send(app.port, "/cafe%CC%81").headers["Location"]
        assert send(app.port, location).body.decode() == "Welcome"
        assert send(app.port, "/echo/e%CC%81").json()["name"] == "e\u0301"
        assert send(app.port, "/files/menu.txt").body == b"Soup of the day: leek.\n"
        assert send(app.port, "/files/..%2Fdemo.py").rule == "traversal"
        assert send(app.port, "/files/menu.txt", host="other.test").rule == "host-not-allowed"


@pytest.fixture(scope="module", params=COMMANDS)
def naive(request, tmp_path_factory):
    """The ports of one naive app without and with urlgate, and the path of the secret."""
    folder = tmp_path_factory.mktemp("naive")
    command = python(COMMANDS[request.param].replace("{package}", "examples.naive"))
    env = {"PUBLIC_FOLDER": str(trial.make_files(folder))}
    with (
        serving(command, folder / "bare.log", env=env | WITHOUT_URLGATE) as bare,
        serving(command, folder / "guarded.log", env=env) as guarded,
    ):
        yield bare.port, guarded.port, str(folder / "secret.txt")


def last_reply(port, target):
    """Follows urlgate's own redirect, which is to a path on the same server."""
    reply = send(port, target)
    return send(port, reply.headers["Location"]) if reply.status == 308 else reply


def test_only_a_bare_naive_app_reads_outside_its_folder(naive):
    bare, guarded, secret = naive
    for target in [
        "/files/../secret.txt",
        "/files/..%2Fsecret.txt",
        "/files/2026/%2e%2e/%2e%2e/secret.txt",
        "/download?file=../secret.txt",
        "/download?file=2026%2F..%2F..%2Fsecret.txt",
        f"/download?file={quote(secret)}",
        f"/download?%66ile={quote(secret, safe='')}",
        f"/download?file={quote(secret)}&sig=1",
        f"/download?file={quote(secret)}&file=menu.txt&file={quote(secret)}",
    ]:
        assert send(bare, target).body.decode() == trial.SECRET, target
        assert send(guarded, target).status == 400, target


def test_safe_path_keeps_a_name_from_json_in_the_folder(naive):
    bare, guarded, secret = naive
    for name in "../secret.txt", secret:
        request = f"POST /read {json.dumps({'name': name})}"
        assert ask(bare, request) == "200 'the secret'"
        assert ask(guarded, request) == "400 unsafe-file"
    assert ask(guarded, 'POST /read {"name": "menu.txt"}') == "200 'the menu'"


@pytest.mark.parametrize("safe", ["/", ""], ids=["slashes", "escaped-slashes"])
def test_an_absolute_name_in_the_path_stays_in_the_folder(naive, safe):
    _, guarded, secret = naive
    reply = last_reply(guarded, "/files/" + quote(secret, safe=safe))
    # The naive handler fails on a file that the folder does not have.
    assert reply.status in (400, 500)
    assert trial.SECRET.encode() not in reply.body


@pytest.mark.parametrize(
    "url",
    ["//other.test", "//other.test:8443/a", "https://other.test/", "https://shop.test@other.test/"],
)
def test_only_a_bare_naive_app_redirects_off_the_site(naive, url):
    bare, guarded, _ = naive
    target = f"/login?next={quote(url)}"
    location = send(bare, target).headers["Location"]
    assert ada_url.URL(location, base="http://shop.test/login").hostname == "other.test"
    assert send(guarded, target).rule == "offsite-redirect"
    assert ask(bare, f"POST /login next={url}") == f"302 {location}"
    assert ask(guarded, f"POST /login next={url}") == "400 offsite-redirect"


def test_a_guarded_naive_app_keeps_an_upload_in_its_folder(naive):
    _, guarded, _ = naive
    safe = ["400 unsafe-upload", "200 'would write app.py'"]
    assert ask(guarded, "POST /upload file=../app.py") in safe
    assert ask(guarded, "POST /upload file=app.py") == safe[1]


def test_a_guarded_naive_app_serves_its_files(naive):
    _, guarded, _ = naive
    for name, text in trial.PUBLIC_FILES.items():
        for place in ("/files/", "/download?file="):
            assert send(guarded, place + quote(name)).body.decode() == text


@pytest.mark.parametrize("url", ["/", "/cart?item=1&from=../list", "http://shop.test/cart"])
def test_a_guarded_naive_app_redirects_within_the_site(naive, url):
    _, guarded, _ = naive
    reply = send(guarded, f"/login?next={quote(url)}")
    assert (reply.status, reply.headers["Location"]) == (302, url)


def test_the_demo_shows_both_sides():
    lines = subprocess.check_output(python("-m examples.demo"), cwd=ROOT, text=True).splitlines()
    rows = [re.split(r" {2,}", line.strip()) for line in lines]
    for row in [
        ["/cafe%CC%81", "404", "307 /caf%C3%A9"],
        ["/echo/..%2Fsecret", "200 name='../secret'", "400 traversal"],
        ["/download?file=$TMP/secret.txt", "200 'the secret'", "400 unsafe-file"],
        ["POST /login next=//other.test", "302 //other.test", "400 offsite-redirect"],
        ["POST /login next=/cart", "302 /cart", "302 /cart"],
        ["/download?file=menu.txt", "200 'the menu'", "200 'the menu'"],
        ['POST /read {"name": "../secret.txt"}', "200 'the secret'", "400 unsafe-file"],
        ['POST /read {"name": "menu.txt"}', "200 'the menu'", "200 'the menu'"],
    ]:
        assert rows.count(row) == len(SERVERS), row
    assert [row[1:] for row in rows if row[0] == "POST /upload file=../app.py"] == [
        ["200 'would write ../app.py'", "400 unsafe-upload"],
        ["200 'would write app.py'"] * 2,
        ["200 'would write ../app.py'", "400 unsafe-upload"],
    ]


def test_the_examples_and_benchmarks_need_no_tests():
    for path in [*ROOT.glob("examples/**/*.py"), *ROOT.glob("benchmarks/**/*.py")]:
        assert not re.search(r"^\s*(from|import) tests\b", path.read_text("utf-8"), re.M), path
