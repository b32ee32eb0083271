"""Glass on something that moves does not block the view, and is solid for a camera."""

import bpy
import numpy as np
import pytest
import sets
from casts import scene_model_of
from changing import paint
from measuring import surface

from autodirector.spatial.occlusion import OcclusionQuery

LAST = 23


def glaze(obj, is_glass=lambda face: True):
    obj.data.materials.clear()
    paint(obj)
    _, glass = paint(obj)
    glass.inputs["Transmission Weight"].default_value = 1
    glass.inputs["Roughness"].default_value = 0
    for face in obj.data.polygons:
        face.material_index = is_glass(face)
    return obj


def bind(obj, rig, bone):
    obj.parent = rig
    obj.vertex_groups.new(name=bone).add(range(len(obj.data.vertices)), 1, "REPLACE")
    obj.modifiers.new("Rig", "ARMATURE").object = rig
    return obj


def sees(world, *segments):
    starts, ends = np.array(segments, float).swapaxes(0, 1)
    return OcclusionQuery(world).line_of_sight(np.full(len(starts), LAST), starts, ends).tolist()


def room_at(world, point):
    return OcclusionQuery(world).clearance(np.array([LAST]), np.array([point], float), 1)[0]


def one_bone_rig():
    """Its bone goes 6 m along X."""
    rig = sets.add("Van", bpy.data.armatures.new("Van"))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("Body").tail = (0, 1, 0)
    bpy.ops.object.mode_set(mode="OBJECT")
    sets.key(rig, 'pose.bones["Body"].location', {1: 0, LAST + 1: 6})
    return rig


@pytest.mark.parametrize("cuts", [0, 5])  # with more vertices than have their weights read
def test_the_windows_of_a_skinned_van_are_seen_through(cuts):
    scene, rig = sets.fresh(1), one_bone_rig()
    cabin = glaze(sets.box("Cabin", (0, 0, 1.5), (3, 2, 1)), lambda face: abs(face.normal.y) > 0.5)
    smoothing = cabin.modifiers.new("Cuts", "SUBSURF")
    smoothing.subdivision_type, smoothing.levels = "SIMPLE", cuts
    cabin.data = bpy.data.meshes.new_from_object(
        cabin.evaluated_get(bpy.context.evaluated_depsgraph_get())
    )
    cabin.modifiers.clear()
    bind(cabin, rig, "Body")
    bind(sets.box("Chassis", (0, 0, 0.6), (3, 2, 0.8)), rig, "Body")
    world = scene_model_of(scene)
    across, along = ((6.1, -4, 1.6), (6.1, 4, 1.6)), ((2, 0.1, 1.6), (10, 0.1, 1.6))
    assert sees(world, across, along, ((6, -4, 0.6), (6, 4, 0.6))) == [True, False, False]
    assert room_at(world, (6, 1.05, 1.5)) < 0.1


@pytest.mark.parametrize("how", ["skinned", "marked", "on a bone"])
def test_a_helmet_hides_nothing_but_the_head_in_it_does(how):
    scene = sets.fresh(1)
    rig = sets.walker(to=(0, -1))
    plain = scene_model_of(scene).actors[0]
    bone = next(each for each in rig.data.bones if each.name.lower() == "head")
    helmet = sets.box("Helmet", bone.head_local, (0.7, 0.7, 0.7))
    if how == "on a bone":
        helmet.parent, helmet.parent_type, helmet.parent_bone = rig, "BONE", bone.name
        helmet.location = (0, -bone.length, 0)
    else:
        bind(helmet, rig, bone.name)
    if how != "marked":
        glaze(helmet)
    world = scene_model_of(scene, see_through=["Helmet"] * (how == "marked"))
    head, way = plain.head.centre[LAST], np.array((0, 3, 0))
    beside = head + np.array((0.25, 0, 0))
    assert sees(world, (beside - way, beside + way), (head - way, head + way)) == [True, False]
    assert room_at(world, beside) < 0.1


def test_a_visor_too_small_for_a_box_of_its_own_does_not_swell_the_head():
    scene = sets.fresh(1)
    rig = sets.walker(to=(0, -1))
    bone = next(each for each in rig.data.bones if each.name.lower() == "head")
    at = np.add(bone.head_local, (0, -0.3, 0.1))
    bind(glaze(sets.box("Visor", at, (0.05, 0.01, 0.05))), rig, bone.name)
    world = scene_model_of(scene)
    scene.frame_set(LAST + 1)
    visor = surface(scene.objects["Visor"]).mean(axis=0)
    head, way = world.actors[0].head.centre[LAST], np.array((3, 0, 0))
    assert sees(world, (visor - way, visor + way), (head - way, head + way)) == [True, False]


def test_a_glass_door_is_seen_through_as_it_swings():
    scene, hinge = sets.fresh(1), sets.add("Hinge")
    sets.key(hinge, "rotation_euler", {1: np.pi / 2, LAST + 1: 0}, 2)
    glaze(sets.box("Door", (0.5, 0, 1), (1, 0.04, 2), hinge))
    sets.box("Bar", (0.5, 0, 1), (1, 0.1, 0.1), hinge)
    world = scene_model_of(scene)
    assert sees(world, *(((0.5, -4, z), (0.5, 4, z)) for z in (1.5, 1))) == [True, False]
    assert room_at(world, (0.5, 0.05, 1.5)) < 0.1
