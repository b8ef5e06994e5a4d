"""urlgate for Django."""

from urlgate.adapter import require

require("django")

from . import checks as _checks  # noqa: F401  (importing it registers the system checks)
from .middleware import UrlGateMiddleware, get_verdict

__all__ = ["UrlGateMiddleware", "get_verdict"]
