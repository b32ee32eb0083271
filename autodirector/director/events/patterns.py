"""Recognises a preset's patterns, such as a chase or a standoff, and predicts from them.

Each actor's states are sampled at ticks, a few times a second. A pattern's steps are matched to
that history by dynamic programming, with fuzzy conditions and elastic durations.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.behaviour_tree import Condition
from ...core.progress import Progress, Work
from ...maths.arrays import Array, dot, flat, from_bearing, length, ramp, runs, unit
from ...model.events import Event, Forecast
from ...model.patterns import Pattern, PatternStep
from ..actors.motion import FAST_GAIT, GRAVITY, MOVING_GAIT, PERSON_M, ActorMotion
from .detectors.blows import BLOW_KINDS
from .detectors.routines import keeps_station

PROGRESS_LABEL = "Watching the action"
TICK_S = 0.25
PARTNER_SIZES, MAX_PARTNERS = 12.0, 12  # beyond this, two have nothing to do with each other
PARTNER_KINDS = ("face", "follow", "strike", "kick", "talk")
TALK_LINGERS_S, BLOW_LINGERS_S, COMPANY_LINGERS_S, BLOW_REACH_SIZES = 3.0, 1.8, 1, 1.2
RUN_LINGERS_S = 1  # through a leap
GAZE_BLUR_S, TURNING_BLUR_S = 0.1, 0.3
# For each fuzzy state, the values at which it is 0 and 1.
MOVING_RAMP, FAST_RAMP = (0.6 * MOVING_GAIT, 1.4 * MOVING_GAIT), (0.8 * FAST_GAIT, 1.1 * FAST_GAIT)
CROUCHING_STATURE, DOWN_STATURE, LIVELY_SIZES_PER_S = (0.9, 0.78), (0.45, 0.35), (0.08, 0.2)
TURNING_DEG_PER_S, APPROACHING_COS, FACING_COS = (12, 35), (0.3, 0.7), (0.4, 0.75)
SLACK_SHARE, SLACK_AT_ZERO = 0.25, 0.1  # a number this far past a condition's limit fits not at all
STEP_LENGTHS = 7  # tried for each step, from half its usual length to twice
STILL_ON_FIT, CAME_TRUE_FIT = 0.3, 0.5
MIN_CHANCE_SHARE = 0.75  # of a pattern's own chance; below it, it has failed too often to predict
PRIOR_TRIALS = 4  # how many outcomes in the scene a pattern's own chance is worth

States = dict[str, Array]  # each [tick], named as in `model.patterns.STATES`; flags run from 0 to 1


class StateHistories:
    """Each actor's states at each tick, by itself and toward another."""

    def __init__(self, motions: list[ActorMotion], events: list[Event], playing: Array) -> None:
        """`playing` [frame] says when a ball game is on."""
        self.motions, self.world, self.playing = motions, motions[0].world, playing
        last, step = len(self.world.frames) - 1, self.world.count(TICK_S)
        self.frames = np.arange(last % step, last + 1, step)  # the present is always a tick
        self.tick_s = step / self.world.rate
        # Only what goes by itself can be said to be up to something.
        self.actors = [m.index for m in motions if m.actor.traits.self_propelled]
        self.events: dict[tuple[str, int], list[Event]] = {}  # by kind, and each one involved
        for event in events:
            for actor in event.actors:
                self.events.setdefault((event.kind, actor), []).append(event)
        self._own: dict[int, States] = {}

    def own(self, actor: int) -> States:
        if actor not in self._own:
            self._own[actor] = self._measure(self.motions[actor])
        return self._own[actor]

    def _event_flags(self, kinds: tuple[str, ...], lingers_s: float, *actors: int) -> Array:
        """[tick]: whether an event of these kinds is on, among whose actors are all of these."""
        on = np.zeros(len(self.frames))
        for event in (event for kind in kinds for event in self.events.get((kind, actors[0]), ())):
            if all(actor in event.actors for actor in actors):
                on[self._ticks_of(event, lingers_s)] = 1
        return on

    def _ticks_of(self, event: Event, lingers_s: float = 0) -> slice:
        lingers = lingers_s * self.world.rate
        if event.kind == "gesture":  # a flick of the hand is no speech
            lingers = min(lingers, event.end - event.start)
        end = int(event.end + lingers)
        return slice(*self.frames.searchsorted((event.start, end + 1)))

    def _measure(self, motion: ActorMotion) -> States:
        actor, frames, gait = motion.actor, self.frames, motion.gait[self.frames]
        turning = np.abs(motion.derivative(motion.blur(actor.gaze, GAZE_BLUR_S)))
        turning = np.degrees(motion.blur(turning, TURNING_BLUR_S)[frames])
        stature = motion.stature[frames] if actor.traits.upright else np.ones(len(gait))
        moving = ramp(gait, *MOVING_RAMP)
        # One who rides is not running, however fast the ride.
        afoot = (
            self._event_flags(("walk", "run"), RUN_LINGERS_S, motion.index) if actor.limbs else 1
        )
        return {
            "present": actor.present[frames],
            "speed": gait * np.sqrt(GRAVITY * PERSON_M),
            "still": 1 - moving,
            "moving": moving,
            "fast": ramp(gait, *FAST_RAMP) * afoot,
            "turning": ramp(turning, *TURNING_DEG_PER_S),
            "crouching": ramp(stature, *CROUCHING_STATURE) * ramp(stature, *DOWN_STATURE[::-1]),
            "down": ramp(stature, *DOWN_STATURE),
            "lively": ramp(motion.hand_speed[frames], *LIVELY_SIZES_PER_S),
            "alone": 1 - self._event_flags(("face", "follow"), COMPANY_LINGERS_S, motion.index),
            "playing": self.playing[frames],
            "vehicle": np.full(len(gait), float(not actor.traits.walks)),
        }

    def pairs(self) -> list[tuple[int, int]]:
        """Each actor with those it shares events with, and the few that it is most often near."""
        if len(self.actors) < 2:
            return []
        places = np.stack([self.motions[actor].place[self.frames[::2]] for actor in self.actors])
        pairs = []
        for actor, own in zip(self.actors, places, strict=True):
            gaps = length(places - own) / self.motions[actor].actor.size
            closest = np.argsort(-np.exp(-gaps).sum(axis=1), kind="stable")[: MAX_PARTNERS + 1]
            partners = {self.actors[row] for row in closest.tolist()}
            for kind in PARTNER_KINDS:
                partners.update(*(event.actors for event in self.events.get((kind, actor), ())))
            pairs += [
                (actor, other)
                for other, gap in zip(self.actors, gaps.min(axis=1).tolist(), strict=True)
                if gap < PARTNER_SIZES and other != actor and other in partners
            ]
        return pairs

    def _is_convoy(self, follow: Event) -> bool:
        """Vehicles that keep their places travel together, and neither is after the other."""
        follower, leader = (self.motions[actor] for actor in follow.actors)
        frames = np.arange(follow.start, follow.end + 1)
        return not follower.actor.head and keeps_station(follower, leader, frames)

    def toward(self, actor: int, other: int) -> States:
        """An actor's own states, and those that relate it to another."""
        a, b, frames = self.motions[actor], self.motions[other], self.frames
        offset = flat(b.place[frames] - a.place[frames])
        way, distance = unit(offset), length(offset) * 2 / (a.actor.size + b.actor.size)
        own, theirs = self.own(actor), self.own(other)
        closing = dot(unit(a.velocity[frames]), way)
        following, followed = np.zeros((2, len(frames)))
        for event in self.events.get(("follow", actor), ()):
            if set(event.actors) == {actor, other} and not self._is_convoy(event):
                (following if event.actors[0] == actor else followed)[self._ticks_of(event)] = 1
        facing, faced = _facing(a, frames, way), _facing(b, frames, -way)
        blows = self._event_flags(BLOW_KINDS, BLOW_LINGERS_S, actor, other)
        for each, looks in ((actor, facing), (other, faced)):
            # Dancers kick the air too.
            swings = self._event_flags(("strike",), BLOW_LINGERS_S, each)
            blows = np.maximum(blows, swings * looks * (distance < BLOW_REACH_SIZES))
        talks = [self._event_flags(("gesture", "talk"), TALK_LINGERS_S, e) for e in (actor, other)]
        return own | {
            "present": own["present"] & theirs["present"] & (distance < PARTNER_SIZES),
            "distance": distance * PERSON_M,
            "facing": facing,
            "faced": faced,
            "approaching": own["moving"] * ramp(closing, *APPROACHING_COS),
            "retreating": own["moving"] * ramp(-closing, *APPROACHING_COS),
            "following": following,
            "followed": followed,
            "talk": np.maximum(*talks),
            "blows": blows,
            **{f"other_{state}": theirs[state] for state in ("still", "moving", "fast", "down")},
        }


