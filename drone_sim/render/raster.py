"""Kernels that find what each pixel sees, and how far away.

Buffers hold the frame as tiles of 8x8 pixels. Solids are drawn from near to far, each only in the
tiles that its bounds cover and that nothing nearer has filled. The loops over a tile are free of
branches and in float32, so that they compile to vector instructions.
"""

import math

import numpy as np

from drone_core.geometry import Array
from drone_core.runtime.kernels import compiled
from drone_core.runtime.stack import CACHE_LINE, on_stack
from drone_sim.world.distance import CHUNK, Vector

SIDE = 8
PIXELS = SIDE * SIDE
SKY, GROUND = -2, -1  # any other surface is 4 times a solid's row, plus the axis of its face
NOTHING = np.float32(1e7)  # the depth of the sky
NEAR_M = 0.05
SMALLEST_PX = 1.0  # a solid of lesser radius would only flicker
RAGGED_M = 1.5  # the size of the tufts and gaps of a crown
COLUMN = (np.arange(PIXELS) % SIDE).astype(np.float32)
ROW = (np.arange(PIXELS) // SIDE).astype(np.float32)

# The ray of a pixel is first + column * across + row * down, and its forward part is 1.
VIEW = np.dtype(
    [
        *((name, float, 3) for name in ("eye", "forward", "right", "below")),
        *((name, float, 3) for name in ("first", "across", "down")),
        *((name, float) for name in ("focal", "half_width", "half_height")),
        *((name, int) for name in ("tile_columns", "tile_rows")),
    ]
)
Bounds = tuple[float, int, int, int, int]  # the least depth; tiles left, right, top, bottom
OUTLINE = np.dtype([("least", float), *((end, int) for end in ("left", "right", "top", "bottom"))])
Window = tuple[int, int, int, int]  # pixels left, right, top, bottom
Ramp = tuple[np.float32, np.float32, np.float32]  # a value at pixel (0, 0), and its two slopes

f32 = np.float32
_FAST = {"nnan", "ninf", "nsz", "contract", "reassoc"}
kernel = compiled(allocates=False, nogil=True, error_model="numpy", fastmath=_FAST)
inner = compiled(allocates=False, inner=True, error_model="numpy", fastmath=_FAST, forceinline=True)


def aligned(shape: tuple[int, ...], kind: type) -> Array:
    """Zeros that start on a line of the cache, so that no vector instruction straddles two."""
    size = math.prod(shape) * np.dtype(kind).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % CACHE_LINE :][:size].view(kind).reshape(shape)


