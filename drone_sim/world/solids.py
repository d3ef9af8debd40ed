"""Expands a world into one table of boxes and spheres, which is all that the kernels know."""

import cmath
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from drone_core.geometry import Array
from drone_sim.render.materials import MATERIAL_IDS
from drone_sim.world.world import (
    SOLIDS_PER_TREE,
    Area,
    Box,
    District,
    Movers,
    Plots,
    Road,
    Surface,
    World,
)

LEDGE_JUT_M, LEDGE_HEIGHT_M = 0.7, 0.5
DECK_THICKNESS_M, PARAPET_HEIGHT_M = 1.7, 0.8
CAR_M, LORRY_M = (4.4, 1.8, 1.5), (10.0, 2.5, 3.6)
LORRY_SHARE = 0.3
TRAFFIC_SPEED = 8.0
THIN_M = 0.22  # a box under this both ways is a pole or a wire; the towns' lamp posts are not
PAINT_M = 0.02  # paint lies within this of what it covers, later coats higher


class Solid(NamedTuple):
    """A box turned about the vertical or, with a radius and no half sizes, a sphere."""

    x: float
    y: float
    z: float
    hx: float
    hy: float
    hz: float
    cos: float = 1.0
    sin: float = 0.0
    radius: float = 0.0
    paint: bool = False  # seen, but never touched
    thin: bool = False  # drawn by the share of each pixel that it covers
    material: int = 0
    contrast: float = 1.0
    colour: int = -1  # 0xRRGGBB, if the seed is not to choose
    owner: int = 0  # the thing that it is part of, which gives its name and its look
    lane_m: float = 0.0  # a vehicle drives this far along its own x, centred here, and starts again
    lane_start_m: float = 0.0
    speed: float = 0.0


SOLID = np.dtype(list(Solid.__annotations__.items()), align=True)


