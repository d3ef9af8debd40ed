"""`reactive`: steers round what flow shows ahead, with no deliberation and no deadlock."""

from drone_agents.cockpit import Cockpit
from drone_agents.contract import Arm, Choice, Situation
from drone_agents.evasion import Outlook, Sidestep
from drone_core.decision import Route


class ReactiveArm(Arm):
    def __init__(self, cockpit: Cockpit) -> None:
        super().__init__(cockpit)
        self._sidestep = Sidestep(cockpit.settings)

    def decide(self, now: Situation) -> Choice:
        outlook = Outlook(now, now.field.surroundings, self.cockpit.settings)
        if outlook.blocked and not self._sidestep.side:
            self._sidestep.start(outlook, outlook.better_side())
        return self._sidestep.step(outlook, Route.EVASIVE) or Choice()
