"""Splits triangles where their alpha varies, and keeps the pieces that block the view."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ....maths.arrays import Array, length
from ....maths.triangles import spread_weights
from .shaders import Shade

CLEAR = 0.5  # clearer than this does not block
MIN_SAMPLES, MAX_SAMPLES, SPLIT_SAMPLES = 8, 128, 4000  # on a piece, and on those of one size
MAX_SPLITS = 6
MIN_SPLITS_TO_TRACE = 2  # after fewer, the pieces do not follow the outline
GOLDEN_STEP = 0.6180339887
_A, _B, _C = np.eye(3, dtype=np.float32)
_AB, _BC, _CA = (_A + _B) / 2, (_B + _C) / 2, (_C + _A) / 2
QUARTERS = np.array([(_A, _AB, _CA), (_AB, _B, _BC), (_CA, _BC, _C), (_AB, _BC, _CA)])
# From triangles [piece] and barycentric weights [piece or 1, sample, corner].
ShadeAt = Callable[[Array, Array], Shade]


@dataclass(frozen=True, eq=False)
class OpaquePieces:
    whole: Array  # the triangles that block as they are
    corners: Array  # [piece, corner, 3]: the parts of others that do
    sources: Array  # [piece]: its triangle
    tried: int  # how many pieces were shaded


def opaque_pieces(
    corners: Array, triangles: Array, shade: Shade, shade_at: ShadeAt, finest: float, budget: int
) -> OpaquePieces:
    """Quarter `triangles`, of `shade`, down to sides of `finest` or to `budget` pieces in all.

    `corners` is [triangle, corner, 3], of those alone.
    """
    rows = np.arange(len(triangles))
    pieces = np.broadcast_to(np.eye(3, dtype=np.float32), (len(rows), 3, 3))
    sides = length(corners - corners[:, (1, 2, 0)]).max(axis=1)
    kept, tried = [], 0
    for splits in range(MAX_SPLITS + 1):
        clear = np.broadcast_to(shade.clear[..., 0], (len(rows), shade.clear.shape[1]))
        varies = (clear.min(axis=1) <= CLEAR) & (clear.max(axis=1) > CLEAR)
        split = varies & (sides[rows] > finest * 2**splits) & (splits < MAX_SPLITS)
        split &= tried + len(QUARTERS) * split.sum() <= budget
        # Leaves too many or too small to trace block by lot, so that the crown is as dense.
        by_lot = varies & (splits < MIN_SPLITS_TO_TRACE)
        limits = np.where(by_lot, (np.arange(len(rows)) + 1) * GOLDEN_STEP % 1, CLEAR)
        blocks = ~split & ~(clear.mean(axis=1) > limits)
        kept.append((rows[blocks], pieces[blocks]))
        if not split.any():
            break
        rows = rows[split].repeat(len(QUARTERS))
        pieces = (QUARTERS @ pieces[split, None]).reshape(-1, 3, 3)
        samples = min(max(SPLIT_SAMPLES // len(rows), MIN_SAMPLES), MAX_SAMPLES)
        shade = shade_at(triangles[rows], spread_weights(samples) @ pieces)
        tried += len(rows)
    whole = len(kept[0][0])
    rows, pieces = (np.concatenate(column) for column in zip(*kept, strict=True))
    parts = rows[whole:]
    return OpaquePieces(
        triangles[rows[:whole]], pieces[whole:] @ corners[parts], triangles[parts], tried
    )
