"""Reviews a baked camera on every frame: its measured size and angle, and its faults."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...maths.arrays import Array, bearing, length, runs, wrap_angle
from ...maths.projection import half_view
from ...model.settings import Settings
from ...model.shots import Shot
from ...spatial.occlusion import OcclusionQuery
from ..camera.framing import Framing
from ..camera.poses import CameraPoses
from ..camera.shot_sizes import measured_size
from ..events.event_tree import ScoredEvent
from ..hiding.exposure import exposure
from .camera_collisions import find_collisions
from .story_terms import MOMENT_REACH_S
from .terms import Costs, cost
from .view_terms import MIN_DISTANCE_M
from .visibility import SightLines

MAX_FRAME_WIDTHS_PER_S2 = 1.35
GLIMPSE_SHARE = 0.4
MIN_HIDDEN_FRAMES = 3  # for a warning: a leg that passes in front of a ball is no fault


@dataclass(frozen=True, eq=False)
class Footage:
    """A baked shot, and flags [frame] for its faults."""

    shot: Shot
    hidden: Array
    collides: Array  # the camera is in the set or an actor
    jolts: Array
    missing: str  # the actor whom a fault hides
    blocker: str  # the object in the way, if any
    exposes: Array  # it shows an actor that a note hides

    def fault_terms(self) -> Costs:
        yield cost("in_geometry", self.collides)
        yield cost("hidden", self.hidden)
        yield cost("jolt", self.jolts)
        yield cost("shown_too_soon", self.exposes)

    def spoiling_terms(self) -> Costs:
        """For a shot that is used whole: one glimpse of a hidden actor spoils it."""
        yield cost("shown_too_soon", float(self.exposes.any()), GLIMPSE_SHARE)

    def fault_costs(self) -> Array:
        """[frame]"""
        return sum((costs for _, costs in self.fault_terms()), np.zeros(len(self.hidden)))

    def warnings(self) -> Iterator[str]:
        hidden, start = np.zeros(len(self.hidden), bool), self.shot.start
        for run in runs(self.hidden, 0, min(MIN_HIDDEN_FRAMES, len(hidden))):
            hidden[run.start : run.stop] = True
        cause = f"'{self.blocker}' is in the way" if self.blocker else "it leaves the frame"
        for flags, trouble in (
            (self.collides, f"there is no room for a camera near '{self.missing}'"),
            (hidden & ~self.collides, f"no camera has a clear view of '{self.missing}'"),
        ):
            for span in runs(flags, bridge=len(flags)):
                yield f"Frames {start + span[0]}-{start + span[-1]}: {trouble}; {cause}."


def review_shot(
    shot: Shot,
    framing: Framing,
    occlusion: OcclusionQuery,
    settings: Settings,
    moments: Sequence[ScoredEvent] = (),
) -> Footage:
    """Play the keys over the framing's frames. Others in it must be visible at their `moments`."""
    path = shot.path
    assert path
    world, frames, subject = occlusion.world, framing.frames, framing.subject
    positions = path.location.at(frames + world.frames.start)
    angles = path.aim.at(frames + world.frames.start)
    view = half_view(shot.lens_mm, settings.sensor_mm, world.aspect)
    poses = CameraPoses.aimed(positions, angles, view)
    shot = replace(shot, move=actual_move(shot.move, positions, angles, view))
    framed, lost = {motion.index: motion for motion in framing.framed}, np.full(len(frames), -1)
    if shot.subjects:
        middle = len(frames) // 2
        toward = positions[middle] - subject.actor.core[frames[middle]]
        swing = wrap_angle(bearing(toward) - subject.actor.facing[frames[middle]])
        direction, angle = np.degrees([swing, -angles[middle, 1]]).round(1).tolist()
        size = measured_size(framing.framed, frames, poses)
        over = framing.over.actor.name if framing.over else ""
        shot = replace(shot, size=size, over=over, direction_deg=direction, angle_deg=angle)
        for event in (moment.event for moment in moments):
            if (doer := framed.get(event.actors[0], subject)) is not subject:
                near = np.flatnonzero(np.abs(frames - event.peak) < MOMENT_REACH_S * world.rate)
                if len(near):
                    visible = SightLines(occlusion, doer, frames[near], poses[near]).visible()
                    lost[near[~visible]] = doer.index
        lost[~SightLines(occlusion, subject, frames, poses).visible()] = subject.index
    gaps = partial(occlusion.clearance, frames)
    collides = find_collisions(world.solid, gaps, positions, settings.clearance_m, lenient=False)
    missing, blocker = subject, ""
    if (bad := (lost >= 0) | collides).any():
        row = int(np.flatnonzero(bad)[bad.sum() // 2])
        if collides[row]:
            blocker = occlusion.blocker(frames[row], positions[row], positions[row], subject.index)
        else:
            missing = framed[lost[row]]
            blocker = SightLines(occlusion, missing, frames, poses).occluder(row)
    jolts = (
        picture_acceleration(poses, subject.actor.core[frames], world.rate)
        > MAX_FRAME_WIDTHS_PER_S2
    )
    played = CameraPoses.of_path(
        path, frames + world.frames.start, settings.sensor_mm, world.aspect
    )
    exposes = exposure(occlusion, played, frames) > 0
    name = missing.actor.name if shot.subjects else "the set"
    return Footage(shot, lost >= 0, collides, jolts, name, blocker, exposes)


def picture_acceleration(poses: CameraPoses, subject: Array, fps: float) -> Array:
    """[frame]: in frame widths / s^2, on the horizon or at the subject, whichever is more."""
    positions, axes = poses.positions, poses.axes
    if len(positions) < 3:
        return np.zeros(len(positions))
    turning, distance = np.diff(axes[:, 2], 2, axis=0), length(subject - positions)[1:-1, None]
    at_subject = turning + np.diff(positions, 2, axis=0) / np.maximum(distance, MIN_DISTANCE_M)
    across = [length(np.einsum("fij,fj->fi", axes[1:-1, :2], e)) for e in (turning, at_subject)]
    result: Array = np.pad(np.maximum(*across), 1, "edge") * fps**2 / (2 * poses.half_views.max())
    return result


def actual_move(move: str, positions: Array, angles: Array, view: Array) -> str:
    """The name of what the keys do, which may be less than the mount allowed."""
    if np.ptp(positions, axis=0).any():
        return move
    pan, tilt = np.ptp(angles[:, :2], axis=0).round(9) / view
    return "hold" if pan + tilt == 0 else "pan" if pan >= tilt else "tilt"
