"""Which files the user's code opens, wherever they lie, as far as Python can tell from within."""

import contextlib
import json
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from drone_core.own.plugins import is_library

LOG_VARIABLE = "DRONELAB_OPENED"  # names the file that a run's guests write to
READ, WRITTEN = "read", "written"
LONGEST_PATH = 1000


class Witness:
    def __init__(self, plugin: str) -> None:
        self._plugin = plugin
        self._seen: set[tuple[str, str]] = set()
        self._names: set[str] = set()
        log = os.environ.get(LOG_VARIABLE)
        self._log = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644) if log else None
        if log:
            sys.addaudithook(self._hear)

    @contextlib.contextmanager
    def watching_names(self, wanted: bool) -> Iterator[None]:
        """Native code opens its model unheard, but the path has to pass through the user's code.

        This is too slow for a cycle, so it is kept to loading.
        """
        if not wanted or self._log is None:
            yield
            return
        sys.setprofile(self._gather)
        try:
            yield
        finally:
            sys.setprofile(None)
            names, self._names = self._names, set()
            for name in filter(_is_binary_file, names):  # a text file may well be its log
                self._note(READ, name)

    def _gather(self, frame: FrameType, event: str, value: Any) -> None:
        found: list[Any] = []
        if event == "call" and _is_users(frame):
            found += frame.f_code.co_consts
        if event in ("call", "return") and frame.f_back and _is_users(frame.f_back):
            is_module = frame.f_code.co_name == "<module>"
            found += [value, *(() if is_module else frame.f_locals.values())]
        if event == "return" and _is_users(frame):
            found += frame.f_locals.values()
        self._names.update(str(each) for each in found if issubclass(type(each), str | Path))

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            access = arguments[2] & os.O_ACCMODE
            if access != os.O_RDONLY:
                self._note(WRITTEN, arguments[0])
            if access != os.O_WRONLY and not arguments[2] & os.O_TRUNC:
                self._note(READ, arguments[0])
        elif event == "os.rename":
            self._note(WRITTEN, arguments[1])
        elif event in ("import", "ctypes.dlopen") and (library := arguments[event == "import"]):
            self._note(READ, library)

    def _note(self, use: str, name: Any) -> None:
        path = os.path.abspath(os.fsdecode(name))  # noqa: PTH100 - links stay as the code named them
        if (use, path) not in self._seen and self._log is not None:
            self._seen.add((use, path))
            if not is_library(Path(path)):
                os.write(self._log, json.dumps([self._plugin, use, path]).encode() + b"\n")


def read_log(log: Path) -> dict[tuple[str, str], set[Path]]:
    """The files by plugin and use."""
    files = defaultdict(set)
    for line in log.read_bytes().split(b"\n")[:-1] if log.exists() else ():
        plugin, use, path = json.loads(line)
        files[plugin, use].add(Path(path))
    return files


def _is_users(frame: FrameType) -> bool:
    return _is_users_file(frame.f_code.co_filename)


@cache
def _is_users_file(name: str) -> bool:
    return name.startswith("/") and not is_library(Path(name))


def _is_binary_file(name: str) -> bool:
    try:
        if len(name) > LONGEST_PATH or not Path(name).is_file():
            return False
        with Path(name).open("rb") as file:
            return b"\0" in file.read(4096)
    except (OSError, ValueError):
        return False
