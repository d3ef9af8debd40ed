"""Makes a first start fly the same machine code as every later one.

A kernel just compiled with fastmath rounds differently from the same kernel loaded from numba's
cache, which is enough to part two flights. So another process compiles, and this one only loads.
"""

import subprocess
import sys
from collections.abc import Callable
from functools import cache, wraps

from numba.core import event

_COMPILE = "import pkgutil, sys; pkgutil.resolve_name(sys.argv[1]).__wrapped__.__wrapped__()"


class _NotCachedError(Exception):
    pass


class _RefuseToCompile(event.Listener):
    def on_start(self, event: event.Event) -> None:
        raise _NotCachedError

    def on_end(self, event: event.Event) -> None:
        pass


def loads_kernels(warm_up: Callable[[], None]) -> Callable[[], None]:
    """For a module's function that calls each of its kernels once."""

    @cache
    @wraps(warm_up)
    def load() -> None:
        try:
            with event.install_listener("numba:compile", _RefuseToCompile()):
                warm_up()
        except _NotCachedError:
            name = f"{warm_up.__module__}:{warm_up.__name__}"
            subprocess.run([sys.executable, "-c", _COMPILE, name], check=True)
            warm_up()

    return load
