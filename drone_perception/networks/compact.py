"""Our compact depth network, run without torch. drone_lab.training makes its weights."""

import math
import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from drone_core.camera import Camera, Frame
from drone_core.errors import InputError
from drone_core.geometry import Array, Pose

WEIGHTS = Path(__file__).parents[1] / "weights" / "compact_depth.onnx"
CAMERA = Camera(144, 96, 90.0)  # what the network sees, whichever camera took the frame
GRID = (24, 36)
RAYS = CAMERA.rays(*GRID).astype(np.float32)
NEAREST_M, FARTHEST_M = 0.7, 80.0  # the range that it is trained to give
FAR_M = 60.0  # a greater estimate only means far
TYPICAL_M = 15.0


def picture_input(rgb: Array, camera: Camera) -> Array:
    """The frame as CAMERA would have taken it: (96, 144, 3), uint8."""
    scale = CAMERA.focal / camera.focal
    size = (2 * round(camera.width * scale / 2), 2 * round(camera.height * scale / 2))
    small = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    return _centred(small, CAMERA.height, CAMERA.width, mode="edge")


def pose_input(pose: Pose) -> Array:
    """What odometry says of each ray: how it slopes, and the log depth of level ground along it.

    The foot of a wall then gives its distance, whatever the size of its windows. (2, 24, 36).
    """
    slope = RAYS @ pose.rotation[2].astype(np.float32)
    ground_m = np.clip(max(pose.altitude, 0.1) / np.maximum(slope, 1e-4), NEAREST_M, FARTHEST_M)
    return np.stack([slope, np.log(ground_m / TYPICAL_M)])


class CompactDepth:
    def __init__(self, weights: Path | str = WEIGHTS) -> None:
        # Unless told before it is imported, onnxruntime starts a thread that reports to its maker.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # no pool: runs are forked
        try:
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            self._metres(np.zeros((CAMERA.height, CAMERA.width, 3), np.uint8), Pose.at(0, 0, 0))
        except Exception as error:  # onnxruntime's errors share no base class
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"{weights}: not the weights of a compact network: {cause}") from error

    def depth(self, frame: Frame) -> Array:
        """NaN where the frame reaches beyond the view that the network knows."""
        camera = frame.camera
        metres = self._metres(picture_input(frame.rgb, camera), frame.pose)
        metres[metres > FAR_M] = np.inf
        scale = CAMERA.focal / camera.focal * GRID[1] / CAMERA.width
        rows, columns = (2 * round(side * scale / 2) for side in (camera.height, camera.width))
        return _centred(metres, rows, columns, constant_values=math.nan)

    def _metres(self, picture: Array, pose: Pose) -> Array:
        inputs = {
            "picture": picture.transpose(2, 0, 1)[None].astype(np.float32),
            "pose": pose_input(pose)[None],
        }
        return TYPICAL_M * np.exp(self._session.run(None, inputs)[0][0, 0])


def _centred(image: Array, height: int, width: int, **padding: Any) -> Array:
    """Cropped or padded about its centre. All sizes are even."""
    rows, columns = (height - image.shape[0]) // 2, (width - image.shape[1]) // 2
    if rows > 0 or columns > 0:
        margins = [(max(extra, 0),) * 2 for extra in (rows, columns, 0)]
        image = np.pad(image, margins[: image.ndim], **padding)
    top, left = max(-rows, 0), max(-columns, 0)
    return image[top : top + height, left : left + width]
