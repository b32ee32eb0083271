"""Crowds and films that the scene has outgrown are named, and made again."""

from pathlib import Path

import bpy
import pytest
import sets

from autodirector import api, ui
from autodirector.blender.crowd.agent_edit_layers import stored_tracks
from autodirector.blender.crowd.staleness import DISTANCES, INPUTS
from autodirector.blender.crowd.store import entry_of, stored_frames

RELEASED = Path(__file__).parents[2] / "releases" / "0.1.0" / "film.blend"
WALKERS = {"name": "Walkers", "count": 4, "ground": "Floor", "area": "Start", "goal": "Goal"}
IDLERS = {"name": "Idlers", "count": 2, "ground": "Floor", "area": "Corner"}
QUICK = {"clips": ["idle", "walk"], "colour_variation": 0}


def recipe(*groups):
    return {"kind": "crowd", "version": 1, "group": [QUICK | each for each in groups]}


def zone(name, x, y):
    sheet = sets.sheet(name, *((x + a, y + b, 0) for a, b in sets.square(1)))
    sheet.hide_render = True


@pytest.fixture(scope="module")
def populated_file(tmp_path_factory):
    scene = sets.fresh(4, fps=8)
    zone("Start", -2, 0), zone("Goal", 6, 0), zone("Corner", 0, 15)
    sets.box("Post", (0, 0, 1), (0.3, 0.3, 2))
    sets.travel(sets.box("Cart", (0, -10, 0.5), (1, 1, 1)), (5, -10, 0.5))
    api.populate(scene, recipe(WALKERS, IDLERS))
    return sets.save(tmp_path_factory.mktemp("stale") / "populated.blend")


@pytest.fixture
def scene(populated_file):
    return sets.reopen(populated_file)


def said(scene):
    return {fault.camera: fault.words for fault in api.out_of_date(scene)}


def wall():
    return sets.box("Wall", (1, 0, 1), (0.1, 5, 2))


def named(name):
    return bpy.data.objects[name]


def test_what_does_not_touch_the_crowd_raises_no_alarm(scene):
    api.direct(scene)
    scene.frame_set(20)
    scene.frame_start, scene.frame_end = 5, 25
    sets.box("Far", (20, 20, 1), (2, 2, 2))
    sets.box("Canopy", (0, 0, 4), (20, 20, 0.1))
    sets.travel(named("Cart"), (0, -20, 0.5))
    named("Post").name, named("Floor").scale = "Pillar", (2, 2, 1)
    assert not said(scene)
    named("Floor").name = "Square"
    assert not said(scene)


@pytest.mark.parametrize(
    ("change", "groups", "cause"),
    [
        (lambda scene: setattr(scene, "frame_end", 40), "Walkers Idlers", "1-40"),
        (lambda scene: setattr(scene.render, "fps", 12), "Walkers Idlers", "frame rate"),
        (lambda scene: setattr(scene.unit_settings, "scale_length", 2), "Walkers Idlers", "unit"),
        (lambda _: setattr(named("Floor").location, "z", 0.2), "Walkers Idlers", "'Floor'"),
        (lambda _: wall(), "Walkers", "'Wall'"),
        (lambda _: sets.box("House", (0, 15, 3), (9, 9, 6)), "Idlers", "'House'"),
        (lambda _: bpy.data.objects.remove(named("Post")), "Walkers", "'Post'"),
        (lambda _: setattr(named("Goal").location, "y", 3), "Walkers", "'Goal'"),
        (lambda _: sets.travel(named("Cart"), (2, 0, 0.5)), "Walkers", "'Cart'"),
    ],
)
def test_the_group_and_the_cause_are_named(scene, change, groups, cause):
    change(scene)
    found = said(scene)
    assert list(found) == groups.split()
    assert all(cause in words and f"'{name}'" in words for name, words in found.items())


def test_check_names_it_and_fix_makes_only_that_group_again(scene):
    wall()
    idlers = entry_of(scene, "Idlers")["tracks"]
    (fault,) = api.check(scene).faults
    assert (fault.kind, fault.camera) == ("stale_crowd", "Walkers")
    api.fix(scene, fault)
    assert not said(scene)
    assert entry_of(scene, "Idlers")["tracks"] == idlers


def test_populate_also_makes_stale_groups_when_another_has_changed(scene):
    wall()
    assert list(api.populate(scene, recipe(WALKERS, IDLERS | {"count": 3})).asked) == [
        "Walkers",
        "Idlers",
    ]
    assert not said(scene)


def test_one_button_updates_the_crowd_and_the_film_of_a_longer_scene(scene):
    api.direct(scene)
    scene.frame_end = 48
    kinds = [fault.kind for fault in api.out_of_date(scene)]
    assert kinds == ["stale_crowd", "stale_crowd", "stale_film"]
    ui.register()
    try:
        assert bpy.ops.autodirector.update() == {"FINISHED"}
    finally:
        ui.unregister()
    assert not said(scene)
    assert stored_frames(scene, "Walkers") == range(1, 49)
    assert api.stored_film(scene).shots[-1].end == 48


def test_a_changed_brain_file_is_named(scene, tmp_path):
    brain = tmp_path / "brain.toml"
    brain.write_text(text := RELEASED.with_name("brain.toml").read_text())
    api.populate(scene, recipe(WALKERS | {"behaviour": str(brain), "threat": "Cart"}), ["Walkers"])
    brain.write_text(text)
    assert not said(scene)
    brain.write_text(f"{text}\n# changed")
    assert "brain.toml" in said(scene)["Walkers"]


def test_a_group_with_no_record_is_judged_by_its_tracks(scene):
    for name in ("Walkers", "Idlers"):
        del entry_of(scene, name)[INPUTS], entry_of(scene, name)[DISTANCES]
    assert not said(scene)
    assert stored_tracks(scene, "Walkers").places[..., 0].max() > 1
    wall()
    assert list(said(scene)) == ["Walkers"] and "'Wall'" in said(scene)["Walkers"]


def test_the_first_release_raises_no_alarm_until_its_scene_is_longer():
    sets.reopen(RELEASED)
    scene = bpy.data.scenes["Scene"]
    assert not said(scene)
    scene.frame_end += 24
    assert "stale_crowd" in {fault.kind for fault in api.out_of_date(scene)}
