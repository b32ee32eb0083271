"""Stories with real characters, captures and sets."""

import tomllib

import numpy as np
import pytest
import reference
from staged import EXAMPLES, Played, do, gap, inventory, skin, story

from autodirector import api


def data(name):
    return str(reference.shared() / "data" / name)


def woman():
    return data("characters/quaternius_woman_casual.gltf")


def test_the_duel_is_recast_with_one_line_for_each_role(scene):
    text, empty = (EXAMPLES / "duel.story.toml").read_text(), inventory()
    for role, path in (("Mara", woman()), ("Rook", data("characters/quaternius_man_casual.fbx"))):
        text = text.replace(f"[actors.{role}]", f"[actors.{role}]\ncharacter = '{path}'")
    staged = api.stage_story(scene, text)
    assert not staged.warnings
    assert len(staged.actions) == len(tomllib.loads(text)["action"])
    for blow in ("combination", "kick", "hit"):
        assert gap("Mara", "Rook", staged.moments[f"{blow}.contact"]) < 0.01
    assert skin("Rook", staged.frames[-1])[:, 2].max() < 0.6
    for frame in range(1, staged.moments["hit"], 20):
        assert skin("Mara", frame)[:, 2].min() == pytest.approx(0, abs=0.02)
    api.clear_story(scene)
    assert inventory() == empty


def test_a_role_plays_its_own_clips_and_a_capture(scene):
    clips = {
        "idle": "Idle_Neutral",
        "walk": "Walk",
        "strike": {"source": "Punch_Right", "indices": {"contact": 0.3}},
    }
    actors = {
        "Anna": {"character": woman(), "clips": clips, "at": [-4, 0]},
        "Ben": {"at": [1.5, 0], "facing": "Anna"},
    }
    hop = {"hop": {"source": data("mocap/16_01_jump.bvh"), "trim": [0.3, 2.4]}}
    actions = do("animate", "Ben", clip="hop"), do("strike", target="Ben", name="hit")
    staged = api.stage_story(scene, story(*actions, actors=actors, clips=hop))
    assert not staged.warnings
    assert gap("Anna", "Ben", staged.moments["hit.contact"]) < 0.01
    played = Played(staged)
    assert played.soles("Ben")[: staged.actions[0].end, ..., 2].min(axis=(1, 2)).max() > 0.1
    assert played.slide("Ben").mean() < 0.005


def test_a_fox_walks_with_its_own_clips_and_cannot_wave(scene):
    actors = {"Anna": {"character": data("characters/fox.glb"), "at": [0, 0]}}
    staged = api.stage_story(scene, story(do("walk_to", to=[3, 0]), actors=actors))
    assert Played(staged).at("Anna", staged.frames[-1])[0] == pytest.approx(3, abs=0.3)
    with pytest.raises(api.UserError, match="not a humanoid, and has no clip for 'wave'"):
        api.stage_story(scene, story(do("wave"), actors=actors))


def test_a_set_and_a_prop_come_from_files(scene):
    empty = inventory()
    truck = {"model": data("sets/cesium_milk_truck.glb"), "size": 1, "at": [0, -2]}
    tables = {"set": {"file": data("sets/living_room.glb")}, "props": {"Truck": truck}}
    staged = api.stage_story(scene, story(do("drive_to", "Truck", to=[2, -3]), **tables))
    assert "Ground" not in scene.objects
    assert np.ptp(skin("Truck", 1), axis=0).max() == pytest.approx(1, abs=0.01)
    assert Played(staged).at("Truck", staged.frames[-1])[:2] == pytest.approx((2, -3), abs=0.01)
    api.clear_story(scene)
    assert inventory() == empty
