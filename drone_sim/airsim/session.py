"""Tells one start of Unreal from the next.

AirSim has no session id, so we leave one in it: the decimals of an unused camera's field of view.
"""

import random
import re

from drone_core.errors import InfrastructureError
from drone_sim.airsim.cameras import RemoteCamera
from drone_sim.airsim.connection import Connection

CAMERA = "back_center"
MARKED_FOV_DEG = (90.01, 90.99)
HORIZONTAL = re.compile(r"Horizontal Field Of View: (\d+(?:\.\d+)?)")


def session_id(connection: Connection) -> str:
    low, high = MARKED_FOV_DEG
    if not low < _fov_deg(connection) < high:
        mark = random.SystemRandom().uniform(low + 0.001, high - 0.001)
        RemoteCamera(connection, CAMERA).zoom_to(mark)
    return f"{connection.dialect}-{round(_fov_deg(connection) % 1 * 1e4):04d}"


def _fov_deg(connection: Connection) -> float:
    # Not simGetCameraInfo, after which Cosys-AirSim renders the camera on every frame.
    text = connection.call_camera("simGetCurrentFieldOfView", CAMERA)
    if found := HORIZONTAL.search(text):
        return float(found[1])
    raise InfrastructureError(f"{connection.name} gave no field of view for '{CAMERA}': {text!r}")
