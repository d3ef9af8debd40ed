"""Each call that flies gets a new process, which starts as clean as the command line's.

A runner takes over signals, ROS's context, its variables and the fork server, and remembers arms
and models. So none of that is the caller's, and none of it outlives an edit or an interrupt.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from drone_core import errors

POLL_S = 0.05
MAX_ITEMS = 1_000_000  # past any limit of a lote, and short of an endless iterator
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}  # as on the command line
# With -m, each run would import the main module again.
_PROGRAM = "import sys; from dronelab.runner_side import serve; sys.exit(serve(*sys.argv[1:]))"


def call(command: str, arguments: Mapping[str, Any]) -> Path:
    """The folder of the results. Raises the error that the runner raised."""
    try:
        request = json.dumps(arguments, default=_plain)
    except (TypeError, ValueError) as error:
        raise errors.InputError(f"{command}: {error}") from None
    with tempfile.TemporaryDirectory(prefix="dronelab-") as scratch:
        letter, log = Path(scratch, "letter"), Path(scratch, "log")
        letter.write_text(request, "utf-8")
        code = _run([sys.executable, "-P", "-c", _PROGRAM, command, str(letter)], log)
        answer = json.loads(letter.read_bytes()) if code == 0 else {}
    if "folder" in answer:
        return Path(answer["folder"])
    if "error" in answer:
        raise getattr(errors, answer["error"])(answer["cause"])
    raise errors.InfrastructureError(f"{command}: the runner's process ended with code {code}")


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if hasattr(value, "tolist"):  # numpy's and pandas's numbers and arrays
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):  # whose order changes from one start to the next
        return sorted(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return list(islice(value, MAX_ITEMS))
    raise TypeError(f"{value!r} is no text, number or path")


def _run(command: list[str], log: Path) -> int:
    """Progress comes through a file: a pipe would break under a simulator that outlives us."""
    on_terminal = sys.stderr is sys.__stderr__ and os.isatty(2)
    with log.open("ab") as said, log.open(encoding="utf-8", errors="replace") as heard:
        runner = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=None if on_terminal else said,
            env={**_ONE_THREAD, **os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # what Ctrl-C means is for the caller to say
        )
        try:
            return _relay(runner, heard)
        finally:
            try:
                runner.terminate()  # it stops its runs, and puts away what they left
                runner.wait()
            finally:
                runner.kill()  # at a second Ctrl-C
                runner.wait()


def _relay(runner: subprocess.Popen[bytes], heard: TextIO) -> int:
    while runner.returncode is None:
        with suppress(subprocess.TimeoutExpired):
            runner.wait(POLL_S)
        if text := heard.read():
            print(text, end="", file=sys.stderr, flush=True)
    return runner.returncode
