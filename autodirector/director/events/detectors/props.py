"""Detects what happens to a ball or another prop: launch, pass, land, pick_up and kick."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ....maths.arrays import UP, Array, dot, flat, length, ramp, unit
from ....maths.filters import find_peaks, shift
from ....model.events import Event
from ....spatial.occlusion import distance_to_actor
from ...actors.motion import ActorMotion, BodyMotion, Debounce
from .collisions import follows_crash
from .context import DetectionContext, event_around
from .knocks import eases_both_ways

# A launch gains at least both of these speeds, and has full strength at this many times as much.
MIN_GAIN_GAIT, MIN_GAIN_M_PER_S, FULL_GAIN_RATIO = 1.0, 3.5, 1.5
LAUNCH_WINDOW_S, LAUNCHES_APART_S, LAUNCH_SLACK_FRAMES = 0.1, 0.35, 4
PLAYED_SPEED_RATIO, FIRED_SPEED_RATIO = 0.45, 1.15  # out over in: anything slower is a bounce
FLIES_ON_S, FLIES_ON_SHARE = 0.5, 0.2  # it keeps up this share of the least gain for this long
# With nobody by it, it is flung up or along, gets this far and keeps this share of its speed.
MIN_FLUNG_SINE, MIN_FLUNG_SIZES, COASTS_S, COASTING_SHARE = -0.5, 2, 0.3, 0.6
POWERED_RATIO = 1.2  # what goes on gaining speed as it climbs is under its own power
FIRED_FROM_SIZES = 1.5  # of the one who fires: a shot appears this near
DEBRIS_BEFORE_S, DEBRIS_AFTER_S = 0.3, 2  # a launch this near a crash is its debris
# Gaps to a player, in the player's sizes: to play the ball, to keep it, and to be its holder.
REACH_SIZES, KEPT_SIZES, HOLDER_SIZES, FAR_SIZES = 0.6, 1.3 * 0.6, 1.2, 9
KEPT_S, HOLDER_BLUR_S = 0.8, 0.1
MIN_FLIGHT_S, LANDING_WINDOW_S, LANDING_GAIT, LANDING_S = 0.5, 0.08, 0.6, 0.3
MIN_PASS_S, MAX_PASS_S, MIN_PASS_STRENGTH = 0.2, 6.0, 0.8
TRAPPED_GAIT, TRAPPED_S = 0.5, 0.25  # a receiver has it this slow beside them for this long
FELLED_S = 1  # one who falls this near its arrival was hit by it
# What a figure does to a prop is told from the prop's motion. Sizes here are the figure's.
TOUCH_SIZES = 0.12
STIRRING_M_PER_S, STIRRING = 0.08, Debounce(bridge_s=0.25, min_s=0.3)
REACHING_S, CARRIED_S = 0.5, 1  # before a prop is picked up, and after
# A carried prop is no larger than this, rises or sinks, and slips by this share of its travel.
MAX_PROP_SIZES, MIN_LIFT_SIZES, MAX_SLIP_SHARE = 1.5, 0.02, 0.4
KICK_GAIN_M_PER_S, KICK_WINDOW_S, KICKING = 2.0, 0.08, Debounce(bridge_s=0.25)
WIND_UP_S, MIN_FOOT_GAIT, FULL_KICK_GAIT = 0.3, 0.4, 2


def detect_flights(context: DetectionContext) -> list[Event]:
    """Launches, passes and landings, which are also kept as `context.flights`."""
    world, players = context.world, [motion for motion in context.motions if motion.actor.head]
    debris = -world.count(DEBRIS_BEFORE_S), world.count(DEBRIS_AFTER_S)
    for ball in (motion for motion in context.motions if motion.actor.is_prop):
        launches = [
            launch
            for launch in _launches(ball, players)
            if launch.actors[1:]
            or (
                _is_flung(launch, context)
                and not follows_crash(ball, launch.peak, context, *debris)
            )
        ]
        found = [_as_pass(launch, launches, players, context) for launch in launches]
        context.flights += found + [end for each in found for end in _landing(ball, each, context)]
    return context.flights


def _is_flung(launch: Event, context: DetectionContext) -> bool:
    """Whether it flies on by itself: no door that swings, thing that pops into place, or hop."""
    ball, world, frame = context.bodies[launch.actors[0]], context.world, launch.peak
    track = ball.actor.core[frame : frame + world.count(FLIES_ON_S) + 1]
    steps = np.diff(track[: world.count(COASTS_S) + 1], axis=0)
    ends = (e for e in context.of_kind("collision") if ball.index in e.actors)
    cut_short = len(track) <= world.count(FLIES_ON_S) or any(
        0 < event.peak - frame < len(track) for event in ends
    )
    coasts = length(flat(steps[-1])) >= COASTING_SHARE * length(flat(steps)).max()
    speeds = length(np.diff(track, axis=0))
    climbing = np.diff(track[:, 2])[-1] > 0
    powered = climbing and speeds[-1] > POWERED_RATIO * speeds[: len(steps) // 2 + 1].max()
    far = length(track - track[0]).max() > MIN_FLUNG_SIZES * ball.actor.size
    slides = eases_both_ways(length(flat(np.diff(track, axis=0))))  # from one key to the next
    hops = any(
        jump.actors[0] == ball.index and jump.start <= launch.end and launch.start <= jump.end
        for jump in context.of_kind("jump")
    )
    return bool(
        (cut_short or (coasts and far))
        and unit(steps.sum(axis=0))[2] > MIN_FLUNG_SINE
        and ball.is_continuous(launch.start, launch.end)
        and not (hops or powered or slides)
    )


def detect_shots_fired(context: DetectionContext) -> Iterator[Event]:
    """`launch`: a small thing appears by an actor, and is already flying away from it."""
    world, window = context.world, context.world.count(LAUNCH_WINDOW_S)
    firers = [body for body in context.bodies if not body.actor.is_prop]
    for event in context.of_kind("appear"):
        shot, ends = context.bodies[event.actors[0]], [event.peak, event.peak + window]
        if shot.actor.head or ends[1] >= len(world.frames) or not shot.is_continuous(*ends):
            continue
        least, found = max(MIN_GAIN_GAIT * shot.natural_speed, MIN_GAIN_M_PER_S), []
        for firer in firers:
            gaps, size = length(shot.actor.core[ends] - firer.actor.core[ends]), firer.actor.size
            leaves = (gaps[1] - gaps[0]) * world.rate / window > least
            leaves &= shot.speed[ends[1]] > firer.speed[ends[1]] and firer.actor.present[ends[0]]
            if leaves and shot.actor.size < size and gaps[0] < FIRED_FROM_SIZES * size:
                found.append((float(gaps[0]), firer.index))
        if found:
            launch = event_around("launch", shot, event.peak, LAUNCH_WINDOW_S)
            yield replace(launch, actors=(shot.index, min(found)[1]))


def without_ball_touches(context: DetectionContext) -> list[Event]:
    """A player who kicks or traps the ball has not collided with it."""
    in_play = {event.actors[0] for event in context.flights if event.kind == "pass"}
    slack = range(-LAUNCH_SLACK_FRAMES, LAUNCH_SLACK_FRAMES + 1)
    launched = {(frozenset(e.actors[:2]), e.peak + lag) for e in context.flights for lag in slack}

    def is_touch(event: Event) -> bool:
        others = [context.world.actors[actor] for actor in event.actors if actor not in in_play]
        played = len(others) < len(event.actors) and all(other.head for other in others)
        return played or (frozenset(event.actors), event.peak) in launched

    events = context.events
    return [e for e in events if e.kind != "collision" or e.is_known or not is_touch(e)]


def _launches(ball: ActorMotion, players: list[ActorMotion]) -> Iterator[Event]:
    """Sudden gains of speed, each with the player within reach if there is one."""
    actor, world = ball.actor, ball.world
    window, last = world.count(LAUNCH_WINDOW_S), len(world.frames) - 1
    before = (actor.core - shift(actor.core, -window)) * world.rate / window
    after = shift(before, window)
    # A ball that is struck back as fast as it came has gained all of that speed and more.
    gain = length(after) - dot(before, unit(after))
    seen = shift(actor.present, -window) & shift(actor.present, window)
    seen[:window] = seen[-window:] = False
    least = max(MIN_GAIN_GAIT * ball.natural_speed, MIN_GAIN_M_PER_S)
    for frame in find_peaks(gain * seen, least, world.count(LAUNCHES_APART_S)):
        in_reach = [each for each in players if _gap(ball, each, frame) < REACH_SIZES]
        player = min(in_reach, key=lambda each: float(_gap(ball, each, frame)), default=None)
        ratio = PLAYED_SPEED_RATIO if player else FIRED_SPEED_RATIO
        bounces = length(after[frame]) < ratio * length(before[frame])
        later = min(frame + world.count(FLIES_ON_S), last)
        gone = length(actor.core[later] - actor.core[frame])
        if bounces or gone < FLIES_ON_SHARE * least * (later - frame) / world.rate:
            continue
        soon = slice(frame, frame + world.count(KEPT_S))
        if player and _gap(ball, player, soon).max() < KEPT_SIZES:
            continue  # swung in a hand, or dribbled
        strength = float(ramp(gain[frame], 0, FULL_GAIN_RATIO * least))
        launch = event_around("launch", ball, frame, LAUNCH_WINDOW_S, strength)
        yield replace(launch, actors=(ball.index, player.index)) if player else launch


def _gap(ball: ActorMotion, player: ActorMotion, frames: int | slice) -> Array:
    """From the ball to the player's upright axis, in the player's sizes."""
    body, core = player.actor, ball.actor.core[frames]
    beside = length(flat(core - body.core[frames])) - ball.actor.size / 2
    above = np.maximum(core[..., 2] - body.high[frames, 2], body.low[frames, 2] - core[..., 2])
    gap = np.hypot(np.maximum(beside, 0), np.maximum(above, 0)) / body.size
    return np.where(body.present[frames], gap, np.inf)


def _landing(ball: ActorMotion, launch: Event, context: DetectionContext) -> Iterator[Event]:
    """The first time that it comes down on the set, unless it has hit something on the way."""
    world, window = ball.world, ball.world.count(LANDING_WINDOW_S)
    height, least = ball.actor.core[:, 2], LANDING_GAIT * ball.natural_speed
    climb = (height - shift(height, -window)) * world.rate / window
    checks = find_peaks((shift(climb, window) - climb)[:-window], least, window)
    frame = next((check for check in checks if check > launch.peak + window), -1)
    too_soon = frame < launch.peak + world.count(MIN_FLIGHT_S)
    if launch.kind != "launch" or too_soon or not climb[frame] < -least:
        return
    place = ball.actor.core[frame]
    below = place - UP * (ball.actor.size - climb[frame] / world.rate)
    if world.solid.cast(place[None], below[None]).blocked[0] and not any(
        ball.index in hit.actors and launch.end < hit.peak <= frame + window
        for hit in context.of_kind("collision")
    ):
        end = min(frame + world.count(LANDING_S), len(height) - 1)
        yield Event("land", frame - window, end, frame, (ball.index,))


def _as_pass(
    launch: Event, launches: list[Event], players: list[ActorMotion], context: DetectionContext
) -> Event:
    """A launch by one player becomes a pass if another plays the ball next, or traps it."""
    if len(launch.actors) < 2:
        return launch
    world, ball = context.world, context.motions[launch.actors[0]]
    following = next((each for each in launches if each.peak > launch.peak), None)
    stop = min(launch.peak + world.count(MAX_PASS_S), len(world.frames))
    until = min(stop, following.peak) if following else stop
    span = slice(launch.peak + world.count(MIN_PASS_S), until)
    touches = []
    for player in players:
        relative = length(flat(ball.velocity[span] - player.velocity[span]))
        held = _gap(ball, player, span) < REACH_SIZES
        held &= relative < TRAPPED_GAIT * player.natural_speed
        if held.sum() >= world.count(TRAPPED_S):
            touches.append((span.start + int(held.argmax()), player.index))
    if following and following.actors[1:] and following.peak < stop:
        touches.append((following.peak, following.actors[1]))
    if not touches:
        return launch
    frame, receiver = min(touches)
    falls = (fall for fall in context.of_kind("fall") if fall.actors[0] == receiver)
    felled = any(abs(fall.start - frame) < world.count(FELLED_S) for fall in falls)
    if felled or receiver == launch.actors[1]:
        return launch
    strength = max(launch.strength, MIN_PASS_STRENGTH)
    return replace(launch, kind="pass", actors=(*launch.actors, receiver), strength=strength)


def ball_holders(ball: ActorMotion, players: list[ActorMotion]) -> Array:
    """[frame]: the player nearest the ball, if it is within a stride or two, or else -1."""
    capped = [np.minimum(_gap(ball, player, slice(None)), FAR_SIZES) for player in players]
    gaps = np.stack([ball.blur(each, HOLDER_BLUR_S) for each in capped])
    indices = np.array([player.index for player in players])
    return np.where(gaps.min(axis=0) < HOLDER_SIZES, indices[gaps.argmin(axis=0)], -1)


def detect_pick_ups(prop: BodyMotion, context: DetectionContext) -> Iterator[Event]:
    if not (prop.actor.is_prop and (figures := context.bodies_with_limbs)):
        return
    world, speeds = prop.world, length(prop.derivative(prop.actor.core))
    holder, since = None, 0
    for move in STIRRING.spans(speeds > STIRRING_M_PER_S, world):
        if holder and _holds(holder, prop, np.arange(since, move.start + 1)):
            since = move.start
            continue
        holder, since = None, move.start
        if move.start >= world.count(STIRRING.bridge_s):
            frames = np.array(move[: world.count(CARRIED_S)])
            if holder := next((b for b in figures if _carries(b, prop, frames)), None):
                start, end = max(move.start - world.count(REACHING_S), 0), frames[len(frames) // 2]
                yield Event("pick_up", start, int(end), move.start, (holder.index, prop.index))


def detect_prop_kicks(prop: BodyMotion, context: DetectionContext) -> Iterator[Event]:
    if not (prop.actor.is_prop and (figures := context.bodies_with_limbs)):
        return
    world, speeds = prop.world, length(prop.derivative(prop.actor.core))
    window = world.count(KICK_WINDOW_S)
    gain = speeds[2 * window :] - speeds[: -2 * window]
    for burst in KICKING.spans(gain > KICK_GAIN_M_PER_S, world):
        peak = burst.start + window + int(gain[burst.start : burst.stop].argmax())
        frames = np.arange(max(peak - 2 * window, 0), peak + window)
        if kicker := next((body for body in figures if _kicks(body, prop, frames)), None):
            strength = float(ramp(gain[peak - window] / kicker.natural_speed, 0, FULL_KICK_GAIT))
            start = max(peak - world.count(WIND_UP_S), 0)
            yield Event("kick", start, peak + window, peak, (kicker.index, prop.index), strength)


def _touches(figure: BodyMotion, prop: BodyMotion, frames: Array, track: Array) -> Array:
    """[frame]: whether a hand or foot on this track is at the prop."""
    reach = TOUCH_SIZES * figure.actor.size
    near: Array = length(track - prop.actor.core[frames]) < reach + prop.actor.size
    near &= figure.actor.present[frames]
    if near.any():
        near &= distance_to_actor(prop.actor, frames, track, 2 * reach) < reach
    return near


def _carries(figure: BodyMotion, prop: BodyMotion, frames: Array) -> bool:
    """Whether the prop keeps to a hand and leaves the level that it lay on, so is not pushed."""
    limbs, size, track = figure.actor.limbs, figure.actor.size, prop.actor.core[frames]
    assert limbs
    if prop.actor.size > MAX_PROP_SIZES * size or np.ptp(track[:, 2]) < MIN_LIFT_SIZES * size:
        return False
    return any(
        np.ptp(length(hand - track)) < MAX_SLIP_SHARE * length(np.ptp(track, axis=0))
        and _touches(figure, prop, frames, hand).all()
        for hand in limbs.hands[frames].swapaxes(0, 1)
    )


def _holds(figure: BodyMotion, prop: BodyMotion, frames: Array) -> bool:
    """Whether a hand stays at the prop, so that moving it again is not picking it up."""
    assert figure.actor.limbs
    hands = figure.actor.limbs.hands[frames].swapaxes(0, 1)
    return any(_touches(figure, prop, frames, hand).all() for hand in hands)


def _kicks(figure: BodyMotion, prop: BodyMotion, frames: Array) -> bool:
    """Whether a fast foot touches the prop on these frames."""
    limbs, least = figure.actor.limbs, MIN_FOOT_GAIT * figure.natural_speed
    assert limbs
    return any(
        length(np.diff(foot, axis=0)).max() * figure.world.rate > least
        and _touches(figure, prop, frames, foot).any()
        for foot in limbs.feet[frames].swapaxes(0, 1)
    )
