"""What the edit asks of a crowd: room at the lens, a view of the hero, and detail up close."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...maths.arrays import UP, Array, length
from ...maths.raster import to_complex
from ...model.recipe import AgentGroup
from ...model.site import ActorCylinder, Site, SiteCamera
from ...model.tracks import Tracks
from .scatter import Discs

LEAD_S = 3.0  # the way is cleared this long before the cut
LINE_M = 0.45  # the radius of the line to the hero
MAX_POSTS = 30  # along that line
TALL_M = 0.6
MAX_CLOSE = 120  # agents with poses of their own; each is skinned on every frame
MAX_CLOSE_POSES = 200_000


def _seen(view: SiteCamera, rows: Array | int, points: Array, margin: Array | float = 0) -> Array:
    """Each point's depth, or infinity if it is out of the picture."""
    poses, halves = view.poses[rows], view.half_views[rows]
    local = np.einsum("...i,...ij->...j", points - poses[..., 3], poses[..., :3])
    depths = -local[..., 2]
    inside = np.abs(local[..., :2]) < halves * depths[..., None] + np.asarray(margin)[..., None]
    return np.where(inside.all(axis=-1) & (depths > 0), depths, np.inf)


def _posts(site: Site, view: SiteCamera, group: AgentGroup) -> list[tuple[Array, float, Array]]:
    """Points [frame of the shot, 3] to keep off, each with its radius and when it holds."""
    rows, lens = np.arange(len(view.poses)), view.poses[..., 3]
    posts = [(lens, group.clear_lens, np.ones(len(rows), bool))] if group.clear_lens else []
    if group.hero:
        centres = site.places[group.hero].centres
        hero = centres[np.minimum(view.start + rows, len(centres) - 1)] + 0.3 * UP
        if (shown := np.isfinite(_seen(view, rows, hero, 1.0))).any():
            far = float(length(hero - lens)[shown].max())
            count = min(int(far / LINE_M / 1.4) + 1, MAX_POSTS)
            radius = max(LINE_M, 0.6 * far / count)
            posts += [(lens + (hero - lens) * n / count, radius, shown) for n in range(count)]
    return posts


def clearings(site: Site, groups: Sequence[AgentGroup]) -> tuple[ActorCylinder, ...]:
    """Unseen actors for walkers to avoid. One that is long idle serves again in a later shot."""
    frames, lead = len(site.frames), round(LEAD_S * float(site.fps))
    movers: list[ActorCylinder] = []
    free: list[int] = []
    for group in {(group.clear_lens, group.hero): group for group in groups}.values():
        for view in site.views:
            first, stop = max(view.start - lead, 0), view.start + len(view.poses)
            for points, radius, holds in _posts(site, view, group):
                idle = (n for n, m in enumerate(movers) if m.radius == radius and free[n] <= first)
                if (number := next(idle, len(movers))) == len(movers):
                    bases = np.tile(points[0], (frames, 1))
                    movers.append(
                        ActorCylinder("Camera", bases, radius, TALL_M, np.zeros(frames, bool))
                    )
                    free.append(0)
                rows = np.clip(np.arange(first, frames) - view.start, 0, len(points) - 1)
                movers[number].bases[first:] = points[rows] - UP * TALL_M / 2
                coming = np.convolve(holds[rows[: stop - first]], np.ones(lead + 1))[lead:] > 0
                movers[number].present[first:stop], free[number] = coming, stop + lead
    return tuple(movers)


def kept_clear(site: Site, group: AgentGroup) -> Discs:
    """Where one who never moves would at some time be in the way."""
    found = Discs.none()
    for view in site.views:
        for points, radius, holds in _posts(site, view, group):
            spots = points[holds]
            spots = spots[np.unique(np.rint(spots / 0.15), axis=0, return_index=True)[1]]
            found += Discs(to_complex(spots), spots[:, 2] - 1, np.full(len(spots), radius))
    return found


def close_ups(
    site: Site, group: AgentGroup, tracks: Tracks, heights: Array, said: list[str]
) -> Array:
    """The agents who fill `detail` of the picture's height at some time; the largest, if many."""
    largest = np.zeros(len(tracks))
    for view in site.views if group.detail else ():
        for row in (*range(0, len(view.poses), 4), len(view.poses) - 1) if view.perspective else ():
            middles = tracks.places[view.start + row] + UP * heights[:, None] / 2
            depths = _seen(view, row, middles, heights / 2)
            largest = np.maximum(largest, heights / (2 * depths * view.half_views[row, 1]))
    large = np.argsort(-largest, kind="stable")[: int((largest > group.detail).sum())]
    most = min(MAX_CLOSE, MAX_CLOSE_POSES // len(tracks.places))
    if len(large) > most:
        said.append(
            f"Group '{group.name}': {len(large)} agents are large in some shot, and the {most} "
            "largest have poses of their own. Raise 'detail', or set level = \"unique\" for all."
        )
    return large[:most]
