import importlib.util
import subprocess
import sys

import pytest
from flights import summary, write_experiment, write_mission

from drone_core.errors import InputError
from drone_core.paths import data_folder
from drone_core.ros import topics
from drone_core.run_spec import RunFolder
from drone_runner.launching import command_line, flight_graph, launch_arguments

LAUNCH = """
import sys
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription

given = [word.split(":=") for word in sys.argv[2:]]
service = LaunchService()
included = IncludeLaunchDescription(sys.argv[1], launch_arguments=given)
service.include_launch_description(LaunchDescription([included]))
sys.exit(service.run())
"""


def test_launch_arguments_become_the_command_line():
    given = {
        "lote": "2 3",
        "separate": "true",
        "pilot": "false",
        "set": "a.b=1 c.d=2",
        "out": "a b",
    }
    assert sorted(command_line("lote", given)) == sorted(
        ["lote", "2", "3", "--separate", "--set=a.b=1", "--set=c.d=2", "--out=a b"]
    )
    with pytest.raises(InputError, match="write true or false"):
        command_line("lote", {"lote": "4", "dry_run": "please"})
    described = {argument.name: argument for argument in launch_arguments("lote")}
    assert {"sim", "sim_host", "cells", "seeds", "jobs", "route_plan"} <= described.keys()
    assert all(argument.description not in ("", "None") for argument in described.values())


def test_only_the_vehicle_and_the_audit_are_given_the_world(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "14")
    given = {"mission": str(write_mission(tmp_path)), "out": str(tmp_path), "allow_dirty": "true"}
    graph = flight_graph({**given, "arm": "fsm"})
    assert tuple(graph) == topics.NODES
    assert [name for name in graph if "world" in graph[name]] == ["vehicle", "audit"]
    assert graph["agent"]["cell"] == "fsm:depth"


@pytest.mark.skipif(not importlib.util.find_spec("launch_ros"), reason="needs ROS 2's launch")
@pytest.mark.parametrize("file", ["lote", "flight"])
def test_a_launch_file_flies(tmp_path, file, monkeypatch):
    what = {
        "lote": f"lote:={write_experiment(tmp_path)}",
        "flight": f"mission:={tmp_path}/hop.json",
    }
    path = data_folder() / "launch" / f"{file}.launch.py"
    words = [path, what[file], f"out:={tmp_path}/out", "allow_dirty:=true"]
    monkeypatch.setenv("ROS_DOMAIN_ID", "15" if file == "lote" else "16")
    subprocess.run([sys.executable, "-c", LAUNCH, *words], check=True, cwd=tmp_path)
    (found,) = tmp_path.glob("out/**/*.summary.json")
    assert summary(RunFolder(found.parent))["success"]
