"""A batch's results follow every file that the scene reads, and take the place of none."""

import shutil

import bpy
import pytest
import sets
from pipelines import hand_cut, write

from autodirector import api


def scene_that_reads(blend, clip):
    hand_cut(2, (1,))
    volume = bpy.data.volumes.new("Smoke")
    volume.use_fake_user, volume.filepath = True, bpy.path.relpath(str(clip), start=blend.parent)
    bpy.ops.wm.save_as_mainfile(filepath=str(blend), relative_remap=False)
    return blend


def test_a_copied_project_follows_the_content_of_its_own_files(tmp_path):
    scene_that_reads(tmp_path / "a/shot.blend", write(tmp_path / "a/smoke.vdb", "one"))

    def is_reused(home):
        (task,) = api.batch(home / "shot.blend", home / "out", steps="export").tasks
        assert task.status == "passed"
        return task.reused

    assert not is_reused(tmp_path / "a")
    copy = shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copy)
    assert is_reused(copy)
    write(copy / "smoke.vdb", "two")
    assert not is_reused(copy)


def test_a_result_does_not_displace_a_file_that_the_scene_reads(tmp_path):
    smoke = write(tmp_path / "shot/film/smoke.vdb", "mine")
    blend = scene_that_reads(tmp_path / "shot.blend", smoke)
    (task,) = api.batch(blend, tmp_path, steps="export").tasks
    assert task.status == "failed" and "smoke.vdb" in task.error
    assert list(smoke.parent.iterdir()) == [smoke]


@pytest.mark.parametrize("run", [api.batch, api.farm_batch])
def test_a_result_does_not_displace_the_scene(tmp_path, run):
    blend = write(tmp_path / "shot/film/shot.blend", "mine")
    with pytest.raises(api.UserError, match="take the place of"):
        run(blend, tmp_path)
    assert blend.read_text() == "mine"


def test_a_farms_job_does_not_replace_the_job_that_it_is_made_from(tmp_path):
    sets.fresh()
    api.farm_batch(sets.save(tmp_path / "shot.blend"), tmp_path / "out")
    with pytest.raises(api.UserError, match="would replace an input"):
        api.farm_batch(tmp_path / "out/farm/job.json", tmp_path / "out", seeds=2)


def test_a_farm_script_that_was_tuned_by_hand_is_not_replaced(tmp_path):
    sets.fresh(1), sets.walker()
    scene = sets.save(tmp_path / "shot.blend")
    for _ in range(2):
        submit = api.farm_batch(scene, tmp_path / "night").submit
    submit.write_text(tuned := submit.read_text() + "# on our own partition\n")
    with pytest.raises(api.UserError, match="has been changed since"):
        api.farm_batch(scene, tmp_path / "night")
    assert submit.read_text() == tuned
