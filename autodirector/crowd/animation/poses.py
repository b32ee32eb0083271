"""Turns playback into poses: foot-locked for each agent, or reduced to a shared library."""

from __future__ import annotations

import numpy as np

from ...animation.foot_lock import SWING_CLEARANCE, PoseBatch, lock_feet
from ...animation.kinematics import forward_kinematics
from ...animation.motion_graph.graph import MotionGraph
from ...animation.motion_graph.library import ClipLibrary, Playback
from ...core.progress import Progress, Work
from ...maths import quaternions
from ...maths.arrays import Array, dot
from ...maths.filters import smoothstep
from ...model.clips import Clip
from ...model.crowd_poses import OwnPoses, Poses, RigPoses, SharedPoses
from ...model.tracks import GroundHeight, Tracks
from .loops import LoopPlayback
from .motion_matching import MatchedMotion

BATCH_POSES = 20_000
SAME_POSE_HEIGHTS2 = 1e-6  # the squared gaps of all joints, in body heights
_Batches = list[tuple[PoseBatch, Playback]]
TIP_AXIS_HEIGHTS = 0.05  # the length of the axes that stand for an end bone's rotation


def locked_poses(
    library: ClipLibrary,
    played: Playback,
    tracks: Tracks,
    agents: Array,
    level: str,
    floor: GroundHeight | None,
) -> Work[Poses]:
    """Poses with locked feet, at the level "rigs" or "unique"."""
    batches = yield from _locked_batches(library, played, tracks, agents, floor)
    if level == "rigs":
        return _rig_poses(library, batches, tracks, agents)
    return (yield from _own_poses(library, batches, tracks, agents))


def _locked_batches(
    library: ClipLibrary, whole: Playback, tracks: Tracks, agents: Array, floor: GroundHeight | None
) -> Work[_Batches]:
    """Lock the feet, a batch of agents at a time. Positions are divided by each one's scale."""
    size, batches = max(1, BATCH_POSES // len(tracks.places)), []
    for start in range(0, len(agents), size):
        yield Progress("Planting the feet", start / len(agents))
        columns = slice(start, start + size)
        scales = tracks.scales[agents[columns]]
        playback = Playback(
            whole.leaving[:, columns], whole.entering[:, columns], whole.share[:, columns]
        )
        root = tracks.places[:, agents[columns]] / scales[:, None]
        yaw = tracks.headings[:, agents[columns]] + np.pi / 2

        def ground(points: Array, bodies: Array, scales: Array = scales) -> Array:
            assert floor
            result: Array = floor.under(points * scales[bodies, None]) / scales[bodies]
            return result

        bodies = PoseBatch(root, yaw, *library.poses(playback))
        locked = lock_feet(
            library.skeleton, bodies, library.fps, ground if floor else None, SWING_CLEARANCE
        )
        batches.append((locked, playback))
    return batches


def _own_poses(
    library: ClipLibrary, batches: _Batches, tracks: Tracks, agents: Array
) -> Work[OwnPoses]:
    shape = (len(tracks.places), len(agents), len(library.skeleton.names))
    poses = OwnPoses(agents, np.empty((*shape, 3), np.float32), np.empty((*shape, 4), np.float32))
    start = 0
    for bodies, _ in batches:
        yield Progress("Posing the bodies", 1)
        columns = slice(start, start := start + bodies.yaw.shape[1])
        posed = forward_kinematics(library.skeleton, bodies.hips, bodies.rotations)
        poses.positions[:, columns], poses.turns[:, columns] = posed
    return poses


def _rig_poses(library: ClipLibrary, batches: _Batches, tracks: Tracks, agents: Array) -> RigPoses:
    clips: list[Clip] = []
    for bodies, playback in batches:
        for column in range(bodies.yaw.shape[1]):
            agent = int(agents[len(clips)])
            tables = (bodies.yaw, bodies.hips, bodies.rotations, bodies.contacts)
            labels = library.labels[playback.leaving[:, column].astype(int)]
            name, root = f"{tracks.group} {agent}", tracks.places[:, agent]
            yaw, hips, rotations, contacts = (table[:, column] for table in tables)
            clips.append(Clip(name, library.fps, root, yaw, hips, rotations, contacts, labels))
    return RigPoses(agents, tuple(clips))


def shared_poses(
    graph: MotionGraph, match: MatchedMotion, agents: Array, max_poses: int
) -> SharedPoses:
    """A library of up to `max_poses` of the frames and blends that motion matching chose."""
    library, whole = graph.library, match.playback
    # A blend's pose is named by its transition and how far in it is.
    longest = 2 * int(graph.transitions.halves.max(initial=1)) + 1
    keys, fading = np.rint(whole.leaving).astype(np.int32), match.fades >= 0
    spans = np.maximum(library.spans[library.clip_of[keys[fading]]], 1)
    depth = keys[fading] - graph.starts[match.fades[fading]]
    depth = np.minimum(np.where(depth < 0, depth + spans, depth), longest - 1)
    keys[fading] = len(library) + match.fades[fading] * longest + depth
    uses = np.bincount(keys.ravel())
    used = np.flatnonzero(uses)
    fades, depth = np.divmod(used[used >= len(library)] - len(library), longest)
    plain = used[used < len(library)].astype(float)
    playback = Playback(
        np.r_[plain, library.later(graph.starts[fades], depth)].astype(float),
        np.r_[plain, library.later(graph.entries[fades], depth)].astype(float),
        np.r_[0 * plain, smoothstep(depth / (2 * graph.transitions.halves[fades]))],
    )
    return _reduced_library(library, playback, uses, keys, agents, max_poses)


def shared_loop_poses(
    library: ClipLibrary, looped: LoopPlayback, agents: Array, max_poses: int
) -> SharedPoses:
    uses = np.bincount(looped.rows.ravel())
    used, moments = np.flatnonzero(uses), looped.moments
    playback = Playback(moments.leaving[used], moments.entering[used], moments.share[used])
    return _reduced_library(library, playback, uses, looped.rows, agents, max_poses)


def _reduced_library(
    library: ClipLibrary,
    playback: Playback,
    uses: Array,
    keys: Array,
    agents: Array,
    max_poses: int,
) -> SharedPoses:
    """Pick the poses to keep by farthest-point sampling, weighted by how often each is shown.

    A blend is seldom shown but is far from any loop, so use alone would not keep it.
    """
    used = np.flatnonzero(uses)
    positions, turns = forward_kinematics(library.skeleton, *library.poses(playback)[:2])
    # No joint shows how a head or a wing tip is turned.
    tips = [bone for bone in range(turns.shape[1]) if bone not in library.skeleton.parents]
    axis_length = TIP_AXIS_HEIGHTS * library.skeleton.height
    axes = quaternions.to_matrix(turns[:, tips])[..., :2] * axis_length
    points = np.c_[positions.reshape(len(used), -1), axes.reshape(len(used), -1)].astype(float)
    squares, weights = dot(points, points), np.sqrt(uses[used])
    gaps, nearest = np.full(len(used), np.inf), np.zeros(len(used), np.int32)
    kept: list[int] = []
    while len(kept) < max_poses and gaps.max() > SAME_POSE_HEIGHTS2 * library.skeleton.height**2:
        kept.append(int((gaps * weights).argmax()))
        found = squares + squares[kept[-1]] - 2 * np.einsum("ij,j", points, points[kept[-1]])
        nearest[found < gaps], gaps = len(kept) - 1, np.minimum(gaps, found)
    substitutes = np.zeros(len(uses), np.int32)
    substitutes[used] = nearest
    return SharedPoses(agents, positions[kept], turns[kept], substitutes[keys])
