"""Small ROS programs that tests start under either ROS: `python ros_programs.py NAME WORDS...`."""

import json
import select
import struct
import sys
import time
from pathlib import Path

import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image

FRAME_BYTES = 1080 * 720 * 3
TOPIC = "/camera/image_raw"


def start(profile="", buffer_bytes=0):
    """As a flight in real time does. The kernel's limit is global, so a lower one is feigned."""
    from drone_core.errors import DronelabError
    from drone_core.ros import fast_dds, transport

    if profile:
        transport.profile_path = lambda: Path(profile)
    if buffer_bytes:
        feigned = fast_dds.measure_loopback()._replace(buffer_bytes=int(buffer_bytes))
        fast_dds.measure_loopback = lambda: feigned
    try:
        transport.configure_transport()
        rclpy.init(args=[])
        bound = transport.open_transport(real_time=True)
    except (DronelabError, OSError) as error:
        sys.exit(f"refused: {error}")
    print(json.dumps(sorted({address.ip for address in bound})))
    return rclpy.create_node("camera")


def film(frames, *words):
    publisher, image = start(*words).create_publisher(Image, TOPIC, 1), Image()
    image.data.frombytes(bytes(FRAME_BYTES))
    while not publisher.get_subscription_count():
        time.sleep(0.02)
    for _ in range(int(frames)):
        time.sleep(0.2)
        image.header.stamp.sec, image.header.stamp.nanosec = divmod(time.time_ns(), 10**9)
        publisher.publish(image)
    time.sleep(0.3)


def watch():
    """Knows nothing of dronelab, as rqt_image_view. Prints a line a frame until its input ends."""
    rclpy.init(args=[])
    node = rclpy.create_node("viewer")

    def show(raw):
        seconds, nanoseconds = struct.unpack_from("<iI", raw, 4)
        if len(raw) > FRAME_BYTES:
            print("frame aged", time.time() - seconds - nanoseconds / 1e9, flush=True)

    node.create_subscription(Image, TOPIC, show, qos_profile_sensor_data, raw=True)
    print("watching", flush=True)
    while not select.select([sys.stdin], [], [], 0)[0]:
        rclpy.spin_once(node, timeout_sec=0.05)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
