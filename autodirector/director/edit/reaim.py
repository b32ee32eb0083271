"""Gives a shot a new aim or new frames, and leaves its camera where it stands."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...maths.arrays import Array
from ...maths.keyframes import BezierKeys
from ...model.plan import DIRECTED_MOVES, TimedPlan
from ...model.scene_model import SceneModel
from ...model.settings import Settings
from ...model.shots import CameraPath, Shot
from ...spatial.occlusion import OcclusionQuery
from ..actors.motion import measure_motions
from ..camera.bake import pull_focus, with_roll
from ..camera.framing import Framing
from ..camera.poses import CameraPoses
from ..camera.stepping import step_with
from ..hiding.breaches import hiding_warnings
from ..scoring.review import review_shot
from ..shots.plan.bake import aim_as_noted
from ..shots.plan.constraints import (
    DEFAULT_SETUP,
    PlanTargets,
    cast_of,
    constraints_of,
    is_scripted,
    key_frame,
)
from ..shots.plan.notes import unmet_notes
from ..shots.plan.takes import EDGE_CAUSE

AIM_KEYS = {"screen", "roll"}
STILL_M, STILL_RADIANS = 1e-4, 1e-4
KEPT_AIM_SHARE = 0.9  # of the frames, on which a rolled camera must still hold every head


def reaim(
    world: SceneModel, settings: Settings, plan: TimedPlan, old: Shot, moves_subject: bool
) -> tuple[Shot, list[str]] | None:
    """`old`, turned to meet the plan's one shot, with its warnings. None if turning will not do.

    It points where it did, unless the note `moves_subject` or a roll would cut someone off.
    """
    (timed,), path = plan.timed_shots, old.path
    fragment, frames = timed.shot.fragments[0], np.array(timed.frames)
    assert path
    if is_scripted(timed) or path.optics:
        return None
    shot = replace(old, written=timed.written, take=1, first_take="")
    if fragment.action or not fragment.cast:
        shot = replace(shot, path=with_roll(path, fragment.roll))
        return shot, [*hiding_warnings(OcclusionQuery(world), settings, [shot])]
    targets = PlanTargets(measure_motions(world), plan.places)
    cast = cast_of(fragment, targets)
    over = fragment.over or (old.over if old.over in targets.actors and len(cast) == 1 else None)
    setup = replace(DEFAULT_SETUP, size=old.size)
    asked = replace(fragment, over=over, size=fragment.size or (old.size if over else None))
    constraints = constraints_of(asked, targets, setup, cast, key_frame(timed))
    framing, shown = constraints.framing(frames), frames + world.frames.start
    poses = CameraPoses.of_path(path, shown, settings.sensor_mm, world.aspect)
    if moves_subject or fragment.screen or not _holds(framing, poses, path.aim.at(shown)[:, :2]):
        path = aim_as_noted(path, timed, framing, old.move, settings)
    path = with_roll(path, fragment.roll)
    poses = CameraPoses.of_path(path, shown, settings.sensor_mm, world.aspect)

    camera = poses.positions[None], path.aim.at(shown)[None, :, :2], poses.half_views[None, :1]
    errors = constraints.errors(framing, *camera)
    unmet = constraints.unmet({name: float(error[0]) for name, error in errors.items()})
    unmet.pop("size", None)  # turning does not change it
    notes = list(unmet_notes(timed, targets, None, poses))
    # No other camera would get a lone subject any nearer to the edge.
    if unmet or not all(note.is_at_edge for note in notes):
        return None
    over_too = replace(timed, shot=replace(timed.shot, fragments=(asked,)))
    if any(note.key == "over" for note in unmet_notes(over_too, targets, None, poses)):
        alone = replace(old, over="", reason=old.reason.removesuffix(", over the shoulder"))
        return reaim(world, settings, plan, alone, moves_subject)
    subjects = tuple(world.actors[index].name for index in constraints.cast)
    shot = replace(shot, path=path, subjects=subjects, action=False)
    footage = review_shot(shot, framing, OcclusionQuery(world), settings)
    if footage.exposes.any():
        return None
    path = step_with(
        _refocused(path, poses, framing, fragment.focus, settings), framing.subject.actor, world
    )
    warnings = [f"{note.words}, as {EDGE_CAUSE}." for note in notes] + [*footage.warnings()]
    return replace(footage.shot, path=path), [f"{timed.shot.place_of('')}: {w}" for w in warnings]


def refit_in_place(
    world: SceneModel, settings: Settings, plan: TimedPlan, old: Shot
) -> tuple[Shot, list[str]] | None:
    """`old`, keyed for the plan's frames from where it stands. None if that will not do."""
    (timed,), path = plan.timed_shots, old.path
    first, *rest = timed.shot.fragments
    assert path
    free = first.cast and not (first.action or first.move in DIRECTED_MOVES) and first.focus is None
    if not free or np.ptp(path.location.values, axis=0).max() > STILL_M:
        return None
    ends = np.array([old.start - settings.handle_frames, old.end + settings.handle_frames])

    def held(keys: BezierKeys) -> BezierKeys:
        return BezierKeys(ends, keys.values[[0, 0]], 0 * keys.slopes[[0, 0]])

    if pans := bool(np.ptp(path.aim.values, axis=0).max() > STILL_RADIANS):
        placed = replace(first, screen=first.screen or old.screen)  # which is no new note
        timed = replace(timed, shot=replace(timed.shot, fragments=(placed, *rest)))
    shot = replace(old, path=replace(path, location=held(path.location), aim=held(path.aim)))
    found = reaim(world, settings, replace(plan, timed_shots=(timed,)), shot, pans)
    return found if found and not found[1] else None


def _holds(framing: Framing, poses: CameraPoses, angles: Array) -> bool:
    aim = framing.aim(poses.positions, poses.half_views[0])
    turns = np.round((angles - aim.ideal) / (2 * np.pi)) * 2 * np.pi
    inside = (aim.least <= angles - turns) & (angles - turns <= aim.most)
    return bool(inside.all(axis=1).mean() >= KEPT_AIM_SHARE)


def _refocused(
    path: CameraPath, poses: CameraPoses, framing: Framing, focus: object, settings: Settings
) -> CameraPath:
    """The plane of focus turns with the camera, so it is put back on the subject."""
    if focus is not None:
        return path
    world, eyes = framing.subject.world, framing.subject.actor.eye[framing.frames]
    first = world.frames[int(framing.frames[0])]
    return replace(path, focus=pull_focus(poses, eyes, first, world, settings.handle_frames))
