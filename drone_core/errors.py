"""The errors that dronelab reports as one line, each with its exit code."""

import shlex
import sys
from collections.abc import Sequence


class DronelabError(Exception):
    exit_code = 1


class InputError(DronelabError):
    """What the user gave is refused. The message names the file, the field and the cause."""

    exit_code = 2


class InfrastructureError(DronelabError):
    """A simulator, node, server or disk failed. Never the arm's fault, and never a result."""


def first_few(names: Sequence[str], most: int = 5) -> str:
    """For a message, which must stay short however many there are."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def install_command(*packages: str) -> str:
    """For a message. A bare `pip` would miss the environment that `./run` made."""
    return shlex.join([sys.executable, "-m", "pip", "install", *packages])
