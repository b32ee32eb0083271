"""The event tree: each actor, then each thing it does or will do, then the actors involved.

With the whole timeline known, every leaf is scored, and the edit chooses among them.
Live, one path is walked at a time.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ...maths.arrays import Array, ramp
from ...maths.random_streams import random_stream
from ...model.events import Event
from ...model.style import Style
from ..actors.motion import ActorMotion
from .ball_game import BallGame

KEY_MOMENT_SCORE = 1.5
BUILD_UP_S, AFTERMATH_S = 1.5, 1.2
SPEECH_KINDS = ("gesture", "talk")
# The share of an event's interest that goes to those it happens to.
INVOLVED = {"face": 1.0, "follow": 1.3, "gesture": 0.1, "talk": 0.1, "meet": 0.9, "pass": 0.5}
INVOLVED_OTHERWISE = 0.7
FORESIGHT = 0.6  # a prediction's share of the interest of the real thing


@dataclass(frozen=True)
class ScoredEvent:
    event: Event
    score: float

    def reach(self, fps: float) -> slice:
        """It draws the eye on no frame outside these."""
        event = self.event
        first = min(event.start, event.forecast.made) if event.forecast else event.start
        return slice(max(int(first - BUILD_UP_S * fps), 0), int(event.end + AFTERMATH_S * fps) + 1)

    def over(self, frames: Array, fps: float) -> Array:
        """How much it draws the eye on each frame."""
        event = self.event
        before, after = (0.3, 0.3) if event.lasts or event.forecast else (BUILD_UP_S, AFTERMATH_S)
        start = event.forecast.made + before * fps if event.forecast else event.start
        rise = ramp(frames, start - before * fps, start)
        fall = ramp(frames, event.end + after * fps, event.end)
        result: Array = self.score * np.minimum(rise, fall)
        return result


class EventTree:
    def __init__(
        self,
        motions: list[ActorMotion],
        events: list[Event],
        style: Style,
        seed: int,
        live: bool = False,
    ) -> None:
        """When `live`, a prediction is all there is of the future, and counts in full."""
        self.motions, self.take, self.events, self.style = motions, motions[0].take, events, style
        self.world = self.take
        self.names = [motion.actor.name for motion in motions]
        self.weights = {**style.interest, **{each.name: each.interest for each in style.patterns}}
        self.play = BallGame(motions, events)
        self.leaves: list[list[ScoredEvent]] = [[] for _ in motions]
        self.moments: list[ScoredEvent] = []
        for event in events:
            score = self.score(event) * (FORESIGHT if event.forecast and not live else 1)
            for role, actor in enumerate(event.actors):
                share = INVOLVED.get(event.kind, 1 if event.lasts else INVOLVED_OTHERWISE)
                self.leaves[actor].append(ScoredEvent(event, score * (share if role else 1)))
            weight = max(
                float(motions[actor].actor.weight_at(event.peak)) for actor in event.actors
            )
            happens = not event.lasts and (live or not event.forecast)
            if happens and score * min(weight, 1) >= KEY_MOMENT_SCORE:
                self.moments.append(ScoredEvent(event, score * weight))
        self.reacting = np.zeros((len(self.take.frames), len(motions)), bool)  # of a crowd's faces
        self.interest = np.stack([self._interest(motion, seed) for motion in motions], axis=1)

    def score(self, event: Event) -> float:
        score = self.weights.get(event.kind, 0) * event.strength * self.play.relevance(event)
        # What the artist took the trouble to mark is to be shown.
        return max(score, 2.0) if event.source == "marked" and not event.lasts else score

    def _interest(self, motion: ActorMotion, seed: int) -> Array:
        """[frame]: how much one actor deserves the camera."""
        actor, fps = motion.actor, self.take.rate
        frames = np.arange(len(self.take.frames))
        pace = np.minimum(motion.gait, 1.2) ** 0.7
        if actor.is_prop:
            interest = 0.05 + 0.6 * pace
        else:
            interest = 0.25 + 0.5 * pace + 0.4 * np.minimum(motion.liveliness, 0.6)
        # States add up by kind; of patterns, and of passing events, the strongest counts.
        drawn = defaultdict[str, Array](lambda: np.zeros(len(frames)))
        for leaf in self.leaves[motion.index]:
            event = leaf.event
            if leaf.score:
                kind = event.source if event.source == "recognised" else event.kind * event.lasts
                near = leaf.reach(fps)
                drawn[kind][near] = np.maximum(drawn[kind][near], leaf.over(frames[near], fps))
        interest = interest + sum(drawn.values()) + self.play.interest[:, motion.index]
        if sum(not other.actor.is_prop for other in self.motions) > 3:
            # Among many who do much the same, each gets a turn.
            period, phase = random_stream(seed, "turn", actor.name).uniform((25, 0), (50, 1))
            interest *= 1 + 0.15 * np.sin(2 * np.pi * (frames / fps / period + phase))
        result: Array = interest * actor.weight_at(frames) * actor.present
        return result
