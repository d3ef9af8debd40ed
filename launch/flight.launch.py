"""One flight, as nodes to swap or remap: ros2 launch drone_runner flight.launch.py mission:=..."""

from launch.actions import DeclareLaunchArgument, OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnProcessIO
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import ExecutableInPackage

from drone_runner.launching.arguments import launch_arguments, refuse_unknown
from drone_runner.launching.failure import failing_launch
from drone_runner.launching.flight import Flight
from launch import LaunchDescription


def start_node(flight, name):
    parameters = {k: ParameterValue(v, value_type=type(v)) for k, v in flight.nodes[name].items()}
    node = Node(
        package="drone_runner",
        executable=name,
        name=name,
        parameters=[parameters],
        additional_env=flight.environment,
        output="screen",
        on_exit=failing_launch(lambda exited, context: flight.node_ended(name, exited.returncode)),
    )

    def log(output):
        flight.log(output.text)

    return RegisterEventHandler(OnProcessIO(target_action=node, on_stdout=log, on_stderr=log)), node


@failing_launch
def start_flight(context):
    refuse_unknown("fly", context.launch_configurations, __file__)
    runner = ExecutableInPackage("flight_runner", "drone_runner").perform(context)
    flight = Flight(runner, context.launch_configurations)
    return [action for name in flight.nodes for action in start_node(flight, name)]


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, description, default in launch_arguments("fly")
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_flight)])
