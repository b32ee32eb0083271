"""One past each limit is refused by its key before any work, and the manual lists them all."""

import json

import pytest
import sets
import stands
from odd_scenes import line_of
from real_blender import CHECKOUT
from staged import do, story

from autodirector import api, cli
from autodirector.blender.files.open_save import open_scene
from autodirector.core import limits
from autodirector.formats import brains
from autodirector.formats.bvh import read_bvh
from autodirector.formats.documents import Document, parse_document
from autodirector.formats.presets import reader
from autodirector.formats.recipes import read_recipe

READERS = {
    "preset": reader.load_preset,
    "brain": brains.load_brain,
    "crowd": read_recipe,
    "story": api.read_story,
    "plan": api.read_plan,
}


def one_too_many(name, each):
    return [each] * (getattr(limits, name) + 1)


def named(items):
    return {f"n{number}": each for number, each in enumerate(items)}


def nested(levels, inner):
    return nested(levels - 1, {"loop": inner}) if levels else inner


@pytest.mark.parametrize("kind", READERS)
@pytest.mark.parametrize(
    ("rest", "words"),
    [
        ("#" * limits.MAX_BYTES, "larger than 4000000 bytes"),
        ("deep = " + "[" * 101 + "]" * 101, ":3: 'deep' is nested too deeply"),
        ("deep = " + "[" * 500_000, ":3: 'deep' is nested too deeply"),
        ("deep" + ".a" * 500_000 + " = 1", ":3: 'deep' is nested too deeply"),
        ("[deep" + '."a"' * 500_000 + "]", ":3: 'deep' is nested too deeply"),
    ],
    ids=["size", "lists", "endless lists", "dotted key", "header"],
)
def test_size_and_nesting_in_every_format(kind, rest, words, tmp_path):
    (path := tmp_path / "a.toml").write_text(f'kind = "{kind}"\nversion = 1\n{rest}')
    with pytest.raises(api.UserError, match=words):
        READERS[kind](path)


def test_nesting_in_json_xml_and_a_programs_tables():
    circle = {}
    circle["deep"] = [circle]
    for read in (
        lambda: parse_document('{"deep": ' + "[" * 500_000, "a.json"),
        lambda: api.read_plan("<cameraPlan>" + "<deep>" * 500_000),
        lambda: Document(circle, "Story"),
    ):
        with pytest.raises(api.UserError, match=r"'deep' is nested too deeply\. The limit is 100"):
            read()


WAIT, STEP = {"wait": True}, {"state": "still"}
DOUBLING = {f"n{n}": {"step": [{"do": f"n{n + 1}"}] * 4} for n in range(12)}
CHAIN = {f"n{n}": {"step": [{"do": f"n{n + 1}"}]} for n in range(25)}
END = {"step": [{"do": "wait", "duration": 0.01}]}
CASES = [
    (
        "preset",
        {"pattern": named(one_too_many("MAX_PATTERNS", {}))},
        "'pattern' has 5.* limit is 500",
    ),
    (
        "preset",
        {"pattern": {"a": {"steps": one_too_many("MAX_PATTERN_STEPS", STEP)}}},
        "'steps' .* 16",
    ),
    ("preset", {"idiom": {"main": nested(41, WAIT)}}, "idiom.main: .* 40 levels"),
    ("preset", {"settings": {"replays": 101}}, "'replays' .* to 100"),
    (
        "brain",
        {"rule": {"main": {"sequence": one_too_many("MAX_TREE_NODES", WAIT)}}},
        "main: .* 5000",
    ),
    ("crowd", stands.recipe({"count": limits.MAX_AGENTS + 1}), "'count' .* to 1000000"),
    ("crowd", stands.recipe(*one_too_many("MAX_GROUPS", {})), "'group' has 501"),
    ("crowd", stands.recipe({"cues": one_too_many("MAX_ROWS", {})}), "'cues' has 10001"),
    ("crowd", stands.recipe({"start": limits.LAST_FRAME + 1}), "'start' .* to 1048574"),
    ("story", story(actors=named(one_too_many("MAX_ROLES", {}))), "201 'actors'"),
    ("story", story(*one_too_many("MAX_ACTIONS", {"do": "wait"})), "2001 .*'action'"),
    ("story", story(duration=limits.MAX_STORY_S + 1), "'duration' .* to 3600"),
    ("story", story(do("translate", to=[limits.MAX_POSITION_M + 1, 0])), "'to' .* 10000 m"),
    ("story", story(include=one_too_many("MAX_INCLUDES", "model.toml")), "'include' too many"),
    ("story", story({"do": "n0"}, define=DOUBLING | {"n12": END}), "more than 20000 steps"),
    ("story", story({"do": "n0"}, define=CHAIN | {"n25": END}), "'n20'.* 20 "),
    ("plan", {"shot": one_too_many("MAX_SHOTS", {})}, "'shot' has 10001"),
    ("plan", {"shot": [{"fragment": one_too_many("MAX_FRAGMENTS", {})}]}, "'fragment' has 201"),
    ("plan", {"shot": [{"subjects": one_too_many("MAX_FRAMED", "Anna")}]}, "'subjects' .* 12"),
]


