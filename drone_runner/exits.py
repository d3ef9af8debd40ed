"""How every program of ours ends: one line for an error, and the exit code that goes with it."""

import io
import signal
import sys
from collections.abc import Callable

from drone_core.errors import DronelabError

INTERRUPTED = 130


def exit_code_of(program: Callable[[], int | None]) -> int:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's & leaves it ignored
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a name that the locale cannot show
    try:
        return program() or 0
    except (DronelabError, OSError) as error:
        print(f"dronelab: {error}", file=sys.stderr)
        return getattr(error, "exit_code", DronelabError.exit_code)
    except KeyboardInterrupt:
        print("dronelab: interrupted", file=sys.stderr)
        return INTERRUPTED
