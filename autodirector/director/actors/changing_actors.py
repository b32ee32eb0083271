"""Measures the actors whose shape changes so much that no one frame tells their size."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...maths.arrays import Array
from ...model.actor import Actor
from ...model.geometry import MakeRayCaster
from ...model.scene_sample import SampledShape
from .measurement import next_present_frames
from .parts import ActorParts

MIN_SIZE_M = 1e-3


def measure_cloud(
    name: str, body: ActorParts, shown: Array, grain: float, make_caster: MakeRayCaster
) -> Actor:
    """A spray, a swarm or a cloud of shards: a prop, whatever its outline may resemble."""
    hull, low, high = body.hull(make_caster)
    if shown.any() and not shown.all() and not body.live:
        rows = next_present_frames(shown)
        hull, low, high = replace(hull, poses=hull.poses[rows]), low[rows], high[rows]
    core, facing = (low + high) / 2, np.zeros(len(low))
    actor = Actor(name, "prop", 1.0, max(grain, MIN_SIZE_M), hull, shown, low, high, core, facing)
    return with_usual_size(replace(actor, grain=grain), body.past)


def with_usual_size(actor: Actor, past: slice) -> Actor:
    """A prop with the median of its longest side as its size, unless it is larger already."""
    sides = (actor.high - actor.low)[past][actor.present[past]].max(axis=1)
    if not (actor.is_prop and len(sides)):
        return actor
    return replace(actor, size=max(float(np.median(sides)), actor.size))


def as_obstacle(shape: SampledShape | None) -> SampledShape | None:
    """What a crowd avoids of a changing shape: one box if it travels, and else its first frame."""
    if shape is None or shape.grain:
        return None
    travel = np.ptp(shape.bounds.mean(axis=1), axis=0).max()
    return (
        replace(shape, snapshots=()) if travel > np.diff(shape.bounds, axis=1).max() / 2 else None
    )
