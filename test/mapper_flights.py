"""The mapper in closed loop with the embedded simulator and real perception, without ROS."""

from dataclasses import dataclass, field

import numpy as np

from drone_agents.contract import Observation
from drone_agents.pilot import Pilot
from drone_agents.slow_link import SlowLink
from drone_core.camera import Frame
from drone_core.design import Cell
from drone_core.geometry import path_length
from drone_core.mission import Mission
from drone_core.settings import Settings
from drone_perception.estimator import FieldEstimator
from drone_perception.judge import Judge
from drone_perception.sources import build_source
from drone_sim.embedded import EmbeddedVehicle
from drone_sim.world import World


@dataclass
class Flown:
    truths: list = field(default_factory=list)
    outputs: list = field(default_factory=list)

    @property
    def track(self):
        return np.array([truth.position for truth in self.truths])

    @property
    def length(self):
        return path_length(self.track)

    @property
    def speeds(self):
        return np.array([np.hypot(*truth.velocity[:2]) for truth in self.truths])

    @property
    def clearance(self):
        return min(truth.clearance_m for truth in self.truths)

    @property
    def arrived(self):
        return self.outputs[-1].decision.completed and not self.truths[-1].contact


def box(north, east, height, base=0):
    return {"min": (north[0], east[0], -height), "max": (north[1], east[1], -base)}


def scene(boxes, *waypoints, ceiling_m=None):
    places = [dict(zip("xyz", point, strict=True)) for point in waypoints]
    world = World.model_validate({"name": "test", "boxes": boxes})
    return world, Mission(mission_id="TEST", waypoints=places, ceiling_m=ceiling_m)


def fly(world, mission, settings=None, seconds=90):
    settings = Settings().changed(settings or {})
    vehicle, estimator = EmbeddedVehicle(world, settings, "test"), FieldEstimator(settings)
    pilot, link = Pilot(mission, settings, Cell("mapper")), SlowLink(settings, "", "test")
    judge = Judge(settings, "", lambda name: build_source(settings, name))
    flown = Flown()
    for cycle in range(1, round(seconds * settings.run.loop_hz)):
        reading = vehicle.sense()
        telemetry, camera = reading.telemetry, vehicle.camera
        frame = Frame(telemetry.stamp_ns, reading.jpeg, telemetry.pose, camera)
        seen = estimator.update(frame)
        output = pilot.step(Observation(cycle, telemetry, seen, camera, link.collect(cycle)))
        assert not output.decision.error, output.decision.error
        flown.truths.append(reading.truth)
        flown.outputs.append(output)
        if output.decision.completed or reading.truth.contact:
            break
        if output.query:
            link.sent(output.query, cycle)
            link.received(judge.answer(output.query, [frame]))
        vehicle.apply(output.command)
    return flown
