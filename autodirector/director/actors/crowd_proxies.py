"""Makes an `Actor` of one agent, or of a crowd's mass, so that a camera can frame it."""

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

LAP_SIZES, SITTING_BLUR_S = 0.22, 0.25  # a lap is from the feet of one who sits, back to the hips
PERSON_SLIMNESS = 2.8  # height over radius, under which an agent is no person
MASS_POINTS, MASS_BLUR_S = 20, 1.0
MASS_POINT_SIZES, MASS_CORE_SIZES = 1.15, 0.3  # heights: of its points, and of its core above them
CORNERS = np.array(list(product((-1, 1), repeat=3)), float)


def _boxes(centres: Array, headings: Array, halves: Array, points: Array, clear: bool) -> BoxHull:
    """`centres` and `headings` are [frame, box, ...], and each box has the same `points`."""
    ahead = from_bearing(headings)
    poses = np.stack([ahead, np.cross(UP, ahead), np.broadcast_to(UP, ahead.shape), centres], -1)
    pieces = np.repeat(np.arange(len(halves)), len(points))
    places = np.tile(points, (len(halves), 1)) * halves[pieces]
    see_through = tuple(range(len(halves))) if clear else ()
    return BoxHull(poses.astype(np.float32), halves, {}, pieces, places, see_through)


def agent_proxy(world: SceneModel, agent: int) -> Actor:
    """One box that follows the agent, with a head if it is shaped like a person."""
    extras = world.extras
    assert extras
    feet, facing = extras.places[:, agent].astype(float), extras.headings[:, agent].astype(float)
    radius, size = float(extras.radii[agent]), float(extras.standing[agent])
    sits = smooth(
        1.0 * (extras.actions[:, agent] == ACTIONS.index("sit")), SITTING_BLUR_S * world.rate
    )
    heights = size * (1 + (SITTING_HEIGHT_SHARE - 1) * sits)
    crown = feet + UP * heights[:, None] - from_bearing(facing) * LAP_SIZES * size * sits[:, None]
    upright = size > PERSON_SLIMNESS * radius
    halves = np.array(
        [(0.09 * size, 0.13 * size, 0.42 * size) if upright else (radius, 0.6 * radius, size / 2)]
    )
    middle = crown - UP * halves[0, 2]
    hull = _boxes(middle[:, None], facing[:, None], halves, CORNERS, clear=False)
    reach = np.array((radius, radius, 0))
    tracks = np.ones(len(feet), bool), feet - reach, crown + reach, middle, facing
    name, longest = extras.name_of(agent), max(size, 2 * radius)
    actor = Actor(name, "creature", 1, longest, hull, *tracks, extra="face")
    if not upright:
        return actor
    skull = size / 15
    head = Head(crown - UP * skull, crown - UP * 2 * skull, skull, facing)
    return replace(actor, kind="figure", size=size, head=head, hip_height=size / 2)


def mass_proxy(world: SceneModel, agents: Array, frame: int) -> Actor:
    """See-through points just over some heads. `agents` come nearest the middle first."""
    extras = world.extras
    assert extras
    agents = agents[: max(len(agents) * 2 // 3, 1)]  # not the stragglers
    chosen = agents[farthest_points(extras.places[frame, agents].astype(float), MASS_POINTS)]
    crowns = extras.places[:, chosen] + UP * MASS_POINT_SIZES * extras.standing[chosen, None]
    crowns = smooth(crowns, MASS_BLUR_S * world.rate, keep_slope=True)
    core = crowns.mean(axis=1) + UP * MASS_CORE_SIZES * float(extras.standing[chosen].mean())
    halves = np.full((len(chosen), 3), 0.01)
    hull = _boxes(crowns, np.zeros(crowns.shape[:2]), halves, np.zeros((1, 3)), clear=True)
    low, high = crowns.min(axis=1) - UP * float(extras.standing[chosen].max()), crowns.max(axis=1)
    way = flat(from_bearing(extras.headings[frame, agents]).mean(axis=0))
    facing = np.full(len(core), np.arctan2(way[1], way[0]))
    size = max(float((high - low)[frame].max()), 1.0)
    name = f"{extras.name_of(int(agents[0]))} and all round"
    present = np.ones(len(core), bool)
    return Actor(name, "creature", 1, size, hull, present, low, high, core, facing, extra="mass")
