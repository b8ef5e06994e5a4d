"""Run `pytest` in this folder."""

import json
import runpy
import secrets
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from pwdlib import PasswordHash

SITE = "https://shop.test"
PASSWORD = secrets.token_hex()
HASH = PasswordHash.recommended().hash(PASSWORD)


@pytest.fixture
def app(tmp_path, monkeypatch):
    """A new app for each test, with two users and no files."""
    (tmp_path / "users.json").write_text(json.dumps({"ann": HASH, "bob": HASH}))
    monkeypatch.setenv("SERVICE_DATA", str(tmp_path))
    monkeypatch.setenv("SERVICE_SECRET", secrets.token_hex())
    return runpy.run_path(str(Path(__file__).parent / "app.py"))["app"]


def log_in(app, user, next="/"):
    # The default host, "testserver", is not in allowed_hosts.
    client = TestClient(app, base_url=SITE, headers={"Origin": SITE})
    reply = client.post("/login", data={"user": user, "password": PASSWORD, "next": next})
    assert (reply.url, reply.json()) == (f"{SITE}/", {"user": user})
    return client


def test_a_file_is_only_its_owners(app):
    ann, bob = log_in(app, "ann"), log_in(app, "bob")
    name = "photos/a.png"
    assert ann.post("/files/upload", files={"file": (name, b"Ann's")}).status_code == 201
    assert bob.post("/files/download", json={"name": name}).status_code == 404
    assert ann.post("/files/download", json={"name": name}).content == b"Ann's"
    assert ann.post("/files/delete", json={"name": name}).status_code == 204


@pytest.mark.parametrize("name", ["../../users.json", "/etc/hostname", "."])
def test_a_name_must_be_inside_the_folder(app, name):
    reply = log_in(app, "ann").post("/files/download", json={"name": name})
    assert (reply.status_code, reply.json()["rule"]) == (400, "unsafe-file")


def test_a_login_stays_on_the_site(app):
    assert log_in(app, "ann", next="//other.test").get("/").json() == {"user": "ann"}


def test_another_site_cannot_write(app):
    reply = log_in(app, "ann").post(
        "/files/upload", files={"file": ("a.txt", b"")}, headers={"Origin": "https://other.test"}
    )
    assert reply.status_code == 403


def test_urlgate_is_on(app):
    assert (
        TestClient(app, base_url="https://other.test").get("/").json()["rule"] == "host-not-allowed"
    )
