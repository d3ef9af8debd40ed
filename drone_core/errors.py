"""The errors that dronelab reports as one line, each with its exit code."""


class DronelabError(Exception):
    exit_code = 1


class InputError(DronelabError):
    """What the user gave is refused. The message names the file, the field and the cause."""

    exit_code = 2


class InfrastructureError(DronelabError):
    """A simulator, node, server or disk failed. Never the arm's fault, and never a result."""
