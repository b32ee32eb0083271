"""How much a thing's own motion draws the eye: news and going somewhere do, and loops do not."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths.arrays import UP, Array, length, min_max, ramp, runs
from ...maths.filters import dilate, shift, smooth
from ...model.actor import Actor
from ...model.scene_model import SceneModel

TRACKED_POINTS, ACTIVITY_BLUR_S, OUTLINE_STEP_S = 6, 0.12, 0.2
BUSY_PERCENTILE, BUSY_SHARE = 90, 0.5  # it is fully active at this share of its own high speed
PEAK_SHARE, MIN_SIZES_PER_S = 0.3, 0.02  # and at no less than these, so that creeping is no action
# A loop goes over the same ground: its path, within so many seconds, is many times its range.
LOOP_WINDOWS_S, LOOP_STEP_S, LOOP_PATH_RANGES = (2.0, 6.0, 15.0), 1.0, (3.0, 7.0)
BACKGROUND = 0.08  # what is left to a loop, or to a thing that only trembles
REACH_SIZES = (0.02, 1.0)  # from trembling on the spot to going somewhere
SPINNING_OUTLINE = (0.3, 0.1)  # a wheel in one place: how far its outline goes, against its points
SPRAY_LOOPING = 0.6  # the outline of a spray jitters, whether or not it repeats itself
APPEARING_S, REPEATED_NEWS = 0.4, (2, 6)
# A jump is over in this time, at this many sizes a frame, from or to this share of that speed.
JUMP_S, JUMP_SIZES, STILL_SHARE, PARKED_RATIO = 0.17, 0.35, 0.1, 1.5
FALLEN_SIZES, BURIED_STEP_S, OFF_STAGE = (0.5, 2.0), 0.25, 0.01


@dataclass(frozen=True, eq=False)
class Salience:
    """Tables are [frame, actor], from 0 to 1. An actor with a head has 1: events speak for it."""

    activity: Array  # how busy it is, by its own standards
    foreground: Array  # low for loops and for trembling
    on_stage: Array  # low while it is under the set or parked out of the way

    @staticmethod
    def even(world: SceneModel) -> Salience:
        """For live mode, which cannot know what will repeat."""
        ones = np.ones((len(world.frames), len(world.actors)), np.float32)
        return Salience(ones, ones, ones)


def measure_salience(world: SceneModel) -> Salience:
    actors, shape = world.actors, (len(world.frames), len(world.actors))
    activity, foreground, on_stage = np.ones((3, *shape), np.float32)
    bottoms = (box.pose[2, 3] - np.abs(box.pose[2, :3]) @ box.halves for box in world.fixtures)
    floor, middle = (
        min(bottoms, default=-np.inf),
        np.median([a.core.mean(axis=0) for a in actors], 0),
    )
    for index, actor in enumerate(actors):
        if not (actor.head or actor.extra):
            jumps = _jumps(actor, world)
            away = np.maximum(_under_the_set(actor, world, floor), _parked(actor, jumps, middle))
            away *= not away.all()
            on_stage[:, index] = 1 - (1 - OFF_STAGE) * away
            activity[:, index], foreground[:, index] = _measure(actor, world, jumps, away > 0)
    return Salience(activity, foreground, on_stage)


def _measure(actor: Actor, world: SceneModel, jumps: Array, away: Array) -> tuple[Array, Array]:
    """Its activity and how far it is in the foreground, each [frame]."""
    points = actor.hull.points(slice(None), TRACKED_POINTS) / actor.size
    moves = np.diff(points, axis=0, prepend=points[:1])
    moves[jumps | away | ~actor.present | ~shift(actor.present, -1)] = 0
    points, steps = moves.cumsum(axis=0), length(moves).mean(axis=1)
    reach = float(length(np.ptp(points, axis=0)).max())
    ends = min_max(actor.hull.points(slice(None, None, world.count(OUTLINE_STEP_S))), 1)
    outline = np.ptp(ends, axis=1).max() / max(reach * actor.size, 1e-9)
    looping = np.maximum(_looping(points, steps, world), ramp(outline, *SPINNING_OUTLINE))
    if actor.point_speeds is not None:  # a spray goes somewhere though its outline does not
        steps = actor.point_speeds.mean(axis=1) / (actor.size * world.rate) * actor.present
        reach, looping = max(reach, float(steps.sum())), SPRAY_LOOPING * looping
    speed = smooth(steps * world.rate, ACTIVITY_BLUR_S * world.rate)
    moving = speed[speed > 1e-2 * speed.max()]
    busy = BUSY_SHARE * np.percentile(moving, BUSY_PERCENTILE) if len(moving) else 0
    busy = max(busy, PEAK_SHARE * speed.max())
    activity = np.minimum(speed / max(busy, MIN_SIZES_PER_S), 1)
    foreground = np.maximum(
        ramp(np.log(reach + 1e-9), *np.log(REACH_SIZES)) * (1 - looping), BACKGROUND
    )
    comings = dilate(jumps | (actor.present != shift(actor.present, -1)), world.count(APPEARING_S))
    news = comings if actor.look_changes is None else np.clip(actor.look_changes, comings, 1)
    repeats = ramp(len(runs(news > BUSY_SHARE)), *REPEATED_NEWS)  # a light that blinks is a loop
    return np.maximum(activity, news), np.maximum(foreground, news * (1 - repeats))


def _looping(points: Array, steps: Array, world: SceneModel) -> Array:
    """[frame], from 0 to 1: how far its points [frame, point, 3] only spin or go to and fro."""
    frames, loops = np.arange(len(steps)), np.zeros(len(steps))
    knots = frames[:: world.count(LOOP_STEP_S)]
    lows, highs = np.minimum.reduceat(points, knots), np.maximum.reduceat(points, knots)
    paths = np.add.reduceat(steps, knots)
    for seconds in LOOP_WINDOWS_S:
        count = min(round(2 * seconds / LOOP_STEP_S), len(knots))
        firsts = np.clip(np.arange(len(knots)) - count // 2, 0, len(knots) - count)
        rows = firsts[:, None] + np.arange(count)
        ranges = length(highs[rows].max(axis=1) - lows[rows].min(axis=1)).mean(axis=1)
        churn = paths[rows].sum(axis=1) / np.maximum(ranges, REACH_SIZES[0])
        loops = np.maximum(loops, np.interp(frames, knots, ramp(churn, *LOOP_PATH_RANGES)))
    return loops


def _jumps(actor: Actor, world: SceneModel) -> Array:
    """[frame]: whether it is being put in another place, within a frame or a few."""
    steps = length(np.diff(actor.core, axis=0, prepend=actor.core[:1])) / actor.size
    flags, longest = np.zeros(len(steps), bool), world.count(JUMP_S)
    for run in runs(steps > JUMP_SIZES):
        around = np.r_[steps[max(run.start - 2, 0) : run.start][:1], steps[run.stop + 1 :][:1]]
        sudden = around.min(initial=np.inf) < STILL_SHARE * steps[run].max()
        flags[max(run.start - 1, 0) : run.stop + 1] |= sudden and len(run) <= longest
    return flags


def _parked(actor: Actor, jumps: Array, middle: Array) -> Array:
    """[frame]: whether it waits, further from the rest than where it is put at other times."""
    spans, parked = runs(~jumps), np.zeros(len(jumps))
    away = [float(length(actor.core[span].mean(axis=0) - middle)) for span in spans]
    for span, distance in zip(spans, away, strict=True):
        still = length(np.ptp(actor.core[span], axis=0)) < PARKED_RATIO * actor.size
        parked[span] = still and distance > PARKED_RATIO * min(away) + actor.size
    return parked


def _under_the_set(actor: Actor, world: SceneModel, floor: float) -> Array:
    """[frame], from 0 to 1: it has dropped past the height `floor`, or has only ground above it."""
    fallen = ramp((floor - actor.high[:, 2]) / actor.size, *FALLEN_SIZES)
    step = world.count(BURIED_STEP_S)
    core, reach = actor.core[::step], UP * world.reach
    buried = ~world.solid.cast(core, core - reach).blocked
    tops = np.c_[core[buried, :2], actor.high[::step, 2][buried]]
    buried[buried] = world.solid.cast(tops, tops + reach).blocked
    return np.maximum(fallen, buried.repeat(step)[: len(fallen)])
