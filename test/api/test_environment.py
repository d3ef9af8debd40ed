"""The Gymnasium environment, the arm that flies its policies, and flights as its arrays."""

import runpy
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import yaml
from flights import YARD, write_mission
from gymnasium.utils.env_checker import check_env

import dronelab
from drone_perception.estimator import FieldEstimator
from drone_sim.render.render import Renderer

SMALL = {"embedded.camera_width": 64, "embedded.camera_height": 64}
FOREST = {"kind": "forest", "length_m": 20}
AHEAD = np.float32([1, 0, 0, 0])
# Every pixel and number that they see moves them, so no difference could go unnoticed.
POLICIES = """
from drone_agents.learned import LearnedArm

class Camera(LearnedArm):
    @staticmethod
    def act(seen):
        forward, right, down = seen["goal"]
        wobble = seen["image"].sum() % 7 / 30
        return [1, wobble - 0.1, down, right / 5 - seen["velocity"].sum() / 50]

class Field(LearnedArm):
    observations = ("field", "room")
    @staticmethod
    def act(seen):
        return [seen["room"].mean() / 60, 0, -0.5 - seen["field"].mean() / 50, 0]
"""


def make(**keywords):
    place = {} if "mission" in keywords else {"generate": FOREST}
    settings = SMALL | keywords.pop("settings", {})
    return gymnasium.make("dronelab/Flight-v0", **place | keywords, settings=settings)


def fly(env, policy, **reset):
    """The observations and true positions, the rewards, and how it ended."""
    seen, track, rewards = [env.reset(**reset)[0]], [env.unwrapped.truth.position], []
    while True:
        observation, reward, terminated, truncated, info = env.step(policy(seen[-1]))
        assert observation in env.observation_space
        seen.append(observation), track.append(env.unwrapped.truth.position), rewards.append(reward)
        if terminated or truncated:
            return seen, np.array(track), rewards, (terminated, truncated, info)


def fly_policies(folder):
    (folder / "policies.py").write_text(POLICIES)
    arms = {n.lower(): {"arm": f"policies.py:{n}", "shield": False} for n in ("Camera", "Field")}
    lote = {"name": "own", "generate": FOREST, "cells": [*arms], "seeds": [1007], "settings": SMALL}
    (folder / "own.yaml").write_text(yaml.safe_dump({"arms": arms, "lotes": [lote]}))
    results = dronelab.lote(folder / "own.yaml", out=folder / "runs", jobs=1, allow_dirty=True)
    return results, runpy.run_path(folder / "policies.py")


def test_the_graph_the_environment_and_the_data_set_hold_the_same_flight(tmp_path, monkeypatch):
    results, classes = fly_policies(tmp_path)
    for name, ending in (("Camera", "success"), ("Field", "collision")):
        arm, run = classes[name], results.run(cell=name.lower())
        env = make(observations=arm.observations, take_off=True)
        seen, track, _, (*_, info) = fly(
            env, arm.act, seed=1007, options={"noise_key": run.noise_key}
        )
        assert info["termination_reason"] == run.summary["termination_reason"] == ending
        data = results.dataset(arm.observations, cell=name.lower())
        assert len(data["row"]) == len(seen) - 1 > 10
        flown_track = run.cycles[["pos_x", "pos_y", "pos_z"]].to_numpy()[data["row"][0] :]
        assert track == pytest.approx(flown_track, abs=1e-3)  # as the table rounds it
        for sense in arm.observations:
            assert np.array_equal(data[sense], [each[sense] for each in seen[:-1]])
        assert data["action"] == pytest.approx(np.clip([*map(arm.act, seen[:-1])], -1, 1))
        assert set(results.runs.cell[data["run"]]) == {name.lower()}

    halved = run.dataset(width=32)
    assert halved["image"].shape[1:] == (32, 32, 3)
    assert halved["image"][3].mean() == pytest.approx(run.frame(halved["row"][3]).mean(), abs=0.5)
    assert set(results.dataset("goal")["run"]) == {0, 1}
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=1000))
    with pytest.raises(dronelab.InputError, match="are free; give a smaller width"):
        results.dataset()


@pytest.mark.filterwarnings("error")
def test_it_passes_gymnasiums_checker():
    check_env(make(render_mode="rgb_array").unwrapped)


def test_a_seed_repeats_its_flight_and_the_worlds_after_it():
    def flights(env, seed):
        images = [fly(env, lambda _: AHEAD, seed=each)[0][-1]["image"] for each in (seed, None)]
        return np.array(images).tobytes(), env.unwrapped.world.name

    env = make()
    first, other = flights(env, 1), flights(env, 2)
    assert first == flights(env, 1) == flights(make(), 1)
    assert first[0] != other[0] and first[1] != other[1]


