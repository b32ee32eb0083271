"""The documents and the .blend of each release open whole, play, and can be worked on."""

import csv
import json
import re
import shutil
import subprocess
import sys
import tomllib
from dataclasses import asdict
from pathlib import Path

import bpy
import numpy as np
import pytest
import screens
import sets
import surface
import zstandard
from real_blender import CHECKOUT

from autodirector import api, cli
from autodirector.batch.results import read_result
from autodirector.blender.compat import strips_of
from autodirector.blender.records.camera_edits import camera_fingerprint
from autodirector.blender.records.film import has_solved_framing, read_film_record
from autodirector.blender.records.sidebar_choices import ObjectRole, read_choices
from autodirector.blender.write.sequencer.scene import sequencer_scene_of
from autodirector.formats import brains, jobs, recipes
from autodirector.formats.documents import read_document
from autodirector.formats.presets import reader
from autodirector.formats.report import write_report

pytestmark = pytest.mark.divided


@pytest.fixture(params=sorted(surface.RELEASES.iterdir()), ids=lambda folder: folder.name)
def release(request, tmp_path):
    """A copy, since its files must never change."""
    return Path(shutil.copytree(request.param, tmp_path / "release"))


@pytest.fixture(params=sorted(surface.RELEASES.glob("*/life")), ids=lambda path: path.parent.name)
def life(request, tmp_path):
    """A copy of the second .blend's folder, which releases have from 0.2.0 on."""
    return Path(shutil.copytree(request.param, tmp_path / "life"))


@pytest.fixture
def film(release):
    return sets.reopen(release / "film.blend")


def read(path):
    text = path.read_text(encoding="utf-8")
    return tomllib.loads(text) if path.suffix == ".toml" else json.loads(text)


def assert_holds(whole, part, where="top"):
    """Tables may have gained keys."""
    if isinstance(part, dict):
        for key, value in part.items():
            assert key in whole, f"{where}.{key}"
            assert_holds(whole[key], value, f"{where}.{key}")
    elif isinstance(part, list):
        assert len(whole) == len(part), where
        for number, pair in enumerate(zip(whole, part, strict=True)):
            assert_holds(*pair, f"{where}[{number}]")
    else:
        assert whole == (pytest.approx(part) if isinstance(part, float) else part), where


def test_every_format_has_a_fixture(release, film):
    documents = [read(path) for ending in ("toml", "json") for path in release.glob(f"*.{ending}")]
    kinds = {each.get("kind") for each in documents}
    kinds |= {kind for kind, _, key, _ in surface.RECORDS if key in film}
    promised = (path.split(" > ") for path in surface.promised_by(release))
    assert kinds >= {path[1] for path in promised if path[0] == "format"}


def test_no_fixture_holds_a_path_of_the_machine_that_made_it(release):
    for path in release.rglob("*.*"):
        with (zstandard.open if path.suffix == ".blend" else open)(path, "rb") as file:
            found = re.findall(rb"(?:tests.releases|/(?:home|root|tmp|Users))/[ -~]*", file.read())
        assert not found, path.name


def test_the_preset_opens_whole(release):
    written, style = read(release / "preset.toml"), reader.load_preset(release / "preset.toml")
    assert style.description == written["description"]
    assert_holds(style.settings, written["settings"] | {"closeness": 0.75})  # that of its base
    assert_holds(style.interest, written["interest"])
    assert_holds(vars(style.setups["hero"]), written["shot"]["hero"])
    assert_holds(vars(style.meanings["unease"]), written["meaning"]["unease"])
    (pattern,) = (each for each in style.patterns if each.name == "loitering")
    assert (pattern.phrase, pattern.meaning, pattern.chance) == ("loiters", "unease", 0.5)
    assert [step.seconds for step in (*pattern.steps, pattern.expect)] == [20, 10, 2]
    assert_holds(json.loads(style.record), {key: written[key] for key in ("idiom", "director")})


