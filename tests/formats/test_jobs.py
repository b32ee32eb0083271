"""Job files, the scenes that they find, and the tasks that those make. No Blender runs."""

import json
import shutil
import tomllib
from contextlib import suppress
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pipelines import ODD, RECIPE, write
from real_blender import CHECKOUT

from autodirector.batch.dependencies import task_key
from autodirector.batch.scene_files import find_scenes
from autodirector.batch.tasks import RESERVED_NAMES, folder_names, list_tasks
from autodirector.core.errors import UserError
from autodirector.formats.documents import Document
from autodirector.formats.jobs import JOB_FIELDS, SCENE_FIELDS, job_schema, load_job, write_job
from autodirector.formats.paths import fold_file_name

pytestmark = pytest.mark.once
HEADER = 'kind = "job"\nversion = 1\n'
EXAMPLE = CHECKOUT / "examples/overnight.job.toml"
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)


def scenes(source, **given):
    return {scene.name: scene for scene in find_scenes(source, (".blend", ".bvh"), given)}


def touch(folder, *names):
    for name in names:
        write(folder / name)


def test_the_example_and_the_schema(tmp_path):
    schema = json.loads((CHECKOUT / "schemas/job.schema.json").read_text())
    assert schema == job_schema(), "Run scripts/json_schemas"
    jsonschema.validate(tomllib.loads(EXAMPLE.read_text()), schema)
    touch(tmp_path / "shots", "a.blend", "a_old.blend", "assets/b.blend", "dinner/a.blend")
    found = scenes(Path(shutil.copy(EXAMPLE, tmp_path)))
    assert [task.name for task in list_tasks(list(found.values()))] == [
        *(f"shots-a/{preset}-seed{n}" for preset in ("default", "action") for n in (1, 2)),
        "shots-dinner-a/dialogue-seed1",
    ]
    dinner = found["shots-dinner-a"].options
    assert (dinner.settings, dinner.max_faults) == ({"min_shot_s": 1, "pace": 0.3}, 2)


def test_a_folder_gives_its_scenes_and_what_is_beside_them(tmp_path):
    touch(tmp_path, "a.blend", "a.blend1", "a.plan.toml", "one/b.blend", "one/b.crowd.toml")
    touch(tmp_path, "c.BLEND", "d.bvh", "d.toml", ".trash/e.blend", "._a.blend", "clips/walk.bvh")
    write(tmp_path / "c.toml", f'{RECIPE}clips = ["clips"]')
    found = {
        name: [path and path.name for path in (scene.options.recipe, scene.options.plan)]
        for name, scene in scenes(tmp_path).items()
    }
    assert found == {
        "a": [None, "a.plan.toml"],
        "c": ["c.toml", None],
        "d.bvh": [None, None],
        "one-b": ["b.crowd.toml", None],
    }


def test_a_new_or_changed_clip_makes_the_crowd_stale(tmp_path):
    touch(tmp_path, "a.blend", "clips/walk.bvh")
    write(tmp_path / "a.crowd.toml", f'{RECIPE}clips = ["./"]')
    crowd, _ = list_tasks(list(scenes(tmp_path).values()))
    keys = [task_key(crowd, None)]
    for name in ("clips/walk.bvh", "clips/more/run.bvh", "out/a/crowd/crowd.blend"):
        write(tmp_path / name, "new")
        keys.append(task_key(crowd, None))
    assert len(set(keys)) == 3 and keys[-1] == keys[-2]


def test_which_recipe_counts(tmp_path):
    touch(tmp_path, "all.toml", "own.toml", "b.crowd.toml", "c.crowd.toml", "d.crowd.toml")
    touch(tmp_path, *(f"{name}.blend" for name in "abcd"))
    tables = '[[scene]]\nfile = "."\n[[scene]]\nfile = "c.blend"\nrecipe = "own.toml"\n'
    tables += '[[scene]]\nfile = "d.blend"\nrecipe = "none"\n'
    job = write(tmp_path / "job.toml", f'{HEADER}recipe = "all.toml"\n{tables}')

    def recipes(**given):
        return [s.options.recipe and s.options.recipe.stem for s in scenes(job, **given).values()]

    assert recipes() == ["all", "b.crowd", "own", None]
    assert recipes(recipe=tmp_path / "own.toml") == ["own"] * 4
    tasks = list_tasks(list(scenes(job, seeds="1-3", presets=["action", "sports"]).values()))
    assert [task.name for task in tasks if task.is_crowd] == ["a/crowd", "b/crowd", "c/crowd"]
    assert len(tasks) == 3 + 4 * 6


