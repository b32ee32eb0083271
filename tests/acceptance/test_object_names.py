"""Any name that Blender allows works in settings, the sidebar, plans, stories and recipes."""

import csv
import json

import pytest
import sets

from autodirector import api, cli
from autodirector.blender.assets.figure import add_figure
from autodirector.blender.records.sidebar_choices import Choices, ObjectRole, write_choices
from autodirector.core.names import NameMatcher
from autodirector.formats.tracks_csv import write_tracks
from autodirector.model.settings import match_object_names, read_timed_weight, resolve_settings

NFC, NFD = "Zo\u00eb", "Zoe\u0308"
ODD = ["Smith, John", "a@1-2*3", "v1.2", 'Tom "T" O\'Neil', " Ben", "Ben ", "Ben", NFC, NFD, "a=b"]


def settings_of(known, **layer):
    return resolve_settings(("Test", match_object_names(layer, NameMatcher(known))))


@pytest.mark.parametrize("name", ODD)
def test_a_name_in_each_kind_of_setting(name):
    for names, spells in ((name, f"{name}@1-9*2"), ([name], [f"{name}@1-9*2"])):
        read = settings_of(ODD, subjects=names, matters=spells, **{f"weights.{name}": 2})
        assert (read.subjects, read.weights) == ((name,), {name: 2})
        assert [*map(read_timed_weight, read.matters)] == [(name, 1, 9, 2)]


def test_lists_in_text():
    known = ["Smith, John", "Smith", "Anna", " Anna", NFD]
    read = settings_of(
        known,
        subjects=f"Smith, John, Anna,{NFC} , Smith,",
        matters=f"Smith, John@1-5, {NFC} @ 2-3*0.5,Anna@4-4,",
    )
    assert read.subjects == ("Smith, John", "Anna", NFD, "Smith")
    assert [read_timed_weight(spell)[0] for spell in read.matters] == ["Smith, John", NFD, "Anna"]


def balls(*names):
    scene = sets.fresh(1.5)
    for number, name in enumerate(names):
        sets.thrown(name, (0, 3 * number, 0.2), (2, 0, 3), at_s=0.2)
    return scene


def filmed(film):
    return {name for shot in film.shots for name in shot.subjects}


@pytest.mark.parametrize(
    "names", [("Smith, John", "Smith"), (NFD, NFC), (NFC, NFD), ("DC", "AC/DC"), ("Ben ", "Ben")]
)
def test_the_sidebar_a_preset_and_the_exported_plan_tell_two_names_apart(tmp_path, names):
    scene, name = balls(*names), names[0]
    write_choices(scene, Choices(roles={scene.objects[name]: ObjectRole("actor", 2, ((1, 9, 4),))}))
    (preset := tmp_path / "one.toml").write_text(
        f'kind = "preset"\nversion = 1\nsettings.subjects = "{name}"', "utf-8"
    )
    film = api.direct(scene, preset)
    assert filmed(film) == {name}
    assert [read_timed_weight(spell)[0] for spell in film.settings["matters"]] == [name]
    api.export(scene, tmp_path / "plan.toml")
    assert filmed(api.direct(balls(*names), plan=tmp_path / "plan.toml")) == {name}


@pytest.mark.parametrize(("named", "written"), [(NFC, NFD), (NFD, NFC)])
def test_a_plan_finds_objects_and_markers_however_an_accent_is_encoded(named, written):
    scene = balls(named, "Other")
    scene.timeline_markers.new(f"{named}, take-2", frame=13)
    shot = {"start": f"{written}, take-2 - 0.5", "end": f"{written}, take-2", "subjects": written}
    text = json.dumps({"kind": "plan", "version": 1, "shot": [shot]}, ensure_ascii=False)
    film = api.direct(scene, plan=text, min_shot_s=0.3)
    assert (film.shots[0].start, film.shots[0].end, film.shots[0].subjects) == (1, 12, (named,))


@pytest.mark.parametrize(("rigs", "written"), [([NFC], NFD), ([NFD], NFC), ([NFD, NFC], NFD)])
def test_a_story_casts_the_object_that_it_names(tmp_path, rigs, written):
    scene = sets.fresh(0.5)
    for number, name in enumerate(rigs):
        add_figure(scene, name, at=(2 + 3 * number, 0))
    (story := tmp_path / "story.toml").write_text(
        f'kind = "story"\nversion = 1\nduration = 0.5\nactors."Smith, J." = "{written}"', "utf-8"
    )
    api.stage_story(scene, story)
    rig = scene.objects["Smith, J."]
    assert (rig.matrix_world @ rig.pose.bones[0].head).x == pytest.approx(2, abs=0.2)


def test_a_groups_name_is_no_formula_in_its_tracks(tmp_path):
    group = {"name": "=SUM(1,2) 5%", "count": 1, "ground": "Floor", "clips": ["idle"]}
    crowd = api.populate(sets.fresh(0.2), {"kind": "crowd", "version": 1, "group": [group]})
    write_tracks(tmp_path / "t.csv", crowd.groups, crowd.frames, 1)
    with (tmp_path / "t.csv").open(newline="") as file:
        assert {row["group"] for row in csv.DictReader(file)} == {"'=SUM(1,2) 5%"}


@pytest.mark.parametrize(("named", "written"), [(NFC, NFD), (NFD, NFC), (NFD, NFD)])
def test_a_recipe_finds_its_objects_and_groups(tmp_path, named, written):
    scene, recipe = sets.fresh(0.2), tmp_path / "crowd.toml"
    scene.objects["Floor"].name = named
    for name in (named, written):
        group = f'name = "{name}, 2"\ncount = 1\nground = "{written}"\nclips = ["idle"]'
        recipe.write_text(f'kind = "crowd"\nversion = 1\n[[group]]\n{group}', "utf-8")
        crowd = api.populate(scene, recipe, f"{written}, 2")
        assert [tracks.group for tracks in crowd.groups] == [f"{named}, 2"]


def test_names_on_the_command_line(tmp_path):
    balls("a=b, c", " Ben", "Ben")
    source, out = sets.save(tmp_path / "shot.blend"), tmp_path / "film.blend"
    given = ["weights.a=b, c=2", "matters=a=b, c@1-5,Ben@2-6", "subjects= Ben,a=b, c"]
    assert cli.run(["direct", str(source), "--out", str(out), *(f"--set={s}" for s in given)]) == 0
    scene = sets.reopen(out)
    read = api.stored_film(scene).settings
    assert (read["weights"], read["subjects"]) == ({"a=b, c": 2}, [" Ben", "a=b, c"])
    assert read["matters"] == ["a=b, c@1-5", "Ben@2-6"]
