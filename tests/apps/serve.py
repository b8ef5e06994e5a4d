"""`python -m tests.apps.serve NAME PORT`, for the servers that have no command of their own."""

import sys
from wsgiref.simple_server import make_server

import uvicorn
from a2wsgi import WSGIMiddleware
from asgiref.wsgi import WsgiToAsgi
from werkzeug.serving import run_simple

from tests.apps.switchboard import wsgi

BRIDGES = {"a2wsgi": WSGIMiddleware, "asgiref": WsgiToAsgi}

if __name__ == "__main__":
    name, port = sys.argv[1], int(sys.argv[2])
    if name in BRIDGES:
        uvicorn.run(BRIDGES[name](wsgi), port=port, lifespan="off", access_log=False)
    elif name == "wsgiref":
        make_server("127.0.0.1", port, wsgi).serve_forever()
    else:
        run_simple("127.0.0.1", port, wsgi, threaded=True)