def test_a_job_written_for_a_farm_reads_back_the_same(tmp_path):
    folder = tmp_path / ODD
    touch(folder, f"{ODD}.blend", f"{ODD}.crowd.toml", "b\\e\N{COMBINING ACUTE ACCENT}*.blend")
    touch(folder, "x/a.blend", "x-a.blend", "farm.blend")
    preset = write(folder / "mine.toml", 'kind = "preset"\nversion = 1')
    values = {"weights": {"A b": 2}, "subjects": "A, b", "lenses_mm": [35, 50], "live": "yes"}
    first = scenes(folder, presets=[preset, "Action"], settings=values, time_limit_s="none")
    text = write_job({name: (scene.file, scene.options) for name, scene in first.items()}, "")
    jsonschema.validate(json.loads(text), job_schema())
    assert len(first) == 5 and scenes(write(tmp_path / "job.json", text)) == first


def test_every_fault_is_named_by_its_line(tmp_path):
    touch(tmp_path, "a.blend", "b.blend")
    lines = {
        'presets = ["acton"]': "Did you mean 'action'?",
        "seed = 3": "Did you mean 'seeds'?",
        'steps = ["direct", "preveiw"]': "Did you mean 'preview'?",
        "pace = 0.5": "write settings.pace",
        "settings = { pase = 1 }": "Did you mean 'pace'?",
        "time_limit_s = 0": "from 1 to",
        "[[scene]]": "'file' is missing",
        'seeds = "1-5000"': "limit of 1000",
        'recipe = "lost.toml"': "is not there",
        'exclude = "x"': "above the first [[scene]]",
        "[[scene]] ": None,
        'file = "*.fbx"': "there is no scene",
        "[[scene]]  ": None,
        'file = "*.blend"': "'name' is for one scene",
        'name = "both"': None,
    }
    job = write(tmp_path / "job.toml", HEADER + "\n".join(lines))
    with pytest.raises(UserError) as refusal:
        scenes(job)
    wanted = [(line, words) for line, words in enumerate(lines.values(), 3) if words]
    for said, (line, words) in zip(str(refusal.value).splitlines(), wanted, strict=True):
        assert said.startswith(f"{job}:{line}: ") and words in said


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('kind = "job"\nversion = 2', "version 2"),
        (RECIPE, 'kind = "job"'),
        (HEADER, "names no scenes"),
        (f'{HEADER}scene = "a.blend"', "list of tables"),
        (f'{HEADER}max_faults = 0\nsteps = "direct"\n[[scene]]\nfile = "."', "needs the step"),
        (f'{HEADER}steps = "crowd"\n[[scene]]\nfile = "."', "nothing to do"),
        (f'{HEADER}seeds = "1-1000"\n[[scene]]\nfile = "."', "limit of 20000"),
    ],
)
def test_refusals(tmp_path, text, words):
    touch(tmp_path, *(f"{number}.blend" for number in range(21)))
    with pytest.raises(UserError, match=words):
        list_tasks(list(scenes(write(tmp_path / "job.toml", text)).values()))


@seeded
@given(
    st.lists(
        st.text(max_size=70) | st.sampled_from([*RESERVED_NAMES, "A", "a", "..", "NUL"]),
        unique=True,
    )
)
def test_folder_names_are_plain_and_differ(wanted):
    names = folder_names(wanted, wanted)
    assert len({fold_file_name(name) for name in (*names, *RESERVED_NAMES)}) == len(wanted) + len(
        RESERVED_NAMES
    )
    for name in names:
        assert name[0] not in ".-" and not set(name) & set("/\\{}%#'\" \n")
        assert len(f"{name}-seed{2**31}.kept99".encode()) < 256
    assert folder_names(names, names) == names


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6),
    lambda each: st.lists(each, max_size=3) | st.dictionaries(st.text(max_size=3), each),
    max_leaves=4,
)


@seeded
@given(
    st.dictionaries(st.sampled_from(sorted(JOB_FIELDS)), VALUES),
    st.dictionaries(st.sampled_from(sorted(SCENE_FIELDS)), VALUES),
)
def test_any_value_is_read_or_named_as_a_fault(top, scene):
    tables, faults = {"kind": "job", "version": 1, **top, "scene": [scene]}, []
    with suppress(UserError):
        job = load_job(Document(tables, "Job"), CHECKOUT / "examples", faults)
        assert faults or (len(job.entries) == 1 and {*job.entries[0].values} <= {*scene})
    assert all(fault.startswith("Job") for fault in faults)
