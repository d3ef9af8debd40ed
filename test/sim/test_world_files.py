"""Worlds and manifests as people write them, and the commands that read and make them."""

import contextlib
import json

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from drone_core.camera import Camera
from drone_core.errors import InputError
from drone_core.geometry import Pose
from drone_core.mission import load_mission
from drone_runner.cli import main
from drone_sim.render.render import Renderer
from drone_sim.routes.route_check import check_mission
from drone_sim.world.scene import Scene
from drone_sim.world.world import load_world

DEPOT = """\
name: depósito
seed: 7
boxes: [{min: [20, -15, -18], max: [32, 15, 0]}]
trees: [{x: 50, y: 3, height: 14, crown_radius: 4}]
"""
AREA = {"min": [10, 10], "max": [90, 90]}
FULL_WORLD = yaml.safe_load(DEPOT) | {
    "roads": [{"start": [0, 9], "end": [60, 9], "width": 8, "elevation": 7, "busy": True}],
    "surfaces": [AREA | {"material": "water", "round": True}],
    "groves": [AREA | {"spacing": 20, "height": [9, 12]}],
    "districts": [AREA | {"spacing": 40, "street": 10}],
    "clearings": [AREA | {"max": [30, 30]}],
}
MANIFEST = {
    "mission_id": "depot",
    "world": "depot.yaml",
    "waypoints": [{"x": 0, "y": 0, "z": -10}, {"x": 70, "y": 0, "z": -10, "label": "$far$"}],
}
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.floats(-9, 9)
    | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


@st.composite
def with_one_change(draw, document):
    if not isinstance(document, dict | list) or draw(st.integers(0, 9)) == 9:
        return draw(VALUES)
    changed = document.copy()
    key = draw(st.sampled_from(list(changed) if isinstance(changed, dict) else range(len(changed))))
    changed[key] = draw(with_one_change(changed[key]))
    return changed


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("documents")


@pytest.fixture
def depot(tmp_path):
    (tmp_path / "depot.yaml").write_text(DEPOT)

    def write(**changes):
        (tmp_path / "m.json").write_text(json.dumps(MANIFEST | changes))
        return ["check", str(tmp_path / "m.json"), "--out", str(tmp_path / "out")]

    return write


@given(document=with_one_change(FULL_WORLD))
def test_any_world_is_refused_or_can_be_rendered(scratch, document):
    (scratch / "w.yaml").write_text(yaml.dump(document))
    with contextlib.suppress(InputError):
        scene = Scene(load_world(scratch / "w.yaml"), traffic=10)
        assert not np.isnan(Renderer(scene, Camera(64, 48)).render(Pose.at(0, 0, -5))[1]).any()


@given(document=with_one_change(MANIFEST))
def test_any_manifest_is_refused_or_has_a_finite_route(scratch, document):
    (scratch / "m.json").write_text(json.dumps(document))
    with contextlib.suppress(InputError):
        mission = load_mission(scratch / "m.json")
        check_mission(load_world("minisim"), mission, "m.json")
        assert np.isfinite(mission.route).all()


@given(data=st.binary(max_size=40) | st.text("{}[]:,-&*!?|\n a1\"'", max_size=30).map(str.encode))
@pytest.mark.parametrize(("name", "load"), [("w.yaml", load_world), ("m.json", load_mission)])
def test_junk_is_refused_in_one_line_that_names_the_file(scratch, name, load, data):
    (scratch / name).write_bytes(data)
    with pytest.raises(InputError, match=rf"\A[^\n]*{name}"):
        load(scratch / name)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_world_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = DEPOT.replace("boxes", "Boxes").replace("\n", "\r\n\r\n") + "ground: Grass\r\n"
    (tmp_path / "saved.yaml").write_bytes(text.encode(encoding))
    (tmp_path / "clean.json").write_text(json.dumps(yaml.safe_load(DEPOT)))
    assert load_world("saved.yaml", tmp_path) == load_world("clean.json", tmp_path)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("boxes: [{min: [0, 0, 0], max: [9, 9, 18]}]", r"boxes\[0\]: .* write -18 in min and 0 in"),
        ("boxes: [{min: [9, 0, -5], max: [0, 9, 0]}]", "x is 9 and 0"),
        ("tres: []", "did you mean 'trees'"),
        ("trees: [{x: .nan, y: 0, height: 9, crown_radius: 3}]", r"trees\[0\].x: .*finite"),
        ("groves: [{min: [0, 0], max: [99999, 99999], spacing: 1}]", "the limit of 500000"),
        ("districts: [{min: [0, 0], max: [90, 90], spacing: 10}]", "as wide as a plot"),
    ],
)
def test_a_faulty_world_is_refused_with_the_fix(tmp_path, line, message):
    (tmp_path / "w.yaml").write_text(f"name: w\n{line}\n")
    with pytest.raises(InputError, match=message):
        load_world(tmp_path / "w.yaml")


def test_check_names_the_blocked_leg_and_draws_it(depot, tmp_path, capsys):
    assert main(depot()) == 0
    assert "#1 to $far$    70.0 m  BLOCKED by boxes[0]" in capsys.readouterr().out
    assert (tmp_path / "out" / "m.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"waypoints": [{"x": 22, "y": 0, "z": -10}]},
            "is inside boxes[0] of 'depósito'; move it, for instance to (18, 0, -10)",
        ),
        ({"waypoints": [{"x": 19.7, "y": 0, "z": -10}]}, "too close"),
        ({"ceiling_m": 8}, "above ceiling_m"),
        ({"world": None}, "give --world"),
        ({"world": "nowhere"}, "unknown world 'nowhere'"),
    ],
)
def test_check_refuses_with_the_fix(depot, capsys, changes, message):
    assert main(depot(**changes)) == 2
    assert message in capsys.readouterr().err


def test_world_writes_a_mission_that_checks_and_overwrites_no_other(tmp_path, capsys):
    command = ["world", "maze", "--seed", "3", "--out", str(tmp_path)]
    assert main([*command, "--gap-m", "5"]) == 0
    written = (tmp_path / "maze_3.world.yaml").read_text()
    mission = load_mission(tmp_path / "maze_3.json")
    check_mission(load_world(mission.world, tmp_path), mission, "maze_3.json")
    assert main([*command, "--gap-m", "6"]) == 2
    assert "choose another --out" in capsys.readouterr().err
    assert (tmp_path / "maze_3.world.yaml").read_text() == written