def _facing(motion: ActorMotion, frames: Array, way: Array) -> Array:
    """[tick], from 0 to 1: how squarely its head or its body is turned along `way`."""
    gaze = from_bearing(motion.actor.gaze[frames])
    return ramp(np.maximum(dot(gaze, way), dot(motion.forward[frames], way)), *FACING_COS)


def _condition_fit(condition: Condition, states: States) -> Array:
    """[tick]: 1 where the condition holds, falling to 0 a little way past its limit."""
    values, limit = states[condition.fact].astype(float), condition.value
    if condition.comparison in ("==", "!="):
        equal = ramp(np.abs(values - limit), SLACK_SHARE * abs(limit) or 1, 0)
        return equal if condition.comparison == "==" else 1 - equal
    slack = (SLACK_SHARE * abs(limit) or SLACK_AT_ZERO) * (1 if "<" in condition.comparison else -1)
    return ramp(values, limit + slack, limit)


def _step_fit(step: PatternStep, states: States) -> Array:
    fit: Array = np.min([_condition_fit(condition, states) for condition in step.checks], axis=0)
    return fit


def match_steps(steps: Sequence[PatternStep], states: States, tick_s: float) -> tuple[Array, Array]:
    """[tick]: how well the history that ends there fits the steps, and the tick where it begins.

    Each step may be stretched or squeezed, and the whole fits as well as its worst step.
    """
    ticks = np.arange(len(states["present"]) + 1)  # a history ends before its tick
    best, began = np.ones(len(ticks)), ticks
    for number, step in enumerate(steps):
        sums = np.r_[0, np.cumsum(_step_fit(step, states) * states["present"])]
        usual = step.seconds / tick_s
        # The last step is the one that says what is going on, so it has to run its time.
        least = max(1, round(usual * (1 if number == len(steps) - 1 else 0.5)))
        tried = np.linspace(least, max(least, 2 * usual), STEP_LENGTHS)
        spans = np.unique(tried.astype(int))[:, None]
        starts = np.maximum(ticks - spans, 0)
        fits = np.minimum(best[starts], (sums - sums[starts]) / spans) * (ticks >= spans)
        best, began = fits.max(axis=0), began[starts[fits.argmax(axis=0), ticks]]
        if not best.any():
            break
    return best[1:], began[1:]


