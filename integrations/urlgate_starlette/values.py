"""The declared kinds as annotated strings. Only pydantic's call of them imports pydantic."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import unquote

from urlgate import RejectedError, safe_join, safe_redirect

from .site import SITES

# The framework's own, and three more.
_DECODES = 4


def _check_file_path(value: str) -> None:
    safe_join("", value)


def _check_file_name(value: str) -> None:
    _check_file_path(value)
    for _ in range(_DECODES):
        if "/" in value or value == ".":
            raise RejectedError("unsafe-file", "it is a path, not one name")
        value = unquote(value)


def _check_local_url(value: str) -> None:
    host, policy = SITES.current()
    safe_redirect(value, host=host, policy=policy)


@dataclass(frozen=True)
class _Kind:
    name: str
    rule: str
    check: Callable[[str], None]
    expected: str

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import PydanticCustomError, ValidationError, core_schema

        if self.check is _check_local_url:
            SITES.switch_on()

        def validate(value: str) -> str:
            # JSON may hold a lone surrogate, which FastAPI could not write into its 422.
            shown = value.encode(errors="backslashreplace").decode()
            with suppress(RejectedError):
                if shown == value:
                    self.check(value)
                    return value
            error = PydanticCustomError(self.rule, f"Input should be {self.expected}")
            raise ValidationError.from_exception_data(self.name, [{"type": error, "input": shown}])

        return core_schema.no_info_after_validator_function(validate, handler(source))

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        return {**handler(schema), "format": self.name}


FileName = Annotated[str, _Kind("file-name", "unsafe-file", _check_file_name, "one file's name")]
FilePath = Annotated[str, _Kind("file-path", "unsafe-file", _check_file_path, "a path in a folder")]
LocalUrl = Annotated[str, _Kind("local-url", "unsafe-redirect", _check_local_url, "a local URL")]
