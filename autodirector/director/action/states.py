"""Each actor's history of states, by itself and toward another, a few times a second."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array, along, dot, flat, length, ramp, unit
from ...maths.smoothing import rate
from ...model.events import Event
from .motion import FAST, GRAVITY, MOVING, Motion

TICK_S = 0.25
PERSON_M = 1.75
FARTHEST = 12.0  # body sizes, beyond which two have nothing to do with each other
MOST_PARTNERS = 12
DEALINGS = ("face", "follow", "strike", "kick", "talk")
TALK_LINGERS_S, BLOW_LINGERS_S = 3.0, 1.8

States = dict[str, Array]  # each [tick]; a flag runs from 0 to 1


class Histories:
    def __init__(self, motions: list[Motion], events: list[Event], playing: Array) -> None:
        """`playing` [frame] says when a ball game is on."""
        self.playing = playing
        self.motions, self.take = motions, motions[0].take
        last, step = len(self.take.frames) - 1, self.take.count(TICK_S)
        self.frames = np.arange(last % step, last + 1, step)  # the present is always a tick
        self.tick_s = step / self.take.rate
        self.actors = [motion.index for motion in motions if not motion.actor.is_prop]
        self.events: dict[tuple[str, int], list[Event]] = {}  # by kind, and each one involved
        for event in events:
            for actor in event.actors:
                self.events.setdefault((event.kind, actor), []).append(event)
        self._owns: dict[int, States] = {}

    def own(self, actor: int) -> States:
        if actor not in self._owns:
            self._owns[actor] = self._own(self.motions[actor])
        return self._owns[actor]

    def _spans(self, kinds: tuple[str, ...], lingers_s: float, *actors: int) -> Array:
        """[tick]: whether an event of these kinds is on, among whose actors are all of these."""
        on = np.zeros(len(self.frames))
        for event in (event for kind in kinds for event in self.events.get((kind, actors[0]), ())):
            if all(actor in event.actors for actor in actors):
                on[self._during(event, lingers_s)] = 1
        return on

    def _during(self, event: Event, lingers_s: float = 0) -> slice:
        end = int(event.end + lingers_s * self.take.rate)
        return slice(*self.frames.searchsorted((event.start, end + 1)))

    def _own(self, motion: Motion) -> States:
        actor, gait = motion.actor, motion.gait[self.frames]
        gaze = motion.blur(actor.head.gaze if actor.head else actor.facing, 0.1)
        turning = motion.blur(np.abs(rate(gaze, self.take.rate)), 0.3)[self.frames]
        stature = motion.stature[self.frames] if actor.kind == "figure" else np.ones(len(gait))
        moving = ramp(gait, 0.6 * MOVING, 1.4 * MOVING)
        return {
            "present": actor.present[self.frames],
            "speed": gait * np.sqrt(GRAVITY * PERSON_M),
            "still": 1 - moving,
            "moving": moving,
            "fast": ramp(gait, 0.8 * FAST, 1.1 * FAST),
            "turning": ramp(np.degrees(turning), 12, 35),
            "crouching": ramp(stature, 0.9, 0.78) * ramp(stature, 0.35, 0.45),
            "down": ramp(stature, 0.45, 0.35),
            "lively": ramp(_handiwork(motion)[self.frames], 0.08, 0.2),
            "alone": 1 - self._spans(("face", "follow"), 1, motion.index),
            "playing": self.playing[self.frames],
            "vehicle": np.full(len(gait), float(actor.kind == "vehicle")),
        }

    def pairs(self) -> list[tuple[int, int]]:
        """Each actor with those it has dealings with, and the few that it is most often near."""
        if len(self.actors) < 2:
            return []
        places = np.stack([self.motions[actor].place[self.frames[::2]] for actor in self.actors])
        pairs = []
        for actor, own in zip(self.actors, places, strict=True):
            gaps = length(places - own) / self.motions[actor].actor.size
            closest = np.argsort(-np.exp(-gaps).sum(axis=1), kind="stable")[: MOST_PARTNERS + 1]
            partners = {self.actors[row] for row in closest.tolist()}.union(
                *(event.actors for kind in DEALINGS for event in self.events.get((kind, actor), ()))
            )
            pairs += [
                (actor, other)
                for other, gap in zip(self.actors, gaps.min(axis=1).tolist(), strict=True)
                if gap < FARTHEST and other != actor and other in partners
            ]
        return pairs

    def toward(self, actor: int, other: int) -> States:
        a, b, frames = self.motions[actor], self.motions[other], self.frames
        offset = flat(b.place[frames] - a.place[frames])
        way, distance = unit(offset), length(offset) * 2 / (a.actor.size + b.actor.size)
        own, theirs = self.own(actor), self.own(other)
        closing = dot(unit(a.velocity[frames]), way)
        following, followed = np.zeros((2, len(frames)))
        for event in self.events.get(("follow", actor), ()):
            if set(event.actors) == {actor, other}:
                (following if event.actors[0] == actor else followed)[self._during(event)] = 1
        facing = _looks(a, frames, way)
        blows = self._spans(("strike", "kick"), BLOW_LINGERS_S, actor, other)
        for motion, looks in ((a, facing), (b, faced := _looks(b, frames, -way))):
            swings = self._spans(("strike", "kick"), BLOW_LINGERS_S, motion.index)
            blows = np.maximum(blows, swings * looks * (distance < 1.2))
        return own | {
            "present": own["present"] & theirs["present"] & (distance < FARTHEST),
            "distance": distance * PERSON_M,
            "facing": facing,
            "faced": faced,
            "approaching": own["moving"] * ramp(closing, 0.3, 0.7),
            "retreating": own["moving"] * ramp(closing, -0.3, -0.7),
            "following": following,
            "followed": followed,
            "talk": np.maximum(
                *(self._spans(("gesture", "talk"), TALK_LINGERS_S, each) for each in (actor, other))
            ),
            "blows": blows,
            **{f"other_{state}": theirs[state] for state in ("still", "moving", "fast", "down")},
        }


def _handiwork(motion: Motion) -> Array:
    """[frame]: its liveliness, less what comes of turning round."""
    if not (limbs := motion.actor.limbs):
        return motion.liveliness
    hands = motion.blur(motion.in_body_space(limbs.hands, motion.actor.core), 0.04)
    speeds = motion.blur(length(rate(hands, motion.take.rate)).max(axis=1), 0.3)
    result: Array = np.minimum(speeds, motion.liveliness)
    return result


def _looks(motion: Motion, frames: Array, way: Array) -> Array:
    head = motion.actor.head
    gaze = along(head.gaze[frames]) if head else motion.forward[frames]
    return ramp(np.maximum(dot(gaze, way), dot(motion.forward[frames], way)), 0.4, 0.75)
