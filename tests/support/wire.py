"""An HTTP client that sends exactly the bytes that it is given, to loopback only."""

import json
import socket
from http.client import HTTPResponse
from typing import NamedTuple


class Reply(NamedTuple):
    status: int
    headers: object
    body: bytes

    def json(self):
        return json.loads(self.body)

    @property
    def rule(self):
        """The rule that refused the request, if urlgate refused it."""
        if self.headers["Content-Type"] == "application/problem+json":
            return self.json()["rule"]
        return None


def _wire(value):
    return value.encode("utf-8", "surrogateescape") if isinstance(value, str) else value


class Connection:
    """Keeps the socket open for as long as the server does."""

    def __init__(self, port):
        self._port = port
        self._socket = None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self._socket:
            self._socket.close()
        self._socket = None

    def send(self, target, host="a.test", *, method="GET", headers=(), body=b""):
        """With no host it speaks HTTP/1.0, where that is allowed."""
        version = b"HTTP/1.0" if host is None else b"HTTP/1.1"
        headers = [*([] if host is None else [("Host", host)]), *headers]
        if body and not any(name == "Transfer-Encoding" for name, _ in headers):
            headers.append(("Content-Length", str(len(body))))
        lines = [b" ".join([method.encode(), _wire(target), version])]
        lines += [_wire(name) + b": " + _wire(value) for name, value in headers]
        if self._socket is None:
            self._socket = socket.create_connection(("127.0.0.1", self._port), timeout=30)
        self._socket.sendall(b"\r\n".join([*lines, b"", body]))
        with HTTPResponse(self._socket, method=method) as response:
            response.begin()
            reply = Reply(response.status, response.headers, response.read())
        if response.will_close:
            self.__exit__()
        return reply


def send(port, *args, **kwargs):
    with Connection(port) as connection:
        return connection.send(*args, **kwargs)
