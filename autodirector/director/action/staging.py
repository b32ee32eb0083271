"""The side that the action was staged to be seen from: by the set, and by the plane it lies in."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths.arrays import (
    UP,
    Array,
    bearing,
    cross,
    dot,
    flat,
    from_bearing,
    length,
    ramp,
    unit,
    wrap_angle,
)
from ...maths.filters import smooth
from ...model.scene_model import SceneModel

BEARINGS, STEP_S, BLUR_S = np.radians(range(0, 360, 15)), 1.0, 6.0
CLEAR_STAGES, HEIGHT_STAGES = 1.0, 0.3  # rays start past the things that it uses
# Blender's front view, a little toward its default camera, as strong as scenery 36 degrees wide.
USUAL_FRONT = 0.1 * np.array((-0.12, 1.0, 0.0))
FACE_RADIANS, WALL_RAYS = 0.01, 3  # a second ray tells how a surface faces; a wall stops this many
LANDMARK_PULL, LANDMARK_STAGES = 0.15, (1.0, 3.0)  # scenery so far off was built to stand behind it
PLANAR_DEPTHS = (0.7, 0.4)  # over its length
LONG_STAGES = (2.2, 1.3)  # the deviation along the plane: from the side, so long a one is tiny
# The wall at its end, less this share of that behind it: a corner is built to be looked into.
WALLED_END, BEHIND_SHARE = (0.17, 0.07), 0.4
OBLIQUE_RADIANS = np.radians(14)  # left toward the open side: exactly square on, a solid looks flat
INDOOR_SHARES = (0.55, 0.78)  # of the rays, that meet a wall
LAID_OUT_DEPTHS = (0.7, 2.0)  # over its height


@dataclass(frozen=True, eq=False)
class Staging:
    fronts: Array  # [sample, 3]: the way to look, from the open side of the set
    squares: Array  # [sample], from 0 to 1: how far it is laid out across that view, as on a stage
    layouts: Array  # [sample], from 0 to 1: how far it is spread over the ground, as on a board
    indoors: Array  # [sample], from 0 to 1: it has walls all round

    def __getitem__(self, rows: Array) -> Staging:
        return Staging(*(each[rows] for each in vars(self).values()))


def find_staging(
    world: SceneModel,
    layout: tuple[Array, Array],
    landmarks: tuple[Array, Array],
    centres: Array,
    stages: Array,
    rate: float,
) -> Staging:
    """`layout` has the points [sample, point, 3] and masses of the action and of what it touches,
    at `rate` a second. `landmarks` has their places [landmark, 3] and masses [sample, landmark]."""
    blur = BLUR_S * rate
    normals, deep, long, _ = _dimensions(_swept_covariance(*layout, blur))
    backed, walled, enclosed = _backing(world, centres, stages, rate)
    toward = flat(landmarks[0] - centres[:, None])
    pulls = landmarks[1] * ramp(length(toward) / stages[:, None], *LANDMARK_STAGES)
    backed += LANDMARK_PULL * smooth(np.einsum("sl,slx->sx", pulls, unit(toward)), blur)
    at_end = np.abs(dot(walled, cross(normals, UP))) - BEHIND_SHARE * np.abs(dot(walled, normals))
    squares = ramp(deep / long, *PLANAR_DEPTHS) * ramp(at_end, *WALLED_END)
    squares *= ramp(long / smooth(stages, blur), *LONG_STAGES)
    fronts = unit(backed + USUAL_FRONT)
    normals *= np.where(dot(normals, fronts) < 0, -1, 1)[:, None]
    turns = wrap_angle(bearing(normals) - bearing(fronts))
    turns -= turns.clip(-OBLIQUE_RADIANS, OBLIQUE_RADIANS)
    fronts = from_bearing(bearing(fronts) + squares * turns)
    _, deep_now, _, tall_now = _dimensions(_swept_covariance(*layout, 0))
    layouts = ramp(deep_now / tall_now, *LAID_OUT_DEPTHS)
    return Staging(fronts, squares, layouts, ramp(enclosed, *INDOOR_SHARES))


def _dimensions(covariance: Array) -> tuple[Array, Array, Array, Array]:
    """The level direction [sample, 3] in which points spread least, and their deviations [sample]
    along that, across it, and upward."""
    variances, axes = np.linalg.eigh(covariance[:, :2, :2])
    deep, long, tall = np.sqrt(np.c_[variances, covariance[:, 2, 2]].clip(1e-12)).T
    return np.pad(axes[..., 0], ((0, 0), (0, 1))), deep, long, tall


def _swept_covariance(points: Array, masses: Array, sigma: float) -> Array:
    """[sample, 3, 3], of everywhere that the points are within about `sigma` samples."""
    offsets, masses = points - points.mean(axis=(0, 1)), masses / masses.sum(axis=1, keepdims=True)
    weighted = offsets.astype(float) * masses[..., None]
    means = smooth(weighted.sum(axis=1), sigma)
    squares = smooth(weighted.swapaxes(1, 2) @ offsets, sigma)
    result: Array = squares - means[:, :, None] * means[:, None]
    return result


def _backing(
    world: SceneModel, centres: Array, stages: Array, rate: float
) -> tuple[Array, Array, Array]:
    """The way [sample, 3] to look squarely at what stands round the action, which is longer for
    more of it; the same for walls and backdrops alone; and the share [sample] that those take."""
    step = max(round(STEP_S * rate), 1)
    ways = from_bearing(BEARINGS + np.array([[0], [FACE_RADIANS]]))
    middles, stages = centres[::step, None, None], stages[::step, None, None, None]
    starts = middles + stages * (CLEAR_STAGES * ways + HEIGHT_STAGES * UP)
    hits = world.opaque.cast(starts.reshape(-1, 3), (starts + world.reach * ways).reshape(-1, 3))
    meshes, depths = (each.reshape(starts.shape[:3]) for each in (hits.meshes, hits.distances))
    ends, first = starts + ways * np.minimum(depths, world.reach)[..., None], meshes[:, 0]
    wall = ((first[..., None] == first[:, None]).sum(axis=2) >= WALL_RAYS) & (first >= 0)
    into = unit(cross(ends[:, 1] - ends[:, 0], UP))
    into = np.where((wall & (first == meshes[:, 1]))[..., None], into, ways[0])
    backed, walled, enclosed = (
        smooth(each.mean(axis=1), BLUR_S / STEP_S).repeat(step, axis=0)[: len(centres)]
        for each in (into * (first >= 0)[..., None], into * wall[..., None], wall)
    )
    return backed, walled, enclosed
