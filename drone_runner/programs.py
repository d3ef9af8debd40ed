"""What `ros2 run` and launch files start. Each imports late, so that an early Ctrl-C is quiet."""

import os
import sys
import threading

from drone_core.processes import die_with_parent
from drone_runner.exits import exit_code_of, on_interrupt

LAUNCHED_VARIABLE = "DRONELAB_LAUNCHED"


def spin_alone(name: str) -> int:
    """One node as a program. Returns its exit code."""
    interrupted = threading.Event()

    def leave_if_interrupted(_nodes: object) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt

    def run() -> None:
        if os.environ.get(LAUNCHED_VARIABLE):
            die_with_parent()  # a launch that is terminated leaves its processes flying
        from drone_runner.graph.spin import spin, start_ros

        start_ros(None, sys.argv)
        if name == "recorder":  # which must not be stopped halfway through a message
            on_interrupt(interrupted.set)
        spin({name: {}}, leave_if_interrupted)

    return exit_code_of(run)


def flight_runner() -> int:
    def run() -> None:
        from drone_runner.launching import runner

        runner.run()

    return exit_code_of(run)
