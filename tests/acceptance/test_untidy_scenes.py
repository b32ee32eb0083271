"""Production scenes as they really are, filmed as a user would."""

import json

import bpy
import numpy as np
import pytest
import reference
import sets
from casts import rigify_human
from cues import Talk, Walk
from measuring import (
    assert_plays,
    camera_track,
    hides_head,
    in_frame,
    joint,
    play,
    shot_at,
    surface,
)

import autodirector
from autodirector import api
from autodirector.ui.sidebar_properties import sidebar


@pytest.mark.once
def test_the_judge_passes_the_awkward_scene(tmp_path):
    scene, film, report = reference.scene("awkward"), tmp_path / "a.blend", tmp_path / "a.json"
    reference.command("direct", scene, "--out", film, "--report", report)
    verdict = reference.run("judge_film.py", film, report, scene.with_suffix(".truth.json"))
    assert verdict.returncode == 0, verdict.stdout + verdict.stderr
    told = json.loads(report.read_text())
    assert sorted(told["actors"]) == sorted(reference.truth("awkward")["actors"])


def test_an_unbaked_soft_body_is_run_up_to_a_late_start():
    scene = sets.fresh(3)
    jelly = sets.box("Jelly", (0, 0, 30), (1, 1, 1))
    jelly.modifiers.new("Wobble", "SOFT_BODY")
    jelly.soft_body.use_goal, scene.frame_start = False, 20
    (warning,) = api.direct(scene).warnings
    assert "'Jelly' simulation is unbaked" in warning
    scene.frame_start = 1
    assert all(in_frame(scene, surface(jelly).mean(axis=0)) for at in play(scene) if at >= 20)


def test_a_background_scene_blocks_the_view():
    scene = sets.fresh(2)
    anna, wall = sets.person("Anna", [Talk(2)]), sets.box("Wall", (0, -1.2, 2), (8, 0.1, 4))
    scene.background_set = bpy.data.scenes.new("Set")
    scene.background_set.collection.objects.link(wall)
    scene.collection.objects.unlink(wall)
    api.direct(scene)
    scene.collection.objects.link(wall)  # for Blender's rays
    assert not any(hides_head(scene, anna) for _ in play(scene, 4))


def test_a_linked_actor_and_a_local_one_of_the_same_name_are_told_apart(tmp_path):
    scene = sets.fresh(1)
    rig = sets.person("Anna", [Talk(1)], (3, 0))
    bpy.data.libraries.write(library := str(tmp_path / "cast.blend"), {rig, *rig.children})
    scene = sets.fresh(1)
    sets.person("Anna", [Talk(1)])
    with bpy.data.libraries.load(library, link=True) as (inside, wanted):
        wanted.objects = inside.objects
    for obj in wanted.objects:
        scene.collection.objects.link(obj)
    assert api.analyse(scene).actors == ("Anna", "Anna [cast.blend]")
    assert api.analyse(scene, subjects="Anna [cast.blend]").actors == ("Anna [cast.blend]",)


def teleport(rig, frame, by):
    """Under a new parent, which jumps."""
    rig.parent = sets.add(f"{rig.name} beam")
    for axis, amount in enumerate(by):
        sets.key(rig.parent, "location", {frame - 1: 0, frame: amount}, axis)


def assert_calm(scene, film):
    """Within a shot no camera outruns a jogger, or swings by half the picture in a second."""
    poses = camera_track(scene)[:, :16].reshape(-1, 4, 4)
    for shot in film.shots:
        steps = np.diff(poses[shot.start - 1 : shot.end], axis=0) * 24
        assert np.linalg.norm(steps[:, :3, 3], axis=1).max() < 2.5, shot
        assert np.linalg.norm(steps[:, :3, 2], axis=1).max() < 0.5 * 36 / shot.lens_mm, shot


@pytest.mark.parametrize(
    ("cue", "frame", "by", "settings"),
    [
        (Walk([(0, -6)]), 52, (25, 0, 0), {"movement": 1}),
        (Walk([(0, -6)]), 52, (25, 0, 0), {"live": True}),
        (Talk(4), 46, (1.2, 0, 0), {"movement": 0}),
    ],
)
def test_a_teleport_is_a_cut_and_never_a_whip(cue, frame, by, settings):
    scene = sets.fresh(4)
    anna = sets.person("Anna", [cue])
    teleport(anna, frame, by)
    film = api.direct(scene, **settings)
    assert frame in [shot.start for shot in film.shots]
    assert_calm(scene, film)
    assert not any(hides_head(scene, anna) for _ in play(scene))
    assert not film.warnings


def test_a_blocking_pass_of_held_poses_is_no_string_of_teleports():
    scene = sets.fresh(4)
    anna = sets.person("Anna", [Talk(4)])
    anna.parent = sets.add("Root")
    sets.key(anna.parent, "location", {frame: frame // 10 * 0.6 for frame in range(1, 97)})
    assert not api.direct(scene).warnings
    assert not any(hides_head(scene, anna) for _ in play(scene))


def test_one_of_two_teleports_away_and_the_other_vanishes():
    scene = sets.conversation(6)
    teleport(scene.objects["Ben"], 59, (20, 10, 0))
    sets.key(scene.objects["Anna body"], "hide_render", {100: 0, 101: 1})
    film = api.direct(scene)
    assert_calm(scene, film)
    assert not film.warnings
    for frame in play(scene, 2):
        name = shot_at(film, frame).subjects[0]
        assert name.startswith("Ben") or frame <= 100
        assert in_frame(scene, joint(scene.objects[name.split()[0]], "Head", 0.5)), frame


def test_a_rigify_human_is_filmed_from_pose_mode_and_from_edit_mode(request):
    scene = sets.fresh(3, start=1001, fps=30, fps_base=1.001)
    rig, corners, bones = rigify_human(), [], []
    for bone in (bone for bone in rig.data.bones if bone.use_deform):
        least = 0.18 if "spine" in bone.name else min(bone.length, 0.08)
        half = np.abs(bone.tail_local - bone.head_local).clip(least) / 2
        middle = np.array(bone.head_local + bone.tail_local) / 2
        corners += [middle + half * (x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]
        bones.append(bone.name)
    faces = [[8 * at + i for i in face] for at in range(len(bones)) for face in sets.BOX_FACES]
    body = sets.add("Body", sets.mesh("Body", corners, faces), parent=rig)
    for at, name in enumerate(bones):
        body.vertex_groups.new(name=name).add(range(8 * at, 8 * at + 8), 1, "REPLACE")
    body.modifiers.new("Skin", "ARMATURE").object = rig
    sets.key(rig, 'pose.bones["root"].location', {1001: 0, 1090: -3}, 1)
    autodirector.register()
    request.addfinalizer(autodirector.unregister)
    sidebar(scene).max_shot_s, sidebar(scene).closeness = 2, 1

    films = []
    for mode in ("POSE", "EDIT"):
        bpy.context.view_layer.objects.active = rig
        bpy.ops.object.mode_set(mode=mode)
        assert bpy.ops.autodirector.direct() == {"FINISHED"}
        assert rig.mode == mode or mode == "EDIT"
        films.append(api.stored_film(scene))
    film = films[0]
    assert (films[1], film.actors, film.warnings) == (film, ("rig",), ())
    assert_plays(scene, film)
    facing = []
    for frame in play(scene, 5):
        head = joint(rig, "DEF-spine.006", 0.5)
        assert in_frame(scene, head), frame
        facing.append(scene.camera.matrix_world.translation.y < head.y + 0.5)
    assert np.mean(facing) > 0.7