def test_the_recipe_and_the_brain_open_whole(release):
    written = read(release / "recipe.toml")
    assert_holds(recipes.recipe_to_tables(recipes.read_recipe(release / "recipe.toml")), written)
    brain = brains.load_brain(release / "brain.toml")
    assert (brain.description, list(brain.needs)) == ("Cheer at the goal", ["goal"])
    assert brain.acts == {"cheer", "go_to_goal"}


def test_the_plan_opens_whole_in_each_form(release):
    plan = api.read_plan(release / "plan.toml")
    assert api.read_plan(release / "plan.json") == plan
    opening, reply, again = plan.shots
    first, then = opening.fragments
    written = read(release / "plan.toml")["shot"]
    assert_holds(vars(first), written[0]["fragment"][0])
    moves = {api.Movement("dolly", "with", "Anna"), api.Movement("crane", "to", 1.5)}
    assert (set(then.movements), opening.note, opening.end) == (moves, "Anna comes in", 2)
    assert_holds(vars(reply.fragments[0]) | vars(reply), written[1])
    assert_holds(asdict(again.fragments[0]) | vars(again), written[2])

    (shot,) = api.read_plan(release / "plan.xml").shots
    told = {"duration": 1.5, "lens_mm": 35, "fstop": 4, "focus": "Anna", "handheld": 0.25}
    told |= {"angle": "low", "direction": "front"}
    assert_holds(vars(fragment := shot.fragments[0]), told)
    assert (shot.start, fragment.cast) == (0.5, ("Anna",))
    assert (fragment.size or fragment.framings[0].size) == "medium"
    assert list(fragment.movements) == [api.Movement("dolly", "with", "Anna")]


def test_the_job_opens_whole_and_its_records_keep_their_keys(release, tmp_path):
    job = jobs.load_job(read_document(release / "job.toml"), release, faults := [])
    written = read(release / "job.toml")
    others = {"kind", "version", "description", "exclude", "scene"}
    told = {key: written[key] for key in written.keys() - others}
    told |= {"presets": ["action", str(release / "preset.toml")], "seeds": [1, 2]}
    assert_holds(job.defaults, told | {key: release / told[key] for key in ("recipe", "plan")})
    (entry,) = job.entries
    assert (faults, job.exclude, entry.name) == ([], ("*_old.blend",), "quarrel")
    assert_holds(entry.values, {"seeds": [7], "steps": ["direct", "check", "export"]})

    api.gather_batch(release / "job.toml", tmp_path / "night")
    now, was = read(tmp_path / "night" / "summary.json"), read(release / "summary.json")
    assert now.keys() >= was.keys() and now["tasks"][0].keys() >= was["tasks"][0].keys()
    assert now["tasks"][0]["name"] == was["tasks"][0]["name"]
    result = {"kind": "result", "version": 1} | asdict(read_result(release))
    assert_holds(result, read(release / "result.json"))


@pytest.mark.smoke
def test_a_folder_of_frames_is_rendered_on(release, film):
    assert api.render(film, release, (1, 1)).new == 1


def test_the_story_opens_whole_and_stages_as_it_did(release, film):
    was = api.stored_story(film)
    assert (was.title, was.roles, was.frames) == ("Quarrel", ("Ben", "Anna", "Ball"), range(1, 145))
    assert [each.id for each in was.actions] == ["hello", "arrive", "hit", "lob"]
    assert (was.moments["arrive"], was.moments["arrive.end"]) == (7, 55)
    api.clear(film)  # or its 9:16 version would keep the old staging
    for name in ("story.toml", "story.json"):
        now = api.stage_story(film, release / name)
        assert (now.title, now.roles, now.frames) == (was.title, was.roles, was.frames)
        assert now.places == was.places and not now.warnings
        assert now.moments == pytest.approx(was.moments, abs=6)  # the acting may improve
        assert not [obj.name for obj in bpy.data.objects if obj.name.endswith(".001")]


