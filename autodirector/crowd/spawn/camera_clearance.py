"""Keeps agents away from the lens, and off the sight line from the camera to the hero."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...maths.arrays import UP, Array, length
from ...maths.raster import to_complex
from ...model.recipe import AgentGroup
from ...model.site import ActorCylinder, Site, SiteCamera
from .scatter import Discs

LEAD_S = 3.0  # the way is cleared this long before the cut
SIGHT_LINE_RADIUS_M = 0.45
MAX_LINE_POINTS = 30  # along that line
CYLINDER_HEIGHT_M = 0.6
# the aim above its centre; how far out of frame it still counts
HERO_LIFT_M, HERO_MARGIN_M = 0.3, 1.0
DISC_STEP_M = 0.15  # a moving camera leaves a disc this often


def depths_in_view(
    view: SiteCamera, rows: Array | int, points: Array, margin: Array | float = 0
) -> Array:
    """Each point's depth, or infinity if it is out of the picture."""
    poses, halves = view.poses[rows], view.half_views[rows]
    local = np.einsum("...i,...ij->...j", points - poses[..., 3], poses[..., :3])
    depths = -local[..., 2]
    inside = np.abs(local[..., :2]) < halves * depths[..., None] + np.asarray(margin)[..., None]
    return np.where(inside.all(axis=-1) & (depths > 0), depths, np.inf)


def _keep_out_points(
    site: Site, view: SiteCamera, group: AgentGroup
) -> list[tuple[Array, float, Array]]:
    """Points [frame of the shot, 3] to keep off, each with its radius and when it holds."""
    rows, lens = np.arange(len(view.poses)), view.poses[..., 3]
    found = [(lens, group.clear_lens, np.ones(len(rows), bool))] if group.clear_lens else []
    if group.hero:
        centres = site.places[group.hero].centres
        hero = centres[np.minimum(view.start + rows, len(centres) - 1)] + HERO_LIFT_M * UP
        if (shown := np.isfinite(depths_in_view(view, rows, hero, HERO_MARGIN_M))).any():
            far = float(length(hero - lens)[shown].max())
            count = min(int(far / SIGHT_LINE_RADIUS_M / 1.4) + 1, MAX_LINE_POINTS)
            radius = max(SIGHT_LINE_RADIUS_M, 0.6 * far / count)
            found += [(lens + (hero - lens) * n / count, radius, shown) for n in range(count)]
    return found


def camera_cylinders(site: Site, groups: Sequence[AgentGroup]) -> tuple[ActorCylinder, ...]:
    """Invisible moving obstacles for walkers to avoid. Idle ones are reused in later shots."""
    frames, lead = len(site.frames), round(LEAD_S * float(site.fps))
    movers: list[ActorCylinder] = []
    free: list[int] = []
    for group in {(group.clear_lens, group.hero): group for group in groups}.values():
        for view in site.views:
            first, stop = max(view.start - lead, 0), view.start + len(view.poses)
            for points, radius, holds in _keep_out_points(site, view, group):
                idle = (n for n, m in enumerate(movers) if m.radius == radius and free[n] <= first)
                if (number := next(idle, len(movers))) == len(movers):
                    bases = np.tile(points[0], (frames, 1))
                    absent = np.zeros(frames, bool)
                    movers.append(ActorCylinder("Camera", bases, radius, CYLINDER_HEIGHT_M, absent))
                    free.append(0)
                rows = np.clip(np.arange(first, frames) - view.start, 0, len(points) - 1)
                movers[number].bases[first:] = points[rows] - UP * CYLINDER_HEIGHT_M / 2
                coming = np.convolve(holds[rows[: stop - first]], np.ones(lead + 1))[lead:] > 0
                movers[number].present[first:stop], free[number] = coming, stop + lead
    return tuple(movers)


def camera_discs(site: Site, group: AgentGroup) -> Discs:
    """The ground where a stationary agent would be in some shot's way."""
    found = Discs.none()
    for view in site.views:
        for points, radius, holds in _keep_out_points(site, view, group):
            spots = points[holds]
            spots = spots[np.unique(np.rint(spots / DISC_STEP_M), axis=0, return_index=True)[1]]
            found += Discs(to_complex(spots), spots[:, 2] - 1, np.full(len(spots), radius))
    return found
