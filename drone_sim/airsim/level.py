"""Which level is loaded.

No call names the level, so a level is known by the names of its objects.
"""

import random
import re
from pathlib import Path
from urllib.parse import quote, unquote

from drone_core.atomic import write_json
from drone_core.documents import Document, read_document
from drone_core.errors import InfrastructureError, InputError
from drone_core.paths import DOCUMENT_SUFFIXES, config_folder
from drone_core.settings import Settings
from drone_sim.airsim.cameras import RemoteCamera
from drone_sim.airsim.connection import Connection
from drone_sim.airsim.protocol import ImageType
from drone_sim.airsim.stage import require_real_time

# What Unreal and AirSim spawn in every level would make any two small levels look alike.
SPAWNED = re.compile(
    r"PIPCamera|ExternalCamera|CameraDirector|CameraActor|FlyingPawn|SimHUD|SimMode|Weather"
    r"|Game(Mode|State|Session|NetworkManager)|GameplayDebugger|Player(Controller|State|Camera)"
    r"|WorldSettings|PhysicsVolume|NavData|ParticleEventManager|ChaosDebugDraw|Buoyancy"
)
RUNTIME_NUMBER = re.compile(r"_21474\d{5}")  # packaged builds count down from 2**31 as they spawn
SESSION_CAMERA = "back_center"
SESSION_FOV_DEG = (90.01, 90.09)


class Fingerprint(Document):
    objects: frozenset[str]

    def likeness(self, other: "Fingerprint") -> float:
        """The share of all objects that both have."""
        return len(self.objects & other.objects) / max(1, len(self.objects | other.objects))


def registered_levels() -> dict[str, Fingerprint]:
    paths = sorted((config_folder() / "levels").glob("*.json"))
    return {unquote(path.stem): read_document(path, Fingerprint) for path in paths}


def read_fingerprint(connection: Connection) -> Fingerprint:
    vehicles = {connection.settings_file.vehicle_name, *connection.settings_file.vehicles}
    names = set(connection.call("simListSceneObjects", ".*")) - vehicles
    kept = (RUNTIME_NUMBER.sub("", name) for name in names if not SPAWNED.search(name))
    return Fingerprint(objects=frozenset(kept))


def recognise(settings: Settings, loaded: Fingerprint) -> str:
    """The registered level most like the loaded one; empty if none is near enough."""
    likeness = {name: loaded.likeness(stored) for name, stored in registered_levels().items()}
    nearest = max(likeness, key=likeness.__getitem__, default="")
    return nearest if nearest and likeness[nearest] >= settings.airsim.level_match else ""


def register_level(settings: Settings, name: str, replace: bool = False) -> Path:
    """Stores the loaded level under a name. Only `replace` undoes an earlier registration."""
    name = _tidy(name)
    with Connection(settings.airsim) as connection:
        loaded = read_fingerprint(connection)
    if not loaded.objects:
        raise InfrastructureError(f"{connection.name} lists no objects; is the level loaded?")
    known = recognise(settings, loaded)
    if known not in ("", name) and not replace:
        raise InputError(
            f"the loaded level is registered as '{known}'; "
            f"open {name} in Unreal, or add --replace to rename it"
        )
    if known != name and _file(name).exists() and not replace:
        raise InputError(
            f"'{name}' is registered as another level; add --replace if the loaded one is right"
        )
    if known != name or replace:
        _file(name).parent.mkdir(parents=True, exist_ok=True)
        write_json(_file(name), {"objects": sorted(loaded.objects)})
    if known not in ("", name):
        _file(known).unlink()
    return _file(name)


def require_level(settings: Settings, name: str) -> str:
    """Refuses unless the named level is loaded and renders. Returns the simulator session's id."""
    name = _tidy(name)
    with Connection(settings.airsim, settings.airsim.capture_timeout_s) as connection:
        stored = registered_levels().get(name)
        if stored is None:
            raise InputError(
                f"the level '{name}' is not registered; open it in Unreal, "
                f"then run: dronelab doctor --register {name}"
            )
        loaded = read_fingerprint(connection)
        known = recognise(settings, loaded)
        if known == name:
            require_real_time(connection)
            # Every other call can answer while images hang for good.
            RemoteCamera(connection, settings.airsim.camera).insist(ImageType.SCENE)
            return _session(connection)
    if known:
        raise InputError(f"{connection.name} has '{known}' loaded; open {name} in Unreal")
    raise InputError(
        f"{connection.name} has a level loaded that is not '{name}' "
        f"({loaded.likeness(stored):.0%} of the objects match); open {name} in Unreal, "
        f"or if you edited it run: dronelab doctor --register {name} --replace"
    )


def _session(connection: Connection) -> str:
    """AirSim has no session id, so we leave one in it: the decimals of an unused camera's FOV."""
    camera = RemoteCamera(connection, SESSION_CAMERA)
    low, high = SESSION_FOV_DEG
    if not low < camera.info().fov < high:
        camera.zoom_to(random.SystemRandom().uniform(low + 0.001, high - 0.001))
    return f"{connection.dialect}-{round(camera.info().fov % 1 * 1e6):06d}"


def _tidy(name: str) -> str:
    """A mission's `world` can be a file, whose stem is then the level's name."""
    path = Path(name.strip().lower())
    if not path.name:
        raise InputError("a level needs a name: the `world` of the missions that fly in it")
    return path.stem if path.suffix in DOCUMENT_SUFFIXES else path.name


def _file(name: str) -> Path:
    return config_folder() / "levels" / f"{quote(name, safe='')}.json"
