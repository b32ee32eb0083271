from itertools import combinations

import bpy
import numpy as np
import pytest
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from autodirector import api
from autodirector.cli.demo_scene import build_demo
from autodirector.maths.arrays import from_bearing, length

CAST = ("Anna", "Ben", "Carl")


@pytest.fixture(scope="module")
def demo():
    """Shared, since the tests only change its frame."""
    bpy.ops.wm.read_homefile(use_empty=True)
    build_demo(bpy.context.scene)
    return bpy.context.scene


def moment(name):
    return api.stored_story().moments[name]


def track(scene, name, bone, frames):
    rig, points = scene.objects[name], []
    for frame in frames:
        scene.frame_set(frame)
        points.append(rig.matrix_world @ rig.pose.bones[bone].head)
    return np.array(points)


def tree_of(objects):
    vertices, faces = [], []
    for source in objects:
        posed = source.evaluated_get(bpy.context.evaluated_depsgraph_get())
        faces += [[len(vertices) + i for i in face.vertices] for face in posed.data.polygons]
        vertices += [posed.matrix_world @ vertex.co for vertex in posed.data.vertices]
    return BVHTree.FromPolygons(vertices, faces)


def scenery(scene):
    return tree_of(o for o in scene.objects if o.type == "MESH" and not o.parent)


def test_the_demo_tells_the_director_only_who_is_talking(demo):
    assert sorted(o.name for o in demo.objects if o.type == "ARMATURE") == list(CAST)
    assert {o.type for o in demo.objects} == {"ARMATURE", "MESH", "LIGHT"}
    assert not demo.timeline_markers
    assert {key for o in demo.objects for key in o.keys()} == {"talking"}  # noqa: SIM118
    assert not api.stored_story().warnings


def test_its_events_are_recognised(demo):
    found = api.analyse(demo).events

    def objects(kind):
        return [event.objects for event in found if event.kind == kind]

    assert objects("meet")[0] == ("Anna", "Ben")
    assert [pair for pair in objects("strike") if pair[1:]] == [("Carl", "Ben")]
    assert objects("fall") == [("Ben",)]
    assert objects("follow") == [("Anna", "Carl")]
    assert [pair[0] for pair in objects("talk")] == ["Anna", "Ben", "Anna", "Ben", "Carl"]
    assert not objects("collision") and not objects("overtake")


def test_only_the_speaker_gestures(demo):
    for turn, line in enumerate(("first", "second", "third", "fourth")):
        frames = range(moment(line), moment(f"{line}.end"), 3)
        travel = [
            length(np.diff(track(demo, name, "Hand.R", frames), axis=0)).sum() for name in CAST[:2]
        ]
        assert travel[turn % 2] > 5 * travel[1 - turn % 2]


def test_the_blow_reaches_ben_and_fells_him(demo):
    hit = moment("hit.contact")
    hand = track(demo, "Carl", "Hand.R", [hit - 3, hit])
    assert length(hand[1] - hand[0]) * 24 / 3 > 4
    assert tree_of(demo.objects["Ben"].children).find_nearest(hand[1])[3] < 0.07
    heights = track(demo, "Ben", "Head", [hit, hit + 36, demo.frame_end])[:, 2]
    assert heights[0] > 1.45
    assert heights[1:].max() < 0.2


def test_anna_chases_carl_to_the_end(demo):
    frames = range(demo.frame_end - 6 * 24, demo.frame_end + 1, 12)
    anna, carl = (track(demo, name, "Hips", frames) for name in ("Anna", "Carl"))
    assert length(carl - anna) == pytest.approx(3.5, abs=0.6)
    assert length(np.diff(anna, axis=0)).min() * 2 > 3


def test_nobody_passes_through_the_set_or_another(demo):
    solid = scenery(demo)
    hit = moment("hit.contact")
    for frame in [*range(1, demo.frame_end, 8), *range(hit + 3, hit + 72, 2)]:
        demo.frame_set(frame)
        for name in ("Anna", "Carl"):
            waist = demo.objects[name].location + Vector((0, 0, 0.9))
            assert solid.find_nearest(waist)[3] > 0.6, (name, frame)
        for a, b in combinations((demo.objects[name] for name in CAST), 2):
            if (a.location - b.location).length < 2 and frame > hit + 2:
                assert not tree_of(a.children).overlap(tree_of(b.children)), (a, b, frame)
            assert (a.location - b.location).length > 0.7


def test_cameras_have_room_and_a_backdrop_all_round(demo):
    solid = scenery(demo)
    for direction in from_bearing(np.radians(np.arange(0, 360, 2) + 0.5)):
        for height in (0.3, 1.6, 3.0):
            distance = solid.ray_cast((0, 0, height), direction)[3]
            assert distance is not None
            assert distance > 5
