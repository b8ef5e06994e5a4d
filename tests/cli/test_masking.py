import pytest

from tests.cli.test_audit import log_of


@pytest.mark.parametrize(
    ("target", "rule", "shown"),
    [
        ("/a%252Fb?token=SECRET&b=", "double-encoded-delimiter", "/a%252Fb?token=***&b="),
        ("/a?token=SECRET&f=../x&f=SECRET", "query-traversal", "/a?token=***&f=../x&f=***"),
        ("/a?q=e%CC%81&SECRET", "non-nfc", "/a?q=e%CC%81&***"),
        ("/e%CC%81?token=SECRET", "non-nfc", "/e%CC%81?token=***"),
        ("/a?utm_source=feed&token=SECRET", "dropped-param", "/a?utm_source=feed&token=***"),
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
