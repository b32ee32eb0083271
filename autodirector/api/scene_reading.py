"""Samples a scene for the director, together with the artist's own view of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

from ..blender.crowd.store import crowd_objects
from ..blender.overrides import Overrides
from ..blender.read.camera_recording import WatchedCamera, is_free_camera, record_free_cameras
from ..blender.read.own_cameras import own_shots, own_view_watches
from ..blender.read.ray_caster import BVHRayCaster
from ..blender.read.render_visibility import render_layer
from ..blender.read.sampling import sample_scene
from ..blender.read.scene_state import can_fingerprint
from ..blender.read.still_cameras import hold_dependents_still, turning_objects
from ..blender.records.film import read_film_record
from ..blender.story.deed_marks import deed_marks
from ..blender.timing import frame_range
from ..core.progress import Work, scale_progress
from ..director.actors.billboards import add_turned_copies
from ..director.actors.invalid_transforms import repair_camera_transforms
from ..director.actors.scene_builder import build_scene_model
from ..model.scene_model import SceneModel
from ..model.scene_sample import SceneSample
from ..model.settings import Settings
from ..model.shots import KeptCamera
from . import kept_readings

# The settings that `build_scene_model` reads.
CASTING_SETTINGS = ("subjects", "actors", "ignore", "weights", "matters", "see_through")


@dataclass(frozen=True)
class SceneReading:
    sample: SceneSample
    watched: list[KeptCamera]
    own_cameras: list[KeptCamera]  # end to end over the sample's frames, if there are any
    key: bytes | None  # that the sample is kept under, if it is


def read_scene(
    scene: Any, settings: Settings, watches: Sequence[WatchedCamera], only: range | None = None
) -> Work[SceneReading]:
    """Sample the scene and the watched cameras, over its frame range or `only` these.

    What goes wherever a camera goes is left out, and nothing moves because a camera does.
    A reading of the whole range is kept, and given again while the scene stays as it is.
    """
    record, layer = read_film_record(scene), render_layer(scene)
    own = own_view_watches(own_shots(scene, record), only or frame_range(scene))
    if own:
        layer.update()  # or it may not list its objects yet
    keeping = only is None and can_fingerprint()
    # Those are read apart, so that the sample is the same whichever of them are watched.
    apart = [keeping and is_free_camera(each.camera) for each in watches]
    along = [*(each for each, free in zip(watches, apart, strict=True) if not free), *own]
    with Overrides() as overrides:
        # A camera that the view layer leaves out is evaluated only while it is the scene's.
        for camera in {each.camera for each in own if each.camera.name not in layer.objects}:
            scene.collection.objects.link(camera)
            overrides.callback(scene.collection.objects.unlink, camera)
        held = hold_dependents_still(overrides, scene, (*settings.subjects, *settings.actors))
        ignore, turning = crowd_objects(scene) | held.carried, turning_objects(held)
        key = None
        if keeping:
            cameras = {each.camera for each in along}
            asked = [(each.camera.name_full, each.frames, each.why) for each in along], turning
            key = yield from kept_readings.scene_key(overrides, scene, ignore, cameras, asked)
        if only is None and not kept_readings.holds("sample", key):
            kept_readings.forget_results()  # first, so that two are never in memory

        def sampling() -> Work[tuple[SceneSample, list[KeptCamera]]]:
            sample, recorded = yield from sample_scene(scene, layer, along, ignore, only)
            add_turned_copies(sample.items, turning)
            return sample, recorded

        share = 0.9 if any(apart) else 1
        reading = kept_readings.kept_or_done("sample", key, sampling())
        sample, recorded = yield from scale_progress(reading, 0, share)
    recording = record_free_cameras(scene, [*compress(watches, apart)])
    alone = yield from scale_progress(recording, share, 1)
    sample = replace(
        sample,
        marks=(*sample.marks, *deed_marks(scene, sample.frames)),
        warnings=(*repair_camera_transforms(alone), *sample.warnings),
    )
    records = {True: iter(alone), False: iter(recorded)}
    return SceneReading(sample, [next(records[free]) for free in apart], [*records[False]], key)


def model_of(
    read: SceneReading,
    settings: Settings,
    required: Sequence[str],
    crowded: bool = False,
    purpose: str = "directing",
) -> Work[SceneModel]:
    """`build_scene_model`, or the last model for this purpose if it would be the same."""
    sample, speech = read.sample, read.sample.speech
    added = sample.marks, sample.warnings, speech.cues, speech.cue_source, speech.corrections
    casting = [getattr(settings, name) for name in CASTING_SETTINGS]
    key = kept_readings.key_with(read.key, repr((added, casting, required, crowded)))
    building = build_scene_model(sample, settings, BVHRayCaster, required, crowded)
    return kept_readings.kept_or_done(f"model for {purpose}", key, building)
