"""The calls that read the drone's state, or set it."""

import math

import numpy as np

from drone_sim.airsim.protocol import (
    kinematics_struct,
    pose_struct,
    to_array,
    to_pose,
    vector_struct,
)
from drone_sim.dynamics import Contact
from drone_sim.scene import BODY_RADIUS_M
from drone_sim.server.calls import Calls, Struct
from drone_sim.server.rpc import CallError
from drone_sim.server.structs import KinematicsState, PoseStruct

HOME = (47.641468, -122.140165, 122.0)  # AirSim's default: latitude, longitude, altitude
METRES_PER_DEGREE = 111_320.0
NO_HIT = Contact(0.0, "", (0.0, 0.0, 0.0), (0.0, 0.0, 0.0))
NO_REMOTE_CONTROL = {
    "timestamp": 0,
    **dict.fromkeys(["pitch", "roll", "throttle", "yaw", "left_z", "right_z"], 0.0),
    "switches": 0,
    "vendor_id": "",
    "is_initialized": False,
    "is_valid": False,
}


class StateCalls(Calls):
    def get_multirotor_state(self, vehicle: str) -> Struct:
        with self.sim.now() as body:
            north, east, down = body.pose.position.tolist()
            return {
                "collision": self._collision(NO_HIT, False),  # AirSim never fills it
                "kinematics_estimated": self.sim_get_ground_truth_kinematics(vehicle),
                "gps_location": {
                    "latitude": HOME[0] + north / METRES_PER_DEGREE,
                    "longitude": HOME[1]
                    + east / METRES_PER_DEGREE / math.cos(math.radians(HOME[0])),
                    "altitude": HOME[2] - down,
                },
                "timestamp": self.sim.stamp_ns(),
                # SimpleFlight counts as flying for as long as its motors hold any throttle.
                "landed_state": int(self.sim.throttled or not body.landed),
                "rc_data": NO_REMOTE_CONTROL,
            }

    def sim_get_ground_truth_kinematics(self, vehicle: str) -> Struct:
        self._require_vehicle(vehicle)
        with self.sim.now() as body:
            rates = [body.velocity, body.angular_velocity, body.acceleration, np.zeros(3)]
            return kinematics_struct(body.pose, np.array(rates))

    def get_imu_data(self, imu: str, vehicle: str) -> Struct:
        self._require_vehicle(vehicle)
        if imu.lower() not in ("", "imu"):
            raise CallError(f"there is no IMU '{imu}'")
        with self.sim.now() as body:
            return {
                "time_stamp": self.sim.stamp_ns(),
                "orientation": pose_struct(body.pose)["orientation"],
                "angular_velocity": vector_struct(body.angular_velocity),
                "linear_acceleration": vector_struct(body.specific_force),
            }

    def sim_get_collision_info(self, vehicle: str) -> Struct:
        """Whoever reads it first clears the flag; the rest stays."""
        self._require_vehicle(vehicle)
        with self.sim.now():
            unread, self.sim.hit_unread = self.sim.hit_unread, False
            return self._collision(self.sim.hit or NO_HIT, unread)

    def sim_get_vehicle_pose(self, vehicle: str) -> Struct:
        self._require_vehicle(vehicle)
        with self.sim.now():
            return pose_struct(self.sim.shown_pose)

    def sim_set_vehicle_pose(self, pose: PoseStruct, ignore_collision: bool, vehicle: str) -> None:
        self._require_vehicle(vehicle)
        with self.sim.now() as body:
            self.sim.teleport(to_pose(pose.position, pose.orientation), body.velocity)

    def sim_set_kinematics(
        self, state: KinematicsState, ignore_collision: bool, vehicle: str
    ) -> None:
        self._require_vehicle(vehicle)
        pose = to_pose(state.position, state.orientation)
        with self.sim.now():
            self.sim.teleport(pose, to_array(state.linear_velocity))

    def _collision(self, hit: Contact, unread: bool) -> Struct:
        position, normal = np.array(hit.position), np.array(hit.normal)
        return {
            "has_collided": unread,
            "penetration_depth": 0.0,
            "time_stamp": 0 if hit is NO_HIT else self.sim.stamp_ns(hit.time_s),
            "normal": vector_struct(normal),
            "impact_point": vector_struct(position - BODY_RADIUS_M * normal),
            "position": vector_struct(position),
            "object_name": hit.name,
            "object_id": -1,
        }
