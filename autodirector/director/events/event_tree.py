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

KEY_MOMENT_SCORE, MIN_MARKED_SCORE = 1.5, 2.0  # what the artist troubled to mark is to be shown
BUILD_UP_S, AFTERMATH_S, FADE_S = 1.5, 1.2, 0.3  # states and predictions only fade in and out
SPEECH_KINDS = ("gesture", "talk")
# The share of an event's interest that goes to those it happens to.
INVOLVED = {"face": 1.0, "follow": 1.3, "gesture": 0.1, "talk": 0.1, "meet": 0.9, "pass": 0.5}
INVOLVED_OTHERWISE = 0.7
PREDICTED_SHARE = 0.6  # of the interest of the real thing
# Interest with no event: at rest, and for each unit of pace (a power of the gait) or liveliness.
PROP_INTEREST, PROP_PACE_INTEREST, ACTOR_INTEREST, PACE_INTEREST = 0.05, 0.6, 0.25, 0.5
MAX_GAIT, PACE_EXPONENT, LIVELY_INTEREST, MAX_LIVELINESS = 1.2, 0.7, 0.4, 0.6
# Among this many who do much the same, each one's interest swells in turn.
TURNS_FROM_ACTORS, TURN_PERIOD_S, TURN_SHARE = 4, (25, 50), 0.15


@dataclass(frozen=True)
class ScoredEvent:
    """A leaf of the tree: an event, and what it is worth to one of its actors."""

    event: Event
    score: float

    def span(self, fps: float) -> slice:
        """The frames outside which `over` is zero."""
        event = self.event
        first = min(event.start, event.forecast.made) if event.forecast else event.start
        return slice(max(int(first - BUILD_UP_S * fps), 0), int(event.end + AFTERMATH_S * fps) + 1)

    def over(self, frames: Array, fps: float) -> Array:
        """[frame]: its score, ramped up before the event and down after it."""
        event = self.event
        fades = event.lasts or event.forecast
        before, after = (FADE_S, FADE_S) if fades else (BUILD_UP_S, AFTERMATH_S)
        start = event.forecast.made + before * fps if event.forecast else event.start
        rise = ramp(frames, start - before * fps, start)
        fall = ramp(frames, event.end + after * fps, event.end)
        result: Array = self.score * np.minimum(rise, fall)
        return result


class EventTree:
    """Has `leaves` for each actor, the key `moments`, and `interest` [frame, actor]."""

    def __init__(
        self,
        motions: list[ActorMotion],
        events: list[Event],
        style: Style,
        seed: int,
        live: bool = False,
    ) -> None:
        """When `live`, a prediction is all there is of the future, and counts in full."""
        self.motions, self.world, self.events, self.style = motions, motions[0].world, events, style
        self.names = [motion.actor.name for motion in motions]
        self.weights = {**style.interest, **{each.name: each.interest for each in style.patterns}}
        self.play = BallGame(motions, events)
        self.leaves: list[list[ScoredEvent]] = [[] for _ in motions]
        self.moments: list[ScoredEvent] = []
        for event in events:
            score = self.score(event) * (PREDICTED_SHARE if event.forecast and not live else 1)
            for role, actor in enumerate(event.actors):
                share = INVOLVED.get(event.kind, 1 if event.lasts else INVOLVED_OTHERWISE)
                self.leaves[actor].append(ScoredEvent(event, score * (share if role else 1)))
            weight = max(float(motions[a].actor.weight_at(event.peak)) for a in event.actors)
            happens = not event.lasts and (live or not event.forecast)
            if happens and score * min(weight, 1) >= KEY_MOMENT_SCORE:
                self.moments.append(ScoredEvent(event, score * weight))
        self.reacting = np.zeros((len(self.world.frames), len(motions)), bool)  # crowd proxies
        self.interest = np.stack([self._interest(motion, seed) for motion in motions], axis=1)

    def score(self, event: Event) -> float:
        """The style's interest in its kind, times its strength and its relevance to a game."""
        score = self.weights.get(event.kind, 0) * event.strength * self.play.relevance(event)
        marked_moment = event.source == "marked" and not event.lasts
        return max(score, MIN_MARKED_SCORE) if marked_moment else score

    def _interest(self, motion: ActorMotion, seed: int) -> Array:
        """[frame]: how much one actor deserves the camera."""
        actor, fps = motion.actor, self.world.rate
        frames = np.arange(len(self.world.frames))
        pace = np.minimum(motion.gait, MAX_GAIT) ** PACE_EXPONENT
        if actor.is_prop:
            interest = PROP_INTEREST + PROP_PACE_INTEREST * pace
        else:
            liveliness = np.minimum(motion.liveliness, MAX_LIVELINESS)
            interest = ACTOR_INTEREST + PACE_INTEREST * pace + LIVELY_INTEREST * liveliness
        # States add up by kind; of patterns, and of passing events, the strongest counts.
        drawn = defaultdict[str, Array](lambda: np.zeros(len(frames)))
        for leaf in self.leaves[motion.index]:
            event = leaf.event
            if leaf.score:
                kind = event.source if event.source == "recognised" else event.kind * event.lasts
                near = leaf.span(fps)
                drawn[kind][near] = np.maximum(drawn[kind][near], leaf.over(frames[near], fps))
        interest = interest + sum(drawn.values()) + self.play.interest[:, motion.index]
        if sum(not other.actor.is_prop for other in self.motions) >= TURNS_FROM_ACTORS:
            random = random_stream(seed, "turn", actor.name)
            period, phase = random.uniform(*TURN_PERIOD_S), random.uniform()
            interest *= 1 + TURN_SHARE * np.sin(2 * np.pi * (frames / fps / period + phase))
        result: Array = interest * actor.weight_at(frames) * actor.present
        return result
