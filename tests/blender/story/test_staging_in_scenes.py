"""A story in the artist's own scene: what it may touch, and putting all of it back."""

import json

import bpy
import numpy as np
import pytest
import real_blender
from staged import EXAMPLES, Played, do, inventory, skin, story

from autodirector import api
from autodirector.blender.assets.figure import add_figure

WALK = do("walk_to", to=[0, 2])


def cube(name, at, size):
    bpy.ops.mesh.primitive_cube_add(size=1, location=at)
    obj = bpy.context.object
    obj.name, obj.scale = name, size
    return obj


@pytest.fixture
def room(scene):
    """A raised floor under a roof, a lamp, a rig, a cart and a mark."""
    cube("Floor", (0, 0, 0.9), (20, 20, 0.2))
    cube("Roof", (0, 0, 4), (20, 20, 0.2))
    cube("Cart", (-3, 3, 1.25), (1, 2, 0.5)).rotation_euler.z = 0.5
    bpy.ops.object.light_add(location=(0, 0, 3))
    bpy.ops.object.empty_add(location=(4, 1, 1), rotation=(0, 0, np.pi / 2))
    bpy.context.object.name = "Door"
    add_figure(scene, "Anna", at=(1, -2)).location.z = 1
    scene.world = bpy.data.worlds.new("Night")
    return scene


def in_the_room():
    return story(
        do("walk_to", to="door"),
        do("drive_to", "Cart", to=[-3, -4], start=1, speed=2),
        actors={"Anna": "Anna", "Ben": {"at": [0, 3]}},
        props={"Cart": {"model": "Cart"}},
        places={"door": {"object": "Door"}},
    )


def test_the_scenes_own_objects_play_and_come_back_untouched(room):
    before, cart, world = inventory(), skin("Cart", 1), room.world
    for _ in range(2):
        staged = api.stage_story(room, in_the_room())
        played, end = Played(staged), staged.actions[0].end
        assert not staged.warnings
        assert played.at("Anna", 1) == pytest.approx((1, -2, 1), abs=0.01)
        assert played.at("Anna", end) == pytest.approx((4, 1, 1), abs=0.01)
        assert played.facing("Anna", end) == pytest.approx(90, abs=1)
        assert played.at("Ben", 1)[2] == pytest.approx(1)
        assert skin("Cart", 1) == pytest.approx(cart, abs=1e-4)
        assert bpy.data.objects["Anna (original)"].animation_data is None
        assert bpy.data.objects["Cart (original)"].hide_render
        assert room.world == world
        assert not {"Ground", "Sun"} & set(room.objects.keys())
    assert api.clear_story(room)
    assert inventory() == before
    assert not api.clear_story(room)


@pytest.mark.smoke
def test_staging_again_replaces_and_clearing_leaves_nothing(scene):
    empty = inventory()
    first = api.stage_story(scene, EXAMPLES / "duel.story.toml")
    objects = sorted(scene.objects.keys())
    count = len(inventory()[0])
    assert api.stage_story(scene, EXAMPLES / "duel.story.toml") == first
    assert sorted(scene.objects.keys()) == objects
    assert len(inventory()[0]) == count
    assert scene.world
    assert scene.view_settings.view_transform == "Standard"
    api.clear_story(scene)
    assert inventory() == empty
    assert api.stored_story(scene) is None


def test_cancelling_at_any_stage_changes_nothing(room):
    api.stage_story(room, in_the_room())
    before = inventory()
    for doing in ("Building", "Fitting", "Reading the set", "Animating", "Keying Ben"):
        work = api.staging_story(room, in_the_room())
        next(step for step in work if step.doing.startswith(doing))
        work.close()
        assert inventory() == before


def test_progress_only_rises(scene):
    done = [step.done for step in api.staging_story(scene, story(WALK))]
    assert done == sorted(done)
    assert done[0] >= 0
    assert done[-1] <= 1


def test_faults_of_the_text_the_scene_and_the_clips_come_together(room):
    before = inventory()
    actors = {"Anna": {"clips": {"wave": "Wvae"}}, "Ben": "Ann", "Door": {}}
    actions = do("wave"), do("wave", "Bne")
    with pytest.raises(api.UserError) as caught:
        api.stage_story(room, story(*actions, actors=actors))
    for cause in ("called 'Wvae'", "'Ann'. Did you mean 'Anna'?", "Did you mean 'Ben'?"):
        assert cause in str(caught.value)
    assert "already has an object called 'Door'" in str(caught.value)
    assert inventory() == before


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        ([do("fall"), WALK], "while lying. Put 'get_up' before it"),
        ([do("stand_up")], "it is not seated"),
        ([WALK, do("wave", end=0.5)], r"ends \(0.50 s\) before it starts"),
        ([do("wave", name="a", after="b"), do("cheer", name="b", after="a")], "depends on itself"),
    ],
)
def test_a_fault_in_the_schedule_keeps_the_last_staging(scene, actions, cause):
    api.stage_story(scene, story(WALK))
    before = inventory()
    with pytest.raises(api.UserError, match=cause):
        api.stage_story(scene, story(*actions))
    assert inventory() == before