@inner
def _dot(a: Array, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inner
def ray_along(view: np.record, axis: Vector) -> Ramp:
    """The part of every pixel's ray that lies along an axis."""
    return f32(_dot(view.first, axis)), f32(_dot(view.across, axis)), f32(_dot(view.down, axis))


@inner
def at(ramp: Ramp, column: np.float32, row: np.float32) -> np.float32:
    return ramp[0] + ramp[1] * column + ramp[2] * row


@inner
def inverse(value: np.float32) -> np.float32:
    return f32(1) / (value if abs(value) > f32(1e-9) else f32(1e-9))


@inner
def _bits(depth: np.float32) -> np.int32:
    """An integer that sorts as the depth does. A running maximum of floats would not vectorise."""
    return f32(depth).view(np.int32)


@inner
def _seen(view: np.record, v: Vector) -> Vector:
    return _dot(view.forward, v), _dot(view.right, v), _dot(view.below, v)


@inner
def eye_from(view: np.record, s: np.record) -> Vector:
    """The camera's place in the frame of a solid."""
    x, y = view.eye[0] - s.x, view.eye[1] - s.y
    return s.cos * x + s.sin * y, s.cos * y - s.sin * x, view.eye[2] - s.z


@inner
def _slopes(depth: float, aside: float, radius: float) -> tuple[float, float]:
    """The two tangents from the eye to a circle that is wholly ahead of it."""
    spread = radius * math.sqrt(depth * depth + aside * aside - radius * radius)
    scale = 1 / (depth * depth - radius * radius)
    return (depth * aside - spread) * scale, (depth * aside + spread) * scale


@inner
def _box_slopes(view: np.record, s: np.record, c: Vector) -> tuple[float, ...]:
    """The least depth of a box, and the extreme slopes of its part that is ahead of the eye."""
    hx, hy, hz = s.hx + s.radius, s.hy + s.radius, s.hz + s.radius
    edges = (
        _seen(view, (s.cos * hx, s.sin * hx, 0.0)),
        _seen(view, (-s.sin * hy, s.cos * hy, 0.0)),
        _seen(view, (0.0, 0.0, hz)),
    )
    ex, ey, ez = edges
    least, left, right, top, bottom = 1e9, 1e9, -1e9, 1e9, -1e9
    for corner in range(8):
        signs = (corner & 1) * 2.0 - 1, (corner & 2) - 1.0, (corner & 4) / 2 - 1
        depth = c[0] + signs[0] * ex[0] + signs[1] * ey[0] + signs[2] * ez[0]
        u = c[1] + signs[0] * ex[1] + signs[1] * ey[1] + signs[2] * ez[1]
        v = c[2] + signs[0] * ex[2] + signs[1] * ey[2] + signs[2] * ez[2]
        least = min(least, depth)
        # A corner behind the eye gives way to the points where its edges come into view.
        for axis in range(1 if depth >= NEAR_M else 3):
            edge, shift = edges[axis], 0.0
            if depth < NEAR_M:
                if depth - 2 * signs[axis] * edge[0] < NEAR_M:
                    continue
                shift = (NEAR_M - depth) / edge[0]
            scale = 1 / max(depth, NEAR_M)
            x, y = (u + shift * edge[1]) * scale, (v + shift * edge[2]) * scale
            left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
    return least, left, right, top, bottom


@inner
def _tile_span(low: float, high: float, focal: float, half: float) -> tuple[int, int]:
    """The tiles that hold the centre of a pixel between two slopes."""
    first = math.ceil(min(max(low * focal + half - 0.501, 0.0), 2 * half))
    last = math.floor(max(min(high * focal + half - 0.499, 2 * half - 1), -1.0))
    return (first // SIDE, last // SIDE + 1) if first <= last else (0, 0)


@inner
def _bounds(view: np.record, s: np.record) -> Bounds:
    c = _seen(view, (s.x - view.eye[0], s.y - view.eye[1], s.z - view.eye[2]))
    size = s.radius if s.radius else math.sqrt(s.hx * s.hx + s.hy * s.hy + s.hz * s.hz)
    wide, tall = view.half_width / view.focal, view.half_height / view.focal
    outside = max(abs(c[1]) - wide * (c[0] + size), abs(c[2]) - tall * (c[0] + size)) > size
    if outside or size * view.focal < SMALLEST_PX * c[0]:
        return 0.0, 0, 0, 0, 0
    if s.radius and c[0] - size > NEAR_M:
        least = c[0] - size
        (left, right), (top, bottom) = _slopes(c[0], c[1], size), _slopes(c[0], c[2], size)
    else:
        least, left, right, top, bottom = _box_slopes(view, s, c)
    first_column, end_column = _tile_span(left, right, view.focal, view.half_width)
    first_row, end_row = _tile_span(top, bottom, view.focal, view.half_height)
    return least, first_column, end_column, first_row, end_row if end_column else 0


@inner
def _touched(view: np.record, s: np.record) -> Bounds:
    """Of every pixel that a box covers any part of, however small it is."""
    c = _seen(view, (s.x - view.eye[0], s.y - view.eye[1], s.z - view.eye[2]))
    least, left, right, top, bottom = _box_slopes(view, s, c)
    pixel = 1 / view.focal
    first_column, end_column = _tile_span(left - pixel, right + pixel, view.focal, view.half_width)
    first_row, end_row = _tile_span(top - pixel, bottom + pixel, view.focal, view.half_height)
    return least, first_column, end_column, first_row, end_row


@inner
def _hidden(view: np.record, bounds: Bounds, farthest: Array) -> bool:
    least, left, right, top, bottom = bounds
    for row in range(top, bottom):
        for column in range(left, right):
            if farthest[row * view.tile_columns + column] > least:
                return False
    return True


@inner
def _draw_ground(view: np.record, wanted: Window, buffers: tuple[Array, Array, Array]) -> None:
    (left, right, top, bottom), (depth, surface, farthest) = wanted, buffers
    sinking, altitude = ray_along(view, (0.0, 0.0, 1.0)), f32(-view.eye[2])
    for tile in range(len(farthest)):
        x, y = f32(tile % view.tile_columns * SIDE), f32(tile // view.tile_columns * SIDE)
        if not (left - SIDE < x < right and top - SIDE < y < bottom):
            farthest[tile] = -NOTHING  # which hides everything
            continue
        most = np.int32(0)
        for k in range(PIXELS):
            t = altitude * inverse(at(sinking, x + COLUMN[k], y + ROW[k]))
            t = min(t, NOTHING) if t > 0 else NOTHING
            depth[tile, k], surface[tile, k] = t, GROUND if t < NOTHING else SKY
            most = max(most, _bits(t))
        farthest[tile] = np.int32(most).view(f32)


@inner
def _slab(eye: np.float32, half: np.float32, ray: np.float32) -> tuple[np.float32, np.float32]:
    """The depths at which a ray enters and leaves the space between two opposite faces."""
    scale = inverse(ray)
    one, other = (-half - eye) * scale, (half - eye) * scale
    return min(one, other), max(one, other)


@inner
def _draw_box(
    view: np.record, s: np.record, label: int, bounds: Bounds, buffers: tuple[Array, Array, Array]
) -> None:
    (least, left, right, top, bottom), (depth, surface, farthest) = bounds, buffers
    eye = eye_from(view, s)
    ex, ey, ez, hx, hy, hz = f32(eye[0]), f32(eye[1]), f32(eye[2]), f32(s.hx), f32(s.hy), f32(s.hz)
    rx, ry = ray_along(view, (s.cos, s.sin, 0.0)), ray_along(view, (-s.sin, s.cos, 0.0))
    rz = ray_along(view, (0.0, 0.0, 1.0))
    face_z = np.int32(label + 2)  # paint shows no edge
    face_x, face_y = (face_z, face_z) if s.paint else (np.int32(label), np.int32(label + 1))
    for row in range(top, bottom):
        for column in range(left, right):
            tile = row * view.tile_columns + column
            if farthest[tile] <= least:
                continue
            most = np.int32(0)
            for k in range(PIXELS):
                x, y = f32(column * SIDE) + COLUMN[k], f32(row * SIDE) + ROW[k]
                in_x, out_x = _slab(ex, hx, at(rx, x, y))
                in_y, out_y = _slab(ey, hy, at(ry, x, y))
                in_z, out_z = _slab(ez, hz, at(rz, x, y))
                t = max(max(in_x, in_y), max(in_z, f32(NEAR_M)))
                old_t, old_face = depth[tile, k], surface[tile, k]
                hit = (t <= min(min(out_x, out_y), out_z)) & (t < old_t)
                face = face_x if t == in_x else (face_y if t == in_y else face_z)
                t = t if hit else old_t
                depth[tile, k], surface[tile, k] = t, face if hit else old_face
                most = max(most, _bits(t))
            farthest[tile] = np.int32(most).view(f32)


@inner
def _wave(x: np.float32) -> np.float32:
    """A triangle wave from 0 to 0.5."""
    return abs(x - np.floor(x) - f32(0.5))


@inner
def _draw_lobe(
    view: np.record, s: np.record, label: int, bounds: Bounds, buffers: tuple[Array, Array, Array]
) -> None:
    """A sphere with gaps fixed on its surface, which open wider towards its outline."""
    (least, left, right, top, bottom), (depth, surface, farthest) = bounds, buffers
    eye = eye_from(view, s)
    ex, ey, ez, radius2 = f32(eye[0]), f32(eye[1]), f32(eye[2]), f32(s.radius**2)
    rx, ry = ray_along(view, (1.0, 0.0, 0.0)), ray_along(view, (0.0, 1.0, 0.0))
    rz = ray_along(view, (0.0, 0.0, 1.0))
    tuft_m = min(RAGGED_M, 0.7 * s.radius)
    tuft_px = tuft_m * view.focal / max(least, 1.0)
    ragged, tufts = f32(0.62 * min(1.0, max(0.0, tuft_px / 4 - 0.5))) * radius2, f32(1 / tuft_m)
    face = np.int32(label)
    entries, chords = on_stack(PIXELS, np.float32), on_stack(PIXELS, np.float32)
    for row in range(top, bottom):
        for column in range(left, right):
            tile = row * view.tile_columns + column
            if farthest[tile] <= least:
                continue
            x0, y0, shown = f32(column * SIDE), f32(row * SIDE), np.int32(0)
            for k in range(PIXELS):  # the smooth sphere, which is often hidden
                x, y = x0 + COLUMN[k], y0 + ROW[k]
                dx, dy, dz = at(rx, x, y), at(ry, x, y), at(rz, x, y)
                scale = f32(1) / (dx * dx + dy * dy + dz * dz)
                middle = -(ex * dx + ey * dy + ez * dz) * scale
                px, py, pz = ex + middle * dx, ey + middle * dy, ez + middle * dz
                chord2 = radius2 - (px * px + py * py + pz * pz)
                half = np.sqrt(max(chord2 * scale, f32(0)))
                t = max(middle - half, f32(NEAR_M))
                hit = (chord2 > 0) & (middle + half > 0) & (t < depth[tile, k])
                entries[k], chords[k] = t, chord2 if hit else f32(0)
                shown = np.int32(shown | np.int32(hit))
            if not shown:
                continue
            most = np.int32(0)
            for k in range(PIXELS):
                x, y, t = x0 + COLUMN[k], y0 + ROW[k], entries[k]
                px, py = (ex + t * at(rx, x, y)) * tufts, (ey + t * at(ry, x, y)) * tufts
                pz = ez + t * at(rz, x, y)
                first = _wave(px + f32(0.6) * py)
                second = _wave(pz * tufts + f32(1.3) * first - f32(0.4) * py)
                gap = first + second + _wave(f32(1.7) * py - f32(0.7) * px + f32(1.9) * second)
                old_t, old_face = depth[tile, k], surface[tile, k]
                hit = chords[k] > ragged * gap * gap * gap
                t = t if hit else old_t
                depth[tile, k], surface[tile, k] = t, face if hit else old_face
                most = max(most, _bits(t))
            farthest[tile] = np.int32(most).view(f32)


@kernel
def _outline(views: Array, solids: Array, thin: bool, outlines: Array) -> None:
    for i in range(len(solids)):
        o = outlines[i]
        bounds = _touched(views[0], solids[i]) if thin else _bounds(views[0], solids[i])
        o.least, o.left, o.right, o.top, o.bottom = bounds


def outlines_of(views: Array, solids: Array, thin: bool = False) -> tuple[Array, Array]:
    """The OUTLINE of each solid, and their order from near to far."""
    outlines = np.empty(len(solids), OUTLINE)
    _outline(views, solids, thin, outlines)
    return outlines, outlines["least"].argsort(kind="stable")


@inner
def bounds_in(o: np.record) -> Bounds:
    return o.least, o.left, o.right, o.top, o.bottom


@kernel
def rasterise(
    views: Array,
    solids: Array,
    outlines: Array,
    order: Array,
    depth: Array,
    surface: Array,
    farthest: Array,
    wanted: Window,
    thin_too: bool,
) -> None:
    """Fills `depth` and `surface`, both (tiles, PIXELS), given the outlines of the chunks."""
    view, buffers = views[0], (depth, surface, farthest)
    _draw_ground(view, wanted, buffers)
    for chunk in order:
        if _hidden(view, bounds_in(outlines[chunk]), farthest):
            continue
        for row in range(chunk * CHUNK, min(len(solids), (chunk + 1) * CHUNK)):
            if solids[row].thin and not thin_too:
                continue
            bounds = _bounds(view, solids[row])
            if _hidden(view, bounds, farthest):
                continue
            if solids[row].radius:
                _draw_lobe(view, solids[row], 4 * row, bounds, buffers)
            else:
                _draw_box(view, solids[row], 4 * row, bounds, buffers)
