"""Builds the gate from `settings.URLGATE`."""

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from urlgate import PolicyError
from urlgate._serving.pipeline import Gate
from urlgate._serving.settings import read_setting


class BadSettingError(PolicyError, ImproperlyConfigured):
    """Both, so that urlgate's users and Django's commands each catch what they expect."""


def load_gate() -> Gate:
    try:
        policy, hooks = read_setting(getattr(settings, "URLGATE", {}))
    except PolicyError as error:
        raise BadSettingError(f"settings.URLGATE: {error}") from None
    return Gate(policy, hooks.get("on_verdict"), hooks.get("on_reject"))
