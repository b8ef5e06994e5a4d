"""`make demo`: what the same requests bring to a handler, without and with urlgate."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.support.processes import python, serving
from tests.support.wire import send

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


def describe(reply, field):
    if reply.status == 200:
        return f"200 {field}={reply.json()[field]!a}" if field else "200"
    return f"{reply.status} {reply.rule or reply.headers['Location'] or ''}".strip()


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
                bare, guarded = (describe(send(port, target, host), field) for port in ports)
                request = f"Host: {host}" if field == "host" else target
                print(f"  {request:30}{bare:44}{guarded}")


if __name__ == "__main__":
    main()
