"""Turns a group of parts into an `Actor`: its kind, its posed bounds, its head and its facing."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...animation.rig.anatomy import LIMB_ROLES, Anatomy, RestBody, read_anatomy
from ...maths.arrays import UP, Array, bearing, dot, flat, length, unit
from ...maths.boxes import axis_scales
from ...maths.filters import derivative, smooth
from ...model.actor import Actor, Head, Limbs
from ...model.geometry import MakeRayCaster
from .parts import ActorParts

FACING_SMOOTH_S, VELOCITY_SMOOTH_S = 0.12, 0.15
HIDDEN_SCALE = 0.05  # scaling to nothing is a way to hide
HIPS_IN_FACING, FACING_IN_GAZE = 0.5, 0.2  # weights, against 1 for the shoulders and for the head
# It steers, or is rigged backwards, if it goes the way that it faces by this mean cosine.
STEERS_COS, BACKWARDS_COS, STEERING_SIZES_PER_S, MOVING_SIZES_PER_S = 0.7, -0.5, 0.2, 0.3
UPRIGHT_COS, UPRIGHT_SHARE = 0.8, 0.75  # it tilts less than this on that share of the frames
# A pawn stands in for a person: slim but not flat, and travelling, or else stirring and this tall.
PAWN_M, PAWN_SLIMNESS, PAWN_MIN_WIDTH_SIZES, PAWN_HEAD_RADII = (1.5, 2.1), 1.8, 0.1, 14
MIN_PAWN_M = 0.7  # anything smaller is a bottle or a chess piece
FALLING_M_PER_S2, THROWN_SHARE = 3, 0.4  # it is thrown if it falls for that share of its travel
# A vehicle is longer than it is wide, or else large and keeps to the level: a ball climbs too.
VEHICLE_LENGTH_RATIO, VEHICLE_M, VEHICLE_MAX_SLOPE = 1.2, 0.9, 0.15
PAWN_MAX_FLEX = 0.2  # of its height: how far its pieces move about each other
PAWN_MAX_CLIMB = 3  # heights: what rises further, and more than it travels, is a rocket
# Its course spreads over this angle, and its nose keeps to the course within this share of that.
MIN_BEND_RAD, MAX_SLIP_SHARE, MIN_STEERED_SIZES = np.radians(6), 0.75, 3
# Wheels: this many parts turn this far, about an axis that is level and across its way.
MIN_WHEELS, MIN_WHEEL_RAD, AXLE_COS = 2, np.pi, 0.8
TOP_PARTS = 2  # a root, and the rig or the body under it


def measure_actor(
    name: str, body: ActorParts, shown: Array, fps: float, make_caster: MakeRayCaster
) -> Actor:
    """`shown` [frame] says when it renders."""
    hull, low, high = body.hull(make_caster)
    extents = (high - low).max(axis=1)
    present = shown & (extents > HIDDEN_SCALE * extents[body.past].max())
    if present.any() and not present.all() and not body.live:
        # While hidden it waits where it is seen next, so that appearing is not taken for a move.
        body.rows = rows = next_present_frames(present)
        hull, low, high = replace(hull, poses=hull.poses[rows]), low[rows], high[rows]
    rest = _at_rest(body)
    centre, size = (low + high) / 2, max(float(np.ptp(rest.skin, axis=0).max()), 1e-3)
    actor = Actor(name, "prop", 1.0, size, hull, present, low, high, centre, np.zeros(len(low)))
    track = smooth(centre[body.past], VELOCITY_SMOOTH_S * fps, keep_slope=True)
    velocity = flat(derivative(track, fps))
    if anatomy := read_anatomy(rest):
        return _as_character(actor, body, anatomy, velocity, fps)
    return _as_rigid(actor, rest.forward, velocity, body, fps)


def _at_rest(body: ActorParts) -> RestBody:
    """The rest pose, with what the objects' transforms say of its handedness and its up."""
    rests = np.array([part.rest[:3, :3] for part in body.parts])
    mirrored = bool(np.sign(np.linalg.det(rests)).mean() < 0)
    ups = tuple(unit(rests[:TOP_PARTS, :, 2]))
    return replace(body.at_rest(), mirrored=mirrored, own_ups=ups)


def next_present_frames(present: Array) -> Array:
    """[frame]: the next frame on which it is present, or else the last one."""
    seen = np.flatnonzero(present)
    rows: Array = seen[np.minimum(np.searchsorted(seen, np.arange(len(present))), len(seen) - 1)]
    return rows


