"""Presets as they are changed in the panel, saved, shared and recorded."""

import json
import shutil

import bpy
import pytest
import real_blender
import sets
from measuring import camera_track
from real_blender import CHECKOUT

import autodirector
from autodirector import api
from autodirector.formats.presets import reader
from autodirector.formats.presets.library import built_in, user_preset_folder
from autodirector.model.shots import MOVES
from autodirector.ui.presets.properties import edited_preset, fields
from autodirector.ui.sidebar_properties import sidebar

HEADER = 'kind = "preset"\nversion = 1\n'
COMMENTED = f"""# The house style.
{HEADER}based_on = "dialogue"  # agreed in May

[Settings]
Pace = 0.3   # slow

# Only for the lead.
[shot.hero]
size = "medium"  # to the hips
moves = [
  "dolly",  # first choice
  "hold",
]

# ---- The end ----
"""
LAYOUTS = {
    "sections": COMMENTED,
    "windows": "\ufeff" + COMMENTED.replace("\n", "\r\n"),
    "dotted": HEADER
    + 'settings.pace = 0.3  # slow\nshot.hero.size = "medium"\npattern.fight = false',
    "inline": HEADER + 'settings = { pace = 0.3 }  # slow\nshot = { hero = { size = "medium" } }',
    "scattered": HEADER
    + """[shot]
        hero = { size = "medium" }  # ours
        [[pattern.fight.steps]]
        # Any blow.
        state = "blows"
        [Shot.Full]
        angle = "low"
        [[idiom.follow.parallel]]
        shot = "hero"
    """,
}


@pytest.fixture(scope="module", autouse=True)
def add_on():
    autodirector.register()
    yield
    autodirector.unregister()


@pytest.fixture(autouse=True)
def no_presets_yet(tmp_path, monkeypatch):
    monkeypatch.setenv("BLENDER_USER_RESOURCES", str(tmp_path / "user"))
    monkeypatch.delenv("AUTODIRECTOR_PRESETS", raising=False)


def own(scene, text, name="House"):
    user_preset_folder().mkdir(parents=True, exist_ok=True)
    (file := user_preset_folder() / f"{name}.toml").write_bytes(text.encode())
    sidebar(scene).preset = name
    return file


def put(scene, **values):
    for key, value in values.items():
        setattr(fields(scene), key, value)


def tweak(scene):
    sidebar(scene).pace = 0.8
    put(scene, interest_turn=2, shot="hero", shot_size="close", shot_lens_mm=85)
    put(scene, shot_moves=[move in ("dolly", "hold", "orbit") for move in MOVES])
    put(scene, shot="wide", shot_waits=True)
    put(scene, pattern="fight", pattern_enabled=True, state_0="blows, distance < 2", seconds_0=2)
    put(scene, meaning="violence", meaning_angle="none", meaning_closer=2)
    put(scene, meaning_moves=[False] * len(MOVES))


def assert_tweaked(style):
    hero, violence = style.setups["hero"], style.meanings["violence"]
    (step,) = next(pattern for pattern in style.patterns if pattern.name == "fight").steps
    assert (style.settings["pace"], style.interest["turn"]) == (0.8, 2)
    assert (hero.size, hero.lens_mm, {*hero.moves}) == ("close", 85, {"dolly", "hold", "orbit"})
    assert style.setups["wide"].waits
    assert (step.seconds, step.checks[1].value) == (2, 2)
    assert (violence.angle, violence.moves, violence.closer) == ("", (), 2)


def comments(text):
    return {line[line.index("#") :].strip() for line in text.splitlines() if "#" in line}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_saving_and_sharing_keep_the_comments_of_any_layout(scene, tmp_path, layout):
    file, shared = own(scene, LAYOUTS[layout]), tmp_path / "shared.toml"
    tweak(scene)
    bpy.ops.autodirector.share_preset(filepath=str(shared))
    bpy.ops.autodirector.save_preset()
    assert not bpy.ops.autodirector.save_preset.poll()
    for path in (file, shared):
        assert_tweaked(reader.load_preset(path))
        assert comments(path.read_text("utf-8")) >= comments(LAYOUTS[layout])
        assert (b"\r\n" in path.read_bytes()) == (layout == "windows")
    assert json.loads(reader.load_preset(shared).record) == json.loads(
        reader.load_preset(file).record
    )
    assert "based_on" not in shared.read_text("utf-8")