@pytest.mark.smoke
def test_the_blend_holds_the_film_that_was_reported(release, film, tmp_path):
    assert_holds(json.loads(write_report(api.stored_film(film))), read(release / "report.json"))
    api.export(film, tmp_path / "cuts.csv")
    now, was = (
        list(csv.DictReader((folder / "cuts.csv").read_text(encoding="utf-8-sig").splitlines()))
        for folder in (tmp_path, release)
    )
    assert_holds(now, was)
    strips = [strip for strip in strips_of(sequencer_scene_of(film)) if strip.type == "SCENE"]
    assert [strip.scene_camera.name for strip in strips] == [row["camera"] for row in was]
    # A fingerprint that came out differently would pass every camera off as edited.
    shots, record = api.shots(film), read_film_record(film)
    assert [shot.kept for shot in shots] == [False] * (len(shots) - 2) + [True, True]
    as_made = [has_solved_framing(record, film.objects[shot.camera]) for shot in shots]
    assert as_made == [True] * (len(shots) - 1) + [False]
    tall = api.shots(bpy.data.scenes["Scene 9x16"])
    assert [(s.start, s.camera) for s in tall] == [(s.start, f"{s.camera}_9x16") for s in shots]


def test_the_panels_show_what_was_chosen(release):
    with surface.add_on():
        film = sets.reopen(release / "film.blend")
        chosen, crowd = film.autodirector, film.autodirector_crowd_setup
        assert (chosen.preset, chosen.preset_file) == ("FILE", "//preset.toml")
        assert (chosen.seed, chosen.closeness, chosen.pace) == (3, 0.625, pytest.approx(0.6))
        assert (chosen.story_file, chosen.plan_text) == ("//story.toml", "Shots")
        assert film.autodirector_preset.interest_jump == 4.5
        assert {obj.name: role for obj, role in read_choices(film).roles.items()} == {
            "Pane": ObjectRole("see_through"),
            "Anna": ObjectRole("auto", 2, ((10, 30, 3),)),
        }
        chosen.preset = "action"
        assert chosen.pace == 0.875

        written = read(release / "recipe.toml")
        assert_holds(api.stored_recipe(film)["group"], written["group"])
        fans, passers = crowd.groups
        assert (fans.count, fans.layout, fans.face.name) == (5, "grid", "Anna")
        assert (fans.cues[0].do, fans.edits[1].turn) == ("cheer", 20)
        assert (passers.behaviour, passers.level, crowd.limit_gb) == ("cross", "unique", 6)
        # Only the panel's own properties hold this: it cannot be filled in from a record.
        assert (crowd.joins[0].rig.name, crowd.joins[0].steps[0].name) == ("Anna", "walk")


@pytest.mark.smoke
def test_the_blend_can_be_worked_on_and_cleared(film, tmp_path):
    def kept():
        cameras = [film.objects[shot.camera] for shot in api.shots(film)[-2:]]
        return [(camera.name, camera_fingerprint(camera)) for camera in cameras]

    before = kept()
    again = api.direct(film, seed=8)
    assert (again.preset, again.warnings, len(again.replays)) == ("preset", (), 1)
    assert api.step_take(film, 60).shots[1].take == 2
    assert kept() == before
    assert api.reframe(film) == bpy.data.scenes["Scene 9x16"]

    cleared = tmp_path / "cleared.blend"
    assert cli.run(["clear", str(sets.save(tmp_path / "on.blend")), "--out", str(cleared)]) == 0
    scene = sets.reopen(cleared)
    assert {obj.name for obj in bpy.data.objects} == {"Floor", "Terrace", "West", "East", "Pane"}
    assert list(bpy.data.scenes) == [scene] and not scene.timeline_markers


def test_the_crowd_can_be_edited(film):
    api.clear(film)  # an edit is refused while the 9:16 version shares the group
    fans, passers = api.edit_agent(film, "Fans", 0, delete=True).groups
    assert (fans.numbers.tolist(), len(passers)) == ([2, 3, 4], 2)


