"""Groups actors into subjects: a pile, a formation, or a rider and mount is one, with parts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...maths.arrays import Array, length
from ...maths.boxes import axis_scales, farthest_points
from ...model.actor import Actor

SAMPLE_FRAMES, CHUNK = 12, 256  # frames on which two actors are compared; actors at a time
ALIKE_LN = 0.12  # two are of a kind if the sides of their bulkiest boxes differ by less than this
# In the smaller one's size. Pieces of a pile touch at the start or the end, or are alike and near.
TOUCHING_SIZES, ALIKE_NEAR_SIZES, PILE_SIZE_RATIO, MIN_PIECES = 0.15, 1.0, 4, 3
# In the larger one's size. A formation keeps this near, and changes its spacing by less than this.
FORMATION_SIZES, FORMATION_SLIP_SIZES, FORMATION_SIZE_RATIO = 3.0, 0.6, 2
FORMATION_SLIP_SHARE = 0.15  # or by this share of the way that they go
PEELING_FRAMES = 3  # of the samples, on which one may be off by itself
GEARED_SHARE = 0.15  # one goes round another, at a distance that changes by less than this
OUTLINE_PIECES = 4
MIN_HEAP = 6  # a subject of so many parts is a heap: it is seen as a mass, and not one by one


@dataclass(frozen=True, eq=False)
class Subject:
    parts: tuple[int, ...]  # actors, the largest first
    outline: tuple[int, ...] = ()  # of a pile that starts as one: the pieces that span it


def count_alike(actors: Sequence[Actor]) -> tuple[Array, Array]:
    """[actor]: a number that those of a kind share, and how many there are of it."""
    sides = np.log(np.maximum([_sides(actor) for actor in actors], 1e-4))
    kinds = np.full(len(actors), -1)
    for index in range(len(actors)):
        if kinds[index] < 0:
            kinds[(kinds < 0) & (np.abs(sides - sides[index]).max(axis=1) < ALIKE_LN)] = index
    return kinds, np.bincount(kinds)[kinds]


def _sides(actor: Actor) -> Array:
    piece, frame = int(actor.hull.halves.prod(axis=1).argmax()), int(actor.present.argmax())
    sides = np.sort(actor.hull.halves[piece] * axis_scales(actor.hull.poses[frame, piece]))
    return np.maximum(sides, 0.02 * sides[-1])  # sheets differ wildly in thickness, unseen


def find_subjects(actors: Sequence[Actor]) -> list[Subject]:
    """Every actor is a part of exactly one."""
    things = [index for index, actor in enumerate(actors) if not actor.head and actor.weight > 0]
    groups: list[list[int]] = []
    outlines: dict[int, tuple[int, ...]] = {}
    if len(things) > 1:
        piled, stacked, together = _links([actors[index] for index in things])
        for pile in (rows for rows in _components(stacked) if len(rows) >= MIN_PIECES):
            middles = np.array([actors[things[row]].core[0] for row in pile])
            outline = tuple(things[pile[row]] for row in farthest_points(middles, OUTLINE_PIECES))
            outlines |= {things[row]: outline for row in pile}
        for rows in (rows for rows in _components(piled) if len(rows) < MIN_PIECES):
            piled[rows] = False
        groups = [[things[row] for row in rows] for rows in _components(piled | together)]
    group_of = {index: group for group in groups for index in group}
    for index in range(len(actors)):
        group_of.setdefault(index, [index])
    for rider, mount in _riders(actors):
        if (joined := group_of[mount]) is not group_of[rider]:
            joined += group_of[rider]
            group_of |= dict.fromkeys(joined, joined)
    distinct = {id(group): group for _, group in sorted(group_of.items())}.values()
    ranked = (tuple(sorted(group, key=lambda index: -actors[index].size)) for group in distinct)
    return [
        Subject(parts, next((outlines[p] for p in parts if p in outlines), ())) for parts in ranked
    ]


def _links(things: list[Actor]) -> tuple[Array, Array, Array]:
    """Each [thing, thing]: they are in a pile; are stacked on the first frame; keep formation."""
    frames = np.linspace(0, len(things[0].core) - 1, SAMPLE_FRAMES).astype(int)
    lows = np.array([actor.low[frames] for actor in things], np.float32)
    highs = np.array([actor.high[frames] for actor in things], np.float32)
    present = np.array([actor.present[frames] for actor in things])
    sizes, kinds = np.array([actor.size for actor in things]), count_alike(things)[0]
    props, middles = np.array([actor.is_prop for actor in things]), (lows + highs) / 2
    travels = length(np.ptp(middles, axis=1))
    piled, stacked, together = np.zeros((3, len(things), len(things)), bool)
    for first in range(0, len(things), CHUNK):
        rows = slice(first, first + CHUNK)
        small, large = np.minimum(sizes[rows, None], sizes), np.maximum(sizes[rows, None], sizes)
        reach = small * np.where(kinds[rows, None] == kinds, ALIKE_NEAR_SIZES, TOUCHING_SIZES)
        for end in (0, -1):
            apart = np.maximum(
                lows[rows, None, end] - highs[:, end], lows[:, end] - highs[rows, None, end]
            )
            near = length(np.maximum(apart, 0)) < reach
            near &= present[rows, None, end] & present[:, end] & props[rows, None] & props
            stacked[rows] |= near & (end == 0)
            # What lands in a pile with others is still the ball that hit them.
            piled[rows] |= (
                near & (large < PILE_SIZE_RATIO * small) & (end == 0 or kinds[rows, None] == kinds)
            )
        gaps = np.sort(length(middles[rows, None] - middles), axis=2)[..., :-PEELING_FRAMES]
        travel = np.minimum(travels[rows, None], travels)
        steady = np.ptp(gaps, axis=2) < np.maximum(
            FORMATION_SLIP_SIZES * large, FORMATION_SLIP_SHARE * travel
        )
        close = (gaps.max(axis=2) < FORMATION_SIZES * large) & (
            large < FORMATION_SIZE_RATIO * small
        )
        geared = np.ptp(gaps, axis=2) < GEARED_SHARE * gaps[..., 0]
        geared &= length(np.ptp(middles[rows, None] - middles, axis=2)) > gaps[..., 0]
        together[rows] = ((steady & close) | geared) & (present[rows, None] == present).all(axis=2)
    # Delegates lie far apart, but the pieces between them were seen to be a heap.
    heaps = np.array([actor.heap for actor in things])
    heaped = (heaps[:, None] == heaps) & (heaps >= 0)
    return piled, stacked | (heaped & props[:, None] & props), together | heaped


def _components(links: Array) -> list[list[int]]:
    """The connected components of a symmetric adjacency matrix."""
    left, found = np.ones(len(links), bool), []
    while left.any():
        group = [int(left.argmax())]
        left[group] = False
        for member in group:
            reached = np.flatnonzero(left & links[member])
            left[reached] = False
            group += reached.tolist()
        found.append(group)
    return found


def _riders(actors: Sequence[Actor]) -> list[tuple[int, int]]:
    """Each carried actor, with the one that goes where its carrier does, if that is filmed."""
    pairs = []
    for index, rider in enumerate(actors):
        if rider.carrier is not None:
            slips = [
                (length(np.ptp(other.core - rider.core, axis=0)) / other.size, number)
                for number, other in enumerate(actors)
                if other.weight > 0 and other.carrier is None
            ]
            pairs += [
                (index, mount) for slip, mount in sorted(slips)[:1] if slip < FORMATION_SLIP_SIZES
            ]
    return pairs
