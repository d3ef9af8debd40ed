"""The two stock clients, unchanged and in processes of their own, against `serve`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from airsim_double import AirSimDouble, settings_json
from filelock import FileLock

# `airsim` and its old RPC library clash with ours, so they go in a folder that shadows ours.
AIRSIM = ["airsim==1.8.1"]
DECLARED = [*AIRSIM, "msgpack-rpc-python==0.4.1", "msgpack-python==0.5.6", "tornado==4.5.3"]


def installed_apart(packages):
    folder = Path(sys.prefix, "stock-clients", "+".join(packages))
    with FileLock(f"{folder}.lock"):
        if not (folder / "whole").exists():
            # airsim's setup script imports numpy, which an isolated build lacks.
            options = ["--quiet", "--upgrade", "--no-deps", "--no-build-isolation", "--target"]
            pip = [sys.executable, "-m", "pip", "install", *options, folder, *packages]
            subprocess.run(pip, check=True)
            (folder / "whole").touch()
    return str(folder)


@pytest.mark.parametrize(
    ("module", "packages"),
    [
        pytest.param("cosysairsim", [], id="cosysairsim"),
        pytest.param("airsim", AIRSIM, id="airsim on rpc-msgpack"),
        pytest.param(
            "airsim",
            DECLARED,
            id="airsim on its own stack",
            marks=pytest.mark.skipif(sys.version_info >= (3, 12), reason="tornado 4 needs 3.11"),
        ),
    ],
)
def test_takes_off_flies_sees_collides_and_resets(tmp_path, module, packages):
    env = os.environ | ({"PYTHONPATH": installed_apart(packages)} if packages else {})
    dialect = "cosys" if module == "cosysairsim" else "microsoft"
    with AirSimDouble(tmp_path, dialect, settings=settings_json(ClockSpeed=10)) as sim:
        script = [
            sys.executable,
            Path(__file__).with_name("stock_flight.py"),
            module,
            str(sim.port),
        ]
        done = subprocess.run(script, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Please upgrade" not in done.stdout
    seen = json.loads(done.stdout.splitlines()[-1])
    assert seen["msgpack"] == (0 if packages == DECLARED else 1)
    assert seen["after_takeoff"] == pytest.approx([0, 0, -1.5], abs=0.2)
    assert seen["after_move"] == pytest.approx([2, 0, -6], abs=1.5)
    assert np.argmax(seen["left_wall"]) == (0 if dialect == "cosys" else 2)
    assert seen["wall_at"] == pytest.approx(10, abs=0.1)
    assert seen["png"] == "PNG"
    assert seen["hit"] == [True, "blue"]
    assert seen["after_reset"] == [[0, 0, 0], False]
    assert "getLidarData" in seen["unsupported"]
