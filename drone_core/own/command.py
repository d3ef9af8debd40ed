"""A command that flies as an arm. Its name is `$ TEXT`, and once located `$ cd FOLDER && TEXT`."""

import contextlib
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from drone_core.experiment.named_arm import COMMAND

_LOCATED = re.compile(r"cd ((?:'[^']*'|\"'\"|[^\s'])+) && (.*)", re.DOTALL)
_PLACEHOLDER = re.compile(r"(?<!\$)\{([\w-]+)\}")


class ShellCommand(NamedTuple):
    text: str
    folder: Path

    @classmethod
    def at(cls, name: str, folder: Path) -> Self:
        return cls(name.removeprefix(COMMAND), folder.resolve())

    @classmethod
    def of(cls, location: str) -> Self:
        text = location.removeprefix(COMMAND)
        found = _LOCATED.fullmatch(text)
        return cls(found[2], Path(*shlex.split(found[1]))) if found else cls(text, Path.cwd())

    def __str__(self) -> str:
        return f"{COMMAND}cd {shlex.quote(str(self.folder))} && {self.text}"

    def files(self) -> list[Path]:
        """Those that its words name."""
        words = self.text.split()
        with contextlib.suppress(ValueError):  # bash may still make sense of it
            words = shlex.split(self.text)
        paths = (self.folder / os.path.expanduser(word) for word in words)  # noqa: PTH111
        return [path.resolve() for path in paths if os.path.isfile(path)]  # noqa: PTH113 - never fails

    def placeholders(self) -> set[str]:
        return set(_PLACEHOLDER.findall(self.text.lower()))

    def filled(self, parameters: Mapping[str, Any]) -> str:
        """With each {NAME} as one word."""

        def word(found: re.Match[str]) -> str:
            if (value := parameters.get(found[1].lower())) is None:
                return found[0]
            return shlex.quote(str(value).lower() if isinstance(value, bool) else str(value))

        return _PLACEHOLDER.sub(word, self.text)
