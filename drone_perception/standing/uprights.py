"""Poles, trunks and the edges of walls: upright lines, which are too thin for a patch to match.

A line is found along its whole height, so it shows at a fraction of a pixel's width. Its distance
is the one that puts it on a line in most earlier views; or, dead ahead, that of its foot.
"""

import math
from collections import deque

import numpy as np

from drone_core.geometry import Array
from drone_core.runtime.kernels import compiled
from drone_perception.standing.level import HORIZON, ROWS, Level, ground_m, patch_at

BAND = 3  # rows that vote together on whether a line crosses them
BANDS, MIDDLE_BAND = ROWS // BAND, HORIZON // BAND
FAINTEST = 1.0  # grey levels a pixel, besides the noise
SURROUND, STANDS_OUT = 7, 1.35  # a line is so much stronger than the pixels to either side
LEAST_VOTES = 4
KEPT_VIEWS, KEPT_S, APART_M = 8, 5.0, 0.45
LEAST_VIEWS = 3
NEAREST_M, RANGE_M = 1.2, 20.0
MATCH_PX = 1.0
MOST_MISMATCH, RIVAL_MARGIN = 0.4, 0.12  # as shares of the views
CLEAR_PX = 2.5  # parallax that settles a distance
ALIKE, VAGUE = 1.3, 1.6  # ratios: of two depths of one thing; of the ends of a useless range
X, TOP, FOOT = range(3)  # a line's columns


class Uprights:
    def __init__(self) -> None:
        self._times_s: deque[float] = deque(maxlen=KEPT_VIEWS)
        self._places = np.zeros((KEPT_VIEWS, 4))  # north, east, and the cosine and sine of yaw
        self._nearest = np.zeros((KEPT_VIEWS, 0), np.float32)  # each column's nearest line

    def forget(self) -> None:
        self._times_s.clear()

    def add_to(self, depth: Array, level: Level, time_s: float, noise: float) -> None:
        """Puts each line that has a distance into the grid, where flow saw past it or nothing."""
        times_s, width = self._times_s, level.image.shape[1]
        if self._nearest.shape[1] != width:
            self._nearest = np.zeros((KEPT_VIEWS, width), np.float32)
            times_s.clear()
        while times_s and times_s[-1] < time_s - KEPT_S:
            times_s.pop()
        lines = _find_lines(level.image, FAINTEST + noise / 2)
        count = len(times_s)
        if count >= LEAST_VIEWS:
            _place_lines(depth, level, lines, self._places[:count], self._nearest[:count])
        if not count or math.dist(self._places[0, :2], level.position[:2]) >= APART_M:
            times_s.appendleft(time_s)
            self._places[1:], self._nearest[1:] = self._places[:-1], self._nearest[:-1]
            self._places[0] = *level.position[:2], math.cos(level.yaw), math.sin(level.yaw)
            places = np.append(lines[:, X], math.inf)
            between = (places[1:] + places[:-1]) / 2
            self._nearest[0] = places[between.searchsorted(np.arange(width))]


@compiled(error_model="numpy")
def _find_lines(image: Array, faintest: float) -> Array:
    """From left to right: the column, and the first and last row, of lines at the horizon."""
    width = image.shape[1]
    strength, votes = np.zeros((BANDS, width), np.float32), np.zeros((BANDS, width), np.int8)
    mean, total = np.empty(width, np.float32), np.zeros(width + 1, np.float32)
    for band in range(BANDS):
        for x in range(width):
            row = band * BAND
            mean[x] = (image[row, x] + image[row + 1, x] + image[row + 2, x]) / np.float32(BAND)
        for x in range(2, width - 2):  # one peak, whether for an edge or for a bar
            slope = np.float32(0.5) * (mean[x + 1] - mean[x - 1])
            bend = np.float32(0.3) * (mean[x + 2] + mean[x - 2] - mean[x] - mean[x])
            energy = np.sqrt(slope * slope + bend * bend)
            strength[band, x] = energy if energy >= 0 else np.float32(-1)
        for x in range(width):
            total[x + 1] = total[x] + abs(strength[band, x])
        for x in range(SURROUND, width - SURROUND):
            own = strength[band, x]
            usual = (total[x + SURROUND + 1] - total[x - SURROUND]) / np.float32(2 * SURROUND + 1)
            strong = (own > faintest) & (own > np.float32(STANDS_OUT) * usual)
            votes[band, x] = 0 if own < 0 else 1 if strong else -1
    weight = np.zeros(width, np.float32)
    for band in range(MIDDLE_BAND - 5, MIDDLE_BAND + 4):
        for x in range(width):
            weight[x] += votes[band, x] > 0
    lines, count = np.empty((width, 3)), 0
    for x in range(SURROUND, width - SURROUND):
        if weight[x] < LEAST_VOTES:
            continue
        top, above = _reach(votes[:, x], MIDDLE_BAND - 1, -1)
        foot, below = _reach(votes[:, x], MIDDLE_BAND, 1)
        if above + below < LEAST_VOTES - 1:
            continue
        before = at = after = 0.0
        for band in range(top, foot + 1):
            if votes[band, x] > 0:
                own = strength[band, x]
                sides = strength[band, x - 1], strength[band, x + 1]
                most = max(own, sides[0], sides[1])
                before, at, after = (
                    before + sides[0] / most,
                    at + own / most,
                    after + sides[1] / most,
                )
        if at > before and at >= after:
            lines[count, X] = x + (before - after) / (2 * (before - 2 * at + after))
            lines[count, TOP], lines[count, FOOT] = top * BAND, (foot + 1) * BAND
            count += 1
    return lines[:count]


