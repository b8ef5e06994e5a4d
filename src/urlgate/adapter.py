"""What it takes to put urlgate into another framework. docs/adapters.md shows how."""

from ._serving.decision import PASS, Decision, Hook, Response
from ._serving.environ import environ_header_names, read_environ, write_environ
from ._serving.hidden_slashes import HiddenSlashes
from ._serving.locations import mending_slash_redirects
from ._serving.pipeline import Pipeline
from ._serving.readings import respell
from ._serving.record import get_verdict
from ._serving.request import Request, Rewrite
from ._serving.responses import PROTECTIVE_HEADERS, protected
from ._serving.scope import read_scope, scope_header_names, write_scope
from ._serving.settings import name_warning, prefix_warning, read_setting, refusing_rules, require

__all__ = [
    "PASS",
    "PROTECTIVE_HEADERS",
    "Decision",
    "HiddenSlashes",
    "Hook",
    "Pipeline",
    "Request",
    "Response",
    "Rewrite",
    "environ_header_names",
    "get_verdict",
    "mending_slash_redirects",
    "name_warning",
    "prefix_warning",
    "protected",
    "read_environ",
    "read_scope",
    "read_setting",
    "refusing_rules",
    "require",
    "respell",
    "scope_header_names",
    "write_environ",
    "write_scope",
]
