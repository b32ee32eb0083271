"""Levels of output ("rigs", "unique", "instanced"), and which each agent gets."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...maths.arrays import UP, Array
from ...model.recipe import AgentGroup
from ...model.site import Site
from ...model.tracks import BodySpec, Tracks
from ..spawn.camera_clearance import depths_in_view

MAX_RIGS = 6
MAX_OWN_POSES = 700_000  # agents times frames
MAX_CLOSE_AGENTS = 120  # agents with poses of their own; each is skinned on every frame
MAX_CLOSE_POSES = 200_000


def level_for(level: str, agents: int, frames: int) -> str:
    if level != "auto":
        return level
    if agents <= MAX_RIGS:
        return "rigs"
    return "unique" if agents * frames <= MAX_OWN_POSES else "instanced"


def agent_levels(
    site: Site, group: AgentGroup, tracks: Tracks, specs: Sequence[BodySpec], warnings: list[str]
) -> Array:
    """[agent]: the group's level, raised for heroes and for agents who are large in a shot."""
    levels = np.full(len(tracks), level_for(group.level, len(tracks), len(tracks.places)), object)
    if group.level == "auto" and "instanced" in levels[:1]:
        heights = np.array([spec.height for spec in specs])[tracks.characters] * tracks.scales
        levels[_close_agents(site, group, tracks, heights, warnings)] = "unique"
    levels[: group.heroes] = "rigs"
    return levels


def _close_agents(
    site: Site, group: AgentGroup, tracks: Tracks, heights: Array, warnings: list[str]
) -> Array:
    """The agents who fill `detail` of the picture's height at some time; the largest, if many."""
    largest = np.zeros(len(tracks))
    for view in site.views if group.detail else ():
        for row in (*range(0, len(view.poses), 4), len(view.poses) - 1) if view.perspective else ():
            middles = tracks.places[view.start + row] + UP * heights[:, None] / 2
            depths = depths_in_view(view, row, middles, heights / 2)
            largest = np.maximum(largest, heights / (2 * depths * view.half_views[row, 1]))
    large = np.argsort(-largest, kind="stable")[: int((largest > group.detail).sum())]
    most = min(MAX_CLOSE_AGENTS, MAX_CLOSE_POSES // len(tracks.places))
    if len(large) > most:
        warnings.append(
            f"Group '{group.name}': {len(large)} agents are large in some shot, and the {most} "
            "largest have poses of their own. Raise 'detail', or set level = \"unique\" for all."
        )
    return large[:most]
