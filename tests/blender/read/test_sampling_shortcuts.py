"""The short cuts in reading a scene give what the long way gives."""

import bpy
import numpy as np
import pytest
from sets import add, box, conversation, fresh, key, travel, walker

from autodirector.blender.assets.figure import add_figure
from autodirector.blender.fcurves import curves_of
from autodirector.blender.read.idle_curves import MIN_FRAMES
from autodirector.blender.read.poses import MIN_OBJECTS
from autodirector.blender.read.sampling import sample_scene
from autodirector.core.progress import finish

HEAD_SCALE = 'pose.bones["Head"].scale'


def read(scene):
    """The items by name, and the frames that the artist's own scene was put on."""
    visited = set()
    work = sample_scene(scene, bpy.context.view_layer)
    sample, _ = finish(work, lambda _: visited.add(scene.frame_current))
    return {item.name: item for item in sample.items}, visited


def played(scene, obj):
    places = []
    for frame in range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(frame)
        places.append(obj.matrix_world.translation[:])
    return np.array(places)


def test_animation_is_read_without_playing_the_artists_scene():
    scene = fresh(1)
    anna, hidden = walker(), add("Guide")
    travel(hidden, (3, 0, 1))
    hidden.hide_viewport = hidden.hide_render = True
    cart = box("Cart", (0, 0, 0), (1, 1, 1))
    cart.constraints.new("COPY_LOCATION").target = hidden
    cup = box("Cup", (0, 0, 0), (0.1, 0.1, 0.1), anna)
    cup.parent_type, cup.parent_bone = "BONE", "Hand.L"
    items, visited = read(scene)
    assert visited == {1} and list(bpy.data.scenes) == [scene]
    for obj in (anna, cart, cup):
        assert np.ptp(expected := played(scene, obj), axis=0).max() > 0.1
        assert items[obj.name].poses[..., 3] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("mover", ["frame of the scene", "context", "handler"])
def test_what_depends_on_its_scene_is_played_there(mover, request):
    scene, cart = fresh(1), box("Cart", (0, 0, 0), (1, 1, 1))
    if mover == "handler":
        key(cart, "location", {1: 0, 24: 0.5}, 1)

        def push(*_):
            cart.location.x = scene.frame_current

        bpy.app.handlers.frame_change_pre.append(push)
        request.addfinalizer(lambda: bpy.app.handlers.frame_change_pre.remove(push))
    else:
        driver = cart.driver_add("location", 0).driver
        driver.type, variable = "SUM", driver.variables.new()
        if mover == "context":
            variable.type = "CONTEXT_PROP"
        else:
            variable.targets[0].id_type, variable.targets[0].id = "SCENE", scene
        variable.targets[0].data_path = "frame_current"
    items, visited = read(scene)
    assert len(visited) > 20
    assert items["Cart"].poses[:, 0, 3] == pytest.approx(np.arange(1, 25))


def rig_keyed_at_rest():
    """Its hips slide, and its head has keys that leave it at rest."""
    fresh(MIN_FRAMES / 24)
    rig = add_figure(bpy.context.scene, "Anna")
    key(rig, 'pose.bones["Hips"].location', {1: 0, MIN_FRAMES: 1})
    key(rig, HEAD_SCALE, {1: 1, MIN_FRAMES: 1})
    return rig, next(each for each in curves_of(rig) if each.data_path == HEAD_SCALE)


def push_down(rig, start, blend="REPLACE"):
    animation = rig.animation_data
    strip = animation.nla_tracks.new().strips.new("Take", start, animation.action)
    strip.blend_type, strip.extrapolation, animation.action = blend, "NOTHING", None


