"""Steps through the scene once, and reads the evaluated motion of all that can move."""

from __future__ import annotations

from collections.abc import Callable, Sequence, Set
from contextlib import ExitStack
from typing import Any

from ...core.limits import check_frame_count
from ...core.progress import Progress, Work, scale_progress
from ...director.actors.flip_books import join_flip_books
from ...director.actors.invalid_transforms import repair_camera_transforms, repair_object_transforms
from ...director.actors.lit_objects import credit_lights
from ...model.frame_rate import exact_rate
from ...model.scene_sample import SceneSample
from ...model.shots import KeptCamera
from ...model.speech import SpeechEvidence
from ...model.time_stretch import TimeStretch
from ..overrides import Overrides
from ..physics import frames_to_simulate, physics_warnings, reset_rigid_cache
from ..rna import read_column
from ..timing import frame_range, time_stretch_of, unstretched
from . import render_visibility as visibility
from .animated import ShapeChanges, rig_of
from .bare_scenes import fast_playback_scene
from .camera_recording import WatchedCamera, blank_record, record_apart, record_camera, rest_cameras
from .drivers import driver_warnings
from .idle_curves import idle_curves
from .lights import LightReader
from .looks import LookReader
from .marks import MarkReader
from .objects import ItemSource, list_item_sources, read_geometry
from .poses import PoseReader
from .render_detail import ModifierSwitches, use_render_detail
from .roles import assign_roles
from .shape_keys import ShapeKeyReader
from .shape_recorder import ShapeRecorder, record_shapes
from .sound import text_strip_cues, voice_strips
from .timeline import picture_aspect


def sample_scene(
    scene: Any,
    view_layer: Any,
    watches: Sequence[WatchedCamera] = (),
    ignore: Set[Any] = frozenset(),
    only: range | None = None,
    animation_time: bool = False,
) -> Work[tuple[SceneSample, list[KeptCamera]]]:
    """Sample the scene's objects and the watched cameras, over its frame range or `only` these.

    With `animation_time`, `only` and the watches count animation frames, not scene frames. That is
    for simulating, so light and speech are not read.
    """
    frames, render = only or frame_range(scene), scene.render
    stretch = TimeStretch() if animation_time else time_stretch_of(scene)
    check_frame_count(frames, scene.name)
    aspect = picture_aspect(scene)
    layers = visibility.rendered_layers(scene, view_layer)
    rendered = set().union(*(visibility.rendered_objects(each.layer_collection) for each in layers))
    rendered = (rendered | visibility.background_objects(scene)) - ignore
    # A layer's objects are stale until its collections have been asked for, as above.
    in_layers = {obj for layer in layers for obj in layer.objects} - ignore
    # A rig is seldom in the render itself, and one that is hidden gives stale bones.
    rigs = {obj for obj in in_layers if obj.type == "ARMATURE"}
    sources = list_item_sources(rendered | rigs, len(frames))
    objects = list(dict.fromkeys(source.obj for source in sources))
    kept = [blank_record(watch) for watch in watches]
    marks = MarkReader(
        scene, in_layers, [s for s in sources if not s.item.is_spray], frames, stretch
    )
    fps = exact_rate(render.fps, render.fps_base)
    times = [stretch.time(frame) for frame in frames]
    light = LightReader(scene, set() if animation_time else rendered, times)
    keys = ShapeKeyReader([] if animation_time else sources, times)
    changing = [source for source in sources if source.may_change]
    shapes = [ShapeRecorder(source, len(frames), float(fps), len(changing)) for source in changing]
    with Overrides() as overrides:
        visibility.preserve_scene_state(overrides, scene)
        reset_rigid_cache(scene)
        if animation_time:
            overrides.enter_context(unstretched(scene))
        needed = {source.obj for source in sources if source.obj in rendered or source.item.bones}
        watched = marks.watched | light.watched | {watch.camera for watch in watches}
        shown = visibility.with_instanced(needed) | watched | light.needed
        if len(layers) > 1:
            visibility.borrow_objects(overrides, scene, view_layer, shown & in_layers)
        visibility.show_as_rendered(overrides, view_layer, shown)
        deforming = {
            s.obj for s in sources if rig_of(s.obj) or (s.may_change and not s.item.is_spray)
        }
        use_render_detail(overrides, scene, shown, deforming)
        switches = ModifierSwitches(overrides, shown)

        def go_to(playing: Any, frame: int) -> None:
            switches.set_for(stretch.time(frame))
            playing.frame_set(frame)

        run_up = frames_to_simulate(scene, objects, frames, stretch)
        check_frame_count(range(run_up.start, max(run_up.stop, frames.stop)), scene.name)
        for obj in ignore if run_up else ():  # only if need be: a crowd is slow to come back
            _stop_evaluating(overrides, obj)
        with unstretched(scene):
            for frame in run_up:
                switches.set_for(frame)
                scene.frame_set(frame)
                yield Progress("Running up to the first frame", 0)
        yield Progress("Reading the shapes", 0)
        go_to(scene, frames.start)
        view_layer.update()
        yield Progress("Reading the shapes", 0)
        yield from scale_progress(read_geometry(sources, rendered, view_layer), 0, 0)
        record_shapes(shapes, 0, view_layer.depsgraph)
        light.begin(view_layer.depsgraph)
        unread = yield from _read_heavy_shapes(scene, shapes, frames, go_to)
        lights = (obj for obj in rendered if obj.type == "LIGHT")
        looks = LookReader(sources, lights, times)
        visibility.show_as_rendered(overrides, view_layer, looks.watched - shown)
        watched |= looks.watched
        animated = [source for source in sources if source.is_animated]
        yield Progress("Reading the animation", 0)
        due = yield from scale_progress(record_apart(scene, watches, kept, go_to), 0, 0)
        watched -= (
            {watch.camera for watch in watches} - marks.watched - light.watched - looks.watched
        )
        watched |= {camera for each in due.values() for camera, _ in each}
        moving = watched | {source.obj for source in animated} | _shape_objects(unread)
        if bare := fast_playback_scene(scene, moving | keys.probes(overrides), overrides):
            playing, layer = bare, bare.view_layers[0]
            for curve in idle_curves(rigs & moving, len(frames)):
                overrides.set(curve, "mute", True)
        else:
            playing, layer = scene, view_layer
            rest_cameras(overrides, scene, layer, watched.union(objects))
            skins = {source.obj for source in sources if _is_skin_skippable(source, rigs)} - watched
            skins -= _shape_objects(unread) | keys.watched
            for obj in skins.union(ignore):
                _stop_evaluating(overrides, obj)
        poses = PoseReader(animated, layer.depsgraph)
        posing = [each for each in animated if each.item.bones or each.item.shown is not None]
        for index, frame in enumerate(frames):
            yield Progress("Reading the animation", index / len(frames))
            go_to(playing, frame)
            depsgraph = layer.depsgraph
            poses.record(index, depsgraph)
            for source in posing:
                _record_object(source, index, depsgraph)
            record_shapes(unread, index, depsgraph)
            marks.record(index, depsgraph)
            keys.record(index, depsgraph)
            looks.record(index, depsgraph)
            light.record(depsgraph)
            for camera, record in due.get(frame, ()):
                record_camera(camera, record, frame, aspect, depsgraph)
    for recorder in shapes:
        recorder.source.item.changing = recorder.finish()
    units_per_metre = 1 / scene.unit_settings.scale_length
    items = [source.item for source in sources]
    warnings = repair_object_transforms(items, frames) + repair_camera_transforms(kept)
    assign_roles(sources, layers)
    changing_lights = looks.finish(float(fps))
    join_flip_books(items, len(frames))
    credit_lights(items, changing_lights, units_per_metre)
    warnings += physics_warnings(scene, objects) + driver_warnings(scene)
    warnings += tuple(
        f"'{source.obj.name}' will be invisible in Cycles and EEVEE: its materials have Alpha 0."
        for source in sources
        if source.item.skin is not None and visibility.is_transparent(source.obj)
    )
    lighting = None if animation_time else light.finish(items)
    strips = () if animation_time else (yield from voice_strips(scene, frames))
    cues = () if animation_time else text_strip_cues(scene, frames)
    speech = SpeechEvidence(keys.shape_keys(float(fps)), strips, cues, "", scene.frame_start)
    found = items, warnings, marks.marks(), lighting, speech
    return SceneSample(frames, fps, aspect, units_per_metre, *found), kept


