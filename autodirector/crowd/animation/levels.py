"""Gives one character's agents their motion, at the level of output that suits them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...animation.motion_graph.build import build_clip_library
from ...animation.motion_graph.graph import MotionGraph
from ...animation.motion_graph.library import ClipLibrary, Playback
from ...animation.motion_graph.transition_edits import Transition
from ...core.errors import UserError
from ...core.progress import Work, scale_progress
from ...maths.arrays import Array
from ...maths.random_streams import random_stream
from ...model.brain import Brain
from ...model.clips import LABELS, Clip, Skeleton
from ...model.crowd_poses import Poses
from ...model.recipe import AgentGroup
from ...model.tracks import ACTIONS, BodySpec, GroundHeight, Tracks
from .clip_selection import useful
from .loops import Reel, cached, loops_for
from .motion_matching import Matcher
from .poses import own_poses, reel_poses, rig_poses, shared_poses

MAX_RIGS = 6
MAX_OWN_POSES = 700_000  # agents times frames
GROUP_POSES, SHARED_POSES = 1_500, (250, 700)
SIT = LABELS.index("sit")
GAITS = [LABELS.index(label) for label in ("walk", "turn", "run")]


def rehearse(
    name: str,
    skeleton: Skeleton,
    clips: Sequence[Clip],
    edits: Sequence[Transition],
    cache: Path | None,
) -> Work[MotionGraph]:
    """The graph of what a crowd has use for, out of a character's clips."""
    named = {name for edit in edits for name in (edit.source, edit.target)}
    library, found, pinned = yield from build_clip_library(
        skeleton, useful(skeleton, clips, named), edits, cache
    )
    graph = MotionGraph(library, found).pruned(pinned)
    if not graph.core().any():
        raise UserError(
            f"The clips of '{name}' cannot be played on for ever: none loops or leads back to "
            "another. Add a walk or an idle of a few seconds, or lift a ban."
        )
    return graph


def build_of(graph: MotionGraph) -> BodySpec:
    """A character's size, and the speeds that its own takes have."""
    library, usable = graph.library, graph.core()
    skeleton = library.skeleton
    walking = usable & library.original & np.isin(library.labels, GAITS[:2])
    running = usable & (library.labels == GAITS[2])
    # Above the median, since slow takes last longer.
    speeds = [
        float(np.percentile(library.speeds[some], 70)) for some in (walking, running) if some.any()
    ]
    fastest = float(np.percentile(library.speeds[walking], 95)) * 1.25 if walking.any() else 0.0
    walk, run = (speeds[0], max(speeds[-1], fastest)) if speeds else (0.0, 0.0)
    seated = loops_for(library, "sit")[0]
    lap = float(library.hips[seated, 1].mean()) if (library.labels[seated] == SIT).all() else 0.3
    return BodySpec(radius_of(skeleton), skeleton.height, walk, run, lap)


def radius_of(skeleton: Skeleton) -> float:
    """An upright body is as wide as its shoulders, whatever its arms do at rest."""
    if len(skeleton.legs) == 2:
        return 0.115 * skeleton.height
    return 0.4 * float(np.ptp(skeleton.rest[:, :2], axis=0).max())


def check_gait(name: str, graph: MotionGraph, group: AgentGroup, brain: Brain) -> None:
    """Refuse a walker that would glide along in its idle."""
    swims = group.speed and not graph.library.skeleton.legs
    travels = brain.travels or any(cue.travels for cue in group.cues)
    if group.count and travels and not (swims or build_of(graph).walk_speed):
        asking = f"'{brain.name}'" if brain.travels else "a cue"
        raise UserError(
            f"'{name}' has no walk or run that it can keep up, and {asking} needs one. "
            "Add a clip, name one as a walk under 'labels', or choose a behaviour that stands."
        )


def lacking(name: str, graph: MotionGraph, tracks: Tracks, agents: Array) -> list[str]:
    """Warnings for what the agents are asked to do and have no clip for."""
    labels = {LABELS[label] for label in np.unique(graph.library.labels)}
    asked = [
        ACTIONS[action] for action in np.flatnonzero(np.bincount(tracks.actions[:, agents].ravel()))
    ]
    return [
        f"Group '{tracks.group}': '{name}' has no clip to {action} with, and does the "
        "nearest thing. Add one, or name one under 'labels'."
        for action in asked
        if action not in ("move", "talk", *labels)
    ]


def choose_level(level: str, tracks: Tracks) -> str:
    return level_for(level, len(tracks), len(tracks.places))


def level_for(level: str, agents: int, frames: int) -> str:
    if level != "auto":
        return level
    if agents <= MAX_RIGS:
        return "rigs"
    return "unique" if agents * frames <= MAX_OWN_POSES else "instanced"


def animate(
    graph: MotionGraph,
    tracks: Tracks,
    agents: Array,
    level: str,
    floor: GroundHeight | None,
    group: AgentGroup,
    lag: int = 0,
) -> Work[Poses]:
    library, seed = graph.library, group.seed
    # Seen closely, one who stands is worth a search, which steps round as it turns.
    exact = level == "instanced" or (tracks.actions == ACTIONS.index("sit")).any()
    exact |= any(cue.do == "stadium_wave" for cue in group.cues)
    if group.seats or (exact and (tracks.places == tracks.places[0]).all()):
        reel = cached(library, tracks, agents, lag)
        return (yield from perform(library, reel, tracks, agents, level, floor))
    likings = random_stream(seed, tracks.group, "clips").random(
        (tracks.numbers.max() + 1, len(library.clips)), np.float32
    )
    matching = Matcher(graph).match(
        tracks, agents, likings[tracks.numbers[agents]], retime=level != "instanced"
    )
    match = yield from scale_progress(matching, 0, 0.3)
    if level == "instanced":
        return shared_poses(graph, match, agents, _most_poses(tracks))
    return (
        yield from scale_progress(
            _locked(library, match.playback, tracks, agents, level, floor), 0.3, 1
        )
    )


def perform(
    library: ClipLibrary,
    reel: Reel,
    tracks: Tracks,
    agents: Array,
    level: str,
    floor: GroundHeight | None,
) -> Work[Poses]:
    if level == "instanced":
        return reel_poses(library, reel, agents, _most_poses(tracks))
    return (yield from _locked(library, reel.playback(), tracks, agents, level, floor))


def _most_poses(tracks: Tracks) -> int:
    """For each character. Every pose in a library costs a little on every frame."""
    return int(np.clip(GROUP_POSES // len(np.unique(tracks.characters)), *SHARED_POSES))


def _locked(
    library: ClipLibrary,
    played: Playback,
    tracks: Tracks,
    agents: Array,
    level: str,
    floor: GroundHeight | None,
) -> Work[Poses]:
    if level == "rigs":
        return (yield from rig_poses(library, played, tracks, agents, floor))
    return (yield from own_poses(library, played, tracks, agents, floor))
