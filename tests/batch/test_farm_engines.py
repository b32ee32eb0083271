"""The jobs that are written for a farm, run by the real engines, in folders with odd names."""

import json
import os
import re
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import sets
import slurm
from pipelines import (
    ODD,
    RECIPE,
    add_tone,
    assert_same_frames,
    blenders_own,
    frames_in,
    hand_cut,
    heard_on,
    litter,
    statuses,
    tiny_scene,
    write,
)
from real_blender import unavailable

from autodirector import api, cli
from autodirector.batch.farm_jobs import FarmJob, FarmStage, farm_files
from autodirector.core.limits import MAX_FRAMES, MAX_TASKS

pytestmark = pytest.mark.once


def openjd(*arguments, cwd):
    if not find_spec("openjd"):
        unavailable("No openjd: pip install openjd-cli")
    command = [sys.executable, "-m", "openjd", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def cluster():
    with slurm.running() as started:
        yield started


@pytest.fixture(params=["openjd", "slurm"])
def run_farm(request, tmp_path):
    """Runs the job in a folder, and says whether its last step succeeded."""

    def on_openjd(out):
        checked = openjd("check", out / "farm/template.json", cwd=tmp_path)
        assert checked.returncode == 0, checked.stdout + checked.stderr
        done = openjd("run", out / "farm/template.json", cwd=tmp_path)
        print(done.stdout, done.stderr)
        return done.returncode == 0

    def on_slurm(out):
        *others, last = request.getfixturevalue("cluster").finish(out / "farm/submit.sh").values()
        logs = list(out.glob("farm/logs/*.log"))
        print(*(log.read_text() for log in logs))
        assert {state for stage in others for state in stage} == {"COMPLETED"}
        assert len(logs) == sum(map(len, others)) + 1
        return last == ["COMPLETED"]

    yield on_openjd if request.param == "openjd" else on_slurm
    assert not [*tmp_path.rglob("x"), *tmp_path.rglob("y")], "a name was run as a command"


def test_a_batch(tmp_path, run_farm):
    shots, out = tmp_path / f"in {ODD}", tmp_path / f"out {ODD}"
    tiny_scene(shots / f"{ODD}.blend")
    write(shots / f"{ODD}.crowd.toml", RECIPE)
    gone = write(shots / "gone.blend")
    flags = ["--steps", "crowd,direct,check,export", "--seeds", "4", "--set", "lenses_mm=50"]
    assert cli.run(["batch", str(shots), "--out", str(out), *flags, "--farm"]) == 0
    gone.unlink()
    write(shots / "late.blend")  # the job is the one that was written

    assert not run_farm(out)
    name = "it_s_a_touch_x_touch_y_5_j_1_Param.Out_é_"
    assert statuses(out) == {
        "gone/film-seed4": "input",
        f"{name}/crowd": "passed",
        f"{name}/film-seed4": "passed",
    }
    report = json.loads((out / name / "film-seed4/report.json").read_text())
    assert (report["settings"]["seed"], report["settings"]["lenses_mm"]) == (4, [50])
    assert (out / "index.html").exists() and not litter(out)
    # What the farm made is current for a batch on one machine.
    (shots / "late.blend").unlink()
    options = {"steps": "crowd,direct,check,export", "seeds": 4, "settings": {"lenses_mm": "50"}}
    assert [task.reused for task in api.batch(shots, out, **options).tasks] == [True, True]


def test_a_render(tmp_path, run_farm):
    add_tone(hand_cut(), tmp_path / "tone.wav", range(3, 7))
    blend, out = sets.save(tmp_path / f"{ODD}.blend"), tmp_path / f"out {ODD}"
    assert api.farm_render(sets.reopen(blend), out).tasks == 3
    assert run_farm(out)
    assert_same_frames(
        frames_in(out / "frames"), blenders_own(sets.reopen(blend), tmp_path / "own")
    )
    assert heard_on(out / "film.mp4") == [3, 4, 5, 6]
    assert not litter(out)


def test_long_shots_are_split_and_the_program_is_as_given(tmp_path):
    scene = hand_cut(12, (1, 4, 5))
    scene.frame_step = 2
    blend, out = sets.save(tmp_path / "cut.blend"), tmp_path / "out"
    program = shlex.join(["printf", "%s|", ODD])
    flags = ["--farm", "--chunk", "3", "--program", program]
    assert cli.run(["render", str(blend), "--out", str(out), *flags]) == 0
    said = [
        subprocess.check_output(
            ["sh", out / "farm/shots.sbatch"],
            env=os.environ | {"SLURM_ARRAY_TASK_ID": n},
            text=True,
        )
        for n in "123"
    ]
    start = f"{ODD}|render|{blend}|--out|{out}|--frames"
    assert said == [f"{start}|1|3|", f"{start}|5|9|", f"{start}|11|11|"]


def test_a_job_too_long_for_one_array_is_split(tmp_path):
    numbers = list(range(2500))
    stages = [
        FarmStage("Shots", "--frames", {"First": numbers, "Last": numbers}),
        FarmStage("End", "-", {}),
    ]
    files = farm_files(FarmJob("long", ["true"], "render", Path("a"), Path("b"), stages), tmp_path)
    arrays = [files[f"shots{n}.sbatch"].partition("--array=")[2].split()[0] for n in (1, 2, 3)]
    assert arrays == ["1-1000", "1-1000", "1-500"]
    template = write(tmp_path / "template.json", files["template.json"])
    told = openjd("summary", template, "--output", "json", cwd=tmp_path)
    assert json.loads(told.stdout)["total_tasks"] == 2501
    assert len(json.loads(files["template.json"])["steps"][-1]["dependencies"]) == 3


def test_the_largest_job_fits_a_default_slurm_and_runs_every_task(tmp_path):
    names = [f"task {number}" for number in range(MAX_TASKS)]
    halves = [FarmStage(name, "--task", {"Task": names[at::2]}) for at, name in enumerate("AB")]
    failing = ["sh", "-c", 'echo "$6"; [ "$6" != "task 0" ]', "sh"]
    farm = FarmJob(
        "big", failing, "batch", Path("a"), Path("b"), [*halves, FarmStage("End", "-", {})]
    )
    files = farm_files(farm, tmp_path)
    arrays = {name: re.search(r"--array=1-(\d+)", text) for name, text in files.items()}
    sizes = {name: int(found[1]) for name, found in arrays.items() if found}
    assert max(sizes.values()) < 1001 and sum(sizes.values()) + 1 < 10_000
    assert re.findall(r"'(task \d+)'", "".join(files[name] for name in sizes)) == [
        *names[::2],
        *names[1::2],
    ]
    script = write(tmp_path / "a1.sbatch", files["a1.sbatch"])
    environment = os.environ | {"SLURM_ARRAY_TASK_ID": "1"}
    done = subprocess.run(["sh", script], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()) == (1, names[:8:2])


def test_slurm_accepts_a_render_of_the_most_frames(tmp_path, cluster):
    frames = list(range(MAX_FRAMES))
    stages = [
        FarmStage("Shots", "--frames", {"First": frames, "Last": frames}),
        FarmStage("End", "-", {}),
    ]
    farm = FarmJob("big", ["true"], "render", Path("a"), Path("b"), stages)
    for name, text in farm_files(farm, tmp_path).items():
        write(tmp_path / name, text)
    submitted = cluster.run("sh", tmp_path / "submit.sh", "--hold").splitlines()
    cluster.run("scancel", *(line.split()[1] for line in submitted))
    assert submitted[-1].startswith("End ")


def test_files_of_the_users_own_are_not_replaced(tmp_path):
    write(tmp_path / "shots/a.blend")
    theirs = write(tmp_path / "out/farm/submit.sh", "mine")
    with pytest.raises(api.UserError, match="not written by AutoDirector"):
        api.farm_batch(tmp_path / "shots", tmp_path / "out")
    assert theirs.read_text() == "mine"
