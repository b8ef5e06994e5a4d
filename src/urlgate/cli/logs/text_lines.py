"""Logs that quote the request line, and plain lists of URLs or targets."""

import re

from .entry import Entry, entry_from_url, status_from, without_default_port

# Consoles colour parts of the line.
_COLOUR = rb"(?:\x1b\[[0-9;]*m)*"
_METHOD = rb"(?:[A-Z][A-Z_-]*+|WebSocket)"
_VERSION = rb"(?: HTTP/[0-9.]+)?"

# anything '"' method SP target [ SP version ] '"' SP status
_REQUEST_AND_STATUS = re.compile(
    rb'[^"]*+"%(colour)s%(method)s (.+?)%(version)s%(colour)s"[ \t]+%(colour)s'
    rb"([0-9]{3}|-|\[accepted\])(?![0-9])"
    % {b"colour": _COLOUR, b"method": _METHOD, b"version": _VERSION}
)
# [ type ] time name client target, three timings, two statuses, two sizes, '"' request '"'
_LOAD_BALANCER = re.compile(
    rb"(?:[a-z0-9]++ )?[0-9]{4}-[0-9-]++T\S++(?: \S++){7} (\S++) \S++ \S++ "
    rb'"\S++ (.+?) \S* ?"(?: |$)'
)
_BARE_REQUEST = re.compile(rb"%s (\S.*?)%s" % (_METHOD, _VERSION))
_UP_TO_TIME = re.compile(rb'(?:(?!"[A-Z]++ ).)*?\[[0-9]{1,2}/\w++/[0-9]{4}[: ]')
# Django's console, where daphne provides runserver.
_DAPHNE = re.compile(rb"%sHTTP %s (\S++) ([0-9]{3}) \[" % (_COLOUR, _METHOD))

# nginx and AWS write \xHH. Apache and Django 6 do too, but for these. gunicorn writes only \".
_BACKSLASH_ESCAPE = re.compile(rb'\\(?:x([0-9A-Fa-f]{2})|(["\\bnrtv]))')
# Apache answers a raw control with 400. Under another status, \t is gunicorn's "CORP\tom".
_CONTROLS = {b"b": b"\b", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v"}


def read_text(line: bytes) -> Entry | None:
    if match := _LOAD_BALANCER.match(line):
        return _from_load_balancer(*match.groups())
    # A user's name, before the time, may have quotes of its own.
    time = _UP_TO_TIME.match(line)
    if line[:1] != b"/" and (match := _REQUEST_AND_STATUS.match(line, time.end() if time else 0)):
        target, status = match.groups()
        # uvicorn, which writes no time, writes the target as it came.
        if time and b"\\" in target:
            target = _unescaped(target, with_controls=status == b"400")
        return Entry(target, 101 if status == b"[accepted]" else status_from(status))
    if match := _DAPHNE.match(line):
        return Entry(match[1], status_from(match[2]))
    if line[:1] == line[-1:] == b'"':
        # As a spreadsheet saves a column.
        line = line[1:-1].replace(b'""', b'"')
    if line[:1] == b"/" or line == b"*":
        return Entry(line)
    return entry_from_url(line) or read_request_line(line)


def read_request_line(line: bytes) -> Entry | None:
    match = _BARE_REQUEST.fullmatch(line)
    is_request = match and (match.end(1) < len(line) or match[1][:1] == b"/")
    return Entry(match[1]) if match and is_request else None


def _from_load_balancer(app_status: bytes, url: bytes) -> Entry | None:
    """It puts the scheme, the host and always a port before the target."""
    entry = entry_from_url(_unescaped(url))
    if entry is None:
        return None
    # With no status from the app, the load balancer answered by itself.
    return without_default_port(entry._replace(status=status_from(app_status)))


def _unescaped(text: bytes, *, with_controls: bool = False) -> bytes:
    def replacement(match: re.Match[bytes]) -> bytes:
        if match[1]:
            return bytes([int(match[1], 16)])
        if match[2] in _CONTROLS:
            return _CONTROLS[match[2]] if with_controls else match[0]
        return match[2]

    return _BACKSLASH_ESCAPE.sub(replacement, text)
