"""Keys the camera of a written shot, from where it has been set up."""

from __future__ import annotations

from copy import copy
from dataclasses import replace

import numpy as np

from ....maths.arrays import Array, length
from ....maths.keyframes import BezierKeys, fit_keys
from ....maths.projection import half_view, view_axes
from ....model.plan import TILTS_DEG, Fragment, TimedShot
from ....model.shots import CameraPath, Shot
from ...camera.framing import Framing, clamp_aim
from ...camera.shot_sizes import FSTOP
from ..candidate_search import Scout
from ..candidates import ShotCandidate
from ..footage import WOBBLE, Footage, explained, far, hindrance, review, seen, shoot
from .constraints import ShotConstraints
from .defaults import cast_of, constraints_of
from .movements import SETTLE_S, CameraState, MovementPlayer, joined
from .solver import PlacementSolver

Missed = list[tuple[ShotConstraints, dict[str, float]]]  # by the later fragments
MOVE_NAMES = {
    ("dolly", "with"): "track",
    ("dolly", "to"): "dolly",
    ("crane", "to"): "crane",
    ("crane", "with"): "crane",
}


def shoot_loosely(
    scout: Scout, slate: TimedShot, demands: ShotConstraints, rush: ShotCandidate
) -> tuple[Footage, Missed]:
    """The director operates, as on any shot of its own."""
    fragment, span = demands.fragment, slate.frames
    if fragment.handheld is not None:
        scout = copy(scout)
        scout.settings = replace(scout.settings, handheld=fragment.handheld)
    frames = np.arange(span.start, span.stop)
    footage = shoot(scout, rush, span.start, span.stop, demands.framing(frames))
    shot, path = footage.shot, footage.shot.path
    assert path
    if fragment.focus is not None or fragment.movements:
        shown = frames + scout.take.frames.start
        place, angles = path.location.at(shown), path.aim.at(shown)
        rig = MovementPlayer(demands.props, scout.routes, scout.settings)
        held = shot.subjects[0] if fragment.focus is None else fragment.focus
        path = replace(
            path, focus=_focus_keys(scout, shot, rig.focus(fragment, held, frames, place, angles))
        )
    path = replace(path, soft=_wants_blur(slate))
    return replace(footage, shot=replace(shot, path=path)), []


def perform(
    scout: Scout, slate: TimedShot, demands: ShotConstraints, rush: ShotCandidate
) -> tuple[Footage, Missed]:
    """The plan operates, fragment by fragment."""
    props, take = demands.props, scout.take
    rig, pose = (
        MovementPlayer(props, scout.routes, scout.settings),
        _first_pose(scout, demands, rush),
    )
    following, focus = not demands.fragment.is_locked_off, None
    parts, missed = list[CameraState](), Missed()
    checks: list[tuple[Framing, int]] = []  # who must be in sight, and from which of its frames
    for number, (fragment, span) in enumerate(zip(slate.shot.fragments, slate.spans, strict=True)):
        frames, goal, before = np.arange(span.start - (number > 0), span.stop), None, demands.cast
        if number:
            cast = cast_of(fragment, props)
            setup = replace(demands.setup, cast="subject") if cast else demands.setup
            demands = constraints_of(fragment, props, setup, cast or before, span.stop - 1)
            following, focus = following or bool(cast), None if cast else focus
            goal = _goal(scout, demands, rush, pose)
        framing = demands.framing(frames)
        focus = fragment.focus if fragment.focus is not None else focus
        held = framing.subject.actor.name if focus is None and following else focus
        parts.append(rig.play(fragment, frames, pose, framing if following else None, goal, held))
        pose = parts[-1].last()
        if goal:
            missed.append((demands, _misses(scout, demands, pose)))
        turns = [m for m in fragment.movements if m.axis in ("pan", "tilt")]
        away = [m.target for m in turns if m.directive == "to" or m.target not in fragment.cast]
        if following and not away:
            checks.append((framing, take.count(SETTLE_S) * (demands.cast != before)))
        for target in away:  # it has left its subject, for another or for none
            motion = props.actors.get(target) if isinstance(target, str) else None
            following = motion is not None
            if motion:
                demands = replace(
                    demands,
                    fragment=Fragment(),
                    setup=replace(demands.setup, cast="subject"),
                    cast=(motion.index,),
                )
        if pull := fragment.movement("focus"):
            focus = pull.target
    return _footage(scout, slate, rush, joined(parts, take.rate), checks), missed


def _first_pose(scout: Scout, demands: ShotConstraints, rush: ShotCandidate) -> CameraState:
    assert rush.mount
    fragment, place = demands.fragment, rush.mount.origins[0]
    aim = demands.framing(np.array([demands.key])).aim(place[None], _view(scout, rush.lens_mm))
    angles = clamp_aim(aim.ideal, aim.least, aim.most)[0]
    if fragment.heading is not None:
        angles[0] = np.radians(fragment.heading - 90)
    if demands.fragment.is_locked_off:
        tilt = TILTS_DEG[fragment.angle] if isinstance(fragment.angle, str) else fragment.angle
        angles[1] = -np.radians(tilt or 0)
    fstop = demands.setup.fstop or FSTOP[demands.setup.size]
    return CameraState(place, angles, np.array((rush.lens_mm, fstop, 0.0)))


