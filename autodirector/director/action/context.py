"""What makes an action legible: the set that it uses, the ground under a leap, the way ahead."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np

from ...maths.arrays import UP, Array, from_bearing, length, ramp, transform, unit
from ...maths.boxes import axis_scales, distance_to_box, to_box_space
from ...maths.filters import dilate, linger, smooth
from ...model.scene_model import SceneModel
from .landmarks import find_landmarks, fixture_boxes

# A *stage* is a length between a subject's size and the range that it covers in a few seconds.
STAGE_S, STAGE_EXPONENT, MAX_STAGE_SIZES = 2.0, 0.5, 3.0
NEAR_STAGES = (1.3, 0.25)  # from a piece of the set to the subject's surface
LANDMARK_HEIGHTS = 1.5  # a tall piece is near from this many of its own heights further off
TOO_LARGE_STAGES, TOO_SMALL_STAGES = (8.0, 3.5), (0.06, 0.25)
IN_REACH_STAGES = (4.5, 2.0)  # further from where the action is now, it cannot share a frame
SEEN_STAGES = 1.2  # of a long piece, only so much to either side of the action is wanted
SHEET_THICKNESS, MAX_SHEET_STAGES = 0.02, 1.5  # a level piece as thin and wide is only the ground
BEFORE_S, AFTER_S = 4.0, 2.5  # for a piece's claim to fall by e, before it is reached and after
LEADS, PROBES, MAX_FIXTURES, SHOWN_FIXTURES = 12, 8, 200, 8
GROUND_SIZES, AIRBORNE_SIZES, LEAP_S, GROUND_MASS = 5.0, (0.1, 0.4), 2.0, 0.8
BESIDE_STAGES, LOOP_MASS, MAX_LOOPS = (3.0, 1.5), 0.25, 16
AHEAD_S, AHEAD_SIZES, AHEAD_MASS = 1.0, 2.0, 0.3
FRONT_BEARINGS, FRONT_STEP_S, FRONT_BLUR_STEPS = np.radians(range(0, 360, 15)), 1.0, 6
FRONT_CLEAR_STAGES, FRONT_HEIGHT_STAGES = 1.0, 0.3  # rays start past the things that it uses
# Blender's front view, a little toward its default camera, as strong as scenery 36 degrees wide.
USUAL_FRONT = 0.1 * np.array((-0.12, 1.0, 0.0))
CORNERS = 0.95 * np.array(list(product((-1, 1), repeat=3)))


@dataclass(frozen=True, eq=False)
class Surroundings:
    poses: Array  # [fixture, 3, 4]
    halves: Array  # [fixture, 3]
    claims: Array  # [sample, fixture], up to 1
    centres: Array  # [sample, 3]: of the action
    stages: Array  # [sample]
    fronts: Array  # [sample, 3]: the way to look, from the open side of the set
    marks: Array  # [sample, mark, 3]: the ground under each lead, where it is going, and loops
    mark_claims: Array  # [sample, mark]
    landmarks: Array  # [landmark, 3]
    landmark_masses: Array  # [sample, landmark]

    def on(self, rows: Array) -> tuple[Array, Array]:
        """Points [row, mark, 3] and their masses [row, mark], which sum to 1 at most."""
        shown = np.argsort(-self.claims[rows].sum(axis=0), kind="stable")[:SHOWN_FIXTURES]
        claims, poses, halves = (
            self.claims[rows][:, shown] ** 2,
            self.poses[shown],
            self.halves[shown],
        )
        claims /= np.maximum(claims.sum(axis=1, keepdims=True), 1)
        reach = np.minimum(SEEN_STAGES * self.stages[rows, None, None] / axis_scales(poses), halves)
        middles = to_box_space(poses, self.centres[rows, None]).clip(reach - halves, halves - reach)
        corners = transform(poses[:, None], middles[:, :, None] + CORNERS * reach[:, :, None])
        used = self.mark_claims[rows].any(axis=0)
        masses = np.c_[
            claims.repeat(len(CORNERS), 1) / len(CORNERS), self.mark_claims[rows][:, used]
        ]
        masses /= np.maximum(masses.sum(axis=1, keepdims=True), 1)
        return np.hstack([corners.reshape(len(rows), -1, 3), self.marks[rows][:, used]]), masses


def find_surroundings(
    world: SceneModel, frames: Array, shares: Array, scales: Array, travels: Array, loops: list[int]
) -> Surroundings:
    """Each one's share of the action, and its subject's scale and travel, are [sample, actor].
    The actors `loops` are background, and count as context where the action comes near them."""
    leads = np.argsort(-shares.sum(axis=0), kind="stable")[:LEADS]
    rate = world.rate / np.diff(frames).max(initial=1)
    weights = shares[:, leads] / shares[:, leads].sum(axis=1, keepdims=True)
    cores = np.stack([world.actors[lead].core[frames] for lead in leads], axis=1)
    reach, sizes = round(STAGE_S * rate), scales[:, leads]
    ranges = length(dilate(cores, reach) + dilate(-cores, reach))
    stages = sizes * np.clip((ranges / sizes) ** STAGE_EXPONENT, 1, MAX_STAGE_SIZES)
    poses, halves, claims = _fixture_claims(world, frames, leads, weights, stages)
    marks, mark_claims = [], []
    for lead in leads:
        ground, airborne = _ground(world, frames, lead, rate)
        marks += [ground, _ahead(world, frames, lead, scales[:, lead])]
        mark_claims += [GROUND_MASS * airborne * shares[:, lead]]
        mark_claims += [AHEAD_MASS * travels[:, lead] * shares[:, lead]]
    held = linger(claims, BEFORE_S * rate, AFTER_S * rate)
    centres, stage = np.einsum("sl,slx->sx", weights, cores), (weights * stages).sum(axis=1)
    held *= ramp(
        distance_to_box(poses, halves, centres[:, None]) / stage[:, None], *IN_REACH_STAGES
    )
    actors = [world.actors[index] for index in loops if world.actors[index].weight > 0]
    nearness = [
        ramp(length(a.core[frames] - centres) / np.maximum(stage, a.size), *BESIDE_STAGES)
        for a in actors
    ]
    for row in np.argsort([-near.sum() for near in nearness], kind="stable")[:MAX_LOOPS]:
        marks += [actors[row].low[frames], actors[row].high[frames]]
        mark_claims += [LOOP_MASS * nearness[row] * actors[row].present[frames]] * 2
    return Surroundings(
        poses,
        halves,
        held,
        centres,
        stage,
        _fronts(world, centres, stage, rate),
        np.stack(marks, 1),
        np.stack(mark_claims, 1),
        *find_landmarks(world, centres, stage),
    )


def _fronts(world: SceneModel, centres: Array, stages: Array, rate: float) -> Array:
    """[sample, 3]: toward where walls, a backdrop or scenery stand, or else as Blender looks."""
    step, ways = max(round(FRONT_STEP_S * rate), 1), from_bearing(FRONT_BEARINGS)
    middles, stages = centres[::step, None], stages[::step, None, None]
    starts = middles + stages * (FRONT_CLEAR_STAGES * ways + FRONT_HEIGHT_STAGES * UP)
    hits = world.opaque.cast(starts.reshape(-1, 3), (starts + world.reach * ways).reshape(-1, 3))
    backed = smooth(hits.blocked.reshape(-1, len(ways)) @ ways / len(ways), FRONT_BLUR_STEPS)
    return unit(backed + USUAL_FRONT).repeat(step, axis=0)[: len(centres)]


def _fixture_claims(
    world: SceneModel, frames: Array, leads: Array, weights: Array, stages: Array
) -> tuple[Array, Array, Array]:
    """The boxes of pieces of the set, and how near the action is to each [sample, fixture]."""
    poses, halves, heights = fixture_boxes(world)
    longest = 2 * (halves * axis_scales(poses)).max(axis=1)
    ratios = longest / np.average(stages, weights=weights)
    fits = ramp(ratios, *TOO_LARGE_STAGES) * ramp(ratios, *TOO_SMALL_STAGES)
    fits *= (heights > SHEET_THICKNESS * longest) | (ratios < MAX_SHEET_STAGES)
    kept = np.flatnonzero(fits)
    track = world.actors[leads[0]].core[frames[:: len(frames) // PROBES + 1]]
    away = length(poses[kept, None, :, 3] - track).min(axis=1)
    kept = kept[np.argsort(away, kind="stable")[:MAX_FIXTURES]]
    poses, halves, claims = poses[kept], halves[kept], np.zeros((len(frames), len(kept)))
    standing = np.sqrt(weights / weights.max(axis=1, keepdims=True))
    towers = LANDMARK_HEIGHTS * heights[kept] * (heights[kept] >= longest[kept])
    for column, lead in enumerate(leads if len(kept) else ()):
        actor, stage = world.actors[lead], stages[:, column, None]
        gaps = distance_to_box(poses, halves, actor.hull.points(frames)[:, :PROBES, None]).min(
            axis=1
        )
        near = ramp(gaps / np.maximum(stage, towers), *NEAR_STAGES)
        claims = np.maximum(claims, near * (standing[:, column] * actor.present[frames])[:, None])
    # A panel that is never touched is a lamp or a reflector more often than a part of the story.
    sides = halves * axis_scales(poses)
    panels = (sides.min(axis=1) < SHEET_THICKNESS * sides.max(axis=1)) & (claims.max(axis=0) < 1)
    return poses, halves, claims * fits[kept] * ~panels


def _ahead(world: SceneModel, frames: Array, index: int, scales: Array) -> Array:
    """[sample, 3]: a point on the way to where an actor will soon be."""
    core = world.actors[index].core
    way = core[np.minimum(frames + world.count(AHEAD_S), len(core) - 1)] - core[frames]
    reach = np.minimum(length(way), AHEAD_SIZES * scales)
    result: Array = core[frames] + unit(way) * reach[:, None]
    return result


def _ground(world: SceneModel, frames: Array, index: int, rate: float) -> tuple[Array, Array]:
    """The ground under an actor [sample, 3], and how far it has left it for a leap or a fall."""
    actor = world.actors[index]
    core, reach = actor.core[frames], GROUND_SIZES * actor.size
    drops = world.solid.cast(core, core - UP * reach).distances
    gaps = (np.minimum(drops, reach) - (core[:, 2] - actor.low[frames, 2])) / actor.size
    airborne = ramp(gaps, *AIRBORNE_SIZES) * np.isfinite(drops)
    lands = dilate(gaps < AIRBORNE_SIZES[0], round(LEAP_S * rate))
    return core - UP * np.minimum(drops, reach)[:, None], airborne * lands
