"""A small network that picks a heading from the camera, and the arm that flies it."""

from pathlib import Path

import numpy as np
import torch
from torch import nn

from drone_agents.learned import LearnedArm

WEIGHTS = Path(__file__).with_name("weights.pt")
HEADINGS = np.radians(np.linspace(-42, 42, 15))  # right of the nose
ROWS = slice(12, 52)  # of a frame 64 pixels high: the rest is crowns and ground


class Network(nn.Module):
    """From observations, in a batch, to a score for each heading."""

    def __init__(self):
        super().__init__()
        self.columns = nn.Sequential(
            *_layer(3, 16, (4, 3), (4, 1), (0, 1)),  # keeps every column, as trunks are thin
            *_layer(16, 24, (3, 4), (2, 2), (1, 1)),
            *_layer(24, 48, (5, 4), (1, 2), (0, 1)),
            nn.Flatten(),
        )
        self.head = nn.Sequential(nn.Linear(48 * 16 + 7, 192), nn.ReLU(), nn.Linear(192, 15))

    def forward(self, image, goal, velocity):
        seen = self.columns(image[:, ROWS].permute(0, 3, 1, 2) / 64 - 2)
        distance = goal[:, :2].norm(dim=1, keepdim=True)
        course = 3 * goal[:, :2] / distance, distance.clamp(max=20) / 10
        return self.head(torch.cat([seen, *course, velocity], dim=1))

    @torch.inference_mode()
    def choose(self, observations):
        scores = self(**{name: torch.from_numpy(rows) for name, rows in observations.items()})
        return scores.argmax(dim=1).numpy()


def _layer(inputs, outputs, *shape):
    return nn.Conv2d(inputs, outputs, *shape, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()


def steer(choice, goal):
    """The action that flies along a heading, turns to face it, and keeps the goal's height."""
    heading = HEADINGS[choice]
    return np.stack([np.cos(heading), np.sin(heading), goal[..., 2], 1.5 * heading], axis=-1)


class ForestNet(LearnedArm):
    def __init__(self, cockpit):
        super().__init__(cockpit)
        torch.set_num_threads(1)
        self.network = Network().eval()
        self.network.load_state_dict(torch.load(WEIGHTS))

    def act(self, observation):
        (choice,) = self.network.choose({name: row[None] for name, row in observation.items()})
        return steer(choice, observation["goal"])
