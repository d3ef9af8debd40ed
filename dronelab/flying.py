"""`fly` and `lote`. Their keywords are the options of the commands with those names."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from dronelab.results import PathLike, Results, Run, load
from dronelab.runner_process import call


def fly(
    mission: PathLike,
    arm: str = "slm",
    *,
    seed: int = 1,
    settings: Mapping[str, Any] | None = None,
    world: PathLike | None = None,
    out: PathLike | None = None,
    video: Literal["none", "all"] = "none",
    separate: bool = False,
    allow_dirty: bool = False,
) -> Run:
    """Flies a shipped scenario, such as "townsim_ini", or a manifest.

    `arm` is a cell: "fsm", "fsm:blind" or "mine.py:MyArm". `settings` has dotted or nested names,
    and comes on top of dronelab.yaml. A collision or a fault of the arm is a result, and no error.
    """
    return Run(call("fly", locals()))


def lote(
    *lotes: int | PathLike | Iterable[int | str],
    cells: str | Iterable[str] | None = None,
    seeds: int | str | Iterable[int] | None = None,
    settings: Mapping[str, Any] | None = None,
    world: PathLike | None = None,
    out: PathLike | None = None,
    video: Literal["none", "worst", "all"] = "none",
    jobs: int | None = None,
    scheduler: str | None = None,
    skip_pilot: str | None = None,
    separate: bool = False,
    allow_dirty: bool = False,
) -> Results:
    """Flies what is missing of some lotes, writes the report, and loads all that is in its folder.

    Give numbers from 1 to 6, "all", or an experiment's name or file and then any of its lotes.
    """
    return load(call("lote", locals()))
