"""Stands upright cylinders in for an animated actor, for a crowd to keep clear of."""

from __future__ import annotations

from itertools import product

import numpy as np

from ..maths.arrays import length, transform
from ..maths.boxes import axis_scales
from ..model.site import Mover
from ..model.take import Actor

FIGURE_RADIUS = 0.18  # of its height, which leaves room for swinging arms
BACKDROP_M = 15  # what is this wide in two directions is a sky or a deck, and not in the way
LEAST_SIDE_M = 0.5
MOST_ALONG = 12


def as_movers(actor: Actor) -> list[Mover]:
    if not actor.present.any():
        return []
    if actor.kind == "figure":
        bases = np.c_[actor.core[:, :2], actor.low[:, 2]]
        return [Mover(actor.name, bases, FIGURE_RADIUS * actor.size, actor.size, actor.present)]
    movers: list[Mover] = []
    hull, first = actor.hull, int(actor.present.argmax())
    sides = 2 * hull.halves * axis_scales(hull.poses[first])
    for piece in np.argsort(-sides.prod(axis=1), kind="stable").tolist():
        if np.median(sides[piece]) > BACKDROP_M:
            continue
        poses, half = hull.poses[:, piece].astype(float), hull.halves[piece]
        lying = np.arange(3) != np.abs(poses[first, 2, :3] / axis_scales(poses[first])).argmax()
        width = max(sides[piece, lying].min(), sides[piece].max() / MOST_ALONG, LEAST_SIDE_M)
        counts = np.where(lying, np.ceil(sides[piece] / width - 0.1), 1).clip(1).astype(int)
        radius = float(length((sides[piece] / counts)[lying])) / 2
        height = float(2 * np.abs(poses[first, 2, :3]) @ half)
        for cell in product(*map(range, counts)):
            bases = transform(poses, half * ((2 * np.array(cell) + 1) / counts - 1))
            bases[:, 2] -= height / 2
            mover = Mover(actor.name, bases, radius, height, actor.present)
            if not any(_holds(larger, mover) for larger in movers):
                movers.append(mover)
    return movers


def _holds(larger: Mover, mover: Mover) -> bool:
    offsets = mover.bases - larger.bases
    inside = length(offsets[:, :2]) + mover.radius < larger.radius + 0.1
    return bool((inside & (offsets[:, 2] > -0.5)).all())
