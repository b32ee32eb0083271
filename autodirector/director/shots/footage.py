"""Turns a clip of a rush into a keyed camera, and checks what those keys show on every frame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...maths.arrays import Array, bearing, length, wrap_angle
from ...maths.filters import smooth, smoothstep
from ...maths.keyframes import fit_keys
from ...maths.projection import half_view, project, view_axes
from ...model.events import Event
from ...model.scene_model import SceneModel
from ...model.settings import Settings
from ...model.shots import SIZES, CameraPath, Shot
from ...spatial.occlusion import OcclusionQuery
from ..actors.motion import ActorMotion
from ..camera.aim import smooth_aim
from ..camera.framing import Framing
from ..camera.shot_sizes import FSTOP, share_in_frame, size_seen
from ..events.event_tree import ScoredEvent
from ..events.situations import Situations
from .candidate_search import MOMENT_REACH_S, Scout
from .candidates import ShotCandidate
from .reasons import main_events, reason, tree_as_text

WOBBLE = 0.035  # of half the frame's height, when fully handheld
SEEN_SHARE = 0.74
MAX_JOLT = 1.35  # frame widths per second squared


@dataclass(frozen=True, eq=False)
class Footage:
    """A finished shot, and its faults by frame."""

    shot: Shot
    unseen: Array
    struck: Array  # the camera is in the set or an actor
    jolted: Array
    missing: str  # whom it does not show
    blocker: str


def shoot(
    scout: Scout, rush: ShotCandidate, start: int, stop: int, framing: Framing | None = None
) -> Footage:
    assert rush.mount is not None
    take, settings, frames = scout.take, scout.settings, np.arange(start, stop)
    real = framing or Framing(scout.motions, rush.setup, rush.cast, frames)
    route = scout.routes[real.subject.index] if framing else scout.route(real, rush.mount)
    if not framing and any(scout.stays.breaks[actor] for actor in rush.cast):
        held = scout.stays.as_at(rush.cast, int(rush.mount.key_frames[0]))
        framing = Framing(held, rush.setup, rush.cast, frames)
    framing = framing or real
    subject, move = framing.subject, str(rush.mount.moves[0])
    clock = start + (stop - 1 - start) * smoothstep(np.linspace(0, 1, len(frames)))
    positions = rush.mount.positions(route, frames, clock)[0]
    view = half_view(rush.lens_mm, settings.sensor_mm, take.aspect)
    first, handle = take.frames[start], settings.handle_frames
    distance = float(np.median(length(framing.anchor - positions)))
    if move == "track" and np.ptp(positions[:, 2]) < 0.03 * subject.actor.size:
        positions[:, 2] = positions[:, 2].mean()  # level rails
    location = fit_keys(first, positions, min(0.012 * distance * view.min(), 0.05), handle)
    positions = location.at(frames - start + first)
    wobble = WOBBLE * settings.handheld * float(np.arctan(view.min()))
    angles = smooth_aim(framing.aim(positions, view), view, move, take.rate, wobble)
    aim = fit_keys(first, angles, 0.008 * view.min(), handle)
    angles = aim.at(frames - start + first)
    axes = view_axes(*angles.T)
    depths = np.maximum(project(positions, axes, subject.actor.eye[frames, None])[1], 0.05)
    pulled = smooth(depths, 0.2 * take.rate, keep_slope=True)
    focus = fit_keys(first, pulled, 0.03 * float(depths.min()), handle)
    fstop = rush.setup.fstop or FSTOP[rush.setup.size]
    path = CameraPath(
        location, aim, focus, rush.lens_mm, fstop, wobble, far(take, focus.values.max())
    )

    names = () if rush.setup.cast == "set" else tuple(take.actors[a].name for a in rush.cast)
    shot = Shot(
        start=first,
        end=take.frames[stop - 1],
        subjects=names,
        size=rush.setup.size,
        reason="",
        idiom=rush.idiom,
        setup=rush.setup.name,
        angle=rush.setup.angle,
        move=move,
        lens_mm=rush.lens_mm,
        path=path,
    )
    shot = explained(shot, scout.situations, framing, start, stop)
    return review(shot, real, scout.sight, settings, scout.situations.tree.moments)


def review(
    shot: Shot,
    framing: Framing,
    sight: OcclusionQuery,
    settings: Settings,
    moments: Sequence[ScoredEvent],
) -> Footage:
    """What the shot's keys show on each of the framing's frames."""
    assert shot.path
    take, frames, subject = sight.take, framing.frames, framing.subject
    positions = shot.path.location.at(frames + take.frames.start)
    angles = shot.path.aim.at(frames + take.frames.start)
    axes, view = view_axes(*angles.T), half_view(shot.lens_mm, settings.sensor_mm, take.aspect)
    shot = replace(shot, move=_move_made(shot.move, positions, angles, view))
    lost = np.full(len(frames), -1)
    if shot.subjects:
        shot = replace(shot, size=size_in_frame(framing.framed, frames, positions, axes, view))
        middle = len(frames) // 2
        toward = positions[middle] - subject.actor.core[frames[middle]]
        swing = wrap_angle(bearing(toward) - subject.actor.facing[frames[middle]])
        direction, angle = np.degrees([swing, -angles[middle, 1]]).round(1).tolist()
        over = framing.over.actor.name if framing.over else ""
        shot = replace(shot, over=over, direction_deg=direction, angle_deg=angle)
        others = {motion.index: motion for motion in framing.framed[1:]}
        for event in (leaf.event for leaf in moments if leaf.event.actors[0] in others):
            doer = others[event.actors[0]]
            if len(
                near := np.flatnonzero(np.abs(frames - event.peak) < MOMENT_REACH_S * take.rate)
            ):
                shown = seen(sight, doer, frames[near], positions[near], axes[near], view)
                lost[near[~shown]] = doer.index
        lost[~seen(sight, subject, frames, positions, axes, view)] = subject.index
    struck = sight.room(frames, positions, settings.clearance_m) < 0.8 * settings.clearance_m
    struck[1:] |= np.isfinite(take.solid.hits(positions[:-1], positions[1:]))
    missing, blocker = subject.index, ""
    if (bad := (lost >= 0) | struck).any():
        row = int(np.flatnonzero(bad)[bad.sum() // 2])
        missing = missing if struck[row] else int(lost[row])
        frame, place = int(frames[row]), positions[row]
        blocker = (
            sight.blocker(frame, place, place, missing)
            if struck[row]
            else hindrance(sight, missing, frame, place)
        )
    jolted = _jolts(framing, positions, axes, view) > MAX_JOLT
    name = take.actors[missing].name if shot.subjects else "the set"
    return Footage(shot, lost >= 0, struck, jolted, name, blocker)


def hindrance(sight: OcclusionQuery, subject: int, frame: int, place: Array) -> str:
    """What hides an actor, or nothing if it is only out of the frame."""
    actor = sight.take.actors[subject]
    core, surface = actor.core[frame], actor.hull.points(np.array([frame]))[0, :24]
    vital = [actor.head.centre[frame], actor.head.base[frame]] if actor.head else [core]
    points = np.r_[vital, core + 0.96 * (surface - core)]
    clear = sight.clear(
        np.full(len(points), frame), np.tile(place, (len(points), 1)), points, (subject,)
    )
    return "" if clear.all() else sight.blocker(frame, place, points[clear.argmin()], subject)


def seen(
    sight: OcclusionQuery,
    motion: ActorMotion,
    frames: Array,
    positions: Array,
    axes: Array,
    view: Array,
) -> Array:
    """[frame]: its head is in frame and in sight, and so is most of what the frame holds of it."""
    actor = motion.actor
    vital = [actor.head.centre, actor.head.base] if actor.head else [actor.core]
    points = np.stack([each[frames] for each in vital], axis=1)
    core, surface = actor.core[frames, None], actor.hull.points(frames)[:, :24]
    points = np.concatenate([points, core + 0.96 * (surface - core)], axis=1)
    tangents, _ = project(positions, axes, points)
    inside = (np.abs(tangents) < 0.99 * view[..., None, :]).all(axis=2)
    rows, columns = np.nonzero(inside)
    clear = np.zeros(inside.shape, bool)
    clear[rows, columns] = sight.clear(
        frames[rows], positions[rows], points[rows, columns], (motion.index,)
    )
    mostly = clear.sum(axis=1) >= SEEN_SHARE * inside.sum(axis=1)
    result: Array = clear[:, : len(vital)].all(axis=1) & mostly & actor.present[frames]
    return result


def _jolts(framing: Framing, positions: Array, axes: Array, view: Array) -> Array:
    """[frame]: the picture's acceleration, on the horizon or at the subject."""
    if len(positions) < 3:
        return np.zeros(len(positions))
    fps = framing.subject.take.rate
    turning = np.diff(axes[:, 2], 2, axis=0)
    distance = length(framing.subject.actor.core[framing.frames] - positions)[1:-1, None]
    at_subject = turning + np.diff(positions, 2, axis=0) / np.maximum(distance, 0.1)
    across = [
        length(np.einsum("fij,fj->fi", axes[1:-1, :2], each)) for each in (turning, at_subject)
    ]
    result: Array = np.pad(np.maximum(*across), 1, "edge") * fps**2 / (2 * view.max())
    return result


