"""What we read of AirSim's settings.json, with the defaults that AirSim applies."""

import json
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_pascal

from drone_core.camera import Camera
from drone_core.errors import InputError
from drone_core.files.documents import validate
from drone_core.files.paths import data_folder
from drone_core.geometry import Array, Pose

MAX_SIDE_PX = 8192
VIEWPORT = -1  # the ImageType of the camera itself
COMPUTER_VISION = "ComputerVision"  # the SimMode with cameras and no vehicle
WindSpeed = Annotated[float, Field(ge=-100, le=100)]  # m/s
# Every drone has these. Each name is followed by its older aliases.
BUILT_IN_CAMERAS = {
    name: names[0]
    for names in [
        ("front_center", "0", "", "fpv"),
        ("front_right", "1"),
        ("front_left", "2"),
        ("bottom_center", "3"),
        ("back_center", "4"),
    ]
    for name in names
}


class _Block(BaseModel):
    """AirSim has hundreds of keys, so unlike our own documents this ignores unknown ones."""

    model_config = ConfigDict(alias_generator=to_pascal, frozen=True)


class _Placed(_Block):
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0

    @property
    def position(self) -> Array:
        return np.array([self.x, self.y, self.z])

    @property
    def pose(self) -> Pose:
        return Pose(self.position, np.radians([self.roll, self.pitch, self.yaw]))


class CaptureBlock(_Block):
    image_type: int = 0
    width: int = Field(256, ge=1, le=MAX_SIDE_PX)
    height: int = Field(144, ge=1, le=MAX_SIDE_PX)
    fov_deg: float = Field(90.0, alias="FOV_Degrees", gt=0, lt=180)
    motion_blur_amount: float | None = None


class CameraBlock(_Placed):
    capture_settings: tuple[CaptureBlock, ...] = ()


class VehicleBlock(_Placed):
    vehicle_type: str = "SimpleFlight"
    cameras: dict[str, CameraBlock] = Field(default_factory=dict)
    sensors: dict[str, Any] = Field(default_factory=dict)


class TimeOfDayBlock(_Block):
    enabled: bool = False


class GeopointBlock(_Block):
    latitude: float = 47.641468
    longitude: float = -122.140165
    altitude: float = 122.0


class WindBlock(_Block):
    x: WindSpeed = 0.0
    y: WindSpeed = 0.0
    z: WindSpeed = 0.0


class SettingsFile(_Block):
    sim_mode: str = ""
    clock_speed: float = Field(1.0, gt=0)
    time_of_day: TimeOfDayBlock = TimeOfDayBlock()
    origin_geopoint: GeopointBlock = GeopointBlock()
    wind: WindBlock = WindBlock()
    camera_defaults: CameraBlock = CameraBlock()
    vehicles: dict[str, VehicleBlock] = Field(default_factory=dict)

    @property
    def vehicle_name(self) -> str:
        """The vehicle that answers to an empty name."""
        return min(self.vehicles, default="SimpleFlight" if self.has_physics else COMPUTER_VISION)

    @property
    def has_physics(self) -> bool:
        return self.sim_mode != COMPUTER_VISION

    @property
    def vehicle(self) -> VehicleBlock:
        return self.vehicles.get(self.vehicle_name, VehicleBlock())

    def has_camera(self, name: str) -> bool:
        return name in self.vehicle.cameras or name in BUILT_IN_CAMERAS

    def optics(self, name: str, image_type: int) -> Camera:
        """Size and field of view, which are set for each type of image apart."""
        block = self._capture(name, image_type)
        return Camera(block.width, block.height, block.fov_deg)

    def motion_blur(self, name: str) -> float | None:
        """The plugin copies the viewport's over that of every capture. None leaves the level's."""
        return self._capture(name, VIEWPORT).motion_blur_amount

    def _capture(self, name: str, image_type: int) -> CaptureBlock:
        own = self.vehicle.cameras.get(name, CameraBlock()).capture_settings
        blocks = {b.image_type: b for b in (*self.camera_defaults.capture_settings, *own)}
        return blocks.get(image_type, CaptureBlock())


def parse_settings_file(text: str, origin: str) -> SettingsFile:
    try:
        data = json.loads(text.removeprefix("\ufeff").strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise InputError(f"{origin}: not valid JSON: {error}") from error
    return validate(data, SettingsFile, origin)


def shipped_settings_file() -> Path:
    return data_folder() / "config" / "settings.json"
