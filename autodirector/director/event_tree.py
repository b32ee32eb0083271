"""The event tree: each actor, then each thing it does, then the actors involved in that.

With the whole timeline known, every leaf is scored, and the edit chooses among them.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..maths.arrays import Array, ramp
from ..maths.streams import stream
from ..model.events import LASTING, Event
from .action.motion import FAST, Motion

KEY_MOMENT = 1.5
BUILD_UP_S, AFTERMATH_S = 1.5, 1.2
# The share of an event's interest that goes to those it happens to.
INVOLVED = {"face": 1.0, "follow": 1.3, "gesture": 0.1, "meet": 0.9}
INVOLVED_OTHERWISE = 0.7


@dataclass(frozen=True)
class Leaf:
    event: Event
    score: float

    def over(self, frames: Array, fps: float) -> Array:
        """How much it draws the eye on each frame."""
        event = self.event
        before, after = (0.3, 0.3) if event.kind in LASTING else (BUILD_UP_S, AFTERMATH_S)
        rise = ramp(frames, event.start - before * fps, event.start)
        fall = ramp(frames, event.end + after * fps, event.end)
        result: Array = self.score * np.minimum(rise, fall)
        return result


class EventTree:
    def __init__(
        self, motions: list[Motion], events: list[Event], weights: Mapping[str, float], seed: int
    ) -> None:
        self.motions, self.take = motions, motions[0].take
        self.names = [motion.actor.name for motion in motions]
        self.leaves: list[list[Leaf]] = [[] for _ in motions]
        self.moments: list[Leaf] = []
        for event in events:
            score = weights.get(event.kind, 0) * event.strength
            for role, actor in enumerate(event.actors):
                share = INVOLVED.get(event.kind, INVOLVED_OTHERWISE) if role else 1
                self.leaves[actor].append(Leaf(event, score * share))
            weight = max(motions[actor].actor.weight for actor in event.actors)
            if event.kind not in LASTING and score * min(weight, 1) >= KEY_MOMENT:
                self.moments.append(Leaf(event, score * weight))
        self.interest = np.stack([self._interest(motion, seed) for motion in motions], axis=1)

    def _interest(self, motion: Motion, seed: int) -> Array:
        """[frame]: how much one actor deserves the camera."""
        actor, fps = motion.actor, self.take.rate
        frames = np.arange(len(self.take.frames))
        pace = np.minimum(motion.gait, 1.2) ** 0.7
        if actor.is_prop:
            interest = 0.05 + 0.6 * pace
        else:
            interest = 0.25 + 0.5 * pace + 0.4 * np.minimum(motion.liveliness, 0.6)
        # States add up by kind; of passing events, the strongest counts.
        drawn: dict[str, Array] = {}
        for leaf in self.leaves[motion.index]:
            kind = leaf.event.kind if leaf.event.kind in LASTING else ""
            drawn[kind] = np.maximum(drawn.get(kind, 0), leaf.over(frames, fps))
        interest = interest + sum(drawn.values())
        if sum(not other.actor.is_prop for other in self.motions) > 3:
            # Among many who do much the same, each gets a turn.
            period, phase = stream(seed, "turn", actor.name).uniform((25, 0), (50, 1))
            interest *= 1 + 0.15 * np.sin(2 * np.pi * (frames / fps / period + phase))
        result: Array = interest * actor.weight * actor.present
        return result

    def reason(self, subjects: tuple[int, ...], start: int, stop: int) -> str:
        """The strongest path from these actors to a leaf within a shot, in words."""
        frames, fps = np.arange(start, stop), self.take.rate
        scores: dict[Event, float] = {}
        for rank, subject in enumerate(subjects):
            for leaf in self.leaves[subject]:
                event = leaf.event
                if event.kind in LASTING:
                    score = float(leaf.over(frames, fps).mean())
                else:
                    score = leaf.score * (start <= event.peak < stop)
                if event.kind == "gesture" and len(subjects) == 1 and event.actors[0] != subject:
                    score *= 6  # a reaction shot
                scores[event] = max(scores.get(event, 0), score * (0.8 if rank else 1))
        ranked = sorted((e for e in scores if scores[e] > 0.2), key=lambda e: -scores[e])
        motion = self.motions[subjects[0]]
        if not ranked:
            return f"{motion.actor.name} {_doing(motion, start, stop)}"
        key = [leaf.event for leaf in self.moments]
        told = sorted([e for e in ranked if e in key][:2] or ranked[:1], key=lambda e: e.peak)
        if told[0].kind == "gesture" and told[0].actors[0] not in subjects:
            return f"{motion.actor.name} listens to {self.names[told[0].actors[0]]}"
        if told[0].kind == "follow" and told[0].actors[0] != subjects[0]:
            follower, leader = (self.names[actor] for actor in told[0].actors)
            return f"{leader} {_doing(motion, start, stop)}, with {follower} behind"
        return ", then ".join(dict.fromkeys(event.describe(self.names) for event in told))


def _doing(motion: Motion, start: int, stop: int) -> str:
    gait = float(np.median(motion.gait[start:stop]))
    if motion.moving[start:stop].mean() < 0.5:
        if motion.actor.kind == "figure" and np.median(motion.stature[start:stop]) < 0.4:
            return "is down"
        return "is busy" if np.median(motion.liveliness[start:stop]) > 0.15 else "is still"
    if motion.actor.head:
        return "runs" if gait > FAST else "walks"
    return "drives" if motion.actor.kind == "vehicle" else "is on the move"
