"""One flight as its launch file sees it: launch starts the nodes, and `runner.py` does the rest."""

import json
import signal
import socket
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from drone_core.errors import DronelabError, InfrastructureError
from drone_runner.exits import INTERRUPTED
from drone_runner.launching.arguments import launch_arguments


class Flight:
    def __init__(self, runner: str, given: Mapping[str, str]) -> None:
        """Returns when the run is laid out. `runner` is the path of the program `flight_runner`."""
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self._runner = subprocess.Popen([runner], stdin=theirs.fileno())
            self._line = ours.makefile("rw", encoding="utf-8")
        self._say({name: given[name] for name, *_ in launch_arguments("fly") if name in given})
        try:
            plan = json.loads(self._line.readline())
        except (OSError, ValueError):  # the runner has said why
            self._runner.wait()
            raise DronelabError("the flight did not start") from None
        self.nodes: dict[str, dict[str, Any]] = plan["nodes"]  # the parameters of each, by name
        self.environment: dict[str, str] = plan["environment"]  # to add for every node
        self._console = Path(plan["console"])
        self._running = set(self.nodes)
        self._cause = ""

    def log(self, output: bytes) -> None:
        if self._running:  # or the run's folder has moved
            with self._console.open("ab") as console:
                console.write(output)

    def node_ended(self, name: str, code: int) -> None:
        """Raises DronelabError when the others must stop, or the last leaves no whole run."""
        self._running.remove(name)
        first_to_fail = code and not self._cause
        if first_to_fail:
            interrupted = code in (INTERRUPTED, -signal.SIGINT)
            how = "was interrupted" if interrupted else f"died with code {code}"
            self._cause = f"the {name} node {how}"
        if not self._running:
            self._say(self._cause)
            self._line.close()
            if self._runner.wait():
                raise DronelabError("the flight has no result")
        elif first_to_fail:
            raise InfrastructureError(self._cause)

    def _say(self, message: object) -> None:
        print(json.dumps(message), file=self._line, flush=True)
