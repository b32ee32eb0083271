"""Loading characters and baking clips, among what is already in the file."""

import bpy
import pytest
import real_blender
from clip_rigs import (
    animate,
    baked_error,
    census,
    duplicate,
    export,
    figure,
    generated,
    load,
    mixamo,
    speed,
    walks_well,
    write_bvh,
)

from autodirector.animation.clip_editing import slice_clip
from autodirector.blender.assets.bake import bake_clip
from autodirector.blender.assets.character_loader import CharacterLoader
from autodirector.core.progress import finish

WALK_M_S = speed(generated("walk"))


@pytest.mark.parametrize("ending", [".glb", ".fbx", ".blend"])
def test_the_file_is_left_as_it_was_even_after_an_error(scene, tmp_path, ending):
    path = tmp_path / f"ann{ending}"
    scene.render.fps = 50
    animate(scene, figure(scene, "Ann"))
    if ending == ".blend":
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
        bpy.ops.wm.read_homefile(use_empty=True)
        scene = bpy.context.scene
    else:
        scene = export(scene, path)
    mine = figure(scene, "Ann")
    animate(scene, mine)
    mine.select_set(True)
    bpy.context.view_layer.objects.active = mine
    scene.frame_set(9)

    def state():
        timing = scene.render.fps, scene.frame_start, scene.frame_end, scene.frame_current
        chosen = bpy.context.scene, bpy.context.object, list(bpy.context.selected_objects)
        return census(), timing, chosen, [bone.matrix.copy() for bone in mine.pose.bones]

    before = state()
    with pytest.raises(KeyError), CharacterLoader(scene) as loader:
        for character in (loader.character(path), loader.character(mine.children[0])):
            (clip,) = load(loader, [], character).values()
            assert speed(clip) == pytest.approx(WALK_M_S, rel=0.06)
        loader.figures()
        raise KeyError
    assert state() == before


def test_what_the_caller_uses_outlives_the_loader(scene):
    with CharacterLoader(scene) as loader:
        rig = duplicate(scene, loader.figures()[2])
    assert len(bpy.data.objects) == 2
    assert (len(bpy.data.scenes), len(bpy.data.meshes), len(bpy.data.armatures)) == (1, 1, 1)
    assert set(bpy.data.materials) == set(rig.children[0].data.materials)


def test_size_is_kept_in_the_scene_unless_absurd_and_baking_follows_the_units(scene):
    rig = figure(scene, "Giant")
    holder = bpy.data.objects.new("Holder", None)
    rig.parent, holder.scale, holder.rotation_euler = holder, (200, 200, 200), (0, 0, 1)
    with CharacterLoader(scene, 1.0) as loader:
        assert loader.character(holder).skeleton.height == pytest.approx(1.75)
        assert loader.character(holder, height=1.2).skeleton.height == pytest.approx(1.2)
    with CharacterLoader(scene, 100.0) as loader:
        character = loader.character(holder)
        assert character.skeleton.height == pytest.approx(3.54, abs=0.1)
        clips, warnings = finish(loader.clips([], character, 24))
        assert "has the built-in ones" in warnings[0]
        bake_clip(character, rig, clips[-1], 10, scale=0.9, units_per_metre=100)
    assert baked_error(scene, character, rig, clips[-1], 10, 0.9, 100) < 0.001


@pytest.mark.parametrize("override", [False, True])
def test_a_linked_character_is_read_and_a_copy_of_it_is_baked(scene, tmp_path, override):
    animate(scene, figure(scene, "Ann"))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "cast.blend"), copy=True)
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    with bpy.data.libraries.load(str(tmp_path / "cast.blend"), link=True) as (inside, wanted):
        wanted.objects = inside.objects
    for obj in wanted.objects:
        scene.collection.objects.link(obj)
    rig = bpy.data.objects["Ann"]
    if override:
        rig = rig.override_hierarchy_create(scene, scene.view_layers[0], do_fully_editable=True)
    with CharacterLoader(scene) as loader:
        character = loader.character(rig)
        assert character.meshes
        clip = load(loader, [], character)["walk"]
        assert walks_well(character.skeleton, clip)
        copy = duplicate(scene, character)
        bake_clip(character, copy, clip, 1)
    assert baked_error(scene, character, copy, clip) < 0.001


@pytest.mark.once
def test_the_real_blender_loads_and_bakes_with_its_window_open(scene, tmp_path):
    take = slice_clip(generated("walk", 120.0, laps=4), slice(0, 400))
    walk = write_bvh(tmp_path / "take.bvh", take)
    animate(scene, figure(scene, "Ann", mixamo))
    export(scene, tmp_path / "ann.fbx")
    paths = [str(real_blender.CHECKOUT), str(real_blender.CHECKOUT / "tests" / "support")]
    done = real_blender.find(tmp_path).python(
        f"""
        import sys
        sys.path[:0] = {paths}
        from pathlib import Path
        from clip_rigs import *

        def session():
            scene = bpy.context.scene
            bpy.context.view_layer.objects.active = mine = figure(scene, "Mine")
            bpy.ops.object.mode_set(mode="POSE")
            before = census()
            with CharacterLoader(scene) as loader:
                loader.figures(1)
                ann = loader.character(Path({str(tmp_path / "ann.fbx")!r}))
                clips = load(loader, [Path({str(walk)!r})], ann) | load(loader, [], ann)
                assert all(walks_well(ann.skeleton, clip) for clip in clips.values())
            assert census() == before
            assert (bpy.context.scene, bpy.context.object, mine.mode) == (scene, mine, "POSE")
            with CharacterLoader(scene) as loader:
                character = loader.character(mine)
                clip = load(loader, ["run"], character)["run"]
                bake_clip(character, mine, clip, 1)
            assert baked_error(scene, character, mine, clip) < 0.001
            print("all is well")

        bpy.app.timers.register(session, first_interval=0.2)
        bpy.app.timers.register(lambda: bpy.ops.wm.quit_blender() and None, first_interval=0.5)
        """,
        window=True,
    )
    assert "all is well" in done.stdout, done.stdout + done.stderr
