"""Speech is found in any mouth that moves as in speech, and in nothing else that moves."""

import bpy
import numpy as np
import pytest
import sets
import talkers
from talkers import CHEST, EYES, MOUTH, SPOKEN, assert_lines, face_bone, shape_key, syllables
from watching import animate, bend, resize, through

from autodirector import api


def one_key(rig, curve):
    shape_key(rig, "Key 1", MOUTH, curve)


def visemes(rig, curve):
    """One of nine at a time, each held for three frames, as a lip-sync program keys them."""
    picks = np.random.default_rng(1).permutation(72) % 9
    for number in range(9):

        def is_on(t, number=number):
            return (curve(t) > 0) * 1.0 * (picks[(8 * t).astype(int)] == number)

        shape_key(rig, f"S{number}", MOUTH, is_on)


def driven(rig, curve):
    control = sets.add("Slider")
    control.hide_viewport = control.hide_render = True
    animate(control, "location", curve)
    driver = shape_key(rig, "Key 1", MOUTH).driver_add("value").driver
    driver.type, target = "SUM", driver.variables.new().targets[0]
    target.id, target.data_path = control, "location.x"


def driven_among_physics(rig, curve):
    """Which is played in the scene itself."""
    driven(rig, curve)
    bpy.context.view_layer.objects.active = sets.box("Crate", (9, 9, 0.5), (1, 1, 1))
    bpy.ops.rigidbody.object_add(type="PASSIVE")


def in_a_strip(rig, curve):
    animation = shape_key(rig, "Key 1", MOUTH, curve).id_data.animation_data
    animation.nla_tracks.new().strips.new("Lines", talkers.START, animation.action)
    animation.action = None


def jaw(rig, curve):
    face_bone(rig, "Bone.007", 1.57, curve)


def jaw_on_the_hips(rig, curve):
    """As generated rigs have it: the bone hangs from anything, and is held by a constraint."""
    face_bone(rig, "Bone.007", 1.57, curve, "Hips")
    holder = rig.pose.bones["Bone.007"].constraints.new("ARMATURE").targets.new()
    holder.target, holder.subtarget = rig, "Head"
    bend(rig, "Head", lambda t: 8 * np.sin(2 * t))


def captured(rig, curve):
    """With jitter, and never quite shut."""
    jitter = np.random.default_rng(0).normal
    one_key(rig, lambda t: 0.1 + 0.5 * curve(t) + jitter(0, 0.008, len(t)))


@pytest.mark.parametrize(
    "mouth",
    [one_key, visemes, driven, driven_among_physics, in_a_strip, jaw, jaw_on_the_hips, captured],
)
def test_any_mouth_gives_the_lines(mouth):
    scene = talkers.pair()
    for name, spans in SPOKEN.items():
        mouth(rig := scene.objects[name], syllables(spans))
        shape_key(rig, "Key 2", EYES, talkers.blinks)
    before = set(bpy.data.objects)
    assert_lines(film := api.analyse())
    assert {event.evidence for event in film.events if event.kind == "talk"} == {"lip sync"}
    assert set(bpy.data.objects) == before


@pytest.mark.parametrize("mouth", [one_key, jaw])
def test_those_who_move_nothing_but_their_mouths_are_actors_at_any_scale(mouth):
    scene = talkers.pair(still=True)
    for name, spans in SPOKEN.items():
        mouth(scene.objects[name], syllables(spans))
    resize(0.01)
    film = api.analyse()
    assert_lines(film)


def test_a_puppet_speaks_with_a_jaw_that_is_an_object():
    talkers.pair()
    root, parts = sets.puppet("Punch")
    sets.travel(root, (0, 3, 0))
    chin = sets.box("Cube", (0, -0.08, -0.1), (0.1, 0.08, 0.03), parts["Head"])
    animate(chin, "location", lambda t: -0.1 - 0.02 * syllables([(2, 4)])(t), 2)
    assert_lines(api.analyse(), [("Punch", 2, 4)])


def test_the_rest_of_a_face_says_nothing():
    scene = talkers.pair()
    anna, ben, flutter = scene.objects["Anna"], scene.objects["Ben"], syllables([(3, 6)])
    one_key(anna, syllables([(0.5, 2)]))
    shape_key(anna, "Key 2", MOUTH, through((3, 0), (3.2, 1), (5, 1), (5.2, 0)))  # a smile
    shape_key(anna, "Key 3", MOUTH, through((6, 0), (7, 1), (7.9, 0)))  # a yawn
    shape_key(anna, "Key 4", EYES, flutter)
    shape_key(ben, "Key 1", MOUTH, lambda t: (t > 1) * (t < 7) * np.sin(1.5 * np.pi * (t - 1)) ** 2)
    shape_key(ben, "Key 2", MOUTH, lambda t: np.sin(11 * t) ** 2)  # a cycle that never stops
    shape_key(ben, "Key 3", CHEST, flutter)
    shape_key(ben, "Key 4", MOUTH, lambda t: np.sin(t) ** 2)  # breathing
    face_bone(ben, "Bone.001", 1.67, flutter)  # a brow
    face_bone(ben, "Bone.002", 1.54, np.zeros_like, "Neck")  # a collar
    bend(ben, "Head", lambda t: 12 * flutter(t))
    assert_lines(api.analyse(), [("Anna", 0.5, 2)])


def test_a_bone_of_the_body_that_flaps_by_the_chin_is_no_jaw():
    ben = talkers.pair().objects["Ben"]
    face_bone(ben, "Bone.001", 1.55, syllables([(1, 4)]), "Chest")
    assert not talkers.lines_of(api.analyse())


def test_one_gasp_is_no_line_in_a_scene_without_lip_sync():
    one_key(talkers.pair().objects["Anna"], syllables([(1.5, 1.7)]))
    assert not talkers.lines_of(api.analyse())


def test_known_lines_end_the_guessing_from_gestures():
    scene = sets.conversation(8, start=talkers.START)
    assert "gesture" in {event.kind for event in api.analyse().events}
    one_key(scene.objects["Anna"], syllables([(0.5, 1.5)]))
    assert "gesture" not in {event.kind for event in api.analyse().events}


def test_lip_sync_follows_time_stretching():
    scene = talkers.pair()
    one_key(scene.objects["Anna"], syllables([(1, 3)]))
    scene.render.frame_map_old, scene.render.frame_map_new = 100, 125
    (line,) = (event for event in api.analyse().events if event.kind == "talk")
    assert (line.start, line.end) == pytest.approx((125 * 1.25, 173 * 1.25), abs=3)
