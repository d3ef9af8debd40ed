"""Kernels that colour a rasterised frame: texture, sun, shadows on the ground and haze.

Each surface in a tile is mapped over the whole tile, in vector instructions, and kept where it
shows; then the tile is textured once. Only the reads of texels are scalar. The steps pass their
results in scratch arrays.
"""

import numpy as np

from drone_core.geometry import Array
from drone_core.runtime.stack import on_stack
from drone_sim.render.light import SHADOW_SIZE, SHADOW_SPAN_M
from drone_sim.render.raster import (
    COLUMN,
    GROUND,
    PIXELS,
    ROW,
    SIDE,
    SKY,
    Ramp,
    at,
    eye_from,
    f32,
    inner,
    inverse,
    kernel,
    ray_along,
)
from drone_sim.render.textures import SIZE
from drone_sim.world.distance import Vector

# Where each quantity starts in the scratch array.
U, V, STEP_U, STEP_V, RANGE, GAIN, ACROSS, DOWN, VALUE = range(0, 9 * PIXELS, PIXELS)
# A colour is two: its level where the texture is black, and its slope.
TEXTURE, RED, GREEN, BLUE, SCRATCH = (VALUE + n * PIXELS for n in (1, 2, 4, 6, 8))
SOFTNESS = 1.5  # a texel covers from half of this to all of it, in pixels
CLOUD_ALTITUDE_M = 260.0  # they keep this far above the camera, so they never show parallax
LAST = 1 << 30
Corner = tuple[np.float32, np.float32]


@inner
def scaled(ramp: Ramp, scale: np.float32) -> Ramp:
    return ramp[0] * scale, ramp[1] * scale, ramp[2] * scale


@inner
def lit(light: np.record, normal: Vector) -> np.float32:
    facing = normal[0] * light.sun[0] + normal[1] * light.sun[1] + normal[2] * light.sun[2]
    sky = 1 - 0.15 * normal[2] + 0.15 * facing + 0.06 * abs(normal[0])
    return f32(light.ambient * sky + light.direct * max(facing, 0.0))


@inner
def map_plane(
    work: Array,
    corner: Corner,
    rays: tuple[Ramp, Ramp, Ramp],
    eye: Vector,
    face: np.record,
    gain: np.float32,
) -> None:
    """Texture coordinates on a plane. `rays` and `eye` are along its u, its v and its normal."""
    ru, rv, rn = scaled(rays[0], face.scale_u), scaled(rays[1], face.scale_v), rays[2]
    u0, v0 = f32(eye[0] * face.scale_u + face.shift_u), f32(eye[1] * face.scale_v)
    height = f32(-eye[2])
    for k in range(PIXELS):
        x, y = corner[0] + COLUMN[k], corner[1] + ROW[k]
        scale = inverse(at(rn, x, y))
        t, du, dv = min(abs(height * scale), f32(1e5)), at(ru, x, y), at(rv, x, y)
        slant_x, slant_y = rn[1] * scale, rn[2] * scale
        work[U + k], work[V + k] = u0 + t * du, v0 + t * dv
        work[STEP_U + k] = t * max(abs(ru[1] - du * slant_x), abs(ru[2] - du * slant_y))
        work[STEP_V + k] = t * max(abs(rv[1] - dv * slant_x), abs(rv[2] - dv * slant_y))
        work[RANGE + k], work[GAIN + k] = t, gain


@inner
def box_plane(
    view: np.record, s: np.record, axis: int
) -> tuple[tuple[Ramp, Ramp, Ramp], Vector, Vector]:
    """Rays and eye, as map_plane takes them, and the normal of the face that shows on an axis."""
    axes = (s.cos, s.sin, 0.0), (-s.sin, s.cos, 0.0), (0.0, 0.0, 1.0)
    eye, half = eye_from(view, s), (s.hx, s.hy, s.hz)
    u, v = 1 if axis == 0 else 0, 1 if axis == 2 else 2
    side, n = 1.0 if eye[axis] > 0 else -1.0, axes[axis]
    return (
        (ray_along(view, axes[u]), ray_along(view, axes[v]), ray_along(view, n)),
        (eye[u] + half[u], eye[v] + half[v], eye[axis] - side * half[axis]),
        (side * n[0], side * n[1], side * n[2]),
    )


