"""The errors that dronelab reports as one line, each with its exit code."""

import shlex
import sys


class DronelabError(Exception):
    exit_code = 1


class InputError(DronelabError):
    """What the user gave is refused. The message names the file, the field and the cause."""

    exit_code = 2


class InfrastructureError(DronelabError):
    """A simulator, node, server or disk failed. Never the arm's fault, and never a result."""


def install_command(*packages: str) -> str:
    """For a message. A bare `pip` would miss the environment that `./run` made."""
    return shlex.join([sys.executable, "-m", "pip", "install", *packages])
