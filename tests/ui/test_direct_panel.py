"""The Direct panel's properties, with no window."""

import json

import bpy
import pytest
import reference
import sets

import autodirector
from autodirector import api
from autodirector.formats.presets import reader
from autodirector.model.settings import resolve_settings
from autodirector.ui.preset_menu import stashed_changes
from autodirector.ui.presets.properties import fields
from autodirector.ui.sidebar_properties import sidebar

PRESET = 'kind = "preset"\nversion = 1\n[settings]\npace = 0.125\n'


@pytest.fixture(scope="module", autouse=True)
def add_on():
    autodirector.register()
    yield
    autodirector.unregister()


@pytest.fixture
def race(scene):
    """Three boxes that move, far apart, and one that does not."""
    scene.frame_end = 96
    bpy.ops.mesh.primitive_plane_add(size=80)
    for number, name in enumerate(("Hare", "Tortoise", "Fly", "Judge")):
        bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 9 * number, 0.5))
        obj = bpy.context.object
        obj.name = name
        for frame in (1, 96) if name != "Judge" else ():
            obj.location.x = frame / 16
            obj.keyframe_insert("location", frame=frame)
    return scene


def settings_of(preset):
    return resolve_settings((preset, reader.load_preset(preset).settings))


def choose(name, **values):
    bpy.context.view_layer.objects.active = bpy.data.objects[name]
    for key, value in values.items():
        setattr(sidebar(bpy.context.scene), key, value)
    return sidebar(bpy.context.scene)


def test_sliders_follow_the_preset_until_touched(scene):
    chosen = sidebar(scene)
    for preset in ("action", "dialogue"):
        chosen.preset = preset
        assert chosen.pace == pytest.approx(settings_of(preset).pace)
    chosen.pace, chosen.seed = 0.9, 5
    assert chosen.pace == pytest.approx(0.9)
    assert chosen.closeness == pytest.approx(settings_of("dialogue").closeness)
    chosen.preset = "action"
    assert (chosen.pace, chosen.seed) == (pytest.approx(settings_of("action").pace), 5)


def test_a_preset_file_beside_the_blend(race, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "race.blend"))
    chosen = sidebar(race)
    chosen.preset = "FILE"
    chosen.preset_file = "//mine.toml"
    with pytest.raises(RuntimeError, match=r"mine\.toml"):
        bpy.ops.autodirector.direct()
    (tmp_path / "mine.toml").write_text(PRESET)
    assert (chosen.preset, chosen.pace) == ("FILE", 0.125)
    assert bpy.ops.autodirector.direct() == {"FINISHED"}


def test_a_weight_reaches_the_director(race):
    def frames_of(name):
        return sum(s.end - s.start + 1 for s in api.direct(race).shots if s.subjects == (name,))

    choose("Tortoise", weight=10)
    choose("Hare", weight=0.1)
    favoured = frames_of("Tortoise")
    choose("Tortoise", weight=0.1)
    choose("Hare", weight=10)
    assert favoured > frames_of("Tortoise")


def test_choices_survive_saving_and_renaming_and_need_no_add_on(race, tmp_path):
    choose("Fly", role="ignore")
    choose("Judge", role="actor")
    choose("Tortoise", weight=4, preset="action", seed=3, pace=0.8)
    bpy.data.objects["Fly"].name = "Gnat"
    blend = tmp_path / "race.blend"
    bpy.ops.wm.save_as_mainfile(filepath=str(blend))
    bpy.ops.wm.open_mainfile(filepath=str(blend))
    assert (choose("Gnat").role, choose("Tortoise").weight) == ("ignore", 4)

    bpy.ops.autodirector.direct()
    film = api.stored_film()
    assert sorted(film.actors) == ["Hare", "Judge", "Tortoise"]
    report = tmp_path / "film.json"
    reference.command("direct", blend, "--out", tmp_path / "film.blend", "--report", report)
    shots = json.loads(report.read_text())["shots"]
    assert [(s["start"], s["subjects"]) for s in shots] == [
        (shot.start, list(shot.subjects)) for shot in film.shots
    ]
    bpy.ops.autodirector.clear()
    assert not bpy.context.scene.timeline_markers


