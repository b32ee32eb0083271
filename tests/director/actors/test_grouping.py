"""Machines, flip-books and helpers; riders; and the side that flat things read from."""

import math

import bpy
import numpy as np
import pytest
import sets
from casts import cast_of, kinds, scene_model_of
from changing import Nodes, ball, clearance, emit, grid, is_clear, paint, text
from cues import Talk

from autodirector import api


def rig(name, bones, parent=None):
    """An armature with a chain of bones 1 m long, straight up."""
    obj = sets.add(name, bpy.data.armatures.new(name), parent=parent)
    bpy.context.view_layer.objects.active = obj
    bpy.ops.object.mode_set(mode="EDIT")
    above = None
    for level, label in enumerate(bones):
        bone = obj.data.edit_bones.new(label)
        bone.head, bone.tail, bone.parent, above = (0, 0, level), (0, 0, level + 1), above, bone
    bpy.ops.object.mode_set(mode="OBJECT")
    return obj


def skin(obj, armature, bone):
    obj.vertex_groups.new(name=bone).add(range(len(obj.data.vertices)), 1, "REPLACE")
    obj.modifiers.new("Skin", "ARMATURE").object = obj.parent = armature
    return obj


@pytest.mark.parametrize("skinned", [False, True])
def test_a_town_under_the_same_rig_as_a_truck_is_the_set(skinned):
    scene, root = sets.fresh(3), rig("Everything", ["root", "truck"])
    town = [scene.objects["Floor"], sets.box("House", (0, 9, 5), (9, 9, 10))]
    truck = sets.box("Truck", (-20, 0, 1), (5, 2, 2))
    if skinned:
        for obj in (*town, truck):
            skin(obj, root, "truck" if obj == truck else "root")
        sets.key(root, 'pose.bones["truck"].location', {1: 0, 72: 40})
    else:
        for obj in (*town, sets.travel(truck, (20, 0, 1))):
            obj.parent = root
    world = scene_model_of(scene)
    (actor,) = world.actors
    assert actor.size == pytest.approx(5) and "Truck" in actor.parts
    assert world.opaque.owner(np.array((0, 0, 3.0)), np.array((0, 9, 3.0))) == "House"


def test_a_rig_on_a_moving_base_is_one_machine():
    scene = sets.fresh(3)
    base = sets.box("Base", (0, 0, 0.1), (1.5, 1.5, 0.2))
    sets.key(base, "location", {30: 0, 50: 1})
    arm = rig("Arm", ["lower", "upper"], base)
    for bone in ("lower", "upper"):
        part = sets.box(bone, (0, -0.5, 0), (0.1, 1, 0.1), arm)
        part.parent_type, part.parent_bone = "BONE", bone
    sets.key(arm, 'pose.bones["upper"].rotation_quaternion', {1: 0, 20: 1}, 1)
    (actor,) = cast_of(scene).values()
    assert set(actor.parts) == {"Base", "Arm", "lower", "upper"}


def test_a_jointed_arm_that_reaches_far_is_one_machine():
    scene, link = sets.fresh(3), None
    for number in range(4):
        link = sets.add(
            f"Link {number}", sets.box("Bar", (0, 0, 0), (1, 0.1, 0.1)).data, (1, 0, 0), link
        )
        for vertex in link.data.vertices:
            vertex.co.x += 0.5
        sets.key(link, "rotation_euler", {1: 2.8 * (-1) ** number, 72: 0}, 2)
    assert [len(actor.parts) for actor in cast_of(scene).values()] == [4]


def test_a_mesh_that_its_armature_does_not_deform_is_read_as_rigid():
    scene, arm = sets.fresh(3), rig("Arm", ["lift"])
    arm.data.bones["lift"].use_deform = False
    fork = skin(sets.box("Fork", (0, 0, 1), (1, 1, 1)), arm, "lift")
    sets.travel(fork, (4, 0, 1))
    (actor,) = cast_of(scene).values()
    assert actor.core[-1] == pytest.approx((4, 0, 1))


def test_two_halves_that_part_are_two_actors():
    scene = sets.fresh(3)
    for name, side in (("Left", 1), ("Right", -1)):
        half = sets.box(name, (0, 0.2 * side, 1), (3, 0.4, 0.8))
        sets.key(half, "location", {1: 0, 72: 12})
        sets.key(half, "location", {60: 0.2 * side, 72: 0.4 * side}, 1)
    assert set(cast_of(scene)) == {"Left", "Right"}


