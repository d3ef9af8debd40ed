"""A process of ours: its parent, its garbage and its CPU."""

import atexit
import contextlib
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


def family_cpu_s() -> float:
    """Of this process and of all that it started, such as the user's arm."""
    import psutil  # here, as every command imports this module

    me, total = psutil.Process(), 0.0
    for process in (me, *me.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total
