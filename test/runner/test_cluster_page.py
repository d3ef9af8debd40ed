"""The commands of docs/cluster.md, as they stand, on two hosts that only SSH joins."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from flights import command, lote_words, wait_for, whole_runs, write_experiment
from processes import Family, Host

from drone_core.files.paths import data_folder

SSHD = """HostKey {key}
AuthorizedKeysFile {key}.pub
StrictModes no
AcceptEnv PYTHONPATH DRONELAB_TEST_FAMILY
"""
SSH = """Host NODE
  ProxyCommand {node}
Host HEAD
  ProxyCommand {head}
Host *
  IdentityFile {key}
  IdentitiesOnly yes
  StrictHostKeyChecking no
  UserKnownHostsFile /dev/null
  SendEnv PYTHONPATH DRONELAB_TEST_FAMILY
"""


def write_program(path, line):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/bash\n{line}\n")
    path.chmod(0o755)


def set_up_tools(folder, head, node):
    """An `ssh` whose servers speak through pipes, and an `sbatch` that starts one task."""
    key, tools = folder / "key", folder / "bin"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    Path("/run/sshd").mkdir(exist_ok=True)  # which sshd insists on
    (folder / "sshd").write_text(SSHD.format(key=key))
    server = [shutil.which("sshd"), "-i", "-f", str(folder / "sshd")]
    ways = {"head": shlex.join(head.enter + server), "node": shlex.join(node.enter + server)}
    (folder / "ssh").write_text(SSH.format(key=key, **ways))
    write_program(tools / "ssh", f'exec {shutil.which("ssh")} -F {folder}/ssh "$@"')
    task = "SLURM_ARRAY_TASK_ID=1 SLURM_SUBMIT_HOST=HEAD"
    write_program(tools / "sbatch", f'{task} {shlex.join(node.enter)} bash -c "$(cat)"')
    return {"PATH": f"{tools}:{os.environ['PATH']}"}


def test_the_documented_commands_fly_a_lote_and_bind_only_loopback(tmp_path):
    page = (data_folder() / "docs" / "cluster.md").read_text()
    scheduler, *workers, lote = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    assert len(workers) == 3
    checkout = tmp_path / "shared folder"
    short = lote_words(write_experiment(tmp_path, seeds=[1, 2, 3]), tmp_path / "out")
    write_program(checkout / "run", f'exec {shlex.join(command(*short))} "${{@:3}}"')
    (checkout / ".venv").symlink_to(sys.prefix)

    with Host("sshd", "ssh") as head, Host() as node, contextlib.ExitStack() as stack:
        env = set_up_tools(tmp_path, head, node)

        def start(block, name):
            words, log = [*head.enter, "bash", "-c", block], tmp_path / f"{name}.log"
            family = Family(words, log, env=env, cwd=checkout, stdin=subprocess.DEVNULL)
            return stack.enter_context(family)

        def await_line(family, line):
            wait_for(lambda: line in family.log.read_text() or family.head.poll() is not None)
            assert line in family.log.read_text()

        await_line(start(scheduler, "scheduler"), "Scheduler at")
        for worker in [start(block, f"worker{i}") for i, block in enumerate(workers)]:
            await_line(worker, "Registered to")
        runner, bound, far_flight = start(lote, "lote"), set(), False

        def look():
            nonlocal far_flight
            bound.update(head.addresses(), node.addresses())
            far_flight |= bool(node.run("ss", "-Huan").stdout)  # only DDS uses UDP
            return runner.head.poll() is not None

        wait_for(look)
        assert runner.finish() == 0, runner.log.read_text()
        assert len(whole_runs(tmp_path / "out")) == 3 and far_flight
        assert bound - {"[::1]"} == {"127.0.0.1"}
        assert head.packets_sent() == node.packets_sent() == 0
