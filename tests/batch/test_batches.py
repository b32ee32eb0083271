"""Batches, with real workers: their results, their page, and taking them up again."""

import json
import os
from html.parser import HTMLParser
from urllib.parse import unquote

import bpy
import pytest
import real_blender
import sets
from pipelines import ODD, RECIPE, litter, statuses, tiny_scene, write

from autodirector import api, cli
from autodirector.blender.records.sidebar_choices import read_choices, write_choices

PRESET = 'kind = "preset"\nversion = 1\n'
PLAN = 'kind = "plan"\nversion = 1\n[[shot]]\nframes = [1, 12]\nsubjects = ["Crate <b>"]\n'
JOB = """kind = "job"
version = 1
presets = ["mine.toml"]
steps = ["crowd", "direct", "check", "export"]
[[scene]]
file = "."
[[scene]]
file = "one/take.blend"
seeds = [1, 2]
[[scene]]
file = "two/take.blend"
steps = ["direct", "check", "preview"]
"""
CROWDED = ["one-take/crowd", "one-take/mine-seed1", "one-take/mine-seed2"]
PLAIN, BROKEN = "two-take/mine", "_b_broken/mine"


@pytest.fixture(scope="module")
def finished_batch(tmp_path_factory):
    """A job that has been run, into a folder among its scenes."""
    folder = tmp_path_factory.mktemp("batch") / ODD
    tiny_scene(folder / "one/take.blend")
    write(folder / "one/take.crowd.toml", RECIPE)
    picture = bpy.data.images.new("Picture", 2, 2)
    picture.save(filepath=str(folder / "picture.png"))
    bpy.data.images.load(str(folder / "picture.png")).use_fake_user = True
    write(folder / "two/take.plan.toml", PLAN)
    sets.save(folder / "two/take.blend")
    write(folder / "<b>broken.blend", "not a scene")
    write(folder / "base.toml", PRESET)
    write(folder / "mine.toml", f'{PRESET}based_on = "base.toml"')
    job = write(folder / "job.toml", JOB)
    inputs = {path: path.read_bytes() for path in folder.rglob("*.*")}
    steps = list(api.batching(job, folder / "out", workers=2))
    assert all(path.read_bytes() == content for path, content in inputs.items())
    return job, folder / "out", steps


def test_each_scene_gets_its_results_and_a_bad_one_stops_nothing(finished_batch):
    _, out, steps = finished_batch
    assert statuses(out) == {BROKEN: "input", **dict.fromkeys([*CROWDED, PLAIN], "passed")}
    assert "is not a .blend file" in (out / BROKEN / "log.txt").read_text()
    assert {path.name for path in (out / BROKEN).iterdir()} == {"log.txt", "result.json"}
    usual = {"film.blend", "report.json", "check.json", "log.txt", "result.json"}
    assert {path.name for path in (out / PLAIN).iterdir()} == usual | {"film.mp4", "sheet.png"}
    assert {path.name for path in (out / CROWDED[2]).iterdir()} == usual | {"film.otio", "film.csv"}
    assert not litter(out)
    scene = sets.reopen(out / CROWDED[2] / "film.blend")
    assert (api.stored_film(scene).preset, api.stored_film(scene).settings["seed"]) == ("mine", 2)
    assert api.stored_recipe(scene)["group"][0]["count"] == 2
    assert api.stored_film(sets.reopen(out / PLAIN / "film.blend")).shots[0].written
    assert os.path.isfile(bpy.path.abspath(bpy.data.images["picture.png"].filepath))  # noqa: PTH113
    assert max(step.doing.count(": ") for step in steps) == 2 and steps[-1].done == 1


def test_the_page_puts_failures_first_and_links_only_to_what_is_there(finished_batch):
    tags = []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append((tag, dict(attributes)))

    out = finished_batch[1]
    Reader().feed(text := (out / "index.html").read_text(encoding="utf-8"))
    assert "&lt;b&gt;broken.blend" in text and "<b>broken" not in text
    cards = [each["id"] for tag, each in tags if tag == "article"]
    assert cards == [BROKEN, *CROWDED, PLAIN]
    links = {unquote(each[key]) for _, each in tags for key in ("href", "src") if key in each}
    files = {link for link in links if link.removeprefix("#") not in cards}
    made = {path.relative_to(out).as_posix() for path in out.glob("[!.]*/*/*")}
    assert files == {path for path in made if not path.endswith("result.json")} | {"summary.json"}


def test_a_second_run_tries_only_what_failed(finished_batch, capfd):
    job, out, _ = finished_batch
    before = {path: path.stat().st_mtime_ns for path in out.glob("*-take/*/*")}
    (job.parent / "one/take.blend").touch()
    assert cli.run(["batch", str(job), "--out", str(out)]) == 1
    said = capfd.readouterr().out
    assert said.count("up to date") == 4 and "[5/5]" in said
    assert "5 tasks: 4 passed, 1 failed." in said and "is not a .blend file" in said
    assert before == {path: path.stat().st_mtime_ns for path in out.glob("*-take/*/*")}


