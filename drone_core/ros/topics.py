"""Every topic's name, type and quality of service. Nothing here needs ROS to be installed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Topic:
    name: str
    type: str
    latched: bool = False  # late listeners get what was sent; all topics are reliable


def _ours(name: str, message: str, latched: bool = False) -> Topic:
    return Topic(name, f"drone_interfaces/msg/{message}", latched)


CLOCK = Topic("/clock", "rosgraph_msgs/msg/Clock")
STATUS = _ours("/vehicle/status", "VehicleStatus")
FRAME = Topic("/camera/image_raw/compressed", "sensor_msgs/msg/CompressedImage")
CAMERA_INFO = Topic("/camera/camera_info", "sensor_msgs/msg/CameraInfo")
ODOMETRY = Topic("/odom", "nav_msgs/msg/Odometry")
IMU = Topic("/imu", "sensor_msgs/msg/Imu")
TF = Topic("/tf", "tf2_msgs/msg/TFMessage")
TF_STATIC = Topic("/tf_static", "tf2_msgs/msg/TFMessage", latched=True)
FIELD = _ours("/obstacle_field", "ObstacleField")
QUERY = _ours("/depth_query", "Query")
JUDGMENT = _ours("/depth_judgment", "Judgment")
COMMAND = Topic("/cmd_vel", "geometry_msgs/msg/TwistStamped")
DECISION = _ours("/decision", "Decision")
TRUTH = _ours("/ground_truth/state", "GroundTruth")
DISTMIN = _ours("/ground_truth/distmin", "DistMin")
RUN_END = _ours("/run/end", "RunEnd")
READY = _ours("/run/ready", "NodeStatus", latched=True)
PROGRESS = _ours("/lote/progress", "LoteProgress", latched=True)

# Only in bags: the RunSpec as JSON. It holds the world, so it never goes on the air.
RUN_SPEC = Topic("/ground_truth/run_spec", "std_msgs/msg/String")

# Computed only while someone listens, and not recorded.
RAW_FRAME = Topic("/camera/image_raw", "sensor_msgs/msg/Image")
FIELD_IMAGE = Topic("/obstacle_field/image", "sensor_msgs/msg/Image")
MARKERS = Topic("/markers", "visualization_msgs/msg/MarkerArray")
DIAGNOSTICS = Topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")

EVERY_CYCLE = (
    CLOCK,
    STATUS,
    FRAME,
    CAMERA_INFO,
    ODOMETRY,
    IMU,
    TF,
    TRUTH,
    FIELD,
    COMMAND,
    DECISION,
)
RECORDED = (*EVERY_CYCLE, TF_STATIC, QUERY, JUDGMENT, DISTMIN, RUN_END)
