"""Real runners and Dask clusters in the background, and the processes that they start."""

import contextlib
import os
import subprocess
import sys
import uuid

import psutil
from flights import command, wait_for


class Family:
    """A process and all that descend from it, known by a mark in their environment."""

    def __init__(self, words, log, **popen):
        self.mark, self.log = uuid.uuid4().hex, log
        env = {**os.environ, "DRONELAB_TEST_FAMILY": self.mark, **popen.pop("env", {})}
        with log.open("w") as file:
            self.head = subprocess.Popen(words, stdout=file, stderr=file, env=env, **popen)

    def members(self):
        everyone = psutil.process_iter(["environ", "status"])
        marked = (p for p in everyone if self.mark in (p.info["environ"] or {}).values())
        return [p for p in marked if p.info["status"] != psutil.STATUS_ZOMBIE]

    def nodes(self):
        """The processes that hold a run's nodes, which write to its console log."""
        found = []
        for process in self.members():
            with contextlib.suppress(OSError):
                if os.readlink(f"/proc/{process.pid}/fd/1").endswith("console.log"):  # noqa: PTH115
                    found.append(process)
        return found

    def finish(self):
        """The exit code, once every member has gone."""
        code = self.head.wait(240)
        wait_for(lambda: not self.members(), seconds=20)
        return code

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.members():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.head.wait()


def runner(words, log, **popen):
    return Family(command(*words), log, **popen)


def dask(role, log, *words, **popen):
    module = f"distributed.cli.dask_{role}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    return Family([sys.executable, "-m", module, *local, *map(str, words)], log, **popen)