@inner
def _map_lobe(
    work: Array,
    corner: Corner,
    rays: tuple[Ramp, Ramp, Ramp],
    view: np.record,
    s: np.record,
    face: np.record,
    light: np.record,
) -> None:
    """Leaves are projected along whichever axis is nearest to the normal. RANGE holds the depth."""
    eye = eye_from(view, s)
    ex, ey, ez, unit = f32(eye[0]), f32(eye[1]), f32(eye[2]), f32(1 / s.radius)
    scale, step = face.scale_u, f32(1.3 * face.scale_u / view.focal)
    u0, v0 = f32(s.x * 0.37), f32(s.y * 0.37)
    sx, sy, sz = f32(light.sun[0]) * unit, f32(light.sun[1]) * unit, f32(light.sun[2]) * unit
    ambient, direct = f32(light.ambient), f32(light.direct)
    for k in range(PIXELS):
        x, y, t = corner[0] + COLUMN[k], corner[1] + ROW[k], work[RANGE + k]
        px, py = ex + t * at(rays[0], x, y), ey + t * at(rays[1], x, y)
        pz = ez + t * at(rays[2], x, y)
        level = abs(pz) > max(abs(px), abs(py))
        work[U + k] = u0 + scale * (px if level | (abs(py) > abs(px)) else py)
        work[V + k] = v0 + scale * (py if level else pz)
        work[STEP_U + k] = work[STEP_V + k] = t * step
        sun = max(f32(0.25) + f32(0.75) * (px * sx + py * sy + pz * sz), f32(0))
        work[GAIN + k] = ambient * (f32(1) - f32(0.3) * pz * unit) + direct * sun


@inner
def _level_texel(u: np.float32, step: np.float32) -> tuple[np.float32, np.float32]:
    """A texel's place along one axis of a rip-map, at the level that suits a pixel's step."""
    step = min(max(step * f32(SOFTNESS), f32(1 / SIZE)), f32(1))
    exponent = np.int32(f32(step).view(np.int32) & 0x7F800000)
    texel, count = np.int32(exponent).view(f32), np.int32(0x7F000000 - exponent).view(f32)
    u -= f32(0.5) * texel
    u = min(u - np.floor(u), f32(0.99999)) * count
    return f32(2 * SIZE) - f32(2) * count + np.floor(u), u - np.floor(u)


@inner
def _filter(work: Array, words: Array, quads: Array) -> None:
    """Reads the quads that `words` point at, and blends them by ACROSS and DOWN into VALUE."""
    for k in range(PIXELS):
        words[k] = quads[np.uint32(words[k])]
    for k in range(PIXELS):
        quad, across = words[k], work[ACROSS + k]
        a, b = f32(np.int32(quad & 255)), f32(np.int32(quad >> 8 & 255))
        c, d = f32(np.int32(quad >> 16 & 255)), f32(np.int32(quad >> 24 & 255))
        upper, lower = a + (b - a) * across, c + (d - c) * across
        work[VALUE + k] = upper + (lower - upper) * work[DOWN + k]


@inner
def _cast_shadows(
    work: Array,
    words: Array,
    corner: Corner,
    rays: tuple[Ramp, Ramp, Ramp],
    view: np.record,
    light: np.record,
    shadows: Array,
) -> None:
    """Darkens level ground. Shadows fade out where a pixel would span several of their texels."""
    per_m, last = SHADOW_SIZE / SHADOW_SPAN_M, f32(SHADOW_SIZE - 1)
    north, east = scaled(rays[0], f32(per_m)), scaled(rays[1], f32(per_m))
    v0, u0 = f32(view.eye[0] * per_m + SHADOW_SIZE / 2), f32(view.eye[1] * per_m + SHADOW_SIZE / 2)
    for k in range(PIXELS):
        x, y, t = corner[0] + COLUMN[k], corner[1] + ROW[k], work[RANGE + k]
        u = min(max(u0 + t * at(east, x, y), f32(0)), last)
        v = min(max(v0 + t * at(north, x, y), f32(0)), last)
        words[k] = np.int32(np.floor(v) * f32(SHADOW_SIZE) + np.floor(u))
        work[ACROSS + k], work[DOWN + k] = u - np.floor(u), v - np.floor(v)
    _filter(work, words, shadows)
    sun = f32(-light.direct * light.sun[2] / 255)
    fading = f32(0.12 * per_m / (view.focal * -view.eye[2]))
    for k in range(PIXELS):
        strength = max(f32(1) - fading * work[RANGE + k] * work[RANGE + k], f32(0))
        work[GAIN + k] -= sun * strength * work[VALUE + k]


@inner
def _channel(face: np.record, light: np.record, i: int) -> tuple[np.float32, np.float32]:
    tint = light.tint[i]
    return face.dark[i] * tint, (face.light[i] - face.dark[i]) * tint * f32(1 / 255)


@inner
def _put(kept: Array, at: int, values: tuple[np.float32, np.float32], shows: bool) -> None:
    """Two quantities that follow each other."""
    kept[at] = values[0] if shows else kept[at]
    kept[at + PIXELS] = values[1] if shows else kept[at + PIXELS]


