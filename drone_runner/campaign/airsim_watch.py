"""Makes sure, before each run, that AirSim is up with the right level; waits when it is lost."""

import subprocess
import time
from collections.abc import Callable

from drone_core.errors import InfrastructureError
from drone_core.settings import Settings
from drone_sim.airsim.level import require_claimed_level

POLL_S = 1.0


class AirSimWatch:
    def __init__(self, settings: Settings, level: str, say: Callable[[str], None]) -> None:
        """Under the simulator's lock. Refuses at once one that is absent, or has another level."""
        self._settings, self._level, self._say = settings, level, say
        require_claimed_level(settings, level)

    def session(self) -> str:
        """The id of the simulator's session, which changes when it restarts."""
        try:
            return require_claimed_level(self._settings, self._level)
        except InfrastructureError as error:
            self._say(f"{error}; waiting up to {self._settings.airsim.wait_s:g} s for it")
        return self._wait()

    def _wait(self) -> str:
        airsim = self._settings.airsim
        if airsim.restart_command:
            self._say(f"running {airsim.restart_command}")
            # It may be the simulator itself, which must outlive the lote.
            subprocess.Popen(
                airsim.restart_command, shell=True, stdin=subprocess.DEVNULL, start_new_session=True
            )
        deadline = time.monotonic() + airsim.wait_s
        while True:
            time.sleep(POLL_S)
            try:
                return require_claimed_level(self._settings, self._level)
            except InfrastructureError:
                if time.monotonic() > deadline:
                    raise
