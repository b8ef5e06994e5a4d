"""Builds the pipeline from `settings.URLGATE`."""

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from urlgate import PolicyError
from urlgate.adapter import Pipeline, read_setting

from .request import header_names


class BadSettingError(PolicyError, ImproperlyConfigured):
    """Both, so that urlgate's users and Django's commands each catch what they expect."""


def load_pipeline() -> Pipeline:
    try:
        policy, hooks = read_setting(getattr(settings, "URLGATE", {}))
    except PolicyError as error:
        raise BadSettingError(f"settings.URLGATE: {error}") from None
    return Pipeline(policy, header_names=header_names, **hooks)
