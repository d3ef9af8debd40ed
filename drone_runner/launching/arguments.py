"""The launch files' arguments, which are the options of `dronelab lote` and `dronelab fly`."""

import argparse
import difflib
import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from drone_core.errors import InputError
from drone_runner.commands import fly, lote

# `ros2 launch` gives each node a process, and builds no video.
ONLY_ON_COMMAND_LINE = {"lote": (), "fly": ("separate", "video")}
READ_BY_LAUNCH = (
    "emulate_tty",
    "launch-prefix",
    "launch-prefix-filter",
    "sigkill_timeout",
    "sigterm_timeout",
)
SWITCH = {"true": True, "1": True, "false": False, "0": False}


class Argument(NamedTuple):
    name: str
    description: str
    default: str | None  # None if it is required


AGENT = Argument("agent", "false leaves the agent to a node of your own (true or false)", "true")


class _Declarations(argparse.ArgumentParser):
    """Keeps each option that a command declares, by its name as a launch argument."""

    def __init__(self) -> None:
        super().__init__(add_help=False)
        self.options: dict[str, argparse.Action] = {}

    def add_argument(self, *names: str, **details: Any) -> argparse.Action:
        option = super().add_argument(*names, **details)
        self.options[names[-1].lstrip("-").replace("-", "_")] = option
        return option


def launch_arguments(command: str) -> list[Argument]:
    arguments = [
        Argument(name, _describe(option), _default(option))
        for name, option in _options(command).items()
    ]
    return arguments + [AGENT] * (command == "fly")


def refuse_unknown(command: str, given: Mapping[str, str], launch_file: str) -> None:
    """Launch takes any name. A file that includes ours also hands down all of its own, and then
    only a near miss of one that was not given can be told for a mistake.
    """
    defaults = {argument.name: argument.default for argument in launch_arguments(command)}
    included = Path(launch_file).name not in (Path(word).name for word in sys.argv)
    for name in sorted(given.keys() - {*defaults, *READ_BY_LAUNCH}):
        meant = next(iter(difflib.get_close_matches(name.lower(), defaults, 1, 0.8)), None)
        if not included or (meant and given.get(meant, defaults[meant]) == defaults[meant]):
            advice = f"did you mean {meant}:=?" if meant else "--show-args lists them"
            raise InputError(f"{name}:={given[name]}: there is no such argument; {advice}")


def command_line(command: str, given: Mapping[str, str]) -> list[str]:
    """The words for `dronelab`, from the values of the launch arguments."""
    words = [command]
    for name, option in _options(command).items():
        value = given.get(name, "")
        several = option.nargs == "+" or name == "set"
        for item in _split(name, value) if several else filter(None, [value]):
            if not option.option_strings:
                words.append(item)
            elif option.nargs != 0:
                words.append(f"{option.option_strings[0]}={item}")
            elif is_true(name, item):
                words.append(option.option_strings[0])
    return words


def is_true(name: str, value: str) -> bool:
    if value.lower() not in SWITCH:
        raise InputError(f"{name}:={value}: write true or false")
    return SWITCH[value.lower()]


def _split(name: str, value: str) -> list[str]:
    if os.path.isfile(value):  # noqa: PTH113 - Path's own fails on a long text
        return [value]
    try:
        return shlex.split(value)
    except ValueError as error:
        raise InputError(f"{name}:={value}: {str(error).lower()}") from error


def _options(command: str) -> dict[str, argparse.Action]:
    declared = _Declarations()
    {"lote": lote, "fly": fly}[command].add_arguments(declared)
    return {k: v for k, v in declared.options.items() if k not in ONLY_ON_COMMAND_LINE[command]}


def _describe(option: argparse.Action) -> str:
    if option.dest == "set":
        return "settings to change, as 'NAME=VALUE NAME=VALUE' (docs/settings.md)"
    return f"{option.help}{' (true or false)' * (option.nargs == 0)}"


def _default(option: argparse.Action) -> str | None:
    if not option.option_strings:
        return None
    return "false" if option.nargs == 0 else str(option.default or "")
