"""Blocks a `translate` step: where it ends, by which way, and how long it takes."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ...animation.kinematics import forward_kinematics
from ...maths.arrays import UP, Array, flat, length, rotate_z, unit, wrap_angle
from ...maths.filters import smooth
from ...maths.yaw import forward_of, yaw_of, yaw_to
from ...model.story import Target
from ..contact_ik import reach_lost_to_height
from ..expand.steps import StoryStep
from ..floor import STEP_M, ObstacleDisc
from .state import BlockingState
from .timeline import RootMove, TargetSpan
from .trajectory import (
    RouteSection,
    ballistic_arc,
    flight_seconds,
    round_corners,
    sample_trajectory,
)

WALK_M_S, JOG_M_S, SPRINT_M_S, STROLL_M_S = 1.3, 2.2, 7.0, 0.6
GLIDE_M_S = 2.0
MAX_GAIN = 6.0  # m/s², on foot
TALKING_M = 1.2  # how far short of another actor a walk stops
SHUFFLE_M = 0.8  # a shorter way is stepped without turning to it
NEAR_ENOUGH_M, NEAR_ENOUGH_RADIANS = 0.04, 0.12
LEAN_M, TWIST_RADIANS = 0.16, 0.3  # a striker who is no further off the mark leans instead
LUNGE_M, CROUCH_M = 0.35, 0.05
GUARD_M = 0.27  # how far in front of its root a body blocks
SHARPEST_JOIN = math.radians(100)
DETOURS = 4
TRUNK = 0.45  # the share of a tree's width that is taken up at the ground


@dataclass(frozen=True)
class BookedTravel:
    first: int
    last: int
    gait: str | None
    shuffles: bool = False
    joins: bool = False  # the journey before it, with no stop


def block_translate(
    plot: BlockingState, step: StoryStep, first: int, last: int | None, flows: bool
) -> BookedTravel | None:
    """Books the move. `flows` says that another follows with no stop. None if it is there."""
    company, track, given = plot.company, plot.tracks[step.actor], step.arguments
    start, yaw = _let_go(plot, step, first)
    goal, facing = _destination(plot, step, start, yaw, first)
    gait, flies = given.get("gait"), "arc" in given
    gap = float(length(goal - start))
    slack, twist = NEAR_ENOUGH_M, NEAR_ENOUGH_RADIANS
    if step.line_up and given["to"] in tuple(company.players):
        slack, twist = LEAN_M * company.players[step.actor].scale, TWIST_RADIANS
    turns = facing is not None and abs(wrap_angle(np.array(facing - yaw))) > twist
    if gap < slack and not (turns or flies or "via" in given):
        return None
    shuffles = bool(gait) and gap < SHUFFLE_M and "via" not in given
    steers = given["steer"] and not shuffles
    waypoints = [start, *(plot.point(each, first) for each in given.get("via", ())), goal]
    before = _chain_before(plot, step, first, waypoints[1] - start) if steers else ()
    thing = company.things.get(step.actor)
    size = float(thing.size[1]) if thing else 1.0
    speed = given.get("speed", WALK_M_S if gait else GLIDE_M_S)
    aloft = _aloft(plot, start, goal)
    journey = RouteSection(
        line=np.array([start, goal]),
        frames=1,
        gait=gait,
        easing=given.get("easing", "linear" if flies else "smooth"),
        gain=float(np.interp(speed, (1.5, 3.5), (1.7, 3.5))) if gait else max(2.0, speed / 2),
        steers=steers,
        yaw=yaw,
        facing=None if facing is None else facing - track.spun,
        flies=flies,
        wheelbase=0.62 * size if thing and steers and not (flies or aloft) else 0.0,
    )
    if shuffles and step.line_up:  # a fighter darts in
        journey = replace(journey, gain=MAX_GAIN)
    discs: list[ObstacleDisc] = []
    spared = {given["to"]} if step.line_up and isinstance(given["to"], str) else set()
    while True:
        said = len(plot.warnings)
        if flies:
            line = ballistic_arc(start, goal, given["arc"])
        else:
            rolls = bool(before) or bool(thing and thing.on_wheels and steers)
            line = _line(
                plot, step, waypoints, discs, forward_of(yaw) * size if rolls else None, size
            )
        timed, begins = _timed(plot, step, replace(journey, line=line), first, last, before, flows)
        chain = (*before, timed) if begins == first else (timed,)
        root, yaws, pitch = sample_trajectory(chain, company.fps)
        own = root[-timed.frames - 1 :]
        clash = plot.clash(step.actor, begins, own, spared) if gait and not shuffles else None
        if clash is None or len(discs) == DETOURS:
            break
        del plot.warnings[said:]
        # Rounding a corner, or being under way, can take the line back into the same disc.
        again = sum((disc.x, disc.y) == (clash[1].x, clash[1].y) for disc in discs)
        discs.append(replace(clash[1], radius=clash[1].radius + 0.3 * again))
    if clash:
        plot.warn(step, f"'{step.actor}' finds no way round '{clash[0]}'. Add a 'via'.")
    if len(chain) > 1:
        track.moves.pop()
    on_foot = any(each.gait for each in chain)
    end = begins + timed.frames
    if on_foot:
        root[1:-1, 2] = _eased_stairs(root[:, 2], chain, company.fps)[1:-1]
    track.moves.append(
        RootMove(end - len(root) + 1, root, yaws, pitch, chain, on_foot, not on_foot)
    )
    return BookedTravel(begins, end, timed.gait, shuffles, len(chain) > 1)


def _aloft(plot: BlockingState, start: Array, end: Array) -> bool:
    ends = np.array([start, end])
    return bool(np.abs(plot.company.floor.under(ends) - ends[:, 2]).max() > 0.05)


def _eased_stairs(z: Array, chain: tuple[RouteSection, ...], fps: float) -> Array:
    flying = np.r_[False, np.repeat([j.flies for j in chain], [j.frames for j in chain])]
    grounded = 1 - np.minimum(1, 3 * smooth(flying, 0.1 * fps))
    result: Array = z + grounded * (smooth(z, 0.1 * fps) - z)
    return result


def _let_go(plot: BlockingState, step: StoryStep, frame: int) -> tuple[Array, float]:
    """Where it sets off from. A prop that is being carried leaves the hand."""
    track = plot.tracks[step.actor]
    start, yaw = track.at(frame)
    if track.carries and (carry := track.carries[-1]).last is None:
        track.carries[-1] = TargetSpan(carry.first, frame, carry.of, carry.limb)
        holder, player = plot.tracks[str(carry.of)], plot.company.players[str(carry.of)]
        root, yaw = holder.at(frame)
        stint = next((s for s in reversed(holder.stints) if s.first <= frame <= s.last), None)
        clip = player.clips[stint.label if stint and stint.label else "idle"]
        row = min(round((frame - stint.first) * stint.rate) if stint else 0, len(clip) - 1)
        rows = slice(row, row + 1)
        hand = player.tip(
            carry.limb, *forward_kinematics(player.skeleton, clip.hips[rows], clip.rotations[rows])
        )
        half = plot.company.things[step.actor].size[2] / 2
        start = root + rotate_z(hand[0], np.array(yaw)) - UP * half
    return start, yaw


def _destination(
    plot: BlockingState, step: StoryStep, start: Array, yaw: float, frame: int
) -> tuple[Array, float | None]:
    company, given = plot.company, step.arguments
    target = given["to"]
    goal = plot.point(target, frame)
    if plot.is_role(target):  # who may have gone on by the time that we are there
        later = length(goal - start) / given.get("speed", WALK_M_S)
        goal = plot.point(target, frame + int(later * company.fps) * (step.line_up is None))
    towards = yaw_to(start, goal, yaw)
    if step.line_up:
        return _in_reach(plot, step, step.line_up, goal, towards, frame)
    facing, short = None, given.get("distance", 0.0)
    if plot.is_role(target) and "arc" not in given:
        room = company.radius(step.actor) + company.radius(target) + 0.2
        short, facing = given.get("distance", max(room, TALKING_M)), towards
        facing = facing if "gait" in given else None
    elif "gait" in given and (edge := _edge(plot, target, start)):
        short, facing = given.get("distance", edge + company.radius(step.actor) + 0.2), towards
    elif "gait" in given:
        facing = plot.yaw(target, frame)
    if short:
        goal[2] = goal[2] if plot.is_role(target) else start[2]
        last = plot.point(given["via"][-1], frame) if given.get("via") else start
        goal = goal - unit(flat(goal - last)) * short
    if "facing" in given:
        facing = plot.facing(goal, given["facing"], frame, towards)
    return goal, facing


def _edge(plot: BlockingState, target: Target, start: Array) -> float:
    """How far a block reaches towards `start`. One that can be walked on to has no edge."""
    if not isinstance(target, str) or (block := plot.company.blocks.get(target)) is None:
        return 0.0
    shape = plot.story.set.blocks[target].shape
    if shape == "ramp" or block.size[2] <= STEP_M:
        return 0.0
    way = rotate_z(flat(start - plot.marks.point(target)), -np.array(plot.marks.yaw(target) or 0.0))
    reach = float((block.size[:2] / 2 / np.maximum(np.abs(unit(way)[:2]), 1e-6)).min())
    return reach * (TRUNK if shape == "tree" else 1)


def _in_reach(
    plot: BlockingState, step: StoryStep, blow: StoryStep, goal: Array, towards: float, frame: int
) -> tuple[Array, float]:
    """The place and yaw from which that step's limb makes its contact with the target."""
    company, target, label = plot.company, step.arguments["to"], blow.arguments["clip"]
    player = company.players[blow.actor]
    limb = player.limb(label)
    contact = flat(player.contact(label, limb))
    if limb == "hips":
        seat = plot.yaw(target, frame)
        yaw = towards + math.pi if seat is None else seat
        mark = goal - rotate_z(contact, np.array(yaw))
        mark[2] = company.floor.top(*mark[:2].tolist())
        return mark, yaw
    skin = company.radius(target) if target in tuple(company.things) else 0.0
    least = 0.0
    if isinstance(target, str) and (other := company.players.get(target)):
        # Better a blow that falls short than two large heads in one place.
        least = player.head_radius + other.head_radius + LUNGE_M * player.scale
        clip, part = other.clips["idle"], blow.arguments["part"]
        middle, skin = other.part(
            part, *forward_kinematics(other.skeleton, clip.hips[:1], clip.rotations[:1])
        )
        if part == "arms":  # which are raised by then
            skin += GUARD_M * other.scale
        else:
            skin -= reach_lost_to_height(
                player, label, limb, float(middle[0, 2]) - CROUCH_M * other.scale
            )
    reach = max(float(length(contact)) + skin, least)
    # It faces a little off the line, so that the limb, and not its nose, is on it.
    return goal - forward_of(towards) * reach, towards - float(wrap_angle(yaw_of(contact))) * (
        reach > 0.3
    )


