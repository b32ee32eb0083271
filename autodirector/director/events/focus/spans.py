"""A stretch of attention on one actor, the pace that times it, and laying one over others."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ....maths.arrays import length
from ..conversations import EARSHOT_SIZES, Conversation
from ..event_tree import EventTree

MIN_HOLD_S, WIDE_HOLDS = 0.9, 2  # a wide takes this many times as long to read
TEMPO_POWERS = (0.5, 0.85)  # for a pace slower than the default, and for a quicker one
BEFORE_MOMENT_S = 0.7  # where to cut to a key moment
COMPANY_SIZES = 3.0  # members of a conversation who are further off have yet to come, or have gone


@dataclass(frozen=True)
class Focus:
    """A stretch of frames that one shot should fill, and whom it should be about."""

    why: str  # "line", "listener", "wide", "entrance", "exit" or "reaction"
    actor: int
    start: int
    stop: int
    party: tuple[int, ...]  # all from whom it takes the attention
    partner: int = -1  # whom the actor talks or listens to
    company: tuple[int, ...] = ()  # those of the party who are there with it, and itself
    build: float = 0.0  # from 0 to 1: how far the scene has built


class Pacing:
    """A quicker `tempo` shows more of what is brief."""

    def __init__(self, tree: EventTree, tempo: float, min_shot_s: float) -> None:
        self.tree, self.world, self.tempo = tree, tree.world, tempo
        self.min_hold = max(self.paced(MIN_HOLD_S), self.world.count(min_shot_s))

    def paced(self, seconds: float) -> int:
        """Frames. Speech sets most of the pace, so the slider has only part of its effect."""
        return self.world.count(seconds / self.tempo ** TEMPO_POWERS[self.tempo > 1])

    def company(self, talk: Conversation, actor: int, frame: int) -> tuple[int, ...]:
        """The members who are with this one, the nearest first: so itself."""
        motions = self.tree.motions
        own = motions[actor].place[frame]
        there = (
            each for each in talk.members if each == actor or motions[each].actor.present[frame]
        )
        gaps = {each: float(length(motions[each].place[frame] - own)) for each in there}
        ranked = sorted(gaps, key=lambda each: (each != actor, gaps[each]))
        sizes = np.array([gaps[each] for each in ranked]) / motions[actor].actor.size
        reach = max(COMPANY_SIZES, min(sizes[:2].max(), EARSHOT_SIZES))
        return tuple(ranked[: sizes.searchsorted(reach, "right")])

    def laid_over(self, plan: list[Focus], cutaway: Focus) -> list[Focus]:
        """The plan with this laid over its own party. It takes up what is too short to keep."""
        start, stop, kept = cutaway.start, cutaway.stop, list[Focus]()
        for focus in plan:
            apart = focus.stop <= cutaway.start or cutaway.stop <= focus.start
            if apart or not set(focus.party) & set(cutaway.party):
                kept.append(focus)
                continue
            hold = self.min_hold * (WIDE_HOLDS if focus.why == "wide" else 1)
            if cutaway.start - focus.start >= hold:
                kept.append(replace(focus, stop=cutaway.start))
            else:
                start = min(start, focus.start)
            if focus.stop - cutaway.stop >= hold:
                kept.append(replace(focus, start=cutaway.stop))
            else:
                stop = max(stop, focus.stop)
        return [*kept, replace(cutaway, start=start, stop=stop)] if start < stop else plan