@pytest.mark.parametrize(
    ("changed", "stale"),
    [
        ("one/take.blend", CROWDED),
        ("one/take.crowd.toml", CROWDED),
        ("two/take.plan.toml", [PLAIN]),
        ("picture.png", [PLAIN]),
        ("base.toml", [BROKEN, *CROWDED[1:], PLAIN]),
        (f"out/{PLAIN}/film.mp4", [PLAIN]),
        (f"out/{PLAIN}/result.json", [PLAIN]),
        ({"settings": {"pace": 0.9}}, [BROKEN, *CROWDED[1:], PLAIN]),
        ({"exports": "edl"}, [BROKEN, *CROWDED[1:]]),
        ({"time_limit_s": 5, "max_faults": 9}, []),
    ],
)
def test_what_makes_a_result_stale(finished_batch, changed, stale):
    job, out, _ = finished_batch
    if isinstance(changed, dict):
        summary = api.gather_batch(job, out, **changed)
    else:
        file = job.parent / changed
        kept = file.rename(job.parent.parent / "kept")
        more = b"" if changed.startswith("out") else kept.read_bytes() + b"\n[settings]\npace = 1"
        file.write_bytes(more)
        summary = api.gather_batch(job, out)
        kept.replace(file)
    assert [task.name for task in summary.tasks if task.status == "missing"] == stale
    assert api.gather_batch(job, out).counts["missing"] == 0


def test_a_scenes_own_preset_counts_and_hand_work_is_kept(tmp_path):
    preset, out = write(tmp_path / "own.toml", PRESET), tmp_path / "out"
    blend, scene = tiny_scene(tmp_path / "a.blend"), bpy.context.scene
    choices = read_choices(scene)
    write_choices(scene, type(choices)(**vars(choices) | {"preset": str(preset)}))
    sets.save(blend)
    assert api.batch(blend, out, steps="direct").passed
    write(out / "a/film/notes.txt", "mine")
    write(preset, f"{PRESET}[settings]\npace = 0.9")
    (task,) = api.batch(blend, out, steps="direct").tasks
    assert json.loads((out / "a/film/report.json").read_text())["settings"]["pace"] == 0.9
    assert (out / "a/film.kept1/notes.txt").read_text() == "mine"
    assert "film.kept1" in task.warnings[-1]


def test_a_threshold_fails_the_run(tmp_path, capfd):
    tiny_scene(blend := tmp_path / "cut.blend")
    for frame in (1, 3):  # two flash shots
        sets.own_camera(f"<i>{frame}", frame)
    command = ["batch", str(sets.save(blend)), "--out", str(tmp_path), "--steps", "check"]
    assert cli.run([*command, "--max-faults", "1"]) == 1
    assert statuses(tmp_path) == {"cut/film": "rejected"}
    assert "(the limit is 1)" in capfd.readouterr().out
    faults = json.loads((tmp_path / "cut/film/check.json").read_text())["faults"]
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert page.count("<li>") >= len(faults) >= 2 and "<i>" not in page
    assert cli.run([*command, "--max-faults", str(len(faults))]) == 0
    assert "up to date" in capfd.readouterr().out


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--presets", "acton"], "Did you mean 'action'?"),
        (["--set", "pase=1"], "Did you mean 'pace'?"),
        (["--workers", "0"], "'workers' must be"),
        (["--blender", "no-such-blender"], "is not a program"),
        (["--task", "a/flim"], "Did you mean 'a/film'?"),
        (["--program", "autodirector"], "goes with --farm"),
        (["--out", "a.blend/out"], "Cannot write"),
        (["--out", "site"], "not written by AutoDirector"),
    ],
)
def test_bad_flags(tmp_path, monkeypatch, capfd, flags, words):
    monkeypatch.chdir(tmp_path)
    inputs = [write(tmp_path / "a.blend"), write(tmp_path / "site/index.html", "mine")]
    assert cli.run(["batch", ".", "--out", "out", *flags]) == 2
    assert words in capfd.readouterr().err
    assert sorted(tmp_path.rglob("*.*")) == inputs and not (tmp_path / "out").exists()


@pytest.mark.once
def test_in_the_real_blender(tmp_path):
    blender = real_blender.find(tmp_path)
    write(tmp_path / "shots/broken.blend", "not a scene")
    blender.python(
        f"""
        import bpy
        scene, cube = bpy.context.scene, bpy.data.objects["Cube"]
        scene.frame_end = 12
        for frame in (1, 12):
            cube.location.x = frame / 4
            cube.keyframe_insert("location", frame=frame)
        bpy.ops.wm.save_as_mainfile(filepath={str(tmp_path / "shots/cube.blend")!r})
        """
    )
    script, out = real_blender.CHECKOUT / "scripts/batch.py", tmp_path / ODD
    flags = ["--out", out, "--steps", "direct,check,export"]
    done = blender.run("-b", "-P", script, "--", "batch", tmp_path / "shots", *flags, check=False)
    assert done.returncode == 1, done.stdout + done.stderr
    assert statuses(out) == {"broken/film": "input", "cube/film": "passed"}
    banner = next(line for line in done.stdout.splitlines() if line.startswith("Blender "))
    assert f"on Blender {banner.split()[1]}" in (out / "cube/film/log.txt").read_text()
