"""Each cell's flights from above, with where they failed, and all of them from the side."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from drone_analysis import palette
from drone_analysis.backdrop import MARGIN_M, backdrop
from drone_analysis.report.figure_files import FOOT, WIDTH, place, shortened
from drone_analysis.study.study import Run, Sample, grouped
from drone_analysis.tracks.route import Polyline
from drone_core.extent import Extent
from drone_core.geometry import Array
from drone_core.mission import Mission

PROFILE_HEIGHT = 1.25  # inches
MOST_LABELS = 12


def trajectories(tracks: dict[Run, Array], colours: palette.Colours) -> tuple[Figure, str]:
    """The runs share a world. Also says what they are drawn over."""
    first = next(iter(tracks))
    spec, folder = first.spec(), first.folder
    assert folder
    everything = np.vstack([spec.mission.route, *(track[:, :3] for track in tracks.values())])
    by_cell = grouped(tracks, lambda run: run["cell"])
    extent, columns, width, height = _layout(everything, len(by_cell))
    rows, base = math.ceil(len(by_cell) / columns), FOOT + PROFILE_HEIGHT + 0.7
    figure = Figure(figsize=(WIDTH, base + rows * (height + 0.35)))
    image, description = backdrop(spec, folder, extent, round(width * 130))
    profile = place(figure, 0.6, FOOT + 0.45, WIDTH - 0.7, PROFILE_HEIGHT)
    for index, (cell, runs) in enumerate(by_cell.items()):
        row, column = divmod(index, columns)
        bottom = base + (rows - 1 - row) * (height + 0.35)
        axes = place(figure, 0.05 + column * (width + 0.1), bottom, width, height)
        if image is not None:
            axes.imshow(image, extent=extent, interpolation="none", aspect="auto")
        finished = f"{Sample(runs).successes} of {len(runs)} finished"
        outcome = finished if runs[1:] else runs[0]["termination_reason"]
        _frame(axes, extent, f"{shortened(cell, 20)} · {outcome}")
        _draw_mission(axes, spec.mission, spec.planned_mission)
        _draw_runs(axes, {run: tracks[run][:, [1, 0]] for run in runs}, colours[cell])
        _draw_runs(profile, {run: tracks[run][:, [3, 2]] * [1, -1] for run in runs}, colours[cell])
    _draw_profile(profile, spec.mission)
    return figure, description


def _layout(points: Array, count: int) -> tuple[Extent, int, float, float]:
    """Wide maps go two to a row, and tall ones up to four."""
    height_m, width_m = np.ptp(points[:, :2], axis=0) + 1
    columns = min(count, 2 if width_m > 1.1 * height_m and count != 3 else 3 if count > 4 else 4)
    width = (WIDTH - 0.1 * columns) / columns
    extent = Extent.around(points, MARGIN_M).grown_to_aspect(width / 4.2, max(2.0, width / 3))
    return extent, columns, width, width * extent.height / extent.width


def _frame(axes: Axes, extent: Extent, title: str) -> None:
    west, east, south, north = extent
    axes.set(xlim=(west, east), ylim=(south, north), title=title)
    axes.set_axis_off()
    decade = 10 ** math.floor(math.log10(extent.width / 5))
    length = max(step * decade for step in (1, 2, 5) if step * decade <= extent.width / 5)
    x, y = west + 0.03 * extent.width, south + 0.04 * extent.height
    axes.plot([x, x + length], [y, y], color=palette.INK, linewidth=2, solid_capstyle="butt")
    axes.annotate(f"{length:g} m", (x, y), (0, 4), textcoords="offset points", size=8)


def _labelled(mission: Mission) -> range:
    """The numbers of the waypoints, from 1, unless there are too many to read."""
    return range(1, len(mission.waypoints) + 1 if len(mission.waypoints) <= MOST_LABELS else 1)


def _draw_mission(axes: Axes, mission: Mission, planned: Mission | None) -> None:
    x, y, _ = mission.route.T
    axes.plot(y, x, "--", color=palette.INK, linewidth=0.7, zorder=1)
    if planned:
        axes.plot(*planned.route[:, [1, 0]].T, ":", color=palette.INK, linewidth=1.1, zorder=1)
    axes.plot(y[1:], x[1:], "o", color="white", mec=palette.INK, ms=4.5, mew=0.9, zorder=4)
    above = grouped(_labelled(mission), lambda number: (round(y[number]), round(x[number])))
    for where, numbers in above.items():
        axes.annotate(
            ", ".join(map(str, numbers)), where, (5, 4), textcoords="offset points", size=8
        )
    axes.plot(0, 0, "^", color=palette.INK, markersize=6, zorder=4)


def _draw_runs(axes: Axes, lines: dict[Run, Array], colour: str) -> None:
    axes.add_collection(LineCollection([*lines.values()], colors=colour, lw=1.0, alpha=0.7))
    failed = [run for run in lines if not run["success"]]
    for crashed, runs in grouped(failed, lambda r: r["termination_reason"] == "collision").items():
        ends = np.array([lines[run][-1] for run in runs])
        marker = "X" if crashed else "s"
        axes.plot(*ends.T, marker, color=palette.FAILURE, mec="white", mew=0.7, ms=9, zorder=5)


def _draw_profile(axes: Axes, mission: Mission) -> None:
    route = Polyline(mission.route)
    altitude = -route.points[:, 2]
    axes.plot(route.s, altitude, "--", color=palette.INK, linewidth=0.7)
    axes.plot(route.s[1:], altitude[1:], "o", color="white", mec=palette.INK, ms=4.5, mew=0.9)
    for number in _labelled(mission):
        where = route.s[number], altitude[number]
        axes.annotate(str(number), where, (0, 5), textcoords="offset points", size=8, ha="center")
    axes.set(xlabel="Progress along the route (m)", ylabel="Altitude (m)")
    axes.margins(x=0.01, y=0.2)
    axes.set_ylim(bottom=0)
    axes.locator_params(axis="x", nbins=8)
    axes.locator_params(axis="y", nbins=3)
