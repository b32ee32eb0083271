"""A game: where there is a ball, the film is about the ball and whoever has it."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array, length, ramp
from ...model.events import Event
from ..actors.motion import FAST_GAIT, ActorMotion
from .detectors.projectiles import holders

BALL, HOLDER, SCORER = 1.6, 1.5, 3.2  # interest
BEFORE_S, CELEBRATION_S = 6.0, 4.0
TEAMS = 6  # players, from which a ball that has not been passed yet is a game
OFF_THE_BALL = 0.25  # what is left of a race or a dodge away from the play
INCIDENTAL = frozenset({"overtake", "near_miss", "follow", "start", "stop", "turn"})


class BallGame:
    """Tables are [frame, actor]."""

    def __init__(self, motions: list[ActorMotion], events: list[Event]) -> None:
        self.motions, self.take = motions, motions[0].take
        shape = (len(self.take.frames), len(motions))
        self.interest, self.is_ball = np.zeros(shape), np.zeros(shape, bool)
        self.partner = np.full(shape, -1)  # a ball's holder, and a holder's ball
        kicks = [e for e in events if e.kind in ("launch", "pass") and e.actors[1:]]
        goals = [e for e in events if e.kind == "enter"]
        self.players = [motion for motion in motions if motion.actor.head]
        for ball in (motion for motion in motions if motion.actor.is_prop):
            own = [kick for kick in kicks if kick.actors[0] == ball.index]
            scored = [goal for goal in goals if goal.actors[0] == ball.index]
            if own and (scored or any(kick.kind == "pass" for kick in own)):
                self._follow(ball, own[0].peak - BEFORE_S * self.take.rate, own, scored)
            elif len(self.players) >= TEAMS and self._is_at_their_feet(ball):
                self._follow(ball, 0, own, scored)
        self.on: Array = self.is_ball.any(axis=1)

    def _is_at_their_feet(self, ball: ActorMotion) -> bool:
        """Whether it is small, and most of its travels are at the feet of running players."""
        if ball.actor.size > 0.3 * self.players[0].actor.size or not ball.moving.any():
            return False
        frames = np.flatnonzero(ball.moving)[:: self.take.count(0.25)]
        dribbled = np.zeros(len(frames), bool)
        for player in self.players:
            body, place = player.actor, ball.actor.core[frames]
            low = place[:, 2] < body.low[frames, 2] + 0.25 * body.size
            near = length(place - body.core[frames]) < 1.2 * body.size
            dribbled |= low & near & (player.gait[frames] > 0.7 * FAST_GAIT)
        return bool(dribbled.mean() > 0.3)

    def _follow(
        self, ball: ActorMotion, kick_off: float, kicks: list[Event], goals: list[Event]
    ) -> None:
        frames, fps = np.arange(len(self.take.frames)), self.take.rate
        holder = holders(ball, self.players)
        alive = ball.moving | (holder >= 0)
        alive &= (frames >= kick_off) & ball.actor.present
        for goal in goals:
            if shots := [kick for kick in kicks if kick.peak <= goal.peak]:
                after = (frames - goal.peak) / fps
                glory = np.minimum(ramp(after, 0.3, 0.9), ramp(after, CELEBRATION_S, 2.5))
                self.interest[:, shots[-1].actors[1]] += SCORER * glory
                holder[shots[-1].peak + 1 : goal.peak + self.take.count(CELEBRATION_S)] = -1
                alive &= (after < 0.8) | (after > CELEBRATION_S)
        self.is_ball[:, ball.index] = alive
        self.interest[:, ball.index] += BALL * alive
        held = np.flatnonzero(alive & (holder >= 0))
        self.interest[held, holder[held]] += HOLDER
        self.partner[held, holder[held]], self.partner[held, ball.index] = ball.index, holder[held]

    def relevance(self, event: Event) -> float:
        frame = min(max(event.peak, 0), len(self.on) - 1)
        if not self.on[frame] or not (event.kind in INCIDENTAL or event.lasts or event.forecast):
            return 1.0
        actor = self.motions[event.actors[0]].actor
        ball = self.motions[int(self.is_ball[frame].argmax())].actor
        on_the_ball = length(ball.core[frame] - actor.core[frame]) < 1.5 * actor.size
        return 0.6 if on_the_ball else OFF_THE_BALL