def _view(scout: Scout, lens_mm: Array | float) -> Array:
    return half_view(lens_mm, scout.settings.sensor_mm, scout.take.aspect)


def _goal(
    scout: Scout, demands: ShotConstraints, rush: ShotCandidate, pose: CameraState
) -> CameraState | None:
    """Where a later fragment's framing, anchor, angle or direction has the camera by its end."""
    fragment = demands.fragment
    if (
        not demands.sizes
        and not demands.pinned()
        and (fragment.angle, fragment.direction) == (None, None)
    ):
        return None
    assert rush.mount
    framing = demands.framing(np.array([demands.key]))
    lens = np.array([fragment.lens_mm or pose.optics[0]])
    mount = replace(
        rush.mount, origins=pose.place[None], lenses_mm=lens, key_frames=np.array([demands.key])
    )
    mount = PlacementSolver(
        demands, framing, scout.routes[demands.cast[0]], scout.settings, True
    ).settle(mount)
    return CameraState(mount.origins[0], pose.angles, np.r_[mount.lenses_mm, pose.optics[1:]])


def _misses(scout: Scout, demands: ShotConstraints, pose: CameraState) -> dict[str, float]:
    framing, view = demands.framing(np.array([demands.key])), _view(scout, pose.optics[0])
    misses = demands.misses(
        framing, pose.place[None, None], pose.angles[None, None], view[None, None]
    )
    return {name: float(miss[0]) for name, miss in misses.items()}


def _wants_blur(slate: TimedShot) -> bool:
    return any(f.fstop or f.focus is not None or f.movement("focus") for f in slate.shot.fragments)


def _focus_keys(scout: Scout, shot: Shot, depths: Array) -> BezierKeys:
    return fit_keys(
        shot.start, depths[:, None], 0.01 * float(depths.min()), scout.settings.handle_frames
    )


def _footage(
    scout: Scout,
    slate: TimedShot,
    rush: ShotCandidate,
    poses: CameraState,
    checks: list[tuple[Framing, int]],
) -> Footage:
    take, settings, span = scout.take, scout.settings, slate.frames
    first, handle, views = (
        take.frames[span.start],
        settings.handle_frames,
        _view(scout, poses.optics[:, 0]),
    )
    frames, fragments = np.arange(span.start, span.stop), slate.shot.fragments
    nearest = float(length(scout.motions[rush.cast[0]].actor.core[frames] - poses.place).min())
    shaky = [f.handheld for f in fragments if f.handheld is not None] or [settings.handheld]
    move = next(
        (
            MOVE_NAMES[m.axis, m.directive]
            for f in fragments
            for m in f.movements
            if m.axis in ("dolly", "crane")
        ),
        "dolly",
    )
    shot = Shot(first, take.frames[span[-1]], (), rush.setup.size, "", idiom=rush.idiom)
    optics = poses.optics[:, :2]
    path = CameraPath(
        fit_keys(first, poses.place, min(0.005 * max(nearest, 0.5) * views.min(), 0.02), handle),
        fit_keys(first, poses.angles, 0.005 * views.min(), handle),
        _focus_keys(scout, shot, poses.optics[:, 2]),
        rush.lens_mm,
        float(optics[0, 1]),
        WOBBLE * max(shaky) * float(np.arctan(views.min())),
        far(take, poses.optics[:, 2].max()),
        fit_keys(first, optics, 0.05, handle) if np.ptp(optics, axis=0).max() > 1e-6 else None,
        _wants_blur(slate),
    )
    opening = Framing(scout.motions, rush.setup, rush.cast, frames)
    setup = rush.setup
    shot = replace(
        shot, path=path, setup=setup.name, angle=setup.angle, move=move, lens_mm=rush.lens_mm
    )
    footage = review(shot, opening, scout.sight, settings, ())  # with no subjects: of the set only
    axes, unseen = view_axes(*poses.angles.T), np.zeros(len(frames), bool)
    for framing, settled in checks:
        rows = framing.frames[min(settled, len(framing.frames) - 1) :] - span.start
        subject = framing.subject
        lost = rows[
            ~seen(scout.sight, subject, frames[rows], poses.place[rows], axes[rows], views[rows])
        ]
        if len(lost) and not footage.blocker:
            row = lost[len(lost) // 2]
            blocker = hindrance(scout.sight, subject.index, frames[row], poses.place[row])
            footage = replace(footage, missing=subject.actor.name, blocker=blocker)
        unseen[lost] = True
    cast = [motion.index for framing, _ in checks for motion in framing.framed]
    if not fragments[0].is_locked_off:
        cast = [*rush.cast, *cast]
    shot = replace(footage.shot, subjects=tuple(take.actors[a].name for a in dict.fromkeys(cast)))
    if cast:
        start = Framing(scout.motions, rush.setup, rush.cast, frames[:1])
        measured = review(shot, start, scout.sight, settings, ()).shot
        shot = replace(measured, move=shot.move)
    shot = explained(shot, scout.situations, opening, span.start, span.stop)
    return replace(footage, shot=shot, unseen=unseen, jolted=0 * unseen)
