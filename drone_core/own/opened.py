"""Which files the user's code opens, from Python or native code, in any thread or child.

A seccomp filter stops it at each call that opens a file, and at no other, for its parent to look.
"""

import contextlib
import ctypes
import importlib.util
import json
import os
import platform
import signal
import struct
from collections import defaultdict
from enum import StrEnum
from pathlib import Path

from drone_core.own.plugins import is_library

LOG_VARIABLE = "DRONELAB_OPENED"  # names the file that a run's guests write to


class Use(StrEnum):
    READ = "read"
    UPDATED = "updated"  # opened to read and write, as a database is
    WRITTEN = "written"
    LISTED = "listed"
    UNKNOWN = "unknown"  # the system allows no tracing


# The calls of x86-64, each with its arguments for the folder, the path and the flags.
_OPEN, _OPENAT, _OPENAT2, _EXECVE, _CREAT = 2, 257, 437, 59, 85
_READERS = {
    _OPEN: (None, 0, 1),
    _OPENAT: (0, 1, 2),
    _OPENAT2: (0, 1, None),
    _EXECVE: (None, 0, None),
}
_WRITERS = {
    _CREAT: (None, 0, None),
    82: (None, 1, None),
    264: (2, 3, None),
    316: (2, 3, None),
}  # renames
_CALLS = _READERS | _WRITERS
_CONT, _SEIZE, _LISTEN, _GET_SYSCALL_INFO = 7, 0x4206, 0x4208, 0x420E
_FOLLOW_CHILDREN, _TRACE_SECCOMP, _KILL_ON_EXIT = 0x0E, 0x80, 1 << 20
_SECCOMP_EVENT, _STOP_EVENT, _AT_CWD = 7, 128, -100
_libc = ctypes.CDLL(None)
_libc.ptrace.argtypes = [ctypes.c_long] * 4


def stop_at_opens() -> None:
    """For the process that is traced. All its descendants inherit it."""
    load, equal, give, allow, trace = 0x20, 0x15, 0x06, 0x7FFF0000, 0x7FF00000
    count, x86_64 = len(_CALLS), 0xC000003E
    program = [(load, 0, 0, 4), (equal, 0, count + 1, x86_64), (load, 0, 0, 0)]
    program += [(equal, count - index, 0, call) for index, call in enumerate(_CALLS)]
    program += [(give, 0, 0, allow), (give, 0, 0, trace)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    no_new_privileges, seccomp, filtered = 38, 22, 2
    _libc.prctl(no_new_privileges, 1, 0, 0, 0)
    if _libc.prctl(seccomp, filtered, struct.pack("HP", len(program), ctypes.addressof(code))):
        raise OSError("this kernel has no seccomp filters")


class Witness:
    """The tracer. It must be told of each stop of a process that it traces."""

    def __init__(self, plugin: str, log: str) -> None:
        self._plugin, self._log = (
            plugin,
            os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644),
        )
        self._seen: set[tuple[Use, str]] = set()
        self._made: set[str] = set()  # files that hold only what this run put in them

    def attach(self, pid: int) -> bool:
        options = _FOLLOW_CHILDREN | _TRACE_SECCOMP | _KILL_ON_EXIT
        attached = platform.machine() == "x86_64" and not _libc.ptrace(_SEIZE, pid, 0, options)
        if not attached:
            self._note(Use.UNKNOWN, "")
        return attached

    def resume(self, pid: int, status: int) -> None:
        event, number = status >> 16, os.WSTOPSIG(status)
        if event == _SECCOMP_EVENT:
            with contextlib.suppress(OSError):  # it may have been killed meanwhile
                self._look(pid)
        paused = event == _STOP_EVENT and number != signal.SIGTRAP
        _libc.ptrace(_LISTEN if paused else _CONT, pid, 0, 0 if event else number)

    def _look(self, pid: int) -> None:
        info = ctypes.create_string_buffer(88)
        if _libc.ptrace(_GET_SYSCALL_INFO, pid, len(info), ctypes.addressof(info)) <= 0:
            return self._note(Use.UNKNOWN, "") if Path(f"/proc/{pid}/cwd").exists() else None
        call, *arguments = struct.unpack_from("7Q", info, 24)
        folder, address, flags = (None if at is None else arguments[at] for at in _CALLS[call])
        with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory:
            path = os.fsdecode(os.pread(memory.fileno(), 4096, address or 0).partition(b"\0")[0])
        if not path.startswith("/"):
            fd = _AT_CWD if folder is None else ctypes.c_int(folder).value
            path = (
                f"{Path(f'/proc/{pid}', 'cwd' if fd == _AT_CWD else f'fd/{fd}').readlink()}/{path}"
            )
        if not is_library(path := os.path.normpath(path)):
            self._classify(path, os.O_WRONLY | os.O_TRUNC if call in _WRITERS else flags or 0)
        return None

    def _classify(self, path: str, flags: int) -> None:
        access = flags & os.O_ACCMODE
        if access == os.O_RDONLY and path.endswith(".pyc"):  # which Python reads in its place
            with contextlib.suppress(ValueError):
                path = importlib.util.source_from_cache(path)
        exists = os.access(path, os.F_OK)
        if flags & os.O_TRUNC or (flags & os.O_CREAT and not exists):
            self._made.add(path)
        if path in self._made or access == os.O_WRONLY:
            self._note(Use.WRITTEN, path)
        elif exists and flags & os.O_DIRECTORY:
            self._note(Use.LISTED, path)
        elif exists:
            self._note(Use.READ if access == os.O_RDONLY else Use.UPDATED, path)

    def _note(self, use: Use, path: str) -> None:
        if (use, path) not in self._seen:
            self._seen.add((use, path))
            os.write(self._log, json.dumps([self._plugin, use, path]).encode() + b"\n")


def read_log(log: Path, plugin: str) -> dict[Use, set[Path]]:
    files = defaultdict(set)
    for line in log.read_bytes().split(b"\n")[:-1] if log.exists() else ():
        name, use, path = json.loads(line)
        if name == plugin:
            files[Use(use)].add(Path(path))
    return files
