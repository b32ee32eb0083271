"""Finds who rides in or on a larger moving thing, such as a lift, a deck or a horse."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...maths.arrays import Array, bearing, length, rotate_z
from ...maths.boxes import axis_scales
from ...maths.filters import smooth
from ...model.actor import Actor

SAMPLE_FRAMES = 24
ABOARD_SHARE = 0.6  # of the frames on which the rider is present
MIN_CARRIER_SIZES, MIN_FOOTPRINT_RATIO = 0.7, 1.3  # of the rider's
MIN_TRAVEL_SIZES = 0.5  # of the rider's: how far it is carried
MAX_SLIP_SHARE = 0.75  # of its way through the world, which it makes by itself
FOOTING_SIZES = 0.15  # of the rider's: how far over or under the carrier its lowest point may be
LEVEL_COS, LEVEL_SHARE = 0.8, 0.9
ROOM_SIZES = 0.7  # a carrier is a room if it is this wide, and taller than the person inside
GAIT_SMOOTH_S = 0.3  # a mount's bobbing is not passed on


@dataclass(frozen=True, eq=False)
class Ride:
    carrier: int
    poses: Array  # [frame, 3, 4]: level, so only a place and a turn about Z
    is_inside: bool  # a person, in a space that has room for a camera


def find_rides(
    actors: Sequence[Actor], possible: Sequence[int], fps: float, known: int | None = None
) -> dict[int, Ride]:
    """The ride of each actor who has one, on the smallest of the `possible` carriers that fits."""
    if len(actors) < 2 or not possible:
        return {}
    count = len(actors[0].present[:known])
    frames = np.unique(np.linspace(0, count - 1, SAMPLE_FRAMES).astype(int))
    cores, lows, highs, present = (
        np.array([getattr(actor, name)[frames] for actor in actors])
        for name in ("core", "low", "high", "present")
    )
    sizes = np.array([actor.size for actor in actors])
    footprints = np.median((highs - lows)[..., :2].max(axis=2), axis=1)
    needed, slack = ABOARD_SHARE * present.sum(axis=1), FOOTING_SIZES * sizes[:, None]
    rides: dict[int, Ride] = {}
    for index in sorted(possible, key=lambda index: sizes[index]):
        carrier = actors[index]
        fits = (MIN_CARRIER_SIZES * sizes < sizes[index]) & (needed > 0)
        fits &= MIN_FOOTPRINT_RATIO * footprints < footprints[index]
        if carrier.traits.upright or carrier.grain or not fits.any():
            continue
        over = ((cores > lows[index]) & (cores < highs[index]))[..., :2].all(axis=2)
        over &= (lows[..., 2] > lows[index, :, 2] - slack) & (
            lows[..., 2] < highs[index, :, 2] + slack
        )
        aboard = over & present & present[index]
        riders = [r for r in np.flatnonzero(fits & (aboard.sum(axis=1) > needed)) if r not in rides]
        if not riders or (track := _level_track(carrier, fps, known)) is None:
            continue
        places, yaws = track
        for rider in riders:
            on = frames[aboard[rider]]
            if _is_carried(actors[rider], places[on], yaws[on], on):
                inside = _is_inside(actors[rider], carrier, on)
                rides[int(rider)] = Ride(index, _level_poses(places, yaws), inside)
    return rides


def _level_track(carrier: Actor, fps: float, known: int | None) -> tuple[Array, Array] | None:
    """Its places [frame, 3] and yaws [frame], or None if it does not stay level."""
    if carrier.head:
        sigma = 0 if known else GAIT_SMOOTH_S * fps
        return smooth(carrier.core, sigma, keep_slope=True), carrier.facing
    hull, first = carrier.hull, int(carrier.present.argmax())
    # The piece with the largest plan is its floor, and not a door or a wheel.
    reach = np.abs(hull.poses[first, :, :2, :3]) @ hull.halves[..., None]
    poses = hull.poses[:, int(reach.prod(axis=(1, 2)).argmax())].astype(float)
    axes = poses[..., :3] / axis_scales(poses)[:, None]
    turned = axes @ axes[first].T
    if np.mean(turned[:known, 2, 2] > LEVEL_COS) < LEVEL_SHARE:
        return None
    whole = axis_scales(poses[:known]).min() > 1e-3 * axis_scales(poses[first]).min()
    return poses[..., 3] if whole else carrier.core, np.unwrap(bearing(turned[..., 0]))


def _is_carried(rider: Actor, places: Array, yaws: Array, frames: Array) -> bool:
    """Whether the carrier accounts for much of where it goes."""
    cores = rider.core[frames]
    aboard = rotate_z(cores - places, -yaws)
    carried = places + rotate_z(aboard.mean(axis=0), yaws)
    own, whole = (length(np.diff(track, axis=0)).sum() for track in (aboard, cores))
    far = length(np.ptp(carried, axis=0)) > MIN_TRAVEL_SIZES * rider.size
    return bool(far and own < MAX_SLIP_SHARE * whole)


def _is_inside(rider: Actor, carrier: Actor, frames: Array) -> bool:
    if not rider.head or carrier.head:
        return False
    sides = np.median((carrier.high - carrier.low)[frames], axis=0)
    covered = np.median((carrier.high - rider.high)[frames, 2]) > 0
    return bool(covered and sides[2] > rider.size and sides[:2].min() > ROOM_SIZES * rider.size)


def _level_poses(places: Array, yaws: Array) -> Array:
    axes = rotate_z(np.eye(3), yaws[:, None]).swapaxes(1, 2)
    return np.concatenate([axes, places[..., None]], axis=2)
