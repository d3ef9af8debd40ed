"""Fits the network to the examples, and saves it for onnxruntime."""

import math
import warnings
from pathlib import Path

import torch
from torch import Tensor

from drone_core.files.outputs import writing_file
from drone_core.runtime.progress import Progress
from drone_lab.training.examples import Examples
from drone_lab.training.network import DepthNetwork
from drone_perception.networks import compact

BATCH = 24
PEAK_RATE, WEIGHT_DECAY = 4e-3, 0.03
FAR_WEIGHT = 0.3  # of errors in depths that no decision rests on
RELEVANT = math.log(35 / compact.TYPICAL_M)
BRIGHTNESS_SPREAD, TINT_SPREAD = 0.15, 0.05


def fit(examples: Examples, steps: int, seed: int) -> DepthNetwork:
    torch.set_num_threads(1)  # sums then keep their order, and the weights repeat
    torch.manual_seed(seed)
    columns = [torch.from_numpy(column) for column in examples]
    network = DepthNetwork().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, PEAK_RATE, total_steps=steps, pct_start=0.1, anneal_strategy="linear"
    )
    count = len(examples.pictures)
    order = torch.cat([torch.randperm(count) for _ in range(math.ceil(steps * BATCH / count))])
    with Progress("training", steps, "step") as progress:
        for chosen in order.split(BATCH)[:steps]:
            pictures, poses, depths = _varied(*(column[chosen] for column in columns))
            loss = _loss(network(pictures, poses), depths)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            progress.advance(note=f"loss {loss.item():.3f}")
    return network.eval()


def _varied(*batch: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Mirrors half of a batch, and changes the brightness and tint of all."""
    half = BATCH // 2
    pictures, poses, depths = (
        torch.cat([column[:half].flip(2), column[half:]]).permute(0, 3, 1, 2) for column in batch
    )
    brightness = BRIGHTNESS_SPREAD * torch.randn(BATCH, 1, 1, 1)
    gain = torch.exp(brightness + TINT_SPREAD * torch.randn(BATCH, 3, 1, 1))
    return (pictures * gain).clamp_(max=255), poses, depths


def _loss(estimate: Tensor, truth: Tensor) -> Tensor:
    relevant = torch.minimum(estimate.detach(), truth) < RELEVANT
    return ((estimate - truth).abs() * torch.where(relevant, 1.0, FAR_WEIGHT)).mean()


def save(network: DepthNetwork, path: Path) -> None:
    camera = compact.CAMERA
    inputs = torch.zeros(1, 3, camera.height, camera.width), torch.zeros(1, 2, *compact.GRID)
    # The tracing exporter is deprecated, but its successor stores this machine's paths in the file.
    with writing_file(path) as draft, warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, inputs, draft, input_names=["picture", "pose"], dynamo=False)