def test_the_version_button_needs_an_edit_and_makes_a_tall_scene(race):
    assert not bpy.ops.autodirector.reframe.poll()
    race.frame_end = 36
    bpy.ops.autodirector.direct()
    assert bpy.ops.autodirector.reframe() == {"FINISHED"}
    tall = bpy.data.scenes["Scene 9x16"]
    assert (tall.render.resolution_x, tall.render.resolution_y) == (1080, 1920)
    assert [s.camera for s in api.shots(tall)] == [f"{s.camera}_9x16" for s in api.shots(race)]
    with pytest.raises(RuntimeError, match="as in 9:16"):
        bpy.ops.autodirector.reframe(aspect="tall")


def test_unsaved_changes_wait_with_their_preset(scene, tmp_path):
    chosen = sidebar(scene)
    chosen.preset, chosen.pace, fields(scene).interest_jump = "dialogue", 0.875, 4.5
    chosen.preset, chosen.seed = "action", 5
    assert chosen.pace != 0.875 and fields(scene).interest_jump != 4.5
    scene = sets.reopen(sets.save(tmp_path / "left.blend"))
    assert list(stashed_changes(scene)) == ["dialogue"]
    (chosen := sidebar(scene)).preset = "dialogue"
    assert (chosen.pace, chosen.seed, fields(scene).interest_jump) == (0.875, 5, 4.5)
    bpy.ops.autodirector.revert_preset()
    chosen.preset = "action"
    assert not stashed_changes(scene)


def test_a_script_replaces_a_file_only_if_it_says_so(scene, tmp_path):
    sets.own_camera("Mine", 1)
    (file := tmp_path / "cuts.csv").write_text("mine")
    with pytest.raises(RuntimeError, match="check_existing=False"):
        bpy.ops.autodirector.export_edit(filepath=str(file))
    assert file.read_text() == "mine"
    bpy.ops.autodirector.export_edit(filepath=str(file), check_existing=False)
    assert "Mine" in file.read_text(encoding="utf-8")


def registered(kind):
    found = [kind]
    for cls in found:
        found += cls.__subclasses__()
    return [cls for cls in found if cls.__module__.startswith("autodirector") and cls.is_registered]


def test_every_button_and_property_has_a_tooltip():
    operators = bpy.ops.autodirector
    types = [getattr(operators, name).get_rna_type() for name in dir(operators)]
    assert len(types) > 30 and all(each.description for each in types)
    types += [cls.bl_rna for cls in registered(bpy.types.PropertyGroup)]
    bare = [
        (each.identifier, prop.identifier)
        for each in types
        for prop in each.properties
        if prop.is_runtime and not prop.description and not prop.is_hidden
    ]
    assert not bare


def test_the_first_screen_is_a_preset_and_a_button():
    bpy.ops.wm.read_homefile(use_empty=True)
    panels = registered(bpy.types.Panel)
    tops = [
        panel
        for panel in panels
        if getattr(panel, "bl_parent_id", "") in ("", "AUTODIRECTOR_PT_direct")
    ]
    shown = {}
    for page in ("STORY", "CROWD", "FILM"):
        bpy.context.window_manager.autodirector_page = page
        own = [p for p in tops if hasattr(p, "page") and not hasattr(p, "bl_parent_id")]
        shown[page] = {panel.bl_label for panel in own if panel.poll(bpy.context)}
    assert shown == {
        "FILM": {"Direct", "Events", "Check", "Preview and Export"},  # there are no shots at first
        "CROWD": {"Crowd", "Join Clips"},
        "STORY": {"Story"},
    }
    film = [panel for panel in tops if getattr(panel, "page", "") == "FILM"]
    opened = {p.bl_label for p in film if "DEFAULT_CLOSED" not in getattr(p, "bl_options", ())}
    assert opened == {"Direct", "Shots"}
    assert len(film) == 6
