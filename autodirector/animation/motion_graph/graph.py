"""The motion graph: the library's frames, linked by playing on and by transitions."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from .library import ClipLibrary
from .transitions import Transitions

SUSTAIN_S = 0.6  # an activity that is entered must be able to go on for this long


class MotionGraph:
    """A transition leaves its source on the frame `starts`, and is wholly its target by `ends`."""

    def __init__(self, library: ClipLibrary, transitions: Transitions) -> None:
        starts = library.later(transitions.sources, -transitions.halves).astype(int)
        order = np.argsort(starts, kind="stable")
        self.library, self.transitions, self.starts = library, transitions[order], starts[order]
        targets, halves = self.transitions.targets, self.transitions.halves
        self.entries = library.later(targets, -halves).astype(int)
        self.ends = library.later(targets, halves).astype(int)
        self._rows = np.searchsorted(self.starts, np.arange(len(library) + 1))

    def leaving(self, frame: int) -> range:
        """The transitions that start on a frame."""
        return range(self._rows[frame], self._rows[frame + 1])

    def exits(self) -> Array:
        """[frame, choice]: the transitions that start on each frame, padded with -1."""
        counts = np.diff(self._rows)
        choices = np.arange(max(counts.max(), 1))
        return np.where(choices < counts[:, None], self._rows[:-1, None] + choices, -1)

    def last_exits(self) -> Array:
        """[clip]: the last frame on which each can be left; -1 if never."""
        last = np.full(len(self.library.clips), -1)
        np.maximum.at(last, self.library.clip_of[self.starts], self.starts)
        return last

    def pruned(self, protected: Array | None = None) -> MotionGraph:
        """Without dead ends, sinks and transitions that break labels, so any walk can go on.

        The `protected` transitions may break labels.
        """
        keeps = self._keeps_labels() | (False if protected is None else protected)
        graph = MotionGraph(self.library, self.transitions[keeps])
        core = graph.core()
        return MotionGraph(self.library, graph.transitions[core[graph.starts] & core[graph.ends]])

    def _keeps_labels(self) -> Array:
        """[transition]: no third activity shows in the blend, and the new one can be kept up."""
        library, found = self.library, self.transitions
        activities = library.activities
        old, new = activities[found.sources], activities[found.targets]
        clean = activities[self.ends] == new
        for share in np.linspace(-1, 1, 5):
            for frames in (found.sources, found.targets):
                shown = library.later(frames, np.round(share * found.halves)).astype(int)
                during = activities[shown]
                clean &= (during == old) | (during == new)
        frames = np.arange(len(library))
        following = library.later(frames, 1).astype(int)
        carries_on = (following != frames) & (activities[following] == activities)
        lasts, within = np.ones(len(library), bool), clean & (old == new)
        for _ in range(library.count(SUSTAIN_S)):
            by_blend = np.zeros(len(library), bool)
            by_blend[self.starts[within & lasts[self.ends]]] = True
            lasts = (carries_on & lasts[following]) | by_blend
        result: Array = clean & lasts[self.ends]
        return result

    def core(self) -> Array:
        """[frame]: whether it is in the largest strongly connected component."""
        library = self.library
        best, seen = np.zeros(len(library), bool), np.zeros(len(library), bool)
        for seed in np.r_[library.firsts[library.loops], np.unique(self.ends)].tolist():
            if not seen[seed]:
                mutual = self._reachable(seed, 1) & self._reachable(seed, -1)
                seen |= mutual
                if mutual.sum() > max(best.sum(), 1):
                    best = mutual
        return best

    def _reachable(self, seed: int, way: int) -> Array:
        """[frame]: what the seed leads to, or with `way` -1, what leads to it.

        A clip is a chain, so all that matters is how early it can be entered.
        """
        library = self.library
        tails, heads = (self.starts, self.ends)[::way]
        earliest = np.full(len(library.clips), np.inf)
        frames, arrivals = way * np.arange(len(library)), np.array([seed])
        while True:
            clips, before = library.clip_of[arrivals], earliest.copy()
            entered = np.where(library.loops[clips], -np.inf, frames[arrivals])
            np.minimum.at(earliest, clips, entered)
            reached: Array = frames >= earliest[library.clip_of]
            if (earliest == before).all():
                return reached
            arrivals = heads[reached[tails]]