@pytest.mark.parametrize("by", ["visibility", "scale"])
def test_a_flip_book_is_one_actor(by):
    scene = sets.fresh(2)
    for page in range(8):
        obj = sets.box(f"Page {page}", (0.2 * page, 0, 1), (1, 1, 1 + 0.1 * page))
        on = {6 * page: 0, 6 * page + 1: 1, 6 * page + 6: 1, 6 * page + 7: 0}
        if by == "visibility":
            sets.key(obj, "hide_render", {frame: 1 - value for frame, value in on.items()})
        for axis in range(3) if by == "scale" else ():
            sets.key(obj, "scale", on, axis)
    (actor,) = scene_model_of(scene).actors
    assert len(actor.parts) == 8 and actor.present.all() and actor.weight == 1
    assert actor.core[:, 0] == pytest.approx(0.2 * (np.arange(48) // 6), abs=1e-5)
    assert np.flatnonzero(actor.point_speeds.max(axis=1) > 1e-3).tolist() == list(range(6, 48, 6))


def test_things_that_only_appear_are_filmed_and_stay_apart():
    scene = sets.fresh(2)
    for name, x, values in (("Goes", -4, {20: 0, 21: 1}), ("Comes", 4, {20: 1, 21: 0})):
        sets.key(sets.box(name, (x, 0, 1), (1, 1, 1)), "hide_render", values)
    assert set(api.direct(scene).actors) == {"Goes", "Comes"}


def as_bone_shape(obj):
    rig("Controls", ["handle"]).pose.bones[0].custom_shape = obj


def as_cutter(obj):
    obj.display_type = "WIRE"
    sets.box("Block", (20, 0, 1), (1, 1, 1)).modifiers.new("Cut", "BOOLEAN").object = obj


def as_holdout(obj):
    obj.is_holdout = True


def as_collection_holdout(obj):
    sets.gather("Mattes", [obj])
    bpy.context.view_layer.layer_collection.children["Mattes"].holdout = True


def as_unseen_by_cameras(obj):
    obj.visible_camera = False


def as_clear(obj):
    paint(obj)[1].inputs["Alpha"].default_value = 0


def as_particle(obj):
    emit(grid("Lawn", 1, 1, (9, 9, 0)), type="HAIR", count=3, instance_object=obj)


def as_instance(obj):
    nodes = Nodes(grid("Lawn", 30, 2))
    shape = nodes.add("GeometryNodeObjectInfo", {0: obj}).node.outputs["Geometry"]
    nodes.output(nodes.add("GeometryNodeInstanceOnPoints", {0: nodes.source, "Instance": shape}))


@pytest.mark.parametrize("serve", [f for name, f in dict(globals()).items() if name[:3] == "as_"])
def test_a_helper_is_no_actor(serve):
    scene, helper = sets.fresh(2), sets.box("Helper", (6, 0, 1), (1, 1, 1))
    sets.key(helper, "rotation_euler", {1: 0, 48: 3}, 2)
    sets.travel(sets.box("Cart", (0, 0, 1), (1, 1, 1)), (0, 5, 1))
    assert set(cast_of(scene)) == {"Cart", "Helper"}
    serve(helper)
    assert list(cast_of(scene)) == ["Cart"]


def test_a_target_that_renders_is_an_actor():
    scene, arm = sets.fresh(2), rig("Arm", ["lower", "upper"])
    skin(sets.box("Boom", (0, 0, 1), (0.2, 0.2, 2)), arm, "upper")
    target = sets.travel(ball("Ball", 0.2, (1, 0, 0.2)), (-3, 3, 0.2))
    arm.pose.bones["upper"].constraints.new("IK").target = target
    assert set(cast_of(scene)) == {"Arm", "Ball"}


def test_a_sea_is_scenery_under_a_buoy():
    scene = sets.fresh(2)
    grid("Sea", 100, 20, (0, 0, 1)).modifiers.new("Wave", "WAVE")
    world = scene_model_of(scene)
    assert (world.actors[0].weight, world.units_per_metre) == (1, 1)
    sets.key(ball("Buoy", 0.5, (0, 0, 1)), "location", {1: 1, 24: 1.5, 48: 1}, 2)
    assert {a.name: a.weight for a in scene_model_of(scene).actors} == {"Buoy": 1, "Sea": 0}
    assert set(cast_of(scene, actors="Sea")) == {"Buoy", "Sea"}


@pytest.mark.parametrize("parented", [True, False])
def test_someone_in_a_lift_is_carried_and_the_lift_is_hollow_scenery(parented):
    scene = sets.fresh(3)
    lift, anna = sets.box("Lift", (0, 0, 1.1), (1.4, 1.4, 2.2)), sets.person("Anna", [Talk(3)])
    sets.travel(lift, (0, 0, 11.1))
    sets.key(lift, "rotation_euler", {1: 0, 72: 1}, 2)
    seat = anna.parent = sets.add(
        "Seat", at=(0, 0, -1.1 * parented), parent=lift if parented else None
    )
    if not parented:
        sets.travel(seat, (0, 0, 10))
    world = scene_model_of(scene)
    car, rider = sorted(world.actors, key=lambda actor: actor.kind == "figure")
    assert (car.weight, rider.weight, car.carrier) == (0, 1, None)
    assert rider.carrier[-1, :, 3] - rider.carrier[0, :, 3] == pytest.approx((0, 0, 10), abs=1e-3)
    turn = rider.carrier[-1, :, :3] @ rider.carrier[0, :, :3].T
    assert turn[:, 0] == pytest.approx((math.cos(1), math.sin(1), 0), abs=1e-4)
    assert clearance(world, 1, (0.5, 0.5, 2)) == pytest.approx(0.2, abs=0.01)
    assert not is_clear(world, 1, (0.5, 0.5, 2), (5, 0.5, 2))
    assert "Lift" in cast_of(scene, weights={"Lift": 2})


def test_a_mount_keeps_its_weight_and_a_passer_by_is_not_carried():
    scene = sets.fresh(3)
    mount = rig("Mount", ["body", "Head"])
    skin(sets.box("Body", (0, 0, 0.7), (0.7, 2, 1.4)), mount, "body")
    skin(sets.box("Muzzle", (0, -1.3, 1.3), (0.3, 0.6, 0.4)), mount, "Head")
    sets.travel(mount, (0, -20, 0))
    anna = sets.person("Anna", [Talk(3)])
    anna.parent, anna.location.z = mount, 1
    sets.walker("Ben", (1.5, 0), (1.5, -8))
    cast = cast_of(scene)
    assert kinds(cast) == {"Anna": "figure", "Ben": "figure", "Mount": "creature"}
    assert {name for name, actor in cast.items() if actor.carrier is not None} == {"Anna"}
    assert np.ptp(cast["Anna"].carrier[:, 1, 3]) == pytest.approx(20, abs=0.1)


@pytest.mark.parametrize(("scale", "side"), [((1, 1, 1), -1), ((-1, 1, 1), 1), ((1, 1, -1), -1)])
@pytest.mark.parametrize("grouped", [False, True])
def test_text_reads_from_one_side(scale, side, grouped):
    scene, line = sets.fresh(2), sets.add("Line")
    for number, body in enumerate("HI" if grouped else ["HI"]):
        letter = text(body, body, (0.6 * number, 0, 1))
        letter.parent, letter.scale = line, scale
    sets.travel(line, (5, 0, 0))
    face = cast_of(scene)["Line"].flat_face
    assert not face.two_sided
    assert np.allclose(face.normal, (0, side, 0), atol=1e-5) and np.allclose(face.up[:, 2], 1)


def test_a_card_reads_from_both_sides_and_other_flat_things_from_none():
    scene = sets.fresh(2)
    sizes = {"Card": (1, 0.02, 1.5), "Coin": (1, 0.02, 1), "Plank": (4, 0.02, 0.3)}
    sizes |= {"Mat": (1, 1.5, 0.02), "Van": (4, 2, 2)}
    for number, (name, size) in enumerate(sizes.items()):
        sets.travel(sets.box(name, (0, 9 * number, 1), size), (5, 9 * number, 1))
    sets.key(scene.objects["Card"], "rotation_euler", {1: 0, 48: math.pi}, 2)
    sets.key(scene.objects["Coin"], "rotation_euler", {1: 0, 48: 9}, 1)
    plate = text("Plate", "AB", (0, -1.01, 0))
    plate.parent, plate.data.size = scene.objects["Van"], 0.2
    faces = {name: a.flat_face for name, a in cast_of(scene).items() if a.flat_face}
    assert list(faces) == ["Card"] and faces["Card"].two_sided
    assert faces["Card"].normal[[0, -1], 1] == pytest.approx([-1, 1])


def test_fixtures_are_the_set_near_any_actor():
    scene = sets.fresh(2)
    sets.walker()
    for name, at in (("Bench", (1, -1, 0.5)), ("Gate", (28, 2.5, 1)), ("Barn", (20, 90, 1))):
        sets.box(name, at, (1, 1, 1))
    assert {zone.name for zone in scene_model_of(scene).fixtures} == {"Floor", "Bench"}
    sets.travel(sets.car("Car", (10, 0, 0)), (30, 0, 0))
    assert {zone.name for zone in scene_model_of(scene).fixtures} == {"Floor", "Bench", "Gate"}


def test_a_thing_that_shrinks_away_is_still_one_actor():
    scene, car = sets.fresh(3), sets.car("Car")
    for axis in range(3):
        sets.key(car, "scale", {50: 1, 60: 0}, axis)
    assert list(cast_of(scene)) == ["Car"]


def test_a_thing_that_swells_has_its_usual_size():
    scene, fireball = sets.fresh(3), ball("Fireball", 1, (0, 0, 9))
    for axis in range(3):
        sets.key(fireball, "scale", {1: 0, 24: 4}, axis)
    assert cast_of(scene)["Fireball"].size == pytest.approx(8, rel=0.05)


def test_what_waits_under_the_ground_is_not_there_unless_there_is_a_cellar():
    scene, jack = sets.fresh(2), sets.box("Jack", (0, 0, 0), (1, 1, 1))
    sets.key(jack, "location", {20: -2, 21: 1}, 2)
    assert cast_of(scene)["Jack"].present.tolist() == [frame > 20 for frame in range(1, 49)]
    sets.box("Cellar floor", (0, 0, -2.6), (9, 9, 0.2))
    assert cast_of(scene)["Jack"].present.all()
