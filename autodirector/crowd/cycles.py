"""Motion that is one cycle played on: wingbeats, and the step of a march."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..maths import quaternions
from ..maths.arrays import Array, flat, length
from ..maths.smoothing import rate
from ..model.clips import LABELS, Clip, Skeleton
from ..model.poses import RigPoses
from ..model.tracks import Build, Tracks
from ..motion.graph import Graph
from ..motion.library import Library
from ..motion.names import words
from ..motion.transitions import Transitions
from .caching import Reel, play, resting

BEATING, GLIDING = ("fly", "flap", "swim"), ("glid", "soar")
DIVE = 0.08  # radians, nose down, at which a bird stops beating
HALTED = 0.25  # of the pace of a march
FLIGHT, SWIMMING = 8.0, 3.5  # spans or lengths a second


def as_they_are(skeleton: Skeleton, clips: Sequence[Clip]) -> Graph:
    """For clips that are only played, and never searched."""
    none = np.empty(0, int)
    return Graph(Library(skeleton, clips), Transitions(none, none, none, np.empty(0)))


def build_aloft(skeleton: Skeleton, flies: bool) -> Build:
    span = max(2.2 * float(np.ptp(skeleton.rest[:, :2], axis=0).max()), skeleton.height)
    speed = FLIGHT * span**0.5 if flies else SWIMMING * span
    return Build(0.33 * span, skeleton.height, speed, speed)


def _named(library: Library, stems: tuple[str, ...]) -> list[int]:
    return [
        n for n, name in enumerate(library.names) if any(w.startswith(stems) for w in words(name))
    ]


def _round(library: Library, clip: int, speed: float = 1.0) -> Array:
    span = library.spans[clip]
    result: Array = library.firsts[clip] + np.linspace(
        0, span, max(round(span / speed), 1), endpoint=False
    )
    return result


def beating(library: Library, tracks: Tracks, agents: Array, lag: int) -> Reel:
    """At one of three rates each, and gliding on the way down if there is a clip for that."""
    gliding = _named(library, GLIDING)[:1]
    others = [clip for clip in range(len(library.clips)) if clip not in gliding]
    beat = (_named(library, BEATING) or others or gliding)[0]
    loops = [_round(library, beat, speed) for speed in (0.88, 1, 1.14)]
    phases = tracks.phases[agents]
    wanted = np.tile((phases * 997).astype(np.int16) % 3, (len(tracks.places), 1))
    if gliding and tracks.tilts is not None:
        wanted[tracks.tilts[:, agents, 0] > DIVE * (0.5 + 2 * phases)] = len(loops)
        loops.append(_round(library, gliding[0]))
    return play(library, loops, wanted, phases, lag)


def in_step(library: Library, tracks: Tracks, agents: Array, lag: int) -> Reel | None:
    """All on the same foot, at the pace of the whole formation. None if no gait loops."""
    gaits = np.isin(library.labels[library.firsts], [LABELS.index("walk"), LABELS.index("run")])
    if not (gaits := gaits & library.loops).any():
        return None
    middle = length(flat(rate(tracks.places.mean(axis=1, dtype=float), library.fps)))
    pace = max(float(middle.max()), 0.1)
    counts = library.spans + 1
    speeds = np.bincount(library.clip_of, library.speeds) / counts + 1e-3
    turns = np.abs(np.bincount(library.clip_of, library.steps[:, 3])) / counts * library.fps
    clip = int(np.where(gaits, np.abs(np.log(speeds / pace)) + 2 * turns, np.inf).argmin())
    loops, wanted = resting(library, tracks, agents)
    wanted[middle > HALTED * pace] = len(loops)
    loops.append(_round(library, clip, pace / speeds[clip]))
    return play(library, loops, wanted, np.zeros(len(agents)), lag)


def tilted(poses: RigPoses, skeleton: Skeleton, tilts: Array) -> RigPoses:
    """A rig's root only turns about Z, so its pelvis takes the pitch and the bank."""
    clips = []
    for agent, clip in zip(poses.agents, poses.clips, strict=True):
        pitch, bank = (
            quaternions.from_axis_angle(np.eye(3)[n], tilts[:, agent, n]) for n in (0, 1)
        )
        turn, rotations = quaternions.multiply(pitch, bank), clip.rotations.copy()
        rotations[:, 0] = quaternions.multiply(turn, rotations[:, 0])
        hips = quaternions.rotate(turn, skeleton.rest[0] + clip.hips) - skeleton.rest[0]
        clips.append(replace(clip, hips=hips, rotations=rotations))
    return replace(poses, clips=tuple(clips))
