"""Writes glTF 2.0 with its pictures in files beside it, which several meshes can then share."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from drone_core.geometry import Array

FLOAT, UNSIGNED = 5126, 5125
KINDS = {1: "SCALAR", 2: "VEC2", 3: "VEC3"}


class Mesh(NamedTuple):
    points: Array
    normals: Array
    uv: Array  # from the picture's top left corner
    triangles: Array


def write_gltf(path: Path, meshes: Mapping[str, Mesh]) -> None:
    """Each mesh is matt, and wears the picture that it is listed under."""
    data = bytearray()
    views: list[dict[str, Any]] = []
    accessors: list[dict[str, Any]] = []

    def stored(table: Array) -> int:
        component, dtype = (FLOAT, "<f4") if table.dtype.kind == "f" else (UNSIGNED, "<u4")
        table = np.asarray(table, dtype)
        shape = {"componentType": component, "count": len(table), "type": KINDS[table.shape[1]]}
        bounds = {"min": table.min(axis=0).tolist(), "max": table.max(axis=0).tolist()}
        accessors.append({"bufferView": len(views), **shape, **bounds})
        views.append({"buffer": 0, "byteOffset": len(data), "byteLength": table.nbytes})
        data.extend(table.tobytes())
        return len(views) - 1

    primitives = [
        {
            "attributes": {
                "POSITION": stored(mesh.points),
                "NORMAL": stored(mesh.normals),
                "TEXCOORD_0": stored(mesh.uv),
            },
            "indices": stored(mesh.triangles.reshape(-1, 1)),
            "material": index,
        }
        for index, mesh in enumerate(meshes.values())
    ]
    document = {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": primitives}],
        "materials": [
            {"pbrMetallicRoughness": {"baseColorTexture": {"index": index}, "metallicFactor": 0}}
            for index in range(len(meshes))
        ],
        "textures": [{"source": index} for index in range(len(meshes))],
        "images": [{"uri": picture} for picture in meshes],
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"uri": path.with_suffix(".bin").name, "byteLength": len(data)}],
    }
    path.with_suffix(".bin").write_bytes(data)
    path.write_text(json.dumps(document), encoding="utf-8")
