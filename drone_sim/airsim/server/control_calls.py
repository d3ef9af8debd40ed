"""The calls that take control of the vehicle, and arm it."""

from drone_sim.airsim.server.calls import Calls


class ControlCalls(Calls):
    def enable_api_control(self, enabled: bool, vehicle: str) -> None:
        self._require_vehicle(vehicle)
        with self.sim.now():
            self.sim.controlled = enabled

    def is_api_control_enabled(self, vehicle: str) -> bool:
        self._require_vehicle(vehicle)
        return self.sim.controlled

    def arm_disarm(self, arm: bool, vehicle: str) -> bool:
        self._require_vehicle(vehicle)
        with self.sim.now():
            accepted = self.sim.controlled and (arm or self.sim.armed)
            if accepted:
                self.sim.armed = arm
            return accepted
