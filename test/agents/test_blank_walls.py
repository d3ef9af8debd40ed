"""Walls that give no flow, and that only the slow loop of `slm` can see."""

import numpy as np
from agents_rig import CAMERA, Rig, wall

from drone_agents.arms.slm.blank_walls import blank_cells
from drone_core.camera import Frame, encode_jpeg
from drone_core.geometry import Pose

AHEAD = [(60, 0, -10)]
UNSEEN = wall(25, -30, 30, flow_sees=False)
GREY = np.full((CAMERA.height, CAMERA.width, 3), 90, np.uint8)
SPECKLED = np.random.default_rng(0).integers(0, 256, GREY.shape, np.uint8)


def test_only_wide_patches_without_texture_are_blank():
    picture = SPECKLED.copy()
    picture[:, 160:], picture[:, 40:60] = 90, 90
    blank = blank_cells(Frame(0, encode_jpeg(picture), Pose.at(0, 0, 0), CAMERA))
    assert blank[:, 19:].all()
    assert not blank[:, :17].any()


def test_slm_keeps_clear_of_a_blank_wall():
    rig = Rig(AHEAD, "slm", [UNSEEN], jpeg=encode_jpeg(GREY)).fly()
    assert rig.arrived
    assert rig.clearance > 1.2


def test_the_network_is_not_trusted_over_flow_where_there_is_texture():
    rig = Rig(AHEAD, "slm", [UNSEEN], jpeg=encode_jpeg(SPECKLED)).fly(12)
    assert rig.clearance == 0
    assert "vigia" not in rig.labels("strategic")


def test_an_arm_without_a_slow_loop_flies_into_it():
    assert Rig(AHEAD, "fsm", [UNSEEN], jpeg=encode_jpeg(GREY)).fly(12).clearance == 0


def test_without_sub_goals_slm_still_sees_it():
    rig = Rig(AHEAD, "slm", [UNSEEN], {"arms.subgoals": False}, jpeg=encode_jpeg(GREY)).fly(20)
    assert rig.clearance > 1.2
    assert "vigia" in rig.labels("strategic")
    assert "subgoal" not in rig.labels("strategic")
