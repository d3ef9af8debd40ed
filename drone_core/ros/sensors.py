"""A cycle's frame and telemetry, on the standard topics."""

from collections.abc import Callable
from typing import Any

from drone_core.camera import Camera, decode_jpeg
from drone_core.ros import standard, topics
from drone_core.ros.encoding import blank, serialize
from drone_core.ros.lockstep import restamped
from drone_core.ros.records import message_class
from drone_core.ros.topics import Topic
from drone_core.vehicle_records import Telemetry

# The clock is last, so that a timer which it fires finds all of its cycle there.
IN_ORDER = (topics.CAMERA_INFO, topics.TF, topics.FRAME, topics.IMU, topics.ODOMETRY, topics.CLOCK)
TRANSFORM = "geometry_msgs/msg/TransformStamped"


class Sensors:
    def __init__(self, publisher: Callable[[Topic], Any], camera: Camera) -> None:
        self._send = [publisher(topic).publish for topic in IN_ORDER]
        self._raw_frames = publisher(topics.RAW_FRAME)
        info, *self._changing, clock = (blank(topic.type) for topic in IN_ORDER)
        self._info = serialize(topics.CAMERA_INFO.type, standard.write_camera_info(info, camera))
        self._clock = serialize(topics.CLOCK.type, clock)
        self._changing[0].transforms = [blank(TRANSFORM), blank(TRANSFORM)]
        fixed = [message_class(TRANSFORM)(), message_class(TRANSFORM)()]
        standard.write_static_transforms(*fixed)
        publisher(topics.TF_STATIC).publish(message_class(topics.TF_STATIC.type)(transforms=fixed))

    def publish(self, telemetry: Telemetry, jpeg: bytes) -> None:
        stamp, (tf, frame, imu, odometry) = telemetry.stamp_ns, self._changing
        if jpeg and self._raw_frames.get_subscription_count():
            image = message_class(topics.RAW_FRAME.type)()
            self._raw_frames.publish(standard.write_image(image, stamp, decode_jpeg(jpeg)))
        messages = (
            restamped(self._info, stamp),
            serialize(topics.TF.type, standard.write_transforms(tf, stamp, telemetry.pose)),
            serialize(topics.FRAME.type, standard.write_frame(frame, stamp, jpeg)),
            serialize(topics.IMU.type, standard.write_imu(imu, telemetry)),
            serialize(topics.ODOMETRY.type, standard.write_odometry(odometry, telemetry)),
            restamped(self._clock, stamp),
        )
        for send, data in zip(self._send, messages, strict=True):
            send(data)
