"""What the launch files call. Their arguments are the command line's own options."""

import argparse
import contextlib
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from drone_core.errors import InputError
from drone_runner.cli import command_parser
from drone_runner.graph.description import Graph

# `ros2 launch` gives each node a process, and builds no video.
ONLY_ON_COMMAND_LINE = {"lote": ("help",), "fly": ("help", "separate", "video")}
SWITCH = {"true": True, "1": True, "false": False, "0": False}

_claims = contextlib.ExitStack()  # held for as long as the launch lives


class Argument(NamedTuple):
    name: str
    description: str
    default: str | None  # None if it is required


def launch_arguments(command: str) -> list[Argument]:
    return [
        Argument(name, _describe(action), _default(action))
        for name, action in _actions(command).items()
    ]


def command_line(command: str, given: Mapping[str, str]) -> list[str]:
    """The words for `dronelab`, from the values of the launch arguments."""
    words = [command]
    for name, action in _actions(command).items():
        value = given.get(name, "")
        several = (action.nargs == "+" or name == "set") and not Path(value).is_file()
        for item in shlex.split(value) if several else filter(None, [value]):
            if not action.option_strings:
                words.append(item)
            elif action.nargs != 0:
                words.append(f"{action.option_strings[0]}={item}")
            elif item.lower() not in SWITCH:
                raise InputError(f"{name}:={item}: write true or false")
            elif SWITCH[item.lower()]:
                words.append(action.option_strings[0])
    return words


def flight_graph(given: Mapping[str, str]) -> Graph:
    """Makes the run's folder, and gives each node's parameters."""
    from drone_core.run_spec import RunFolder
    from drone_runner.campaign import single, store
    from drone_runner.commands import fly
    from drone_runner.graph import domains

    job = fly.prepare(command_parser("fly").parse_args(command_line("fly", given)[1:]))
    _claims.enter_context(single.claim_simulator(job))
    domains.lock_user_domain()
    place = job.lote_folder / job.place
    return job.lay_out(RunFolder(place / store.new_stem(place, job.spec.seed)))


def _actions(command: str) -> dict[str, argparse.Action]:
    actions = {
        (action.option_strings or [action.dest])[-1].lstrip("-").replace("-", "_"): action
        for action in command_parser(command)._actions
    }
    return {k: action for k, action in actions.items() if k not in ONLY_ON_COMMAND_LINE[command]}


def _describe(action: argparse.Action) -> str:
    if action.dest == "set":
        return "settings to change, as 'NAME=VALUE NAME=VALUE' (docs/settings.md)"
    return f"{action.help}{' (true or false)' * (action.nargs == 0)}"


def _default(action: argparse.Action) -> str | None:
    if not action.option_strings:
        return None
    return "false" if action.nargs == 0 else str(action.default or "")
