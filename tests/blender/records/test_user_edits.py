"""Direct, a retake, Stage and Populate keep the artist's work, or keep it aside and say where."""

import os
import random
import shutil

import bpy
import numpy as np
import pytest
import sets
import surface
from generated import recipe, story
from measuring import assert_plays, camera_track
from plans import plan
from random_edits import edit_some

from autodirector import api
from autodirector.blender.crowd.store import edited_in_crowd, entry_of, owned_by
from autodirector.blender.fcurves import curves_of
from autodirector.blender.records.camera_edits import camera_fingerprint, camera_parts
from autodirector.blender.records.film import (
    edited_camera_names,
    read_film_record,
    store_film_record,
)
from autodirector.blender.story import record as story_record

pytestmark = [pytest.mark.slow, pytest.mark.divided]
ROUNDS = range(3 * int(os.environ.get("AUTODIRECTOR_THOROUGH", "1")))
QUICK = {"pace": 1, "max_shot_s": 2, "handheld": 0.5}
KEPT = "AutoDirector Kept"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, scene = tmp_path_factory.mktemp("kept"), sets.fresh(5)
    sets.walker()
    api.direct(scene, **QUICK)
    sets.save(folder / "directed.blend")
    api.stage_story(sets.fresh(), story())
    sets.save(folder / "staged.blend")
    scene = sets.fresh(1)
    sets.sheet("Yard", *((x, y, 0.01) for x, y in sets.square(3)))
    api.populate(scene, recipe())
    sets.save(folder / "populated.blend")
    return folder


@pytest.fixture
def directed(files):
    return sets.reopen(files / "directed.blend")


@pytest.fixture
def staged(files):
    return sets.reopen(files / "staged.blend")


@pytest.fixture
def on_its_own_ground():
    scene = sets.fresh()
    bpy.data.batch_remove(list(scene.objects))
    api.stage_story(scene, story(ben=False))
    return scene


@pytest.fixture
def populated(files):
    return sets.reopen(files / "populated.blend")


@pytest.fixture
def released(tmp_path):
    folder = shutil.copytree(surface.RELEASES / "0.1.0", tmp_path / "release")
    return sets.reopen(folder / "film.blend")


def names():
    blocks = bpy.data.user_map()
    return sorted((b.id_type, b.name) for b in blocks if not isinstance(b, bpy.types.Key))


def aimed_at(target, name="Sign"):
    constraint = sets.add(name).constraints.new("TRACK_TO")
    constraint.target = target
    return constraint


def add_background(scene, camera):
    camera.data.background_images.new().image = bpy.data.images.new("Board", 4, 4)
    return lambda camera: camera.data.background_images[0].image.name == "Board"


def add_note(scene, camera):
    camera["approved"] = "Monday"
    return lambda camera: camera["approved"] == "Monday"


def show_thirds(scene, camera):
    camera.data.show_composition_center = True
    return lambda camera: camera.data.show_composition_center


def move_to_collection(scene, camera):
    sets.gather("Mine", [camera])
    return lambda camera: [each.name for each in camera.users_collection] == ["Mine"]


def number_it(scene, camera):
    camera.name = name = f"{camera.name}.2"
    return lambda camera: camera.name == name


def rename_marker(scene, camera):
    scene.timeline_markers[camera.name].name = "She turns"
    return lambda camera: scene.timeline_markers["She turns"].camera == camera


def aim_at_it(scene, camera):
    constraint = aimed_at(camera)
    return lambda camera: constraint.target == camera


def extrapolate(scene, camera):
    curves_of(camera)[0].extrapolation = "LINEAR"
    return lambda camera: curves_of(camera)[0].extrapolation == "LINEAR"


def slow_the_noise(scene, camera):
    curves_of(camera)[3].modifiers[0].scale = 50
    return lambda camera: curves_of(camera)[3].modifiers[0].scale == 50


def constrain_it(scene, camera):
    camera.constraints.new("TRACK_TO").target = sets.add("Mark")
    return lambda camera: camera.constraints[0].target.name == "Mark"


def change_lens(scene, camera):
    camera.data.lens = 99
    return lambda camera: camera.data.lens == 99


