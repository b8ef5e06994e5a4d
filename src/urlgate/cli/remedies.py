"""The sentence that `explain` prints for a finding, made to agree with the advice beneath it."""

from .._rules.table import RULES

# The rule table's remedies for these name another setting than `allow`.
_BESIDE_ALLOW = {
    "bad-escape": "Write a percent sign as %25.",
    "bad-utf8": "Encode the text as UTF-8.",
    "double-encoded-delimiter": "Encode each segment once.",
    "encoded-slash": "Routers read it as a real slash. To keep it inside a name, move the value to "
    "the query, or add keep_slashes = true to the route.",
    "partial-traversal": "A router may read the dots as a parent directory.",
    "query-nul": "Send binary data as Base64.",
    "query-hidden-traversal": "Encode each name and value once.",
    "query-traversal": "Leave the '..' out of the link.",
    "query-double-encoding": "Encode it once.",
    "non-nfc": "Normalise it to NFC.",
}
_SLASH_IS_KEPT = "This route is set to keep it inside its segment."


def sentence_for(code: str, advice: str | None, *, keeps_slashes: bool) -> str:
    rule = RULES[code]
    remedy = rule.remedy
    if code == "encoded-slash" and keeps_slashes:
        remedy = _SLASH_IS_KEPT
    elif f'{code} = "allow"' in (advice or "").splitlines():
        remedy = _BESIDE_ALLOW.get(code, remedy)
    return f"{rule.problem} {remedy}"
