"""Checks any edit for faults, and fixes them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import bpy
import numpy as np

from ..blender.crowd.agents import populated_groups
from ..blender.read.current_film import as_shot, current_actor_names
from ..blender.read.ray_caster import BVHRayCaster
from ..blender.read.timeline import played_shots
from ..blender.records.film import FilmRecord, has_solved_framing, read_film_record
from ..blender.timing import frame_range, frame_rate, time_stretch_of
from ..blender.write import markers
from ..blender.write.sequencer.scene import refresh_sequence, source_scene_of
from ..blender.write.stand_ins.trackers import misses_cuts
from ..core.errors import UserError
from ..core.progress import Work, finish, scale_progress
from ..director.actors.parts import to_4x4
from ..director.edit.check import Fault, check_flash, check_one_take, check_set, check_shots
from ..director.edit.checked_shot import CheckedShot
from ..director.edit.fix_ranges import has_faulty_shot, widen_fix
from ..director.events.analysis import analyse_scene
from ..director.shots.plan.schedule import PlanClock, schedule_plan
from ..formats.plans.shot_changes import shot_request
from ..formats.plans.writer import rename_actors
from ..formats.presets.library import DEFAULT
from ..formats.presets.reader import load_preset
from ..formats.report import REPORT_VERSION
from ..model.geometry import PlacedTable, ShapeTable
from ..model.plan import Plan, TimedShot
from ..model.played_shot import PlayedShot
from ..model.scene_sample import SceneSample
from ..model.shots import KeptCamera
from .arguments import editable_scene
from .crowd_recipe import stored_recipe
from .crowds import populate
from .edit_input import read_edit, shots_on_screen
from .notes import hide_as_filmed
from .shot_edits import change_shot, reshoot
from .staleness import finding_out_of_date, unfilmed_frames


@dataclass(frozen=True)
class Findings:
    faults: tuple[Fault, ...]  # by frame
    shots: int
    warnings: tuple[str, ...]  # what could not be checked

    def as_report(self) -> str:
        """As JSON, which `check --report` writes."""
        faults = [asdict(fault) for fault in self.faults]
        report = {"kind": "report", "version": REPORT_VERSION, "faults": faults}
        return json.dumps(report | {"warnings": self.warnings}, indent=1, ensure_ascii=False) + "\n"


def check(scene: bpy.types.Scene | None = None) -> Findings:
    """List the faults of any edit, as its markers play it now. It changes nothing."""
    return finish(checking(scene))


def checking(scene: bpy.types.Scene | None = None) -> Work[Findings]:
    """`check` in steps."""
    source = source_scene_of(scene or bpy.context.scene)
    record, faults = read_film_record(source), [fault for fault, _ in _orphan_markers(source)]
    faults += yield from scale_progress(finding_out_of_date(source), 0, 0)
    faults += _stale_stand_ins(source)
    try:
        timeline = played_shots(source, record.film)
    except UserError as no_edit:
        if not faults:
            raise
        return Findings(tuple(faults), 0, (str(no_edit),))
    screened = shots_on_screen(source)
    shots = [*timeline, *(shot for shot in screened if shot.replay)]
    skipped = [s for s in shots if s.camera.type != "CAMERA" or s.camera.data.type != "PERSP"]
    warnings = [
        f"'{s.camera.name}' is not a perspective camera, so it is skipped." for s in skipped
    ]
    reading = read_edit(source, [shot for shot in shots if shot not in skipped])
    read = yield from scale_progress(reading, 0, 0.6)
    checked, settings = (
        [_checked_shot(source, record, *pair) for pair in read.cameras],
        read.settings,
    )
    fps = float(read.sample.fps)
    slowest = {s.camera: s.speed for s in sorted(screened, key=lambda s: -s.speed)}
    for shot in timeline if len(timeline) > 1 else ():
        speed = slowest.get(shot.camera, 1)
        frames = range(shot.start, shot.end + 1)
        faults += check_flash(shot.camera.name, frames, 1 / fps / speed, settings)
    faults += check_one_take(timeline) if settings.one_take else ()
    if read.world:
        style = load_preset(DEFAULT)
        finding_events = analyse_scene(
            hide_as_filmed(source, read.world, settings, warnings), style, settings.seed
        )
        tree, occlusion = yield from scale_progress(finding_events, 0.6, 0.7)
        faults += yield from scale_progress(check_shots(checked, tree, occlusion, settings), 0.7, 1)
    else:
        warnings.append("There are no actors, so no subjects and no continuity were checked.")
        rays = _static_ray_caster(read.sample)
        faults += check_set(checked, rays, read.sample.units_per_metre, fps, settings)
    faults.sort(key=lambda fault: fault.start)
    return Findings(tuple(faults), len(shots), (*dict.fromkeys(warnings), *read.sample.warnings))


def fix(scene: bpy.types.Scene | None, fault: Fault) -> None:
    """Fix a fault that `check` found."""
    source = editable_scene(source_scene_of(scene or bpy.context.scene))
    if not fault.fix:
        raise UserError(f"That fault has no automatic fix. {fault.remedy}")
    if not is_unresolved(source, fault):
        raise UserError("The edit has changed since that fault was found. Check it again.")
    if fault.fix == "reshoot":
        reshoot(source, frames_to_redo(source, fault))
        return
    if fault.fix == "refit":
        change_shot(source, fault.start)
        return
    if fault.fix == "populate":
        populate(source, stored_recipe(source), [fault.camera])
        return
    if fault.fix == "merge":
        shots = played_shots(source)
        index = [shot.start for shot in shots].index(fault.start)
        markers.merge_into_neighbour(source, shots, index)
    elif fault.fix == "remove_marker":
        marker = next(m for each, m in _orphan_markers(source) if each == fault)
        source.timeline_markers.remove(marker)
    # So that the markers pick the scene's camera again.
    source.frame_set(source.frame_current, subframe=source.frame_subframe)
    refresh_sequence(source)


def is_unresolved(scene: Any, fault: Fault) -> bool:
    """Whether a fault's marker, group or shot is still there. A moved camera is not noticed."""
    if fault.kind == "orphan":
        return any(each == fault for each, _ in _orphan_markers(scene))
    if fault.kind == "stale_crowd":
        return fault.camera in populated_groups(scene)
    if fault.kind == "stale_stand_in":
        return misses_cuts(scene)
    if fault.kind == "stale_film":
        return fault in unfilmed_frames(scene)
    try:
        shots = played_shots(scene) if fault.fix else shots_on_screen(scene)
    except UserError:
        return False
    return has_faulty_shot(shots, fault)


