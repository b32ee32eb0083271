"""Pose caches: loops played at each agent's own phase, with a short fade from one to the next.

Nothing is searched, so a change of action starts on the very frame that it is asked for.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..maths.arrays import Array, runs
from ..maths.smoothing import ease
from ..model.clips import LABELS
from ..model.tracks import ACTIONS, Tracks
from ..motion.kinematics import pose
from ..motion.library import Library, Playback
from .matching import MISFITS

FADE_S, RISE_S = 0.35, 0.5  # the second is to or from a seat
LONGEST_S = 6.0
MOST_TAKES = 3  # for each action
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


def loops_for(library: Library, action: str) -> list[Array]:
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
            joints = pose(library.skeleton, library.hips[frames], library.rotations[frames])[0]
            raised = joints[:, hands, 2].max(axis=1)
            good &= raised >= raised[good].max() - 0.15 * height
        run = max(runs(good), key=len)
        whole = library.loops[clip] and len(run) == len(frames)
        frames = frames[run.start : run.stop][: None if whole else library.count(LONGEST_S)]
        cost = misfits[frames].mean() + 1.5 * (len(frames) < library.count(0.7))
        found.append((cost, frames if whole else np.r_[frames, frames[-2:0:-1]]))
    found.sort(key=lambda pair: pair[0])
    return [frames for cost, frames in found[:MOST_TAKES] if cost < found[0][0] + 0.05]


def cached(library: Library, tracks: Tracks, agents: Array, lag: int = 0) -> Reel:
    return play(library, *resting(library, tracks, agents), tracks.phases[agents], lag)


def resting(library: Library, tracks: Tracks, agents: Array) -> tuple[list[Array], Array]:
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
    library: Library, loops: Sequence[Array], wanted: Array, phases: Array, lag: int = 0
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
    return Reel(Playback(np.array(leaving), np.array(entering), ease(np.array(shares))), rows)