def test_a_version_follows_a_story_and_a_crowd_that_are_made_again(release, film):
    api.stage_story(film, release / "story.toml")
    fans, _ = read(release / "recipe.toml")["group"]
    fans |= {"count": 2, "edits": [], "cues": []}
    api.populate(film, {"kind": "crowd", "version": 1, "group": [fans]})
    tall = api.reframe(film)
    assert {obj.type for obj in set(tall.objects) ^ set(film.objects)} == {"CAMERA"}
    assert api.stored_recipe(tall) == api.stored_recipe(film)
    api.clear(film), api.clear_crowd(film), api.clear_story(film)
    assert {obj.name for obj in bpy.data.objects} == {"Floor", "Terrace", "West", "East", "Pane"}


def assert_plays_as_it_did(release, tmp_path, instanced, scenes):
    player = CHECKOUT / "tests" / "support" / "playback.py"
    subprocess.run([sys.executable, player, release / "film.blend", tmp_path], check=True)
    now, was = (read(folder / "played.json") for folder in (tmp_path, release))
    assert now.keys() == was.keys()
    assert {key.split()[-2] for key in was} >= {"camera", "bones"}
    assert any(f", instances {instanced}" in key for key in was)
    for key in was:
        assert now[key] == pytest.approx(was[key], abs=1e-3), key
    pictures = list(release.glob("*.png"))
    assert len(pictures) == scenes
    for picture in pictures:
        new, old = screens.read(tmp_path / picture.name), screens.read(picture)
        assert old.std() > 0.03
        assert (np.abs(new - old).max(axis=2) > 0.04).mean() < 0.005, picture.name


def test_the_blend_plays_as_it_did_on_4_5_with_no_add_on(release, tmp_path):
    # Both shapes of screen, by their markers and in the sequencer.
    assert_plays_as_it_did(release, tmp_path, "Fans", scenes=4)


def test_streams_battles_riders_and_decks_play_as_they_did(life, tmp_path):
    assert_plays_as_it_did(life, tmp_path, "Stream", scenes=1)


def test_their_documents_open_whole(life):
    recipe = recipes.read_recipe(life / "recipe.toml")
    assert_holds(recipes.recipe_to_tables(recipe), read(life / "recipe.toml"))
    plan, (noted, _) = api.read_plan(life / "plan.toml"), read(life / "plan.toml")["shot"]
    assert_holds(vars(plan.shots[0].fragments[0]) | vars(plan.shots[0]), noted)
    assert plan.shots[1].fragments[0].action and list(plan.notes.values["hide"]) == ["Ball@1-24"]
    job = jobs.load_job(read_document(life / "job.toml"), life, faults := [])
    assert not faults and job.defaults["subtitles"] == life / "lines.srt"


def test_lines_notes_and_stand_ins_outlast_directing_again(life):
    with surface.add_on():
        film, written = sets.reopen(life / "film.blend"), read(life / "recipe.toml")["group"]
        assert_holds(json.loads(write_report(api.stored_film(film))), read(life / "report.json"))
        assert_holds(api.stored_recipe(film)["group"], written)
        assert [each.name for each in film.autodirector_crowd_setup.groups] == [
            each["name"] for each in written
        ]
        again = api.direct(film, seed=8)
    lines = [(each.objects[0], each.said) for each in again.events if each.said]
    assert lines == [("Ben", "Hello there."), ("Anna", "Take that!")]  # the second was corrected
    assert "Ben@1-12" in again.settings["hide"] and (25, 60) in [
        (s.start, s.end) for s in again.shots
    ]
    assert not [each for each in again.warnings if "out of date" in each or "(kept)" in each]
    assert film.objects["Card"].constraints[0].target.name != "Mine"
    api.clear(film)
    assert film.objects["Card"].constraints[0].target.name == "Mine"


@pytest.mark.parametrize("name", ["react", "go_past", "thing", "racing", "reaction", "at_climax"])
def test_a_pattern_keeps_a_name_that_was_free_when_it_was_stored(name, tmp_path):
    text = f'kind = "preset"\nversion = 1\n[pattern.{name}]\nsteps = [{{ state = "fast" }}]\n'
    (tmp_path / "own.toml").write_text(text)
    assert name in [each.name for each in reader.load_preset(tmp_path / "own.toml").patterns]
