"""Detects `jump` and `land`.

A capture has no floor, and a deck moves, so flight is told from the track of the lowest point.
The set rules flight out where it is right underfoot. With no legs to tell by, a jump has to begin
or end on something, or every climb and dive of an aircraft would be one.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ....maths.arrays import Array, flat, length, ramp, runs
from ....model.events import Event
from ....model.scene_model import SceneModel
from ....spatial.occlusion import distance_between_actors
from ...actors.motion import GRAVITY, BodyMotion, Debounce
from .context import DetectionContext
from .support import is_supported

# `_HEIGHTS` counts the body's own height, and so does the natural speed that `_GAIT` counts.
MIN_HEIGHT_SIZES, FOOT_RAY_HEIGHTS = 0.1, 0.1
MAX_FLIGHT_S, FLOOR_DIP_S, SETTLE_S = 2.2, 0.3, 0.3
OFF_GROUND_HEIGHTS, MIN_BUMP_HEIGHTS, CLIMBING_GAIT = 0.025, 1.5 * 0.025, 0.12
CLEAR_OF_SET, ARC, REBOUND_HEIGHTS = Debounce(bridge_s=0.1), Debounce(min_s=0.12), 0.06
# Running: bounds this close together, this alike and this low, with the feet this far apart.
STRIDES_APART_S, STRIDE_ALIKE_SHARE, MAX_STRIDE_HEIGHTS, STRIDE_LEAD_SIZES = 0.35, 0.6, 0.3, 0.04
# Animators cheat gravity, but a lift or a bird ignores it. A cartoon may hang, if it is brisk.
MIN_GRAVITY_SHARE, CARTOON_GRAVITY_SHARE, CARTOON_GAIT = 0.1, 0.1 / 8, 0.25
DROP_HEIGHTS, DROP_GAIT = 0.35, 0.4  # a landing with no jump before it
# A figure's jump: its soles and hips both rise this far, and it is a dive, a lift or a tuck.
MIN_CLEARANCE_HEIGHTS, MIN_RISE_HEIGHTS, FULL_JUMP_HEIGHTS, MIN_STRENGTH = 0.04, 0.03, 0.25, 0.3
DIVE_ERECT, DIVE_HEIGHTS, DIVE_HIPS, TUCK_HEIGHTS, TUCK_RISE_HEIGHTS = 0.5, 0.08, 0.75, 0.22, 0.08
LIFT_HEIGHTS, LIFT_HIPS, ASTRIDE_HIPS, ASTRIDE_LIFT_HEIGHTS = 0.06, 0.2, 0.5, 0.085
# A prop hops by itself: this high and no further, after this long on the ground, with nothing near.
HOP_HEIGHTS, MAX_HOP_SIZES, BEFORE_HOP_S, UNTOUCHED_SIZES = (0.5, 4), 8, 0.3, 0.5
# What hovers spends this share of its time within this share of its greatest height.
HOVER_SHARE, HOVER_BAND_SHARE = 0.5, 0.03
SET_DOWN_SHARE = 0.6  # what ends a descent at less of its top speed was lifted and set down


def detect_jumps(body: BodyMotion, context: DetectionContext) -> Iterator[Event]:
    actor = body.actor
    if actor.is_prop and not _ever_rises(body):
        return
    tall = float(np.median(actor.high[:, 2] - actor.low[:, 2]))
    tall = actor.size if actor.traits.upright else max(tall, MIN_HEIGHT_SIZES * actor.size)
    for part in body.continuous_spans:
        if actor.present[part.start] and part.stop - part.start > 3:
            flights = list(_airborne_spans(body, part, tall))
            for row, flight in enumerate(flights):
                beside = flights[max(row - 1, 0) : row] + flights[row + 1 : row + 2]
                if any(_are_strides(body, flight, other, tall) for other in beside):
                    continue
                found = list(_jump_and_landing(body, flight, part, tall))
                if found and (actor.limbs or _is_from_the_ground(body, found, tall, context)):
                    yield from found


def _ever_rises(prop: BodyMotion) -> bool:
    climb = prop.sole - np.minimum.accumulate(prop.sole)
    return bool(climb.max() > HOP_HEIGHTS[0] * MIN_HEIGHT_SIZES * prop.actor.size)


def _is_from_the_ground(
    body: BodyMotion, found: list[Event], tall: float, context: DetectionContext
) -> bool:
    """Whether the jump or landing of a thing with no limbs is one, and no swoop or bounce."""
    first = found[0]
    if not body.actor.is_prop:
        ends = [event.start if event.kind == "jump" else event.peak for event in found]
        return any(is_supported(body, frame) for frame in ends)
    actor, before = body.actor, first.start - body.world.count(BEFORE_HOP_S)
    if first.kind != "jump" or before < 0:
        return False
    height = float(body.sole[first.peak] - body.sole[first.start]) / tall
    far = float(length(flat(actor.core[first.end] - actor.core[first.start]))) / actor.size
    rested = np.ptp(body.sole[before : first.start + 1]) < REBOUND_HEIGHTS * tall
    sinking = -np.diff(body.sole[first.peak : first.end + 1])
    if len(sinking) and sinking[-2:].max() < SET_DOWN_SHARE * sinking.max():
        return False
    if not (rested and HOP_HEIGHTS[0] < height < HOP_HEIGHTS[1] and far < MAX_HOP_SIZES):
        return False
    frames, spheres = np.array([first.start, first.peak]), context.occlusion
    reach = UNTOUCHED_SIZES * actor.size
    apart = length(spheres.centres[first.start] - actor.core[first.start])
    near = (apart < spheres.radii[first.start] + actor.size + reach) & spheres.present[first.start]
    others = (body.world.actors[index] for index in np.flatnonzero(near) if index != body.index)
    return is_supported(body, first.start) and all(
        distance_between_actors(actor, other, frames).min() > reach for other in others
    )


def _ground_level(sole: Array, world: SceneModel) -> Array:
    """[frame]: a morphological opening of the sole's height, which keeps slopes and steps."""
    windows = np.lib.stride_tricks.sliding_window_view
    brief, reach = world.count(FLOOR_DIP_S), world.count(MAX_FLIGHT_S / 2)
    # A toe or a shoulder that dips through the floor for a moment does not lower it.
    sole = np.sort(windows(np.pad(sole, brief, "reflect"), 2 * brief + 1))[:, brief // 2]
    lowest = windows(np.pad(sole, 2 * reach, "edge"), 2 * reach + 1).min(axis=1)
    result: Array = windows(lowest, 2 * reach + 1).max(axis=1)
    return result


def _airborne_spans(body: BodyMotion, part: slice, tall: float) -> Iterator[range]:
    world, sole = body.world, body.sole[part]
    clearance = (sole - _ground_level(sole, world)) / tall
    steep = np.abs(np.diff(sole)) * world.rate > CLIMBING_GAIT * np.sqrt(GRAVITY * tall)
    # Steep on both sides of a frame: a jump up or down has one leg that is no part of a bump.
    aloft = (clearance > OFF_GROUND_HEIGHTS) | np.r_[False, steep[1:] & steep[:-1], False]
    aloft[[0, -1]] |= steep[[0, -1]]
    for span in runs(aloft):
        if np.ptp(sole[max(span.start - 1, 0) : span.stop + 1]) > MIN_BUMP_HEIGHTS * tall:
            frames = np.array(span) + part.start
            free = body.sole[frames] - _floor_height(body, frames, tall) > OFF_GROUND_HEIGHTS * tall
            for run in CLEAR_OF_SET.spans(free, world):  # a hurdle is no landing
                inside = frames[run.start : run.stop]
                falling_free = ~_rebounds(body.actor.core[inside, 2], REBOUND_HEIGHTS * tall)
                for arc in ARC.spans(falling_free, world):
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
    apart = max(flight.start - other.stop, other.start - flight.stop)
    soles = (body.sole[max(span.start - 1, 0) : span.stop + 1] for span in (flight, other))
    own, theirs = (np.ptp(sole) / tall for sole in soles)
    if apart > body.world.count(STRIDES_APART_S) or theirs < STRIDE_ALIKE_SHARE * own:
        return False
    if not body.actor.limbs:
        return bool(own < 2 * body.actor.traits.min_jump_heights)
    leads = [np.diff(body.feet[f.start : f.stop, :, 0]).mean() for f in (flight, other)]
    return bool(own < MAX_STRIDE_HEIGHTS and leads[0] * leads[1] < -(STRIDE_LEAD_SIZES**2))


def _floor_height(body: BodyMotion, frames: Array, tall: float) -> Array:
    """[frame]: the highest of the set under its core and feet, or minus infinity."""
    actor = body.actor
    points = actor.core[frames, None]
    if actor.limbs:
        feet = actor.limbs.feet[frames] + (0, 0, FOOT_RAY_HEIGHTS * tall)
        points = np.concatenate([points, feet], axis=1)
    floors = body.floor_below(points.reshape(-1, 3), 2 * actor.size)
    result: Array = floors.reshape(len(frames), -1).max(axis=1)
    return result


def _jump_and_landing(body: BodyMotion, flight: range, part: slice, tall: float) -> Iterator[Event]:
    world, took_off, landed = body.world, flight.start > part.start, flight.stop < part.stop
    start, end = flight.start - took_off, flight.stop - 1 + landed
    sole, core = body.sole[start : end + 1], body.actor.core[start : end + 1, 2]
    top, strength = int(core.argmax()), 0.0
    climb = np.diff(core) * world.rate / np.sqrt(GRAVITY * tall)
    # If the frames end in mid-air it may still be rising, and the bend of its track has to tell.
    if took_off and top > 0 and (top < end - start or not landed):
        ground = np.linspace(sole[0], sole[-1] if landed else sole[0], len(sole))
        arc = float((core - np.linspace(core[0], core[-1], len(core))).max())
        gravity = 8 * arc * (world.rate / (end - start)) ** 2 / GRAVITY  # of a parabola that high
        brisk = landed and min(climb.max(), -climb.min()) > CARTOON_GAIT
        if gravity > (CARTOON_GRAVITY_SHARE if brisk else MIN_GRAVITY_SHARE):
            strength = _jump_strength(body, start + top, sole - ground, core - ground, tall)
    if strength and not body.actor.limbs and _is_hoisted(sole, landed, tall):
        strength = 0.0
    # An aircraft that only comes down has not jumped, though it lands.
    if strength and (body.actor.limbs or sole.max() - sole[0] > OFF_GROUND_HEIGHTS * tall):
        yield Event("jump", start, end, start + top, (body.index,), strength)
    drop = min(sole.max() - sole[-1], core[top] - core[-1]) / tall
    if drop > DROP_HEIGHTS and -climb[-2:].min() > DROP_GAIT:
        strength = max(strength, float(ramp(drop, 0, 1)))
    if strength and landed:
        settled = min(end + world.count(SETTLE_S), part.stop - 1)
        yield Event("land", end - 1, settled, end, (body.index,), strength)


def _is_hoisted(sole: Array, landed: bool, tall: float) -> bool:
    """Whether it is held at the top, or never comes down from it. `sole` [frame] is its height."""
    below = sole.max() - sole
    hovers = np.mean(below < HOVER_BAND_SHARE * np.ptp(sole)) > HOVER_SHARE
    return bool(landed and (hovers or below[-1] < OFF_GROUND_HEIGHTS * tall))


def _jump_strength(body: BodyMotion, top: int, sole: Array, core: Array, tall: float) -> float:
    """From 0, for a stride, to 1. `sole` and `core` are metres above the ground."""
    actor, clearance, hips = body.actor, float(sole.max()) / tall, body.actor.hip_height
    rise = float(core.max() - min(core[0], core[-1])) / tall
    if not actor.limbs:
        height, least = min(clearance, rise), actor.traits.min_jump_heights
        return float(ramp(height, 0, 3 * least)) if height > least else 0.0
    if clearance < MIN_CLEARANCE_HEIGHTS or rise < MIN_RISE_HEIGHTS:
        return 0.0
    if body.erect[top] < DIVE_ERECT and clearance > DIVE_HEIGHTS and core.max() > DIVE_HIPS * hips:
        return 1.0
    # A runner is in the air too, but with the hips hardly higher than when standing.
    lift = float(core.max() - hips) / tall
    astride = np.ptp(body.feet[top, :, 0]) > ASTRIDE_HIPS * hips / tall
    least = ASTRIDE_LIFT_HEIGHTS if astride else min(LIFT_HEIGHTS, LIFT_HIPS * hips / tall)
    if lift < least and (clearance < TUCK_HEIGHTS or rise < TUCK_RISE_HEIGHTS):
        return 0.0
    return max(float(ramp(max(lift, clearance), 0, FULL_JUMP_HEIGHTS)), MIN_STRENGTH)