def test_saving_changes_only_the_lines_that_it_must(scene):
    file = own(scene, COMMENTED)
    sidebar(scene).pace, sidebar(scene).movement, sidebar(scene).seed = 0.8, 0.25, 7
    bpy.ops.autodirector.save_preset()
    assert file.read_text() == COMMENTED.replace("0.3   # slow", "0.8   # slow\nmovement = 0.25")
    assert sidebar(scene).seed == 7


def test_a_preset_that_ships_is_saved_under_a_new_name_and_never_over(scene):
    shipped = {path: path.read_bytes() for path in built_in().values()}
    sidebar(scene).preset, sidebar(scene).pace = "action", 0.125
    assert not bpy.ops.autodirector.save_preset.poll()
    for name in ("Action", "recorded", "../up", "a:b", " "):
        with pytest.raises(RuntimeError, match="name"):
            bpy.ops.autodirector.save_preset_as(name=name)
    with pytest.raises(api.UserError, match="update replaces"):
        api.share_preset(scene, built_in()["sports"])
    bpy.ops.autodirector.save_preset_as(name="Café noir", about="Dark")
    assert (sidebar(scene).preset, sidebar(scene).pace) == ("Café noir", 0.125)
    assert api.list_presets()["Café noir"].read_text("utf-8") == (
        f'{HEADER}based_on = "action"\ndescription = "Dark"\n\n[settings]\npace = 0.125\n'
    )
    with pytest.raises(RuntimeError, match="already"):
        bpy.ops.autodirector.save_preset_as(name="CAFÉ NOIR")
    sidebar(scene).preset = "FILE"
    sidebar(scene).preset_file, sidebar(scene).pace = str(built_in()["sports"]), 0.5
    with pytest.raises(api.UserError, match="new name"):
        api.save_preset(scene)
    assert {path: path.read_bytes() for path in shipped} == shipped


def test_a_change_counts_at_once_and_a_bad_one_is_named_and_never_saved():
    scene = sets.conversation(2)
    file = own(scene, HEADER + '[idiom.main]\nshot = "wide"')
    put(scene, shot="wide", shot_lens_mm=65)
    assert {shot.lens_mm for shot in api.direct(scene).shots} == {65}
    put(scene, shot_lens_mm=0)
    assert not bpy.ops.autodirector.revert_preset.poll()
    put(scene, pattern="fight", state_0="blowz")
    assert "Did you mean 'blows'" in edited_preset(scene).fault
    before = file.read_bytes()
    for press in (bpy.ops.autodirector.save_preset, bpy.ops.autodirector.direct):
        with pytest.raises(RuntimeError, match="blowz"):
            press()
    assert file.read_bytes() == before
    bpy.ops.autodirector.revert_entry(table="pattern")
    assert not edited_preset(scene).fault


def test_a_new_pattern_is_made_from_a_copy(scene):
    own(scene, HEADER)
    put(scene, pattern="search")
    bpy.ops.autodirector.copy_entry(table="pattern", name="Pacing About")
    bpy.ops.autodirector.remove_pattern_step(number=1)
    bpy.ops.autodirector.add_pattern_step()
    put(scene, state_3="down", state_16="still", pattern_meaning="distress")
    put(scene, pattern="search", pattern_enabled=False)
    bpy.ops.autodirector.save_preset()
    patterns = {pattern.name: pattern for pattern in reader.load_preset("house").patterns}
    made = patterns["pacing_about"]
    assert [step.checks[-1].fact for step in made.steps] == ["fast", "fast", "turning", "down"]
    assert (made.meaning, made.expect.checks[0].fact) == ("distress", "still")
    assert "search" not in patterns


def test_a_tree_is_edited_in_the_text_editor(scene):
    file = own(scene, COMMENTED)
    bpy.ops.autodirector.edit_tree(tree="idiom.follow")
    (text,) = bpy.data.texts
    assert text.current_line.body == "[idiom.follow]"
    assert "# One actor: on the move" in text.as_string()
    text.from_string(text.as_string().replace('"wide"', '"hero"'))
    sidebar(scene).pace = 0.8
    bpy.ops.autodirector.save_preset()
    assert '{ shot = "hero" }' in file.read_text()
    assert "Pace = 0.8" in bpy.data.texts["House.toml"].as_string()
    assert not bpy.ops.autodirector.save_preset.poll()


