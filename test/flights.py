"""Real flights through the command line, in a small world, for any test that needs one."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import yaml

from drone_core.run_spec import RunFolder

YARD = {"name": "yard", "boxes": [{"min": [24, -8, -14], "max": [30, 8, 0]}]}


def command(*words):
    return [sys.executable, "-m", "drone_runner", *map(str, words)]


def dronelab(*words, expect=0, cwd=None, env=None):
    done = subprocess.run(
        command(*words), capture_output=True, text=True, cwd=cwd, env={**os.environ, **(env or {})}
    )
    assert done.returncode == expect, done.stdout + done.stderr
    return done


def write_mission(folder, waypoints=((10, 0, -6),), world=YARD, name="hop"):
    """By default a hop of about 10 s, which stops short of the yard's one building."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "yard.json").write_text(json.dumps(world))
    points = [dict(zip("xyz", p, strict=True), label=f"WP_{i}") for i, p in enumerate(waypoints, 1)]
    path = folder / f"{name}.json"
    path.write_text(json.dumps({"mission_id": "HOP", "world": "yard.json", "waypoints": points}))
    return path


def write_experiment(folder, waypoints=((10, 0, -6),), **lote):
    write_mission(folder, waypoints)
    lote = {"name": "trial", "scenarios": ["hop.json"], "cells": ["reactive"], "seeds": [1], **lote}
    path = folder / "trial.yaml"
    path.write_text(yaml.safe_dump({"lotes": [lote]}))
    return path


def lote_words(experiment, out, *more):
    return ["lote", experiment, "--out", out, "--allow-dirty", "--video", "none", *more]


def fly(mission, out, *more):
    """Flies once, and returns the run's folder."""
    done = dronelab("fly", mission, "--out", out, "--allow-dirty", "--video", "none", *more)
    return RunFolder(Path(done.stdout.rpartition("Run: ")[2].splitlines()[0]))


def whole_runs(root):
    return [RunFolder(p.parent) for p in sorted(root.glob("lote*/**/seed_*Z/*.summary.json"))]


def summary(run):
    return json.loads(run.summary.read_text())


def track(run):
    rows = map(json.loads, run.file("jsonl").read_text().splitlines())
    return [(row["t"], row["pos_x"], row["pos_y"], row["pos_z"], row["yaw_deg"]) for row in rows]


def tracks(root):
    """Each run's trajectory, by its cell's folder and seed."""
    runs = whole_runs(root)
    found = {(run.path.parent.relative_to(root), summary(run)["seed"]): track(run) for run in runs}
    assert len(found) == len(runs), "a run was flown twice"
    return found


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while True:
        with contextlib.suppress(FileNotFoundError):  # a run's folder was renamed under its eyes
            if result := condition():
                return result
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
