"""For the process that runs are forked from, so that no flight waits for the compiler."""

import numpy as np

from drone_agents.contract import Observation
from drone_agents.mapper.occupancy import OccupancyMap
from drone_agents.pilot import Pilot
from drone_core.camera import Camera
from drone_core.design import Cell
from drone_core.field import DepthGrid, FieldSource, ObstacleField
from drone_core.geometry import Pose
from drone_core.mission import Mission, Waypoint
from drone_core.settings import Settings
from drone_core.vehicle_records import Telemetry


def warm_up() -> None:
    """Compiles or loads every kernel, by flying one cycle towards a wall."""
    mission = Mission(mission_id="WARM_UP", waypoints=(Waypoint(x=20, y=0, z=-5),))
    pilot = Pilot(mission, Settings(), Cell("mapper"))
    telemetry = Telemetry(0, Pose.at(0, 0, -5), np.zeros(3), np.zeros(3), np.zeros(3))
    wall = ObstacleField(0, FieldSource.FLOW, depth=DepthGrid.from_metres(np.full((4, 6), 5.0)))
    pilot.step(Observation(1, telemetry, wall, Camera()))
    occupancy = OccupancyMap()
    occupancy.block(telemetry.pose.position)
    occupancy.follow(np.array([3.0, 0.0, 0.0]))
