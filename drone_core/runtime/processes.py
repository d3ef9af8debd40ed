"""What a process of ours settles as it starts."""

import atexit
import ctypes
import gc
import signal

PR_SET_PDEATHSIG = 1


def die_with_parent() -> None:
    """The kernel does it, so it holds after `kill -9` and for a process that hangs."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def collect_rarely() -> None:
    """Imports and cycles make many objects and hardly a loop among them. Searching for loops at
    Python's own rate, and once more at the exit, is a quarter of a short command."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
