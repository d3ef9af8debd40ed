import gc
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dronelab
from drone_analysis.campaign import analyze

STORED = Path(__file__).parents[1] / "runner/stored/format_1"


@pytest.fixture
def folder(tmp_path):
    (run,) = STORED.glob("seed_*")
    return Path(shutil.copytree(run, tmp_path / run.name))


def test_a_run_gives_its_table_and_its_frames(folder):
    run = dronelab.load(str(folder)).run()
    assert not list(folder.parent.rglob("report.html"))
    written = pd.read_csv(folder / f"{folder.name}.csv")
    assert list(run.cycles) == list(written)
    numbers = written.select_dtypes(["number", "bool"]).dropna(axis=1, how="all")
    pd.testing.assert_frame_equal(run.cycles[numbers.columns], numbers)

    frames = list(run.frames())
    assert len(frames) == len(run.cycles) == run.summary["cycles"]
    for row in (0, 5, -1):
        assert np.array_equal(run.frame(row), frames[row])
    red, _, blue = run.frame(0)[0].mean(axis=0)
    assert blue > red + 5  # the sky
    with pytest.raises(dronelab.InputError, match=f"from 0 to {len(frames) - 1}"):
        run.frame(len(frames))


def test_the_tables_are_those_of_the_report(tmp_path):
    analyze(STORED / "export.zip", tmp_path)
    results = dronelab.load(STORED / "export.zip")
    for name in ("runs", "cells", "comparisons"):
        table, written = getattr(results, name), pd.read_csv(tmp_path / f"{name}.csv")
        assert table.shape == written.shape and list(table) == list(written)
    assert list(results.runs.spl) == pytest.approx(list(pd.read_csv(tmp_path / "runs.csv").spl))

    table = dronelab.load(tmp_path / "runs.csv")
    assert list(table.cells.successes) == list(results.cells.successes)
    with pytest.raises(dronelab.InputError, match="a table has no flights"):
        table.run(table.runs.run[0])


def test_an_export_stays_unpacked_while_a_run_needs_it():
    results = dronelab.load(STORED / "export.zip")
    last = results.runs.iloc[-1]
    with pytest.raises(dronelab.InputError, match="no run has seed 77"):
        results.run(seed=77)
    with pytest.raises(dronelab.InputError, match="did you mean 'cell'"):
        results.run(cells="fsm")
    run = results.run(cell=last.cell, seed=last.seed)
    assert (run.summary["cell"], run.summary["seed"]) == (last.cell, last.seed)
    del results
    gc.collect()
    assert len(run.cycles) == run.summary["cycles"]
    unpacked = run.path
    del run
    gc.collect()
    assert not unpacked.exists()


def test_loading_imports_neither_ros_nor_airsim(folder):
    program = f"""
import sys, dronelab
results = dronelab.load({str(folder)!r})
repr(results), results.run().cycles, results.run().frame(0)
print(*{{"rclpy", "drone_interfaces", "cosysairsim", "drone_sim.airsim"}} & {{*sys.modules}})
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, ""), done.stderr
