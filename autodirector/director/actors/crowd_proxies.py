"""One of a crowd, or the mass of it, as an actor that a camera can frame."""

from __future__ import annotations

from dataclasses import replace
from itertools import product

import numpy as np

from ...maths.arrays import UP, Array, flat, from_bearing
from ...maths.boxes import farthest_points
from ...maths.filters import smooth
from ...model.actor import Actor, BoxHull, Head
from ...model.scene_model import SITTING_HEIGHT_SHARE, SceneModel
from ...model.tracks import ACTIONS

LAP = 0.22  # of its height: from the feet of one who sits, back to the hips
UPRIGHT = 2.8  # height over radius, under which an agent is no person
CORNERS = np.array(list(product((-1, 1), repeat=3)), float)


def _boxes(centres: Array, headings: Array, halves: Array, points: Array, clear: bool) -> BoxHull:
    """`centres` and `headings` are [frame, box, ...], and each box has the same `points`."""
    ahead = from_bearing(headings)
    axes = np.stack(
        [ahead, np.cross(UP, ahead), np.broadcast_to(UP, ahead.shape), centres], axis=-1
    )
    pieces = np.repeat(np.arange(len(halves)), len(points))
    places = np.tile(points, (len(halves), 1)) * halves[pieces]
    return BoxHull(
        axes.astype(np.float32), halves, {}, pieces, places, tuple(range(len(halves) * clear))
    )


def as_face(take: SceneModel, agent: int) -> Actor:
    extras = take.extras
    assert extras
    feet, facing = extras.places[:, agent].astype(float), extras.headings[:, agent].astype(float)
    radius, size = float(extras.radii[agent]), float(extras.standing[agent])
    sits = smooth(1.0 * (extras.actions[:, agent] == ACTIONS.index("sit")), 0.25 * take.rate)
    heights = size * (1 + (SITTING_HEIGHT_SHARE - 1) * sits)
    crown = feet + UP * heights[:, None] - from_bearing(facing) * LAP * size * sits[:, None]
    upright = size > UPRIGHT * radius
    halves = np.array(
        [(0.09 * size, 0.13 * size, 0.42 * size) if upright else (radius, 0.6 * radius, size / 2)]
    )
    middle = crown - UP * halves[0, 2]
    hull = _boxes(middle[:, None], facing[:, None], halves, CORNERS, clear=False)
    reach = np.array((radius, radius, 0))
    present = np.ones(len(feet), bool)
    actor = Actor(
        extras.name_of(agent),
        "creature",
        1,
        max(size, 2 * radius),
        hull,
        present,
        feet - reach,
        crown + reach,
        middle,
        facing,
        extra="face",
    )
    if not upright:
        return actor
    skull = size / 15
    head = Head(crown - UP * skull, crown - UP * 2 * skull, skull, facing)
    return replace(actor, kind="figure", size=size, head=head, hip_height=size / 2)


def as_mass(take: SceneModel, agents: Array, frame: int) -> Actor:
    """Points just over some heads. It is seen where they are, and is in nothing's way."""
    extras = take.extras
    assert extras
    agents = agents[: max(len(agents) * 2 // 3, 1)]  # not the stragglers
    chosen = agents[farthest_points(extras.places[frame, agents].astype(float), 20)]
    crowns = extras.places[:, chosen] + UP * 1.15 * extras.standing[chosen, None]
    crowns = smooth(crowns, 1.0 * take.rate, keep_slope=True)
    core = crowns.mean(axis=1) + UP * 0.3 * float(extras.standing[chosen].mean())
    halves = np.full((len(chosen), 3), 0.01)
    hull = _boxes(crowns, np.zeros(crowns.shape[:2]), halves, np.zeros((1, 3)), clear=True)
    low, high = crowns.min(axis=1) - UP * float(extras.standing[chosen].max()), crowns.max(axis=1)
    way = flat(from_bearing(extras.headings[frame, agents]).mean(axis=0))
    facing = np.full(len(core), np.arctan2(way[1], way[0]))
    size = max(float((high - low)[frame].max()), 1.0)
    name = f"{extras.name_of(int(agents[0]))} and all round"
    return Actor(
        name,
        "creature",
        1,
        size,
        hull,
        np.ones(len(core), bool),
        low,
        high,
        core,
        facing,
        extra="mass",
    )
