"""What `ros2 run` and launch files start. Each imports late, so that an early Ctrl-C is quiet."""

import os
import signal
import sys

from drone_core.runtime.processes import die_with_parent
from drone_runner.exits import exit_code_of, on_interrupt

LAUNCHED_VARIABLE = "DRONELAB_LAUNCHED"
CALLBACK_PATIENCE_S = 3  # launch terminates a process after 5


class _Leaving:
    """Stops a node between callbacks: within one, a bag could be cut, and rclpy prints a stack."""

    def __init__(self, node: str) -> None:
        self._node, self._asked = node, False
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        on_interrupt(self._ask)

    def __call__(self, _nodes: object) -> None:
        if self._asked:
            signal.alarm(0)
            raise KeyboardInterrupt

    def _ask(self) -> None:
        from rclpy.logging import LoggingSeverity, set_logger_level

        if not self._asked:
            self._asked = True
            signal.alarm(CALLBACK_PATIENCE_S)  # for a callback that is stuck
            set_logger_level(self._node, LoggingSeverity.ERROR)  # whose stack would be a warning


def spin_alone(name: str) -> int:
    """One node as a program. Returns its exit code."""

    def run() -> None:
        if os.environ.get(LAUNCHED_VARIABLE):
            die_with_parent()  # a launch that is terminated leaves its processes flying
        from drone_runner.graph.spin import spin, start_ros

        start_ros(None, sys.argv)
        spin({name: {}}, _Leaving(name))

    return exit_code_of(run)


def flight_runner() -> int:
    def run() -> None:
        from drone_runner.launching import runner

        runner.run()

    return exit_code_of(run)
