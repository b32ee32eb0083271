"""Pose caches: loops played at each agent's own phase, with a short fade from one to the next.

Nothing is searched, so a change of action starts on the very frame that it is asked for.

Motion that is one cycle played on: wingbeats, and the step of a march.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...animation.kinematics import forward_kinematics
from ...animation.motion_graph.graph import MotionGraph
from ...animation.motion_graph.library import ClipLibrary, Playback
from ...animation.motion_graph.transitions import Transitions
from ...animation.rig.bone_names import name_words
from ...maths import quaternions
from ...maths.arrays import Array, flat, length, runs
from ...maths.filters import derivative, smoothstep
from ...model.clips import LABELS, Clip, Skeleton
from ...model.crowd_poses import RigPoses
from ...model.tracks import ACTIONS, BodySpec, Tracks
from .motion_matching import MISFITS

FADE_S, RISE_S = 0.35, 0.5  # the second is to or from a seat
LONGEST_S = 6.0
MAX_TAKES = 3  # for each action
CALM = 0.12  # body heights a second
ENTRIES = 4  # places at which a loop is entered; each adds to the poses that a mass needs


@dataclass(frozen=True, eq=False)
class Reel:
    """What each agent plays, as a table of the distinct moments and a row of it for each."""

    moments: Playback  # [moment]
    rows: Array  # [frame, agent]

    def playback(self) -> Playback:
        tables = (self.moments.leaving, self.moments.entering, self.moments.share)
        return Playback(*(table[self.rows] for table in tables))


def loops_for(library: ClipLibrary, action: str) -> list[Array]:
    """The frames of the takes that suit an action best, each as an endless round."""
    height, found = library.skeleton.height, []
    misfits = MISFITS[ACTIONS.index(action)][library.labels].astype(float)
    misfits += np.isin(library.labels, [LABELS.index(n) for n in ("walk", "turn", "run")]) * 3
    rising = np.abs(np.gradient(library.hips[:, 2])) * library.fps > CALM * height
    misfits += 3 * (library.speeds > CALM * height) + 0.2 * ~library.original
    if action == "sit":  # not the way down or up
        misfits += (rising | (library.hips[:, 2] > -0.15 * height)) * 0.5
    hands = [bone for role, bone in library.skeleton.roles.items() if role.startswith("hand")]
    for clip, first in enumerate(library.firsts.tolist()):
        frames = first + np.arange(max(library.spans[clip], 1))
        good = misfits[frames] <= misfits[frames].min() + 0.01
        if hands and action in ("cheer", "wave"):  # only while the arms are up
            joints = forward_kinematics(
                library.skeleton, library.hips[frames], library.rotations[frames]
            )[0]
            raised = joints[:, hands, 2].max(axis=1)
            good &= raised >= raised[good].max() - 0.15 * height
        run = max(runs(good), key=len)
        whole = library.loops[clip] and len(run) == len(frames)
        frames = frames[run.start : run.stop][: None if whole else library.count(LONGEST_S)]
        cost = misfits[frames].mean() + 1.5 * (len(frames) < library.count(0.7))
        found.append((cost, frames if whole else np.r_[frames, frames[-2:0:-1]]))
    found.sort(key=lambda pair: pair[0])
    return [frames for cost, frames in found[:MAX_TAKES] if cost < found[0][0] + 0.05]


def cached(library: ClipLibrary, tracks: Tracks, agents: Array, lag: int = 0) -> Reel:
    return play(library, *resting(library, tracks, agents), tracks.phases[agents], lag)


def resting(library: ClipLibrary, tracks: Tracks, agents: Array) -> tuple[list[Array], Array]:
    """The loops that their actions call for, and which each plays [frame, agent]."""
    actions, phases = tracks.actions[:, agents], tracks.phases[agents]
    loops: list[Array] = []
    firsts, counts = np.zeros((2, len(ACTIONS)), np.int16)
    for action in np.flatnonzero(np.bincount(actions.ravel())).tolist():
        takes = loops_for(library, ACTIONS[action])
        firsts[action], counts[action] = len(loops), len(takes)
        loops += takes
    tastes = (phases * 997).astype(np.int16)
    return loops, firsts[actions] + tastes % counts[actions]


def play(
    library: ClipLibrary, loops: Sequence[Array], wanted: Array, phases: Array, lag: int = 0
) -> Reel:
    """`wanted` [frame, agent] says which loop. Each is a round of moments of the library."""
    sizes = np.array([len(loop) for loop in loops])
    starts, cells = np.cumsum(sizes) - sizes, np.concatenate(loops).astype(float)
    loop_of = np.repeat(np.arange(len(loops)), sizes)
    following = starts[loop_of] + (np.arange(len(cells)) - starts[loop_of] + 1) % sizes[loop_of]
    seated = library.labels[cells.astype(int)] == LABELS.index("sit")
    fades: dict[int, int] = {}  # the first row of the fade between each two cells
    leaving, entering, shares = cells.tolist(), cells.tolist(), [0.0] * len(cells)
    nexts = following.tolist()

    def fade(pair: int) -> int:
        if pair not in fades:
            old, new = divmod(pair, len(cells))
            steps = library.count(FADE_S if seated[old] == seated[new] else RISE_S)
            fades[pair] = len(nexts)
            for step in range(1, steps + 1):
                new = int(following[new])
                leaving.append(cells[old])
                entering.append(cells[new])
                shares.append(step / (steps + 1))
                nexts.append(len(nexts) + 1 if step < steps else int(following[new]))
        return fades[pair]

    rows = np.empty(wanted.shape, np.int32)
    now = starts[wanted[0]] + ((phases * sizes[wanted[0]]).astype(int) - lag) % sizes[wanted[0]]
    entries, playing = (phases * ENTRIES).astype(int), wanted[0].copy()
    for frame, loop in enumerate(wanted):
        due = np.flatnonzero((loop != playing) & (now < len(cells)))
        playing[due] = loop[due]
        into = starts[loop[due]] + entries[due] * sizes[loop[due]] // ENTRIES
        pairs, which = np.unique(now[due] * len(cells) + into, return_inverse=True)
        now[due] = np.array([fade(pair) for pair in pairs.tolist()], int)[which]
        following = np.array(nexts) if len(nexts) > len(following) else following
        rows[frame], now = now, following[now]
    return Reel(Playback(np.array(leaving), np.array(entering), smoothstep(np.array(shares))), rows)


BEATING, GLIDING = ("fly", "flap", "swim"), ("glid", "soar")
DIVE = 0.08  # radians, nose down, at which a bird stops beating
HALTED = 0.25  # of the pace of a march
FLIGHT, SWIMMING = 8.0, 3.5  # spans or lengths a second


def as_they_are(skeleton: Skeleton, clips: Sequence[Clip]) -> MotionGraph:
    """For clips that are only played, and never searched."""
    none = np.empty(0, int)
    return MotionGraph(ClipLibrary(skeleton, clips), Transitions(none, none, none, np.empty(0)))


def build_aloft(skeleton: Skeleton, flies: bool) -> BodySpec:
    span = max(2.2 * float(np.ptp(skeleton.rest[:, :2], axis=0).max()), skeleton.height)
    speed = FLIGHT * span**0.5 if flies else SWIMMING * span
    return BodySpec(0.33 * span, skeleton.height, speed, speed)


def _named(library: ClipLibrary, stems: tuple[str, ...]) -> list[int]:
    return [
        n
        for n, name in enumerate(library.names)
        if any(w.startswith(stems) for w in name_words(name))
    ]


def _round(library: ClipLibrary, clip: int, speed: float = 1.0) -> Array:
    span = library.spans[clip]
    result: Array = library.firsts[clip] + np.linspace(
        0, span, max(round(span / speed), 1), endpoint=False
    )
    return result


def beating(library: ClipLibrary, tracks: Tracks, agents: Array, lag: int) -> Reel:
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


def in_step(library: ClipLibrary, tracks: Tracks, agents: Array, lag: int) -> Reel | None:
    """All on the same foot, at the pace of the whole formation. None if no gait loops."""
    gaits = np.isin(library.labels[library.firsts], [LABELS.index("walk"), LABELS.index("run")])
    if not (gaits := gaits & library.loops).any():
        return None
    middle = length(flat(derivative(tracks.places.mean(axis=1, dtype=float), library.fps)))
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
