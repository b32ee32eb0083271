"""Holds cameras still for what depends on them, so that it shows only its own motion when read."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import bpy

from ..overrides import Overrides
from ..records.film import read_film_record
from ..temp_scene import temp_scene
from ..timing import set_time, time_stretch_of
from .camera_dependents import Dependents, find_dependents, served_cameras

TURNING_CONSTRAINTS = {"TRACK_TO", "LOCKED_TRACK", "DAMPED_TRACK", "COPY_ROTATION"}


def hold_dependents_still(
    overrides: Overrides, scene: Any, actors: Collection[str] = ()
) -> Dependents:
    """Until `overrides` closes, each sees its camera as it is on the scene's first frame."""
    record = read_film_record(scene)
    found = find_dependents(
        scene, record, served_cameras(scene, record) | {*record.cameras}, actors
    )
    if not (links := [each for each in found.links if each.role]):
        return found
    overrides.preserve_playhead(scene)  # which also puts the dependents back where they were
    stills = {camera: _still_copy(overrides, scene, camera) for camera in {e.camera for e in links}}
    for each in links:
        if not (link := each.link).block.library:
            overrides.callback(link.set_target, link.target)
            link.point_at(stills[each.camera])
        elif link.mutable:  # linked data may not point at local data, even for a while
            overrides.set(link.mutable, "mute", True)
    return found


def turning_objects(found: Dependents) -> dict[str, int | None]:
    """The objects that turn to face a camera, by name, each with any axis that it is locked on."""
    turning = {}
    for link in (each.link for each in found.links if each.role and not each.link.bone):
        constraint = link.holder
        # One from a library is muted only while it is read.
        if getattr(constraint, "type", "") in TURNING_CONSTRAINTS and (
            link.block.library or not constraint.mute
        ):
            locked = constraint.type == "LOCKED_TRACK"
            turning[link.block.name] = "XYZ".index(constraint.lock_axis[-1]) if locked else None
    return turning


def _still_copy(overrides: Overrides, scene: Any, camera: Any) -> Any:
    with temp_scene([camera]) as bare, Overrides() as shown:
        shown.set(camera, "hide_viewport", False)
        set_time(bare, time_stretch_of(scene).time(scene.frame_start))
        played = camera.evaluated_get(bare.view_layers[0].depsgraph)
        matrix, lens = played.matrix_world.copy(), played.data.lens
    data = camera.data.copy()
    overrides.callback(bpy.data.cameras.remove, data)
    data.animation_data_clear()
    data.lens, data.dof.focus_object = lens, None
    still = bpy.data.objects.new(f".{camera.name}", data)
    overrides.callback(bpy.data.objects.remove, still)
    still.matrix_world = matrix
    return still
