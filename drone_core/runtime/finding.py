"""What a check reports."""

from enum import StrEnum
from typing import NamedTuple


class Status(StrEnum):
    OK = "ok"
    WARN = "warn"  # flights will run
    FAIL = "FAIL"


class Finding(NamedTuple):
    subject: str
    status: Status
    fact: str
    remedy: str = ""

    def __str__(self) -> str:
        line = f"{self.status:<5} {self.subject:<14} {self.fact}"
        return (
            line
            if self.status is Status.OK or not self.remedy
            else f"{line}\n{'':21}mend: {self.remedy}"
        )


def expect(subject: str, holds: bool, fact: str, remedy: str, otherwise: Status) -> Finding:
    return Finding(subject, Status.OK if holds else otherwise, fact, remedy)
