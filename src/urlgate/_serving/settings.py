"""Reads the URLGATE setting of Django and Flask: a policy or its keys, and the hooks."""

import os
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from .._config.validation import check_key_names
from ..errors import PolicyError
from ..policy import Policy, settings_of
from .decision import Hook
from .hooks import checked_hook, listed

_OWN_KEYS = ("policy", "on_verdict", "on_reject")


def read_setting(setting: object) -> tuple[Policy, dict[str, Any]]:
    """The policy, and the hooks as keywords for `Pipeline` or a middleware.

    `on_verdict` is a tuple of hooks.
    """
    if isinstance(setting, Policy):
        return setting, {}
    if not isinstance(setting, Mapping):
        raise PolicyError(f"expected a dict or a Policy, not {type(setting).__name__}")
    keys = {key: value for key, value in setting.items() if key not in _OWN_KEYS}
    check_key_names(keys, _OWN_KEYS)
    hooks: dict[str, Any] = {}
    if observers := listed(setting.get("on_verdict")):
        hooks["on_verdict"] = tuple(_load_hook("on_verdict", hook) for hook in observers)
    if setting.get("on_reject") is not None:
        hooks["on_reject"] = _load_hook("on_reject", setting["on_reject"])
    return _laid_over(setting.get("policy"), keys), hooks


def _laid_over(policy: object, keys: dict[str, Any]) -> Policy:
    if policy is None:
        return Policy.from_mapping(keys)
    if isinstance(policy, str | os.PathLike):
        policy = Policy.from_toml(policy)
    if not isinstance(policy, Policy):
        kind = type(policy).__name__
        raise PolicyError(f"policy: expected a Policy or the path of a TOML file, not {kind}")
    return Policy.from_mapping(_merged(settings_of(policy), keys)) if keys else policy


def _merged(below: Mapping[Any, Any], above: Mapping[Any, Any]) -> dict[Any, Any]:
    """Tables merge at every depth, so that no rule or declaration is dropped unasked."""
    merged = dict(below)
    for key, value in above.items():
        are_tables = isinstance(value, Mapping) and isinstance(below.get(key), Mapping)
        merged[key] = _merged(below[key], value) if are_tables else value
    return merged


def _load_hook(name: str, hook: Hook | str) -> Hook:
    try:
        loaded: Hook = resolve_name(hook) if isinstance(hook, str) else hook
    except (ImportError, AttributeError, ValueError) as error:
        raise PolicyError(f"{name}: cannot import {hook!r}: {error}") from None
    return checked_hook(name, loaded)
