"""Blocks a `translate` step: its destination, its route, and how many frames it takes."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ...maths.arrays import UP, Array, flat, length, rotate_z, unit, wrap_angle
from ...maths.filters import smooth
from ...maths.yaw import forward_of, yaw_of, yaw_to
from ...model.story import Target
from ..cast import IDLE
from ..contact_ik import reach_lost_to_height
from ..expand.steps import StoryStep
from ..floor import STEP_M
from ..routing import ObstacleDisc
from . import trajectory
from .state import BlockingState
from .timeline import RootMove, TargetSpan
from .trajectory import RouteSection, Stops

# Speeds and accelerations
STROLL_M_S, WALK_M_S, JOG_M_S, SPRINT_M_S = 0.6, 1.3, 2.2, 7.0
GLIDE_M_S, GLIDE_M_S2 = 2.0, 2.0  # with no gait: the default speed, and the least acceleration
ACCELERATION_BY_SPEED = (1.5, 3.5), (1.7, 3.5)  # on foot: m/s, and the m/s² at each
MAX_M_S2 = 6.0  # on foot
HURRY_STEP, HURRY_SHARE = 1.2, 0.8  # acceleration rises by this, until a sprint takes this share
TWO_STEPS_S, TWO_QUICK_STEPS_S = 0.75, 0.6  # the shortest walk, and the same when hurried
RUN_WARNING_M = 2.0  # a shorter walk becomes a run without a warning
# Arriving
TALKING_M = 1.2  # how far short of another actor a walk stops
MARGIN_M = 0.2  # left between a walker and what it walks up to
SHUFFLE_M = 0.8  # a shorter distance is stepped without turning
NEAR_ENOUGH_M, NEAR_ENOUGH_RAD = 0.04, 0.12
TRUNK_SHARE = 0.45  # of a tree's width, at the ground
# Lining up for a blow
LEAN_M, TWIST_RAD = 0.16, 0.3  # a striker who is no further off leans, and takes no step
LUNGE_M, CROUCH_M = 0.35, 0.05  # how far the striker's head advances, and the target's drops
GUARD_M = 0.27  # how far in front of its root a body blocks
MIN_AIMED_REACH_M = 0.3
# The route
MAX_JOIN_RAD = math.radians(100)  # at a sharper corner it stops; into a leap, at a third of this
MAX_DETOURS, DETOUR_GROWTH_M = 4, 0.3
CORNER_M, CORNER_LENGTHS = 0.35, 0.6  # the rounding on foot, and else in the prop's lengths
WHEELBASE_SHARE = 0.62  # of a prop's length
GROUNDED_M = 0.05
STAIR_BLUR_S = 0.1


def block_translate(
    state: BlockingState, step: StoryStep, first: int, last: int | None, continues: bool
) -> RootMove | None:
    """Add the move to its role's timeline, detouring round others. None if it is already there.

    `continues` says that another move follows with no stop.
    """
    cast, timeline, args = state.cast, state.timelines[step.actor], step.arguments
    start, yaw = _release_at_start(state, step, first)
    goal, facing = _destination(state, step, start, yaw, first)
    gait, flies = args.get("gait"), "arc" in args
    gap = float(length(goal - start))
    slack, twist = NEAR_ENOUGH_M, NEAR_ENOUGH_RAD
    if step.line_up and args["to"] in tuple(cast.performers):
        slack, twist = LEAN_M * cast.performers[step.actor].scale, TWIST_RAD
    turns = facing is not None and abs(wrap_angle(np.array(facing - yaw))) > twist
    if gap < slack and not (turns or flies or "via" in args):
        return None
    shuffles = bool(gait) and gap < SHUFFLE_M and "via" not in args
    steers = args["steer"] and not shuffles
    waypoints = [start, *(state.point(each, first) for each in args.get("via", ())), goal]
    before = _sections_to_join(state, step, first, waypoints[1] - start) if steers else ()
    shape = cast.props.get(step.actor)
    size = float(shape.size[1]) if shape else 1.0
    speed = args.get("speed", WALK_M_S if gait else GLIDE_M_S)
    accel = float(np.interp(speed, *ACCELERATION_BY_SPEED)) if gait else max(GLIDE_M_S2, speed / 2)
    airborne = _is_airborne(state, start, goal)
    section = RouteSection(
        line=np.array([start, goal]),
        frames=1,
        gait=gait,
        easing=args.get("easing", "linear" if flies else "smooth"),
        accel=MAX_M_S2 if shuffles and step.line_up else accel,  # a fighter steps in quickly
        steers=steers,
        yaw=yaw,
        facing=None if facing is None else facing - timeline.spin_yaw,
        shuffles=shuffles,
        flies=flies,
        wheelbase=WHEELBASE_SHARE * size if shape and steers and not (flies or airborne) else 0.0,
    )
    discs: list[ObstacleDisc] = []
    ignored = {args["to"]} if step.line_up and isinstance(args["to"], str) else set()
    allowed, stops = None if last is None else last - first, (not before, not continues)
    while True:
        warned = len(state.warnings)
        if flies:
            line = trajectory.ballistic_arc(start, goal, args["arc"])
        else:
            rolls = bool(before) or bool(shape and shape.on_wheels and steers)
            lead = forward_of(yaw) * size if rolls else None
            line = _plan_line(state, step, waypoints, discs, lead, size)
        timed, delay = _fit_to_time(state, step, replace(section, line=line), allowed, stops)
        begins, sections = first + delay, (timed,) if delay else (*before, timed)
        root, yaws, pitch = trajectory.sample_trajectory(sections, cast.fps)
        own, collision = root[-timed.frames - 1 :], None
        if gait and not shuffles:
            collision = state.first_collision(step.actor, begins, own, ignored)
        if collision is None or len(discs) == MAX_DETOURS:
            break
        del state.warnings[warned:]
        # Rounding a corner, or being under way, can take the line back into the same disc.
        again = sum((disc.x, disc.y) == (collision[1].x, collision[1].y) for disc in discs)
        discs.append(replace(collision[1], radius=collision[1].radius + DETOUR_GROWTH_M * again))
    if collision:
        state.warn(step, f"'{step.actor}' finds no way round '{collision[0]}'. Add a 'via'.")
    if len(sections) > 1:
        timeline.moves.pop()
    on_foot = any(each.gait for each in sections)
    end = begins + timed.frames
    if on_foot:
        root[1:-1, 2] = _smooth_stairs(root[:, 2], sections, cast.fps)[1:-1]
    move = RootMove(end - len(root) + 1, root, yaws, pitch, sections, on_foot, not on_foot)
    timeline.moves.append(move)
    return move


def _is_airborne(state: BlockingState, start: Array, end: Array) -> bool:
    """Whether either end is off the ground."""
    ends = np.array([start, end])
    return bool(np.abs(state.cast.floor.under(ends) - ends[:, 2]).max() > GROUNDED_M)


def _smooth_stairs(z: Array, sections: tuple[RouteSection, ...], fps: float) -> Array:
    """Root heights [frame] with each stair blurred into a slope, except near a flight."""
    flying = np.r_[False, np.repeat([j.flies for j in sections], [j.frames for j in sections])]
    grounded = 1 - np.minimum(1, 3 * smooth(flying, STAIR_BLUR_S * fps))
    result: Array = z + grounded * (smooth(z, STAIR_BLUR_S * fps) - z)
    return result


def _release_at_start(state: BlockingState, step: StoryStep, frame: int) -> tuple[Array, float]:
    """The position and yaw that the move starts from. A carried prop leaves the hand there."""
    timeline = state.timelines[step.actor]
    start, yaw = timeline.at(frame)
    if timeline.carries and (carry := timeline.carries[-1]).last is None:
        timeline.carries[-1] = TargetSpan(carry.first, frame, carry.of, carry.limb)
        holder, performer = state.timelines[str(carry.of)], state.cast.performers[str(carry.of)]
        root, yaw = holder.at(frame)
        strip = next((s for s in reversed(holder.strips) if s.first <= frame <= s.last), None)
        clip = performer.clips[strip.label if strip and strip.label else IDLE]
        row = min(round((frame - strip.first) * strip.rate) if strip else 0, len(clip) - 1)
        hand = performer.tip(carry.limb, *performer.pose(clip, row))
        half = state.cast.props[step.actor].size[2] / 2
        start = root + rotate_z(hand[0], np.array(yaw)) - UP * half
    return start, yaw


def _destination(
    state: BlockingState, step: StoryStep, start: Array, yaw: float, frame: int
) -> tuple[Array, float | None]:
    """The position [3] to stop at, and the yaw to end with, if there is one."""
    cast, args = state.cast, step.arguments
    target = args["to"]
    goal = state.point(target, frame)
    if state.is_role(target):  # the target may have moved by the time of arrival
        later = length(goal - start) / args.get("speed", WALK_M_S)
        goal = state.point(target, frame + int(later * cast.fps) * (step.line_up is None))
    towards = yaw_to(start, goal, yaw)
    if step.line_up:
        return _line_up(state, step, step.line_up, goal, towards, frame)
    facing, short = None, args.get("distance", 0.0)
    if state.is_role(target) and "arc" not in args:
        room = cast.radius(step.actor) + cast.radius(target) + MARGIN_M
        short, facing = args.get("distance", max(room, TALKING_M)), towards
        facing = facing if "gait" in args else None
    elif "gait" in args and (edge := _block_extent(state, target, start)):
        short, facing = args.get("distance", edge + cast.radius(step.actor) + MARGIN_M), towards
    elif "gait" in args:
        facing = state.yaw(target, frame)
    if short:
        goal[2] = goal[2] if state.is_role(target) else start[2]
        last = state.point(args["via"][-1], frame) if args.get("via") else start
        goal = goal - unit(flat(goal - last)) * short
    if "facing" in args:
        facing = state.facing(goal, args["facing"], frame, towards)
    return goal, facing


def _block_extent(state: BlockingState, target: Target, start: Array) -> float:
    """Metres from a block's centre to its side towards `start`; 0 if it can be walked on."""
    if not isinstance(target, str) or (block := state.cast.blocks.get(target)) is None:
        return 0.0
    kind = state.story.set.blocks[target].shape
    if kind == "ramp" or block.size[2] <= STEP_M:
        return 0.0
    centre, yaw = state.starts.point(target), state.starts.yaw(target) or 0.0
    local = rotate_z(flat(start - centre), -np.array(yaw))
    reach = float((block.size[:2] / 2 / np.maximum(np.abs(unit(local)[:2]), 1e-6)).min())
    return reach * (TRUNK_SHARE if kind == "tree" else 1)


