"""Reads the URLGATE setting of Django and Flask: a policy's keys and the two hooks."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from .._config.validation import check_key_names
from ..errors import PolicyError
from ..policy import Policy
from .decision import Hook
from .hooks import checked_hook

_HOOK_NAMES = ("on_verdict", "on_reject")


def read_setting(setting: object) -> tuple[Policy, dict[str, Any]]:
    """The policy, and the hooks as keywords for `Pipeline` or a middleware."""
    if isinstance(setting, Policy):
        return setting, {}
    if not isinstance(setting, Mapping):
        raise PolicyError(f"expected a dict or a Policy, not {type(setting).__name__}")
    keys = {key: value for key, value in setting.items() if key not in _HOOK_NAMES}
    check_key_names(keys, _HOOK_NAMES)
    hooks = {
        name: _load_hook(name, setting[name])
        for name in _HOOK_NAMES
        if setting.get(name) is not None
    }
    return Policy.from_mapping(keys), hooks


def _load_hook(name: str, hook: Hook | str) -> Hook:
    try:
        loaded: Hook = resolve_name(hook) if isinstance(hook, str) else hook
    except (ImportError, AttributeError, ValueError) as error:
        raise PolicyError(f"{name}: cannot import {hook!r}: {error}") from None
    return checked_hook(name, loaded)
