"""Trains policy.py's network to cross forests from the camera, then flies it in a lote.

It learns by imitation (DAgger): the network flies, and a teacher that knows where the trunks are
says what it should have done. The teacher takes no part in the lote.
"""

import argparse
import time
from pathlib import Path

import gymnasium
import numpy as np
import torch
import yaml
from policy import HEADINGS, WEIGHTS, Network, steer

import dronelab

EXPERIMENT = Path(__file__).with_name("forest.yaml")
DRONES, BATCH = 16, 128
SIGHT_M, WIDE_M, NARROW_M = 12.0, 2.2, 1.3  # how far the teacher looks, and the berth it gives


class Teacher(gymnasium.Wrapper):
    """Adds to each observation the share that each heading deserves."""

    def __init__(self, env):
        super().__init__(env)
        shares = gymnasium.spaces.Box(0, 1, HEADINGS.shape)
        self.observation_space = gymnasium.spaces.Dict({**env.observation_space, "label": shares})

    def reset(self, **keywords):
        observation, info = self.env.reset(**keywords)
        self.trunks = np.array([complex(tree.x, tree.y) for tree in self.unwrapped.world.trees])
        return self.labelled(observation), info

    def step(self, action):
        observation, *rest = self.env.step(action)
        return self.labelled(observation), *rest

    def labelled(self, observation):
        truth, goal = self.unwrapped.truth, complex(*observation["goal"][:2])
        trunks = self.trunks - complex(*truth.position[:2])
        trunks = trunks[abs(trunks) < min(SIGHT_M, abs(goal))]
        drift = 0.5 * complex(*truth.velocity[:2])  # it cannot turn at once
        along = (trunks - drift) * np.exp(-1j * (truth.attitude[2] + HEADINGS[:, None]))
        miss = np.where(along.real > 0, abs(along.imag), abs(along))
        threat = np.clip((WIDE_M - miss) / (WIDE_M - NARROW_M), 0, 2) * (1 - abs(trunks) / SIGHT_M)
        detour = np.angle(goal * np.exp(-1j * HEADINGS))
        shares = np.exp(-8 * threat.max(axis=1, initial=0) - 4 * abs(detour))
        return {**observation, "label": (shares / shares.sum()).astype(np.float32)}


def gather(envs, observations, network, steps):
    """Flies on, with the teacher at the controls if there is no network."""
    seen, arrivals = [], []
    for _ in range(steps // DRONES):
        seen.append(dict(observations))
        label = observations.pop("label")
        choices = network.choose(observations) if network else label.argmax(axis=1)
        observations, _, ended, timed_out, info = envs.step(steer(choices, observations["goal"]))
        arrivals += [info["is_success"][i] for i in np.flatnonzero(ended | timed_out)]
    examples = {name: np.concatenate([step[name] for step in seen]) for name in observations}
    return observations, examples, arrivals


def fit(network, optimiser, examples, updates):
    network.train()
    for rows in torch.randint(len(examples["label"]), (updates, BATCH)):
        batch = {name: torch.from_numpy(column[rows]) for name, column in examples.items()}
        label = batch.pop("label")
        loss = torch.nn.functional.cross_entropy(network(**batch), label)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    network.eval()


def train(rounds, steps):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    lote = yaml.safe_load(EXPERIMENT.read_text())["lotes"][0]
    envs = gymnasium.make_vec(
        "dronelab/Flight-v0",
        DRONES,
        wrappers=[Teacher],
        generate=lote["generate"],
        settings=lote["settings"],
    )
    observations, _ = envs.reset(
        seed=1000
    )  # worlds 1000 to 1015, and then none that a lote can have
    network = Network().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    examples = {}
    for turn in range(rounds):
        observations, new, arrivals = gather(envs, observations, network if turn else None, steps)
        examples = {k: np.concatenate([examples[k], v]) if turn else v for k, v in new.items()}
        optimiser.param_groups[0]["lr"] = 2e-3 * (1 - turn / rounds)
        fit(network, optimiser, examples, updates=5 * steps // BATCH)
        pilot = "the network" if turn else "the teacher"
        score = f"{pilot} arrived in {sum(arrivals)} of {len(arrivals)} flights"
        print(f"round {turn + 1} of {rounds}: {score}; {time.process_time():.0f} CPU s", flush=True)
    torch.save(network.state_dict(), WEIGHTS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--steps", type=int, default=16_000, help="in each round")
    parser.add_argument("--seeds", help="of the lote, in place of those in forest.yaml")
    args = parser.parse_args()
    train(args.rounds, args.steps)
    results = dronelab.lote(EXPERIMENT, seeds=args.seeds, allow_dirty=True)
    print(results, f"Report: {results.path / 'report.html'}", sep="\n")
