"""The parent of the process that runs the user's code. It sees that nothing outlives that one.

It lives apart from its host, and learns from a socket that the host has gone, even by `kill -9`.
"""

import contextlib
import ctypes
import os
import select
import signal
import sys
import time

import psutil

from drone_core.processes import die_with_parent

PR_SET_CHILD_SUBREAPER = 36
POLL_S = 0.02
GRACE_S = 1.0  # for the user's code to close its files


def main(lifeline: int, channel: int, last_words: int) -> None:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)  # daemons too will fall to us
    worker = os.fork()
    if not worker:
        die_with_parent()
        os.setpgid(0, 0)
        os.close(lifeline)
        from drone_core.own.worker import serve

        serve(channel, last_words)
        return
    os.close(channel)
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    code = _await(worker, lifeline)
    while family := psutil.Process().children(recursive=True):
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        os.wait()
    with contextlib.suppress(OSError):
        os.write(lifeline, str(code).encode())


def _await(worker: int, lifeline: int) -> int | None:
    """The worker's exit code; None if it lingers after the host has hung up."""
    deadline = None
    while not deadline or time.monotonic() < deadline:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == worker:
            return os.waitstatus_to_exitcode(status)
        if not ended and select.select([] if deadline else [lifeline], [], [], POLL_S)[0]:
            deadline = time.monotonic() + GRACE_S
    return None


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