@inner
def keep(
    kept: Array, work: Array, labels: Array, label: int, face: np.record, light: np.record
) -> None:
    """Takes what is mapped in `work`, with the face's looks, for the pixels of that label."""
    texture = f32(face.texture * 4 * SIZE * SIZE)
    red, green, blue = _channel(face, light, 0), _channel(face, light, 1), _channel(face, light, 2)
    for k in range(PIXELS):
        shows = labels[k] == np.int32(label)
        _put(kept, U + k, (work[U + k], work[V + k]), shows)
        _put(kept, STEP_U + k, (work[STEP_U + k], work[STEP_V + k]), shows)
        _put(kept, RANGE + k, (work[RANGE + k], work[GAIN + k]), shows)
        _put(kept, RED + k, red, shows)
        _put(kept, GREEN + k, green, shows)
        _put(kept, BLUE + k, blue, shows)
        kept[TEXTURE + k] = texture if shows else kept[TEXTURE + k]


@inner
def _level(kept: Array, channel: int, k: int, clear: np.float32, haze: np.float32) -> np.int32:
    colour = kept[channel + k] + kept[channel + PIXELS + k] * kept[VALUE + k]
    level = colour * kept[GAIN + k] * clear + haze * (f32(1) - clear)
    return np.int32(min(max(level, f32(0)), f32(255)))


@inner
def finish(kept: Array, words: Array, quads: Array, light: np.record) -> None:
    """Fills `words` with BGRX pixels: textured, lit and seen through the haze."""
    for k in range(PIXELS):
        column, kept[ACROSS + k] = _level_texel(kept[U + k], kept[STEP_U + k])
        row, kept[DOWN + k] = _level_texel(kept[V + k], kept[STEP_V + k])
        words[k] = np.int32(kept[TEXTURE + k] + row * f32(2 * SIZE) + column)
    _filter(kept, words, quads)
    visibility, haze = f32(light.visibility_m), (light.haze[0], light.haze[1], light.haze[2])
    for k in range(PIXELS):
        clear = visibility / (visibility + kept[RANGE + k])
        words[k] = (
            _level(kept, RED, k, clear, haze[0]) << 16
            | _level(kept, GREEN, k, clear, haze[1]) << 8
            | _level(kept, BLUE, k, clear, haze[2])
        )


@inner
def _next_label(labels: Array, first: int) -> int:
    """The least that is not below `first`; above LAST if none. Lower ones wrap round to the top."""
    step = np.uint32(0xFFFFFFFF)
    for k in range(PIXELS):
        step = min(step, np.uint32(labels[k] - first))
    return first + int(step)


@kernel
def shade(
    views: Array,
    lights: Array,
    solids: Array,
    faces: Array,
    backdrop: Array,
    quads: Array,
    shadows: Array,
    depth: Array,
    surface: Array,
    image: Array,
) -> None:
    """Fills `image` with BGRX words. `backdrop` holds the faces of the sky and the ground."""
    view, light = views[0], lights[0]
    work, kept = on_stack(SCRATCH, np.float32), on_stack(SCRATCH, np.float32)
    words = on_stack(PIXELS, np.int32)
    level = (
        ray_along(view, (1.0, 0.0, 0.0)),
        ray_along(view, (0.0, 1.0, 0.0)),
        ray_along(view, (0.0, 0.0, 1.0)),
    )
    for tile in range(len(depth)):
        left, top = tile % view.tile_columns * SIDE, tile // view.tile_columns * SIDE
        corner = f32(left), f32(top)
        label = _next_label(surface[tile], SKY)
        while label <= LAST:
            row = label >> 2
            face = backdrop[label - SKY] if label < 0 else faces[row, label & 3]
            if label >= 0 and solids[row].radius:
                for k in range(PIXELS):
                    work[RANGE + k] = depth[tile, k]
                _map_lobe(work, corner, level, view, solids[row], face, light)
            else:
                rays, eye, gain = level, (0.0, 0.0, CLOUD_ALTITUDE_M), f32(1)
                if label == GROUND:
                    eye = view.eye[0], view.eye[1], view.eye[2]
                    gain = lit(light, (0.0, 0.0, -1.0))
                elif label != SKY:
                    rays, eye, normal = box_plane(view, solids[row], label & 3)
                    gain = lit(light, normal)
                map_plane(work, corner, rays, eye, face, gain)
                if label == GROUND or (label >= 0 and solids[row].paint and solids[row].z > -0.1):
                    _cast_shadows(work, words, corner, level, view, light, shadows)
            keep(kept, work, surface[tile], label, face, light)
            label = _next_label(surface[tile], label + 1)
        finish(kept, words, quads, light)
        for y in range(SIDE):
            for x in range(SIDE):
                image[np.uint64(top + y), np.uint64(left + x)] = words[y * SIDE + x]