@pytest.mark.parametrize(("kind", "tables", "words"), CASES, ids=[case[2] for case in CASES])
def test_one_past_a_limit_is_refused(kind, tables, words, tmp_path):
    (tmp_path / "model.toml").write_text('kind = "model"\nversion = 1')
    (path := tmp_path / "a.json").write_text(json.dumps({"kind": kind, "version": 1} | tables))
    with pytest.raises(api.UserError, match=f"a.json:1: .*{words}"):
        READERS[kind](path)


def test_a_chain_of_presets(tmp_path):
    for number in range(limits.MAX_BASES + 2):
        text = f'kind = "preset"\nversion = 1\nbased_on = "{number + 1}.toml"'
        (tmp_path / f"{number}.toml").write_text(text)
    with pytest.raises(api.UserError, match="'based_on' leads through more than 50"):
        reader.load_preset(tmp_path / "0.toml")


@pytest.mark.parametrize(
    ("joints", "frames", "words"),
    [(2001, 1, "'JOINT' .* 2000"), (1, 200_001, "'Frames' .* 200000")],
)
def test_a_clip(joints, frames, words, tmp_path):
    text = "JOINT a {\n" * joints + "}" * joints + f"\nMOTION\nFrames: {frames}\nFrame Time: 0.1\n"
    (path := tmp_path / "a.bvh").write_text(text)
    with pytest.raises(api.UserError, match=words):
        read_bvh(path)
    if joints == 1:
        with pytest.raises(api.UserError, match=words):
            open_scene(path)


def test_a_scene_that_is_too_long_is_refused_before_a_frame_is_read(tmp_path, capfd):
    scene = sets.fresh()
    scene.frame_end = limits.MAX_FRAMES + 1
    sets.travel(sets.box("Cart", (0, 0, 0.5), (1, 1, 1)), (9, 0, 0.5))
    sets.own_camera("Camera", 1)
    source = sets.save(tmp_path / "in.blend")
    for command in ("direct", "live", "analyse", "check", "sheet", "video", "crowd"):
        assert cli.run(line_of(command, source, tmp_path / "out")) == 2
        assert "'frame_end' is 200001 frames, and the limit is 200000" in capfd.readouterr().err


def test_a_story_with_too_many_poses(scene):
    with pytest.raises(api.UserError, match="600000 poses"):
        scene.render.fps = 240
        api.stage_story(scene, story(duration=3000))


def test_the_manual_has_every_limit():
    page = (CHECKOUT / "docs/limits.md").read_text("utf-8")
    figures = {name: f"{most:,.0f}" for name, most in vars(limits).items() if name.isupper()}
    assert [name for name, figure in figures.items() if f" {figure} " not in page] == []
