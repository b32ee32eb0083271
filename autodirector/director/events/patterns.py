"""Each actor's history of states, by itself and toward another, a few times a second.

Compares histories with the preset's patterns by similarity, and predicts from their ends.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ...core.behaviour_tree import Condition
from ...core.progress import Progress, Work
from ...maths.arrays import Array, dot, flat, from_bearing, length, ramp, runs, unit
from ...maths.filters import derivative
from ...model.events import Event, Forecast
from ...model.patterns import Pattern, PatternStep
from ..actors.motion import FAST_GAIT, GRAVITY, MOVING_GAIT, ActorMotion

PROGRESS_LABEL = "Watching the action"

TICK_S = 0.25
PERSON_M = 1.75
FARTHEST = 12.0  # body sizes, beyond which two have nothing to do with each other
MAX_PARTNERS = 12
DEALINGS = ("face", "follow", "strike", "kick", "talk")
TALK_LINGERS_S, BLOW_LINGERS_S = 3.0, 1.8

States = dict[str, Array]  # each [tick]; a flag runs from 0 to 1


class StateHistories:
    def __init__(self, motions: list[ActorMotion], events: list[Event], playing: Array) -> None:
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

    def _own(self, motion: ActorMotion) -> States:
        actor, gait = motion.actor, motion.gait[self.frames]
        gaze = motion.blur(actor.head.gaze if actor.head else actor.facing, 0.1)
        turning = motion.blur(np.abs(derivative(gaze, self.take.rate)), 0.3)[self.frames]
        stature = motion.stature[self.frames] if actor.kind == "figure" else np.ones(len(gait))
        moving = ramp(gait, 0.6 * MOVING_GAIT, 1.4 * MOVING_GAIT)
        return {
            "present": actor.present[self.frames],
            "speed": gait * np.sqrt(GRAVITY * PERSON_M),
            "still": 1 - moving,
            "moving": moving,
            "fast": ramp(gait, 0.8 * FAST_GAIT, 1.1 * FAST_GAIT),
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
            closest = np.argsort(-np.exp(-gaps).sum(axis=1), kind="stable")[: MAX_PARTNERS + 1]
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


def _handiwork(motion: ActorMotion) -> Array:
    """[frame]: its liveliness, less what comes of turning round."""
    if not (limbs := motion.actor.limbs):
        return motion.liveliness
    hands = motion.blur(motion.in_body_space(limbs.hands, motion.actor.core), 0.04)
    speeds = motion.blur(length(derivative(hands, motion.take.rate)).max(axis=1), 0.3)
    result: Array = np.minimum(speeds, motion.liveliness)
    return result


def _looks(motion: ActorMotion, frames: Array, way: Array) -> Array:
    head = motion.actor.head
    gaze = from_bearing(head.gaze[frames]) if head else motion.forward[frames]
    return ramp(np.maximum(dot(gaze, way), dot(motion.forward[frames], way)), 0.4, 0.75)


SLACK = 0.25  # a number this far past a limit, as a share of it, is not like it at all
LIKELY = 0.75  # of its own chance, below which a prediction has failed too often to be made
PRIOR_TRIALS = 4  # how many outcomes in the scene a pattern's own chance is worth


def likeness(check: Condition, states: States) -> Array:
    """[tick], from 0 to 1."""
    values = states[check.fact].astype(float)
    if check.comparison in ("==", "!="):
        slack = SLACK * abs(check.value) or 1
        equal = ramp(np.abs(values - check.value), slack, 0)
        return equal if check.comparison == "==" else 1 - equal
    slack = (SLACK * abs(check.value) or 0.1) * (1 if "<" in check.comparison else -1)
    return ramp(values, check.value + slack, check.value)


def _fit(step: PatternStep, states: States) -> Array:
    fit: Array = np.min([likeness(check, states) for check in step.checks], axis=0)
    return fit


def match_steps(steps: Sequence[PatternStep], states: States, tick_s: float) -> tuple[Array, Array]:
    """[tick]: how like the steps the history that ends there is, and the tick where it begins.

    Each step may be stretched or squeezed, and the history is as like as its least like step.
    """
    ticks = np.arange(len(states["present"]) + 1)  # a history ends before its tick
    best, began = np.ones(len(ticks)), ticks
    for number, step in enumerate(steps):
        sums = np.r_[0, np.cumsum(_fit(step, states) * states["present"])]
        usual = step.seconds / tick_s
        # The last step is the one that says what is going on, so it has to run its time.
        least = max(1, round(usual * (1 if number == len(steps) - 1 else 0.5)))
        spans = np.unique(np.linspace(least, max(least, 2 * usual), 7).astype(int))[:, None]
        starts = np.maximum(ticks - spans, 0)
        fits = np.minimum(best[starts], (sums - sums[starts]) / spans) * (ticks >= spans)
        chosen = starts[fits.argmax(axis=0), ticks]
        best, began = fits.max(axis=0), began[chosen]
        if not best.any():
            break
    return best[1:], began[1:]


def recognise_patterns(histories: StateHistories, patterns: Sequence[Pattern]) -> Work[list[Event]]:
    found: dict[Pattern, list[tuple[range, Array, tuple[int, ...], States]]] = {}
    casts: list[tuple[int, ...]] = [(actor,) for actor in histories.actors]
    casts += histories.pairs() if any(pattern.paired for pattern in patterns) else []
    for number, cast in enumerate(casts):
        yield Progress(PROGRESS_LABEL, number / len(casts))
        states = histories.toward(*cast) if cast[1:] else histories.own(cast[0])
        for pattern in patterns:
            if pattern.paired == bool(cast[1:]):
                similarity, began = match_steps(pattern.steps, states, histories.tick_s)
                # A match outlives its last step by a little, which is not part of it.
                now = (similarity >= pattern.similarity) & (_fit(pattern.steps[-1], states) > 0.3)
                for run in runs(now, round(1 / histories.tick_s)):
                    span = run if pattern.expect else range(int(began[run.start]), run.stop)
                    found.setdefault(pattern, []).append((span, similarity[run], cast, states))
    events: list[Event] = []
    for pattern, matches in found.items():
        yield Progress(PROGRESS_LABEL, 1)
        matches.sort(key=lambda each: (each[0].start, -each[1].max(), each[2]))
        if pattern.expect:
            events += _expectations(histories, pattern, matches)
        else:
            events += _distinct(histories, pattern, matches)
    return events


Matches = list[tuple[range, Array, tuple[int, ...], States]]


def _distinct(histories: StateHistories, pattern: Pattern, matches: Matches) -> Iterator[Event]:
    """A standoff of A with B is that of B with A, and an actor pursues one other at a time."""
    told: list[tuple[range, tuple[int, ...]]] = []
    for span, similarity, cast, _ in matches:
        told = [each for each in told if each[0].stop > span.start]  # they come in order
        if any(
            (cast[0] == others[0] or set(cast) == set(others))
            and min(span.stop, other.stop) - max(span.start, other.start) > len(span) / 2
            for other, others in told
        ):
            continue
        told.append((span, cast))
        start, end = histories.frames[[span.start, span.stop - 1]].tolist()
        strength, middle = float(similarity.max()), (start + end) // 2
        yield Event(
            pattern.name,
            start,
            end,
            middle,
            cast,
            strength,
            "recognised",
            pattern.phrase,
            pattern.meaning,
        )


def _expectations(histories: StateHistories, pattern: Pattern, matches: Matches) -> Iterator[Event]:
    """The chance starts at the pattern's own, and learns from how it has turned out so far."""
    assert pattern.expect
    wait, frames = round(pattern.expect.seconds / histories.tick_s), histories.frames
    outcomes: list[tuple[int, bool]] = []
    for span, similarity, cast, states in matches:
        for tick in span[:: max(wait, 1)]:
            known = [came for settled, came in outcomes if settled <= tick]
            chance = (PRIOR_TRIALS * pattern.chance + sum(known)) / (PRIOR_TRIALS + len(known))
            came = _fit(pattern.expect, states)[tick + 1 : tick + wait + 1] > 0.5
            outcomes.append((tick + wait, bool(came.any())))
            made, reach = int(frames[tick]), histories.take.count(pattern.expect.seconds)
            forecast = Forecast(made, chance * float(similarity[tick - span.start]))
            if forecast.probability < LIKELY * pattern.chance:
                continue
            yield Event(
                pattern.name,
                made,
                made + reach,
                made + reach // 2,
                cast,
                forecast.probability,
                "predicted",
                pattern.phrase,
                pattern.meaning,
                forecast,
            )
