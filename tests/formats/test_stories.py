"""Reading stories: their forms, their faults, and the published schema."""

import json
import re
import tomllib
import unicodedata
from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from staged import EXAMPLES, do, story

from autodirector import api
from autodirector.formats.stories.json_schema import story_schema
from autodirector.formats.stories.reader import story_library
from autodirector.model.story import Story, StoryAction, StoryActor
from autodirector.model.story_verbs import VERBS

ROOT = EXAMPLES.parent
SCHEMA = json.loads((ROOT / "schemas/story.schema.json").read_text())
VALIDATOR = Draft202012Validator(SCHEMA)
STORIES = sorted(EXAMPLES.glob("*.story.toml"))
CLEAN = """\
kind = "story"
version = 1
set = "plain"

[actors."Zoë"]
character = "cast/tom.glb"

[actors.Ben]
look = { hair_style = "bun" }

[[action]]
do = "strike"
actor = "Zoë"
target = "Ben"
part = "chest"
"""
FAULTY = """\
kind = "story"
version = 1

[actors.Anna]
hieght = 1.7

[actors.Ben]
character = "kinght.glb"
at = "dor"

[places]
door = [1, 2]

[[action]]
do = "walk_to"
actor = "Ana"
to = "door"

[[action]]
do = "talk"
actor = "Ben"
start = 5
end = 3

[[action]]
name = "hit"
do = "strike"
actor = "Ben"
target = "Anna"
clip = "jabb"

[[action]]
do = "wav"
start = "hit.contcat"
"""


def faults(source):
    with pytest.raises(api.UserError) as caught:
        api.read_story(source)
    return str(caught.value).splitlines()


def test_every_fault_is_named_at_once_with_its_line_and_the_nearest_name(tmp_path):
    (tmp_path / "knight.glb").touch()
    (path := tmp_path / "bad.toml").write_text(FAULTY)
    wanted = {
        5: "unknown key 'hieght'. Did you mean 'height'?",
        8: "Did you mean 'knight.glb'?",
        9: "Did you mean 'door'?",
        16: "names 'Ana', which is not an actor or a prop of this story. Did you mean 'Anna'?",
        23: "ends (3.0) before it starts (5.0). Make 'end' later.",
        30: "which is not a clip of this story. Did you mean 'jab'?",
        33: "unknown action 'wav'. Did you mean 'wave'?",
        34: "has no index 'contcat'. Did you mean 'contact'?",
    }
    found = faults(path)
    assert len(found) == len(wanted)
    for fault, (line, ending) in zip(found, wanted.items(), strict=True):
        assert fault.startswith(f"{path}:{line}: ")
        assert fault.endswith(ending)


def test_json_has_lines_too():
    text = json.dumps(story(do("wave", "Bne")), indent=1)
    line = text.splitlines().index('   "actor": "Bne"') + 1
    assert faults(text)[0].startswith(f"Story:{line}: ")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("cast/tom", r"cast\\tom").encode(),
        lambda text: text.replace("cast/tom", r"cast\tom").encode(),
        lambda text: text.replace('"cast/tom.glb"', r"'.\cast\tom.glb'").encode(),
        lambda text: text.replace("ë", unicodedata.normalize("NFD", "ë"), 1).encode(),
        lambda text: re.sub(
            '"(story|plain|bun|strike|chest)"', lambda m: m[0].upper(), text
        ).encode(),
        lambda text: json.dumps(tomllib.loads(text)).encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "cast").mkdir()
    (tmp_path / "cast/tom.glb").touch()
    (tmp_path / "clean.toml").write_text(CLEAN, encoding="utf-8")
    (tmp_path / "other.toml").write_bytes(saved(CLEAN))
    assert api.read_story(tmp_path / "other.toml") == api.read_story(tmp_path / "clean.toml")


def test_a_backslash_that_breaks_the_syntax_gets_a_hint():
    assert "write each \\ as /" in faults(CLEAN.replace("cast/tom", r"C:\Users\me"))[0]


