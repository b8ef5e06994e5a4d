"""urlgate for Starlette and FastAPI."""

from urlgate.adapter import require

require("starlette")

from .middleware import UrlGateMiddleware, get_verdict

__all__ = ["UrlGateMiddleware", "get_verdict"]
