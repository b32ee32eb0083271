"""Every real character and capture file in the reference material."""

import csv

import numpy as np
import pytest
from clip_rigs import (
    baked_error,
    drift,
    duplicate,
    hover,
    load,
    lowest_vertex,
    share,
    walks_well,
)
from reference import shared

from autodirector.animation.clip_editing import repeat_loop
from autodirector.animation.kinematics import world_pose
from autodirector.blender.assets.bake import bake_clip
from autodirector.blender.assets.character_loader import CharacterLoader
from autodirector.core.errors import UserError
from autodirector.core.progress import finish
from autodirector.maths.arrays import length, runs

# Words in a take's description, and a label that part of the take must then have.
EXPECTED = {
    "walk": "walk",
    "run": "run",
    "jump": "jump",
    "sit": "sit",
    "wave": "wave",
    "punch": "strike",
    "kick": "strike",
    "dive": "fall",
    "walk, 90": "turn",
}
# File, its own walk, run and idle.
HUMANOIDS = [
    ("cesium_man.glb", "Anim_0", None, None),
    ("kaykit_knight.glb", "Walking_A", "Running_A", "Idle"),
    ("*/*.gltf", "Walk_Loop", "Jog_Fwd_Loop", "Idle_Loop"),
    ("quaternius_man_casual.fbx", "Man_Walk", "Man_Run", "Man_Idle"),
    ("quaternius_robot.glb", "Robot_Walking", "Robot_Running", "Robot_Idle"),
    ("quaternius_woman_casual.gltf", "Walk", "Run", "Idle"),
    ("quaternius_woman_dress.blend", "Female_Walk", "Female_Run", "Female_Idle"),
]


def data(pattern):
    return next((shared() / "data").glob(pattern))


def test_every_character_is_covered():
    files = {path for path in data("characters").rglob("*.*") if path.suffix != ".bin"}
    names = [*(name for name, *_ in HUMANOIDS), "fox.glb", "quaternius_horse.gltf"]
    assert files == {data(f"characters/{name}") for name in names}


def test_every_take_loads_clean_and_is_labelled_as_described(scene):
    with CharacterLoader(scene) as loader:
        character = loader.character(None)
        clips, warnings = finish(loader.clips([data("mocap")], character, 24))
    with data("mocap/labels.csv").open() as file:
        described = {row["file"][:-4]: row["description"].lower() for row in csv.DictReader(file)}
    assert not warnings
    assert {clip.name for clip in clips} == set(described)
    faults = []
    for clip in clips:
        words, skeleton = described[clip.name], character.skeleton
        wanted = {label for word, label in EXPECTED.items() if word in words}
        if "dive" in words:  # which starts in mid-leap
            wanted.remove("run")
        faults += [(clip.name, label) for label in wanted if share(clip, label) < 0.08]
        positions, _ = world_pose(skeleton, clip)
        assert length(np.diff(positions, 2, axis=0)).max() * 24**2 < 220, clip.name
        assert hover(skeleton, clip) < 0.01, clip.name
        plain = " to " not in words and "dive" not in words
        if plain and words.endswith(("walk", "run", "jog", "left", "right")):
            (gait,) = wanted
            assert share(clip, gait) > 0.65, clip.name
            drags_a_foot = "zombie" in words
            assert drift(skeleton, clip) < (0.05 if drags_a_foot else 0.03), clip.name
            # Unbroken stances alternate: between two of one foot, the other lands.
            landings = sorted(
                (run.start, leg)
                for leg in (0, 1)
                for run in runs(clip.contacts[:, leg])
                if run.start
            )
            if not drags_a_foot:
                assert np.diff([leg for _, leg in landings]).all(), clip.name
        elif "walk" not in words and "run" not in words:
            assert share(clip, "walk", "run") < 0.25, clip.name
    assert not faults


@pytest.mark.parametrize(("file", "walk", "run", "idle"), HUMANOIDS)
def test_a_humanoid_plays_its_own_clips_and_capture(scene, file, walk, run, idle):
    with CharacterLoader(scene) as loader:
        character = loader.character(data(f"characters/{file}"))
        skeleton = character.skeleton
        assert 1.4 < skeleton.height < 2
        assert [skeleton.parents[leg.ankle] for leg in skeleton.legs] == [
            leg.knee for leg in skeleton.legs
        ]
        assert not [name for name in skeleton.names if "IK" in name or "Pole" in name]
        own = {
            name: label for name, label in [(walk, "walk"), (run, "run"), (idle, "idle")] if name
        }
        for name, clip in load(loader, list(own), character).items():
            assert clip.loops, name
            assert share(clip, own[name]) == 1, name
            assert drift(skeleton, repeat_loop(clip, 2)) < 0.03, name
        takes = [data(f"mocap/{name}*") for name in ("16_15", "09_02", "fair_wave")]
        walking, *others = load(loader, takes, character).values()
        assert walks_well(skeleton, walking)
        rig = duplicate(scene, character)
        for clip in (*others, walking):
            bake_clip(character, rig, clip, 1)
            assert baked_error(scene, character, rig, clip) < 0.001
    body = [mesh for mesh in rig.children if mesh.parent_type != "BONE"]  # not the swords
    for frame in range(1, 30, 3):
        scene.frame_set(frame)
        assert abs(lowest_vertex(body)) < 0.035


def test_the_fox_plays_its_own_clips_and_refuses_a_persons(scene):
    with CharacterLoader(scene) as loader:
        fox = loader.character(data("characters/fox.glb"))
        assert (len(fox.skeleton.legs), fox.skeleton.roles) == (4, {})
        assert fox.skeleton.height == pytest.approx(0.79, abs=0.02)
        clips = load(loader, [], fox)
        for name, label in (("Walk", "walk"), ("Run", "run"), ("Survey", "idle")):
            assert clips[name].loops
            assert share(clips[name], label) == 1
        assert drift(fox.skeleton, clips["Walk"]) < 0.03
        rig = duplicate(scene, fox)
        bake_clip(fox, rig, clips["Run"], 1)
        assert baked_error(scene, fox, rig, clips["Run"]) < 0.001
        with pytest.raises(UserError, match=r"'16_15_walk' is for another skeleton.*LeftUpLeg"):
            load(loader, [data("mocap/16_15*")], fox)
        with pytest.raises(UserError, match=r"'Walk' is for another skeleton.*b_Hip_01"):
            load(loader, [data("characters/fox.glb")], loader.character(None))


def test_the_horse_plays_its_own_clips_as_a_creature(scene):
    with CharacterLoader(scene) as loader:
        horse = loader.character(data("characters/quaternius_horse.gltf"))
        assert not horse.skeleton.roles
        rig = duplicate(scene, horse)
        for clip in load(loader, ["Walk", "Gallop", "Idle"], horse).values():
            assert clip.loops
            bake_clip(horse, rig, clip, 1)
            assert baked_error(scene, horse, rig, clip) < 0.001


def test_a_shaking_wrist_is_steadied(scene):
    with CharacterLoader(scene) as loader:
        figure = loader.character(None)
        file = data("mocap/07_01_walk.bvh")
        (clip,) = load(loader, [file], figure).values()
    wrists = clip.rotations[:, [figure.skeleton.roles[f"hand.{side}"] for side in "LR"]]
    assert np.degrees(2 * length(np.diff(wrists, 2, axis=0))).max() < 7