def _chain_before(
    plot: BlockingState, step: StoryStep, first: int, way: Array
) -> tuple[RouteSection, ...]:
    moves = plot.tracks[step.actor].moves
    if not (moves and moves[-1].last == first and (chain := moves[-1].chain)):
        return ()
    if not chain[-1].steers or chain[-1].facing is not None:
        return ()
    bend = abs(wrap_angle(yaw_of(way) - chain[-1].headings[-1]))
    return chain if bend < SHARPEST_JOIN / (3 if "arc" in step.arguments else 1) else ()


def _line(
    plot: BlockingState,
    step: StoryStep,
    waypoints: list[Array],
    discs: list[ObstacleDisc],
    lead: Array | None,
    size: float,
) -> Array:
    """`lead` is the way that it must set off, as it is under way or on wheels."""
    company, on_foot = plot.company, "gait" in step.arguments
    corners = [waypoints[0]]
    for point in waypoints[1:]:
        way = None
        if on_foot and length(point - corners[-1]) >= SHUFFLE_M:
            way = company.find_way(corners[-1], point, discs)
            if way is None and not discs:
                plot.warn(step, f"'{step.actor}' finds no way there, and goes straight through.")
        corners += [point] if way is None else list(way[1:])
    if lead is not None and unit(lead) @ unit(flat(corners[1] - corners[0])) < 0.999:
        share = min(1.0, float(length(corners[1] - corners[0])) / (3 * size))
        corners.insert(1, corners[0] + lead * share)
    line = round_corners(np.array(corners), 0.35 if on_foot else 0.6 * size)
    if not on_foot and _aloft(plot, waypoints[0], waypoints[-1]):
        return line
    draped = company.floor.draped(line)
    return draped if on_foot or abs(draped[-1, 2] - line[-1, 2]) < 0.05 else line


