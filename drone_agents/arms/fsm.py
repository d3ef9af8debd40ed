"""`fsm`: a state machine on fixed thresholds, with no strategic layer."""

from dataclasses import replace

from drone_agents.cockpit import Cockpit
from drone_agents.contract import Arm, Choice, Situation
from drone_agents.detour import Detour
from drone_agents.evasion import LEFT, Outlook, Sidestep
from drone_agents.recovery import Recovery
from drone_core.decision import Action, Route
from drone_core.design import STRATEGIES

BOXED_IN_DEG = 120.0


class FsmArm(Arm):
    strategies = STRATEGIES

    def __init__(self, cockpit: Cockpit) -> None:
        super().__init__(cockpit)
        self._sidestep = Sidestep(cockpit.settings)
        self._detour = Detour()
        self._recovery = Recovery(
            cockpit, (Action.CLIMB, Action.DESCEND, Action.TURN), self._detour
        )

    def decide(self, now: Situation) -> Choice:
        choice = self._transition(Outlook(now, now.field.surroundings, self.cockpit.settings))
        return choice if choice.route is Route.SCAN else replace(choice, route=Route.FSM)

    def _transition(self, outlook: Outlook) -> Choice:
        sidestep = self._sidestep
        if recovering := self._recovery.step(outlook):
            sidestep.stop()
            return recovering
        if outlook.blocked and not sidestep.side:
            if outlook.ttc_s <= self.cockpit.settings.arms.brake_ttc_s:
                return Choice(Action.BRAKE, state="BRAKE")
            if outlook.closed(BOXED_IN_DEG):
                self._recovery.escape(outlook)
                return Choice(Action.BRAKE, state="BRAKE")
            sidestep.start(outlook, self._detour.choose_side(outlook))
        state = "AVOID_LEFT" if sidestep.side == LEFT else "AVOID_RIGHT"
        return sidestep.step(outlook, Route.FSM, state) or Choice(state="CRUISE")