OTHER_EDITS = [add_background, add_note, show_thirds, move_to_collection, number_it]
OTHER_EDITS += [rename_marker, aim_at_it]
FRAMING_EDITS = [extrapolate, slow_the_noise, constrain_it, change_lens]


@pytest.mark.parametrize("edit", OTHER_EDITS + FRAMING_EDITS)
def test_direct_keeps_a_camera_with_any_edit(directed, edit):
    camera = directed.objects["sh020"]
    holds = edit(directed, camera)
    assert edited_camera_names(directed) == [camera.name]
    film = api.direct(directed, seed=2, **QUICK)
    assert [shot.camera for shot in film.shots if shot.kept] == [camera.name]
    assert holds(camera) and KEPT not in bpy.data.collections


@pytest.mark.parametrize("edit", OTHER_EDITS + FRAMING_EDITS)
def test_an_edit_to_a_camera_of_0_1_0_is_noticed(released, edit):
    shots = api.shots(released)
    before, shot = [each.kept for each in shots], shots[0]
    if edit == slow_the_noise:
        shot = next(s for s in shots if curves_of(released.objects[s.camera])[3].modifiers)
    assert not shot.kept
    edit(released, released.objects[shot.camera])
    now = api.shots(released)
    assert [s.kept for s in now] == [
        was or s.start == shot.start for was, s in zip(before, now, strict=True)
    ]


@pytest.mark.smoke
def test_looking_at_the_cameras_is_no_edit(directed, tmp_path):
    for shot in api.shots(directed):
        camera = bpy.context.view_layer.objects.active = directed.objects[shot.camera]
        camera.select_set(True), camera.hide_set(True)
        camera.cycles.use_motion_blur  # noqa: B018 (as a panel does)
        curves_of(camera)[0].keyframe_points[0].select_control_point = False
        directed.frame_set(shot.end)
    scene = sets.reopen(sets.save(tmp_path / "seen.blend"))
    assert not edited_camera_names(scene) and not any(shot.kept for shot in api.shots(scene))


@pytest.fixture(scope="module")
def retake(files):
    """A frame of the second shot, and the camera's track once that is retaken with no edits."""
    scene = sets.reopen(files / "directed.blend")
    frame = api.shots(scene)[1].start
    api.change_shot(scene, frame, size="long", lens_mm=24)
    return frame, camera_track(scene)


@pytest.mark.parametrize("edit", OTHER_EDITS + FRAMING_EDITS)
def test_a_retake_films_anew_and_keeps_the_edit(retake, directed, edit):
    scene, (frame, expected) = directed, retake
    holds = edit(scene, scene.objects["sh020"])
    film = api.change_shot(scene, frame, size="long", lens_mm=24)
    camera = scene.objects[film.shots[1].camera]
    assert np.allclose(camera_track(scene), expected, atol=1e-4) and camera.data.lens == 24
    said = [warning for warning in film.warnings if KEPT in warning]
    if edit in OTHER_EDITS:
        assert holds(camera) and not said
    else:
        (kept,) = bpy.data.collections[KEPT].objects
        assert holds(kept) and f"'{kept.name}'" in said[0] and kept.name == "sh020 (kept)"
        api.clear(scene)
        assert holds(kept)


def test_an_unlocked_camera_that_is_no_longer_needed_is_kept_aside(directed):
    last = api.shots(directed)[-1]
    camera = directed.objects[last.camera]
    holds, constraint = add_background(directed, camera), aimed_at(camera)
    api.lock_shot(directed, last.start, False)
    film = api.direct(directed, plan=plan({"frames": [1, 120], "subjects": "Anna"}))
    assert_plays(directed, film)
    assert holds(camera) and constraint.target == camera
    assert any(f"'{camera.name}'" in warning and KEPT in warning for warning in film.warnings)


def test_a_linked_duplicate_of_a_camera_does_not_change(directed):
    twin = directed.objects["sh010"].copy()
    twin.name = "Mine"
    directed.collection.objects.link(twin)
    before = twin.data.lens, [curve.evaluate(9) for curve in curves_of(twin)]
    api.direct(directed, plan=plan({"frames": [1, 120], "subjects": "Anna", "lens_mm": 18}))
    assert (twin.data.lens, [curve.evaluate(9) for curve in curves_of(twin)]) == before
    assert directed.objects["sh010"].data.lens == 18


