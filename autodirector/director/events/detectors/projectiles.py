"""What happens to a ball, or anything else that is thrown, kicked or fired: launch, pass, land."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ....maths.arrays import UP, Array, dot, flat, length, ramp, unit
from ....maths.filters import find_peaks, shift
from ....model.events import Event
from ...actors.motion import ActorMotion

LEAST_GAIN, LEAST_GAIN_MPS = 1.0, 3.5  # of speed: in natural speeds, and where that is too little
WITHIN_REACH = 0.6  # of a player's height
LONGEST_PASS_S = 6.0
REBOUND = 0.45  # of its speed: what comes off a player slower than this was not played
SHORTEST_FLIGHT_S = 0.5


def flights(motions: list[ActorMotion], events: list[Event]) -> list[Event]:
    """Launches, passes and landings. `events` tell which props were only knocked over."""
    players = [motion for motion in motions if motion.actor.head]
    found: list[Event] = []
    for motion in motions:
        if motion.actor.is_prop:
            launches = [e for e in _launches(motion, players) if not _is_debris(e, motions, events)]
            told = [_as_pass(motion, each, launches, players, events) for each in launches]
            found += [*told, *(end for each in told for end in _landing(motion, each, events))]
    return found


def without_touches(
    events: list[Event], flown: list[Event], motions: list[ActorMotion]
) -> list[Event]:
    """A player who kicks or traps the ball has not collided with it."""
    in_play = {event.actors[0] for event in flown if event.kind == "pass"}
    launched = {(frozenset(e.actors[:2]), e.peak + d) for e in flown for d in range(-4, 5)}

    def is_touch(event: Event) -> bool:
        others = [motions[actor].actor for actor in event.actors if actor not in in_play]
        played = len(others) < len(event.actors) and all(other.head for other in others)
        return played or (frozenset(event.actors), event.peak) in launched

    return [e for e in events if e.kind != "collision" or e.source == "marked" or not is_touch(e)]


def _launches(ball: ActorMotion, players: list[ActorMotion]) -> Iterator[Event]:
    actor, take = ball.actor, ball.take
    beat, last = take.count(0.1), len(take.frames) - 1
    before = (actor.core - shift(actor.core, -beat)) * take.rate / beat
    after = shift(before, beat)
    # A ball that is struck back as fast as it came has gained all of that speed and more.
    gain = length(after) - dot(before, unit(after))
    whole = shift(actor.present, -beat) & shift(actor.present, beat)
    whole[:beat] = whole[-beat:] = False
    least = max(LEAST_GAIN * ball.natural_speed, LEAST_GAIN_MPS)
    for frame in find_peaks(gain * whole, least, take.count(0.35)):
        player = _within_reach(ball, players, frame)
        bounces = length(after[frame]) < (REBOUND if player else 1.15) * length(before[frame])
        later = min(frame + take.count(0.5), last)
        gone = length(actor.core[later] - actor.core[frame])
        if bounces or gone < 0.2 * least * (later - frame) / take.rate:
            continue
        if player and _stays_with(ball, player, frame):
            continue  # swung in a hand, or dribbled
        actors = (ball.index, player.index) if player else (ball.index,)
        strength = float(ramp(gain[frame], 0, 1.5 * least))
        yield Event(
            "launch", max(frame - beat, 0), min(frame + beat, last), frame, actors, strength
        )


def _reach(ball: ActorMotion, player: ActorMotion, frames: int | slice) -> Array:
    """The gap between them, over the player's height."""
    body, core = player.actor, ball.actor.core[frames]
    beside = length(flat(core - body.core[frames])) - ball.actor.size / 2
    above = np.maximum(core[..., 2] - body.high[frames, 2], body.low[frames, 2] - core[..., 2])
    gap = np.hypot(np.maximum(beside, 0), np.maximum(above, 0)) / body.size
    return np.where(body.present[frames], gap, np.inf)