@pytest.mark.parametrize("name", ["set.obj", "set.glb", "set.blend"])
def test_a_set_file_that_cannot_be_read_is_named_with_its_key(scene, tmp_path, name):
    (tmp_path / name).write_text("not a set")
    before = inventory()
    with pytest.raises(api.UserError, match=r"^Story, set\.file: "):
        api.stage_story(scene, story(WALK, set={"file": tmp_path / name}))
    assert inventory() == before


def test_the_artists_additions_outlive_the_staging(scene):
    api.stage_story(scene, story(WALK))
    hat = cube("Hat", (0, 0, 2), (0.2, 0.2, 0.2))
    hat.parent = scene.objects["Anna"]
    hat.data.materials.append(scene.objects["Anna"].children_recursive[0].active_material)
    scene.collection.objects.unlink(hat)
    bpy.data.collections["Story"].objects.link(hat)
    scene.objects["Ben"].name = "Renamed"
    scene.frame_end = 500
    api.clear_story(scene)
    assert scene.objects.keys() == ["Hat"]
    assert hat.active_material
    assert scene.frame_end == 500


def test_a_scene_in_centimetres_gets_the_same_story(scene):
    scene.unit_settings.scale_length = 0.01
    props = {"Box": {"at": [3, 3]}}
    staged = api.stage_story(scene, story(WALK, props=props))
    assert Played(staged).at("Anna", staged.frames[-1]) == pytest.approx((0, 200, 0), abs=0.1)
    assert skin("Ben", 1)[:, 2].max() == pytest.approx(177, abs=5)
    assert skin("Box", 1).max(axis=0) == pytest.approx((350, 350, 100), abs=0.1)


def test_a_scene_with_no_floor_is_left_bare_on_request(scene):
    staged = api.stage_story(scene, story(WALK, set="scene"))
    assert not staged.warnings
    assert sorted(scene.objects.keys()) == ["Anna", "Anna body", "Ben", "Ben body"]
    assert scene.world is None


def test_the_square_is_a_set_and_its_fountain_is_walked_round(scene):
    empty, actors = inventory(), {"Anna": {"at": [3, 4.5]}}
    staged = api.stage_story(scene, story(do("run_to", to=[14, 4.5]), set="square", actors=actors))
    assert not staged.warnings
    way = Played(staged).places["Anna"][:, :2, 3]
    assert np.linalg.norm(way - (8.5, 4.5), axis=1).min() > 2.2
    api.clear_story(scene)
    assert inventory() == empty


def test_a_text_block_stages_and_the_saved_file_knows_its_story(scene, tmp_path):
    text = bpy.data.texts.new("Story")
    text.write(json.dumps(story(do("strike", target="Ben", name="hit")), indent=1))
    staged = api.stage_story(scene, text)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "story.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "story.blend"))
    assert api.stored_story() == staged
    assert not any(o.animation_data and o.animation_data.drivers for o in bpy.data.objects)
    assert api.clear_story()
    assert not bpy.data.objects


@pytest.mark.once
def test_a_real_blender_stages_a_story_and_plays_it_without_the_add_on(tmp_path):
    blender, saved = real_blender.find(tmp_path), tmp_path / "duel.blend"
    blender.python(f"""
        import sys, bpy
        sys.path.insert(0, {str(real_blender.CHECKOUT)!r})
        from autodirector import api
        bpy.data.objects.remove(bpy.data.objects["Cube"])
        for _ in range(2):
            assert not api.stage_story(None, {str(EXAMPLES / "duel.story.toml")!r}).warnings
        bpy.ops.wm.save_as_mainfile(filepath={str(saved)!r})
    """)
    check = """
        import bpy
        scene, rook = bpy.context.scene, bpy.data.objects["Rook"]
        for frame, low, high in ((1, 1.4, 1.6), (scene.frame_end, 0, 0.25)):
            scene.frame_set(frame)
            assert low < (rook.matrix_world @ rook.pose.bones["Head"].head).z < high
    """
    blender.python(check, blend=saved)
