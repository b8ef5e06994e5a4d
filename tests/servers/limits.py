"""What each server lets urlgate see, as docs/servers.md has it."""

import re
from urllib.parse import quote, unquote_to_bytes

from tests.support.processes import ROOT

# For each column: the requests that it covers, and a probe that tells its three values apart.
KINDS = {
    "escapes in the path": (None, ("/a%2fb", "a.test")),
    "leading `//`": (lambda target, host: target.startswith("//"), ("//a/b", "a.test")),
    "raw `#`": (lambda target, host: "#" in target, ("/a#b", "a.test")),
    "absolute URL": (
        lambda target, host: not target.startswith("/") and "://" in target,
        ("http://b.test/a", "a.test"),
    ),
    "raw non-ASCII target": (lambda target, host: not target.isascii(), ("/é", "a.test")),
    "non-ASCII Host": (lambda target, host: not (host or "").isascii(), ("/", "é.test")),
}


def _read_table():
    lines = (ROOT / "docs" / "servers.md").read_text(encoding="utf-8").splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    header, _, *body = (row for row in rows if len(row) == len(KINDS) + 1)
    return {row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in body}


DOCUMENTED = _read_table()


def limits_on(server, target, host):
    """The values other than "judged" that the table has for this request on this server."""
    return {
        DOCUMENTED[server][kind]
        for kind, (covers, _) in KINDS.items()
        if covers and covers(target, host)
    } - {"judged"}


def hides_escapes(server):
    return DOCUMENTED[server]["escapes in the path"] == "hidden"


def with_path_requoted(target):
    path, mark, query = target.partition("?")
    return quote(unquote_to_bytes(path), safe="/!$&'()*+,;=:@") + mark + query


def handed_on(server, target, host):
    """The target and Host that the server makes of a request, wherever the table says "hidden"."""
    hidden = {kind for kind, value in DOCUMENTED[server].items() if value == "hidden"}
    if "leading `//`" in hidden:
        target = re.sub("^/+", "/", target)
    if "raw `#`" in hidden and server not in ("wsgiref", "runserver"):
        target = target.partition("#")[0]
    if "absolute URL" in hidden and (origin := re.match(r"(?i)[a-z]+://([^/?#]*)/?", target)):
        if server == "Werkzeug":
            return target, origin[1]
        target = "/" + target[origin.end() :]
        host = host or (origin[1] if server.startswith("granian") else None)
    if "non-ASCII Host" in hidden and not (host or "").isascii():
        host = None
    return with_path_requoted(target) if hides_escapes(server) else target, host
