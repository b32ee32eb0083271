"""All formats read their keys through one schema, so a spelling that one takes works in all."""

from pathlib import Path

import jsonschema
import pytest

from autodirector import api
from autodirector.core.schema import FLAG, number, read_table
from autodirector.formats.documents import Document
from autodirector.formats.jobs import load_options
from autodirector.formats.presets.inheritance import as_layer, with_bases
from autodirector.formats.presets.reader import build_style
from autodirector.formats.recipes import parse_recipe, to_plain_data
from autodirector.model.recipe import GROUP_FIELDS
from autodirector.model.settings import SETTING_FIELDS

FLAGS = [("yes", True), ("On", True), (1, True), ("no", False), (" FALSE ", False), (False, False)]
STYLES = [
    str,
    str.upper,
    lambda word: word.replace("_", "-"),
    lambda w: w.replace("_", " ").title(),
]


def document(kind, **tables):
    return {"kind": kind, "version": 1, **tables}


def preset_shot(**keys):
    layer = as_layer(Document(document("preset", shot={"mine": keys}), "Preset"))
    return build_style(with_bases(layer)).setups["mine"]


def plan_shot(**keys):
    return api.read_plan(document("plan", shot=[keys])).shots[0]


def story_actor(**keys):
    return api.read_story(document("story", actors={"Anna": keys})).actors["Anna"]


def recipe_group(**keys):
    tables = document("crowd", group=[{"ground": "Floor", **keys}])
    return parse_recipe(tables, Path(), "Recipe").groups[0]


def job_options(**keys):
    options = load_options(keys, faults := [])
    assert not faults
    return options


@pytest.mark.parametrize(("written", "meant"), FLAGS)
def test_flags(written, meant):
    assert preset_shot(waits=written).waits is meant
    assert plan_shot(replay=written).replay is meant
    assert story_actor(look={"beard": written}).look["beard"] is meant
    assert recipe_group(proxy=written).proxy is meant
    assert job_options(settings={"live": written})["settings"]["live"] is meant


@pytest.mark.parametrize("spell", STYLES)
def test_choices(spell):
    assert preset_shot(size=spell("extreme_long")).size == "extreme_long"
    assert plan_shot(size=spell("extreme_long")).fragments[0].size == "extreme_long"
    assert story_actor(clips={"jab": {"limb": spell("hand.L")}}).clips["jab"].limb == "hand.L"
    assert (
        recipe_group(cues=[{"do": spell("stadium_wave"), "frame": 1}]).cues[0].do == "stadium_wave"
    )
    assert job_options(previews=spell("floor_plan"))["previews"] == ("floor_plan",)


@pytest.mark.parametrize("spell", STYLES)
def test_keys_and_numbers_in_quotes(spell):
    assert preset_shot(**{spell("lens_mm"): "35"}).lens_mm == 35
    assert plan_shot(**{spell("lens_mm"): "35"}).fragments[0].lens_mm == 35
    assert story_actor(**{spell("height"): "1.5"}).height == 1.5
    assert recipe_group(**{spell("clear_lens"): "2"}).clear_lens == 2
    assert job_options(**{spell("max_faults"): "2"}) == {"max_faults": 2}


def test_an_action_takes_the_same_spellings():
    action = {"do": "animate", "actor": "Anna", "clip": "wave", "in_place": "yes", "layer": "UPPER"}
    story = api.read_story(document("story", actors={"Anna": {}}, action=[action]))
    assert story.actions[0].do == "animate"


def test_a_table_gives_its_valid_values_and_every_fault():
    table, faults = {"Size": 9, "size": 1, "lod": True, "Loud": "yes"}, []
    values = read_table(table, {"size": number(0, 2), "loud": FLAG}, ("top",), faults)
    assert (values, values.paths["size"]) == ({"loud": True}, ("top", "Size"))
    assert faults == [
        (("top", "Size"), "'size' must be a number from 0 to 2, not 9."),
        (("top", "size"), "'size' is given twice. Remove one."),
        (("top", "lod"), "unknown key 'lod'. Did you mean 'loud'?"),
    ]


def test_each_default_fits_its_fields_json_schema():
    for field in (*SETTING_FIELDS.values(), *GROUP_FIELDS.values()):
        jsonschema.validate(to_plain_data(field.default), field.json_schema)
