"""Tasks that are shared with workers give what they give alone, whatever befalls the workers."""

import os
import signal
import tempfile
import time
from contextlib import closing

import bpy
import pytest

from autodirector.api.director_input import read_director_input
from autodirector.batch import shared_tasks, workers
from autodirector.batch.shared_tasks import SharedTasks
from autodirector.core.errors import UserError
from autodirector.core.progress import Progress, finish
from autodirector.director.offline import direct_offline
from autodirector.director.shots import film_search
from autodirector.formats.report import write_report
from benchmarks import town

pytestmark = pytest.mark.once


@pytest.fixture(autouse=True)
def two_cores(monkeypatch, tmp_path):
    monkeypatch.setattr(shared_tasks, "cores", lambda: 2)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def wait_for(folder, pattern):
    deadline = time.monotonic() + 120
    while not any(folder.rglob(pattern)):
        assert time.monotonic() < deadline, [log.read_text() for log in folder.rglob("*.log")]
        time.sleep(0.02)


def whose(parent, task):
    """The last task kills any worker that takes it."""
    if task == "fatal" and os.getpid() != parent:
        os.kill(os.getpid(), signal.SIGKILL)
    yield Progress("Working", 0)
    return task, os.getpid() == parent


def test_a_task_whose_worker_dies_is_done_here_and_no_file_is_left(tmp_path):
    with closing(SharedTasks(None)) as runner:
        work = runner.map(whose, os.getpid(), ["a", "b", "fatal"])
        next(work)
        wait_for(tmp_path, workers.EXIT_FILE)
        assert finish(work) == [("a", True), ("b", False), ("fatal", True)]
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("obstacle", ["no Blender", "no folder", "too large"])
def test_without_workers_all_is_done_here(obstacle, tmp_path, monkeypatch):
    if obstacle == "no folder":
        (tmp_path / "file").touch()
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "file"))
    elif obstacle == "too large":
        monkeypatch.setattr(shared_tasks, "BYTES_PER_BYTE", 1e9)
    with closing(SharedTasks(str(tmp_path / "blender"))) as runner:
        assert finish(runner.map(whose, os.getpid(), "ab")) == [("a", True), ("b", True)]


def test_the_film_is_the_same_whoever_searches_its_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(film_search, "WARM_UP_S", 1)
    monkeypatch.setattr(film_search, "MIN_PARTED_WORK", 1)
    monkeypatch.setattr(film_search, "MIN_PART_WORK", 4)
    town.build(seconds=10, actors=2, triangles=4000)
    bpy.ops.object.light_add(type="SUN", rotation=(0.9, 0, 0.6))
    read = finish(read_director_input(bpy.context.scene, None, {}, "Settings"))
    assert read.world.lighting  # light is what depends on the order of queries
    given = read.world, read.style, read.settings

    def leave_parts_to_the_worker(_):
        if any(tmp_path.rglob("2.sent")):
            wait_for(tmp_path, "2-2")

    with closing(SharedTasks(None)) as runner:
        shared = finish(direct_offline(*given, runner=runner), leave_parts_to_the_worker)
        assert any(tmp_path.rglob("2-2"))
    assert write_report(shared) == write_report(finish(direct_offline(*given)))


def test_the_cores_can_be_limited(monkeypatch):
    monkeypatch.setenv(workers.CORES_VARIABLE, " 1 ")
    assert workers.cores() == 1
    monkeypatch.setenv(workers.CORES_VARIABLE, "all")
    with pytest.raises(UserError, match="AUTODIRECTOR_CORES must be a whole number"):
        workers.cores()
