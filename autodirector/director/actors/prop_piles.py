"""Finds props that start out touching, such as a wall of bricks, so that they are filmed as one."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import length
from ...maths.boxes import farthest_points
from ...model.scene_model import SceneModel

MIN_PIECES, OUTLINE_PIECES, TOUCHING_SIZES = 3, 4, 0.15


def find_piles(world: SceneModel) -> dict[int, tuple[int, ...]]:
    """For each piece of a pile, the few pieces that mark the whole pile's outline."""
    actors = world.actors
    props = [index for index, actor in enumerate(actors) if actor.is_prop and actor.present[0]]
    if len(props) < MIN_PIECES:
        return {}
    low = np.array([actors[index].low[0] for index in props])
    high = np.array([actors[index].high[0] for index in props])
    slack, left = TOUCHING_SIZES * (high - low).max(axis=1), np.ones(len(props), bool)
    piles: dict[int, tuple[int, ...]] = {}
    while left.any():
        pile = [int(left.argmax())]
        left[pile] = False
        for piece in pile:
            gaps = length(np.maximum(np.maximum(low - high[piece], low[piece] - high), 0))
            touching = np.flatnonzero(left & (gaps < np.minimum(slack, slack[piece])))
            left[touching] = False
            pile += touching.tolist()
        if len(pile) >= MIN_PIECES:
            outermost = farthest_points((low + high)[pile], OUTLINE_PIECES)
            outline = tuple(props[pile[row]] for row in outermost)
            piles |= {props[piece]: outline for piece in pile}
    return piles
