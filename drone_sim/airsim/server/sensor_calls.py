"""What the drone's own instruments read, which here is the truth without noise."""

import math

import numpy as np

from drone_core.geometry import Array
from drone_sim.airsim.protocol import kinematics_struct, pose_struct, vector_struct
from drone_sim.airsim.server.calls import Calls, Struct
from drone_sim.airsim.server.rpc import CallError, Double
from drone_sim.airsim.server.state_calls import NO_HIT, collision_struct, rates_of

EARTH_RADIUS_M = 6_378_137.0
SEA_LEVEL_PA = 101_325.0
ATMOSPHERE_M, PRESSURE_POWER = 44_330.8, 5.255877  # the standard atmosphere, true up to 11 km
FIELD_GAUSS = np.array([0.2505, 0.0341, 0.3660])  # NED, by AirSim's model at its default origin
GPS_ERROR_M, GPS_FIX_3D = 0.1, 3
NO_REMOTE_CONTROL = {
    "timestamp": 0,
    **dict.fromkeys(["pitch", "roll", "throttle", "yaw", "left_z", "right_z"], 0.0),
    "switches": 0,
    "vendor_id": "",
    "is_initialized": False,
    "is_valid": False,
}


class SensorCalls(Calls):
    def get_multirotor_state(self, vehicle: str) -> Struct:
        self._require_vehicle(vehicle)
        with self.sim.now() as body:
            return {
                "collision": collision_struct(NO_HIT, 0, False),  # AirSim never fills it
                "kinematics_estimated": kinematics_struct(body.pose, rates_of(body)),
                "gps_location": self._geo_point(body.pose.position),
                "timestamp": self.sim.stamp_ns(),
                # SimpleFlight counts as flying for as long as its motors hold any throttle.
                "landed_state": int(self.sim.throttled or not body.landed),
                "rc_data": NO_REMOTE_CONTROL,
            }

    def get_home_geo_point(self, vehicle: str) -> Struct:
        self._require_vehicle(vehicle)
        return self._geo_point(np.zeros(3))

    def get_imu_data(self, name: str, vehicle: str) -> Struct:
        self._require_sensor("IMU", name, vehicle)
        with self.sim.now() as body:
            return {
                "time_stamp": self.sim.stamp_ns(),
                "orientation": pose_struct(body.pose)["orientation"],
                "angular_velocity": vector_struct(body.angular_velocity),
                "linear_acceleration": vector_struct(body.specific_force),
            }

    def get_barometer_data(self, name: str, vehicle: str) -> Struct:
        self._require_sensor("barometer", name, vehicle)
        with self.sim.now() as body:
            altitude = self._geo_point(body.pose.position)["altitude"]
            return {
                "time_stamp": self.sim.stamp_ns(),
                "altitude": altitude,
                "pressure": SEA_LEVEL_PA * max(1 - altitude / ATMOSPHERE_M, 0) ** PRESSURE_POWER,
                "qnh": SEA_LEVEL_PA / 100,
            }

    def get_magnetometer_data(self, name: str, vehicle: str) -> Struct:
        self._require_sensor("magnetometer", name, vehicle)
        with self.sim.now() as body:
            return {
                "time_stamp": self.sim.stamp_ns(),
                "magnetic_field_body": vector_struct(FIELD_GAUSS @ body.pose.rotation),
                "magnetic_field_covariance": [],
            }

    def get_gps_data(self, name: str, vehicle: str) -> Struct:
        self._require_sensor("GPS", name, vehicle)
        with self.sim.now() as body:
            report = {
                "geo_point": self._geo_point(body.pose.position),
                "eph": GPS_ERROR_M,
                "epv": GPS_ERROR_M,
                "velocity": vector_struct(body.velocity),
                "fix_type": GPS_FIX_3D,
                "time_utc": self.sim.stamp_ns() // 1000,
            }
            return {"time_stamp": self.sim.stamp_ns(), "gnss": report, "is_valid": True}

    def _require_sensor(self, kind: str, name: str, vehicle: str) -> None:
        self._require_vehicle(vehicle)
        if name.lower() not in ("", kind.lower(), *map(str.lower, self.settings.vehicle.sensors)):
            raise CallError(f"there is no {kind} '{name}'")

    def _geo_point(self, position: Array) -> Struct:
        origin = self.settings.origin_geopoint
        north, east, down = (position + self.settings.vehicle.position).tolist()
        parallel_m = EARTH_RADIUS_M * math.cos(math.radians(origin.latitude))
        return {
            "latitude": Double(origin.latitude + math.degrees(north / EARTH_RADIUS_M)),
            "longitude": Double(origin.longitude + math.degrees(east / parallel_m)),
            "altitude": origin.altitude - down,
        }