def test_a_shared_file_is_added_to_the_menu(scene, tmp_path):
    (file := tmp_path / "Gift.toml").write_text(COMMENTED)
    expected = json.loads(reader.load_preset(file).record)
    bpy.ops.autodirector.add_preset(filepath=str(file))
    with pytest.raises(RuntimeError, match="exists"):
        bpy.ops.autodirector.share_preset(filepath=str(file))
    file.unlink()
    assert sidebar(scene).preset == "Gift"
    assert json.loads(reader.load_preset("gift").record) == expected


def test_the_blend_makes_the_same_film_where_the_preset_is_missing(tmp_path):
    scene = sets.conversation(4)
    base = own(scene, HEADER + '[idiom.main]\nshot = "wide"\n[shot.wide]\nlens_mm = 27', "Base")
    own(scene, HEADER + 'based_on = "base"\n[settings]\nmax_shot_s = 2')
    put(scene, shot="wide", shot_angle="low")
    film, track = api.direct(scene), camera_track(scene).tolist()
    scene = sets.reopen(sets.save(tmp_path / "film.blend"))
    for lose in (base.unlink, lambda: shutil.rmtree(user_preset_folder())):
        lose()
        again = api.direct(scene)
        assert (again.shots, camera_track(scene).tolist()) == (film.shots, track)
        assert "'House' is missing" in again.warnings[0]
        assert (sidebar(scene).preset, sidebar(scene).max_shot_s) == ("House", 2)
    with pytest.raises(api.UserError, match="Unknown preset 'Hovel'"):
        api.direct(scene, "Hovel")
    bpy.ops.autodirector.save_preset_as(name="Rescued")
    assert api.direct(scene).shots == film.shots

    film = api.direct(scene, "action", seed=5, max_shot_s=1.5)
    assert api.direct(scene, "recorded") == film
    sidebar(scene).preset = "recorded"
    assert api.direct(scene) == film


def test_every_property_of_the_editor_has_a_tooltip(scene):
    ours = [each for each in fields(scene).bl_rna.properties if each.is_runtime]
    assert len(ours) > 50
    assert all(each.description for each in ours)


@pytest.mark.once
def test_a_tweak_survives_a_reinstall_and_gives_the_same_film_elsewhere(tmp_path):
    (tmp_path / "farm").mkdir()
    desk, farm = real_blender.find(tmp_path), real_blender.find(tmp_path / "farm")
    blend, shared = tmp_path / "a.blend", tmp_path / "a.toml"
    desk.install_extension()
    desk.python(f"""
        import sys, bpy
        sys.path[:0] = {[str(CHECKOUT), str(CHECKOUT / "tests" / "support")]}
        import sets
        scene = sets.conversation(5)
        sets.save({str(blend)!r})
        scene.autodirector.preset, scene.autodirector.max_shot_s = "dialogue", 2
        scene.autodirector_preset.shot = "two_shot"
        scene.autodirector_preset.shot_lens_mm = 29
        bpy.ops.autodirector.save_preset_as(name="House")
        bpy.ops.autodirector.share_preset(filepath={str(shared)!r})
    """)
    desk.run("-c", "extension", "remove", "autodirector")
    assert not list(tmp_path.rglob("blender_manifest.toml"))
    desk.install_extension(real_blender.extension_zip())

    def film(blender, *start, preset):
        outputs = "--out", tmp_path / "film.blend", "--report", tmp_path / "film.json"
        blender.run(*start, "direct", *outputs, "--preset", preset)
        told = json.loads((tmp_path / "film.json").read_text())
        return told["shots"], told["settings"]

    shots, settings = expected = film(desk, blend, "-c", "autodirector", preset="house")
    assert settings["max_shot_s"] == 2
    assert 29 in [shot["lens_mm"] for shot in shots]
    batch = "-P", CHECKOUT / "scripts/batch.py", "--"  # with nothing installed, so no tomlkit
    assert film(farm, "-b", blend, *batch, preset=shared) == expected
    shared.unlink()
    assert (
        film(farm, "-b", (tmp_path / "film.blend").replace(blend), *batch, preset="recorded")
        == expected
    )
