"""The arms by name: ours, and a user's own."""

import inspect
import pkgutil

from drone_agents.contract import Arm
from drone_core import plugins
from drone_core.design import Cell
from drone_core.documents import suggest
from drone_core.errors import InputError

# Named by text, so that a flight imports only the arm that it flies.
BUILT_IN = {
    "slm": "drone_agents.arms.slm:SlmArm",
    "fsm": "drone_agents.arms.fsm:FsmArm",
    "reactive": "drone_agents.arms.reactive:ReactiveArm",
    "mapper": "drone_agents.mapper.arm:MapperArm",
}


def arm_class(name: str) -> type[Arm]:
    if name in BUILT_IN:
        return pkgutil.resolve_name(BUILT_IN[name])
    if not plugins.is_plugin(name, plugins.ARMS):
        known = [*BUILT_IN, *plugins.installed_plugins(plugins.ARMS)]
        hint = f"write {name}:CLASS" if name.endswith(".py") else suggest(name, known)
        raise InputError(f"unknown arm '{name}'; {hint}")
    loaded = plugins.load_plugin(name, plugins.ARMS)
    if not inspect.isclass(loaded) or not issubclass(loaded, Arm) or inspect.isabstract(loaded):
        raise InputError(f"{name}: an arm subclasses drone_agents.contract.Arm and defines decide")
    return loaded


def resolve_cell(text: str) -> Cell:
    """The cell that text such as `slm` or `fsm:blind` names, with its default strategy."""
    name, _, strategy = text.strip().lower().partition(":")
    cell = Cell(name, strategy) if name in BUILT_IN else Cell.parse(text)
    strategies = arm_class(cell.arm).strategies
    if not cell.strategy:
        return Cell(cell.arm, strategies[0] if strategies else "")
    if not strategies:
        raise InputError(f"{text}: the arm '{cell.arm}' has no deadlock strategy; write {cell.arm}")
    if cell.strategy not in strategies:
        hint = suggest(cell.strategy, list(strategies))
        raise InputError(f"{text}: unknown strategy '{cell.strategy}'; {hint}")
    return cell
