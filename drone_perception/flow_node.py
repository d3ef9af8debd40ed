"""The fast loop's node: each frame to an ObstacleField."""

from drone_core.ros import standard, topics
from drone_core.ros.decoding import decode
from drone_core.ros.encoding import encode
from drone_core.ros.node import FlightNode
from drone_core.ros.records import message_class
from drone_perception.estimator import FieldEstimator, warm_up
from drone_perception.field_picture import draw_field


class FlowNode(FlightNode):
    NAME = "flow"
    SECTIONS = ("flow", "memory")

    def set_up(self) -> None:
        warm_up()  # before reporting ready, or the first cycles would wait for a compiler
        self._estimator = FieldEstimator(self.settings)
        self._fields = self.publisher(topics.FIELD)
        self._pictures = self.publisher(topics.FIELD_IMAGE)
        # The status is not read: it vouches that a stamp is this flight's, and not a stranger's.
        self.each_cycle(self._see, topics.CAMERA_INFO, topics.FRAME, topics.ODOMETRY, topics.STATUS)

    def _see(self, image: bytes, odometry: bytes, _status: bytes) -> None:
        frame = standard.read_frame(
            decode(topics.FRAME, image), decode(topics.ODOMETRY, odometry), self.camera
        )
        field = self._estimator.update(frame)
        self._fields.publish(encode(field))
        if frame.jpeg and self._pictures.get_subscription_count():
            picture = message_class(topics.FIELD_IMAGE.type)()
            standard.write_image(picture, frame.stamp_ns, draw_field(frame.rgb, field))
            self._pictures.publish(picture)
