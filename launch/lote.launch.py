"""Flies a lote and writes its report: ros2 launch drone_runner lote.launch.py lote:=4"""

from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction
from launch_ros.substitutions import ExecutableInPackage

from drone_runner.launching import command_line, launch_arguments
from launch import LaunchDescription


def start_runner(context):
    words = command_line("lote", context.launch_configurations)
    dronelab = ExecutableInPackage("dronelab", "drone_runner")
    return [ExecuteProcess(cmd=[dronelab, *words], name="runner", output="screen")]


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, description, default in launch_arguments("lote")
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_runner)])
