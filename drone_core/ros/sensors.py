"""A cycle's frame and telemetry, on the standard topics."""

from collections.abc import Callable
from typing import Any

from drone_core.camera import Camera, decode_jpeg
from drone_core.ros import standard, topics
from drone_core.ros.records import message_class, set_time
from drone_core.ros.topics import Topic
from drone_core.vehicle_records import Telemetry

# The clock is last, so that a timer which it fires finds all of its cycle there.
IN_ORDER = (topics.CAMERA_INFO, topics.TF, topics.FRAME, topics.IMU, topics.ODOMETRY, topics.CLOCK)


class Sensors:
    def __init__(self, publisher: Callable[[Topic], Any], camera: Camera) -> None:
        self._send = {topic: publisher(topic) for topic in (*IN_ORDER, topics.RAW_FRAME)}
        self._messages = {topic: message_class(topic.type)() for topic in IN_ORDER}
        standard.write_camera_info(self._messages[topics.CAMERA_INFO], camera)
        self._messages[topics.TF].transforms = _two_transforms()
        fixed = message_class(topics.TF_STATIC.type)(transforms=_two_transforms())
        standard.write_static_transforms(*fixed.transforms)
        publisher(topics.TF_STATIC).publish(fixed)

    def publish(self, telemetry: Telemetry, jpeg: bytes) -> None:
        messages, stamp = self._messages, telemetry.stamp_ns
        if jpeg and self._send[topics.RAW_FRAME].get_subscription_count():
            image = message_class(topics.RAW_FRAME.type)()
            standard.write_image(image, stamp, decode_jpeg(jpeg))
            self._send[topics.RAW_FRAME].publish(image)
        set_time(messages[topics.CLOCK].clock, stamp)
        set_time(messages[topics.CAMERA_INFO].header.stamp, stamp)
        standard.write_frame(messages[topics.FRAME], stamp, jpeg)
        standard.write_odometry(messages[topics.ODOMETRY], telemetry)
        standard.write_imu(messages[topics.IMU], telemetry)
        standard.write_transforms(messages[topics.TF], stamp, telemetry.pose)
        for topic, message in messages.items():
            self._send[topic].publish(message)


def _two_transforms() -> list[Any]:
    return [message_class("geometry_msgs/msg/TransformStamped")() for _ in range(2)]
