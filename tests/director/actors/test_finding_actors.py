"""Finding the actors and the set in scenes that nobody has tagged."""

import math

import bpy
import numpy as np
import pytest
import reference
import sets
from casts import assert_bounds, cast_of, degrees_off, kinds, rigify_human, scene_model_of
from cues import Talk
from measuring import assert_plays, hides_head, in_frame, joint, play, shot_at, surface

from autodirector import api
from autodirector.blender.files.open_save import open_scene

CHARACTERS = {
    "cesium_man.glb": "Skeleton_neck_joint_2",
    "fox.glb": "b_Head_05",
    "kaykit_knight.glb": "head",
    "quaternius_animation_library/AnimationLibrary_Godot_Standard.gltf": "DEF-head",
    "quaternius_man_casual.fbx": "Head",
    "quaternius_robot.glb": "Head",
    "quaternius_woman_casual.gltf": "Head",
    "quaternius_woman_dress.blend": "Head",
}


def test_rigs_are_found_with_head_bounds_and_facing():
    scene = sets.conversation(3)
    sets.box("Table", (0, 2, 0.4), (1, 1, 0.8))
    cast = cast_of(scene)
    assert kinds(cast) == {"Anna": "figure", "Ben": "figure"}
    assert degrees_off(cast["Anna"].facing, 0) < 15
    assert degrees_off(cast["Ben"].facing, 180) < 15
    assert_bounds(scene, cast["Anna"], [scene.objects["Anna body"]], 0.1)
    for frame in play(scene, 7):
        head = joint(scene.objects["Anna"], "Head", 0.5)
        assert math.dist(cast["Anna"].head.centre[frame - 1], head) < 0.06


@pytest.mark.parametrize("helpful_names", [True, False])
@pytest.mark.parametrize("travels", [True, False])
def test_parented_parts_make_one_figure(helpful_names, travels):
    scene = sets.fresh(3)
    root, parts = sets.puppet("Robot", helpful_names)
    root.rotation_euler.z = math.radians(120)
    if travels:
        sets.travel(root, (4 * math.cos(math.pi / 6), 2, 0))
    sets.key(parts["UpperArm.L"], "rotation_euler", {1: 0, 30: -1.5, 60: 0})
    cast = cast_of(scene)
    assert kinds(cast) == {"Robot": "figure"}
    assert degrees_off(cast["Robot"].facing, 30) < 10
    assert_bounds(scene, cast["Robot"], parts.values(), 0.1)
    for frame in play(scene, 7):
        head = parts["Head"].matrix_world.translation
        assert math.dist(cast["Robot"].head.centre[frame - 1], head) < 0.05


def test_vehicles_and_props_are_told_apart_in_a_shared_parent():
    scene = sets.fresh(3)
    red = sets.travel(sets.car("Red"), (30, 0, 0))
    blue = sets.travel(sets.car("Blue", (0, 4, 0)), (20, 4, 0))
    ball = sets.travel(sets.box("Ball", (0, -5, 0.2), (0.3, 0.3, 0.3)), (5, -5, 0.2))
    sets.key(ball, "rotation_euler", {1: 0, 72: 20}, 1)
    root = sets.add("Everything")
    for obj in (red, blue, ball, scene.objects["Floor"], sets.car("Parked", (0, 9, 0))):
        obj.parent = root
    for wheel in scene.objects["Parked"].children:
        wheel.animation_data_clear()
    cast = cast_of(scene)
    assert kinds(cast) == {"Red": "vehicle", "Blue": "vehicle", "Ball": "prop"}
    assert degrees_off(cast["Red"].facing, 0) < 2
    assert_bounds(scene, cast["Red"], red.children, 0.15)


def by_keys(crate):
    sets.travel(crate, (6, 0, 3))


def by_nla(crate):
    by_keys(crate)
    animation = crate.animation_data
    animation.nla_tracks.new().strips.new("Go", 10, animation.action)
    animation.action = None


def by_path(crate):
    path = crate.constraints.new("FOLLOW_PATH").target = sets.road()
    path.data.use_path, path.hide_viewport = True, True
    sets.key(path.data, "eval_time", {1: 0, 72: 100})


def by_curve_modifier(crate):
    crate.modifiers.new("Bend", "CURVE").object = sets.road()
    sets.travel(crate, (12, 0, 3))


def by_child_of(crate):
    crate.constraints.new("CHILD_OF").target = sets.travel(sets.add("Hook"), (6, 0, 0))


def by_hidden_parent(crate):
    crate.parent = sets.travel(sets.add("Handle"), (6, 0, 0))
    crate.parent.hide_viewport = crate.parent.hide_render = True


