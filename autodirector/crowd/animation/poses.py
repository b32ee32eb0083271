"""Turns playback into poses: foot-locked for each agent, or reduced to a shared library."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...animation.foot_lock import SWING_CLEARANCE, PoseBatch, lock_feet
from ...animation.head_turn import with_head_turned
from ...animation.kinematics import forward_kinematics
from ...animation.motion_graph.graph import MotionGraph
from ...animation.motion_graph.library import Playback
from ...animation.stair_pacing import paced_to_stairs
from ...core.progress import Progress, Work, scale_progress
from ...maths import quaternions
from ...maths.arrays import Array, dot
from ...maths.filters import smoothstep
from ...maths.random_streams import random_stream
from ...model.clips import Clip
from ...model.crowd_poses import OwnPoses, Poses, RigPoses, SharedPoses
from ...model.recipe import AgentGroup
from ...model.tracks import ACTIONS, GAZE_DEG, SEAT_CM, GroundHeight, Tracks
from .glances import head_turns
from .interludes import on_seats, overlaid_actions, overlay
from .loops import LoopPlayback, action_loops
from .motion_matching import MotionMatcher

BATCH_POSES = 20_000
SAME_POSE_HEIGHTS2 = 1e-6  # the squared gaps of all joints, in body heights
GROUP_POSES, SHARED_POSES = 1_500, (250, 700)  # shared poses for a group; limits for a character
TIP_AXIS_HEIGHTS = 0.05  # the length of the axes that stand for an end bone's rotation


@dataclass(frozen=True, eq=False)
class Poser:
    """Poses some agents of one character, at one level of output."""

    graph: MotionGraph
    tracks: Tracks
    agents: Array
    level: str
    floor: GroundHeight | None

    def animate(self, group: AgentGroup, lag: int) -> Work[Poses]:
        """Pose them with loops if they stay put, or else by motion matching."""
        library, tracks, agents = self.graph.library, self.tracks, self.agents
        instanced = self.level == "instanced"
        # At the closer levels a standing agent is matched too, so that it steps round as it turns.
        exact = instanced or (tracks.actions == ACTIONS.index("sit")).any()
        exact |= any(cue.do == "stadium_wave" for cue in group.cues)
        if self.floor is None or (exact and (tracks.places == tracks.places[0]).all()):
            return (yield from self.play(action_loops(library, tracks, agents, lag)))
        shape = (tracks.numbers.max() + 1, len(library.clips))
        dislikes = random_stream(group.seed, tracks.group, "clips").random(shape, np.float32)
        dislikes = dislikes[tracks.numbers[agents]]
        used = np.flatnonzero(np.bincount(tracks.actions.ravel()))
        overlaid = [action for action in overlaid_actions(self.graph) if action in used]
        walking = tracks
        for action in overlaid:
            walking = replace(walking, actions=walking.actions * (walking.actions != action))
        matching = MotionMatcher(self.graph).match(walking, agents, dislikes, retime=not instanced)
        played, fades = yield from scale_progress(matching, 0, 0.3)
        for action in overlaid:
            overlay(library, played, tracks.actions[:, agents], action, tracks.phases[agents])
            fades[tracks.actions[:, agents] == action] = -1
        if instanced:
            return self._shared_poses(*_distinct_moments(self.graph, played, fades))
        return (yield from scale_progress(self._locked_poses(played), 0.3, 1))

    def play(self, looped: LoopPlayback) -> Work[Poses]:
        if self.level == "instanced":
            uses = np.bincount(looped.rows.ravel())
            return self._shared_poses(_select(looped.moments, uses.nonzero()), uses, looped.rows)
        return (yield from self._locked_poses(_select(looped.moments, looped.rows)))

    def _locked_poses(self, played: Playback) -> Work[Poses]:
        """Poses with locked feet, at the level "rigs" or "unique", a batch of agents at a time."""
        library, agents, frames = self.graph.library, self.agents, len(self.tracks.places)
        size, batches = max(1, BATCH_POSES // frames), []
        for start in range(0, len(agents), size):
            yield Progress("Planting the feet", start / len(agents))
            columns = slice(start, start + size)
            playback = _select(played, np.s_[:, columns])
            batches.append((columns, self._lock_feet(playback, agents[columns])))
        if self.level == "rigs":
            return RigPoses(agents, tuple(self._clips(played, batches)))
        shape = (frames, len(agents), len(library.skeleton.names))
        positions, turns = np.empty((*shape, 3), np.float32), np.empty((*shape, 4), np.float32)
        for columns, bodies in batches:
            yield Progress("Posing the bodies", 1)
            posed = forward_kinematics(library.skeleton, bodies.hips, bodies.rotations)
            positions[:, columns], turns[:, columns] = posed
        return OwnPoses(agents, positions, turns)

    def _lock_feet(self, playback: Playback, agents: Array) -> PoseBatch:
        """Positions are divided by each agent's scale."""
        library, scales = self.graph.library, self.tracks.scales[agents]

        def under(points: Array, bodies: Array) -> Array:
            assert self.floor
            result: Array = self.floor.under(points * scales[bodies, None]) / scales[bodies]
            return result

        root = self.tracks.places[:, agents] / scales[:, None]
        yaw = self.tracks.headings[:, agents] + np.pi / 2
        hips, rotations, contacts = library.poses(playback)
        if (gaze := self.tracks.channels.get(GAZE_DEG)) is not None:
            turns = head_turns(gaze[:, agents], library.fps)
            rotations = with_head_turned(library.skeleton, rotations, turns, 0 * turns)
        bodies = PoseBatch(root, yaw, hips, rotations, contacts)
        if (seats := self.tracks.channels.get(SEAT_CM)) is not None:
            bodies = on_seats(library, playback, bodies, seats[:, agents] / 100 / scales)
        ground = under if self.floor else None
        if ground:
            bodies = paced_to_stairs(library.skeleton, bodies, library.fps, ground)
        return lock_feet(library.skeleton, bodies, library.fps, ground, SWING_CLEARANCE)

    def _clips(self, played: Playback, batches: list[tuple[slice, PoseBatch]]) -> Iterator[Clip]:
        library = self.graph.library
        for columns, bodies in batches:
            labels = library.labels[played.leaving[:, columns].astype(int)]
            tables = (bodies.yaw, bodies.hips, bodies.rotations, bodies.contacts, labels)
            for column, agent in enumerate(self.agents[columns].tolist()):
                name, root = f"{self.tracks.group} {agent}", self.tracks.places[:, agent]
                yaw, hips, rotations, contacts, own = (table[:, column] for table in tables)
                yield Clip(name, library.fps, root, yaw, hips, rotations, contacts, own)

    def _shared_poses(self, playback: Playback, uses: Array, keys: Array) -> SharedPoses:
        """Pick the poses to keep by farthest-point sampling, weighted by how often each is shown.

        A blend is seldom shown but is far from any loop, so use alone would not keep it.
        """
        library, used = self.graph.library, np.flatnonzero(uses)
        # Each pose costs time on every frame.
        max_poses = np.clip(GROUP_POSES // len(np.unique(self.tracks.characters)), *SHARED_POSES)
        positions, turns = forward_kinematics(library.skeleton, *library.poses(playback)[:2])
        # No joint shows how a head or a wing tip is turned.
        tips = [bone for bone in range(turns.shape[1]) if bone not in library.skeleton.parents]
        height = library.skeleton.height
        axes = quaternions.to_matrix(turns[:, tips])[..., :2] * (TIP_AXIS_HEIGHTS * height)
        points = np.c_[positions.reshape(len(used), -1), axes.reshape(len(used), -1)].astype(float)
        squares, weights = dot(points, points), np.sqrt(uses[used])
        gaps, nearest = np.full(len(used), np.inf), np.zeros(len(used), np.int32)
        kept: list[int] = []
        while len(kept) < max_poses and gaps.max() > SAME_POSE_HEIGHTS2 * height**2:
            kept.append(int((gaps * weights).argmax()))
            found = squares + squares[kept[-1]] - 2 * np.einsum("ij,j", points, points[kept[-1]])
            nearest[found < gaps], gaps = len(kept) - 1, np.minimum(gaps, found)
        substitutes = np.zeros(len(uses), np.int32)
        substitutes[used] = nearest
        return SharedPoses(self.agents, positions[kept], turns[kept], substitutes[keys])


def _select(playback: Playback, index: Any) -> Playback:
    return Playback(playback.leaving[index], playback.entering[index], playback.share[index])


def _distinct_moments(
    graph: MotionGraph, played: Playback, transitions: Array
) -> tuple[Playback, Array, Array]:
    """The frames and blends that are played, the uses of each key, and the keys [frame, agent]."""
    library = graph.library
    # A blend's pose is named by its transition and how far in it is.
    longest = 2 * int(graph.transitions.halves.max(initial=1)) + 1
    keys, fading = np.rint(played.leaving).astype(np.int32), transitions >= 0
    spans = np.maximum(library.spans[library.clip_of[keys[fading]]], 1)
    depth = keys[fading] - graph.starts[transitions[fading]]
    depth = np.minimum(np.where(depth < 0, depth + spans, depth), longest - 1)
    keys[fading] = len(library) + transitions[fading] * longest + depth
    uses = np.bincount(keys.ravel())
    used = np.flatnonzero(uses)
    fades, depth = np.divmod(used[used >= len(library)] - len(library), longest)
    plain = used[used < len(library)].astype(float)
    playback = Playback(
        np.r_[plain, library.later(graph.starts[fades], depth)].astype(float),
        np.r_[plain, library.later(graph.entries[fades], depth)].astype(float),
        np.r_[0 * plain, smoothstep(depth / (2 * graph.transitions.halves[fades]))],
    )
    return playback, uses, keys
