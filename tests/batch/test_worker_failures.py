"""Workers that crash or hang, batches that are killed, and two batches in one folder."""

import os
import shutil
import signal
import subprocess
from itertools import zip_longest

import pytest
from pipelines import (
    COMMAND,
    RECIPE,
    is_alive,
    litter,
    statuses,
    tiny_scene,
    wait_for,
    workers_of,
    write,
)

from autodirector import api
from autodirector.core.progress import finish

pytestmark = pytest.mark.once


@pytest.fixture
def shots(tmp_path):
    shutil.copy(tiny_scene(tmp_path / "shots/a.blend"), tmp_path / "shots/b.blend")
    return tmp_path / "shots"


def test_a_crash_and_a_hang_are_recorded_and_the_rest_go_on(shots, tmp_path):
    shutil.copy(shots / "a.blend", shots / "c.blend")
    write(shots / "a.crowd.toml", RECIPE)
    tables = '[[scene]]\nfile = "."\n[[scene]]\nfile = "b.blend"\ntime_limit_s = 1'
    job = write(shots / "job.toml", f'kind = "job"\nversion = 1\n{tables}')
    signals, signalled = {"a/crowd": signal.SIGSEGV, "b/film": signal.SIGSTOP}, []

    def signal_worker(step):
        if (name := step.doing.partition(":")[0]) in signals:
            ((_, worker),) = wait_for(workers_of)
            os.kill(worker, signals.pop(name))
            signalled.append(worker)

    out = tmp_path / "out"
    summary = finish(api.batching(job, out, workers=1, steps="crowd,direct"), signal_worker)
    wanted = {"a/crowd": "crash", "a/film": "crowd", "b/film": "time_limit", "c/film": "passed"}
    assert statuses(out) == wanted and not summary.passed
    assert "Segmentation fault" in (out / "a/crowd/log.txt").read_text()
    assert "time limit of 1 s" in (out / "b/film/log.txt").read_text()
    assert not any(map(is_alive, signalled)) and not litter(out)
    # On a farm, a film does not try its crowd again.
    again = finish(api.batching(job, out, task="a/film", steps="crowd,direct"))
    assert [(task.failure, task.reused) for task in again.tasks] == [
        ("crash", True),
        ("crowd", False),
    ]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_batch_that_is_stopped_leaves_no_worker_and_no_scraps(shots, tmp_path, signal_number):
    out, scratch = tmp_path / "out", tmp_path / "scratch"
    scratch.mkdir()
    write(out / "summary.json", '{"kind": "summary", "passed": true}')
    command = [*COMMAND, "batch", shots, "--out", out, "--workers", "2"]
    with subprocess.Popen(
        command,
        env=os.environ | {"TMPDIR": str(scratch)},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a runner may ignore it
    ) as batch:
        pairs = wait_for(lambda: len(found := workers_of(batch.pid)) == 2 and found)
        for _, worker in pairs:  # so stuck that it can do nothing for itself
            os.kill(worker, signal.SIGSTOP)
        os.killpg(batch.pid, signal_number)
    assert batch.returncode == (130 if signal_number == signal.SIGINT else -signal_number)
    wait_for(lambda: not any(is_alive(process) for pair in pairs for process in pair))
    left = [path for path in out.rglob("*") if ".autodirector-locks" not in path.parts]
    assert not [path for path in left if path.is_file()] and not litter(out)
    assert not litter(scratch)


def test_a_program_that_will_not_start_is_in_the_log(shots, tmp_path):
    (program := write(tmp_path / "blender", "not a program")).chmod(0o755)
    summary = api.batch(shots, tmp_path / "out", blender=program)
    assert [task.failure for task in summary.tasks] == ["crash", "crash"]
    assert "Cannot start Blender" in (tmp_path / "out/a/film/log.txt").read_text()


def test_two_runs_share_a_folder_and_do_each_task_once(shots, tmp_path):
    out, ended = tmp_path / "out", []
    runs = [
        api.batching(shots, out, workers=1, steps="direct", each=lambda task, _: ended.append(task))
        for _ in range(2)
    ]
    list(zip_longest(*runs))
    assert sorted((task.name, task.reused, task.status) for task in ended) == [
        (name, reused, "passed") for name in ("a/film", "b/film") for reused in (False, True)
    ]
    assert set(statuses(out).values()) == {"passed"} and not litter(out)
