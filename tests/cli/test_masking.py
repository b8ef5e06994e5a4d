import pytest

from tests.cli.test_audit import log_of


@pytest.mark.parametrize(
    ("target", "rule", "shown"),
    [
        ("/a%252Fb?token=SECRET&b=", "double-encoded-delimiter", "/a%252Fb?token=***&b="),
        ("/a?token=SECRET&f=../x&f=SECRET", "query-traversal", "/a?token=***&f=../x&f=***"),
        ("/a?q=e%CC%81&SECRET", "non-nfc", "/a?q=e%CC%81&***"),
        ("/e%CC%81?token=SECRET", "non-nfc", "/e%CC%81?token=***"),
        ("/a?utm_source=feed&token=SECRET", "dropped-param", "/a?utm_source=***&token=***"),
        ("/a?f[../x]=1&../y=SECRET", "query-traversal", "/a?f[../x]=***&../y=***"),
        ("/a?t=SECRET%252BSECRET", "query-double-encoding", "/a?t=***%252B***"),
        ("/a?t=SECRET%FC", "query-bad-utf8", "/a?t=***%FC"),
        (
            "/a?next=%2Fr%3Ft%3DSECRET%2520x",
            "query-double-encoding",
            "/a?next=%2Fr%3F***%3D***%2520***",
        ),
        ("/a?u=../page?t=SECRET-12", "query-traversal", "/a?u=../page?***=***-***"),
        ("/a?u=../page%23SECRET", "query-traversal", "/a?u=../page%23***"),
        ("/a?z=SECRET&a=SECRET", "query-order", "/a?z=***&a=***"),
        ("/a?token=SECRET/SECRET==", "reserved-escape", "/a?token=***/***=="),
        ("/a?token=SECRET%2fSECRET", "hex-case", "/a?token=***%2f***"),
        ("/a?b=SECRET#token=SECRET", "malformed-target", "/a?b=***#***"),
        ("/a?token=" + "SECRET" * 3000, "too-long", "/a?token=***"),
        ("http://A.test/?token=SECRET", "host-spelling", "http://A.test/?token=***"),
    ],
    ids=lambda value: value[:30],
)
def test_only_the_value_at_fault_is_shown(urlgate, file, target, rule, shown):
    arguments = "audit", "--preset", "cache", file(log_of((target, 200)))
    text, redacted = urlgate(*arguments), urlgate(*arguments, "--json", "--redact")
    assert redacted.json()["rules"][rule]["examples"] == [shown]
    assert f" {shown}\n" in text.out
    assert "SECRET" not in text.out + redacted.out
    assert "SECRET" in urlgate(*arguments, "--json").out


@pytest.mark.parametrize(
    ("policy", "query", "rule", "shown"),
    [
        (
            'keep_params = ["page"]',
            "page=1&token=SECRET&SECRET",
            "dropped-param",
            "page=***&token=***&***",
        ),
        ('rules.duplicate-param = "reject"', "t=SECRET&t=SECRET", "duplicate-param", "t=***&t=***"),
        ('rules.query-order = "reject"', "z=SECRET&&a=SECRET", "query-order", "z=***&&a=***"),
        (
            'params.to = "local-url"',
            "to=//b.test/?t=SECRET",
            "unsafe-redirect",
            "to=//b.test/?***=***",
        ),
    ],
)
def test_a_policy_of_ones_own_shows_no_secret(urlgate, file, policy, query, rule, shown):
    log = file(log_of((f"/a?{query}", 200)))
    arguments = "audit", "--preset", "guard", "--policy", file(policy, "p.toml"), log
    text, redacted = urlgate(*arguments), urlgate(*arguments, "--json", "--redact")
    assert redacted.json()["rules"][rule]["examples"] == [f"/a?{shown}"]
    assert "SECRET" not in text.out + redacted.out
