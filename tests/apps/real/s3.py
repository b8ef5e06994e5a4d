"""moto's S3 server."""

from moto.server import create_backend_app

from . import gated

app = gated(create_backend_app("s3"))
