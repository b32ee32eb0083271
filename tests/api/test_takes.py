"""Several takes from one solve, and the thumbnails that a worker draws of them."""

import time
from contextlib import closing

import bpy
import numpy as np
import pytest
import sets

import autodirector
from autodirector import api
from autodirector.api.takes import take_views
from autodirector.api.thumbnails import ThumbnailJob
from autodirector.blender.fcurves import curves_of
from autodirector.blender.records.camera_edits import camera_fingerprint
from autodirector.model.view import View


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    scene = sets.conversation(4)
    sets.box("Crate", (0, 3, 0.5), (1, 1, 1))
    crate = scene.objects["Crate"]
    crate.data.materials.append(None)
    paint = bpy.data.materials.new("Pulse")
    if paint.node_tree is None:  # before Blender 5
        paint.use_nodes = True
    crate.data.materials.append(paint)
    rough = paint.node_tree.nodes["Principled BSDF"].inputs["Roughness"]
    rough.driver_add("default_value").driver.expression = "frame / 100"  # which is no edit
    api.direct(scene)
    if len(api.shots(scene)) == 1:
        api.split_shot(scene, 49)
    return sets.save(tmp_path_factory.mktemp("takes") / "edit.blend")


@pytest.fixture
def solved(saved):
    scene = sets.reopen(saved)
    before = cameras(scene)
    takes = api.find_takes(scene, 1)
    assert cameras(scene) == before
    return scene, takes


def cameras(scene):
    shots = api.shots(scene)
    return [(s.start, s.camera, camera_fingerprint(scene.objects[s.camera])) for s in shots]


def test_each_take_is_the_camera_that_its_thumbnail_shows(solved):
    scene, takes = solved
    views, (_, *rest) = take_views(takes), cameras(scene)
    scene.frame_set(views[0].frame)
    places, original = set(), np.array(scene.camera.matrix_world)
    assert len(views) == len(takes.shots) >= 6
    for number, view in reversed(list(enumerate(views, 1))):
        shot = api.choose_take(scene, takes, number).shots[0]
        assert (shot.take, shot.kept, scene.frame_current) == (number, True, view.frame)
        assert scene.camera.location[:] == pytest.approx(view.camera.location, abs=1e-3)
        assert scene.camera.rotation_euler[:] == pytest.approx(view.camera.euler, abs=0.02)
        assert scene.camera.data.lens == pytest.approx(view.camera.lens_mm)
        assert cameras(scene)[1:] == rest
        places.add(scene.camera.location.to_tuple(2))
    assert len(places) == len(views)
    assert np.array(scene.camera.matrix_world) == pytest.approx(original, abs=1e-4)
    with pytest.raises(api.UserError, match=f"no take 0. Choose from 1 to {len(views)}"):
        api.choose_take(scene, takes, 0)


def test_outdated_takes_are_refused_until_the_edit_is_taken_back(solved):
    scene, takes = solved
    first, second = (scene.objects[shot.camera] for shot in api.shots(scene)[:2])
    rig = next(obj for obj in scene.objects if obj.type == "ARMATURE" and curves_of(obj))
    crate, cut = (
        scene.objects["Crate"],
        next(m for m in scene.timeline_markers if m.camera == second),
    )
    for owner, name in (
        (lambda: crate.location, "x"),
        (lambda: crate.data.vertices[0].co, "z"),
        (lambda: curves_of(rig)[0].keyframe_points[0].co, "y"),
        (lambda: first.data, "lens"),
        (lambda: curves_of(second)[0].keyframe_points[0].co, "y"),
        (lambda: cut, "frame"),
        (lambda: scene.render, "resolution_x"),
    ):
        setattr(owner(), name, (was := getattr(owner(), name)) + 1)
        scene.frame_set(scene.frame_current + 1)  # which hides the edit from depsgraph handlers
        before = cameras(scene)
        with pytest.raises(api.UserError, match="has changed since these takes"):
            api.choose_take(scene, takes, 2)
        assert cameras(scene) == before
        setattr(owner(), name, was)
    crate.select_set(True)
    first.data.show_safe_areas = True
    assert api.choose_take(scene, takes, 2).shots[0].take == 2
    api.change_shot(scene, 1, roll=10)
    with pytest.raises(api.UserError, match="has changed since these takes"):
        api.choose_take(scene, takes, 3)


def test_the_grids_button_hears_of_an_edit_between_two_clicks(saved):
    scene, operators = sets.reopen(saved), bpy.ops.autodirector
    autodirector.register()
    try:
        operators.find_takes()
        for frame in (None, 5):
            assert operators.choose_take(number=2) == {"FINISHED"}
            scene.objects["Crate"].location.x += 1
            if frame:
                scene.frame_set(frame)
            with pytest.raises(RuntimeError, match="has changed since these takes"):
                operators.choose_take(number=3)
            scene.objects["Crate"].location.x -= 1
        assert api.shots(scene)[0].take == 2
    finally:
        autodirector.unregister()


def test_a_worker_draws_thumbnails_and_the_scene_is_left_alone(solved):
    scene, takes = solved
    present, other = take_views(takes)[:2]
    scene.camera.location.z += 1  # not keyed, so a change of frame would lose it

    def state():
        return scene.frame_current, scene.camera.location[:], set(bpy.data.user_map())

    before, drawn = state(), {}
    views = [View(present.frame, takes.shots[0].camera), present, other]
    with closing(ThumbnailJob(scene, views)) as job:
        while job.waiting:
            drawn |= {number: pixels.astype(int) for number, pixels in job.drawn()}
            time.sleep(0.1)
    assert state() == before
    assert drawn[0].shape == (144, 256, 3)
    assert np.abs(drawn[0] - drawn[1]).mean() < 2 < np.abs(drawn[0] - drawn[2]).mean()


def test_a_worker_that_fails_gives_its_cause(saved):
    job = ThumbnailJob(sets.reopen(saved), [View(1, "Gone")])
    with closing(job), pytest.raises(api.UserError, match="No marker cuts to 'Gone'"):
        while job.waiting:
            list(job.drawn())
            time.sleep(0.1)
