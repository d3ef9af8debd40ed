"""Flight code cannot reach the ground truth, by import or by topic."""

import re

import grimp
import pytest
import rclpy

from drone_agents.agent_node import AgentNode
from drone_core.files.paths import data_folder
from drone_core.ros import topics
from drone_perception.flow_node import FlowNode
from drone_perception.judge_node import JudgeNode
from drone_runner.graph import domains
from drone_runner.graph.spin import start_ros

FLIGHT_PACKAGES = ("drone_perception", "drone_agents")
MISSION = {"mission": "minisim_clear"}
TRUTHFUL_PACKAGES = ("drone_sim", "drone_lab", "drone_analysis", "drone_runner")


@pytest.fixture
def ros():
    with domains.lease() as domain:
        start_ros(domain)
        yield
        rclpy.shutdown()


def test_flight_code_imports_nothing_that_knows_the_world():
    graph = grimp.build_graph("drone_core", *FLIGHT_PACKAGES, *TRUTHFUL_PACKAGES, cache_dir=None)
    assert graph.chain_exists("drone_runner", "drone_sim", as_packages=True)
    for flying in FLIGHT_PACKAGES:
        for knowing in TRUTHFUL_PACKAGES:
            assert not graph.find_shortest_chains(flying, knowing)


def test_flight_code_names_no_truth_and_no_scenario():
    forbidden = re.compile(
        r"ground_truth|GroundTruth|\bTRUTH\b|DISTMIN|RunSpec|drone_sim|\w{4}sim_"
    )
    sources = [path for name in FLIGHT_PACKAGES for path in (data_folder() / name).rglob("*.py")]
    assert len(sources) > 20
    assert [path.name for path in sources if forbidden.search(path.read_text())] == []


@pytest.mark.parametrize("node_class", [FlowNode, JudgeNode, AgentNode])
def test_a_flight_node_subscribes_to_no_ground_truth(ros, node_class):
    heard = {subscription.topic_name for subscription in node_class(MISSION).subscriptions}
    assert not any(name.startswith("/ground_truth") for name in heard)
    declared = {topic.name for topic in topics.RECORDED if node_class.NAME in topic.readers}
    assert heard == declared | {topics.READY.name}


def test_parameters_carry_their_declaration(ros):
    node = AgentNode({**MISSION, "flight.cruise_speed": 4})
    assert node.get_parameter("flight.cruise_speed").value == node.settings.flight.cruise_speed == 4
    described = node.describe_parameter("flight.cruise_speed")
    assert "m/s" in described.description
    assert described.floating_point_range[0].to_value > 4
