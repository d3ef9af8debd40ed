import math

from drone_core.settings.section import Section, setting

COUNTING_HZ = 5.0
JITTER_M, JITTER_DEG = 1.5, 10.0  # of the spawn, each way


class RunSettings(Section):
    """The simulator, the clock and the budget of a run."""

    sim: str = setting("embedded", "The simulator: embedded, gazebo, airsim, or an installed one")
    realtime: bool = setting(False, "Pace the embedded simulator by the wall clock")
    loop_hz: float = setting(5.0, "Cycles a second", "Hz", (1, 50))
    max_seconds: float = setting(1200.0, "Simulated time allowed", "s", (0.2, 86_400))
    time_factor: float = setting(
        0.0, "If not 0, time allowed in multiples of the ideal flight's", "", (0, 100)
    )
    max_cycles: int = setting(6000, "Cycles allowed", "at 5 Hz", (1, 1_000_000))
    seed_jitter: bool = setting(False, "Let the seed shift the spawn by 1.5 m and 10°")
    record_frames: bool = setting(True, "Keep the frames in the bag")
    freeze_cycles: int = setting(
        25, "Cycles of unanswered commands that end a run", "at 5 Hz", (2, 1000)
    )
    landed_s: float = setting(3.0, "Time on the ground before taking off again", "s", (0.2, 60))
    stall_s: float = setting(15.0, "Wall time without a cycle before giving up", "s", (1, 3600))
    attempts: int = setting(3, "Tries at a run whose infrastructure fails", "", (1, 100))

    @property
    def period_s(self) -> float:
        return 1 / self.loop_hz

    def cycles(self, at_5_hz: int) -> int:
        """As many as last as long at this loop rate. Every rule in cycles is written for 5 Hz."""
        return math.ceil(at_5_hz * self.loop_hz / COUNTING_HZ)

    def distmin_samples(self, cycles: int) -> int:
        """How many the audit has taken by then: one a second, from the first cycle."""
        return math.floor((cycles - 1) / self.loop_hz) + 1
