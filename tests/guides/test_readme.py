"""The README's quick start, in each framework, against each row of its table of holes."""

import io
import re
import types
from pathlib import Path

import django.http
import django.test
import django.urls
import flask
import pytest
from fastapi import FastAPI
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.testclient import TestClient

from tests.support.logs import logged
from tests.support.manual import as_django_settings, defined_by, samples_in, tables_in, text_of
from tests.support.processes import ROOT
from urlgate import safe_path
from urlgate_starlette import UrlGate

README = text_of("README.md")
(QUICK_START,) = samples_in(README, "toml")
HOST = "shop.test"


def starlette_client(names):
    async def page(request):
        form = await request.form()
        if "next" in form:
            return RedirectResponse(form["next"], 302)
        if "name" in form:
            return PlainTextResponse(safe_path(form["name"], within="files").name)
        return PlainTextResponse(form["file"].filename if form else "")

    names["starlette_app"].add_route("/{rest:path}", page, ["POST"])
    client = TestClient(names["starlette_app"], follow_redirects=False)

    def send(target="/", host=HOST, upload=None, **form):
        files = upload and {"file": (upload, b"x")}
        response = client.post(target, headers={"Host": host}, data=form, files=files)
        return response.status_code, response.text

    return send


def flask_client(names):
    def page(rest=""):
        if "next" in flask.request.form:
            return flask.redirect(flask.request.form["next"])
        if "name" in flask.request.form:
            return safe_path(flask.request.form["name"], within="files").name
        return "".join(file.filename for file in flask.request.files.values())

    for rule in ("/", "/<path:rest>"):
        names["flask_app"].post(rule)(page)

    def send(target="/", host=HOST, upload=None, **form):
        data = form | ({"file": (io.BytesIO(b"x"), upload)} if upload else {})
        response = names["flask_app"].test_client().post(target, headers={"Host": host}, data=data)
        return response.status_code, response.text

    return send


def django_client(names):
    def page(request):
        if "next" in request.POST:
            return django.http.HttpResponseRedirect(request.POST["next"])
        if "name" in request.POST:
            return django.http.HttpResponse(safe_path(request.POST["name"], within="files").name)
        return django.http.HttpResponse("".join(file.name for file in request.FILES.values()))

    urls = types.ModuleType("urls")
    urls.urlpatterns = [django.urls.re_path("", page)]

    def send(target="/", host=HOST, upload=None, **form):
        body, kind = "&".join(map("=".join, form.items())), "application/x-www-form-urlencoded"
        if upload:
            # Django's client would cut the folders off the name itself.
            part = f'Content-Disposition: form-data; name="file"; filename="{upload}"'
            body, kind = f"--b\r\n{part}\r\n\r\nx\r\n--b--\r\n", "multipart/form-data; boundary=b"
        with as_django_settings(names | {"ROOT_URLCONF": urls}):
            response = django.test.Client().post(target, body, kind, headers={"Host": host})
        return response.status_code, response.content.decode()

    return send


CLIENTS = [starlette_client, flask_client, django_client]
# The line that closes each hole, the request, and the rule that refuses it.
HOLES = [
    ('preset = "guard"', {"target": "/?file=../x"}, "query-traversal"),
    ("allowed_hosts", {"host": "other.test"}, "host-not-allowed"),
    ("offsite_redirects", {"next": "//other.test"}, "offsite-redirect"),
    ("check_uploads", {"upload": "../app.py"}, "unsafe-upload"),
]


def set_up(client, policy=QUICK_START):
    Path("urlgate.toml").write_text(policy, encoding="utf-8")
    return client(defined_by(*samples_in(README, "python")))


def refusing_rule(answer):
    status, body = answer
    return re.search(r'"rule": "(.*?)"', body)[1] if status == 400 else None


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(("line", "attack", "rule"), HOLES)
def test_each_line_closes_its_hole(client, line, attack, rule):
    assert f"`{line}`" in [row["what closes it"] for row in tables_in(README, "hole")]
    answer = set_up(client)(**attack)
    if client is django_client and "upload" in attack:
        assert answer == (200, "app.py")
    else:
        assert refusing_rule(answer) == rule
    assert set_up(client, re.sub(f"{line}.*", "", QUICK_START))(**attack)[0] in (200, 302)


@pytest.mark.parametrize("client", CLIENTS)
def test_the_four_lines_leave_an_absolute_path_open(client):
    assert set_up(client)("/?file=/etc/passwd")[0] == 200


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("mode", ["", "enforce = false"])
def test_the_helper_closes_a_name_in_a_form(client, mode):
    send = set_up(client, QUICK_START + mode)
    assert send(name="menu.pdf") == (200, "menu.pdf")
    assert {refusing_rule(send(name=name)) for name in ("../x", "/etc/passwd")} == {"unsafe-file"}


@pytest.mark.parametrize("client", CLIENTS)
def test_honest_requests_pass(client):
    send = set_up(client)
    assert send(next="/cart")[0] == 302
    assert send(upload="menu.pdf") == (200, "menu.pdf")


@pytest.mark.parametrize("client", CLIENTS)
def test_report_only_mode_names_the_host_to_list(client, caplog):
    send = set_up(client, QUICK_START + "enforce = false")
    assert send("/pay", next="https://pay.test/order/7")[0] == 302
    assert [record.message for record in logged(caplog)] == samples_in(README, "text")[
        0
    ].splitlines()


def test_a_doubled_slash_loses_a_path_parameter_its_leading_slash():
    app = FastAPI()
    app.get("/files/{name:path}")(lambda name: name)
    UrlGate(app, {"preset": "guard"})
    assert TestClient(app).get("/files//home/x").json() == "home/x"


def test_the_manual_lists_every_page():
    listed = re.findall(r"\]\(([\w/-]+\.md)\)", README.partition("## Manual")[2])
    pages = [*ROOT.glob("docs/*.md"), ROOT / "CHANGELOG.md", ROOT / "SECURITY.md"]
    assert set(listed) == {page.relative_to(ROOT).as_posix() for page in pages}
