"""How a tunable is declared: once, with its type, default, unit, bounds and meaning."""

from typing import Any, NamedTuple, TypeVar, get_args

from pydantic import Field

from drone_core.files.documents import Document

Value = TypeVar("Value")


class Section(Document):
    """The settings of one part. The docstring heads its table on the settings page."""


def setting(
    default: Value, meaning: str, unit: str = "", bounds: tuple[float, float] | None = None
) -> Value:
    """Bounds are inclusive."""
    low, high = bounds or (None, None)
    field: Any = Field(
        default, description=meaning, ge=low, le=high, json_schema_extra={"unit": unit}
    )
    return field


class Declaration(NamedTuple):
    """What `setting` was told, read back."""

    meaning: str
    unit: str
    bounds: tuple[float, float] | None
    choices: str

    @classmethod
    def of(cls, field: Any) -> "Declaration":
        bounds = (field.metadata[0].ge, field.metadata[1].le) if field.metadata else None
        choices = ", ".join(map(str, get_args(field.annotation)))
        return cls(field.description, field.json_schema_extra["unit"], bounds, choices)
