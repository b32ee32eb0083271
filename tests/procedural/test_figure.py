from typing import get_args

import bpy
import numpy as np
import pytest
from cue_player import act_out, bake, perform
from cues import Cheer, Face, Fall, Listen, LookAt, Run, Sit, Stand, Strike, Talk, Until, Walk, Wave

from autodirector.animation.kinematics import world_pose
from autodirector.blender.assets.figure import add_figure
from autodirector.blender.fcurves import curves_of
from autodirector.maths import quaternions
from autodirector.maths.arrays import degrees_between, dot, length
from autodirector.procedural.figure import gestures
from autodirector.procedural.figure.appearance import HairStyle, Look
from autodirector.procedural.figure.body import body_mesh
from autodirector.procedural.figure.motions import LOOPS, crowd_motions, gait_clip
from autodirector.procedural.figure.skeleton import BALL, BONES, FORWARD, HEEL, INDEX, REST
from autodirector.procedural.figure.source_clips import FIGURE_SKELETON

FPS = 30
CLIPS = crowd_motions(FPS)
PERFORMANCES = {
    "stroll": [Walk([(0, -3)], speed=0.5)],
    "one step": [Walk([(0.1, -0.3)])],
    "corner": [Walk([(0, -3), (3, -3)])],
    "there and back": [Walk([(0, -3), (0, 0)])],
    "setting off backward": [Walk([(0.2, 4)], speed=1.7)],
    "turns": [Face((1, 0)), Face((-1, 0.1)), Face((-1, 0.5))],
    "dash": [Run([(2, -1)])],
    "sprint": [Run([(0, -10), (8, -18)], speed=6)],
    "walk into a run": [Walk([(0, -3)]), Run([(2, -12)]), Walk([(2, -15)])],
    "acts": [Talk(3), Listen(2), Wave(2), Cheer(2), Sit(1), Strike(), Stand(0.5)],
}


def acted(cues, **options):
    return act_out(cues, np.zeros(3), 0.0, FPS, **options).motion


def skinned(motion):
    """The body's vertices [frame, vertex, 3]."""
    surface = body_mesh(Look())
    heads, turns = world_pose(FIGURE_SKELETON, motion)
    posed = np.zeros((len(heads), *surface.vertices.shape))
    for index, bone in enumerate(BONES):
        held = surface.weights[:, index] > 0
        moved = quaternions.rotate(turns[:, index, None], surface.vertices[held] - bone.head)
        posed[:, held] += surface.weights[held, index, None] * (heads[:, index, None] + moved)
    return posed


def soles(motion):
    """Both heels and the balls of both feet [frame, 4, 3]."""
    heads, turns = world_pose(FIGURE_SKELETON, motion)
    points = []
    for side in "LR":
        for name, point in ((f"Foot.{side}", HEEL), (f"Toe.{side}", BALL)):
            offset = REST[name] * (1, 0, 0) + point - REST[name]
            points.append(heads[:, INDEX[name]] + quaternions.rotate(turns[:, INDEX[name]], offset))
    return np.stack(points, axis=1)


def assert_sure_footed(motion):
    points = soles(motion)
    down = points[..., 2] < 0.0005
    planted = down[1:] & down[:-1]
    assert planted.any(axis=1).mean() > 0.15
    assert length(np.diff(points, axis=0))[planted].max() < 0.003
    assert points[..., 2].min() > -0.002


@pytest.mark.parametrize("style", get_args(HairStyle))
def test_the_body_is_light_fully_weighted_and_of_human_height(style):
    surface = body_mesh(Look(hair_style=style, beard=True))
    assert len(surface.vertices) <= 1500
    assert surface.weights.sum(axis=1) == pytest.approx(1)
    assert surface.vertices[:, 2].min() == pytest.approx(0)
    assert surface.vertices[:, 2].max() == pytest.approx(1.76, abs=0.03)


@pytest.mark.parametrize("fps", [24, 29.97, 60])
def test_loops_close(fps):
    clips = crowd_motions(fps)
    for name in LOOPS:
        clip = clips[name]
        assert clip.hips[-1] == pytest.approx(clip.hips[0], abs=1e-6), name
        assert clip.rotations[-1] == pytest.approx(clip.rotations[0], abs=1e-6), name


@pytest.mark.parametrize("speed", [0.4, 1.0, 1.3, 1.8, 2.3, 3.0, 3.6, 5.0])
def test_a_gait_keeps_its_speed_and_its_footing(speed):
    clip = gait_clip(speed, 60)
    assert clip.root[-1] == pytest.approx(FORWARD * speed * (len(clip.root) - 1) / 60)
    assert_sure_footed(clip)
    airborne = (soles(clip)[..., 2].min(axis=1) > 0.002).any()
    assert airborne == (speed > 2.5)


@pytest.mark.parametrize("name", CLIPS)
def test_the_body_stays_out_of_the_ground(name):
    assert skinned(CLIPS[name])[..., 2].min() > -0.025


