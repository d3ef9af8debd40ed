"""A plain ROS 2 node: turns towards /goal_pose and flies at it, blind to all in its way."""

import math

import rclpy
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import Odometry
from rclpy.node import Node


class GoToGoal(Node):
    def __init__(self):
        super().__init__("go_to_goal")
        self.speed = self.declare_parameter("speed", 3.0).value
        self.goal = None
        self.commands = self.create_publisher(Twist, "/cmd_vel", 1)
        self.create_subscription(PoseStamped, "/goal_pose", self.set_goal, 1)
        self.create_subscription(Odometry, "/odom", self.steer, 1)

    def set_goal(self, goal):
        self.goal = goal.pose.position

    def steer(self, odometry):
        if self.goal is None:
            return
        here, q = odometry.pose.pose.position, odometry.pose.pose.orientation
        yaw = math.atan2(2 * (q.w * q.z + q.x * q.y), 1 - 2 * (q.y**2 + q.z**2))
        east, north = self.goal.x - here.x, self.goal.y - here.y
        error = math.remainder(math.atan2(north, east) - yaw, math.tau)
        command = Twist()
        command.linear.x = min(self.speed, math.hypot(east, north)) * max(0.0, math.cos(error))
        command.linear.z = max(-1.0, min(1.0, 0.5 * (self.goal.z - here.z)))
        command.angular.z = max(-1.0, min(1.0, error))
        self.commands.publish(command)


rclpy.init()
rclpy.spin(GoToGoal())
