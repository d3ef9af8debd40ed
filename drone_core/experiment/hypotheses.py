"""The rules by which the report gives its verdicts, declared with the design."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Self

from pydantic import Field

from drone_core.files.documents import Document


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
    negligible_cost: float | None = Field(None, gt=0)  # as a share of the reference's time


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

    def spelt(self, spell: Callable[[str], str]) -> Self:
        """A copy with every cell named anew."""
        data = self.model_dump()
        for rule in filter(None, (data["h1"], data["h2"], data["h3"])):
            for key in rule.keys() & {"cell", "against", "reference"}:
                named = rule[key]
                rule[key] = spell(named) if isinstance(named, str) else [*map(spell, named)]
        return self.model_validate(data)

    def mentions(self) -> Iterator[tuple[str, str]]:
        """Each lote that a rule names, with each cell that it needs there, or with none."""
        yield from product([*self.must_succeed, *self.must_deadlock], [""])
        if h1 := self.h1:
            yield from product(h1.lotes, [h1.cell, *h1.against])
        if h2 := self.h2:
            yield from product([h2.short_lote, h2.long_lote], [h2.cell, h2.reference])
        if h3 := self.h3:
            yield from product([*h3.control_lotes, *h3.obstructed_lotes], [h3.cell, h3.against])
