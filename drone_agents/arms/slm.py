"""`slm`: a fast loop of ordered rules, under a strategic layer that sets sub-goals."""

from dataclasses import replace

from drone_agents.cockpit import Cockpit
from drone_agents.contract import Arm, Choice, Situation
from drone_agents.detour import Detour
from drone_agents.evasion import Outlook, Sidestep
from drone_agents.recovery import Recovery
from drone_agents.strategic import StrategicLayer
from drone_core.decision import Action, Route
from drone_core.design import STRATEGIES
from drone_core.geometry import wrap_degrees

WALL_DEG = 60.0  # with no opening this near the nose, it turns on the spot
DUCK_M = 1.0


class SlmArm(Arm):
    strategies = STRATEGIES

    def __init__(self, cockpit: Cockpit) -> None:
        super().__init__(cockpit)
        self._sidestep = Sidestep(cockpit.settings)
        self._detour = Detour()
        self._recovery = Recovery(cockpit, (Action.CLIMB,), self._detour)
        self._strategic = StrategicLayer(cockpit)

    def decide(self, now: Situation) -> Choice:
        self._strategic.read(now)  # first, so that no rule can keep an answer waiting
        outlook = Outlook(now, now.field.surroundings, self.cockpit.settings)
        if recovering := self._recovery.step(outlook):
            self._strategic.cancel()
            self._sidestep.stop()
            return recovering
        choice = self._react(outlook)
        if not self._recovery.leading_out:
            self._strategic.ask(now, detouring=bool(self._detour.side(now)))
        return choice

    def _react(self, outlook: Outlook) -> Choice:
        now, sidestep = outlook.now, self._sidestep
        felt = now.stall.imu_contact or now.stall.blind_wall
        if (felt or outlook.blocked) and not sidestep.side:
            side = self._detour.choose_side(outlook)
            sidestep.start(outlook, side, unseen=felt)
            if outlook.closed(WALL_DEG):
                self._strategic.hurry()
        if evasion := sidestep.step(outlook, Route.EVASIVE):
            turn = wrap_degrees((evasion.heading_deg or 0.0) - now.pose.yaw_deg)
            if abs(turn) > WALL_DEG:
                return replace(evasion, action=Action.TURN, route=Route.TURN)
            return evasion
        if now.guidance.z_path_blocked and now.guidance.dz_m > DUCK_M:
            return Choice(Action.DESCEND)
        return Choice()
