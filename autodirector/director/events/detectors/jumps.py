"""Leaving the ground and coming back to it: jump and land.

A capture has no floor, and a deck moves, so flight is told from the path of the lowest point.
The set only rules flight out, where it is right underfoot.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ....maths.arrays import Array, ramp, runs
from ....model.events import Event
from ....model.scene_model import SceneModel
from ...actors.motion import GRAVITY, BodyMotion

WIDEST_ARC_S = 2.2
OFF_GROUND = 0.025  # heights are shares of the body's own
CLIMBING = 0.12  # of the body's natural speed
FLOATIEST = 0.1  # of gravity: animators cheat it, but a lift or a bird ignores it
LEAP, DROP = 0.25, 0.35
LEAST_CLEARANCE = {"figure": 0.09, "vehicle": 0.15, "creature": 0.25}  # where legs cannot tell


def jumps(body: BodyMotion) -> Iterator[Event]:
    actor = body.actor
    if actor.is_prop:
        return
    tall = float(np.median(actor.high[:, 2] - actor.low[:, 2]))
    tall = actor.size if actor.kind == "figure" else max(tall, 0.1 * actor.size)
    for part in body.stretches:
        if actor.present[part.start] and part.stop - part.start > 3:
            flights = list(_flights(body, part, tall))
            for row, flight in enumerate(flights):
                beside = flights[max(row - 1, 0) : row] + flights[row + 1 : row + 2]
                if not any(_are_strides(body, flight, other, tall) for other in beside):
                    yield from _jump_and_landing(body, flight, part, tall)


def _ground(sole: Array, take: SceneModel) -> Array:
    """The path with every bump planed off. Slopes and steps stay."""
    windows = np.lib.stride_tricks.sliding_window_view
    brief, reach = take.count(0.3), take.count(WIDEST_ARC_S / 2)
    # A toe or a shoulder that dips through the floor for a moment does not lower it.
    sole = np.sort(windows(np.pad(sole, brief, "reflect"), 2 * brief + 1))[:, brief // 2]
    lowest = windows(np.pad(sole, 2 * reach, "edge"), 2 * reach + 1).min(axis=1)
    result: Array = windows(lowest, 2 * reach + 1).max(axis=1)
    return result


def _flights(body: BodyMotion, part: slice, tall: float) -> Iterator[range]:
    take, sole = body.take, body.sole[part]
    clearance = (sole - _ground(sole, take)) / tall
    steep = np.abs(np.diff(sole)) * take.rate > CLIMBING * np.sqrt(GRAVITY * tall)
    # Steep on both sides of a frame: a jump up or down has one leg that is no part of a bump.
    aloft = (clearance > OFF_GROUND) | np.r_[False, steep[1:] & steep[:-1], False]
    aloft[[0, -1]] |= steep[[0, -1]]
    for span in runs(aloft):
        around = sole[max(span.start - 1, 0) : span.stop + 1]
        if np.ptp(around) > 1.5 * OFF_GROUND * tall:
            frames = np.array(span) + part.start
            free = body.sole[frames] - _floor(body, frames, tall) > OFF_GROUND * tall
            for run in runs(free, take.count(0.1)):  # a hurdle is no landing
                inside = frames[run.start : run.stop]
                falling_free = ~_rebounds(body.actor.core[inside, 2], 0.06 * tall)
                for arc in runs(falling_free, 0, take.count(0.12)):
                    yield range(inside[arc.start], inside[arc.stop - 1] + 1)


def _rebounds(height: Array, depth: float) -> Array:
    """[frame]: the bottom of a dip, where something must have pushed it up again."""
    rim = np.minimum(np.maximum.accumulate(height), np.maximum.accumulate(height[::-1])[::-1])
    bottoms = np.zeros(len(height), bool)
    for dip in runs(rim - height > depth):
        heights = height[dip.start : dip.stop]
        bottoms[dip.start : dip.stop] = heights < heights.min() + depth / 3
    return bottoms


def _are_strides(body: BodyMotion, flight: range, other: range, tall: float) -> bool:
    """Low bounds in a row, alike in height and led by each leg in turn, are a way of running."""
    if max(flight.start - other.stop, other.start - flight.stop) > body.take.count(0.35):
        return False
    own, theirs = (
        np.ptp(body.sole[max(f.start - 1, 0) : f.stop + 1]) / tall for f in (flight, other)
    )
    if theirs < 0.6 * own:
        return False
    if not body.actor.limbs:
        return bool(own < 2 * LEAST_CLEARANCE[body.actor.kind])
    leads = [np.diff(body.feet[f.start : f.stop, :, 0]).mean() for f in (flight, other)]
    return bool(own < 0.3 and leads[0] * leads[1] < -(0.04**2))


def _floor(body: BodyMotion, frames: Array, tall: float) -> Array:
    actor = body.actor
    points = actor.core[frames, None]
    if actor.limbs:
        feet = actor.limbs.feet[frames] + (0, 0, 0.1 * tall)
        points = np.concatenate([points, feet], axis=1)
    floors = body.floor_below(points.reshape(-1, 3), 2 * actor.size)
    result: Array = floors.reshape(len(frames), -1).max(axis=1)
    return result


def _jump_and_landing(body: BodyMotion, flight: range, part: slice, tall: float) -> Iterator[Event]:
    take, took_off, landed = body.take, flight.start > part.start, flight.stop < part.stop
    start, end = flight.start - took_off, flight.stop - 1 + landed
    sole, core = body.sole[start : end + 1], body.actor.core[start : end + 1, 2]
    top, strength = int(core.argmax()), 0.0
    # If the take ends in mid-air it may still be rising, and the bend of its path has to tell.
    if took_off and top > 0 and (top < end - start or not landed):
        ground = np.linspace(sole[0], sole[-1] if landed else sole[0], len(sole))
        arc = float((core - np.linspace(core[0], core[-1], len(core))).max())
        pull = 8 * arc * (take.rate / (end - start)) ** 2 / GRAVITY
        if pull > FLOATIEST or (landed and pull > FLOATIEST / 8 and _springs(body, core, tall)):
            strength = _effort(body, start + top, sole - ground, core - ground, tall)
    if strength:
        yield Event("jump", start, end, start + top, (body.index,), strength)
    drop = min(sole.max() - sole[-1], core[top] - core[-1]) / tall
    if drop > DROP and -np.diff(core[-3:]).min() * take.rate > 0.4 * np.sqrt(GRAVITY * tall):
        strength = max(strength, float(ramp(drop, 0, 1)))
    if strength and landed:
        settled = min(end + take.count(0.3), part.stop - 1)
        yield Event("land", end - 1, settled, end, (body.index,), strength)


def _springs(body: BodyMotion, core: Array, tall: float) -> bool:
    """A cartoon hangs in the air, but it gets there and back briskly."""
    speeds = np.diff(core) * body.take.rate / np.sqrt(GRAVITY * tall)
    return bool(min(speeds.max(), -speeds.min()) > 0.25)


def _effort(body: BodyMotion, top: int, sole: Array, core: Array, tall: float) -> float:
    """The strength of a jump, from heights above the ground; 0 for a stride."""
    actor, clearance = body.actor, float(sole.max()) / tall
    rise = float(core.max() - min(core[0], core[-1])) / tall
    if not actor.limbs:
        least = LEAST_CLEARANCE[actor.kind]
        height = min(clearance, rise)
        return float(ramp(height, 0, 3 * least)) if height > least else 0.0
    if clearance < 0.04 or rise < 0.03:
        return 0.0
    if body.erect[top] < 0.5 and clearance > 0.08 and core.max() > 0.75 * actor.hip_height:
        return 1.0  # a dive
    # A runner is in the air too, but with the hips hardly higher than when standing.
    lift = float(core.max() - actor.hip_height) / tall
    astride = np.ptp(body.feet[top, :, 0]) > 0.5 * actor.hip_height / tall
    least = 0.085 if astride else min(0.06, 0.2 * actor.hip_height / tall)
    if lift < least and (clearance < 0.22 or rise < 0.08):
        return 0.0
    return max(float(ramp(max(lift, clearance), 0, LEAP)), 0.3)
