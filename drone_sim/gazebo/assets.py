"""Finds every file that a user's world needs, as Gazebo would, but never on the network."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.etree.ElementTree import Element
from xml.parsers.expat import ExpatError

from drone_core.errors import InputError
from drone_core.files.documents import read_text
from drone_sim.gazebo import sdf
from drone_sim.gazebo.process import FUEL_CACHE

MAX_SDF_BYTES = 64 << 20
MAX_NESTING = 32
_NAMING = ".//mesh/uri", ".//heightmap/uri", ".//albedo_map", ".//actor/*/filename"
_FUEL = re.compile(r"/[\d.]+/([^/]+)/models/([^/]+)(?:/\w+(?:/files/(.+))?)?/?", re.IGNORECASE)
# How each kind of file names the others that it needs.
_COMPANIONS = {
    ".obj": rb"(?m)^mtllib[ \t]+(.*\S)",
    ".mtl": rb"(?m)^[ \t]*map_Kd[ \t]+(?:-\w+(?:[ \t]+(?:[-\d.]+|on|off))+[ \t]+)*(.*\S)",
    ".dae": rb"<image\b[^>]*>\s*<init_from>\s*([^<]*[^<\s])",
    ".gltf": rb'"uri"\s*:\s*"(?!data:)([^"]+)"',
    ".glb": rb'"uri"\s*:\s*"(?!data:)([^"]+)"',
}


def read_sdf(file: Path) -> Element:
    try:
        return sdf.parse(read_text(file, MAX_SDF_BYTES))
    except ExpatError as error:
        raise InputError(f"{file}: not valid XML: {error}") from error


class Assets:
    """Gazebo flies on without a mesh or a texture that it cannot find, so we refuse first."""

    def __init__(self, world_file: Path) -> None:
        named = os.environ.get("GZ_SIM_RESOURCE_PATH", "").split(os.pathsep)
        beside = world_file.parent
        self.folders = [beside / "models", beside, *(Path(n).absolute() for n in named if n)]
        self.files = dict.fromkeys([world_file])
        self.moves = False  # something in it may move of itself
        self._world_file = world_file

    def gather(self, root: Element, file: Path, within: tuple[Path, ...] = ()) -> None:
        """Also writes the full path in place of each name."""
        self.moves |= _may_move(root)
        for uri in root.iterfind(".//include/uri"):
            model = _model_file(self._find(uri, file, "model"))
            if model in (file, *within) or len(within) > MAX_NESTING:
                raise InputError(f"{file}: includes {model}, and so itself")
            if model not in self.files:
                self.files[model] = None
                self.gather(read_sdf(model), model, (*within, file))
        bare = {v.find("*/mesh/uri") for v in root.iter("visual") if v.find("material") is None}
        for uri in (uri for path in _NAMING for uri in root.iterfind(path)):
            if (uri.text or "").strip() not in ("", "__default__"):
                self._add(self._find(uri, file, "file"), needs_companions=uri in bare)

    @property
    def environment(self) -> dict[str, str]:
        """What Gazebo needs to read them."""
        variables = {"GZ_SIM_RESOURCE_PATH": os.pathsep.join(map(str, self.folders))}
        meshes = (file for file in self.files if file.suffix.lower() == ".obj")
        if any(b"vn " not in mesh.read_bytes() for mesh in meshes):
            variables["GZ_MESH_FORCE_ASSIMP"] = "true"  # it adds normals; DART dies without them
        return variables

    def _add(self, file: Path, needs_companions: bool) -> None:
        self.files[file] = None
        for name in _companions(file) if needs_companions or file.suffix == ".gltf" else ():
            last = Path(name).name
            places = (name, last, f"../materials/textures/{last}")
            found = next((p for place in places if (p := file.parent / place).is_file()), None)
            if not found:
                raise InputError(f"{file}: needs the file '{name}', which is not beside it")
            if found not in self.files:
                self._add(found, needs_companions)

    def _find(self, uri: Element, file: Path, kind: str) -> Path:
        name = (uri.text or "").strip()
        for path in self._candidates(name, file):
            if name and path.exists():
                uri.text = str(path)
                return path
        fix = f"put it in {self.folders[0]}, or on GZ_SIM_RESOURCE_PATH"
        if name.startswith("http"):
            fix = "nothing is downloaded in flight, so fetch it first with `gz fuel download -u`"
        raise InputError(f"{file}: the {kind} '{name}' is missing; {fix}")

    def _candidates(self, name: str, file: Path) -> Iterator[Path]:
        scheme, _, rest = name.rpartition("://")
        if not scheme.startswith("http"):
            own = [file.parent] if scheme in ("", "file") else []
            yield from (folder / rest for folder in own + self.folders)
        elif fuel := _FUEL.fullmatch(unquote(urlsplit(name).path)):
            owner, model, inner = fuel.groups("")
            cached = FUEL_CACHE / urlsplit(name).netloc / owner.lower() / "models"
            for spelling in (model, model.replace(" ", "%20")):
                versions = (cached / spelling.lower()).glob("[0-9]*")
                newest_first = sorted(versions, key=lambda v: v.name.zfill(9), reverse=True)
                yield from (version / inner for version in newest_first)
            if file == self._world_file:  # the one file that Gazebo reads as we rewrite it
                spellings = model, model.lower().replace(" ", "_")
                yield from (folder / s / inner for folder in self.folders for s in spellings)


def _may_move(root: Element) -> bool:
    models = [model for model in root.iter("model") if model.find("link") is not None]
    loose = any(
        model.findtext("static", "").strip().lower() not in ("1", "true") for model in models
    )
    return loose or any(root.find(f".//{tag}") is not None for tag in ("actor", "model/plugin"))


def _model_file(path: Path) -> Path:
    if path.is_file():
        return path
    if not (config := path / "model.config").is_file():
        raise InputError(f"{path}: a model's folder needs a model.config")
    listed = sorted(read_sdf(config).iter("sdf"), key=lambda e: e.get("version", "").zfill(9))
    return path / (listed[-1].text or "").strip() if listed else path / "model.sdf"


def _companions(file: Path) -> list[str]:
    if not (pattern := _COMPANIONS.get(file.suffix.lower())):
        return []
    names = (unquote(os.fsdecode(name)) for name in re.findall(pattern, file.read_bytes()))
    return [name.removeprefix("file://").replace("\\", "/") for name in names]
