"""The rules by which the report gives its verdicts, declared with the design."""

from pydantic import Field

from drone_core.documents import Document


class Benefit(Document):
    """One cell beats its rivals on the primary metric."""

    claim: str
    cell: str
    against: tuple[str, ...] = Field(min_length=1)
    lotes: tuple[str, ...] = Field(min_length=1)
    wins_needed: int = Field(1, ge=1)  # lotes in which it beats every rival significantly
    negligible_delta: float = Field(0.147, ge=0, le=1)  # a benefit surely below this is none


class AdditiveCost(Document):
    """A cell's time, over that of a reference cell, falls as the route grows."""

    claim: str
    cell: str
    reference: str
    short_lote: str
    long_lote: str
    constant_within: float = Field(0.01, ge=0)  # a fall in the ratio surely below this is none


class Interaction(Document):
    """A cell's effect changes sign between clear and obstructed scenarios."""

    claim: str
    cell: str
    against: str
    control_lotes: tuple[str, ...] = Field(min_length=1)
    obstructed_lotes: tuple[str, ...] = Field(min_length=1)


class Hypotheses(Document):
    h1: Benefit | None = None
    h2: AdditiveCost | None = None
    h3: Interaction | None = None
    must_succeed: tuple[str, ...] = ()  # lotes that any failed run invalidates
    must_deadlock: tuple[str, ...] = ()  # lotes that are invalid without a deadlock
