"""Publishes a bag on its own topics, byte for byte, with /clock."""

import time

import rclpy
from rclpy.duration import Duration

from drone_analysis.bag import Bag
from drone_core.progress import Progress
from drone_core.ros import topics
from drone_core.ros.node import qos
from drone_core.ros.records import message_class
from drone_core.ros.transport import watch_hint
from drone_runner.graph import domains
from drone_runner.graph.spin import start_ros


def republish(bag: Bag, rate: float, delay_s: float) -> None:
    """`rate` is simulated seconds a second. Listeners get `delay_s` to find the topics."""
    domain = domains.lock_user_domain()
    Progress.say(watch_hint([domain]))
    start_ros(domain)
    try:
        node = rclpy.create_node("replay")
        publishers = {
            topic.name: node.create_publisher(message_class(topic.type), topic.name, qos(topic))
            for topic in topics.RECORDED
        }
        connections = [c for c in bag.reader.connections if c.topic in publishers]
        time.sleep(delay_s)
        started = time.monotonic()
        with Progress("replay", bag.count(topics.CLOCK), "cycle") as progress:
            for connection, stamp, data in bag.reader.messages(connections):
                if connection.topic == topics.CLOCK.name:
                    due = started + (stamp - bag.reader.start_time) / 1e9 / rate
                    time.sleep(max(0.0, due - time.monotonic()))
                    progress.advance()
                publisher = publishers[connection.topic]
                publisher.publish(bytes(data))
                if connection.topic == topics.DECISION.name and progress.done % 50 == 0:
                    publisher.wait_for_all_acked(Duration(seconds=1))  # or a fast rate would drop
        for publisher in publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=1))
    finally:
        rclpy.try_shutdown()
