"""`follow`: flies the leg and never evades. Only the shared motor stage stops it at a wall."""

from drone_agents.contract import Arm, Choice, Situation


class FollowArm(Arm):
    asks_slow_loop = False

    def decide(self, now: Situation) -> Choice:
        return Choice()