def _line_up(
    state: BlockingState, step: StoryStep, blow: StoryStep, goal: Array, towards: float, frame: int
) -> tuple[Array, float]:
    """The position and yaw from which the limb of the step `blow` reaches the target."""
    cast, target, label = state.cast, step.arguments["to"], blow.arguments["clip"]
    performer = cast.performers[blow.actor]
    limb = performer.limb(label)
    contact = flat(performer.contact(label, limb))
    if limb == "hips":
        seat = state.yaw(target, frame)
        yaw = towards + math.pi if seat is None else seat
        stand = goal - rotate_z(contact, np.array(yaw))
        stand[2] = cast.floor.top(*stand[:2].tolist())
        return stand, yaw
    depth = cast.radius(target) if target in tuple(cast.props) else 0.0
    min_reach = 0.0
    if isinstance(target, str) and (other := cast.performers.get(target)):
        # Better a blow that falls short than two large heads in one place.
        min_reach = performer.head_radius + other.head_radius + LUNGE_M * performer.scale
        clip, part = other.clips[IDLE], blow.arguments["part"]
        centre, depth = other.part(part, *other.pose(clip, 0))
        if part == "arms":  # which are raised by then
            depth += GUARD_M * other.scale
        else:
            height = float(centre[0, 2]) - CROUCH_M * other.scale
            depth -= reach_lost_to_height(performer, label, limb, height)
    reach = max(float(length(contact)) + depth, min_reach)
    # It faces a little off the line to the target, so that the limb is on that line.
    offset = float(wrap_angle(yaw_of(contact))) * (reach > MIN_AIMED_REACH_M)
    return goal - forward_of(towards) * reach, towards - offset