def _read_heavy_shapes(
    scene: Any, shapes: list[ShapeRecorder], frames: range, go_to: Callable[[Any, int], None]
) -> Work[list[ShapeRecorder]]:
    """Play alone the shapes that skip frames, so that they are not evaluated on those.

    Returns the rest, or them all if they need their scene.
    """
    heavy = [recorder for recorder in shapes if recorder.stride > 1]
    with ExitStack() as cleanup:
        if not heavy or not (bare := fast_playback_scene(scene, _shape_objects(heavy), cleanup)):
            return shapes
        rest = [recorder for recorder in shapes if recorder.stride == 1]
        for index, frame in enumerate(frames):
            if any(recorder.is_due(index) for recorder in heavy):
                yield Progress("Reading the shapes", 0)
                go_to(bare, frame)
                record_shapes(heavy, index, bare.view_layers[0].depsgraph)
    return rest


def _shape_objects(recorders: Sequence[ShapeRecorder]) -> set[Any]:
    """The objects that must be evaluated for these shapes to be read."""
    changes, objects = ShapeChanges(), set[Any]()
    for source in (recorder.source for recorder in recorders):
        objects |= {source.obj, source.owner, *changes.inputs(source.obj)}
    return objects


def _stop_evaluating(overrides: Overrides, obj: Any) -> None:
    overrides.set(obj, "hide_viewport", True)
    for modifier in obj.modifiers:  # Blender may go on evaluating an object that has been hidden
        overrides.set(modifier, "show_viewport", False)


def _is_skin_skippable(source: ItemSource, rigs: set[Any]) -> bool:
    """Whether only the mesh's bones need playing. Deforming skin is most of a frame's cost."""
    obj = source.obj
    return (
        source.item.skin is not None
        and source.item.shown is None
        and rig_of(obj) in rigs
        and not (obj.children or obj.rigid_body)
        and not any(m.type in {"COLLISION", "CLOTH", "SOFT_BODY"} for m in obj.modifiers)
    )


def _record_object(source: ItemSource, index: int, depsgraph: Any) -> None:
    item, obj = source.item, source.obj.evaluated_get(depsgraph)
    if item.shown is not None:
        item.shown[index] = not obj.hide_render
    if item.bones is not None:
        columns = read_column(obj.pose.bones, "matrix", 16).reshape(-1, 4, 4)
        item.bones.poses[index] = columns[source.bone_rows, :, :3].swapaxes(1, 2)