def _as_character(
    actor: Actor, body: ActorParts, anatomy: Anatomy, velocity: Array, fps: float
) -> Actor:
    """A figure or a creature, with its head, facing and limbs carried by its parts."""
    parts, rest = anatomy.parts, anatomy.points

    def track(role: str, part: str | None = None) -> Array:
        return body.carry(parts[part or role], rest[role])

    def forward(role: str) -> Array:
        return flat(unit(body.carry(parts[role], rest[role] + anatomy.forward) - track(role)))

    facing, gaze, limbs = forward("hips"), forward("head"), None
    if anatomy.upright and all(role in parts for role in LIMB_ROLES):
        left, right, *ends = (track(role) for role in LIMB_ROLES)
        limbs = Limbs((left + right) / 2, np.stack(ends[:2], axis=1), np.stack(ends[2:], axis=1))
        # A scale that is keyed through zero swaps the shoulders.
        arm = parts["left shoulder"]
        swapped = np.linalg.det(body.poses(arm)) * np.linalg.det(body.parts[arm].rest) < 0
        across = np.where(swapped[:, None], right - left, left - right)
        facing = HIPS_IN_FACING * facing + np.cross(unit(across), UP)
    backwards = _facing_travel_cosine(facing, velocity, actor.size) < BACKWARDS_COS
    if backwards and not anatomy.forward_is_sure:
        facing, gaze = -facing, -gaze
    skull = parts["head"]
    scales = axis_scales(body.poses(skull)[body.past, :3]) / axis_scales(body.parts[skull].rest[:3])
    grown = float(np.median(scales))
    grown = grown if grown > HIDDEN_SCALE else 1.0
    sigma = 0 if body.live else FACING_SMOOTH_S * fps
    gaze = _smooth_bearings(gaze + FACING_IN_GAZE * facing, sigma)
    head = Head(track("face", "head"), track("head"), anatomy.head_radius * grown, gaze)
    actor = replace(actor, facing=_smooth_bearings(facing, sigma), head=head, limbs=limbs)
    if not anatomy.upright:
        return replace(actor, kind="creature")
    size, hip_height = anatomy.height, anatomy.hip_height
    return replace(actor, kind="figure", size=size, core=track("hips"), hip_height=hip_height)


def _as_rigid(
    actor: Actor, convention: Array, velocity: Array, body: ActorParts, fps: float
) -> Actor:
    """A pawn, a vehicle or a mover goes the way that it points. Anything else is a prop.

    A vehicle shows that it is one, by wheels that turn or by steering round a bend.
    """
    axes, past = actor.hull.main_axes(), body.past
    first = int(actor.present[past].argmax())
    # Its own directions are those of the first frame, carried along.
    turned = np.swapaxes(axes, 1, 2) @ axes[first]
    upright = float(np.mean(turned[past, 2, 2] > UPRIGHT_COS)) > UPRIGHT_SHARE
    travels = length(np.ptp(flat(actor.core[past]), axis=0)) > actor.size
    own_travel = np.einsum("fji,fj->i", turned[past], velocity)
    ahead = unit(flat(own_travel))
    steers = travels and _facing_travel_cosine(turned @ ahead, velocity, actor.size) > STEERS_COS
    ahead = ahead if steers else convention
    facing = np.unwrap(bearing(turned @ ahead))
    actor = replace(actor, facing=facing)
    points = actor.hull.points(np.array([first]))[0]
    long, wide, tall = (float(np.ptp(points @ axis)) for axis in (ahead, np.cross(ahead, UP), UP))
    stirs = np.ptp(actor.hull.poses[past], axis=0).max() > 1e-3 or len(velocity) == 1
    slim = tall > PAWN_SLIMNESS * max(long, wide) and min(long, wide) > PAWN_MIN_WIDTH_SIZES * tall
    stiff = _flex(actor, past) < PAWN_MAX_FLEX * tall
    reach = np.ptp(actor.core[past], axis=0)
    soars = reach[2] > max(length(flat(reach)), PAWN_MAX_CLIMB * tall)
    if (
        upright
        and slim
        and stiff
        and not (soars or body.simulated)
        and ((travels and tall > MIN_PAWN_M) or (stirs and PAWN_M[0] < tall < PAWN_M[1]))
    ):
        radius = tall / PAWN_HEAD_RADII
        centre = actor.core + turned[:, :, 2] * (tall / 2 - radius)
        head = Head(centre, centre - turned[:, :, 2] * radius, radius, facing)
        return replace(actor, kind="figure", size=tall, head=head, hip_height=tall / 2)
    size = max(long, wide, tall, 1e-3)
    sinks = np.diff(actor.core[past, 2], 2) * fps**2 < -FALLING_M_PER_S2
    thrown = sinks.sum() > THROWN_SHARE * (length(velocity) > MOVING_SIZES_PER_S * size).sum()
    way = np.abs(np.diff(actor.core[past], axis=0))
    level = way[:, 2].sum() <= VEHICLE_MAX_SLOPE * length(way).sum()
    shaped = long > VEHICLE_LENGTH_RATIO * wide or (size > VEHICLE_M and level)
    roams = length(flat(reach)) > MIN_STEERED_SIZES * size  # and does not spin about a near axis
    wheeled = bool(upright and steers) and _has_wheels(body, turned, ahead)
    if wheeled or (steers and roams and _takes_bends(facing, velocity, size)):
        return replace(actor, kind="vehicle", size=size, has_wheels=wheeled)
    if upright and steers and shaped and not (thrown or body.simulated):
        return replace(actor, kind="mover", size=size)
    frames = np.arange(len(facing))
    if body.live:  # the way that it last went
        steps = flat(np.diff(actor.core, axis=0, prepend=actor.core[:1]))
        last = np.maximum.accumulate(frames * (length(steps) * fps > MOVING_SIZES_PER_S * size))
        facing = np.unwrap(np.where(last, bearing(steps[last]), facing))
    elif len(moving := np.flatnonzero(length(velocity) > MOVING_SIZES_PER_S * size)):
        facing = np.interp(frames, moving, np.unwrap(bearing(velocity[moving])))
    return replace(actor, size=size, facing=facing)


