"""The exceptions that urlgate raises."""


class PolicyError(ValueError):
    """A policy is wrong, or the adapter or framework cannot carry it out."""


class RejectedError(ValueError):
    """A URL, host or component was refused. `rule` is the code of the rule that refused it.

    From `safe_path`, `safe_join` and `safe_redirect`, `detail` says which condition the value
    failed.
    """

    detail: str | None = None

    def __init__(self, rule: str, message: str) -> None:
        super().__init__(rule, message)
        self.rule = rule

    def __str__(self) -> str:
        return f"{self.rule}: {self.args[1]}"


class NoSafeFixError(Exception):
    """A fix found its fault but cannot remove it safely. The engine turns this into a refusal."""
