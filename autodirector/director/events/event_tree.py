"""The event tree: each actor, then each thing it does or will do, then the actors involved.

With the whole timeline known, every leaf is scored, and the edit chooses among them.
Live, one path is walked at a time.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ...maths.arrays import Array, length, ramp
from ...maths.random_streams import random_stream
from ...model.events import Event
from ...model.style import Style
from ..actors.motion import FAST_GAIT, ActorMotion
from ..actors.salience import Salience, measure_salience
from ..actors.subjects import MIN_HEAP, find_subjects
from .detectors.props import ball_holders

KEY_MOMENT_SCORE, MIN_MARKED_SCORE = 1.5, 2.0  # what the artist troubled to mark is to be shown
MIN_CLIMAX_SCORE = 2.5  # a film with no greater moment has no full climax
BUILD_UP_S, AFTERMATH_S, FADE_S = 1.5, 1.2, 0.3  # states and predictions only fade in and out
# The share of an event's interest that goes to those it happens to.
INVOLVED = {"face": 1.0, "follow": 1.3, "gesture": 0.1, "talk": 0.1, "meet": 0.9, "pass": 0.5}
INVOLVED_OTHERWISE = 0.7
PREDICTED_SHARE = 0.6  # of the interest of the real thing
# Interest with no event: at rest, and for each unit of pace (a power of the gait) or liveliness.
PROP_INTEREST, PROP_PACE_INTEREST, ACTOR_INTEREST, PACE_INTEREST = 0.05, 0.6, 0.25, 0.5
MAX_GAIT, PACE_EXPONENT, LIVELY_INTEREST, MAX_LIVELINESS = 1.2, 0.7, 0.4, 0.6
# Among this many who do much the same, each one's interest swells in turn.
TURNS_FROM_ACTORS, TURN_PERIOD_S, TURN_SHARE = 4, (25, 50), 0.15
# In a ball game.
BALL_INTEREST, HOLDER_INTEREST, SCORER_INTEREST = 1.6, 1.5, 3.2
BEFORE_KICK_OFF_S = 6.0
# Seconds after a goal: the ball is dead, and the scorer's interest rises, then falls.
DEAD_BALL_S, CELEBRATION_S, CELEBRATION_RISE_S, CELEBRATION_FALL_S = 0.8, 4.0, (0.3, 0.9), 2.5
# With no pass yet, a game is this many players, and a small ball that is often low by a runner.
MIN_PLAYERS, MAX_BALL_SIZES, DRIBBLED_SHARE, DRIBBLE_STEP_S = 6, 0.3, 0.3, 0.25
DRIBBLE_HEIGHT_SIZES, DRIBBLE_SIZES, DRIBBLE_GAIT = 0.25, 1.2, 0.7 * FAST_GAIT
# What is left of the score of an incidental event, such as a race, near the ball and away from it.
ON_BALL_SIZES, ON_BALL_RELEVANCE, OFF_BALL_RELEVANCE = 1.5, 0.6, 0.25
INCIDENTAL = frozenset({"overtake", "near_miss", "follow", "start", "stop", "turn"})
JOSTLING_KINDS = ("collision", "land", "near_miss")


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
    """Has `leaves` for each actor, key `moments` and `climaxes`, and `interest` [frame, actor]."""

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
        self.play, self.live = BallGame(motions, events), live
        self.salience = Salience.even(self.world) if live else measure_salience(self.world)
        self.subjects = find_subjects(self.world.actors)
        heaps = (each.parts for each in self.subjects if len(each.parts) >= MIN_HEAP)
        self.heap_of = {part: parts[0] for parts in heaps for part in parts}  # by its largest part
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
        self.moments = self._without_jostling(self.moments)
        # Each is scored as a share of the highest.
        exciting = [moment for moment in self.moments if moment.event.kind != "meet"]
        highest = max([MIN_CLIMAX_SCORE, *(moment.score for moment in exciting)])
        self.climaxes = [ScoredEvent(each.event, each.score / highest) for each in exciting]
        self.reacting = np.zeros((len(self.world.frames), len(motions)), bool)  # crowd proxies
        self.interest = np.stack([self._interest(motion, seed) for motion in motions], axis=1)

    def _without_jostling(self, moments: list[ScoredEvent]) -> list[ScoredEvent]:
        """Of the knocks within a heap, only the first is a moment. The rest are its noise."""
        kept, knocked = [], set[int | None]()
        for moment in sorted(moments, key=lambda moment: moment.event.peak):
            event, own = moment.event, {self.heap_of.get(actor) for actor in moment.event.actors}
            jostles = event.kind in JOSTLING_KINDS and len(own) == 1 and None not in own
            if event.is_known or not (jostles and own <= knocked):
                kept.append(event)
            knocked |= own if jostles else set()
        chosen = set(map(id, kept))
        return [moment for moment in moments if id(moment.event) in chosen]

    def score(self, event: Event) -> float:
        """The style's interest in its kind, times its strength and its relevance to a game."""
        score = self.weights.get(event.kind, 0) * event.strength * self.play.relevance(event)
        if event.source != "marked":  # what happens among loops is background too
            frame = min(max(event.peak, 0), len(self.world.frames) - 1)
            among = self.salience.foreground[frame, list(event.actors)]
            score *= float(among.min() if event.kind == "near_miss" else among.max())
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
            extremity_speed = np.minimum(motion.extremity_speed, MAX_LIVELINESS)
            interest = ACTOR_INTEREST + PACE_INTEREST * pace + LIVELY_INTEREST * extremity_speed
        interest = interest * self.salience.foreground[:, motion.index]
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


