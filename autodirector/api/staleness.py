"""Finds the crowd groups and shots that no longer match the scene, and makes them again."""

from __future__ import annotations

from typing import Any

import bpy

from ..blender.crowd.agents import populated_groups
from ..blender.crowd.staleness import changed_settings, source_files, stale_groups
from ..blender.crowd.store import crowd_objects, entry_of, unedited_tracks
from ..blender.overrides import Overrides
from ..blender.read.scene_state import can_fingerprint
from ..blender.read.still_cameras import hold_dependents_still
from ..blender.read.timeline import played_shots
from ..blender.records.film import read_film_record
from ..blender.timing import frame_range, frame_rate
from ..blender.write.sequencer.scene import source_scene_of
from ..core.progress import Progress, Work, finish, scale_progress
from ..director.edit.check import Fault
from ..director.edit.fix_ranges import stale_crowd_fault, unfilmed_faults
from .arguments import editable_scene
from .crowd_recipe import stored_recipe
from .crowds import populating
from .kept_readings import file_stamps, kept_or_done, key_with, scene_key
from .shot_edits import reshooting


def out_of_date(scene: bpy.types.Scene | None = None) -> tuple[Fault, ...]:
    """A fault for each crowd group that no longer suits the scene, and for frames with no shot.

    It changes nothing. With a crowd, it steps through the scene's frames.
    """
    return finish(finding_out_of_date(scene))


def finding_out_of_date(scene: bpy.types.Scene | None = None) -> Work[tuple[Fault, ...]]:
    """`out_of_date` in steps."""
    source = source_scene_of(scene or bpy.context.scene)
    return (*(yield from stale_crowds(source)), *unfilmed_frames(source))


def update(scene: bpy.types.Scene | None = None) -> tuple[tuple[Fault, ...], tuple[str, ...]]:
    """Make again only what is out of date. Returns the faults that were fixed, and any warnings."""
    return finish(updating(scene))


def updating(
    scene: bpy.types.Scene | None = None,
) -> Work[tuple[tuple[Fault, ...], tuple[str, ...]]]:
    """`update` in steps. The crowd is written first, and then each new stretch of the film."""
    source, warnings = editable_scene(source_scene_of(scene or bpy.context.scene)), list[str]()
    faults = yield from scale_progress(finding_out_of_date(source), 0, 0.15)
    if groups := [fault.camera for fault in faults if fault.fix == "populate"]:
        making = populating(source, stored_recipe(source), groups)
        crowd = yield from scale_progress(making, 0.15, 0.7)
        warnings += crowd.warnings
    for fault in (fault for fault in faults if fault.fix == "reshoot"):
        film = yield from scale_progress(reshooting(source, fault.fix_frames), 0.7, 1)
        warnings += film.warnings
    return faults, tuple(dict.fromkeys(warnings))


def out_of_date_by_settings(scene: Any) -> list[Fault]:
    """The faults that frame range, frame rate and units alone show. Cheap enough for a redraw."""
    causes = {name: changed_settings(scene, name) for name in populated_groups(scene)}
    frames = frame_range(scene)
    crowds = [stale_crowd_fault(name, found, frames) for name, found in causes.items() if found]
    return crowds + unfilmed_frames(scene)


def unfilmed_frames(scene: Any) -> list[Fault]:
    """Faults for the frames that were added to the scene's range since it was directed."""
    record, frames = read_film_record(scene), frame_range(scene)
    if not (record.film and record.film.shots and scene.camera):
        return []
    shots, fps = played_shots(scene), frame_rate(scene)
    return list(unfilmed_faults(record.film, shots, record.cameras, frames, fps))


def stale_crowds(scene: Any) -> Work[list[Fault]]:
    """The faults of the scene's crowds. They are kept while it and they stay as they are."""
    if not (names := list(populated_groups(scene))):
        return []
    key = None
    if can_fingerprint():
        with Overrides() as overrides:
            ignore = crowd_objects(scene) | hold_dependents_still(overrides, scene).carried
            key = yield from scene_key(overrides, scene, ignore, set(), names)
        for name in names:
            yield Progress("Reading the crowd", 0)
            stored = entry_of(scene, name).to_dict(), unedited_tracks(scene, name)
            key = key_with(key, (stored, file_stamps(source_files(scene, name))))
    causes = yield from kept_or_done("crowd faults", key, stale_groups(scene))
    return [stale_crowd_fault(name, found, frame_range(scene)) for name, found in causes.items()]
