"""Sizes, composition, angles and moves, measured with Blender's own projection."""

import numpy as np
import pytest
from cue_player import perform
from cues import Stand, Talk, Walk
from filming import direct_with, each_frame, floor, joint, last, on_screen
from mathutils import Vector

from autodirector.blender.assets.figure import add_figure
from autodirector.blender.fcurves import curves_of


@pytest.fixture
def standing(scene):
    last(scene, 3)
    floor()
    rig = add_figure(scene, "Ada")
    perform(rig, [Stand(3)])
    return rig


@pytest.fixture
def walking(scene):
    last(scene, 4)
    floor()
    rig = add_figure(scene, "Ada", facing=(1, 0))
    perform(rig, [Walk([(8, 0)])])
    scene.frame_start = 20  # already in her stride
    return rig


def crown(rig):
    return joint(rig, "Head") + Vector((0, 0, 0.2))


def poses(scene, shot):
    return each_frame(scene, shot, lambda: [*scene.camera.location, *scene.camera.rotation_euler])


@pytest.mark.parametrize(
    ("size", "inside", "outside"),
    [
        ("full", "Foot.L", None),
        ("medium_long", "Hips", "Foot.L"),
        ("medium", "Spine", "LowerLeg.L"),
        ("medium_close", "UpperArm.L", "Hips"),
        ("close", "Neck", "Spine"),
        ("extreme_close", "Head", "UpperArm.L"),
    ],
)
def test_a_size_ends_at_its_landmark(scene, standing, tmp_path, size, inside, outside):
    (shot,) = direct_with(tmp_path, {"size": size}).shots
    scene.frame_set(36)
    assert shot.size == size
    assert 0 < on_screen(scene, joint(standing, inside)).y < 0.5
    assert outside is None or on_screen(scene, joint(standing, outside)).y < 0
    assert size == "extreme_close" or 0.8 < on_screen(scene, crown(standing)).y < 0.99


@pytest.mark.parametrize(("size", "share"), [("long", 0.42), ("extreme_long", 0.19)])
def test_wide_sizes_are_a_share_of_the_frame(scene, standing, tmp_path, size, share):
    direct_with(tmp_path, {"size": size})
    top, bottom = (on_screen(scene, point).y for point in (crown(standing), Vector()))
    assert top - bottom == pytest.approx(share, rel=0.12)


@pytest.mark.parametrize(
    ("angle", "least", "most"),
    [("eye", -5, 6), ("raised", 6, 15), ("high", 16, 34), ("low", -25, -9)],
)
def test_angles(scene, standing, tmp_path, angle, least, most):
    direct_with(tmp_path, {"size": "medium", "angle": angle})
    offset = scene.camera.location - joint(standing, "Head") - Vector((0, 0, 0.08))
    assert least < np.degrees(np.arctan2(offset.z, offset.xy.length)) < most


def test_a_face_sits_on_a_third_and_looks_into_the_frame(scene, standing, tmp_path):
    direct_with(tmp_path, {"size": "medium_close", "directions": ["profile"]})
    head = joint(standing, "Head")
    x, ahead = (on_screen(scene, point).x for point in (head, head + Vector((0, -0.5, 0))))
    assert abs(x - 0.5) == pytest.approx(1 / 6, abs=0.04)
    assert (ahead - x) * (0.5 - x) > 0


def test_a_track_leads_the_walker_with_no_hip_bob(scene, walking, tmp_path):
    setup = {"size": "medium", "directions": ["profile"], "moves": ["track"]}
    (shot,) = direct_with(tmp_path, setup).shots
    camera = poses(scene, shot)
    hips = each_frame(scene, shot, lambda: joint(walking, "Hips"))
    assert shot.move == "track"
    assert np.ptp(hips[:, 2]) > 0.02
    assert np.ptp(camera[:, 2]) < 0.005
    assert np.ptp(camera[:, 3]) < 0.002
    assert np.ptp(camera[:, 0]) == pytest.approx(np.ptp(hips[:, 0]), rel=0.1)
    here = joint(walking, "Hips")
    x, ahead = (on_screen(scene, point).x for point in (here, here + Vector((0.5, 0, 0))))
    assert (ahead - x) * (0.5 - x) > 0


def test_a_pan_turns_one_way_and_pulls_focus(scene, walking, tmp_path):
    setup = {"size": "medium_long", "directions": ["three_quarter"], "moves": ["pan"]}
    (shot,) = direct_with(tmp_path, setup).shots
    camera = poses(scene, shot)
    turn = np.diff(camera[:, 5])
    assert shot.move == "pan"
    assert not np.ptp(camera[:, :3], axis=0).any()
    assert abs(turn.sum()) == pytest.approx(np.abs(turn).sum(), rel=0.02)

    def focus_and_depth():
        return scene.camera.data.dof.focus_distance, on_screen(scene, joint(walking, "Head")).z

    focus, depth = each_frame(scene, shot, focus_and_depth).T
    assert scene.camera.data.dof.use_dof
    assert np.ptp(depth) > 0.5
    assert focus == pytest.approx(depth, rel=0.06)


def test_a_tilt_follows_something_that_rises(scene, standing, tmp_path):
    for frame, height in ((1, 0), (72, 1.5)):
        standing.delta_location.z = height
        standing.keyframe_insert("delta_location", frame=frame)
    (shot,) = direct_with(tmp_path, {"size": "full", "moves": ["tilt"]}).shots
    camera = poses(scene, shot)
    assert shot.move == "tilt"
    assert camera[-1, 3] - camera[0, 3] > 0.1


def test_the_camera_holds_still_on_a_talker(scene, tmp_path):
    last(scene, 3)
    perform(add_figure(scene, "Ada"), [Talk(3)])
    (shot,) = direct_with(tmp_path, {"size": "medium"}).shots
    assert shot.move == "hold"
    assert not np.ptp(poses(scene, shot), axis=0).any()
    assert {len(curve.keyframe_points) for curve in curves_of(scene.camera)} == {2}


@pytest.mark.parametrize(("move", "changes"), [("dolly", 0), ("crane", 1), ("orbit", 2)])
def test_a_move_changes_one_thing_and_eases(scene, standing, tmp_path, move, changes):
    (shot,) = direct_with(tmp_path, {"size": "full", "angle": "raised", "moves": [move]}).shots
    places = poses(scene, shot)[:, :3]
    reach = np.hypot(*places[:, :2].T)
    around = np.unwrap(np.arctan2(places[:, 1], places[:, 0])) * reach.mean()
    travel = np.ptp([reach, places[:, 2], around], axis=1)
    speed = np.linalg.norm(np.diff(places, axis=0), axis=1)
    assert shot.move == move
    assert travel[changes] > max(0.3, 10 * np.delete(travel, changes).max())
    assert max(speed[0], speed[-1]) < 0.3 * speed.max()


def test_handheld_wobbles_without_more_keys(scene, standing, tmp_path):
    (shot,) = direct_with(tmp_path, {"size": "medium"}, handheld=1).shots
    assert 0.002 < np.ptp(poses(scene, shot)[:, 5]) < 0.04
    assert {len(curve.keyframe_points) for curve in curves_of(scene.camera)} == {2}


def test_only_the_given_lenses_are_used(scene, walking, tmp_path):
    direct_with(tmp_path, {"size": "medium"}, lenses_mm=[28, 85], sensor_mm=24.89)
    assert scene.camera.data.lens in (28, 85)
    assert scene.camera.data.sensor_width == pytest.approx(24.89)
