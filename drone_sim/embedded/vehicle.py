"""The embedded simulator as the graph sees it: a vehicle, and a probe of true depth."""

import math

from drone_core.camera import Camera, encode_bgr
from drone_core.errors import InputError
from drone_core.experiment.noise import noise_stream
from drone_core.geometry import Array, Pose, from_heading
from drone_core.runtime.kernels import loads_kernels
from drone_core.settings import Settings
from drone_core.vehicle_records import Command, GroundTruth
from drone_sim.embedded.disturbances import Disturbances, LateCamera, spawn_jitter
from drone_sim.embedded.dynamics import STEP_S, Multirotor
from drone_sim.render.render import Renderer
from drone_sim.vehicle import DepthProbe, Reading, middle_third
from drone_sim.world.scene import Scene
from drone_sim.world.world import World

FIRST_STAMP_NS = 1_000_000_000
TRAFFIC_HEAD_START_NS = 60_000_000_000  # up to this, so that each seed meets other vehicles


class EmbeddedVehicle:
    """It stands at the spawn or, if given a `start`, hovers there."""

    def __init__(
        self, world: World, settings: Settings, noise_key: str, start: Pose | None = None
    ) -> None:
        own = settings.embedded
        self.camera = camera_of(settings)
        self.filming = True  # else no frame is rendered
        self._scene = scene_of(world, settings)
        self._renderer = Renderer(self._scene, self.camera, own.lighting)
        self._noise = Disturbances(own, noise_key)
        self._period_s, self._quality = settings.run.period_s, own.jpeg_quality
        self._stamp_ns = first_stamp_ns(settings, noise_key)
        spawn = start or spawn_pose(self._scene, settings, noise_key)
        self._body = Multirotor(self._scene, spawn, self._stamp_ns / 1e9)
        self._came_from = spawn.position
        self._late = LateCamera(own.frame_lag_s, self._body.time_s, spawn)

    def sense(self) -> Reading:
        body, pose = self._body, self._body.pose
        self._scene.set_time(self._stamp_ns / 1e9)
        truth = GroundTruth(
            self._stamp_ns,
            pose.position,
            body.velocity,
            pose.attitude,
            contact=body.contact is not None,
            contact_object=body.contact.name if body.contact else "",
            clearance_m=self._scene.segment_clearance(self._came_from, pose.position),
        )
        telemetry = self._noise.telemetry(self._stamp_ns, body)
        return Reading(telemetry, self._jpeg(pose) if self.filming else b"", truth)

    def _jpeg(self, pose: Pose) -> bytes:
        lag_s = self._late.lag_s
        bgrx = self._renderer.bgrx(
            self._late.pose() if lag_s else pose, self._stamp_ns / 1e9 - lag_s
        )
        return encode_bgr(self._noise.grain.add(bgrx), self._quality)

    def apply(self, command: Command) -> None:
        cycle_ns = round(self._noise.cycle_length(self._period_s) * 1e9)
        dt, body = cycle_ns / 1e9, self._body
        before = body.pose
        self._came_from = before.position
        # As in AirSim, the command is turned by the yaw once, when it arrives.
        level = from_heading(command.vx, command.vy, before.attitude.item(2))
        body.command((*level, command.vz), command.yaw_rate, dt)
        body.wind = self._noise.step(dt)
        body.contact = None
        steps = math.ceil(dt / STEP_S) if self._late.lag_s else 1
        for _ in range(steps):
            body.step(dt / steps)
            if self._late.lag_s:
                self._late.record(body.time_s, body.pose)
        self._stamp_ns += cycle_ns

    def rearm(self) -> None:
        self._body.armed = True

    def close(self) -> None:
        self._body.armed = not self._body.landed


class EmbeddedProbe(DepthProbe):
    def __init__(self, world: World, settings: Settings) -> None:
        self._renderer = Renderer(Scene(world, settings.embedded.traffic), camera_of(settings))

    def planar_depth(self, pose: Pose, time_s: float = 0.0) -> Array:
        """`time_s` is the cycle's stamp in seconds, which places the traffic."""
        return self._renderer.depth(pose, time_s)

    def middle_depth(self, pose: Pose, time_s: float) -> Array:
        camera = self._renderer.camera
        return self._renderer.depth(pose, time_s, middle_third(camera.height, camera.width))


def camera_of(settings: Settings) -> Camera:
    own = settings.embedded
    return Camera(own.camera_width, own.camera_height, own.camera_fov_deg)


def scene_of(world: World, settings: Settings) -> Scene:
    if settings.embedded.traffic and not any(road.busy for road in world.roads):
        raise InputError(f"embedded.traffic: the world '{world.name}' has no busy road")
    return Scene(world, settings.embedded.traffic)


def first_stamp_ns(settings: Settings, noise_key: str) -> int:
    if not settings.embedded.traffic:
        return FIRST_STAMP_NS
    return FIRST_STAMP_NS + int(noise_stream(noise_key, "start").integers(TRAFFIC_HEAD_START_NS))


def spawn_pose(scene: Scene, settings: Settings, noise_key: str) -> Pose:
    """On the ground at the origin, unless run.seed_jitter shifts it."""
    shift = spawn_jitter(noise_key) if settings.run.seed_jitter else Pose.at(0, 0, 0)
    x, y, _ = shift.position
    pose = Pose.at(x, y, 0.0, scene.world.spawn_yaw_deg + shift.yaw_deg)
    obstacle = scene.obstacle(pose.position, pose.position)
    if obstacle and not obstacle.moving:
        fix = "fly without --seed-jitter" if settings.run.seed_jitter else "keep the origin free"
        place = f"the spawn at ({x:.1f}, {y:.1f}) is inside {obstacle.name}"
        raise InputError(f"world '{scene.world.name}': {place}; {fix}")
    return pose


@loads_kernels
def warm_up() -> None:
    """Compiles or loads every kernel of a flight, and draws the textures that all worlds share."""
    post = {"min": (1, -1, -1), "max": (2, 1, 0)}
    wire = {"min": (1, -1, -2.1), "max": (1.1, 1, -2)}
    world = World.model_validate({"name": "warm-up", "boxes": [post, wire]})
    EmbeddedVehicle(world, Settings(), "").sense()
    Scene(world).obstacle((0, 0, 0), (1, 0, 0))
    Multirotor(Scene(world), Pose.at(0, 0, -5)).step(STEP_S)
