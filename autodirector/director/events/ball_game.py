"""Recognises a ball game, and moves the interest to the ball, its holder and the scorer."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array, length, ramp
from ...model.events import Event
from ..actors.motion import FAST_GAIT, ActorMotion
from .detectors.props import ball_holders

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


class BallGame:
    """`interest`, `is_ball` and `partner` are [frame, actor]. `on` is [frame]."""

    def __init__(self, motions: list[ActorMotion], events: list[Event]) -> None:
        self.motions, self.world = motions, motions[0].world
        shape = (len(self.world.frames), len(motions))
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
        self.on: Array = self.is_ball.any(axis=1)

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
