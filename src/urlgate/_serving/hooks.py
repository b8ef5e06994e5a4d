"""The user's hooks, checked once at start-up."""

from collections.abc import Sequence
from functools import partial
from inspect import iscoroutinefunction

from ..errors import PolicyError
from .decision import Hook

# What `on_verdict` takes.
Hooks = Hook | Sequence[Hook] | None


def checked_hook(name: str, hook: Hook, *, can_await: bool = True) -> Hook:
    if not callable(hook):
        raise PolicyError(f"{name}: expected a function, not {type(hook).__name__}")
    if not can_await and _is_async(hook):
        raise PolicyError(f"{name}: a hook cannot be async under WSGI")
    return hook


def listed(hooks: Hooks) -> tuple[Hook, ...]:
    if isinstance(hooks, list | tuple):
        return tuple(hooks)
    return () if hooks is None else (hooks,)  # type: ignore[return-value]


def _is_async(hook: object) -> bool:
    while isinstance(hook, partial):
        hook = hook.func
    return iscoroutinefunction(hook) or iscoroutinefunction(type(hook).__call__)