def _flex(actor: Actor, past: slice) -> float:
    """Metres: the most that any of its surface moves along an axis of its main piece."""
    points = actor.hull.points(past)
    own = (points - points.mean(axis=1, keepdims=True)) @ actor.hull.main_axes()[past].swapaxes(
        1, 2
    )
    seen = own[actor.present[past]]
    return float(np.ptp(seen, axis=0).max()) if len(seen) else 0.0


def _takes_bends(facing: Array, velocity: Array, size: float) -> bool:
    """Whether its course bends and its nose follows. What tumbles or slides does not steer."""
    speed = length(velocity)
    moving = speed > STEERING_SIZES_PER_S * size

    def spread(angles: Array) -> float:
        """The circular deviation, by distance travelled."""
        mean = np.average(np.exp(1j * angles[moving]), weights=speed[moving])
        return float(np.sqrt(2 * max(1 - abs(mean), 0)))

    course = bearing(velocity)
    bend, slip = spread(course), spread(course - facing[: len(course)])
    return bool(bend > MIN_BEND_RAD and slip < MAX_SLIP_SHARE * bend)


def _has_wheels(body: ActorParts, turned: Array, ahead: Array) -> bool:
    """Whether parts of it spin on axles. `turned` [frame, 3, 3] is the body's own rotation."""
    axle, own, wheels = np.cross(ahead, UP), np.swapaxes(turned[body.past], 1, 2), 0
    for number in (n for n, part in enumerate(body.parts) if len(part.points) or part.glazed):
        axes = unit(np.swapaxes(own @ body.poses(number)[body.past, :3, :3], 1, 2))
        spins = np.cross(axes[:-1], axes[1:]).sum(axis=1) / 2  # [frame, 3]: axis times sine
        rolled = float(np.abs(spins @ axle).sum())
        wheels += rolled > max(MIN_WHEEL_RAD, AXLE_COS * length(spins).sum()) and bool(
            abs((spins @ axle).sum()) > rolled / 2  # a leg swings back as far as it swung forward
        )
    return wheels >= MIN_WHEELS


def _facing_travel_cosine(facing: Array, velocity: Array, size: float) -> float:
    """1 if it always goes where it faces, -1 if it always backs, and 0 if it stays put."""
    speed = length(velocity)
    moving = speed > STEERING_SIZES_PER_S * size
    ahead = dot(unit(facing[: len(velocity)]), velocity)
    return float(ahead[moving].sum() / max(speed[moving].sum(), 1e-9))


def _smooth_bearings(directions: Array, sigma: float) -> Array:
    return np.unwrap(bearing(smooth(directions, sigma)))
