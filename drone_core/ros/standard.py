"""The one place where NED meets REP 103 and 105: our values to and from standard messages.

The world goes from north-east-down to east-north-up, and a body from forward-right-down to
forward-left-up. Writers fill a message that the caller reuses, since building one is slow.
Readers take messages from rclpy and from rosbags alike.
"""

import array
import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from drone_core.camera import Camera, Frame
from drone_core.geometry import (
    Array,
    Pose,
    Quaternion,
    euler_from_quaternion,
    quaternion_from_euler,
)
from drone_core.ros.records import set_time, stamp_ns
from drone_core.vehicle_records import Command, Telemetry

MAP, ODOM, BODY, OPTICAL = "map", "odom", "base_link", "camera_optical"
LEVEL_BODY = "base_stabilized"  # turns with the yaw but does not tilt; commands are given in it
_BODY_TO_OPTICAL = (0.5, -0.5, 0.5, -0.5)


def write_header(message: Any, stamp: int, frame: str) -> None:
    set_time(message.header.stamp, stamp)
    message.header.frame_id = frame


def write_world_vector(vector: Any, ned: Array) -> None:
    vector.x, vector.y, vector.z = float(ned[1]), float(ned[0]), -float(ned[2])


def _write_body_vector(vector: Any, frd: Any) -> None:
    vector.x, vector.y, vector.z = float(frd[0]), -float(frd[1]), -float(frd[2])


def _read_body_vector(vector: Any) -> Array:
    return np.array([vector.x, -vector.y, -vector.z])


def _write_attitude(q: Any, attitude: Any) -> None:
    q.w, q.x, q.y, q.z = _quaternion(*attitude)


def _quaternion(roll: float, pitch: float, yaw: float) -> Quaternion:
    return quaternion_from_euler(roll, -pitch, math.pi / 2 - yaw)


def _attitude(w: float, x: float, y: float, z: float) -> Array:
    roll, pitch, yaw = euler_from_quaternion(w, x, y, z)
    return np.array([roll, -pitch, math.remainder(math.pi / 2 - yaw, math.tau)])


def write_odometry(message: Any, telemetry: Telemetry) -> Any:
    _write_body_vector(message.twist.twist.angular, telemetry.angular_velocity.tolist())
    return write_motion(message, telemetry.stamp_ns, ODOM, telemetry.pose, telemetry.velocity)


def write_motion(odometry: Any, stamp: int, frame: str, pose: Pose, velocity: Array) -> Any:
    """All of an Odometry but its angular velocity."""
    write_header(odometry, stamp, frame)
    odometry.child_frame_id = BODY
    write_world_vector(odometry.pose.pose.position, pose.position)
    _write_attitude(odometry.pose.pose.orientation, pose.attitude.tolist())
    _write_body_vector(odometry.twist.twist.linear, (pose.rotation.T @ velocity).tolist())
    return odometry


def write_imu(message: Any, telemetry: Telemetry) -> Any:
    write_header(message, telemetry.stamp_ns, BODY)
    _write_attitude(message.orientation, telemetry.pose.attitude.tolist())
    _write_body_vector(message.angular_velocity, telemetry.angular_velocity.tolist())
    _write_body_vector(message.linear_acceleration, telemetry.acceleration.tolist())
    return message


def read_pose(odometry: Any) -> Pose:
    p, q = odometry.pose.pose.position, odometry.pose.pose.orientation
    return Pose(np.array([p.y, p.x, -p.z]), _attitude(q.w, q.x, q.y, q.z))


def read_telemetry(status: Any, odometry: Any, imu: Any) -> Telemetry:
    pose = read_pose(odometry)
    return Telemetry(
        stamp_ns=stamp_ns(odometry),
        pose=pose,
        velocity=pose.rotation @ _read_body_vector(odometry.twist.twist.linear),
        angular_velocity=_read_body_vector(imu.angular_velocity),
        acceleration=_read_body_vector(imu.linear_acceleration),
        landed=bool(status.landed),
        valid=bool(status.valid),
    )