def by_excluded_parent(crate):
    crate.parent = sets.travel(sets.add("Handle"), (6, 0, 0))
    sets.gather("Controls", [crate.parent])
    bpy.context.view_layer.layer_collection.children["Controls"].exclude = True


def by_driver(crate):
    crate.driver_add("location", 0).driver.expression = "frame / 12"


def by_shape_key(crate):
    crate.shape_key_add()
    for point in (away := crate.shape_key_add(name="Away")).data:
        point.co.x += 6
    sets.key(crate.data.shape_keys, away.path_from_id("value"), {1: 0, 72: 1})


def by_hook(crate):
    hook = crate.modifiers.new("Hook", "HOOK")
    hook.object = sets.travel(sets.add("Hook"), (6, 0, 0))
    hook.vertex_indices_set(range(8))


def by_physics(crate):
    for obj, kind in ((crate, "ACTIVE"), (bpy.data.objects["Floor"], "PASSIVE")):
        bpy.context.view_layer.objects.active = obj
        bpy.ops.rigidbody.object_add(type=kind)


@pytest.mark.parametrize("animate", [f for name, f in dict(globals()).items() if name[:3] == "by_"])
def test_motion_is_read_however_it_is_made(animate):
    scene = sets.fresh(3)
    crate = sets.box("Crate", (0, 0, 3), (0.5, 0.5, 0.5))
    animate(crate)
    (actor,) = cast_of(scene).values()
    assert actor.name == (crate.parent or crate).name
    assert np.ptp(actor.core, axis=0).max() > 2
    for frame in play(scene):
        middle = (surface(crate).min(axis=0) + surface(crate).max(axis=0)) / 2
        assert math.dist(actor.core[frame - 1], middle) < 0.02, frame


def test_physics_is_run_up_to_a_late_start_and_its_risks_are_named():
    scene = sets.fresh(3)
    crate = sets.box("Crate", (0, 0, 30), (0.5, 0.5, 0.5))
    by_physics(crate)
    scene.frame_start, scene.rigidbody_world.point_cache.frame_end = 30, 60
    world = scene_model_of(scene)
    assert "unbaked" in world.warnings[0]
    assert "frame 60" in world.warnings[1]
    for frame in range(1, 41):
        scene.frame_set(frame)
    assert math.dist(world.actors[0].core[10], crate.matrix_world.translation) < 0.01


def test_a_driver_that_may_not_run_is_named(tmp_path):
    sets.fresh(3)
    sets.walker()
    driver = sets.box("Drone", (0, 0, 3), (1, 1, 0.2)).driver_add("location", 0).driver
    driver.expression = "bpy.context.scene.frame_current / 12"
    scene = open_scene(sets.save(tmp_path / "driven.blend"))
    (warning,) = scene_model_of(scene).warnings
    assert "'Drone'" in warning
    assert "Python" in warning


def test_a_generated_rigify_rig_is_one_figure():
    scene = sets.fresh(3)
    rig, parts = rigify_human(), []
    for bone in (bone for bone in rig.data.bones if bone.use_deform):
        size = np.abs(bone.tail_local - bone.head_local).clip(
            0.18 if "spine" in bone.name else 0.08
        )
        part = sets.box(f"Part {len(parts)}", (bone.head_local + bone.tail_local) / 2, size, rig)
        part.vertex_groups.new(name=bone.name).add(range(8), 1, "REPLACE")
        part.modifiers.new("Skin", "ARMATURE").object = rig
        parts.append(part)
    sets.key(rig, 'pose.bones["root"].location', {1: 0, 72: -4}, 1)
    sets.key(rig, 'pose.bones["torso"].location', {1: 0, 72: -0.4}, 2)
    cast = cast_of(scene)
    assert kinds(cast) == {"rig": "figure"}
    assert degrees_off(cast["rig"].facing, -90) < 10
    assert_bounds(scene, cast["rig"], parts, 0.12)
    for frame in play(scene, 7):
        assert (
            math.dist(cast["rig"].head.centre[frame - 1], joint(rig, "DEF-spine.006", 0.5)) < 0.08
        )
        hands = [joint(rig, f"DEF-hand.{side}") for side in "LR"]
        assert np.allclose(cast["rig"].limbs.hands[frame - 1], hands, atol=0.15)


@pytest.mark.parametrize("nested", [False, True])
def test_each_instance_of_an_animated_character_is_an_actor(nested):
    scene = sets.fresh(3)
    anna = sets.walker()
    heads = np.array([joint(anna, "Head", 0.5) for _ in play(scene)])
    asset = sets.gather("Asset", [anna, *anna.children], in_scene=False)
    if nested:
        asset = sets.gather("Wrapper", [sets.instance("Inner", asset)], in_scene=False)
    sets.instance("Left", asset, (-3, 0, 0))
    sets.instance("Right", asset, (3, 0, 0)).rotation_euler.z = math.pi
    cast = cast_of(scene)
    assert kinds(cast) == {"Left": "figure", "Right": "figure"}
    assert np.allclose(cast["Left"].head.centre, np.add(heads, (-3, 0, 0)), atol=0.06)
    assert np.allclose(cast["Right"].head.centre, heads * (-1, -1, 1) + (3, 0, 0), atol=0.06)
    assert list(cast_of(scene, subjects="Right")) == ["Right"]