def frames_to_redo(scene: Any, fault: Fault) -> tuple[int, int]:
    """The frames that its fix directs again. Its shot may have grown since, by another fix."""
    return widen_fix(played_shots(scene), fault, frame_rate(scene))


def _orphan_markers(scene: Any) -> Iterator[tuple[Fault, Any]]:
    record = read_film_record(scene)
    set_aside = {name for name, *_ in record.set_aside}
    for marker, why in markers.inactive_markers(scene, record.film, set_aside):
        frame = time_stretch_of(scene).frame(marker.frame)
        span, words = (frame, frame), f"The marker '{marker.name}' {why}."
        remedy = "Remove the marker."
        yield Fault("orphan", *span, marker.name, words, remedy, "remove_marker", span), marker


def _stale_stand_ins(scene: Any) -> Iterator[Fault]:
    if misses_cuts(scene):
        span = scene.frame_start, scene.frame_end
        words = "What depends on your camera still follows the cuts as they were."
        yield Fault(
            "stale_stand_in", *span, "", words, "Fix it, or save the file.", "refresh", span
        )


def _checked_shot(
    scene: Any, record: FilmRecord, shot: PlayedShot, camera: KeptCamera
) -> CheckedShot:
    data = shot.camera.data
    # Whom an artist's shot is about was only ever a guess, and the camera may have moved since.
    guessed = shot.planned and shot.planned.kept and not has_solved_framing(record, shot.camera)
    planned = None if guessed else shot.planned
    return CheckedShot(
        camera,
        planned.subjects if planned else (),
        about_the_set=bool(planned and not planned.subjects),
        about_the_action=bool(planned and planned.action),
        silhouette=bool(planned and planned.silhouette),
        shared=bool(planned and planned.written),
        shift=(data.shift_x, data.shift_y),
        clip_start=data.clip_start,
        replay=shot.replay,
        passages=planned.passages if planned else (),
        written=_noted_shot(scene, record, shot),
    )


def _noted_shot(scene: Any, record: FilmRecord, played: PlayedShot) -> TimedShot | None:
    """What was asked of a shot, on the frames that it has now; or None if that has no notes."""
    if not (played.planned and played.planned.written):
        return None
    shot, fps = (
        rename_actors(as_shot(played), current_actor_names(scene, record.film)),
        frame_rate(scene),
    )
    request = replace(shot_request(shot, fps), frames=(shot.start, shot.end), replay=True)
    if not any(each.has_notes for each in request.fragments):
        return None
    clock = PlanClock(frame_range(scene), fps, {}, time_stretch_of(scene))
    return next(iter(schedule_plan(Plan((request,)), clock, [], [])), None)


def _static_ray_caster(sample: SceneSample) -> BVHRayCaster:
    to_metres = np.diag((*[1 / sample.units_per_metre] * 3, 1.0))
    objects = [
        (item.name, ShapeTable.of(item.shapes).moved(to_metres @ to_4x4(item.poses[0])))
        for item in sample.items
        if np.isfinite(item.poses[0]).all()
    ]
    return BVHRayCaster(PlacedTable.named(objects))
