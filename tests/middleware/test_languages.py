"""The system check for views that `i18n_patterns` serves in several languages."""

import pytest
from django.conf.urls.i18n import i18n_patterns
from django.core import checks
from django.http import HttpResponse
from django.test import Client, override_settings
from django.urls import include, path, re_path
from django.utils.functional import lazy
from django.utils.translation import get_language

from urlgate._rules.table import RULES

FILE = {"params": {"file": "file-path"}}
TRANSLATED = lazy(lambda: "holen" if get_language() == "de" else "fetch", str)()


def view(request, *groups, **params):
    return HttpResponse()


def site(policy, is_prefixed, **settings):
    localized = i18n_patterns(
        path("download", view),
        path("files/<path:name>", view),
        path("shops/<int:shop>/", include([re_path(r"^logo/(\w+)$", view)])),
        re_path("^(?:this|that)$", view),
        path(TRANSLATED, view),
        path("<slug:page>", view),
        prefix_default_language=is_prefixed,
    )
    middleware = ["urlgate_django.UrlGateMiddleware", "django.middleware.locale.LocaleMiddleware"]
    defaults = {"LANGUAGE_CODE": "en", "LANGUAGES": [("en", "English"), ("de", "German")]}
    return override_settings(
        ROOT_URLCONF=(path("api/export", view), *localized),
        URLGATE=policy,
        MIDDLEWARE=middleware,
        **defaults | settings,
    )


def messages():
    found = checks.run_checks(tags=["security"])
    assert {message.id for message in found} <= {"urlgate.W005"}
    return [message.msg for message in found]


@pytest.mark.parametrize(
    ("routes", "is_prefixed", "open_path"),
    [
        (["/download"], False, "/de/download"),
        (["/download"], True, "/en/download"),
        (["/en/download"], True, "/de/download"),
        (["/en"], True, "/de/download"),
        (["/*/download"], False, "/download"),
        (["/*/fetch"], True, "/de/holen"),
        (["/files/private"], False, "/de/files/private"),
        (["/en/shops/*/logo"], True, "/de/shops/1/logo/1"),
        (["/en/shops/7/logo/big"], True, "/de/shops/7/logo/big"),
        (["/*/download"], True, None),
        (["/download", "/*/download"], False, None),
        (["/download", "/de/download"], False, None),
        (["/en/fetch", "/de/holen", "/en/holen", "/de/fetch"], True, None),
        (["/en/fetch", "/de/holen"], True, None),
        (["/"], False, None),
        (["/api"], False, None),
        (["/api/export", "/static"], True, None),
    ],
)
def test_the_check_warns_exactly_where_a_language_is_open(routes, is_prefixed, open_path):
    with site({"routes": dict.fromkeys(routes, FILE)}, is_prefixed):
        if open_path is None:
            assert messages() == []
        else:
            [message] = messages()
            assert f"at {open_path!r}" in message
            assert Client().get(f"{open_path}?file=/etc/passwd").status_code == 200


@pytest.mark.parametrize(
    ("top_level", "route", "warns"),
    [
        ({}, {"params": {"next*": "local-url"}}, True),
        ({}, {"path": "file-path"}, True),
        ({}, {"preset": "strict"}, True),
        ({}, {"rules": {"semicolon": "reject"}}, True),
        ({}, {"allowed_hosts": ["a.test"]}, True),
        ({"allowed_hosts": ["a.test", "b.test"]}, {"allowed_hosts": ["a.test"]}, True),
        ({"allowed_hosts": [".a.test"]}, FILE, True),
        ({"enforce": False}, {"enforce": True}, True),
        ({"enforce": False}, FILE, True),
        (FILE, {"params": {"file": "file-name"}}, True),
        (FILE, FILE, False),
        (FILE, {"params": {"file": "text"}}, False),
        ({}, {"preset": "opaque"}, False),
        ({}, {"enforce": False}, False),
        ({}, {"keep_slashes": True, "drop_params": ["a"]}, False),
    ],
)
def test_only_an_added_check_counts(top_level, route, warns):
    with site({**top_level, "routes": {"/files": route}}, is_prefixed=False):
        assert len(messages()) == warns
    with site({**top_level, "routes": {"/files": route, "/de/files": route}}, is_prefixed=False):
        assert messages() == []


@pytest.mark.parametrize(
    "code", [code for code, r in RULES.items() if r.default != "reject" and "reject" in r.actions]
)
def test_any_rule_that_a_route_adds_counts(code):
    with site({"routes": {"/files": {"rules": {code: "reject"}}}}, is_prefixed=False):
        assert len(messages()) == 1


def test_an_open_language_is_found_under_a_prefix():
    with site({"routes": {"/app/en/download": FILE}}, True, FORCE_SCRIPT_NAME="/app"):
        assert "'/app/de/download'" in messages()[0]


def test_one_language_is_never_uneven():
    with site({"routes": {"/download": FILE}}, False, LANGUAGES=[("en", "English")]):
        assert messages() == []
