"""How every program of ours ends: one line for an error, and the exit code that goes with it."""

import io
import math
import signal
import sys
import time
from collections.abc import Callable

from drone_core.errors import DronelabError
from drone_core.runtime.processes import collect_rarely

INTERRUPTED = 130
CLEAN_UP_S = 10.0  # as long as `ros2 launch` waits before it kills


class Interrupt:
    """Raises KeyboardInterrupt, and then lets the program close its files in peace.

    One Ctrl-C can arrive twice, from the terminal and from `ros2 launch`.
    """

    def __init__(self) -> None:
        self._raised_s = -math.inf

    @property
    def came(self) -> bool:
        return math.isfinite(self._raised_s)

    def __call__(self) -> None:
        if time.monotonic() - self._raised_s > CLEAN_UP_S:
            self._raised_s = time.monotonic()
            raise KeyboardInterrupt


def on_interrupt(react: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # a shell's & leaves the first ignored
        signal.signal(number, lambda *_: react())


def exit_code_of(program: Callable[[], int | None]) -> int:
    on_interrupt(interrupt := Interrupt())
    collect_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # For a name that the locale cannot show, and for launch, which reads through a pipe.
        sys.stdout.reconfigure(errors="replace", line_buffering=True)
    try:
        return program() or 0
    except (DronelabError, OSError) as error:
        return _refuse(str(error), getattr(error, "exit_code", DronelabError.exit_code))
    except (KeyboardInterrupt, Exception) as error:
        # Compiled libraries turn an interrupt into an error of their own.
        if interrupt.came or isinstance(error, KeyboardInterrupt):
            return _refuse("interrupted", INTERRUPTED)
        if isinstance(error, ModuleNotFoundError):
            return _refuse(f"{sys.executable} has no '{error.name}'; see docs/ros2.md", 1)
        raise


def _refuse(cause: str, code: int) -> int:
    print(f"dronelab: {cause}", file=sys.stderr)
    return code
