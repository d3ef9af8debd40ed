"""One flight, as nodes to swap or remap: ros2 launch drone_runner flight.launch.py mission:=..."""

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from drone_runner.launching import flight_graph, launch_arguments
from launch import LaunchDescription


def stop_on_failure(exited, context):
    return Shutdown(reason=f"{exited.process_name} failed") if exited.returncode else None


def start_nodes(context):
    return [
        Node(
            package="drone_runner",
            executable=name,
            name=name,
            parameters=[{k: ParameterValue(v, value_type=type(v)) for k, v in parameters.items()}],
            output="screen",
            on_exit=stop_on_failure,
        )
        for name, parameters in flight_graph(context.launch_configurations).items()
    ]


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, description, default in launch_arguments("fly")
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_nodes)])
