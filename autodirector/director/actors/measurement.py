"""Measures a puppet: what kind of actor it is, its posed bounds, its head and its facing."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...animation.rig.anatomy import LIMB_ROLES, Anatomy, read_anatomy
from ...maths.arrays import UP, Array, bearing, dot, flat, length, unit
from ...maths.boxes import axis_scales
from ...maths.filters import derivative, smooth
from ...model.actor import Actor, Head, Limbs
from ...model.geometry import MakeRayCaster
from .parts import ActorParts

FACING_SMOOTH_S = 0.12
PAWN_M = (1.5, 2.1)  # an upright thing of this height that stirs is a person, travel or not


def measure_actor(
    name: str, puppet: ActorParts, shown: Array, fps: float, make_surface: MakeRayCaster
) -> Actor:
    hull, low, high = puppet.hull(make_surface)
    extents = (high - low).max(axis=1)
    # Scaling to nothing is a way to hide.
    present = shown & (extents > 0.05 * extents[puppet.past].max())
    if present.any() and not present.all() and not puppet.live:
        rows = next_present_frames(present)
        puppet.retime(rows)
        hull, low, high = replace(hull, poses=hull.poses[rows]), low[rows], high[rows]
    frame = puppet.at_rest()
    centre, size = (low + high) / 2, max(float(np.ptp(frame.skin, axis=0).max()), 1e-3)
    actor = Actor(name, "prop", 1.0, size, hull, present, low, high, centre, np.zeros(len(low)))
    velocity = flat(derivative(smooth(centre[puppet.past], 0.15 * fps, keep_slope=True), fps))
    if anatomy := read_anatomy(frame):
        return _as_character(actor, puppet, anatomy, velocity, fps)
    return _as_rigid(actor, frame.forward, velocity, puppet, fps)


def next_present_frames(present: Array) -> Array:
    """While away it waits where it is seen next, so that appearing is not taken for a move."""
    seen = np.flatnonzero(present)
    rows: Array = seen[np.minimum(np.searchsorted(seen, np.arange(len(present))), len(seen) - 1)]
    return rows


def _as_character(
    actor: Actor, puppet: ActorParts, anatomy: Anatomy, velocity: Array, fps: float
) -> Actor:
    parts, rest = anatomy.parts, anatomy.points

    def path(role: str, part: str | None = None) -> Array:
        return puppet.carry(parts[part or role], rest[role])

    def forward(role: str) -> Array:
        return flat(unit(puppet.carry(parts[role], rest[role] + anatomy.forward) - path(role)))

    facing, gaze, limbs = forward("hips"), forward("head"), None
    if anatomy.upright and all(role in parts for role in LIMB_ROLES):
        left, right, *ends = (path(role) for role in LIMB_ROLES)
        limbs = Limbs((left + right) / 2, np.stack(ends[:2], axis=1), np.stack(ends[2:], axis=1))
        facing = 0.5 * facing + np.cross(unit(left - right), UP)
    if not anatomy.forward_is_sure and _agreement(facing, velocity, actor.size) < -0.5:
        facing, gaze = -facing, -gaze
    skull = puppet.parts[parts["head"]]
    grown = float(
        np.median(axis_scales(skull.world()[puppet.past, :3]) / axis_scales(skull.rest[:3]))
    )
    grown = grown if grown > 0.05 else 1.0
    steadying = 0 if puppet.live else FACING_SMOOTH_S * fps
    gaze = _bearings(gaze + 0.2 * facing, steadying)
    head = Head(path("face", "head"), path("head"), anatomy.head_radius * grown, gaze)
    actor = replace(actor, facing=_bearings(facing, steadying), head=head)
    if not anatomy.upright:
        return replace(actor, kind="creature")
    return replace(
        actor,
        kind="figure",
        size=anatomy.height,
        core=path("hips"),
        limbs=limbs,
        hip_height=anatomy.hip_height,
    )


def _as_rigid(
    actor: Actor, convention: Array, velocity: Array, puppet: ActorParts, fps: float
) -> Actor:
    """A pawn or a vehicle stays upright and goes the way it points. Anything else is a prop."""
    piece = int(actor.hull.halves.prod(axis=1).argmax())
    axes = unit(np.swapaxes(actor.hull.poses[:, piece, :, :3], 1, 2))  # [frame, axis, 3]
    past = puppet.past
    first = int(actor.present[past].argmax())
    # Its own directions are those of the first frame, carried along.
    turned = np.swapaxes(axes, 1, 2) @ axes[first]
    upright = float(np.mean(turned[past, 2, 2] > 0.8)) > 0.75
    travels = length(np.ptp(flat(actor.core[past]), axis=0)) > actor.size
    own_travel = np.einsum("fji,fj->i", turned[past], velocity)
    ahead = unit(flat(own_travel))
    steers = travels and _agreement(turned @ ahead, velocity, actor.size) > 0.7
    ahead = ahead if steers else convention
    facing = np.unwrap(bearing(turned @ ahead))
    points = actor.hull.points(np.array([first]))[0]
    long, wide, tall = (float(np.ptp(points @ axis)) for axis in (ahead, np.cross(ahead, UP), UP))
    stirs = np.ptp(actor.hull.poses[past], axis=0).max() > 1e-3 or len(velocity) == 1
    stands_in = travels or (stirs and PAWN_M[0] < tall < PAWN_M[1])
    if upright and stands_in and tall > 1.8 * max(long, wide) and min(long, wide) > 0.1 * tall:
        radius = tall / 14
        centre = actor.core + turned[:, :, 2] * (tall / 2 - radius)
        head = Head(centre, centre - turned[:, :, 2] * radius, radius, facing)
        return replace(
            actor, kind="figure", size=tall, facing=facing, head=head, hip_height=tall / 2
        )
    size = max(long, wide, tall, 1e-3)
    sinks = np.diff(actor.core[past, 2], 2) * fps**2 < -3
    thrown = sinks.sum() > 0.4 * (length(velocity) > 0.3 * size).sum()
    # With no length to tell it by, only what keeps to the level is a vehicle: a ball climbs too.
    way = np.abs(np.diff(actor.core[past], axis=0))
    level = way[:, 2].sum() <= 0.15 * length(way).sum()
    if upright and steers and not thrown and (long > 1.2 * wide or (size > 0.9 and level)):
        return replace(actor, kind="vehicle", size=size, facing=facing)
    frames = np.arange(len(facing))
    if puppet.live:  # the way that it last went
        steps = flat(np.diff(actor.core, axis=0, prepend=actor.core[:1]))
        last = np.maximum.accumulate(frames * (length(steps) * fps > 0.3 * size))
        facing = np.unwrap(np.where(last, bearing(steps[last]), facing))
    elif len(moving := np.flatnonzero(length(velocity) > 0.3 * size)):
        facing = np.interp(frames, moving, np.unwrap(bearing(velocity[moving])))
    return replace(actor, size=size, facing=facing)


def _agreement(facing: Array, velocity: Array, size: float) -> float:
    """1 if it always goes where it faces, -1 if it always backs, and 0 if it stays put."""
    speed = length(velocity)
    moving = speed > 0.2 * size
    return float(
        dot(unit(facing[: len(velocity)]), velocity)[moving].sum() / max(speed[moving].sum(), 1e-9)
    )


def _bearings(directions: Array, sigma: float) -> Array:
    return np.unwrap(bearing(smooth(directions, sigma)))
