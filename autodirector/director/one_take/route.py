"""Finds a travelling shot's way through the set, by a beam search over place and velocity.

Each step keeps the cheapest camera in every cell round the subject. So one that is poor now lives
on, and wins if it is in place for what comes later.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.progress import Progress, Work
from ...maths.arrays import Array, bearing, length, unit, wrap_angle
from ...maths.filters import smooth
from ...maths.projection import view_axes, yaw_and_pitch
from ..scoring.term_costs import TermCosts
from ..scoring.terms import cost
from .scorer import TakeScorer

PROGRESS_LABEL = "Planning the take"
STEP_S, CORNER_BLUR_S = 0.4, 0.22
# Cells: by bearing, by the logarithm of the distance in reaches, and by elevation.
BEARINGS, DISTANCE_EDGES = 20, np.log((0.55, 0.75, 1.0, 1.3, 1.8, 2.6, 4.0))
ELEVATION_EDGES = np.radians((-12, 6, 22))
BEAM, OPENINGS = 360, 1500
OPENING_REACHES, OPENING_DEG = (0.4, 3.0), (-20, 35)
# Random changes of velocity in a step, in reaches a second. Fewer of them are up or down.
NUDGES, LEVEL = np.array((0.04, 0.08, 0.12, 0.18, 0.26, 0.4)), np.array((1, 1, 0.35))
TRAIL_S, TRAIL_PULL = 1.2, 0.4  # one move makes for where the subject was, as through a door
AHEAD_S, CATCHING_REACHES_PER_S = 1.0, 1.0
JITTER = 0.25  # a cost by bearing, so that each seed gives another take


@dataclass(frozen=True, eq=False)
class _Cameras:
    """Arrays are [camera, ...]."""

    positions: Array
    velocities: Array
    angles: Array
    pans: Array  # radians a second
    costs: Array  # of the way here
    parents: Array

    def __getitem__(self, rows: Array) -> _Cameras:
        return _Cameras(*(each[rows] for each in vars(self).values()))


def find_route(scorer: TakeScorer, random: np.random.Generator) -> Work[Array]:
    """[row, 3]: a position for each frame."""
    count, fps = len(scorer.attention.frames), scorer.world.rate
    steps = max(round((count - 1) / (STEP_S * fps)), 1)
    rows = np.unique(np.linspace(0, count - 1, steps + 1).round().astype(int))
    cameras, history, liked = _openings(scorer, random), [], random.uniform(-np.pi, np.pi)
    for number, row in enumerate(rows.tolist()):
        yield Progress(PROGRESS_LABEL, number / len(rows))
        if number:
            cameras = _moved(scorer, cameras, int(rows[number - 1]), row, random)
            cameras = cameras[_best_of_each_cell(scorer, cameras, row)]
        places = cameras.positions[:, None], cameras.angles[:, None], np.array([row])
        rates = scorer.totals(*places, looks=True)[:, 0]
        cameras.costs[:] += STEP_S * (rates + JITTER * np.cos(cameras.angles[:, 0] - liked))
        history.append((cameras.positions, cameras.parents))
    best, route = int(cameras.costs.argmin()), []
    for positions, parents in reversed(history):
        route.append(positions[best])
        best = parents[best]
    axes = [np.interp(np.arange(count), rows, axis) for axis in np.array(route[::-1]).T]
    return smooth(np.stack(axes, axis=1), CORNER_BLUR_S * fps, keep_slope=True)


def _openings(scorer: TakeScorer, random: np.random.Generator) -> _Cameras:
    """Cameras all round the first subject, going along with it."""
    attention, rows = scorer.attention, np.zeros(1, int)
    pitches = np.radians(random.uniform(*OPENING_DEG, OPENINGS))
    ways = view_axes(random.uniform(-np.pi, np.pi, OPENINGS), pitches)[:, 2]
    distances = attention.reaches[0] * np.geomspace(*OPENING_REACHES, OPENINGS)
    positions = attention.anchors[0] + ways * distances[:, None]
    velocities = scorer.drift[0] + attention.reaches[0] * NUDGES[2] * LEVEL * random.normal(
        size=ways.shape
    )
    angles = attention.aim(positions[:, None], rows)[:, 0]
    return _Cameras(
        positions, velocities, angles, 0 * angles, np.zeros(OPENINGS), rows.repeat(OPENINGS)
    )


def _moved(
    scorer: TakeScorer, cameras: _Cameras, before: int, row: int, random: np.random.Generator
) -> _Cameras:
    """Each camera after each of its moves that does not go through the set."""
    attention, fps, rows = scorer.attention, scorer.world.rate, np.array([row])
    seconds, old = (row - before) / fps, cameras.velocities
    along = (attention.anchors[row] - attention.anchors[before]) / seconds
    kept_up = old + scorer.drift[row] - scorer.drift[before]
    trail = attention.anchors[max(row - round(TRAIL_S * fps), 0)] - cameras.positions
    chasing = unit(trail) * np.maximum(length(along), TRAIL_PULL * length(trail))[:, None]
    noise = random.normal(size=(len(NUDGES), *old.shape)) * LEVEL * attention.reaches[row]
    moves = [old, kept_up, 0 * old, old / 2, (old + along) / 2, (old + chasing) / 2]
    velocities = np.concatenate([*moves, *((old + kept_up) / 2 + NUDGES[:, None, None] * noise)])
    parents = np.resize(np.arange(len(old)), len(velocities))
    starts = cameras.positions[parents]
    positions = starts + velocities * seconds
    margin = unit(velocities) * scorer.evaluator.settings.clearance_m
    free = ~scorer.world.solid.cast(starts, positions + margin).blocked | ~velocities.any(axis=1)
    positions, velocities, parents = positions[free], velocities[free], parents[free]
    angles = attention.aim(positions[:, None], rows)[:, 0]
    pans = wrap_angle(angles - cameras.angles[parents]) / seconds
    pushes, swings = (velocities - old[parents]) / seconds, (pans - cameras.pans[parents]) / seconds
    changes = (each[:, None] for each in (velocities, pushes, pans, swings * (before > 0)))
    costs = (
        cameras.costs[parents]
        + seconds * TermCosts(scorer.motion(list(changes), rows)).total()[:, 0]
    )
    return _Cameras(positions, velocities, angles, pans, costs, parents)


def _catching_up(scorer: TakeScorer, cameras: _Cameras, row: int) -> Array:
    """[camera]: an estimate of what it will yet cost to be behind. Without it, those that have
    saved themselves the walk would crowd out those that are on their way."""
    attention, fps = scorer.attention, scorer.world.rate
    later = min(row + round(AHEAD_S * fps), len(attention.frames) - 1)
    gaps = length(
        cameras.positions + cameras.velocities * (later - row) / fps - attention.anchors[later]
    )
    behind = np.maximum(gaps / attention.reaches[later], 1)
    seconds = np.minimum((behind - 1) / CATCHING_REACHES_PER_S, (len(attention.frames) - row) / fps)
    return cost("hanging_back", np.log(behind), seconds)[1]


def _best_of_each_cell(scorer: TakeScorer, cameras: _Cameras, row: int) -> Array:
    """The rows of the cheapest camera in each cell. The beam is shared evenly among bearings."""
    offsets = (cameras.positions - scorer.attention.anchors[row]) / scorer.attention.reaches[row]
    sectors = (bearing(offsets) / (2 * np.pi) % 1 * BEARINGS).astype(int)
    rings = DISTANCE_EDGES.searchsorted(np.log(length(offsets) + 1e-9))
    levels = ELEVATION_EDGES.searchsorted(yaw_and_pitch(offsets)[1])
    cells = (sectors * (len(DISTANCE_EDGES) + 1) + rings) * (len(ELEVATION_EDGES) + 1) + levels
    costs = cameras.costs + _catching_up(scorer, cameras, row)
    order = np.argsort(costs, kind="stable")
    best = order[np.unique(cells[order], return_index=True)[1]]
    best = best[np.lexsort((costs[best], sectors[best]))]
    ranks = np.arange(len(best)) - sectors[best].searchsorted(sectors[best])
    result: Array = best[np.argsort(ranks, kind="stable")[:BEAM]]
    return result
