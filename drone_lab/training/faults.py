"""What a camera does to a picture."""

import cv2
import numpy as np

from drone_core.camera import decode_jpeg, encode_jpeg
from drone_core.geometry import Array
from drone_sim.embedded.disturbances import Grain

NOISE_LEVELS = 0.5, 1, 2, 2, 2, 2, 3, 4, 6, 8, 8  # in grey levels
JPEG_QUALITIES = 40, 92
EXPOSURE_SPREAD, GAMMA_SPREAD = 0.2, 0.15
BLURRED_SHARE, MOST_BLUR_PX = 0.25, 1.6


class Faults:
    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._grains = [Grain(rng, grey_levels) for grey_levels in NOISE_LEVELS]

    def spoil(self, rgb: Array) -> Array:
        rng = self._rng
        if rng.random() < BLURRED_SHARE:  # unevenly, as motion does
            across, down = rng.uniform(0.1, MOST_BLUR_PX, 2)
            rgb = cv2.GaussianBlur(rgb, (0, 0), across, sigmaY=down)
        gain, gamma = rng.lognormal(0, (EXPOSURE_SPREAD, GAMMA_SPREAD))
        response = 255 * np.minimum(gain * np.linspace(0, 1, 256) ** gamma, 1)
        exposed = cv2.LUT(rgb, response.round().astype(np.uint8))
        noisy = self._grains[rng.integers(len(self._grains))].add(exposed)
        return decode_jpeg(encode_jpeg(noisy, int(rng.integers(*JPEG_QUALITIES))))