def write_command(message: Any, stamp: int, command: Command) -> Any:
    write_header(message, stamp, LEVEL_BODY)
    _write_body_vector(message.twist.linear, (command.vx, command.vy, command.vz))
    message.twist.angular.z = -math.radians(command.yaw_rate)
    return message


def read_command(message: Any) -> Command:
    return read_twist(message.twist)


def read_twist(twist: Any) -> Command:
    linear = twist.linear
    return Command(linear.x, -linear.y, -linear.z, -math.degrees(twist.angular.z))


def write_frame(message: Any, stamp: int, jpeg: bytes) -> Any:
    write_header(message, stamp, OPTICAL)
    message.format = "rgb8; jpeg compressed bgr8"
    message.data = array.array("B", jpeg)
    return message


def read_frame(image: Any, odometry: Any, camera: Camera) -> Frame:
    pose, twist = read_pose(odometry), odometry.twist.twist
    rates = pose.rotation @ _read_body_vector(twist.linear), _read_body_vector(twist.angular)
    return Frame(stamp_ns(image), image.data.tobytes(), pose, camera, None, *rates)


def write_image(message: Any, stamp: int, rgb: Array) -> Any:
    write_header(message, stamp, OPTICAL)
    message.height, message.width = rgb.shape[:2]
    message.encoding, message.step = "rgb8", 3 * rgb.shape[1]
    message.data = array.array("B", rgb.tobytes())
    return message


def write_camera_info(message: Any, camera: Camera) -> Any:
    message.header.frame_id = OPTICAL
    message.width, message.height = camera.width, camera.height
    message.distortion_model, message.d = "plumb_bob", [0.0] * 5
    message.k = camera.matrix.ravel()
    message.r = np.eye(3).ravel()
    message.p = np.hstack([camera.matrix, np.zeros((3, 1))]).ravel()
    return message


def read_camera(info: Any) -> Camera:
    fov_deg = math.degrees(2 * math.atan(info.width / 2 / info.k[0]))
    return Camera(int(info.width), int(info.height), round(fov_deg, 9))


def write_transforms(message: Any, stamp: int, pose: Pose) -> Any:
    body, level_body = message.transforms
    for transform, child, attitude in (
        (body, BODY, pose.attitude.tolist()),
        (level_body, LEVEL_BODY, (0.0, 0.0, pose.attitude.item(2))),
    ):
        write_header(transform, stamp, ODOM)
        transform.child_frame_id = child
        write_world_vector(transform.transform.translation, pose.position)
        _write_attitude(transform.transform.rotation, attitude)
    return message


def write_static_transforms(origin: Any, camera: Any) -> None:
    origin.header.frame_id, origin.child_frame_id = MAP, ODOM
    camera.header.frame_id, camera.child_frame_id = BODY, OPTICAL
    q = camera.transform.rotation
    q.w, q.x, q.y, q.z = _BODY_TO_OPTICAL


class _Blank(SimpleNamespace):
    """Stands in for any message, with no ROS."""

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, _Blank())


def as_received(telemetry: Telemetry) -> Telemetry:
    """The way through REP 103 and back rounds attitude and velocity, enough to part two flights."""
    t = telemetry
    pose = Pose(t.pose.position, _attitude(*_quaternion(*t.pose.attitude.tolist())))
    velocity = pose.rotation.dot(t.pose.rotation.T.dot(t.velocity))
    return Telemetry(
        t.stamp_ns, pose, velocity, t.angular_velocity, t.acceleration, t.landed, t.valid
    )


def command_as_received(command: Command) -> Command:
    return Command(command.vx, command.vy, command.vz, math.degrees(math.radians(command.yaw_rate)))


def camera_as_received(camera: Camera) -> Camera:
    return read_camera(write_camera_info(_Blank(), camera))