def test_actors_in_copies_of_one_instanced_scene_have_names_of_their_own():
    scene = sets.conversation(3)
    pair = sets.gather("Pair", set(scene.objects) - {scene.objects["Floor"]}, in_scene=False)
    sets.instance("East", pair, (5, 0, 0))
    sets.instance("West", pair, (-5, 0, 0))
    names = list(cast_of(scene))
    assert len(names) == 4
    assert list(cast_of(scene, subjects=names[1])) == [names[1]]
    assert set(api.direct(scene, subjects=names[1]).actors) == {names[1]}


@pytest.mark.parametrize("parented", [True, False])
def test_a_door_moves_and_its_house_stays_in_the_set(parented):
    scene = sets.fresh(4)
    sets.walker()
    house = sets.walls("House", [(-3, -6), (3, -6), (3, 2), (-3, 2)], 3, roof=True)
    hinge = sets.add("Hinge", at=(3, 0, 0), parent=house if parented else None)
    sets.box("Door", (0, -0.45, 1), (0.05, 0.9, 2), hinge)
    sets.key(hinge, "rotation_euler", {1: 0, 48: -1.5}, 2)
    world = scene_model_of(scene)
    assert {a.name: a.kind for a in world.actors} == {"Anna": "figure", "Hinge": "prop"}
    assert world.opaque.owner(np.array((0, 0, 1.0)), np.array((-9, 0, 1.0))) == "House"
    assert {shot.subjects[0] for shot in api.direct(scene).shots} == {"Anna"}


@pytest.mark.parametrize("held_by", ["parent", "constraint"])
@pytest.mark.parametrize("body", ["rig", "parts"])
def test_a_rider_and_a_vehicle_are_two_actors(held_by, body):
    scene = sets.fresh(3)
    rider = sets.person("Anna", [Talk(3)]) if body == "rig" else sets.puppet("Anna")[0]
    truck = sets.travel(sets.car("Truck"), (24, 0, 0))
    seat = rider.parent = sets.add("Seat", at=(0, 0, 1))
    if held_by == "parent":
        seat.parent = truck
    else:
        seat.constraints.new("CHILD_OF").target = truck
    cast = cast_of(scene)
    # An actor's name is that of an object which holds no other actor.
    vehicle = "Truck shell" if held_by == "parent" else "Truck"
    assert kinds(cast) == {"Seat": "figure", vehicle: "vehicle"}
    assert_bounds(scene, cast[vehicle], set(truck.children) - {seat}, 0.15)
    assert not api.direct(scene).warnings


def test_a_ship_is_not_filmed_in_place_of_those_on_its_deck():
    scene = sets.fresh(3)
    ship = sets.travel(sets.add("Ship"), (9, 0, 0))
    sets.box("Deck", (0, 0, -0.5), (30, 20, 1), ship)
    sets.travel(sets.box("Barrel", (3, 0, 0.4), (0.6, 0.6, 0.8), ship), (3, 6, 0.4))
    sets.walker().parent = ship
    assert set(cast_of(scene)) == {"Anna", "Barrel"}


def test_two_puppets_under_one_moving_parent_are_two_actors():
    scene = sets.fresh(3)
    both = sets.travel(sets.add("Both"), (0, -4, 0))
    for name, x in (("Anna", -0.5), ("Ben", 0.5)):
        root, _ = sets.puppet(name, helpful_names=False)
        root.parent, root.location.x = both, x
    assert kinds(cast_of(scene)) == {"Anna": "figure", "Ben": "figure"}


def test_a_hat_is_part_of_its_wearer():
    scene = sets.fresh(3)
    anna = sets.walker()
    hat = sets.box("Hat", (0, 0, 0), (0.3, 0.05, 0.3), anna)
    hat.parent_type, hat.parent_bone = "BONE", "Head"
    held = sets.box("Bag", (0, 0, 0), (0.2, 0.2, 0.2)).constraints.new("COPY_LOCATION")
    held.target, held.subtarget = anna, "Hand.L"
    assert kinds(cast_of(scene)) == {"Anna": "figure"}