class BallGame:
    """Recognises a ball game, and moves the interest to the ball, its holder and the scorer."""

    def __init__(self, motions: list[ActorMotion], events: list[Event]) -> None:
        self.motions, self.world = motions, motions[0].world
        shape = (len(self.world.frames), len(motions))  # the next three are [frame, actor]
        self.interest, self.is_ball = np.zeros(shape), np.zeros(shape, bool)
        self.partner = np.full(shape, -1)  # a ball's holder, and a holder's ball
        kicks = [e for e in events if e.kind in ("launch", "pass") and e.actors[1:]]
        goals = [e for e in events if e.kind == "enter"]
        self.players = [motion for motion in motions if motion.actor.head]
        for ball in (motion for motion in motions if motion.actor.is_prop):
            own = [kick for kick in kicks if kick.actors[0] == ball.index]
            scored = [goal for goal in goals if goal.actors[0] == ball.index]
            if own and (scored or any(kick.kind == "pass" for kick in own)):
                self._add_ball(ball, own[0].peak - BEFORE_KICK_OFF_S * self.world.rate, own, scored)
            elif len(self.players) >= MIN_PLAYERS and self._is_dribbled(ball):
                self._add_ball(ball, 0, own, scored)
        self.on: Array = self.is_ball.any(axis=1)  # [frame]

    def _is_dribbled(self, ball: ActorMotion) -> bool:
        """Whether it is small, and most of its travels are at the feet of running players."""
        if ball.actor.size > MAX_BALL_SIZES * self.players[0].actor.size or not ball.moving.any():
            return False
        frames = np.flatnonzero(ball.moving)[:: self.world.count(DRIBBLE_STEP_S)]
        dribbled = np.zeros(len(frames), bool)
        for player in self.players:
            body, place = player.actor, ball.actor.core[frames]
            low = place[:, 2] < body.low[frames, 2] + DRIBBLE_HEIGHT_SIZES * body.size
            near = length(place - body.core[frames]) < DRIBBLE_SIZES * body.size
            dribbled |= low & near & (player.gait[frames] > DRIBBLE_GAIT)
        return bool(dribbled.mean() > DRIBBLED_SHARE)

    def _add_ball(
        self, ball: ActorMotion, kick_off: float, kicks: list[Event], goals: list[Event]
    ) -> None:
        frames, fps = np.arange(len(self.world.frames)), self.world.rate
        holder = ball_holders(ball, self.players)
        alive = ball.moving | (holder >= 0)
        alive &= (frames >= kick_off) & ball.actor.present
        for goal in goals:
            if shots := [kick for kick in kicks if kick.peak <= goal.peak]:
                after = (frames - goal.peak) / fps
                fall = ramp(after, CELEBRATION_S, CELEBRATION_FALL_S)
                celebration = np.minimum(ramp(after, *CELEBRATION_RISE_S), fall)
                self.interest[:, shots[-1].actors[1]] += SCORER_INTEREST * celebration
                holder[shots[-1].peak + 1 : goal.peak + self.world.count(CELEBRATION_S)] = -1
                alive &= (after < DEAD_BALL_S) | (after > CELEBRATION_S)
        self.is_ball[:, ball.index] = alive
        self.interest[:, ball.index] += BALL_INTEREST * alive
        held = np.flatnonzero(alive & (holder >= 0))
        self.interest[held, holder[held]] += HOLDER_INTEREST
        self.partner[held, holder[held]], self.partner[held, ball.index] = ball.index, holder[held]

    def relevance(self, event: Event) -> float:
        """A factor on an event's score: 1, unless it is incidental to a game that is on."""
        frame = min(max(event.peak, 0), len(self.on) - 1)
        if not self.on[frame] or not (event.kind in INCIDENTAL or event.lasts or event.forecast):
            return 1.0
        actor = self.motions[event.actors[0]].actor
        ball = self.motions[int(self.is_ball[frame].argmax())].actor
        on_the_ball = length(ball.core[frame] - actor.core[frame]) < ON_BALL_SIZES * actor.size
        return ON_BALL_RELEVANCE if on_the_ball else OFF_BALL_RELEVANCE
