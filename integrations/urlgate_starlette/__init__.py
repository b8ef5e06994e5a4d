"""urlgate for Starlette and FastAPI."""

from urlgate.adapter import require

require("starlette")

from .middleware import UrlGateMiddleware, get_verdict
from .values import FileName, FilePath, LocalUrl

__all__ = ["FileName", "FilePath", "LocalUrl", "UrlGateMiddleware", "get_verdict"]