def _timed(
    plot: BlockingState,
    step: StoryStep,
    journey: RouteSection,
    first: int,
    last: int | None,
    before: tuple[RouteSection, ...],
    flows: bool,
) -> tuple[RouteSection, int]:
    """With its length in frames, and the frame on which it sets off."""
    company, given, stops = plot.company, step.arguments, (not before, not flows)
    speed = given.get("speed", WALK_M_S if journey.gait else GLIDE_M_S)
    seconds = journey.seconds_at(speed, journey.gain, stops)
    if journey.flies and given["arc"] and "speed" not in given:
        seconds = flight_seconds(given["arc"])
    if journey.gait and all(stops):
        seconds = max(seconds, 0.75)  # two steps
    frames = company.count(seconds) if last is None else max(1, last - first)
    if journey.gait is None or last is None:
        return replace(journey, frames=frames), first
    size = max(1.0, company.players[step.actor].scale)
    fastest = max(journey.seconds_at(SPRINT_M_S * size, MAX_GAIN, stops), 0.6 * all(stops))
    slowest = company.count(max(seconds, journey.seconds_at(STROLL_M_S, journey.gain, stops)))
    if frames > slowest:  # it waits, and does not creep
        return replace(journey, frames=company.count(seconds)), last - company.count(seconds)
    frames, gait, gain = max(frames, company.count(fastest)), journey.gait, journey.gain
    while (
        gain < MAX_GAIN and journey.seconds_at(SPRINT_M_S, gain, stops) > 0.8 * frames / company.fps
    ):
        gain *= 1.2
    if gait == "walk" and frames < company.count(journey.seconds_at(JOG_M_S * size, gain, stops)):
        gait = "run" if "run" in company.players[step.actor].clips else gait
        if journey.distance > 2:
            plot.warn(step, f"'{step.actor}' has to run, to go {journey.distance:.1f} m in time.")
    return replace(journey, frames=frames, gait=gait, gain=gain), first
