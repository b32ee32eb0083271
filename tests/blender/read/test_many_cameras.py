"""A long edit's cameras are read a few at a time, and come out as they do when read together."""

import bpy
import pytest
import sets
from changing import Nodes
from many_markers import marked_scene

from autodirector.blender.read import camera_recording, sampling
from autodirector.blender.read.timeline import played_shots
from autodirector.core.progress import finish

MARKERS, FRAMES, CAMERAS = 16, 32, 12


def reading(scene):
    watches = [
        camera_recording.WatchedCamera(shot.camera, range(shot.start, shot.end + 1), "")
        for shot in played_shots(scene)
    ]
    return sampling.sample_scene(scene, scene.view_layers[0], watches)


def tables(read):
    sample, cameras = read
    views = [(each.name, each.poses.tolist(), each.half_views.tolist()) for each in cameras]
    return views, [item.poses.tolist() for item in sample.items]


def state(scene):
    hidden = [obj.hide_viewport for obj in scene.objects]
    return scene.camera, hidden, [marker.camera for marker in scene.timeline_markers]


def with_physics(scene):
    bpy.context.view_layer.objects.active = crate = sets.box("Crate", (9, 9, 3), (1, 1, 1))
    bpy.ops.rigidbody.object_add()
    scene.objects["Camera 1"].constraints[0].target = crate
    scene.frame_set(5)
    return scene


@pytest.mark.parametrize("physics", [False, True])
def test_few_cameras_are_evaluated_on_each_frame(monkeypatch, physics):
    scene = marked_scene(MARKERS, FRAMES, CAMERAS, moving=True)
    with_physics(scene) if physics else scene.frame_set(5)
    before, together = state(scene), tables(finish(reading(scene)))
    counts, record = [], camera_recording.record_camera

    def counting(*given):
        counts.append(sum(isinstance(block, bpy.types.Camera) for block in given[-1].ids))
        record(*given)

    monkeypatch.setattr(camera_recording, "CAMERAS_PER_BATCH", 3)
    monkeypatch.setattr(camera_recording, "MANY_CAMERAS", 3)
    monkeypatch.setattr(camera_recording, "record_camera", counting)
    monkeypatch.setattr(sampling, "record_camera", counting)
    assert tables(finish(reading(scene))) == together
    assert len(counts) == FRAMES and max(counts) <= 4 and state(scene) == before


@pytest.mark.parametrize("noticed", [False, True])
def test_markers_rest_only_if_nothing_notices_and_come_back_on_cancelling(monkeypatch, noticed):
    monkeypatch.setattr(camera_recording, "CAMERAS_PER_BATCH", 3)
    monkeypatch.setattr(camera_recording, "MANY_CAMERAS", 3)
    scene = with_physics(marked_scene(MARKERS, FRAMES, CAMERAS, moving=True))
    if noticed:
        nodes = Nodes(sets.box("Sign", (3, 3, 1), (1, 1, 1)))
        camera = nodes.add("GeometryNodeInputActiveCamera")
        place = nodes.add("GeometryNodeObjectInfo", {"Object": camera}).node.outputs["Location"]
        nodes.output(nodes.add("GeometryNodeTransform", {0: nodes.source, "Translation": place}))
    before, work = state(scene), reading(scene)
    next(step for step in work if step.done > 0.5)
    assert all(marker.camera for marker in scene.timeline_markers) == noticed
    work.close()
    assert state(scene) == before


def test_what_follows_an_unrendered_rigid_body_falls_with_it():
    scene = with_physics(marked_scene(2, FRAMES, 2, moving=True))
    scene.timeline_markers.clear()
    (crate := scene.objects["Crate"]).hide_render = True
    sets.box("Label", (0, 0, 0), (1, 1, 1)).constraints.new("COPY_LOCATION").target = crate
    sample, _ = finish(sampling.sample_scene(scene, scene.view_layers[0]))
    assert next(item for item in sample.items if item.name == "Label").poses[-1, 2, 3] < 0
