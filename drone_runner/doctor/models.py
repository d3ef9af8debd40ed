"""Whether the source of judgments loads and answers in time, and whether the VLM server does."""

import sys
import time
from collections.abc import Iterator

import numpy as np

from drone_core.camera import Camera, Frame, encode_jpeg
from drone_core.errors import DronelabError
from drone_core.geometry import Pose
from drone_core.judgment import Query, QueryKind
from drone_core.runtime.finding import Finding, Status, expect
from drone_core.settings import Settings
from drone_perception.sources import build_source
from drone_perception.vlm.readiness import colours_seen, require_vlm

SLOW_ANSWER_S = 1.0
CUDA = "install torch for CUDA and check nvidia-smi (docs/airsim.md), or use --depth-model compact"


def check_source(settings: Settings) -> Iterator[Finding]:
    name = settings.judge.source
    if name in ("off", "vlm"):
        return
    title = f"{name} ({settings.depth_model})" if name == "depth" else name
    try:
        seconds = _answer_time(settings)
    except DronelabError as error:
        remedy = "allow one download from the model hub, or name another with --depth-model"
        yield Finding("model", Status.FAIL, str(error), remedy)
        return
    fact = f"{title} answers in {seconds * 1000:.0f} ms"
    yield expect("model", seconds <= SLOW_ANSWER_S, fact, CUDA, Status.WARN)
    if torch := sys.modules.get("torch"):
        on_gpu = torch.cuda.is_available()
        device = torch.cuda.get_device_name() if on_gpu else "none, so the model runs on the CPU"
        yield expect("GPU", on_gpu, device, CUDA, Status.WARN)


def check_vlm(settings: Settings) -> Iterator[Finding]:
    vlm = settings.vlm
    try:
        require_vlm(settings)
    except DronelabError as error:
        remedy = (
            f"docs/vlm.md sets up a server; Ollama needs `ollama pull {vlm.model}` once. "
            "From WSL2 or another PC, see docs/airsim.md"
        )
        yield Finding("VLM", Status.FAIL, str(error), remedy)
        return
    yield Finding("VLM", Status.OK, f"{vlm.model} answers at {vlm.url}")
    seen = colours_seen(settings)
    sees = all(choice.answer == colour for colour, choice in seen.items())
    said = (f"a {colour} picture {c.answer or c.raw!r:.40}" for colour, c in seen.items())
    remedy = "name a model with vision, and measure it with `dronelab bench --source vlm`"
    yield expect("VLM's sight", sees, f"it calls {' and '.join(said)}", remedy, Status.WARN)


def _answer_time(settings: Settings) -> float:
    source, camera = build_source(settings), Camera()
    noise = np.random.default_rng(0).integers(256, size=(camera.height, camera.width, 3))
    jpeg = encode_jpeg(noise.astype(np.uint8))
    frame = Frame(2, jpeg, Pose.at(1, 0, -10), camera, Frame(1, jpeg, Pose.at(0, 0, -10), camera))
    query = Query(frame.stamp_ns, 1, QueryKind.STRATEGIC, (frame.stamp_ns,))
    source.judge(query, [frame])  # the first answer is the slowest by far
    start = time.perf_counter()
    source.judge(query, [frame])
    return time.perf_counter() - start