@pytest.mark.parametrize("again", [True, False])
def test_an_edited_replay_camera_stays_in_the_film(directed, again):
    shots = plan({"frames": [1, 48], "subjects": "Anna"}, {"frames": [25, 48], "speed": 0.5})
    camera = directed.objects[api.direct(directed, plan=shots).replays[0].camera]
    camera.data.lens, camera.name = 99, "Slow"
    for seed in (2, 3):
        film = api.direct(directed, plan=shots if again else None, seed=seed)
        (cut,) = (cut for cut in api.cut_list(directed).cuts if cut.replay)
        assert (cut.camera, cut.story_start, cut.story_end, cut.speed) == ("Slow", 25, 48, 0.5)
        assert [shot.camera for shot in film.replays] == ["Slow"] and camera.data.lens == 99


def build_on(scene, rig, body):
    """A sword in its hand, a camera that follows it, and a material of the artist's."""
    sword = sets.box("Sword", (0, 0.1, 0), (0.05, 1, 0.05), rig)
    hand = next(bone.name for bone in rig.pose.bones if "hand" in bone.name.lower())
    sword.parent_type, sword.parent_bone = "BONE", hand
    camera = sets.own_camera("Mine")
    camera.constraints.new("TRACK_TO").target = camera.data.dof.focus_object = rig
    body.material_slots[0].material = bpy.data.materials.new("Gold")
    rig.constraints.new("LIMIT_SCALE")
    names = rig.name, body.name

    def check():
        rig, body = (scene.objects[name] for name in names)
        assert (sword.parent, sword.parent_bone) == (rig, hand) and len(rig.constraints) == 1
        assert camera.constraints[0].target == camera.data.dof.focus_object == rig
        assert body.material_slots[0].material.name == "Gold" and body.parent == rig
        scene.frame_set(scene.frame_end)
        held = rig.matrix_world @ rig.pose.bones[hand].tail
        assert (sword.matrix_world.translation - held).length < 0.15
        return held

    return check


@pytest.mark.smoke
def test_stage_keeps_what_is_built_on_an_actor(staged):
    check = build_on(staged, staged.objects["Anna"], staged.objects["Anna body"])
    before = names()
    assert not api.stage_story(staged, story(to=(-2, 0), shirt="#3030aa")).warnings
    assert check().x < -1.4 and names() == before
    assert bpy.data.materials["Anna shirt"].diffuse_color[2] > 0.3
    assert {"Anna", "Anna body"} <= set(story_record.edited_in_story(staged))


def test_stage_keeps_what_is_built_on_an_actor_of_0_1_0(released):
    check = build_on(released, released.objects["Anna"], released.objects["Anna body"])
    released.objects["Ben body"].visible_shadow = False
    api.stage_story(released, bpy.path.abspath("//story.toml"))
    check()
    assert not released.objects["Ben body"].visible_shadow


@pytest.mark.smoke
def test_populate_keeps_what_is_built_on_an_agent(populated):
    rig, body = populated.objects["Fans agent 0"], populated.objects["Fans agent 0 body"]
    check = build_on(populated, rig, body)
    was = check()
    api.populate(populated, recipe(seed=2, count=4))
    assert (check() - was).length > 0.2


@pytest.mark.smoke
def test_untouched_data_is_made_again_with_nothing_left_over(staged, files, tmp_path):
    assert not story_record.edited_in_story(staged)
    before = names()
    assert not api.stage_story(staged, story(to=(-2, 0))).warnings and names() == before
    scene = sets.reopen(files / "populated.blend")
    assert not edited_in_crowd(scene)
    before = names()
    for changed in (recipe(seed=2, proxy=True, edits=[{"agent": 1, "turn": 9}]), recipe()):
        assert not api.populate(scene, changed).warnings
        assert not edited_in_crowd(scene)
    assert names() == before


def test_edited_keys_stay_until_the_story_changes_them_and_are_then_kept_aside(staged):
    curves_of(staged.objects["Anna"])[0].keyframe_points[0].co.y = 5
    assert not api.stage_story(staged, story(shirt="#3030aa")).warnings
    assert curves_of(staged.objects["Anna"])[0].keyframe_points[0].co.y == 5
    (warning,) = api.stage_story(staged, story(to=(-2, 0))).warnings
    assert "action 'Anna (kept)'" in warning and bpy.data.actions["Anna (kept)"].use_fake_user
    assert curves_of(staged.objects["Anna"])[0].keyframe_points[0].co.y != 5


