"""What makes an action legible: the set that it uses, the ground under a leap, the way ahead."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np

from ...maths.arrays import UP, Array, length, ramp, transform, unit
from ...maths.boxes import axis_scales, distance_to_box, to_box_space
from ...maths.filters import dilate, linger
from ...model.scene_model import SceneModel
from .landmarks import count_of_kind, find_landmarks, fixture_boxes
from .staging import Staging, find_staging

# A *stage* is a length between a subject's size and the range that it covers in a few seconds.
STAGE_S, STAGE_EXPONENT, MAX_STAGE_SIZES = 2.0, 0.5, 3.0
NEAR_STAGES = (1.3, 0.25)  # from a piece of the set to the subject's surface
TOUCHING_SIZES, PASSED_EXPONENT = (0.25, 0.08), 0.5
LANDMARK_HEIGHTS = 1.5  # a tall piece is near from this many of its own heights further off
TOO_LARGE_STAGES, TOO_SMALL_STAGES = (8.0, 3.5), (0.06, 0.25)
IN_REACH_STAGES = (4.5, 2.0)  # further from where the action is now, it cannot share a frame
SEEN_STAGES = 1.2  # of a long piece, only so much to either side of the action is wanted
SHEET_THICKNESS, MAX_SHEET_STAGES = 0.02, 1.5  # a level piece as thin and wide is only the ground
SLAB_THICKNESS = 0.08  # so is one as thick as this, if it is wide and nothing is under it
BEFORE_S, AFTER_S = 4.0, 2.5  # for a piece's claim to fall by e, before it is reached and after
LEADS, PROBES, MAX_FIXTURES, SHOWN_FIXTURES = 12, 8, 200, 8
MAX_OTHERS = 40
GROUND_SIZES, AIRBORNE_SIZES, LEAP_S, GROUND_MASS = 5.0, (0.1, 0.4), 2.0, 0.8
BESIDE_STAGES, LOOP_MASS, MAX_LOOPS = (3.0, 1.5), 0.25, 16
AHEAD_S, AHEAD_SIZES, AHEAD_MASS = 1.0, 2.0, 0.3
CORNERS = 0.95 * np.array(list(product((-1, 1), repeat=3)))


@dataclass(frozen=True, eq=False)
class Surroundings:
    poses: Array  # [fixture, 3, 4]
    halves: Array  # [fixture, 3]
    claims: Array  # [sample, fixture], up to 1
    centres: Array  # [sample, 3]: of the action
    stages: Array  # [sample]
    staging: Staging
    marks: Array  # [sample, mark, 3]: the ground under each lead, where it is going, and loops
    mark_claims: Array  # [sample, mark]
    landmarks: Array  # [landmark, 3]
    landmark_masses: Array  # [sample, landmark]

    def on(self, rows: Array) -> tuple[Array, Array]:
        """Points [row, mark, 3] and their masses [row, mark], which sum to 1 at most."""
        stage = self.centres[rows], self.stages[rows]
        corners, masses = _near_corners(self.poses, self.halves, self.claims[rows], *stage)
        used = self.mark_claims[rows].any(axis=0)
        masses = np.c_[masses, self.mark_claims[rows][:, used]]
        masses /= np.maximum(masses.sum(axis=1, keepdims=True), 1)
        return np.hstack([corners, self.marks[rows][:, used]]), masses


def _near_corners(
    poses: Array, halves: Array, claims: Array, centres: Array, stages: Array
) -> tuple[Array, Array]:
    """Of the pieces with most claim, the corners [sample, corner, 3] of as much as is near the
    action, and their masses [sample, corner], which sum to 1 at most."""
    shown = np.argsort(-claims.sum(axis=0), kind="stable")[:SHOWN_FIXTURES]
    claims, poses, halves = claims[:, shown] ** 2, poses[shown], halves[shown]
    claims /= np.maximum(claims.sum(axis=1, keepdims=True), 1)
    reach = np.minimum(SEEN_STAGES * stages[:, None, None] / axis_scales(poses), halves)
    middles = to_box_space(poses, centres[:, None]).clip(reach - halves, halves - reach)
    corners = transform(poses[:, None], middles[:, :, None] + CORNERS * reach[:, :, None])
    return corners.reshape(len(centres), -1, 3), claims.repeat(len(CORNERS), 1) / len(CORNERS)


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
    poses, halves, claims, touched = _fixture_claims(world, frames, leads, weights, stages)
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
    probes = [world.actors[lead].hull.points(frames, PROBES) for lead in leads]
    counts = [each.shape[1] for each in probes]
    corners, used = _near_corners(poses, halves, held * touched, centres, stage)
    # The leads of a field of pieces may all be in one corner of it.
    rest = np.setdiff1d(np.flatnonzero(shares.any(axis=0)), leads)
    rest = rest[:: len(rest) // MAX_OTHERS + 1]
    probes += [world.actors[other].core[frames, None] for other in rest]
    left = 1 - shares[:, leads].sum(axis=1, keepdims=True)
    others = left * shares[:, rest] / (shares[:, rest].sum(axis=1, keepdims=True) + 1e-12)
    masses = np.c_[(shares[:, leads] / counts).repeat(counts, 1), others, used]
    layout = np.hstack([*probes, corners]), masses
    landmarks, prominence = find_landmarks(world, centres, stage)
    return Surroundings(
        poses,
        halves,
        held,
        centres,
        stage,
        find_staging(world, layout, (landmarks, prominence), centres, stage, rate),
        np.stack(marks, 1),
        np.stack(mark_claims, 1),
        landmarks,
        prominence,
    )


def _fixture_claims(
    world: SceneModel, frames: Array, leads: Array, weights: Array, stages: Array
) -> tuple[Array, Array, Array, Array]:
    """The boxes of pieces of the set, how near the action is to each [sample, fixture], and whether
    it ever touches it [fixture], from 0 to 1."""
    poses, halves, heights = fixture_boxes(world)
    longest = 2 * (halves * axis_scales(poses)).max(axis=1)
    ratios = longest / (usual := np.average(stages, weights=weights))
    fits = ramp(ratios, *TOO_LARGE_STAGES) * ramp(ratios, *TOO_SMALL_STAGES)
    fits *= (heights > SHEET_THICKNESS * longest) | (ratios < MAX_SHEET_STAGES)
    wide = np.median(2 * halves * axis_scales(poses), axis=1) > 2 * SEEN_STAGES * usual
    bottoms = poses[:, 2, 3] - heights / 2
    lowest = bottoms - heights <= bottoms.min(initial=np.inf)
    fits *= ~(wide & lowest & (heights < SLAB_THICKNESS * longest))
    kept = np.flatnonzero(fits)
    track = world.actors[leads[0]].core[frames[:: len(frames) // PROBES + 1]]
    away = length(poses[kept, None, :, 3] - track).min(axis=1)
    kept = kept[np.argsort(away, kind="stable")[:MAX_FIXTURES]]
    poses, halves, claims = poses[kept], halves[kept], np.zeros((len(frames), len(kept)))
    touched = np.zeros(len(kept))
    standing = np.sqrt(weights / weights.max(axis=1, keepdims=True))
    towers = LANDMARK_HEIGHTS * heights[kept] * (heights[kept] >= longest[kept])
    for column, lead in enumerate(leads if len(kept) else ()):
        actor, stage = world.actors[lead], stages[:, column, None]
        gaps = distance_to_box(poses, halves, actor.hull.points(frames)[:, :PROBES, None]).min(
            axis=1
        )
        near = ramp(gaps / np.maximum(stage, towers), *NEAR_STAGES)
        touched = np.maximum(
            touched, ramp(gaps.min(axis=0) / min(actor.size, stage.mean()), *TOUCHING_SIZES)
        )
        claims = np.maximum(claims, near * (standing[:, column] * actor.present[frames])[:, None])
    # A panel that is never touched is a lamp or a reflector more often than a part of the story.
    sides = halves * axis_scales(poses)
    panels = (sides.min(axis=1) < SHEET_THICKNESS * sides.max(axis=1)) & (claims.max(axis=0) < 1)
    # One of a forest or a fence that it only passes is scenery.
    passed = count_of_kind(sides) ** -(PASSED_EXPONENT * (1 - touched))
    return poses, halves, claims * fits[kept] * ~panels * passed, touched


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
