"""Props that start out touching each other, such as a wall of bricks, and are filmed as one."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import length
from ...maths.boxes import farthest_points
from ...model.scene_model import SceneModel

LEAST_PIECES, OUTLINE = 3, 4


def find_piles(take: SceneModel) -> dict[int, tuple[int, ...]]:
    """For each piece of a pile, the few pieces that mark the whole pile's outline."""
    props = [index for index, actor in enumerate(take.actors) if actor.is_prop and actor.present[0]]
    if len(props) < LEAST_PIECES:
        return {}
    low = np.array([take.actors[index].low[0] for index in props])
    high = np.array([take.actors[index].high[0] for index in props])
    slack, left = 0.15 * (high - low).max(axis=1), np.ones(len(props), bool)
    piles: dict[int, tuple[int, ...]] = {}
    while left.any():
        pile = [int(left.argmax())]
        left[pile] = False
        for piece in pile:
            gaps = length(np.maximum(np.maximum(low - high[piece], low[piece] - high), 0))
            touching = np.flatnonzero(left & (gaps < np.minimum(slack, slack[piece])))
            left[touching] = False
            pile += touching.tolist()
        if len(pile) >= LEAST_PIECES:
            outline = tuple(
                props[pile[row]] for row in farthest_points((low + high)[pile], OUTLINE)
            )
            piles |= {props[piece]: outline for piece in pile}
    return piles