def test_an_actor_who_leaves_the_story_is_kept_aside_if_work_hangs_on_him(staged):
    constraint = aimed_at(staged.objects["Ben"])
    (warning,) = api.stage_story(staged, story(ben=False)).warnings
    assert constraint.target.name == "Ben (kept)" and "'Ben (kept)'" in warning
    assert "Ben body" not in bpy.data.objects and api.direct(staged).actors == ("Anna",)


def test_the_scene_settings_that_the_artist_changed_stay(staged):
    staged.frame_end += 50
    end = staged.frame_end
    api.stage_story(staged, story(shirt="#3030aa"))
    assert staged.frame_end == end


def test_a_camera_of_0_1_0_that_gains_lens_keys_is_not_kept_aside(directed):
    camera = directed.timeline_markers[0].camera
    name = camera.name
    camera.data.animation_data_clear()
    record = read_film_record(directed)
    record.baselines.clear()
    record.cameras[camera] = f"{camera_fingerprint(camera)} 1"
    store_film_record(directed, record)
    api.change_shot(directed, 1, size="close", move="dolly")
    assert curves_of(directed.objects[name].data)
    assert KEPT not in bpy.data.collections


def test_a_small_vertex_group_is_kept_aside_with_its_mesh(on_its_own_ground):
    staged = on_its_own_ground
    staged.objects["Ground"].vertex_groups.new(name="Grass").add([1], 1, "REPLACE")
    warning = api.stage_story(staged, story(to=(-4, 0), ben=False)).warnings[-1]
    assert "mesh 'Ground (kept)'" in warning and bpy.data.meshes["Ground (kept)"].vertices[1].groups


def test_an_object_in_edit_mode_survives_with_its_edit(on_its_own_ground):
    staged = on_its_own_ground
    staged.view_layers[0].objects.active = staged.objects["Ground"]
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.primitive_cube_add(size=2, location=(0, 0, 54))
    api.stage_story(staged, story(to=(-4, 0), ben=False))
    assert "Ground" in staged.objects
    assert max(vertex.co.z for vertex in bpy.data.meshes["Ground (kept)"].vertices) == 55


def test_a_pushed_down_action_plays_to_its_new_end(staged):
    animation = staged.objects["Anna"].animation_data
    strip = animation.nla_tracks.new().strips.new("Walk", 1, animation.action)
    animation.action, longer = None, story(to=(-2, 0))
    longer["action"][0]["duration"] = 4
    assert not api.stage_story(staged, longer).warnings
    assert strip.frame_end == strip.action.frame_range[1] > 96


def test_what_hangs_on_an_agent_follows_its_edit_and_comes_back(populated):
    rig = populated.objects["Fans agent 0"]
    hat, constraint = sets.add("Hat"), aimed_at(rig)
    hat.parent = rig
    hat.matrix_parent_inverse.translation.x = 2
    assert not api.edit_agent(populated, "Fans", 0, move=[1, 0]).warnings
    assert hat.parent == constraint.target == populated.objects["Fans edited 0"]
    assert not api.edit_agent(populated, "Fans", 0).warnings
    assert hat.parent == constraint.target == rig and hat.matrix_parent_inverse.translation.x == 2
    rig["note"] = "Late"
    (warning,) = api.edit_agent(populated, "Fans", 0, turn=9).warnings
    assert "Fans agent 0" in warning


def test_a_prop_on_a_bone_that_the_new_character_lacks_is_named(staged):
    rig = staged.objects["Anna"]
    sword = sets.add("Sword")
    sword.parent, sword.parent_type, sword.parent_bone = rig, "BONE", "Tail"
    warnings = api.stage_story(staged, story()).warnings
    assert any("'Sword' hangs on the bone 'Tail', which 'Anna'" in each for each in warnings)


def assert_none_lost(edits, warnings):
    for edit in edits:
        assert edit.survives(), edit
        if not any(block.name == edit.name for block in edit.holders()):
            assert any("(kept)" in warning for warning in warnings), edit