def _sections_to_join(
    state: BlockingState, step: StoryStep, first: int, direction: Array
) -> tuple[RouteSection, ...]:
    """The sections of the last move, if this one follows it with no stop; else none."""
    moves = state.timelines[step.actor].moves
    if not (moves and moves[-1].last == first and (sections := moves[-1].sections)):
        return ()
    if not sections[-1].steers or sections[-1].facing is not None:
        return ()
    bend = abs(wrap_angle(yaw_of(direction) - sections[-1].headings[-1]))
    return sections if bend < MAX_JOIN_RAD / (3 if "arc" in step.arguments else 1) else ()


def _plan_line(
    state: BlockingState,
    step: StoryStep,
    waypoints: list[Array],
    discs: list[ObstacleDisc],
    lead: Array | None,
    size: float,
) -> Array:
    """The route [point, 3] through the waypoints, with rounded corners, laid on the ground.

    `lead` is the direction in which it must set off, because it is moving already or has wheels.
    """
    cast, on_foot = state.cast, "gait" in step.arguments
    corners = [waypoints[0]]
    for point in waypoints[1:]:
        route = None
        if on_foot and length(point - corners[-1]) >= SHUFFLE_M:
            route = cast.router.find(corners[-1], point, discs)
            if route is None and not discs:
                state.warn(step, f"'{step.actor}' finds no way there, and goes straight through.")
        corners += [point] if route is None else list(route[1:])
    if lead is not None and unit(lead) @ unit(flat(corners[1] - corners[0])) < 0.999:
        share = min(1.0, float(length(corners[1] - corners[0])) / (3 * size))
        corners.insert(1, corners[0] + lead * share)
    line = trajectory.round_corners(
        np.array(corners), CORNER_M if on_foot else CORNER_LENGTHS * size
    )
    if not on_foot and _is_airborne(state, waypoints[0], waypoints[-1]):
        return line
    draped = cast.floor.draped(line)
    return draped if on_foot or abs(draped[-1, 2] - line[-1, 2]) < GROUNDED_M else line


