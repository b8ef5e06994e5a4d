"""gunicorn examples.flask_app:app"""

import os
from pathlib import Path

from flask import Flask, request, send_from_directory

from urlgate_werkzeug import UrlGate

app = Flask(__name__)
# `make demo` runs each example a second time, without urlgate.
if "WITHOUT_URLGATE" not in os.environ:
    UrlGate(app, Path(__file__).parent / "urlgate.toml")


@app.get("/café")
def cafe():
    return "Welcome"


@app.get("/echo/<path:name>")
def echo(name):
    return {"host": request.host, "name": name, "query": request.args}


@app.get("/files/<path:name>")
def download(name):
    return send_from_directory("files", name)
