"""`make demo`: what the same requests bring to a handler, without and with urlgate."""

import json
import tempfile
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

from examples.processes import python, serving

SERVERS = {
    "Starlette on uvicorn": "-m uvicorn examples.starlette_app:app --port {port}",
    "Django on gunicorn": "-m gunicorn examples.django_app:app -b 127.0.0.1:{port}",
    "Flask (Werkzeug) on gunicorn": "-m gunicorn examples.flask_app:app -b 127.0.0.1:{port}",
}
# A target, a Host, and the part of the handler's answer to show.
REQUESTS = [
    ("/caf%C3%A9", "shop.test", None),
    ("/cafe%CC%81", "shop.test", None),
    ("/echo/x?q=e%cc%81", "shop.test", "query"),
    ("/echo/x", "SHOP.test.:80", "host"),
    ("/echo/100%25", "shop.test", "name"),
    ("/echo/team%2Fwidget", "shop.test", "name"),
    ("/echo//etc/passwd", "shop.test", "name"),
    ("/echo/..%2Fsecret", "shop.test", "name"),
    ("/echo/%252e%252e%252fsecret", "shop.test", "name"),
    ("/echo/shell.php%00.png", "shop.test", "name"),
    ("/echo/T%FCr", "shop.test", "name"),
]


def ask(port, target, host, field):
    """Send one request, spelt exactly as given, and describe the answer in a few words."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request("GET", target, headers={"Host": host})
        response = connection.getresponse()
        body = response.read()
    if response.status == 200:
        return f"200 {field}={json.loads(body)[field]!a}" if field else "200"
    if response.headers["Content-Type"] == "application/problem+json":
        return f"{response.status} {json.loads(body)['rule']}"
    return f"{response.status} {response.headers.get('Location', '')}".strip()


def main():
    with ExitStack() as stack:
        logs = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for title, command in SERVERS.items():
            ports = [
                stack.enter_context(serving(python(command), logs / "log", env=env)).port
                for env in ({"WITHOUT_URLGATE": "1"}, {})
            ]
            print(f"\n{title:32}{'without urlgate':44}with urlgate")
            for target, host, field in REQUESTS:
                bare, guarded = (ask(port, target, host, field) for port in ports)
                request = f"Host: {host}" if field == "host" else target
                print(f"  {request:30}{bare:44}{guarded}")


if __name__ == "__main__":
    main()
