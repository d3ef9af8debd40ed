"""Options that stand for settings, shared by the commands and the launch files."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from drone_core.errors import InputError

if TYPE_CHECKING:
    from drone_core.run_spec import RunFolder
    from drone_core.settings import Settings


class Shortcut(NamedTuple):
    setting: str
    value: str | None  # as help shows it; None for a switch
    help: str


SHORTCUTS = {
    "sim": Shortcut(
        "run.sim", "NAME", "embedded (the default), gazebo, airsim, or an installed one"
    ),
    "sim-host": Shortcut("airsim.host", "HOST", "where AirSim listens"),
    "sim-port": Shortcut("airsim.port", "PORT", "AirSim's RPC port"),
    "source": Shortcut("judge.source", "SOURCE", "depth, motion, vlm, off or FILE.py:CLASS"),
    "depth-model": Shortcut("judge.depth_model", "MODEL", "compact, a hub name or a folder"),
    "vlm-url": Shortcut("vlm.url", "URL", "an OpenAI-compatible server"),
    "vlm-model": Shortcut("vlm.model", "NAME", "the model on that server"),
    "route-plan": Shortcut("plan.mode", "vlm|off", "plan the route before flying"),
    "realtime": Shortcut("run.realtime", None, "keep to the wall clock, to watch with rqt"),
    "seed-jitter": Shortcut("run.seed_jitter", None, "let the seed shift the spawn"),
}


def add_settings(parser: argparse.ArgumentParser, *names: str) -> None:
    """Adds the named shortcuts, and --set."""
    for name in names:
        setting, value, purpose = SHORTCUTS[name]
        if value is None:
            parser.add_argument(
                f"--{name}", dest=setting, action="store_const", const=True, help=purpose
            )
        else:
            parser.add_argument(f"--{name}", dest=setting, metavar=value, help=purpose)
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="change any setting of docs/settings.md; may be repeated",
    )


def add_language(parser: argparse.ArgumentParser) -> None:
    """The command then runs in that language."""
    parser.add_argument(
        "--lang", metavar="en|es", help="of reports and viewers (default: report.language, or en)"
    )


def language(args: argparse.Namespace) -> str:
    from drone_runner.user_file import LANGUAGE, report_language

    typed = typed_settings(args) if "set" in args else {}
    return report_language(typed | ({LANGUAGE: args.lang} if args.lang else {}), "command line")


def typed_settings(args: argparse.Namespace) -> dict[str, Any]:
    """What the command line says, not yet checked."""
    typed = {s.setting: getattr(args, s.setting, None) for s in SHORTCUTS.values()}
    typed = {name: value for name, value in typed.items() if value is not None}
    for assignment in args.set:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: write it as NAME=VALUE")
        typed[name] = value
    return typed


def overrides(args: argparse.Namespace) -> dict[str, Any]:
    from drone_runner.user_file import named_settings

    return named_settings(typed_settings(args), "command line")


def settings_from(args: argparse.Namespace) -> "Settings":
    from drone_sim.backend import supplied

    return supplied(overrides(args))


def run_folder(text: str) -> "RunFolder":
    """An argument that names a run: its folder, or anything in it."""
    from drone_core.run_spec import RunFolder

    path = Path(text).resolve()
    for folder in map(RunFolder, [path, *path.parents[:2]] if path.exists() else []):
        if folder.bag.is_dir():
            return folder
    raise InputError(f"{text}: not a run's folder, which is named seed_... and holds a bag")
