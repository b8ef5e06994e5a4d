"""urlgate for Werkzeug and Flask."""

from urlgate.adapter import require

require("werkzeug")

from .extension import UrlGate
from .middleware import UrlGateMiddleware, get_verdict
from .slashes import SegmentConverter

__all__ = ["SegmentConverter", "UrlGate", "UrlGateMiddleware", "get_verdict"]
