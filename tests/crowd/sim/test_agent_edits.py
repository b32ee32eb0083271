"""Edits are layers: one agent changes, and nobody else."""

import bpy
import numpy as np
import pytest
import sets
from crowds import datablocks, shown_bodies
from stands import recipe, zone
from yards import assert_walkable, flat

import autodirector
from autodirector import api
from autodirector.blender.assets.figure import add_figure
from autodirector.blender.crowd.agent_edit_layers import stored_tracks
from autodirector.blender.crowd.store import crowd_objects
from autodirector.formats.recipes import read_recipe
from autodirector.ui.crowd import panel_sync
from autodirector.ui.crowd.properties import setup

EDITS = [
    {"agent": 0, "delete": True},
    {"agent": 1, "move": [0, 20], "turn": 90},
    {"agent": 2, "delay": 24},
    {"agent": 3, "character": "Anna", "outfit": 2},
    {"agent": 4, "goal": "Kiosk", "frame": 25},
    {"agent": 5, "rig": True},
]


def street(level="instanced", seconds=3):
    scene = sets.fresh(seconds)
    sets.add("Kiosk", at=(-6, -12, 0))
    west, east = zone("West", 3, (-6, 0)), zone("East", 3, (6, 0))
    usual = {"ground": "Floor", "level": level, "characters": "Anna", "colour_variation": 0.7}
    add_figure(scene, "Anna", at=(30, 30))
    there = usual | {"name": "There", "count": 9, "area": west, "goal": east}
    return scene, there, usual | {"name": "Back", "count": 4, "area": east, "goal": west}


def bodies(scene):
    return [{b.tobytes() for b in shown_bodies(scene, f, crowd_objects(scene))} for f in (9, 35)]


@pytest.mark.parametrize("level", ["instanced", "unique", "rigs"])
def test_one_edit_changes_no_other_agent(level, tmp_path):
    scene, there, back = street(level, 1.5)
    back["colour_variation"] = 0
    api.populate(scene, recipe(there, back))
    first = before = bodies(scene)
    blocks = datablocks()
    for edit in EDITS if level == "instanced" else EDITS[1:2]:
        api.edit_agent(scene, "There", **edit)
        for old, new in zip(before, before := bodies(scene), strict=True):
            assert (len(old - new), len(new - old)) == (1, "delete" not in edit), edit
    scene = sets.reopen(sets.save(tmp_path / "edited.blend"))
    assert bodies(scene) == before
    if level == "instanced":
        api.populate(scene, api.stored_recipe(scene))  # all of it, again
    assert bodies(scene) == before
    api.populate(scene, recipe(there, back))
    assert bodies(scene) == first
    assert {k: len(v) for k, v in datablocks().items()} == {k: len(v) for k, v in blocks.items()}


def test_each_edit_does_what_it_says():
    scene, there, _ = street(seconds=6)
    (made,) = api.populate(scene, recipe(there)).groups
    result = api.populate(scene, recipe(there | {"edits": [*EDITS, {"agent": 99, "rig": True}]}))
    (edited,) = result.groups
    assert "no agent 99" in result.warnings[0] and edited.numbers.tolist() == list(range(1, 9))
    old, new = flat(made), np.insert(flat(edited), 0, 0, axis=1)
    assert np.array_equal(old[:, 5:], new[:, 5:])
    assert np.allclose(new[:, 1] - old[0, 1] - 20j, (old[:, 1] - old[0, 1]) * 1j, atol=1e-3)
    assert np.allclose(new[48:120, 2], old[24:96, 2], atol=1e-3)
    assert np.array_equal(new[:24, 4], old[:24, 4])
    assert abs(new[-1, 4] + 6 + 12j) < abs(new[24, 4] + 6 + 12j) - 3
    assert_walkable(edited.select(np.array([3])))
    (rig,) = (obj for obj in scene.objects if obj.type == "ARMATURE" and obj.name != "Anna")
    rig["mine"] = 1
    api.edit_agent(scene, "There", 7, delete=True)
    assert rig["mine"] == 1
    assert api.clear_crowd(scene, ["There"]) == 1 and not crowd_objects(scene)


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ([{"delete": True}], "'agent' is missing"),
        ([{"agent": 1, "mve": [1, 1]}], "Did you mean 'move'"),
        ([{"agent": 1, "move": 3}], r"\[x, y\]"),
        ([{"agent": 1, "rig": True}] * 2, "two rows"),
        ([{"agent": 1, "goal": "Kiosc"}], "Did you mean 'Kiosk'"),
        ([{"agent": 1, "character": "Ana"}], "Did you mean 'Anna'"),
    ],
)
def test_a_bad_edit_is_refused_and_nothing_is_written(edits, cause):
    scene, there, _ = street(seconds=0.2)
    with pytest.raises(api.UserError, match=cause):
        api.populate(scene, recipe(there | {"edits": edits}))
    assert not crowd_objects(scene)


def test_the_panel_picks_edits_renames_and_saves(tmp_path):
    autodirector.register()
    try:
        ops = bpy.ops.autodirector
        scene, there, _ = street(seconds=1)
        (made,) = api.populate(scene, recipe(there)).groups
        scene.frame_set(12)
        ops.pick_agent(origin=made.places[11, 6] + (0, 0, 9), direction=(0, 0, -1))
        group = setup(scene).groups[0]
        assert group.edits[0].agent == 6 and not panel_sync.is_changed(group)
        for spot in ((3, 9, 0), (4, 11, 0)):
            scene.cursor.location = spot
            ops.edit_agent(change="move")
            assert np.allclose(stored_tracks(scene, "There").places[11, 6], spot, atol=0.01)
        assert not panel_sync.is_changed(group)
        group.name = "Here"
        assert api.agent_at(scene, (4, 20, 1), (0, -1, 0)) == ("Here", 6)
        ops.save_recipe(filepath=str(tmp_path / "r.toml"))
        assert read_recipe(tmp_path / "r.toml").groups[0].edits[0].agent == 6
        ops.edit_agent(change="reset")
        assert np.array_equal(stored_tracks(scene, "Here").places, made.places)
    finally:
        autodirector.unregister()
