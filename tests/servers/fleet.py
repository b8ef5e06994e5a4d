"""Every server that urlgate is tested on, each started at most once in a run."""

import json
import sys
from contextlib import ExitStack

from tests.support import wire
from tests.support.needs import program
from tests.support.processes import python, serving

_ASGI, _WSGI = "tests.apps.switchboard:asgi", "tests.apps.switchboard:wsgi"
_UVICORN = f"-m uvicorn {_ASGI} --port {{port}} --no-access-log"
_HYPERCORN = f"-m hypercorn {_ASGI} -b 127.0.0.1:{{port}}"
_DAPHNE = f"-m daphne -v 0 -p {{port}} {_ASGI}"
_GRANIAN = "-m granian --host 127.0.0.1 --port {port} --interface"
_GUNICORN = f"-m gunicorn {_WSGI} -b 127.0.0.1:{{port}} --threads 8"
_UWSGI = f"uwsgi --module {_WSGI} --need-app --disable-logging --buffer-size 65535"

ASGI_SERVERS = {
    "uvicorn (h11)": f"{_UVICORN} --http h11",
    "uvicorn (httptools)": f"{_UVICORN} --http httptools",
    "hypercorn": _HYPERCORN,
    "daphne": _DAPHNE,
    "granian (ASGI)": f"{_GRANIAN} asgi {_ASGI}",
}
WSGI_SERVERS = {
    "gunicorn": _GUNICORN,
    "uWSGI": f"{_UWSGI} --http-socket 127.0.0.1:{{port}}",
    "waitress": f"-m waitress --listen=127.0.0.1:{{port}} {_WSGI}",
    "cheroot": f"-m cheroot --bind 127.0.0.1:{{port}} {_WSGI}",
    "granian (WSGI)": f"{_GRANIAN} wsgi --blocking-threads 1 {_WSGI}",
    "wsgiref": "-m tests.apps.serve wsgiref {port}",
    "Werkzeug": "-m tests.apps.serve werkzeug {port}",
    "runserver": "-m django runserver --noreload --settings tests.apps.django_settings "
    "127.0.0.1:{port}",
}
# Each is configured with the prefix /app.
PREFIXED_SERVERS = {
    "uvicorn at /app": f"{_UVICORN} --root-path /app",
    "uvicorn at /app/": f"{_UVICORN} --root-path /app/",
    "hypercorn at /app": f"{_HYPERCORN} --root-path /app",
    "daphne at /app": f"{_DAPHNE} --root-path /app",
    "gunicorn at /app": f"{_GUNICORN} --env SCRIPT_NAME=/app",
}
# Each runs the WSGI app on an ASGI server.
BRIDGES = {
    "a2wsgi": "-m tests.apps.serve a2wsgi {port}",
    "WsgiToAsgi": "-m tests.apps.serve asgiref {port}",
    "hypercorn (WSGI)": f"-m hypercorn wsgi:{_WSGI} -b 127.0.0.1:{{port}}",
}
COMMANDS = ASGI_SERVERS | WSGI_SERVERS | PREFIXED_SERVERS | BRIDGES
COMMANDS["uWSGI for nginx"] = f"{_UWSGI} --socket 127.0.0.1:{{port}}"

PAIRS = [(server, framework) for server in ASGI_SERVERS for framework in ("starlette", "django")]
PAIRS += [(server, framework) for server in WSGI_SERVERS for framework in ("flask", "django")]
# Each framework on the server that it is most often run on.
MAIN_PAIRS = [("uvicorn (httptools)", "starlette"), ("gunicorn", "django"), ("gunicorn", "flask")]


def setup_header(framework, **setup):
    return "X-Setup", json.dumps({"framework": framework, **setup})


def _command(line):
    name, *arguments = line.split()
    if name == "uwsgi":
        return [program(name), "--virtualenv", sys.prefix, *arguments]
    return python(line)


class Fleet(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder = folder
        self._running = {}

    def __getitem__(self, server):
        if server not in self._running:
            log = self._folder / f"{len(self._running)}.log"
            self._running[server] = self.enter_context(serving(_command(COMMANDS[server]), log))
        return self._running[server]

    def client(self, server, framework, **setup):
        def send(target, host="a.test", *, headers=(), **options):
            headers = [setup_header(framework, **setup), *headers]
            return wire.send(self[server].port, target, host, headers=headers, **options)

        return send
