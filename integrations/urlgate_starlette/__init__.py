"""urlgate for Starlette and FastAPI."""

from urlgate.adapter import require

require("starlette")

from .extension import UrlGate
from .middleware import UrlGateMiddleware, get_verdict
from .slashes import register_segment as _register_segment
from .values import FileName, FilePath, LocalUrl

_register_segment()

__all__ = ["FileName", "FilePath", "LocalUrl", "UrlGate", "UrlGateMiddleware", "get_verdict"]