def _fit_to_time(
    state: BlockingState, step: StoryStep, section: RouteSection, allowed: int | None, stops: Stops
) -> tuple[RouteSection, int]:
    """The section with its frame count and gait, and how many `allowed` frames it waits first."""
    cast, args = state.cast, step.arguments
    speed = args.get("speed", WALK_M_S if section.gait else GLIDE_M_S)
    seconds = section.seconds_at(speed, section.accel, stops)
    if section.flies and args["arc"] and "speed" not in args:
        seconds = trajectory.flight_seconds(args["arc"])
    if section.gait and all(stops):
        seconds = max(seconds, TWO_STEPS_S)
    frames = cast.frames_in(seconds) if allowed is None else max(1, allowed)
    if section.gait is None or allowed is None:
        return replace(section, frames=frames), 0
    size = max(1.0, cast.performers[step.actor].scale)
    sprint_s = section.seconds_at(SPRINT_M_S * size, MAX_M_S2, stops)
    fastest = max(sprint_s, TWO_QUICK_STEPS_S * all(stops))
    slowest = cast.frames_in(max(seconds, section.seconds_at(STROLL_M_S, section.accel, stops)))
    if frames > slowest:  # with too much time it sets off later, and does not creep
        return replace(section, frames=cast.frames_in(seconds)), allowed - cast.frames_in(seconds)
    frames, gait, accel = max(frames, cast.frames_in(fastest)), section.gait, section.accel
    spare_s = HURRY_SHARE * frames / cast.fps
    while accel < MAX_M_S2 and section.seconds_at(SPRINT_M_S, accel, stops) > spare_s:
        accel *= HURRY_STEP
    if gait == "walk" and frames < cast.frames_in(section.seconds_at(JOG_M_S * size, accel, stops)):
        gait = "run" if "run" in cast.performers[step.actor].clips else gait
        if section.distance > RUN_WARNING_M:
            state.warn(step, f"'{step.actor}' has to run, to go {section.distance:.1f} m in time.")
    return replace(section, frames=frames, gait=gait, accel=accel), 0