def size_in_frame(
    motions: list[ActorMotion], frames: Array, positions: Array, axes: Array, view: Array
) -> str:
    """A shot is named for whoever is largest in it."""
    sizes = []
    for actor in (motion.actor for motion in motions):
        shares = share_in_frame(actor, frames, positions, axes, view)
        sizes.append(size_seen(actor, float(np.median(shares))))
    return max(sizes, key=SIZES.index)


def far(take: SceneModel, focus: float) -> float:
    return max(100, 1.5 * take.reach + 10 * float(focus))


def explained(
    shot: Shot,
    situations: Situations,
    framing: Framing,
    start: int,
    stop: int,
    told: list[Event] | None = None,
) -> Shot:
    """With its reason, meaning and tree. `told` is the path taken, if one was walked."""
    if not shot.subjects:
        return replace(shot, reason="The set, with nobody in it")
    tree, framed = situations.tree, tuple(motion.index for motion in framing.framed)
    told = main_events(tree, framed, start, stop) if told is None else told
    words = reason(tree, framed, told, start, stop)
    middle = np.abs(situations.beats - (start + stop) / 2).argmin()
    return replace(
        shot,
        reason=f"{words}, over the shoulder" if framing.over else words,
        meaning=str(situations.meaning[middle, framed[0]]),
        tree=tree_as_text(tree, framed, told, start, stop),
    )


def _move_made(move: str, positions: Array, angles: Array, view: Array) -> str:
    """What the camera really does, which may be less than it was allowed."""
    if np.ptp(positions, axis=0).any():
        return move
    pan, tilt = np.ptp(angles, axis=0).round(9) / view
    return "hold" if pan + tilt == 0 else "pan" if pan >= tilt else "tilt"
