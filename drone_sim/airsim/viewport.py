"""Draws a mission's route in Unreal's viewport."""

import numpy as np

from drone_core.mission import Mission
from drone_core.settings import Settings
from drone_sim.airsim.connection import Connection
from drone_sim.airsim.lock import simulator_lock
from drone_sim.airsim.protocol import vector_struct

ROUTE_RGBA = [1.0, 0.1, 0.1, 1.0]
POST_RGBA = [1.0, 0.9, 0.1, 1.0]
THICKNESS = 15.0
FOREVER = -1.0


def draw_route(settings: Settings, mission: Mission) -> None:
    """The route in red, and a yellow post under each waypoint, until the next run clears them."""
    # Cameras film the lines, so nothing may be drawn during a run.
    with simulator_lock(settings), Connection(settings.airsim) as connection:
        spawn = connection.settings_file.vehicle.position  # lines are placed from PlayerStart
        strips = [(mission.route, ROUTE_RGBA)]
        strips += [(np.array([point, point * [1, 1, 0]]), POST_RGBA) for point in mission.points]
        connection.call("simFlushPersistentMarkers")
        for points, rgba in strips:
            line = [vector_struct(point + spawn) for point in points]
            connection.call("simPlotLineStrip", line, rgba, THICKNESS, FOREVER, True)