@pytest.mark.parametrize("catch", ["", "noise", "handle", "another strip", "added", "another rig"])
def test_keys_that_hold_a_bone_at_rest_are_not_played_unless_they_matter(catch):
    (rig, curve), scene = rig_keyed_at_rest(), bpy.context.scene
    if catch == "noise":
        noise = curve.modifiers.new("NOISE")
        noise.use_restricted_range, noise.frame_end, noise.frame_start = True, 90, 50
    elif catch == "handle":
        first = curve.keyframe_points[0]
        first.interpolation, first.handle_right_type, first.handle_right = "BEZIER", "FREE", (50, 3)
    elif catch == "added":
        push_down(rig, 50, "ADD")
    elif catch:
        action, lower = rig.animation_data.action, rig
        rig.animation_data.action = None
        if catch == "another rig":
            lower = add_figure(scene, "Ben")
            rig.animation_data.action = action
        key(lower, HEAD_SCALE, {1: 1, MIN_FRAMES: 2})
        push_down(lower, 1)
        lower.animation_data.action = action
    muted, work = set(), sample_scene(scene, bpy.context.view_layer)
    sample, _ = finish(work, lambda _: muted.add(curve.mute))
    assert any(muted) == (not catch) and not curve.mute
    scene.frame_set(70)
    for item in (item for item in sample.items if item.bones):
        bones = scene.objects[item.name].pose.bones
        expected = np.array([bones[name].matrix for name in item.bones.names])[:, :3]
        assert item.bones.poses[69] == pytest.approx(expected, abs=1e-5)


def test_a_cancelled_reading_leaves_no_scene_and_no_changed_modifier():
    scene = conversation(1)
    smooth = scene.objects["Anna"].children[0].modifiers.new("Smooth", "SUBSURF")
    smooth.levels = 2
    work = sample_scene(scene, bpy.context.view_layer)
    while next(work).done < 0.5:
        pass
    assert (len(bpy.data.scenes), smooth.levels) == (2, 0)
    work.close()
    assert (list(bpy.data.scenes), smooth.levels) == ([scene], 2)


def test_subdivision_is_left_off_a_fine_cage_but_rounds_a_rough_one():
    scene = fresh(1)
    for name, make in (("Fine", "uv_sphere"), ("Rough", "cube")):
        getattr(bpy.ops.mesh, f"primitive_{make}_add")()
        obj = bpy.context.object
        obj.name = name
        obj.modifiers.new("Hook", "HOOK").object = travel(add("Handle"), (1, 0, 0))
        obj.modifiers.new("Smooth", "SUBSURF").levels = 3
    bpy.ops.mesh.primitive_cube_add()
    bpy.context.object.modifiers.new("Smooth", "SUBSURF").levels = 3
    items, _ = read(scene)
    counts = [len(items[name].shapes[0][0].vertices) for name in ("Fine", "Rough", "Cube")]
    assert counts == [482, 26, 386]
    assert scene.objects["Fine"].modifiers["Smooth"].levels == 3


def test_each_triangle_has_its_material():
    scene, crate = fresh(1), box("Crate", (0, 0, 0), (1, 1, 1))
    for name in ("Wood", "Glass"):
        crate.data.materials.append(bpy.data.materials.new(name))
    crate.data.polygons[5].material_index = 1
    mesh, _ = read(scene)[0]["Crate"].shapes[0]
    assert (mesh.materials, mesh.material_slots.tolist()) == (("Wood", "Glass"), [0] * 10 + [1] * 2)


def test_many_objects_are_read_at_once_as_they_play_though_some_come_and_go():
    scene = fresh(0.5)
    crates = [travel(box(f"Crate{n}", (n, 0, 0), (1, 1, 1)), (0, n, 2)) for n in range(MIN_OBJECTS)]
    for crate in crates[::5]:
        key(crate, "hide_render", {1: 0, 4: 0, 5: 1, 8: 1, 9: 0})
        key(crate, "hide_viewport", {1: 0, 4: 0, 5: 1, 8: 1, 9: 0})
    crates[1].rotation_euler = (0.3, 0.2, 0.1)
    items, _ = read(scene)
    for crate in crates:
        item = items[crate.name]
        shown = slice(None) if item.shown is None else item.shown
        assert np.allclose(item.poses[shown, :, 3], played(scene, crate)[shown], atol=1e-5)
    assert np.allclose(items["Crate1"].poses[-1], np.array(crates[1].matrix_world)[:3])
