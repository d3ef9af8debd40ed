"""How a tunable is declared: once, with its type, default, unit, bounds and meaning."""

from typing import Any, TypeVar

from pydantic import Field

from drone_core.documents import Document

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
