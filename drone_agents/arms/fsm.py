"""`fsm`: a state machine on fixed thresholds, with no strategic layer."""

from dataclasses import replace

from drone_agents.behaviours.detour import Detour
from drone_agents.behaviours.evasion import Evasion
from drone_agents.behaviours.free_space import FreeSpace
from drone_agents.behaviours.recovery import Recovery
from drone_agents.cockpit import Cockpit
from drone_agents.contract import Arm, Choice, Situation
from drone_core.decision import Action, Route
from drone_core.experiment.design import STRATEGIES

BOXED_IN_DEG = 120.0
STATES = {
    Action.FOLLOW: "CRUISE",
    Action.EVADE_LEFT: "AVOID_LEFT",
    Action.EVADE_RIGHT: "AVOID_RIGHT",
}


class FsmArm(Arm):
    strategies = STRATEGIES
    asks_slow_loop = False

    def __init__(self, cockpit: Cockpit) -> None:
        super().__init__(cockpit)
        self._evasion = Evasion(cockpit.settings)
        self._detour = Detour()
        self._recovery = Recovery(
            cockpit, (Action.CLIMB, Action.DESCEND, Action.TURN), self._detour
        )

    def decide(self, now: Situation) -> Choice:
        choice = self._transition(FreeSpace(now, self.cockpit))
        if choice.route is Route.SCAN:
            return choice
        return replace(choice, route=Route.FSM, state=STATES.get(choice.action, choice.action.name))

    def _transition(self, space: FreeSpace) -> Choice:
        evasion = self._evasion
        if recovering := self._recovery.step(space):
            evasion.stop()
            return recovering
        if space.blocked and not evasion.under_way:
            if space.ttc_s <= self.cockpit.settings.arms.brake_ttc_s:
                return Choice(Action.BRAKE)
            if space.closed(BOXED_IN_DEG):
                self._recovery.escape(space)
                return Choice(Action.BRAKE)
            evasion.start(space, self._detour.choose_side(space))
        return evasion.step(space) or Choice()
