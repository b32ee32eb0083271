"""Samples a scene for the director, together with the artist's own view of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..blender.crowd.store import crowd_objects
from ..blender.overrides import Overrides
from ..blender.read.own_cameras import own_shots, own_view_watches
from ..blender.read.render_visibility import render_layer
from ..blender.read.sampling import WatchedCamera, sample_scene
from ..blender.read.still_cameras import hold_dependents_still, turning_objects
from ..blender.records.film import read_film_record
from ..blender.story.deed_marks import deed_marks
from ..blender.timing import frame_range
from ..core.progress import Work
from ..director.actors.billboards import add_turned_copies
from ..model.scene_sample import SceneSample
from ..model.settings import Settings
from ..model.shots import KeptCamera


@dataclass(frozen=True)
class SceneReading:
    sample: SceneSample
    watched: list[KeptCamera]
    own_cameras: list[KeptCamera]  # end to end over the sample's frames, if there are any


def read_scene(
    scene: Any, settings: Settings, watches: Sequence[WatchedCamera], only: range | None = None
) -> Work[SceneReading]:
    """Sample the scene and the watched cameras, over its frame range or `only` these.

    What goes wherever a camera goes is left out, and nothing moves because a camera does.
    """
    record, layer = read_film_record(scene), render_layer(scene)
    own = own_view_watches(own_shots(scene, record), only or frame_range(scene))
    if own:
        layer.update()  # or it may not list its objects yet
    with Overrides() as overrides:
        # A camera that the view layer leaves out is evaluated only while it is the scene's.
        for camera in {each.camera for each in own if each.camera.name not in layer.objects}:
            scene.collection.objects.link(camera)
            overrides.callback(scene.collection.objects.unlink, camera)
        held = hold_dependents_still(overrides, scene, (*settings.subjects, *settings.actors))
        ignore, turning = crowd_objects(scene) | held.carried, turning_objects(held)
        sample, recorded = yield from sample_scene(scene, layer, [*watches, *own], ignore, only)
    add_turned_copies(sample.items, turning)
    sample = replace(sample, marks=(*sample.marks, *deed_marks(scene, sample.frames)))
    return SceneReading(sample, recorded[: len(watches)], recorded[len(watches) :])