class _Match(NamedTuple):
    ticks: range
    similarity: Array  # [tick], over the ticks on which the whole pattern fitted
    actors: tuple[int, ...]
    states: States


def recognise_patterns(histories: StateHistories, patterns: Sequence[Pattern]) -> Work[list[Event]]:
    found: dict[Pattern, list[_Match]] = {}
    casts: list[tuple[int, ...]] = [(actor,) for actor in histories.actors]
    casts += histories.pairs() if any(pattern.paired for pattern in patterns) else []
    for number, cast in enumerate(casts):
        yield Progress(PROGRESS_LABEL, number / len(casts))
        states = histories.toward(*cast) if cast[1:] else histories.own(cast[0])
        for pattern in patterns:
            if pattern.paired != bool(cast[1:]):
                continue
            similarity, began = match_steps(pattern.steps, states, histories.tick_s)
            # A match outlives its last step by a little, which is not part of it.
            on = _step_fit(pattern.steps[-1], states) > STILL_ON_FIT
            for run in runs(on & (similarity >= pattern.similarity), round(1 / histories.tick_s)):
                ticks = run if pattern.expect else range(int(began[run.start]), run.stop)
                match = _Match(ticks, similarity[run], cast, states)
                found.setdefault(pattern, []).append(match)
    events: list[Event] = []
    for pattern, matches in found.items():
        yield Progress(PROGRESS_LABEL, 1)
        matches.sort(key=lambda match: (match.ticks.start, -match.similarity.max(), match.actors))
        report = _predictions if pattern.expect else _distinct_matches
        told = report(histories, pattern, matches)
        events += [
            replace(event, label=pattern.phrase, meaning=pattern.meaning, is_pattern=True)
            for event in told
        ]
    return events


def _distinct_matches(
    histories: StateHistories, pattern: Pattern, matches: list[_Match]
) -> Iterator[Event]:
    """A standoff of A with B is that of B with A, and an actor pursues one other at a time."""
    kept: list[tuple[range, tuple[int, ...]]] = []
    for ticks, similarity, actors, _ in matches:
        kept = [each for each in kept if each[0].stop > ticks.start]  # they come in order
        if not any(
            (actors[0] == others[0] or set(actors) == set(others))
            and min(ticks.stop, other.stop) - max(ticks.start, other.start) > len(ticks) / 2
            for other, others in kept
        ):
            kept.append((ticks, actors))
            start, end = histories.frames[[ticks.start, ticks.stop - 1]].tolist()
            span = start, end, (start + end) // 2
            yield Event(pattern.name, *span, actors, float(similarity.max()), "recognised")


def _predictions(
    histories: StateHistories, pattern: Pattern, matches: list[_Match]
) -> Iterator[Event]:
    """The chance starts at the pattern's own, as a beta prior, and learns from each outcome."""
    assert pattern.expect
    wait = round(pattern.expect.seconds / histories.tick_s)
    ahead, outcomes = histories.world.count(pattern.expect.seconds), list[tuple[int, bool]]()
    for ticks, similarity, actors, states in matches:
        for tick in ticks[:: max(wait, 1)]:
            known = [came for settled, came in outcomes if settled <= tick]
            chance = (PRIOR_TRIALS * pattern.chance + sum(known)) / (PRIOR_TRIALS + len(known))
            came = _step_fit(pattern.expect, states)[tick + 1 : tick + wait + 1] > CAME_TRUE_FIT
            outcomes.append((tick + wait, bool(came.any())))
            made = int(histories.frames[tick])
            chance *= float(similarity[tick - ticks.start])
            if chance >= MIN_CHANCE_SHARE * pattern.chance:
                span, forecast = (made, made + ahead, made + ahead // 2), Forecast(made, chance)
                yield Event(pattern.name, *span, actors, chance, "predicted", forecast=forecast)