def expand(world: World, traffic: float = 0.0) -> tuple[Array, list[str]]:
    """The table, and the name of each owner. `traffic` is in vehicles to a km of lane."""
    streams = np.random.default_rng(world.seed).spawn(4)
    things = [
        *((box.name or f"boxes[{i}]", _building(box)) for i, box in enumerate(world.boxes)),
        *(("tower", parts) for d in world.districts for parts in _towers(d, world, streams[0])),
        *(("ground", _patch(s, i / len(world.surfaces))) for i, s in enumerate(world.surfaces)),
        *(("highway", _road(r, i / len(world.roads))) for i, r in enumerate(world.roads)),
    ]
    trees = _tree_solids(_tree_sites(world, streams[1]), streams[2])
    vehicles = [v for road in world.roads if road.busy for v in _traffic(road, traffic, streams[3])]
    movers = [mover for line in world.movers for mover in _movers(line)]
    trees["owner"] += len(things)
    names = [name for name, _ in things] + ["tree"] * (len(trees) // SOLIDS_PER_TREE)
    rows = [part._replace(owner=i) for i, (_, parts) in enumerate(things) for part in parts]
    rows += [body._replace(owner=len(names) + i) for i, body in enumerate(vehicles + movers)]
    names += ["vehicle"] * len(vehicles) + ["mover"] * len(movers)
    return np.concatenate([np.array(rows, SOLID), trees]), names


def footprints(solids: Array) -> Array:
    """The corners of boxes seen from above, as (n, 4) complex numbers x + iy."""
    s = solids[:, None]
    corners = s["hx"] * [1, 1, -1, -1] + 1j * s["hy"] * [1, -1, -1, 1]
    return s["x"] + 1j * s["y"] + corners * (s["cos"] + 1j * s["sin"])


def places_at(moving: Array, time_s: float) -> tuple[Array, Array]:
    """The x and y at that time of solids that move, as `expand` gave them."""
    lane_m = moving["lane_m"]
    along = (moving["lane_start_m"] + moving["speed"] * time_s) % lane_m - lane_m / 2
    return moving["x"] + along * moving["cos"], moving["y"] + along * moving["sin"]


def _block(
    centre: complex,
    size: tuple[float, float],
    altitudes: tuple[float, float],
    yaw: float,
    material: str,
    **more: Any,
) -> Solid:
    low, high = altitudes
    place = centre.real, centre.imag, -(low + high) / 2, size[0] / 2, size[1] / 2, (high - low) / 2
    return Solid(*place, math.cos(yaw), math.sin(yaw), material=MATERIAL_IDS[material], **more)


def _centre(thing: Area | Box) -> complex:
    return complex(thing.min[0] + thing.max[0], thing.min[1] + thing.max[1]) / 2


def _building(box: Box) -> list[Solid]:
    centre, yaw = _centre(box), math.radians(box.yaw_deg)
    size = box.max[0] - box.min[0], box.max[1] - box.min[1]
    colour = int.from_bytes(box.colour) if box.colour else -1
    altitudes = -box.max[2], -box.min[2]
    body = _block(centre, size, altitudes, yaw, box.material, contrast=box.contrast, colour=colour)
    ledges = [_ledge(body, altitude) for altitude in box.ledges]
    return [_marked_if_thin(body), *ledges]


def _marked_if_thin(box: Solid) -> Solid:
    return box._replace(thin=2 * sorted((box.hx, box.hy, box.hz))[1] < THIN_M)


def _ledge(body: Solid, altitude: float) -> Solid:
    return body._replace(
        z=-altitude,
        hx=body.hx + LEDGE_JUT_M,
        hy=body.hy + LEDGE_JUT_M,
        hz=LEDGE_HEIGHT_M / 2,
        material=MATERIAL_IDS["concrete"],
    )


def _plot_centres(plots: Plots) -> tuple[Array, Array]:
    """The middle of each plot, and the size of one."""
    size = np.divide(plots.size, plots.shape)
    return plots.min + (np.indices(plots.shape).reshape(2, -1).T + 0.5) * size, size


def _outside_clearings(world: World, centres: Array, reach: Array) -> Array:
    outside = np.ones(len(centres), bool)
    for area in world.clearings:
        outside &= ((centres + reach <= area.min) | (centres - reach >= area.max)).any(axis=1)
    return outside


def _towers(district: District, world: World, rng: np.random.Generator) -> Iterator[list[Solid]]:
    centres, plot = _plot_centres(district)
    width, depth = (plot - district.street).tolist()
    kerb = district.street / 3
    for x, y in centres[_outside_clearings(world, centres, (plot - district.street) / 2)].tolist():
        height, glazed = rng.uniform(*district.height), rng.random() < 0.35
        material, centre = "glass" if glazed else "facade", complex(x, y)
        body = _block(centre, (width, depth), (0, height), 0, material)
        pavement = _block(centre, (width + kerb, depth + kerb), (0, 0.004), 0, "paving", paint=True)
        yield [body, pavement] + ([] if glazed else [_ledge(body, min(height, rng.uniform(8, 12)))])


def _patch(surface: Surface, coat: float) -> list[Solid]:
    size, turns = surface.size, 1
    if surface.round:  # eight strips, each turned a little further, make a disc
        size, turns = (min(size), min(size) * math.tan(math.pi / 16)), 8
    top = PAINT_M * (0.25 + coat / 4)
    yaws = (math.radians(surface.yaw_deg) + math.pi * i / turns for i in range(turns))
    return [
        _block(_centre(surface), size, (0, top + i * 2e-5), yaw, surface.material, paint=True)
        for i, yaw in enumerate(yaws)
    ]


def _road(road: Road, coat: float) -> list[Solid]:
    start, step = complex(*road.start), (complex(*road.end) - complex(*road.start)) / road.pieces
    length, yaw = cmath.polar(step)
    top, size = road.elevation, (length, road.width)
    underside = max(top - DECK_THICKNESS_M, top / 2)
    tarmac = top, top + PAINT_M * (1 + coat) / 2
    to_edge = step / length * 1j * (road.width / 2 - 0.2)
    parts = []
    for centre in (start + (i + 0.5) * step for i in range(road.pieces)):
        parts.append(_block(centre, (length, road.width - 0.1), tarmac, yaw, "road", paint=True))
        if top:
            parapet = (length, 0.4), (top, top + PARAPET_HEIGHT_M)
            parts += [
                _block(centre, size, (underside, top), yaw, "concrete"),
                _block(centre, (1.6, road.width / 4), (0, underside), yaw, "concrete"),
                *(_block(centre + side, *parapet, yaw, "concrete") for side in (to_edge, -to_edge)),
            ]
    return parts


def _traffic(road: Road, per_km: float, rng: np.random.Generator) -> Iterator[Solid]:
    start, end = complex(*road.start), complex(*road.end)
    count = math.ceil(road.length * per_km / 1000)
    for ahead in ((end - start) / road.length, (start - end) / road.length):
        middle, yaw = (start + end) / 2 + ahead * 1j * road.width / 4, cmath.phase(ahead)
        for slot in range(count):
            length, width, height = LORRY_M if rng.random() < LORRY_SHARE else CAR_M
            altitudes = road.elevation + 0.2, road.elevation + 0.2 + height
            along = (slot + rng.uniform(0, 0.4)) * road.length / count
            body = _block(middle, (length, width), altitudes, yaw, "metal")
            yield body._replace(lane_m=road.length, lane_start_m=along, speed=TRAFFIC_SPEED)


def _movers(line: Movers) -> Iterator[Solid]:
    start, end = complex(*line.start), complex(*line.end)
    yaw, altitudes = cmath.phase(end - start), (0, line.size[2])
    body = _marked_if_thin(_block((start + end) / 2, line.size[:2], altitudes, yaw, line.material))
    for index in range(line.count):
        along = line.head_start_m + index * line.length / line.count
        yield body._replace(lane_m=line.length, lane_start_m=along, speed=line.speed)


def _tree_sites(world: World, rng: np.random.Generator) -> Array:
    """Rows of x, y, height and crown radius, for the listed trees and those of the groves."""
    sites = [np.reshape([(t.x, t.y, t.height, t.crown_radius) for t in world.trees], (-1, 4))]
    for grove in world.groves:
        centres, plot = _plot_centres(grove)
        centres += rng.uniform(-0.4, 0.4, centres.shape) * plot
        heights = rng.uniform(*grove.height, len(centres))
        radii = rng.uniform(*grove.crown_radius, len(centres))
        keep = _outside_clearings(world, centres, radii[:, None])
        sites.append(np.column_stack([centres, heights, radii])[keep])
    return np.concatenate(sites)


def _tree_solids(sites: Array, rng: np.random.Generator) -> Array:
    """A trunk, a core and six lobes, which reach the stated height and radius and never more."""
    count, lobes = len(sites), SOLIDS_PER_TREE - 2
    x, y, height, crown = sites.T[:, :, None]
    trees = np.empty((count, SOLIDS_PER_TREE), SOLID)
    trees[:] = Solid(0, 0, 0, 0, 0, 0, material=MATERIAL_IDS["foliage"])
    trees["x"], trees["y"], trees["z"] = x, y, crown - height
    trees["owner"] = np.arange(count)[:, None]
    trunk, core, lobe = trees[:, :1], trees[:, 1:2], trees[:, 2:]

    trunk["hx"] = trunk["hy"] = np.minimum(0.1 + 0.012 * height, crown / 4)
    trunk["hz"] = np.maximum(height - crown, height / 2) / 2
    trunk["z"], trunk["material"] = -trunk["hz"], MATERIAL_IDS["bark"]
    core["radius"] = 0.72 * crown

    lobe["radius"] = rng.uniform(0.4, 0.56, (count, lobes)) * crown
    turn = (np.arange(lobes) + rng.uniform(0, 0.7, (count, lobes))) / (lobes - 1)
    azimuth = 2 * np.pi * (turn + rng.random((count, 1)))
    elevation = rng.uniform(-0.6, 0.5, (count, lobes))
    elevation[:, -1] = np.pi / 2
    reach = crown - lobe["radius"]
    lobe["x"] += reach * np.cos(elevation) * np.cos(azimuth)
    lobe["y"] += reach * np.cos(elevation) * np.sin(azimuth)
    lobe["z"] -= reach * np.sin(elevation)
    return trees.ravel()
