"""Whatever is read gives a value or a UserError, and whatever is written reads back equal."""

import gzip
import json
import re
import tomllib
import unicodedata
from contextlib import suppress
from pathlib import Path

import bpy
import numpy as np
import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st
from plans import FIREBOLT_XML
from properties import (
    ODD_TEXT,
    ODD_VALUES,
    mangled,
    names,
    or_refused,
    randoms,
    seeded,
    spoiled,
    words,
)
from real_blender import CHECKOUT

from autodirector import api
from autodirector.cli.arguments import parser
from autodirector.formats import blend_file, brains, truncated_files
from autodirector.formats.behaviour_trees import parse_condition
from autodirector.formats.bvh import read_bvh
from autodirector.formats.documents import Document, parse_document
from autodirector.formats.paths import find_file
from autodirector.formats.plans.writer import plan_to_json, plan_to_tables, plan_to_toml
from autodirector.formats.presets import reader
from autodirector.formats.presets.inheritance import as_layer, merge_layers, with_bases
from autodirector.formats.presets.library import built_in
from autodirector.formats.presets.text_editing import PresetText
from autodirector.formats.recipes import parse_recipe, read_recipe, recipe_to_tables, recipe_to_toml
from autodirector.maths import quaternions
from autodirector.model.brain import ACTS
from autodirector.model.settings import SETTING_FIELDS, read_timed_weight, resolve_settings
from autodirector.model.story_verbs import read_moment

PLANS, STORIES = (sorted(CHECKOUT.glob(f"examples/*.{kind}.toml")) for kind in ("plan", "story"))
PRESETS, BRAINS = [*built_in().values()], [*brains.built_in_brains().values()]
GROUP = {
    "name": "East",
    "count": 5,
    "behaviour": "cross",
    "ground": ["Floor"],
    "goal": "Door",
    "clips": ["walk", "./"],
    "speed": 1.5,
    "proxy": True,
    "level": "rigs",
    "labels": {"a": "b"},
    "transitions": [{"from": "a", "to": "b", "frames": 4}],
    "cues": [{"do": "look", "frame": 9, "at": "Door", "share": 0.5}],
    "edits": [{"agent": 1, "move": [1, 2], "character": "Anna", "delete": False}],
}
RECIPE = {"kind": "crowd", "version": 1, "seed": 3, "limit_gb": 2, "group": [GROUP]}
odd_text = st.one_of(words, st.sampled_from(ODD_TEXT))