LOOP = {"parameters": {"actor": "actor"}, "step": [do("again", "$actor")]}


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({**story(), "version": 2}, "is version 2"),
        ({**story(), "kind": "crowd"}, 'starts with kind = "story"'),
        (story(actors={}), "has no actors"),
        (story(do("strike")), "needs the argument 'target'"),
        (story(do("strike", target="Anna")), "names 'Anna' itself"),
        (story(do("wave", "Box"), props={"Box": {}}), "'Box' is a prop"),
        (story(do("wave", name="a"), do("wave", name="a")), "the name 'a' is taken"),
        (story(do("walk_to", to=[1, 1], end=4), do("fall", start=2)), "during 'walk_to'"),
        (story(do("again"), define={"again": LOOP}), "uses itself"),
        (story(places={"Anna": [0, 0]}), "both a place and an actor"),
        (story(do("strike", target="Ben"), clips={"strike": "Punch"}), "has no index 'contact'"),
    ],
)
def test_a_fault_names_its_cause(tables, cause):
    assert cause in "\n".join(faults(tables))


def test_a_model_is_included_and_the_story_overrides_it(tmp_path):
    (tmp_path / "cast.toml").write_text(
        'kind = "model"\nversion = 1\n[actors.Anna]\nheight = 1.6\nlook.beard = true\n'
    )
    (tmp_path / "story.json").write_text(
        json.dumps(story(include=["cast.toml"], actors={"Anna": {"height": 1.8}}))
    )
    anna = api.read_story(tmp_path / "story.json").actors["Anna"]
    assert (anna.height, anna.look) == (1.8, {"beard": True})


def test_a_program_can_write_a_story_as_dataclasses():
    wave = StoryAction("wave", {"actor": "Anna"}, start=1.0)
    read = api.read_story(Story({"Anna": StoryActor()}, [wave]))
    assert read.actions == (wave,)
    assert api.read_story(read) == read
    assert "Did you mean 'Anna'?" not in faults(Story({"Ben": StoryActor()}, [wave]))[0]


def test_the_published_schema_is_valid_and_current():
    Draft202012Validator.check_schema(SCHEMA)
    assert json.loads(json.dumps(story_schema())) == SCHEMA, "Run scripts/json_schemas"


@pytest.mark.parametrize("path", [*STORIES, *sorted((ROOT / "presets/story").glob("*.toml"))])
def test_the_examples_and_the_library_meet_the_schema(path):
    VALIDATOR.validate(tomllib.loads(path.read_text()))


@pytest.mark.parametrize(
    "tables",
    [
        story(colour="red"),
        story(do("wave", start=-1)),
        story(do("wave", speed=2)),
        story(do("dance")),
        story(do("walk_to")),
        story(do("walk_to", to=[1])),
        story(do("walk_to", to=[1, 1], speed=50)),
        story(do("strike", target="Ben", part="knee")),
        story(actors={"Anna": {"look": {"shirt": "red"}}}),
        story(props={"Box": {"shape": "torus"}}),
        story(define={"nod": {"parameters": {}}}),
    ],
)
def test_the_schema_and_the_reader_refuse_the_same(tables):
    assert faults(tables)
    assert not VALIDATOR.is_valid(tables)


def paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths(value[key], (*path, key))


ODD = [
    None,
    True,
    -1,
    0,
    1e99,
    float("nan"),
    "",
    "x",
    "$x",
    "hit.end",
    [],
    [1],
    [[1, 2]],
    {},
    {"a": 1},
]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.sampled_from(STORIES), st.data())
def test_any_odd_value_is_read_or_refused_and_never_crashes(path, data):
    tables = holder = deepcopy(tomllib.loads(path.read_text()))
    *way, key = data.draw(st.sampled_from(list(paths(tables))[1:]))
    for step in way:
        holder = holder[step]
    holder[key] = data.draw(st.sampled_from(ODD))
    try:
        api.read_story(tables)
    except api.UserError as fault:
        assert str(fault).startswith("Story")


def test_the_manual_lists_every_action_and_its_own_story_reads():
    manual = (ROOT / "docs/stories.md").read_text()
    assert not [
        name for name in (*story_library().definitions, *VERBS) if f"`{name}`" not in manual
    ]
    assert not [label for label in story_library().clips if f"`{label}`" not in manual]
    api.read_story(re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)[0])
