"""The rule table. Its order is the order of findings and of fixes.

The judge, `urlgate rules` and the rule reference are all drawn from it.
"""

from .._syntax.dots import FOLDS
from .._text.percent import PCHAR, QUERY_CHARS, UNRESERVED, escape_stray_percents
from .._text.unicode import CONTROLS, INVISIBLE, NOT_UTF8, is_nfc
from . import host, nested, path, query, spelling
from .declared import Kind
from .files import is_file_name, is_file_path
from .local_urls import is_local_url
from .needs import LOWER_CASE_ESCAPES, Needs, all_but, escaped
from .rule import Check, Rule

# A "%" that is left after one decode may hide the dots from all but a deeper one.
_TWO_DOTS = Needs(text="%" + FOLDS, pairs=("..",))
_STILL_ENCODED = Needs(text="%")
_FREE_TEXT: tuple[Kind, ...] = ("local-url", "text", "opaque")
_NOT_NFC = Needs(unless=is_nfc)

_TABLE = (
    Rule(
        code="too-long",
        default="reject",
        takes=("reject",),
        status=414,
        before_route=True,
        problem="The request target is too long.",
        remedy="Send the data in the body, or raise max_target_length.",
        fires_on="a target over `max_target_length`, as sent or once fixed",
        example="/" + "a" * 16384,
    ),
    Rule(
        code="malformed-target",
        default="reject",
        takes=("reject",),
        before_route=True,
        names_param=False,
        problem="The request target is not a valid path or URL for this host.",
        remedy="Send a path that starts with a slash, and no fragment.",
        fires_on="a target that is not `/...`, `*` or an absolute `http(s)` URL; a raw `#`; an "
        "absolute URL whose host differs from Host; a mount prefix that ends inside a segment",
        example="/page#section",
    ),
    Rule(
        code="prefix-not-allowed",
        default="reject",
        before_route=True,
        problem="The app is not served beneath this prefix.",
        remedy="If the prefix is yours, add it to allowed_prefixes.",
        fires_on="a mount prefix that is not in `allowed_prefixes`, whether or not the target has "
        "it. Only a middleware knows the prefix",
        example="/other/page",
        example_keys={"allowed_prefixes": ["/app"]},
        example_prefix="/other",
    ),
    Rule(
        code="host-invalid",
        default="reject",
        host=host.is_invalid,
        problem="The Host header is not a valid host.",
        remedy="Send one Host header, with a name or address and an optional port.",
        fires_on="a Host that `canonical_host` refuses, a repeated Host, or a non-ASCII label that "
        "maps to plain ASCII",
        example="http://0x7f.1/",
    ),
    Rule(
        code="host-not-allowed",
        default="reject",
        host=host.is_not_allowed,
        problem="This host is not served here.",
        remedy="If the name is yours, add it to allowed_hosts.",
        fires_on="a Host that is not in `allowed_hosts`; a missing or empty one passes only where "
        "any host does",
        example="http://other.test/",
        example_keys={"allowed_hosts": ["shop.test"]},
    ),
    Rule(
        code="host-lookalike",
        default="report",
        strict="reject",
        host=host.is_lookalike,
        problem="The host name imitates another with letters of a different script.",
        remedy="If the name is yours, list it exactly in allowed_hosts.",
        fires_on="a label that mixes scripts or digit systems, or has only Cyrillic or Greek "
        "letters that look Latin, beneath a top-level domain that does not use that script",
        example="http://xn--pple-43d.com/",
    ),
    Rule(
        code="host-spelling",
        default="fix",
        takes=("allow", "report", "fix", "reject"),
        host=host.is_misspelled,
        problem="The host is not in its canonical spelling.",
        remedy="Use lower-case Punycode, with no default port and no trailing dot.",
        fires_on="upper case, Unicode, the default port, one trailing dot or a long IPv6 form",
        example="http://SHOP.test.:80/",
    ),
    Rule(
        code="traversal",
        default="reject",
        path=Check(path.find_traversal, path.resolve_traversal, needs=_TWO_DOTS),
        changes_text=True,
        before_route=True,
        problem="The path has a segment that climbs to a parent directory.",
        remedy="Resolve the link before sending it, as a browser does.",
        fires_on="a segment `..` after one to four decodes. `\\` separates too; `;params`, "
        "trailing spaces and a leading `C:` are ignored; U+2024, 2025, FE30, FE52, FF0E, FF0F, "
        "FE68 and FF3C count as the dots and slashes they fold to. The fix resolves only what a "
        "browser would, and never above the root",
        example="/files/%252e%252e%252fsecret",
    ),
    Rule(
        code="control-character",
        default="reject",
        skips=(),
        path=Check(path.find_control, needs=Needs(text=CONTROLS)),
        query=Check(query.find_raw_control, needs=Needs(raw=CONTROLS.encode())),
        problem="The target has a control character.",
        remedy="Remove it, or send it escaped in the query.",
        fires_on="U+0000 to 001F or 007F in the decoded path, or raw anywhere in the target",
        example="/shell.php%00.png",
    ),
    Rule(
        code="bad-escape",
        default="reject",
        path=Check(path.find_bad_escape, escape_stray_percents, needs=_STILL_ENCODED),
        problem="The path has a percent sign without two hex digits.",
        remedy="Write a percent sign as %25, or set this rule to redirect.",
        fires_on="`%` without two hex digits in the path; the fix makes it `%25`",
        example="/sale/50%-off",
    ),
    Rule(
        code="bad-utf8",
        default="reject",
        path=Check(path.find_bad_utf8, needs=Needs(text=NOT_UTF8)),
        problem="The decoded path is not UTF-8.",
        remedy="Encode the text as UTF-8, or set this rule to report on the route of old links.",
        fires_on="a decoded path that is not UTF-8, overlong forms and surrogates included",
        example="/katalog/T%FCr.htm",
    ),
    Rule(
        code="double-encoded-delimiter",
        default="reject",
        opaque="allow",
        path=Check(path.find_double_encoded_delimiter, needs=_STILL_ENCODED),
        problem="The path hides a delimiter or control character under more than one encoding.",
        remedy="Encode each segment once, or set this rule to report on the route that needs it.",
        fires_on="a second, third or fourth decode of the path that yields `/`, `\\`, `?`, `#` or "
        "a control, or escapes that remain after four",
        example="/jobs/fix%252Fcart",
    ),
    Rule(
        code="double-encoding",
        default="report",
        strict="reject",
        opaque="allow",
        path=Check(path.find_double_encoding, needs=_STILL_ENCODED),
        problem="The path is encoded more than once.",
        remedy="Encode each segment once, and never decode it again in a handler.",
        fires_on="a decoded path that still holds `%XX`",
        example="/files/annual%2520report.pdf",
    ),
    Rule(
        code="encoded-slash",
        default="report",
        strict="reject",
        opaque="allow",
        path=Check(path.find_encoded_slash, needs=Needs(escapes=escaped(b"/"))),
        problem="The path has an escaped slash.",
        remedy="Routers take it for a separator: read Verdict.segments, or move it to the query.",
        fires_on="`%2F` in the path; it stays escaped in `target`",
        example="/projects/team%2Fwidget",
    ),
    Rule(
        code="backslash",
        default="report",
        strict="reject",
        opaque="allow",
        path=Check(path.find_backslash, needs=Needs(text="\\")),
        problem="The path has a backslash.",
        remedy="Windows takes it for a separator: keep it out of file names.",
        fires_on="`\\` or `%5C` in the path",
        example="/accounts/CORP%5Cbot",
    ),
    Rule(
        code="semicolon",
        default="allow",
        strict="reject",
        path=Check(path.find_semicolon, needs=Needs(text=";")),
        problem="The path has a semicolon.",
        remedy="Some proxies and servers cut a segment there: move parameters to the query.",
        fires_on="`;` or `%3B` in the path",
        example="/cart;session=1",
    ),
    Rule(
        code="invisible-character",
        default="report",
        strict="reject",
        path=Check(path.find_invisible, needs=Needs(text=INVISIBLE)),
        problem="The path has an invisible or direction-changing character.",
        remedy="Remove it from the link.",
        fires_on="U+0080 to 009F, 061C, 200B, 200E, 200F, 2028 to 202E, 2066 to 2069 or FEFF in "
        "the path; joiners are ordinary text",
        example="/photo%E2%80%AEgnp.exe",
    ),
    Rule(
        code="drive-letter",
        default="report",
        strict="reject",
        opaque="allow",
        path=Check(path.find_drive_letter, needs=Needs(text=":", confirmed_by=path.DRIVE_LETTER)),
        problem="The path has a segment that names a Windows drive.",
        remedy="On Windows it starts an absolute path: use the framework's safe join.",
        fires_on="a segment that is one letter and a colon",
        example="/files/C:/boot.ini",
    ),
    Rule(
        code="embedded-url",
        default="report",
        strict="reject",
        opaque="allow",
        path=Check(path.find_embedded_url, needs=Needs(pairs=("//",))),
        problem="The path has a URL inside it.",
        remedy="Check its host before fetching it, or move it to the query.",
        fires_on="a scheme of two or more characters and `://`, such as `https://` or `s3://`, in "
        "the decoded path; these two slashes are no empty segment",
        example="/thumb/https://img.test/cat.jpg",
    ),
    Rule(
        code="empty-segment",
        default="redirect",
        strict="reject",
        opaque="allow",
        path=Check(
            path.find_empty_segment, path.merge_slashes, needs=Needs(text="\\", pairs=("//",))
        ),
        changes_text=True,
        problem="The path has two separators in a row.",
        remedy="Join the parts of the URL with one slash.",
        fires_on="two separators (`/`, `\\`) in a row in the decoded path; the fix merges raw "
        "slashes",
        example="/files//etc/passwd",
    ),
    Rule(
        code="dot-segment",
        default="redirect",
        strict="reject",
        opaque="allow",
        path=Check(
            path.find_dot_segment,
            path.remove_dot_segments,
            needs=Needs(text="\\:" + FOLDS, pairs=("/.",), confirmed_by=path.DOT_SEGMENT),
        ),
        changes_text=True,
        problem="The path has a segment that is a single dot.",
        remedy="Resolve the link before sending it.",
        fires_on="a segment `.` in the decoded path, split as for `traversal`; the fix removes "
        "those between raw slashes",
        example="/docs/./intro",
    ),
    Rule(
        code="partial-traversal",
        default="report",
        guard="reject",
        path=Check(path.find_partial_traversal, needs=_TWO_DOTS),
        problem="The path has a segment that ends in two dots.",
        remedy="If names here do end so, set this rule to report on their route.",
        fires_on="a segment that ends in exactly two dots, has more before them, and has a "
        "separator after it, at any decode depth. A route such as `/static{p:path}`, or an nginx "
        "alias, reads `/static../x` as `../x`",
        example="/static../secret",
    ),
    Rule(
        code="unsafe-file",
        default="reject",
        on_declared={
            "file-name": lambda value, site: is_file_name(value),
            "file-path": lambda value, site: is_file_path(value),
        },
        on_declared_path=True,
        problem="A value that must name a file inside a folder does not.",
        remedy="Send a relative name with single slashes, and no parent directory or drive.",
        fires_on="a parameter or path that is declared a `file-name` or `file-path`, and is none",
        example="/download?file=/etc/passwd",
        example_keys={"params": {"file": "file-path"}},
    ),
    Rule(
        code="unsafe-redirect",
        default="reject",
        on_declared={"local-url": is_local_url},
        problem="A value that must be a URL on this site is not.",
        remedy="Send a path. If the other host is yours, add it to allowed_hosts.",
        fires_on="a parameter that is declared a `local-url`, and is none",
        example="/login?next=//other.test",
        example_keys={"params": {"next": "local-url"}},
    ),
    Rule(
        code="query-nul",
        default="reject",
        query=Check(query.find_nul, needs=Needs(text="\0")),
        problem="The query has a NUL byte.",
        remedy="Send binary data as Base64, or declare the parameter opaque.",
        fires_on="`%00` in the query",
        example="/get?name=a%00.png",
    ),
    Rule(
        code="query-hidden-traversal",
        default="reject",
        skips=_FREE_TEXT,
        query=Check(nested.find_hidden_traversal, needs=_STILL_ENCODED),
        problem="A query parameter hides a parent directory under more than one encoding.",
        remedy="Encode each name and value once.",
        fires_on="a name or value that shows more `..` segments after two to four decodes than "
        "after one; a bare `..` with no separator does not count. It skips `_changelist_filters`, "
        "and the query of a URL in `next`, `continue`, `redirect`, `redirect_to`, `redirect_uri`, "
        "`redirect_url`, `return_to`, `return_url`, `returnurl` or `relaystate`, in any case",
        example="/get?file=..%252Fsecret",
    ),
    Rule(
        code="query-traversal",
        default="report",
        strict="reject",
        guard="reject",
        skips=_FREE_TEXT,
        query=Check(query.find_traversal, needs=Needs(text=FOLDS, pairs=("..",))),
        problem="A query parameter climbs to a parent directory.",
        remedy="If it is free text, declare it as text in params.",
        fires_on="a name or value that shows a `..` segment after one decode",
        example="/get?file=../secret",
    ),
    Rule(
        code="query-double-encoding",
        default="report",
        skips=_FREE_TEXT,
        query=Check(path.find_double_encoding, needs=_STILL_ENCODED),
        problem="A query parameter is encoded more than once.",
        remedy="That is right for a nested URL; otherwise encode it once.",
        fires_on="a decoded name or value that still holds `%XX`, as nested URLs rightly do",
        example="/search?q=a%2520b",
    ),
    Rule(
        code="query-bad-utf8",
        default="report",
        strict="reject",
        query=Check(path.find_bad_utf8, needs=Needs(text=NOT_UTF8)),
        problem="A decoded query parameter is not UTF-8.",
        remedy="Encode the text as UTF-8, or read the bytes from the raw query.",
        fires_on="a decoded name or value that is not UTF-8; its bytes are kept",
        example="/search?q=T%FCr",
    ),
    Rule(
        code="duplicate-param",
        default="allow",
        query=Check(query.find_duplicate, needs=Needs(raw=b"&")),
        skips=(),
        problem="The query has a parameter twice.",
        remedy="Send it once, or end a list's name in [].",
        fires_on="a decoded name that comes twice and does not end in `[]`. Flask reads the first "
        "value, and Django and Starlette the last",
        example="/account?role=user&role=admin",
    ),
    Rule(
        code="raw-character",
        default="fix",
        guard="allow",
        opaque="allow",
        path=Check(fix=path.escape_raw_characters, needs=Needs(raw=all_but(PCHAR + b"/%"))),
        query=Check(
            fix=query.escape_raw_characters, needs=Needs(raw=all_but(QUERY_CHARS + b"%"), text="%")
        ),
        problem="The target has a character that must be escaped.",
        remedy="Percent-encode it.",
        fires_on="a byte that RFC 3986 does not allow raw there, or a stray `%` in the query. "
        "Bytes above 0x7F are escaped even where this rule is off or skipped, since frameworks "
        "read them differently",
        example="/list?ids[]=1",
    ),
    Rule(
        code="hex-case",
        default="fix",
        guard="allow",
        opaque="allow",
        path=Check(fix=spelling.upper_case_hex, needs=Needs(escapes=LOWER_CASE_ESCAPES)),
        query=Check(fix=spelling.upper_case_hex, needs=Needs(escapes=LOWER_CASE_ESCAPES)),
        problem="An escape has lower-case hex digits.",
        remedy="Write them in upper case.",
        fires_on="`%c3` for `%C3`",
        example="/caf%c3%a9",
    ),
    Rule(
        code="needless-escape",
        default="fix",
        guard="allow",
        opaque="allow",
        path=Check(fix=spelling.unescape_unreserved, needs=Needs(escapes=escaped(UNRESERVED))),
        query=Check(fix=spelling.unescape_unreserved, needs=Needs(escapes=escaped(UNRESERVED))),
        problem="A character is escaped that never needs it.",
        remedy="Leave letters, digits and -._~ unescaped.",
        fires_on="an escaped letter, digit or `-._~`",
        example="/%7Euser",
    ),
    Rule(
        code="non-nfc",
        default="fix",
        strict="redirect",
        guard="fallback",
        opaque="allow",
        takes=("allow", "report", "fallback", "fix", "redirect", "reject"),
        path=Check(
            fix=path.compose_segments, needs=_NOT_NFC, redirects_if=spelling.composing_made_ascii
        ),
        query=Check(
            fix=query.compose_names_and_values,
            needs=_NOT_NFC,
            redirects_if=spelling.composing_made_ascii,
        ),
        hides_escapes=True,
        changes_text=True,
        problem="The text is not in Unicode NFC, or has over 30 combining marks in a row.",
        remedy="Normalise it to NFC, or allow this rule on a route whose files are named in NFD.",
        fires_on="a path segment, query name or value that is UTF-8 but not NFC. Where NFC would "
        "make ASCII (from U+037E, 1FEF or 212A), `fix` becomes `redirect`. More than 30 combining "
        "marks in a row have no safe fix",
        example="/cafe%CC%81",
    ),
    Rule(
        code="reserved-escape",
        default="allow",
        cache="fix",
        path=Check(fix=path.unescape_reserved, needs=Needs(escapes=escaped(path.RESERVED))),
        query=Check(fix=query.escape_reserved),
        problem="A reserved character is not in the one spelling that cache keys use.",
        remedy="Build the URL with build_url or encode_component.",
        fires_on="in the path, an escaped `!$&'()*,=:@` (`;` and `+` stay as sent); in the query, "
        "a name or value with anything raw but unreserved characters (a space is `%20`)",
        example="/%40garden?q=a+b",
    ),
    Rule(
        code="dropped-param",
        default="fix",
        query=Check(fix=query.drop_params, setting="dropped"),
        on_whole_params=True,
        spares_location=True,
        changes_text=True,
        problem="The query has a parameter that this site ignores.",
        remedy="If the app needs it, take it out of drop_params, or add it to keep_params.",
        fires_on="a parameter that is in `drop_params`, or not in `keep_params`",
        example="/post?id=7&utm_source=feed",
        example_keys={"drop_params": ["utm_*"]},
    ),
    Rule(
        code="query-order",
        default="allow",
        cache="fix",
        query=Check(fix=query.sort_params),
        names_param=False,
        on_whole_params=True,
        problem="The query's parameters are not sorted by name, or one is empty.",
        remedy="Sort them by name.",
        fires_on="parameters not sorted by decoded name, or empty pairs (`&&`). Repeated names "
        "keep their order, and so do names that agree up to their first `[`; `a` and `a=` stay "
        "distinct",
        example="/list?page=2&order=name",
    ),
)

RULES = {rule.code: rule for rule in _TABLE}
POSITION = {code: position for position, code in enumerate(RULES)}
