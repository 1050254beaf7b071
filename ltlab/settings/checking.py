"""Turning the user's values into settings, with errors in the user's own terms."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ltlab.errors import LtlabError, unknown

Settings = TypeVar("Settings", bound=BaseModel)


def checked(kind: type[Settings], values: Mapping[str, Any]) -> Settings:
    """Settings from the user's values, or an error that names the first bad one."""
    for key in values.keys() - kind.model_fields.keys():
        raise unknown("setting", key, kind.model_fields)
    try:
        return kind(**{key: str(v) if isinstance(v, Path) else v for key, v in values.items()})
    except ValidationError as error:
        where = error.errors()[0]["loc"]
        prefix = f"{where[0]} = {values.get(str(where[0]))!r}: " if where else ""
        raise LtlabError(f"{prefix}{first_problem(error)}.") from None


def first_problem(error: ValidationError) -> str:
    message = error.errors()[0]["msg"].removeprefix("Value error, ").rstrip(".")
    return message.replace("Input should", "the value should")