def tables_of(path):
    return tomllib.loads(path.read_text("utf-8"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("parsers")


@seeded(150)
@given(st.sampled_from([*PLANS, *BRAINS]), st.booleans(), randoms)
def test_mangled_text(path, is_json, random):
    text = json.dumps(tables_of(path), indent=1) if is_json else path.read_text("utf-8")
    text = mangled(text, random)
    if document := or_refused(parse_document, text, "x"):
        assert all(
            0 < line <= len(re.split(r"\r\n|\r|\n", text)) for line in document.lines.values()
        )


@seeded(40)
@given(
    st.dictionaries(
        words,
        st.recursive(
            st.one_of(words, st.booleans(), st.integers(-99, 99), st.floats(allow_nan=False)),
            lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
            max_leaves=8,
        ),
        min_size=1,
        max_size=4,
    )
)
def test_any_tables_read_back_with_a_line_for_every_key(tables):
    def paths(value, path=()):
        if isinstance(value, dict | list):
            for key in value if isinstance(value, dict) else range(len(value)):
                yield (*path, key)
                yield from paths(value[key], (*path, key))

    for text in (json.dumps(tables, indent=1), tomlkit.dumps(tables)):
        document = parse_document(text, "x")
        assert document.tables == tables
        assert set(document.lines) == set(paths(tables))


def style_from(tables):
    return reader.build_style(with_bases(as_layer(Document(tables, "Preset"))))


@seeded(100)
@given(st.sampled_from([*PRESETS, "patterns"]), randoms)
def test_spoiled_presets_and_patterns(path, random):
    if path == "patterns":
        tables = {"kind": "preset", "version": 1, "pattern": tables_of(PRESETS[0])["pattern"]}
    else:
        tables = tables_of(path)
    if style := or_refused(style_from, spoiled(tables, random)):
        assert merge_layers([as_layer(Document(json.loads(style.record), "Record"))])["idiom"]


@seeded(15)
@given(st.sampled_from(PRESETS[1:]), st.floats(0, 1), words, st.dictionaries(names, st.just(2)))
def test_a_changed_preset_reads_back(path, pace, phrase, weights):
    text = PresetText(path.read_text("utf-8"), path)
    before = merge_layers([text.layer()])
    changes = {"settings": {"pace": pace, "weights": weights}, "pattern": {"a": {"phrase": phrase}}}
    text.update(changes)
    assert merge_layers([text.layer()]) == before | {k: before[k] | v for k, v in changes.items()}


@seeded(150)
@given(
    st.sampled_from([*SETTING_FIELDS, "weights.Anna", "weights.", "nothing"]),
    st.one_of(words, st.sampled_from(ODD_VALUES), st.floats(0, 9), st.integers(0, 9).map(str)),
    st.booleans(),
)
def test_settings_and_set_values(key, value, listed):
    if chosen := or_refused(resolve_settings, ("--set", {key: [value] if listed else value})):
        stored = json.dumps(chosen.as_values(), allow_nan=False, ensure_ascii=False).encode()
        assert resolve_settings(("Record", json.loads(stored))) == chosen


FLAGS = ["--out", "a.blend", "--set", "pace=1", "--seed", "--frames", "--subjects", "--play", "="]


@seeded(40)
@given(st.sampled_from(["direct", "redo", "join"]), st.lists(odd_text | st.sampled_from(FLAGS)))
def test_command_lines(command, line):
    try:
        assert parser().parse_args([command, "in.blend", *line]).command == command
    except SystemExit as stop:
        assert stop.code == 2


@seeded(100)
@given(st.sampled_from(["not speed >= -3.5", "hit.contact - 0.5", "Anna@-10-200*2.5"]), randoms)
def test_mangled_checks_moments_and_timed_weights(text, random):
    text = mangled(text, random, [*"0123456789 .+-*@<=!e_", *ODD_TEXT])
    with suppress(ValueError):  # which each of their callers words as a fault
        assert not np.isnan(parse_condition(text, ["speed"]).value)
    with suppress(ValueError):
        assert abs(read_moment(text).seconds) <= 3600
    with suppress(ValueError):
        _, first, last, weight = read_timed_weight(text)
        assert first <= last and 0 <= weight <= 100


@seeded(30)
@given(
    st.sampled_from(["hit", "é_2"]), st.integers(-999, 999), st.integers(0, 999), st.floats(0, 9)
)
def test_moments_and_timed_weights_read_back(name, first, length, amount):
    moment = read_moment(f"{name}.peak - {amount:.6f}")
    assert (moment.name, moment.index, moment.seconds) == (name, "peak", -float(f"{amount:.6f}"))
    spell = name, first, first + length, amount
    assert read_timed_weight("{}@{}-{}*{!r}".format(*spell)) == spell


@pytest.fixture(scope="module")
def empty():
    bpy.ops.wm.read_homefile(use_empty=True)
    return bpy.context.scene


@seeded(40)
@given(randoms)
def test_mangled_aspects(empty, random):
    aspect = mangled("9:16", random, [*"0123456789 .:x-e", *(odd[:400] for odd in ODD_TEXT)])
    with pytest.raises(api.UserError, match=r"aspect must be|has no edit"):
        api.reframe(empty, aspect)


@seeded(60)
@given(st.sampled_from(BRAINS), randoms)
def test_spoiled_brains(folder, path, random):
    (file := folder / "brain.json").write_text(
        json.dumps(spoiled(tables_of(path), random), default=str)
    )
    if brain := or_refused(brains.load_brain, file):
        assert brain.acts <= set(ACTS)


@seeded(150)
@given(randoms)
def test_spoiled_recipes_are_refused_or_read_back(folder, random):
    if recipe := or_refused(parse_recipe, spoiled(RECIPE, random), folder, "Recipe"):
        stored = json.dumps(recipe_to_tables(recipe), allow_nan=False)
        assert parse_recipe(json.loads(stored), folder, "Scene") == recipe
        (folder / "crowd.toml").write_text(recipe_to_toml(recipe, folder), "utf-8")
        assert read_recipe(folder / "crowd.toml") == recipe


@seeded(40)
@given(st.sampled_from(STORIES), randoms)
def test_spoiled_stories(path, random):
    if story := or_refused(api.read_story, spoiled(tables_of(path), random)):
        assert api.read_story(story) == story


def assert_reads_back(plan):
    for written in (plan_to_toml(plan), plan_to_json(plan), plan_to_tables(plan)):
        assert api.read_plan(written) == plan


@seeded(150)
@given(st.sampled_from([*PLANS, FIREBOLT_XML]), randoms)
def test_spoiled_plans_are_refused_or_read_back(source, random):
    tables = json.loads(plan_to_json(api.read_plan(source)))
    if plan := or_refused(api.read_plan, spoiled(tables, random)):
        assert_reads_back(plan)


@seeded(150)
@given(st.booleans(), randoms)
def test_mangled_firebolt_plans_are_refused_or_read_back(whole, random):
    text = mangled(FIREBOLT_XML, random)
    if whole:  # still XML, with one odd attribute
        at = random.choice(list(re.finditer(r'(?<==")[^"]*', FIREBOLT_XML))[4:])
        value = random.choice((mangled(at[0], random, "0123456789.,()-e "), *ODD_TEXT))
        text = FIREBOLT_XML[: at.start()] + value + FIREBOLT_XML[at.end() :]
    if plan := or_refused(api.read_plan, text + "\n"):
        assert_reads_back(plan)


def bvh(offset, rows, order="ZXY"):
    channels = " ".join(f"{axis}rotation" for axis in order)
    return (
        "HIERARCHY\nROOT Hips\n{\nOFFSET 0 0 0\n"
        f"CHANNELS 6 Xposition Yposition Zposition {channels}"
        f"\nJOINT Leg\n{{\nOFFSET {' '.join(map(repr, offset))}\nCHANNELS 0\nEnd Site\n{{\n"
        f"OFFSET 0 1 0\n}}\n}}\n}}\nMOTION\nFrames: {len(rows)}\nFrame Time: 0.0333333\n"
    ) + "".join(" ".join(map(repr, row)) + "\n" for row in rows)


NUMBER = st.floats(-360, 360)


@seeded(25)
@given(
    st.tuples(NUMBER, NUMBER, NUMBER),
    st.lists(st.tuples(*[NUMBER] * 6), min_size=1, max_size=3),
    st.permutations("XYZ"),
)
def test_a_bvh_reads_back(folder, offset, rows, order):
    from mathutils import Euler, Vector

    (path := folder / "a.bvh").write_text(bvh(offset, rows, order))
    rig, recording = read_bvh(path)
    assert (rig.names, rig.parents, recording.fps) == (("Hips", "Leg"), (-1, 0), 30)
    for row, joints, turns in zip(rows, recording.positions, recording.turns, strict=True):
        angles = np.radians([row[3 + order.index(axis)] for axis in "XYZ"])
        turn = Euler(angles, "".join(order[::-1])).to_matrix()
        assert quaternions.to_matrix(turns[1]) == pytest.approx(np.array(turn), abs=1e-5)
        assert joints[1] == pytest.approx(np.array(turn @ Vector(offset)) + row[:3], abs=1e-2)


@seeded(100)
@given(randoms)
def test_mangled_bvh(folder, random):
    scraps = ["{", "}", " JOINT a {", " End Site {", " OFFSET ", " nan ", " 1e999 ", "-", "9" * 30]
    text = mangled(bvh((1, 2, 3), [range(6)] * 3), random, scraps)
    (path := folder / "b.bvh").write_text(text)
    if read := or_refused(read_bvh, path):
        rig, recording = read
        assert np.isfinite(rig.joints).all() and np.isfinite(rig.tips).all()
        assert recording.positions.shape[1:] == (len(rig.names), 3) and recording.fps >= 1


@seeded(100)
@given(st.integers(2, 9), st.integers(0, 99), st.sampled_from(["plain", "gzip", "zstd"]), randoms)
def test_blend_headers(folder, major, minor, packing, random):
    head = f"BLENDER-v{major}{minor:02}" if major < 5 else f"BLENDER17-01v{major:02}{minor:02}"
    whole = head.encode() + bytes(99) + b"ENDB" + bytes(20)
    if packing != "plain":
        whole = (gzip if packing == "gzip" else pytest.importorskip("zstandard")).compress(whole)
    (path := folder / "a.blend").write_bytes(whole)
    assert blend_file.saved_version(path) == (major, minor)
    path.write_bytes(mangled(whole, random, [bytes([n]) for n in range(0, 256, 17)]))
    assert len(or_refused(blend_file.saved_version, path) or (0, 0)) == 2


@seeded(60)
@given(
    st.sampled_from([b"", b"PXR-USDC", b"\0\0\0\1mdat", b"\0\0\0\x08moov"]), st.binary(max_size=40)
)
def test_truncated_files_are_not_complete(folder, start, rest):
    (path := folder / "scrap").write_bytes(start + rest)
    for is_whole in (
        truncated_files.is_complete_png,
        truncated_files.is_complete_mp4,
        truncated_files.is_complete_usd,
    ):
        assert not is_whole(path)


@seeded(40)
@given(st.text("abtnré1 ", min_size=1, max_size=5).map(lambda name: f"{name}x".strip()), odd_text)
def test_a_path_from_another_system_is_found(tmp_path_factory, name, odd):
    folder = tmp_path_factory.mktemp("paths")
    (folder / "Sub").mkdir()
    (file := folder / "Sub" / unicodedata.normalize("NFD", name)).touch()
    assert find_file(f"sub\\{name.upper()}", folder).samefile(file)
    assert (found := find_file(odd, folder)) is None or Path(found).is_file()
