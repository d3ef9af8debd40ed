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

BATCH = 32
PEAK_RATE, WEIGHT_DECAY, WARM_UP_SHARE = 4e-3, 0.03, 0.03
FAR_WEIGHT = 0.3  # of errors in depths that no decision rests on
RELEVANT = math.log(35 / compact.TYPICAL_M)
CAUTION = 0.3  # too far costs this much more than the error itself, and too near this much less
BRIGHTNESS_SPREAD, TINT_SPREAD, SATURATION_SPREAD = 0.15, 0.06, 0.3


def fit(examples: Examples, steps: int, seed: int) -> DepthNetwork:
    torch.set_num_threads(1)  # sums then keep their order, and the weights repeat
    torch.manual_seed(seed)
    columns = [torch.from_numpy(column) for column in examples]
    network = DepthNetwork().to(memory_format=torch.channels_last)
    optimiser = _Optimiser(network)
    count = len(examples.pictures)
    order = torch.cat([torch.randperm(count) for _ in range(math.ceil(steps * BATCH / count))])
    halves_pay = torch.cpu.get_capabilities().get("avx512_bf16", False)
    with Progress("training", steps, "step") as progress:
        for step, chosen in enumerate(order.split(BATCH)[:steps]):
            pictures, poses, depths = _varied(*(column[chosen] for column in columns))
            with torch.autocast("cpu", torch.bfloat16, enabled=halves_pay):
                estimate = network(pictures, poses)
            loss = _loss(estimate.float(), depths)
            network.zero_grad()
            loss.backward()
            done = (step + 0.5) / steps
            optimiser.step(PEAK_RATE * min(done / WARM_UP_SHARE, 1 - done))
            progress.advance(note=f"loss {loss.item():.3f}")
    return network.eval()


class _Optimiser:
    """Muon for the 3x3 kernels, which it takes as matrices, and AdamW for the rest."""

    def __init__(self, network: DepthNetwork) -> None:
        kernels = [each for each in network.parameters() if each.shape[2:] == (3, 3)]
        rest = [each for each in network.parameters() if each.shape[2:] != (3, 3)]
        self._matrices = {kernel: _as_matrix(kernel.detach()) for kernel in kernels}
        self._parts = (
            torch.optim.Muon(
                self._matrices.values(), weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.AdamW(rest, weight_decay=WEIGHT_DECAY, fused=True),
        )

    def step(self, rate: float) -> None:
        for kernel, matrix in self._matrices.items():
            assert kernel.grad is not None
            matrix.grad = _as_matrix(kernel.grad)
        for part in self._parts:
            part.param_groups[0]["lr"] = rate
            part.step()


def _as_matrix(kernel: Tensor) -> Tensor:
    """A view, so that changing it changes the kernel."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


def _varied(*batch: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Mirrors half of a batch, and changes the brightness, tint and saturation of all."""
    half = BATCH // 2
    pictures, poses, depths = (torch.cat([each[:half].flip(2), each[half:]]) for each in batch)
    saturation = 1 + SATURATION_SPREAD * torch.randn(BATCH, 1, 1)
    gain = BRIGHTNESS_SPREAD * torch.randn(BATCH, 1, 1) + TINT_SPREAD * torch.randn(BATCH, 1, 3)
    mix = (saturation * torch.eye(3) + (1 - saturation) / 3) * gain.exp()
    pictures = (pictures.flatten(1, 2).float() @ mix).clamp_(0, 255).view(pictures.shape)
    return pictures.permute(0, 3, 1, 2), poses.permute(0, 3, 1, 2), depths.permute(0, 3, 1, 2)


def _loss(estimate: Tensor, truth: Tensor) -> Tensor:
    """Least where the truth is nearer than the estimate 35 % of the time: in doubt, it is near."""
    relevant, error = torch.minimum(estimate.detach(), truth) < RELEVANT, estimate - truth
    return ((error.abs() + CAUTION * error) * torch.where(relevant, 1.0, FAR_WEIGHT)).mean()


def save(network: DepthNetwork, path: Path) -> None:
    camera = compact.CAMERA
    inputs = torch.zeros(1, 3, camera.height, camera.width), torch.zeros(1, 2, *compact.GRID)
    # The tracing exporter is deprecated, but its successor stores this machine's paths in the file.
    with writing_file(path) as draft, warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, inputs, draft, input_names=["picture", "pose"], dynamo=False)