@pytest.mark.parametrize("name", ["idle", "walk", "run", "seated"])
def test_knees_bend_forward(name):
    heads, _ = world_pose(FIGURE_SKELETON, CLIPS[name])
    hip, knee, ankle = (heads[:, INDEX[f"{bone}.L"]] for bone in ("UpperLeg", "LowerLeg", "Foot"))
    assert (np.cross(knee - hip, ankle - knee)[:, 0] > 0).all()


def test_the_seated_figure_rests_on_the_seat():
    posed = skinned(CLIPS["seated"])[0]
    over_the_seat = posed[posed[:, 1] > gestures.SEAT_BEHIND_M - 0.15]
    assert over_the_seat[:, 2].min() == pytest.approx(gestures.SEAT_HEIGHT_M, abs=0.03)


@pytest.mark.parametrize("name", PERFORMANCES)
def test_a_performance_neither_skates_nor_crouches_nor_pops(name):
    motion = acted(PERFORMANCES[name])
    assert_sure_footed(motion)
    if name != "acts":
        assert motion.hips[:, 2].min() > -0.14
    closeness = dot(motion.rotations[1:], motion.rotations[:-1])
    assert np.degrees(2 * np.arccos(closeness.min())) < 60


def test_a_walk_ends_on_its_spot_and_a_turn_faces_its_point():
    motion = acted([Walk([(2, -2), (5, -2)]), Face((5, 9))])
    assert motion.root[-1] == pytest.approx((5, -2, 0), abs=0.002)
    assert np.cos(motion.yaw[-1]) == pytest.approx(-1, abs=1e-4)


def test_the_head_turns_to_look():
    _, turns = world_pose(FIGURE_SKELETON, acted([LookAt((2, -2)), Stand(2)]))
    gaze = quaternions.rotate(turns[-1, INDEX["Head"]], FORWARD)
    assert degrees_between(gaze, np.array((1.0, -1.0, 0.0))) < 4


def test_the_fallen_stay_down():
    heads, _ = world_pose(FIGURE_SKELETON, acted([Fall()], min_frames=5 * FPS))
    assert heads[2 * FPS :, INDEX["Head"], 2].max() < 0.2
    assert np.ptp(heads[2 * FPS :], axis=0).max() < 1e-9


@pytest.mark.parametrize(
    ("cues", "words"),
    [
        ([Fall(), Stand(1)], "last cue"),
        ([Stand(2), Until(1)], "take 2.00 s"),
        ([Walk([(1, 1)], speed=0)], "m/s"),
    ],
)
def test_impossible_cues_are_refused(cues, words):
    with pytest.raises(ValueError, match=words):
        acted(cues)


def test_cues_with_nothing_to_do_take_no_time():
    assert len(acted([Walk([(0, 0)]), Face((0, 0)), Face((0, -1)), Talk(0)]).root) == 1


def test_blender_plays_the_motion_as_computed(scene):
    rig = add_figure(scene, "Ada")
    motion = acted([Walk([(2, 1)]), Strike(), Fall()])
    bake(rig, motion, 1)
    expected = skinned(motion)
    for frame in range(0, len(expected), 15):
        scene.frame_set(1 + frame)
        mesh = rig.children[0].evaluated_get(bpy.context.evaluated_depsgraph_get())
        found = np.array([mesh.matrix_world @ vertex.co for vertex in mesh.data.vertices])
        assert length(found - expected[frame]).max() < 0.001


def test_a_performance_follows_the_scenes_clock_and_can_be_replaced(scene):
    scene.render.fps, scene.frame_start, scene.frame_end = 50, 101, 400
    rig = add_figure(scene, "Ada", at=(1, 2), facing=(5, 2))
    perform(rig, [Walk([(4, 2)])])
    curves = len(curves_of(rig))
    scene.frame_set(400)
    assert rig.location[:] == pytest.approx((4, 2, 0), abs=0.002)

    assert perform(rig, [Stand(1), Talk(2)]) == [range(101, 151), range(151, 251)]
    scene.frame_set(300)
    assert rig.location[:] == pytest.approx((1, 2, 0))
    assert len(curves_of(rig)) == curves
    assert curves_of(rig)[0].range()[:] == (101, 400)


def test_a_figure_can_go_in_another_scene_and_leaves_the_selection_alone(scene):
    bpy.ops.object.empty_add()
    chosen = bpy.context.object
    for target in (scene, bpy.data.scenes.new("Other")):
        assert len(add_figure(target, "Ada").data.bones) == len(BONES)
    assert bpy.context.selected_objects == [chosen]
    assert bpy.context.object == chosen
    assert bpy.context.mode == "OBJECT"


def test_colours_reach_every_render_engine(scene):
    add_figure(scene, "Ada", Look(shirt="#ff0000"))
    shirt = bpy.data.materials["Ada shirt"]
    assert shirt.diffuse_color[:] == (1, 0, 0, 1)
    assert shirt.node_tree.nodes["Principled BSDF"].inputs[0].default_value[:] == (1, 0, 0, 1)
