"""`slm`: a fast loop of ordered rules, under a strategic layer that sets sub-goals."""

from dataclasses import replace

from drone_agents.arms.slm.strategic import StrategicLayer
from drone_agents.behaviours.detour import Detour
from drone_agents.behaviours.evasion import Evasion
from drone_agents.behaviours.free_space import FreeSpace
from drone_agents.behaviours.recovery import Recovery
from drone_agents.cockpit import Cockpit
from drone_agents.contract import Arm, Choice, Situation
from drone_core.decision import Action, Route
from drone_core.experiment.design import STRATEGIES
from drone_core.geometry import wrap_degrees

WALL_DEG = 60.0  # with no opening this near the nose, it turns on the spot
DUCK_M = 1.0


class SlmArm(Arm):
    strategies = STRATEGIES

    def __init__(self, cockpit: Cockpit) -> None:
        super().__init__(cockpit)
        self._evasion = Evasion(cockpit.settings)
        self._detour = Detour()
        self._recovery = Recovery(cockpit, (Action.CLIMB,), self._detour)
        self._strategic = StrategicLayer(cockpit)

    def decide(self, now: Situation) -> Choice:
        self._strategic.read(now)  # first, so that no rule can keep an answer waiting
        space = FreeSpace(now, self.cockpit)
        if recovering := self._recovery.step(space):
            self._strategic.cancel()
            self._evasion.stop()
            return recovering
        choice = self._react(space)
        # A gap to the side never shows in the frame, so only the fast loop can notice it.
        walled_off = not self._detour.way_is_open(space)
        if not walled_off:
            self._strategic.stop_skirting()
        self._strategic.ask(space.now, walled_off, may_steer=not self._recovery.leading_out)
        return choice

    def _react(self, space: FreeSpace) -> Choice:
        now, evasion = space.now, self._evasion
        felt = now.stall.imu_contact or now.stall.blind_wall
        if (felt or space.blocked) and not evasion.under_way:
            side = self._detour.choose_side(space)
            evasion.start(space, side, unseen=felt)
            if space.closed(WALL_DEG):
                self._strategic.hurry()
        if choice := evasion.step(space):
            heading = choice.heading_deg
            if heading is not None and abs(wrap_degrees(heading - now.pose.yaw_deg)) > WALL_DEG:
                return replace(choice, action=Action.TURN, route=Route.TURN)
            return choice
        if now.guidance.z_path_blocked and now.guidance.dz_m > DUCK_M:
            return Choice(Action.DESCEND)
        return Choice()