@pytest.mark.parametrize("by", ["visibility", "scale"])
@pytest.mark.parametrize("alone", [True, False])
def test_an_actor_is_not_filmed_before_it_appears(by, alone):
    scene = sets.fresh(6)
    if not alone:
        sets.person("Ben", [Talk(1)], (5, 0))
    anna = sets.person("Anna", [Talk(6)])
    if by == "scale":
        for axis in range(3):
            sets.key(anna, "scale", {60: 0, 61: 1}, axis)
    for flag in ("hide_render", "hide_viewport") if by == "visibility" else ():
        sets.key(anna.children[0], flag, {60: 1, 61: 0})
    actor = cast_of(scene)["Anna"]
    assert actor.kind == "figure"
    assert actor.present.tolist() == [frame > 60 for frame in range(1, 145)]
    film = api.direct(scene)
    assert not film.warnings
    on_anna = [frame for frame in play(scene) if "Anna" in shot_at(film, frame).subjects]
    assert on_anna
    # A shot of the action may wait on the spot, so that she is seen to appear.
    assert all(
        frame > 60 or not shot_at(film, frame).size.endswith("close_up") for frame in on_anna
    )
    assert all(shot.end > 60 for shot in film.shots if shot.subjects[:1] == ("Anna",))
    scene.frame_set(on_anna[-1])
    assert hides_head(scene, anna) is None


def three_apart():
    scene = sets.fresh(8)
    for name, x in (("Anna", -8), ("Ben", 0), ("Cleo", 8)):
        sets.walker(name, (x, 0), (x, -10))
    return scene


def screen_time(film, name):
    return sum(shot.end - shot.start + 1 for shot in film.shots if shot.subjects[0] == name) / 192


def test_the_user_chooses_and_weights_the_subjects():
    scene = three_apart()
    assert screen_time(api.direct(scene, subjects="Ben body"), "Ben") == 1
    film = api.direct(scene, ignore=["Anna", "Ben"])
    assert film.actors == ("Cleo",)
    assert screen_time(film, "Cleo") == 1
    for name in ("Anna", "Cleo"):
        assert screen_time(api.direct(scene, weights={name: 5}), name) > 0.7
    with pytest.raises(api.UserError, match="No actor is left"):
        api.direct(scene, subjects="Ben", ignore="Ben")


def test_a_still_object_can_be_made_an_actor():
    scene = sets.fresh(3)
    statue = sets.box("Statue", (4, 0, 1), (1, 1, 2))
    film = api.direct(scene, subjects="Statue")
    assert_plays(scene, film)
    assert all(in_frame(scene, statue.location) for _ in play(scene, 6))
    sets.walker()
    assert list(cast_of(scene)) == ["Anna"]
    assert set(cast_of(scene, actors="Statue")) == {"Anna", "Statue"}


def test_a_moving_thing_can_be_seen_through():
    scene = sets.fresh(3)
    sets.person("Anna", [Talk(3)])
    sets.key(
        sets.walls("Bell", sets.square(0.45), 2.1, roof=True), "rotation_euler", {1: 0, 72: 2}, 2
    )
    assert "'Bell'" in api.direct(scene, subjects="Anna").warnings[0]
    assert not api.direct(scene, subjects="Anna", see_through="Bell").warnings


@pytest.mark.parametrize("file", CHARACTERS)
def test_real_characters_have_a_head_a_facing_and_bounds(file):
    scene = open_scene(reference.shared() / "data/characters" / file)
    (rig,) = (obj for obj in scene.objects if obj.type == "ARMATURE")
    walks = [action for action in bpy.data.actions if "walk" in action.name.lower()]
    if walks:
        animation = rig.animation_data_create()
        animation.action = min(walks, key=lambda action: (len(action.name), action.name))
        animation.action_slot = animation.action.slots[0]
    scene.frame_start, scene.frame_end = 1, 24
    top = rig
    while top.parent:
        top = top.parent
    turntable = top.parent = sets.add("Turntable")
    turntable.rotation_euler.z = math.radians(50)
    world = scene_model_of(scene)
    (actor,), units = world.actors, world.units_per_metre
    assert actor.kind == ("creature" if "fox" in file else "figure")
    assert degrees_off(actor.facing, -40) < 25
    assert degrees_off(actor.head.gaze, -40) < 25
    body = [obj for obj in rig.children_recursive if obj.type == "MESH" and not obj.hide_render]
    assert_bounds(scene, actor, body, 0.07 * actor.size, units)
    for frame in play(scene, 7):
        centre, radius = actor.head.centre[frame - 1], actor.head.radius
        assert 0.04 < radius / actor.size < 0.3
        assert math.dist(centre, joint(rig, CHARACTERS[file]) / units) < 1.8 * radius
        unarmed = [obj for obj in body if "hand" not in obj.parent_bone]
        crown = max(surface(obj)[:, 2].max() for obj in unarmed) / units
        assert abs(centre[2] + radius - crown) < 0.06 * actor.size
