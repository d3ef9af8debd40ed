"""The arms by name: ours, and a user's own."""

import contextlib
import pkgutil
from collections.abc import Callable
from functools import cache

from drone_agents.cockpit import Call
from drone_agents.seat import GuestSeat, Seat
from drone_core.errors import InputError
from drone_core.experiment.design import Cell
from drone_core.files.documents import suggest
from drone_core.own import plugins
from drone_core.own.blame import headline
from drone_core.own.guest import GuestError
from drone_core.settings.run import RunSettings

# Named by text, so that a flight imports only the arm that it flies.
BUILT_IN = {
    "slm": "drone_agents.arms.slm.arm:SlmArm",
    "fsm": "drone_agents.arms.fsm:FsmArm",
    "reactive": "drone_agents.arms.reactive:ReactiveArm",
    "mapper": "drone_agents.arms.mapper.arm:MapperArm",
    "follow": "drone_agents.arms.follow:FollowArm",
    "ttc": "drone_agents.arms.ttc:TtcArm",
}


def seat_for(arm: str, call: Call | None, run: RunSettings) -> Seat | GuestSeat:
    if arm in BUILT_IN:
        return Seat(pkgutil.resolve_name(BUILT_IN[arm]), call)
    if not plugins.is_plugin(arm, plugins.ARMS):
        known = [*BUILT_IN, *plugins.installed_plugins(plugins.ARMS)]
        hint = f"write {arm}:CLASS" if arm.endswith(".py") else suggest(arm, known)
        raise InputError(f"unknown arm '{arm}'; {hint}")
    return GuestSeat(arm, call, run)


def parse_cell(text: str) -> Cell:
    name, _, strategy = text.strip().lower().partition(":")
    return Cell(name, strategy) if name in BUILT_IN else Cell.parse(text)


def resolve_cell(text: str, locate: Callable[[str], str] = str) -> Cell:
    """The cell that text such as `slm` or `fsm:blind` names, with its default strategy."""
    cell = parse_cell(text)
    try:
        return with_strategy(cell, _strategies(locate(cell.arm)))
    except GuestError as error:
        raise InputError(f"{cell.arm}: cannot be loaded: {headline(str(error))}") from error


def with_strategy(cell: Cell, strategies: tuple[str, ...]) -> Cell:
    if not cell.strategy:
        return Cell(cell.arm, strategies[0] if strategies else "")
    if not strategies:
        raise InputError(f"{cell}: the arm '{cell.arm}' has no deadlock strategy; write {cell.arm}")
    if cell.strategy not in strategies:
        hint = suggest(cell.strategy, list(strategies))
        raise InputError(f"{cell}: unknown strategy '{cell.strategy}'; {hint}")
    return cell


@cache
def _strategies(arm: str) -> tuple[str, ...]:
    with contextlib.closing(seat_for(arm, None, RunSettings())) as seat:
        return seat.traits().strategies
