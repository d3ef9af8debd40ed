"""Compiles with numba, so that every start flies the same machine code, made from today's source.

numba's cache watches only a kernel's own file, though it freezes the constants and functions that
the kernel takes from others. So a kernel's name, which names its cache, ends in a digest of all.

A kernel just compiled with fastmath rounds differently from the same kernel loaded from numba's
cache, which is enough to part two flights. So another process compiles, and this one only loads.
"""

import hashlib
import re
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any

from numba import njit  # noqa: TID251
from numba.core import event

from drone_core import IMPORTED_AT

_IMPORT = re.compile(r"\n(?:from|import) (drone_[\w.]+)(?: import (\([^)]*|.*))?")
_COMPILE = "import pkgutil, sys; pkgutil.resolve_name(sys.argv[1]).__wrapped__.__wrapped__()"


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """numba's `njit` with these options, and a cache that is never stale."""

    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{_digest(function.__module__)}"
        return njit(function, cache=True, **options)

    return decorate


@cache
def _digest(module: str) -> str:
    """Of a loaded module's source, and of all ours that it imports at its top, however far off."""
    digest, modules = hashlib.sha256(), [module]
    for name in modules:  # which grows meanwhile
        if not (file := getattr(sys.modules.get(name), "__file__", None)):
            continue
        source = Path(file).read_text("utf-8")
        digest.update(source.encode())
        if IMPORTED_AT < Path(file).stat().st_mtime <= time.time():
            digest.update(str(IMPORTED_AT).encode())  # perhaps old code, so for this start alone
        for parent, names in _IMPORT.findall(f"\n{source}"):
            imported = [parent, *(f"{parent}.{each}" for each in re.findall(r"\w+", names))]
            modules += [each for each in imported if each not in modules]
    return digest.hexdigest()[:12]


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
