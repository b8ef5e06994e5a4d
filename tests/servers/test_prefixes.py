import pytest
from django.core.handlers import asgi

FORCED = {"settings": {"FORCE_SCRIPT_NAME": "/app"}}
FORWARDED = [("X-Forwarded-Prefix", "/app")]

# server, framework, set-up, what the server is sent before the path, headers
MOUNTINGS = [
    *[
        (server, framework, {}, sent, [])
        for server, sent in [
            ("uvicorn at /app", ""),
            ("hypercorn at /app", ""),
            ("hypercorn at /app", "/app"),
            ("daphne at /app", ""),
            ("daphne at /app", "/app"),
        ]
        for framework in ("starlette", "django")
    ],
    # Django 6 itself cannot route beneath this one.
    ("uvicorn at /app/", "starlette", {}, "", []),
    ("uvicorn (h11)", "starlette", {"mount": "/app"}, "/app", []),
    ("uvicorn (h11)", "django", FORCED, "", []),
    ("uvicorn (h11)", "django", FORCED, "/app", []),
    ("gunicorn", "django", FORCED, "", []),
    ("runserver", "django", FORCED, "", []),
    ("gunicorn at /app", "django", {}, "/app", []),
    ("gunicorn at /app", "flask", {}, "/app", []),
    ("gunicorn", "flask", {"mount": "/app"}, "/app", []),
    ("wsgiref", "flask", {"mount": "/app"}, "/app", []),
    ("gunicorn", "flask", {"proxy_fix": True}, "", FORWARDED),
    ("wsgiref", "flask", {"proxy_fix": True}, "", FORWARDED),
    ("gunicorn", "flask", {"proxy_fix": True}, "", [("X-Forwarded-Prefix", "/app/")]),
]


@pytest.mark.parametrize(("server", "framework", "setup", "sent", "headers"), MOUNTINGS)
def test_the_prefix_counts_exactly_once(fleet, server, framework, setup, sent, headers):
    if setup is FORCED and "uvicorn" in server and not hasattr(asgi, "get_script_prefix"):
        pytest.skip("this Django ignores FORCE_SCRIPT_NAME under ASGI")
    policy = {"routes": {"/app/tight": {"preset": "strict"}}}
    send = fleet.client(server, framework, policy=policy, **setup)
    bare = fleet.client(server, framework, copies=0, **setup)

    for target in ("/caf%C3%A9?q=~", "/cafe%cc%81?q=%7e"):
        views = send(sent + target, headers=headers).json()
        assert (views["route"], views["key"]) == ("café", "http://a.test/app/caf%C3%A9?q=~")
        assert views["url"] == bare(sent + "/caf%C3%A9?q=~", headers=headers).json()["url"]
    assert send(sent + "/x", headers=headers).json()["key"] == "http://a.test/app/x"
    assert send(sent + "/a//b", headers=headers).headers["Location"] == "/app/a/b"
    assert send(sent + "/tight/a;b", headers=headers).rule == "semicolon"
    assert send(sent + "/..%2Fx", headers=headers).rule == "traversal"


def test_a_path_that_repeats_the_prefix(fleet):
    send = fleet.client("gunicorn", "flask", proxy_fix=True)
    assert send("/app/x", headers=FORWARDED).json()["key"] == "http://a.test/app/app/x"
    assert send("/app//x", headers=FORWARDED).headers["Location"] == "/app/app/x"


def test_an_empty_path_beneath_a_prefix(fleet):
    views = fleet.client("gunicorn at /app", "django")("/app?q=%7e").json()
    # Django hands the app "/" for it.
    assert (views["param"], views["key"]) == ("", "http://a.test/app/?q=~")


@pytest.mark.parametrize("action", ["redirect", "fix"])
@pytest.mark.parametrize("target", ["/x", "/x//y"])
@pytest.mark.parametrize(
    "prefix", ["//evil.test", "/\\evil.test", "https://evil.test", "http://a.test", "evil", "/a/.."]
)
def test_a_forged_prefix_is_refused(fleet, prefix, target, action):
    policy = {"rules": {"empty-segment": action}}
    send = fleet.client("gunicorn", "flask", proxy_fix=True, policy=policy)
    reply = send(target, headers=[("X-Forwarded-Prefix", prefix)])
    assert (reply.status, reply.headers["Location"]) == (400, None)


@pytest.mark.parametrize(
    ("server", "framework"), [("uvicorn (h11)", "starlette"), ("gunicorn", "flask")]
)
def test_a_fix_never_climbs_out_of_a_mount(fleet, server, framework):
    send = fleet.client(server, framework, mount="/app", policy={"rules": {"traversal": "fix"}})
    assert send("/app/a/../b").json()["param"] == "b"
    assert send("/app/../b").rule == "traversal"


@pytest.mark.parametrize(
    ("server", "framework", "setup"),
    [
        ("gunicorn", "flask", {"proxy_fix": True}),
        ("gunicorn", "django", {"settings": {"USE_X_FORWARDED_HOST": True}}),
        ("uvicorn (h11)", "django", {"settings": {"USE_X_FORWARDED_HOST": True}}),
    ],
)
def test_a_trusted_forwarded_host_is_the_host(fleet, server, framework, setup):
    send = fleet.client(server, framework, policy={"allowed_hosts": ["a.test"]}, **setup)
    views = send("/x", "backend:8000", headers=[("X-Forwarded-Host", "A.test.:80")]).json()
    assert views["url"] == views["key"] == "http://a.test/x"
    assert send("/x", headers=[("X-Forwarded-Host", "evil.test")]).rule == "host-not-allowed"


@pytest.mark.parametrize("framework", ["flask", "django"])
def test_an_untrusted_forwarded_host_is_ignored(fleet, framework):
    send = fleet.client("gunicorn", framework, policy={"allowed_hosts": ["a.test"]})
    assert (
        send("/x", headers=[("X-Forwarded-Host", "evil.test")]).json()["key"] == "http://a.test/x"
    )