@pytest.mark.parametrize(
    ("goal_x", "action", "ending", "flags", "bonus"),
    [
        (15, AHEAD, "success", (True, False), 10),
        (40, AHEAD, "collision", (True, False), -10),
        (15, -AHEAD, "time_limit", (False, True), 0),
    ],
)
def test_the_reward_is_the_metres_gained_and_a_bonus(
    goal_x, action, ending, flags, bonus, tmp_path
):
    mission = write_mission(tmp_path, [(goal_x, 0, -6)], YARD)
    env = make(mission=mission, observations=["goal", "velocity"], settings={"run.max_seconds": 12})
    seen, track, rewards, (*ended, info) = fly(env, lambda _: action, seed=1)
    assert (tuple(ended), info["termination_reason"]) == (flags, ending)
    assert track[0].tolist() == [0, 0, -6]
    gained = goal_x - np.linalg.norm(track[-1] - (goal_x, 0, -6))
    assert sum(rewards) == pytest.approx(gained + bonus)
    assert seen[15]["velocity"][0] == pytest.approx(3 * action[0], abs=0.3)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(action)


def test_actions_and_observations_are_forward_right_down_and_to_the_right(tmp_path):
    mission = write_mission(tmp_path, [(-50, -50, -20)])
    env = make(mission=mission, observations=["goal", "velocity"])
    for axis, full in enumerate((3, 3, 0.8, np.radians(45))):
        assert env.reset(seed=1)[0]["goal"] == pytest.approx([70.7, 0, 0], abs=0.3)
        for _ in range(20):
            seen = env.step(5 * np.eye(4)[axis])[0]  # which is clipped to 1
        assert seen["velocity"] == pytest.approx(full * np.eye(4)[axis], abs=0.3)
        assert seen["goal"][(0, 1, 2, 1)[axis]] < (65, -5, -2, -5)[axis]  # it is left behind


def test_only_what_is_asked_for_is_computed(monkeypatch):
    monkeypatch.delattr(FieldEstimator, "update")
    with_image = fly(make(), lambda _: AHEAD, seed=1)
    monkeypatch.delattr(Renderer, "colour")
    without = fly(make(observations=["goal"]), lambda _: AHEAD, seed=1)
    assert [*without[0][0]] == ["goal"] and np.array_equal(with_image[1], without[1])


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_the_vector_form_flies_each_seed_as_one_environment_does(mode):
    seen, _, _, (*_, info) = fly(make(), lambda _: AHEAD, seed=6)
    envs = gymnasium.make_vec("dronelab/Flight-v0", 2, mode, generate=FOREST, settings=SMALL)
    envs.reset(seed=5)
    for _ in seen[1:]:
        observations, *_, infos = envs.step(np.array([AHEAD, AHEAD]))
    envs.close()
    assert np.array_equal(observations["image"][1], seen[-1]["image"])
    assert infos["termination_reason"][1] == info["termination_reason"]


@pytest.mark.parametrize(
    ("keywords", "said"),
    [
        ({"generate": None}, "give either generate"),
        ({"generate": {"kind": "forrest"}}, "did you mean 'forest'"),
        ({"observations": ["imag"]}, "did you mean 'image'"),
        ({"settings": {"run.realtime": True}}, "not in real time"),
        ({"settings": {"embedded.camera_widht": 64}}, "did you mean"),
    ],
)
def test_what_is_misspelt_is_refused_when_it_is_made(keywords, said):
    with pytest.raises(dronelab.InputError, match=said):
        make(**keywords)


@pytest.mark.parametrize("action", [[1, 0, 0], [np.nan, 0, 0, 0], [[1, 0, 0, 0]]])
def test_a_faulty_action_is_refused(action):
    env = make().unwrapped
    env.reset(seed=1)
    with pytest.raises(ValueError, match="four finite numbers"):
        env.step(action)


@pytest.mark.skipif(not find_spec("torch"), reason="needs torch")
def test_the_example_trains_and_flies_its_network(tmp_path):
    example = Path(__file__).parents[2] / "examples/forest_net"
    shutil.copytree(example, tmp_path / "net", ignore=shutil.ignore_patterns("*.pt", "runs"))
    tiny = "--rounds", "2", "--steps", "64", "--seeds", "5000"
    subprocess.run([sys.executable, "net/train.py", *tiny], cwd=tmp_path, check=True)
    runs = dronelab.load(tmp_path / "runs").runs
    assert sorted(runs.cell) == ["net", "straight"] and not runs.shielded.any()
    assert "arm_error" not in set(runs.termination_reason)
