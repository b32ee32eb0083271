"""Feet on a flight of stairs, as crowds and as stories lock them."""

from dataclasses import replace

import numpy as np
import pytest
from motions import take
from yards import box, sheet

from autodirector.animation.foot_lock import SWING_CLEARANCE, PoseBatch, lock_clip, lock_feet
from autodirector.animation.foot_planting import TOE_LENGTH
from autodirector.animation.kinematics import sole_points, world_pose
from autodirector.animation.stair_pacing import paced_to_stairs
from autodirector.crowd.sim.track_smoothing import follow_ground
from autodirector.maths.arrays import runs
from autodirector.maths.raster import to_complex
from autodirector.maths.terrain import Terrain
from autodirector.procedural.figure.source_clips import FIGURE_SKELETON
from autodirector.story.floor import SetFloor

STEPS, FOOT_M, RISE_M = 7, 2.0, 0.17  # how many; where the first is; the height of each


def flight(tread, up):
    """Solid steps along -Y, on a floor."""
    edges = -FOOT_M - tread * np.arange(STEPS)
    spans = [(-20, edge) for edge in edges] if up else [(edge, 20) for edge in edges[::-1]]
    steps = [box((-9, 9), span, (RISE_M * n, RISE_M * (n + 1))) for n, span in enumerate(spans)]
    return np.concatenate([sheet((-9, 9), (-20, 20)), *steps])


def measured(clip, terrain):
    """The treads stood on in turn, how deep a sole sinks, and the drop under one that hangs."""
    soles = sole_points(FIGURE_SKELETON, *world_pose(FIGURE_SKELETON, clip))
    outline = np.linspace(soles[:, :, 0], soles[:, :, 1], 6)
    toes = soles[:, :, 1] + 0.8 * TOE_LENGTH * (soles[:, :, 1] - soles[:, :, 0]) * (1, 1, 0)
    outline = np.r_[outline, [toes]]
    floors = terrain.under(outline)
    stances = sorted((run[len(run) // 2], n) for n in (0, 1) for run in runs(clip.contacts[:, n]))
    treads = [round(floors[3, row, foot] / RISE_M) for row, foot in stances]
    hanging = max(np.ptp(floors[1:-1, row, foot]) for row, foot in stances)
    # What only grazes a riser is not in the step, however far below its top.
    solid = np.minimum(*(terrain.under(outline + np.array((0, y, 0))) for y in (-0.015, 0.015)))
    return [n for n in treads if 0 < n < STEPS], (solid - outline[..., 2]).max(), hanging


@pytest.mark.parametrize("up", [True, False], ids=["up", "down"])
@pytest.mark.parametrize(("tread", "pace"), [(0.3, 1.0), (0.3, 0.5), (0.26, 0.5), (0.42, 1.0)])
def test_c34_a_crowd_takes_each_step_with_a_whole_foot(up, tread, pace):
    walk, terrain = take("walk", frames=150), Terrain(flight(tread, up))
    rows = (np.arange(round(130 / pace)) * pace).astype(int)
    flat = np.interp(np.arange(len(rows)) * pace, np.arange(150), to_complex(walk.root))[:, None]
    start = np.array([[0 if up else STEPS * RISE_M]])
    root = follow_ground(flat, start, terrain, np.ones(flat.shape, bool))
    tables = (walk.yaw, walk.hips, walk.rotations, walk.contacts)
    bodies = PoseBatch(root, *(table[rows, None] for table in tables))

    def ground(points, _):
        return terrain.under(points)

    bodies = paced_to_stairs(FIGURE_SKELETON, bodies, walk.fps, ground)
    bodies = lock_feet(FIGURE_SKELETON, bodies, walk.fps, ground, SWING_CLEARANCE)
    clip = replace(walk, labels=walk.labels[rows], **{k: v[:, 0] for k, v in vars(bodies).items()})
    treads, sunk, hanging = measured(clip, terrain)
    assert treads == list(range(1, STEPS))[:: 1 if up else -1]
    assert sunk < 0.02 and hanging < 1e-6
    climbing = (root[1:-1, 0, 2] > 0.1) & (root[1:-1, 0, 2] < STEPS * RISE_M - 0.1)
    assert abs(np.diff((clip.root + clip.hips)[:, 2], 2))[climbing].max() * walk.fps**2 < 9.8


@pytest.mark.parametrize("up", [True, False], ids=["up", "down"])
def test_a_story_keeps_its_timing_and_its_feet_out_of_the_steps(up):
    walk, floor = take("walk", frames=130), SetFloor(triangles := flight(0.3, up))
    root = floor.draped(walk.root + np.array((0, 0, 0 if up else STEPS * RISE_M)))
    clip = lock_clip(FIGURE_SKELETON, replace(walk, root=root), lambda p, _: floor.under(p))
    treads, sunk, hanging = measured(clip, Terrain(triangles))
    assert len(treads) >= 2 and sunk < 0.02 and hanging < 1e-6
    assert abs(np.diff((clip.root + clip.hips)[:, 2])).max() < RISE_M / 2