@pytest.mark.parametrize("seed", ROUNDS)
def test_no_random_edit_to_a_camera_is_lost(directed, seed, tmp_path):
    rng, shots = random.Random(seed), api.shots(directed)
    chosen = [directed.objects[shot.camera] for shot in rng.sample(shots, 2)]
    edits = [
        e for each in chosen for e in edit_some(camera_parts(each).values(), 1 + seed % 4, rng)
    ]
    scene = sets.reopen(sets.save(tmp_path / "edited.blend"))
    warnings = list(api.direct(scene, seed=seed + 2, **QUICK).warnings)
    assert_none_lost(edits, [])
    for shot in api.shots(scene):
        warnings += api.step_take(scene, shot.start).warnings
    assert_none_lost(edits, warnings)
    warnings += api.reshoot(scene, (1, 120)).warnings
    assert_none_lost(edits, warnings)


@pytest.mark.parametrize("seed", ROUNDS)
def test_no_random_edit_to_a_staging_is_lost(staged, seed, tmp_path):
    rng = random.Random(seed)
    edits = edit_some(story_record.read_story_record(staged).owned, 25, rng)
    scene = sets.reopen(sets.save(tmp_path / "edited.blend"))
    assert_none_lost(edits, api.stage_story(scene, story()).warnings)
    changed = story(to=(-2, 1), shirt="#3030aa", ben=seed % 2)
    assert_none_lost(edits, api.stage_story(scene, changed).warnings)


@pytest.mark.parametrize("seed", ROUNDS)
def test_no_random_edit_to_a_crowd_is_lost(populated, seed, tmp_path):
    rng, owned = random.Random(seed), owned_by(entry_of(populated, "Fans"))
    materials = {block for block in owned if isinstance(block, bpy.types.Material)}
    edits = edit_some(owned - materials, 15, rng) + edit_some(materials, 5, rng)
    scene = sets.reopen(sets.save(tmp_path / "edited.blend"))
    assert_none_lost(edits, api.populate(scene, recipe()).warnings)
    changed = recipe(seed=seed + 2, count=2 + seed % 3, heroes=seed % 2)
    assert_none_lost(edits, api.populate(scene, changed).warnings)


def test_edits_to_a_crowd_of_0_1_0_outlive_the_parts_that_are_no_longer_made(released):
    owned = sorted(owned_by(entry_of(released, "Fans")), key=lambda block: block.name)
    trees, materials = ([b for b in owned if b.id_type == t] for t in ("NODETREE", "MATERIAL"))
    shown = [block for block in owned if block in set(released.objects)]
    for tree in trees:
        tree.nodes[0].label = "Mine"
    for material in materials:
        material.diffuse_color = (1, 0, 1, 1)
    for obj in shown:
        obj.visible_shadow = False
    counts = len(trees), len(materials), len(shown)
    fans = api.stored_recipe(released)["group"][0] | {"count": 1, "edits": [], "seed": 9}
    crowd = api.populate(released, {"kind": "crowd", "version": 1, "group": [fans]})
    assert any("(kept)" in warning for warning in crowd.warnings)
    assert counts == (
        sum(tree.users > 0 and tree.nodes[0].label == "Mine" for tree in bpy.data.node_groups),
        sum(m.users > 0 and m.diffuse_color[:] == (1, 0, 1, 1) for m in bpy.data.materials),
        sum(not obj.visible_shadow for obj in bpy.data.objects if obj.users_collection),
    )


def test_a_moved_part_and_moved_points_of_a_crowd_of_0_1_0_are_kept(released):
    parts = [released.objects[f"Fans Figure {number} mass"] for number in range(1, 6)]
    meshes = [part.data for part in parts if part.data.vertices]
    for part in parts:
        part.location.x = 7
    for mesh in meshes:
        mesh.vertices[0].co.z = 77
    counts = len(parts), len(meshes)
    fans = api.stored_recipe(released)["group"][0] | {"count": 1, "edits": [], "seed": 9}
    api.populate(released, {"kind": "crowd", "version": 1, "group": [fans]})
    assert counts == (
        sum(obj.location.x == 7 for obj in bpy.data.objects if obj.users_collection),
        sum(m.vertices[0].co.z == 77 for m in bpy.data.meshes if m.users and m.vertices),
    )
    assert not [mesh.name for mesh in bpy.data.meshes if "poses (kept)" in mesh.name]
