"""Levels of output ("rigs", "unique", "instanced"): which each agent gets, and posing at each."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...animation.motion_graph.graph import MotionGraph
from ...animation.motion_graph.library import ClipLibrary
from ...core.progress import Work, scale_progress
from ...maths.arrays import UP, Array
from ...maths.random_streams import random_stream
from ...model.crowd_poses import Poses
from ...model.recipe import AgentGroup
from ...model.site import Site
from ...model.tracks import ACTIONS, BodySpec, GroundHeight, Tracks
from ..spawn.camera_clearance import depths_in_view
from .loops import LoopPlayback, action_loops
from .motion_matching import MotionMatcher
from .poses import locked_poses, shared_loop_poses, shared_poses

MAX_RIGS = 6
MAX_OWN_POSES = 700_000  # agents times frames
GROUP_POSES, SHARED_POSES = 1_500, (250, 700)  # shared poses for a group; limits for a character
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


def animate(
    graph: MotionGraph,
    tracks: Tracks,
    agents: Array,
    level: str,
    floor: GroundHeight | None,
    group: AgentGroup,
    lag: int = 0,
) -> Work[Poses]:
    """Pose one character's agents: with loops if they stay put, or else by motion matching."""
    library, seed = graph.library, group.seed
    # At the closer levels a standing agent is matched too, so that it steps round as it turns.
    exact = level == "instanced" or (tracks.actions == ACTIONS.index("sit")).any()
    exact |= any(cue.do == "stadium_wave" for cue in group.cues)
    if group.seats or (exact and (tracks.places == tracks.places[0]).all()):
        looped = action_loops(library, tracks, agents, lag)
        return (yield from pose_loops(library, looped, tracks, agents, level, floor))
    shape = (tracks.numbers.max() + 1, len(library.clips))
    dislikes = random_stream(seed, tracks.group, "clips").random(shape, np.float32)
    retime = level != "instanced"
    matching = MotionMatcher(graph).match(tracks, agents, dislikes[tracks.numbers[agents]], retime)
    match = yield from scale_progress(matching, 0, 0.3)
    if level == "instanced":
        return shared_poses(graph, match, agents, _max_shared_poses(tracks))
    posing = locked_poses(library, match.playback, tracks, agents, level, floor)
    return (yield from scale_progress(posing, 0.3, 1))


def pose_loops(
    library: ClipLibrary,
    looped: LoopPlayback,
    tracks: Tracks,
    agents: Array,
    level: str,
    floor: GroundHeight | None,
) -> Work[Poses]:
    if level == "instanced":
        return shared_loop_poses(library, looped, agents, _max_shared_poses(tracks))
    return (yield from locked_poses(library, looped.playback(), tracks, agents, level, floor))


def _max_shared_poses(tracks: Tracks) -> int:
    """The size of one character's pose library. Each pose costs time on every frame."""
    return int(np.clip(GROUP_POSES // len(np.unique(tracks.characters)), *SHARED_POSES))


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
