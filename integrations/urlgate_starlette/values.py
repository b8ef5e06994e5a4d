"""The declared kinds as annotated strings. Only pydantic's call of them imports pydantic."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, ClassVar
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


class _Checked(str):
    """Only an annotation: a handler gets a plain `str`.

    The check is in the type and not in `Annotated`'s metadata, which FastAPI drops where a
    parameter's default is `Form()` or `Query()`.
    """

    kind: ClassVar[str]
    rule: ClassVar[str]
    expected: ClassVar[str]
    check: ClassVar[Callable[[str], None]]

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        from pydantic_core import PydanticCustomError, ValidationError, core_schema

        if cls is _LocalUrl:
            SITES.switch_on()

        def validate(value: str) -> str:
            # JSON may hold a lone surrogate, which FastAPI could not write into its 422.
            shown = value.encode(errors="backslashreplace").decode()
            with suppress(RejectedError):
                if shown == value:
                    cls.check(value)
                    return value
            error = PydanticCustomError(cls.rule, f"Input should be {cls.expected}")
            raise ValidationError.from_exception_data(cls.kind, [{"type": error, "input": shown}])

        return core_schema.no_info_after_validator_function(validate, handler(str))

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> Any:
        return {**handler(schema), "format": cls.kind}


class _FileName(_Checked):
    kind, rule, expected, check = "file-name", "unsafe-file", "one file's name", _check_file_name


class _FilePath(_Checked):
    kind, rule, expected, check = "file-path", "unsafe-file", "a path in a folder", _check_file_path


class _LocalUrl(_Checked):
    kind, rule, expected, check = "local-url", "unsafe-redirect", "a local URL", _check_local_url


if TYPE_CHECKING:
    FileName = Annotated[str, "file-name"]
    FilePath = Annotated[str, "file-path"]
    LocalUrl = Annotated[str, "local-url"]
else:
    FileName = Annotated[_FileName, "file-name"]
    FilePath = Annotated[_FilePath, "file-path"]
    LocalUrl = Annotated[_LocalUrl, "local-url"]
