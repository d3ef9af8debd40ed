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
_COMPILE = "import pkgutil, sys; pkgutil.resolve_name(sys.argv[1]).__wrapped__()"
_COMPILING = "numba:compile"
WarmUp = Callable[[], None]
_loaded: set[WarmUp] = set()


def compiled(
    allocates: bool = True, inner: bool = False, **options: Any
) -> Callable[[Callable[..., Any]], Any]:
    """numba's `njit` with these options, and a cache that is never stale.

    Unless it `allocates`, a kernel counts no references, which costs dearly wherever an array is
    sliced or passed on. An `inner` one, which only kernels may call, compiles faster.
    """
    options |= {"_nrt": allocates, "no_cfunc_wrapper": True, "no_cpython_wrapper": inner}

    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{_digest(function.__module__)}"
        return njit(function, cache=not inner, **options)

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


class _Listener(event.Listener):
    def __init__(self, react: Callable[[], object]) -> None:
        self._react = react

    def on_start(self, event: event.Event) -> None:
        self._react()

    def on_end(self, event: event.Event) -> None:
        pass


def on_first_compile(react: Callable[[], object]) -> None:
    """Calls `react` if and when this process finds a kernel that is not in the cache."""
    event.register(_COMPILING, _Listener(cache(react)))


def _refuse() -> None:
    raise _NotCachedError


def loads_kernels(warm_up: WarmUp) -> WarmUp:
    """For a module's function that calls each of its kernels once."""

    @wraps(warm_up)
    def load() -> None:
        load_together(load)

    return load


def load_together(*loaders: Any) -> None:
    """Takes functions under `loads_kernels`, and compiles for all of them at once."""
    warm_ups = [each.__wrapped__ for each in loaders if each.__wrapped__ not in _loaded]
    missing = [warm_up for warm_up in warm_ups if not _loads(warm_up)]
    names = (f"{warm_up.__module__}:{warm_up.__name__}" for warm_up in missing)
    compilers = [subprocess.Popen([sys.executable, "-c", _COMPILE, name]) for name in names]
    for warm_up, compiler in zip(missing, compilers, strict=True):
        if compiler.wait():
            raise subprocess.CalledProcessError(compiler.returncode, compiler.args)
        warm_up()
    _loaded.update(warm_ups)


def _loads(warm_up: WarmUp) -> bool:
    try:
        with event.install_listener(_COMPILING, _Listener(_refuse)):
            warm_up()
    except _NotCachedError:
        return False
    return True
