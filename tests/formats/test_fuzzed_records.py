"""What is kept on a scene reads back equal, and if it is damaged, it is named as such."""

import json
from dataclasses import replace

import bpy
import odd_scenes
import pytest
import sets
from hypothesis import given
from hypothesis import strategies as st
from properties import mangled, names, or_refused, randoms, seeded, spoiled, words

from autodirector import api
from autodirector.blender.crowd.agents import read_crowd_agents
from autodirector.blender.records.sidebar_choices import (
    ROLE_SETTINGS,
    Choices,
    ObjectRole,
    read_choices,
    write_choices,
)
from autodirector.core.progress import finish
from autodirector.formats.report import parse_film_record, write_film_record, write_report
from autodirector.model.settings import resolve_settings
from autodirector.model.shots import SIZES, Film, Happening, Screening, Shot

frames, amounts = st.integers(-999, 999), st.floats(0.1, 99)
several = st.lists(names, max_size=2).map(tuple)
shots = st.builds(
    Shot, frames, st.just(1000), several, st.sampled_from(SIZES), words, names, lens_mm=amounts
)
points = st.tuples(amounts, amounts, amounts)
events = st.builds(
    Happening,
    *(names, frames, frames, several, names, frames),
    foreseen=st.none() | frames,
    probability=st.none() | amounts,
    path=st.lists(points, max_size=2).map(tuple),
)


@seeded(30)
@given(several, st.lists(events, max_size=2), st.lists(shots, min_size=1, max_size=2), amounts)
def test_a_film_reads_back(actors, happenings, cut, speed):
    film = Film(actors, tuple(happenings), tuple(cut), actors, "mine", {"pace": speed})
    film = replace(film, replays=film.shots[:1], screen=(Screening(len(cut), 1, 9, speed),))
    assert parse_film_record(write_film_record(film, {"0": "abc"}), "Scene") == (film, {"0": "abc"})


@seeded(20)
@given(names, st.sampled_from([*ROLE_SETTINGS]), amounts, frames, st.dictionaries(words, amounts))
def test_choices_read_back(preset, role, weight, frame, values):
    scene = bpy.context.scene
    obj = bpy.data.objects.get("Held") or sets.add("Held")
    choices = Choices(preset, values, {obj: ObjectRole(role, weight, ((frame, 1000, weight),))})
    write_choices(scene, choices)
    assert read_choices(scene) == choices


@pytest.fixture(scope="module")
def made():
    """A scene with one of each record."""
    scene = odd_scenes.sound_scene()
    api.stage_story(scene, odd_scenes.WRITINGS["story.json"])
    recipe = odd_scenes.WRITINGS["crowd.json"]
    group = recipe["group"][0] | {"edits": [{"agent": 0, "delete": True}]}
    api.populate(scene, recipe | {"group": [group]})
    api.direct(scene, plan={"kind": "plan", "version": 1, "shot": [{"frames": [1, 8], "speed": 2}]})
    role = ObjectRole("actor", 2.0, ((1, 5, 3.0),))
    values = {"pace": 0.7, "actors": ["Anna"]}
    write_choices(scene, Choices("action", values, {scene.objects["Cart"]: role}))
    return scene


def use_film(scene):
    write_report(api.stored_film(scene))
    return api.cut_list(scene), api.plan_text(api.stored_plan(scene))


def use_choices(scene):
    return resolve_settings(("Sidebar", read_choices(scene).as_settings(scene)))


def use_crowd(scene):
    return api.stored_recipe(scene), finish(read_crowd_agents(scene, range(1, 3)))


RECORDS = {
    ("autodirector_film", "plan"): use_film,
    ("autodirector_choices", "values"): use_choices,
    ("autodirector_choices", "roles", "0", "spells"): use_choices,
    ("autodirector_story", "staged"): lambda scene: api.stored_story(scene).moments,
    ("autodirector_crowd", "groups", "0", "document"): use_crowd,
}


@seeded(250)
@given(st.sampled_from([*RECORDS]), st.booleans(), randoms)
def test_a_damaged_record_is_used_or_refused(made, path, is_json, random):
    holder, (*way, key) = made, path
    for step in way:
        holder = holder[step]
    sound = holder[key]
    assert RECORDS[path](made)
    if is_json:
        holder[key] = json.dumps(spoiled(json.loads(sound), random), default=str)
    else:
        holder[key] = mangled(sound, random, [*'[]{}",:0', "null", "[" * 5000])
    try:
        or_refused(RECORDS[path], made)
    finally:
        holder[key] = sound