def _within_reach(ball: ActorMotion, players: list[ActorMotion], frame: int) -> ActorMotion | None:
    nearest = min(players, key=lambda player: float(_reach(ball, player, frame)), default=None)
    return nearest if nearest and _reach(ball, nearest, frame) < WITHIN_REACH else None


def _stays_with(ball: ActorMotion, player: ActorMotion, frame: int) -> bool:
    gaps = _reach(ball, player, slice(frame, frame + ball.take.count(0.8)))
    return bool(gaps.max() < 1.3 * WITHIN_REACH)


def _is_debris(launch: Event, motions: list[ActorMotion], events: list[Event]) -> bool:
    take, piece = motions[0].take, motions[launch.actors[0]]
    return len(launch.actors) == 1 and any(
        event.kind == "collision"
        and -take.count(0.3) <= launch.peak - event.peak <= take.count(2)
        and piece.near(motions[event.actors[0]], event.peak, 10)
        for event in events
    )


def _landing(ball: ActorMotion, launch: Event, events: list[Event]) -> Iterator[Event]:
    """The first time that it comes down, unless it has hit something on the way."""
    take, beat = ball.take, ball.take.count(0.08)
    first = launch.peak + take.count(SHORTEST_FLIGHT_S)
    height = ball.actor.core[:, 2]
    before = (height - shift(height, -beat)) * take.rate / beat
    checked = (shift(before, beat) - before)[:-beat]
    dropping = before < -0.6 * ball.natural_speed
    ends = [
        f for f in find_peaks(checked, 0.6 * ball.natural_speed, beat) if f > launch.peak + beat
    ]
    if launch.kind != "launch" or not ends or ends[0] < first or not dropping[ends[0]]:
        return
    frame, place = ends[0], ball.actor.core[ends[0]]
    below = place - UP * (ball.actor.size - before[frame] / take.rate)
    if np.isfinite(take.solid.hits(place[None], below[None])[0]) and not any(
        event.kind == "collision"
        and ball.index in event.actors
        and launch.end < event.peak <= frame + beat
        for event in events
    ):
        end = min(frame + take.count(0.3), len(height) - 1)
        yield Event("land", frame - beat, end, frame, (ball.index,))


def _as_pass(
    ball: ActorMotion,
    launch: Event,
    launches: list[Event],
    players: list[ActorMotion],
    events: list[Event],
) -> Event:
    """A launch by one player is a pass if another plays the ball next, or brings it to heel."""
    if len(launch.actors) < 2:
        return launch
    take = ball.take
    following = next((each for each in launches if each.peak > launch.peak), None)
    stop = min(launch.peak + take.count(LONGEST_PASS_S), len(take.frames))
    span = slice(launch.peak + take.count(0.2), min(stop, following.peak if following else stop))
    touches = []
    for player in players:
        relative = length(flat(ball.velocity[span] - player.velocity[span]))
        held = (_reach(ball, player, span) < WITHIN_REACH) & (relative < 0.5 * player.natural_speed)
        if held.sum() >= take.count(0.25):
            touches.append((span.start + int(held.argmax()), player.index))
    if following and following.actors[1:] and following.peak < stop:
        touches.append((following.peak, following.actors[1]))
    if not touches:
        return launch
    frame, receiver = min(touches)
    felled = any(
        (e.kind, e.actors[0]) == ("fall", receiver) and abs(e.start - frame) < take.count(1)
        for e in events
    )
    if felled or receiver == launch.actors[1]:
        return launch
    actors = (*launch.actors, receiver)
    return Event("pass", launch.start, launch.end, launch.peak, actors, max(launch.strength, 0.8))


def holders(ball: ActorMotion, players: list[ActorMotion]) -> Array:
    """[frame]: the player nearest the ball, if it is within a stride or two, or else -1."""
    gaps = np.stack([ball.blur(np.minimum(_reach(ball, p, slice(None)), 9), 0.1) for p in players])
    indices = np.array([player.index for player in players])
    return np.where(gaps.min(axis=0) < 2 * WITHIN_REACH, indices[gaps.argmin(axis=0)], -1)