@compiled(allocates=False, inner=True)
def _reach(votes: Array, band: int, step: int) -> tuple[int, int]:
    """The band up to which the votes for a line lead by most, and that lead."""
    end, lead, best = band - step, 0, 0
    while 0 <= band < len(votes):
        lead += votes[band]
        if lead > best:
            end, best = band, lead
        band += step
    return end, best


@compiled(error_model="numpy")
def _place_lines(depth: Array, level: Level, lines: Array, places: Array, nearest: Array) -> None:
    width = level.image.shape[1]
    cos, sin, centre = math.cos(level.yaw), math.sin(level.yaw), (width - 1) / 2
    sights, costs = np.empty((len(places), 4)), np.empty(64)
    for line in range(len(lines)):
        right = (lines[line, X] - centre) / level.focal
        ray = cos - sin * right, sin + cos * right
        for k in range(len(places)):  # the ray and our place, ahead and to the right in view k
            north, east = level.position[0] - places[k, 0], level.position[1] - places[k, 1]
            c, s = places[k, 2], places[k, 3]
            sights[k, 0], sights[k, 1] = c * ray[0] + s * ray[1], c * ray[1] - s * ray[0]
            sights[k, 2], sights[k, 3] = c * north + s * east, c * east - s * north
        metres = _distance(
            sights, nearest, level.focal, costs, ground_m(level, lines[line, FOOT] - BAND)
        )
        if metres < RANGE_M:
            for row in range(int(lines[line, TOP]), int(lines[line, FOOT])):
                j, i, scale = patch_at(level, lines[line, X], row, depth)
                if ground_m(level, row) > metres and not depth[j, i] < ALIKE * metres * scale:
                    depth[j, i] = metres * scale


@compiled(allocates=False, inner=True, error_model="numpy")
def _mismatch(sights: Array, nearest: Array, focal: float, inverse: float) -> tuple[float, float]:
    """The share of the views that have no line there, and the parallax in the one with most."""
    width = nearest.shape[1]
    cost, views, parallax = 0.0, 0, 0.0
    for k in range(len(sights)):
        ahead = sights[k, 0] + inverse * sights[k, 2]
        slope = (sights[k, 1] + inverse * sights[k, 3]) / ahead
        x = focal * slope + (width - 1) / 2
        if ahead > 0 and SURROUND <= x < width - SURROUND:
            cost += min(((nearest[k, int(x + 0.5)] - x) / MATCH_PX) ** 2, 1.0)
            parallax = max(parallax, focal * abs(slope - sights[k, 1] / sights[k, 0]))
            views += 1
    return (cost / views if views >= LEAST_VIEWS else 1.0), parallax


@compiled(allocates=False, inner=True, error_model="numpy")
def _distance(sights: Array, nearest: Array, focal: float, costs: Array, foot_m: float) -> float:
    """NaN if the views do not settle it."""
    back_m = math.hypot(sights[-1, 2], sights[-1, 3])
    step = 1 / (NEAREST_M + back_m) / len(costs)  # even steps of parallax in the oldest view
    for rung in range(len(costs)):
        costs[rung] = _mismatch(sights, nearest, focal, _inverse(rung * step, back_m))[0]
    best = costs.argmin()
    inverse = _inverse(best * step, back_m)
    parallax = _mismatch(sights, nearest, focal, inverse)[1]
    least, most = inverse, inverse
    for rung in range(len(costs)):
        if costs[rung] < costs[best] + RIVAL_MARGIN:
            rival = _inverse(rung * step, back_m)
            least, most = min(least, rival), max(most, rival)
    if costs[best] > MOST_MISMATCH:
        return math.nan
    if most < VAGUE * least:
        return 1 / inverse if parallax > CLEAR_PX else math.nan
    return foot_m if least <= 1 / foot_m <= most else math.nan


@compiled(allocates=False, inner=True)
def _inverse(then: float, back_m: float) -> float:
    """Inverse depth now, of what had that one so many metres back."""
    return then / (1 - then * back_m)
