"""Finding the crowds and cameras that the scene has outgrown, and making them again."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import bpy

from ..blender.crowd.agents import populated_groups
from ..blender.crowd.staleness import changed_settings, stale_groups
from ..blender.read.timeline import played_shots
from ..blender.records.film import read_film_record
from ..blender.timing import frame_range
from ..blender.write.sequencer.scene import source_scene_of
from ..core.progress import Work, finish, scale_progress
from ..director.edit.check import Fault
from .arguments import editable_scene
from .crowd_recipe import stored_recipe
from .crowds import populating
from .shot_edits import reshooting


def out_of_date(scene: bpy.types.Scene | None = None) -> tuple[Fault, ...]:
    """A fault for each crowd group that no longer suits the scene, and for frames with no shot.

    It changes nothing. With a crowd, it steps through the scene's frames.
    """
    return finish(finding_out_of_date(scene))


def finding_out_of_date(scene: bpy.types.Scene | None = None) -> Work[tuple[Fault, ...]]:
    """`out_of_date` in steps."""
    story = source_scene_of(scene or bpy.context.scene)
    return (*(yield from _stale_crowds(story)), *unfilmed_frames(story))


def update(scene: bpy.types.Scene | None = None) -> tuple[tuple[Fault, ...], tuple[str, ...]]:
    """Make again whatever is out of date, and nothing else. Returns what was, and any warnings."""
    return finish(updating(scene))


def updating(
    scene: bpy.types.Scene | None = None,
) -> Work[tuple[tuple[Fault, ...], tuple[str, ...]]]:
    """`update` in steps. The crowd is written first, and then each new stretch of the film."""
    story, warnings = editable_scene(source_scene_of(scene or bpy.context.scene)), list[str]()
    faults = yield from scale_progress(finding_out_of_date(story), 0, 0.15)
    if groups := [fault.camera for fault in faults if fault.fix == "populate"]:
        crowd = yield from scale_progress(
            populating(story, stored_recipe(story), groups), 0.15, 0.7
        )
        warnings += crowd.warnings
    for fault in (fault for fault in faults if fault.fix == "reshoot"):
        film = yield from scale_progress(reshooting(story, fault.fix_frames), 0.7, 1)
        warnings += film.warnings
    return faults, tuple(dict.fromkeys(warnings))


def crowd_warnings(scene: Any) -> Work[tuple[str, ...]]:
    """For Direct, which makes the film again but not the crowd."""
    return tuple(f"{fault.words} {fault.remedy}" for fault in (yield from _stale_crowds(scene)))


def plainly_out_of_date(scene: Any) -> list[Fault]:
    """What the frame range, frame rate and units alone tell. It is cheap enough to draw."""
    causes = {name: changed_settings(scene, name) for name in populated_groups(scene)}
    crowds = [_crowd_fault(scene, name, found) for name, found in causes.items() if found]
    return crowds + unfilmed_frames(scene)


def unfilmed_frames(scene: Any) -> list[Fault]:
    """The frames before and after the directed film, if its cameras are left to play them."""
    record, frames = read_film_record(scene), frame_range(scene)
    if not (record.film and record.film.shots and scene.camera):
        return []
    first, last, faults = record.film.shots[0].start, record.film.shots[-1].end, []
    shots = played_shots(scene)
    for shot, span in (
        (shots[0], (frames[0], min(first - 1, shots[0].end))),
        (shots[-1], (max(last + 1, shots[-1].start), frames[-1])),
    ):
        if span[0] <= span[1] and shot.camera in record.cameras:
            words = (
                f"The film is out of date: it was directed for frames {first}-{last}, so "
                f"'{shot.camera.name}' does not follow the action on {span[0]}-{span[1]}."
            )
            remedy = "Press Update, or direct again."
            # A few new frames are too few for a shot, so the one beside them is shot with them.
            short = span[1] - span[0] < scene.render.fps / scene.render.fps_base
            redo = (shot.start, shot.end) if short else span
            name = shot.camera.name
            faults.append(Fault("stale_film", *span, name, words, remedy, "reshoot", redo))
    return faults


def _stale_crowds(scene: Any) -> Work[list[Fault]]:
    causes = yield from stale_groups(scene)
    return [_crowd_fault(scene, name, found) for name, found in causes.items()]


def _crowd_fault(scene: Any, name: str, causes: Sequence[str]) -> Fault:
    span = frame_range(scene)[0], frame_range(scene)[-1]
    words = f"The crowd group '{name}' is out of date: {'; '.join(causes)}."
    remedy = "Press Update, or run `crowd` again."
    return Fault("stale_crowd", *span, name, words, remedy, "populate", span)
