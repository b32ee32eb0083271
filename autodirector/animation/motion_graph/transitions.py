"""Finds transitions: where one clip can blend into another, and over how many frames."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from ...core.progress import Progress, Work
from ...maths import quaternions
from ...maths.arrays import Array, dot, length, rotate_z
from ...maths.boxes import farthest_points
from ...model.clips import LABELS, Skeleton
from ..kinematics import forward_kinematics, integrate_steps
from .library import ClipLibrary

# Distances are the root mean square gap between two point clouds, in body heights.
GOOD_DISTANCE, MAX_DISTANCE = 0.05, 0.45
FAIR_DISTANCE = 1.6 * GOOD_DISTANCE
WINDOW_S = 0.17  # to each side, which makes the distance sensitive to velocity
CLOUD_JOINTS, CLOUD_FRAMES, COMPONENTS = 14, 5, 24
FOOT_WEIGHT = 4.0  # a sliding foot shows more than a swinging hand
MIN_JUMP_S = 0.5  # within one clip
BLOCK_FRAMES = 512
CHOICE_S = 0.25  # within this long, only the best way into each other clip is kept
RUNWAY_S = 2.5  # a way into a clip with less than this left leads nowhere, however close it is
MIN_PER_ACTIVITY, MAX_PER_ACTIVITY = 2, 8  # ways on that are kept: however poor, and if fair
MIN_BLEND_S, MAX_BLEND_S, ABRUPT_S = 0.16, 0.6, 0.3
STILL_SPEED = 0.06  # body heights a second
# Wang and Bodenheimer's weights, from what viewers notice.
HIP, KNEE, SHOULDER, ELBOW = 1.0, 0.0901, 0.7884, 0.0247


@dataclass(frozen=True, eq=False)
class Transitions:
    """A row for each transition. Its blend is centred on a source and a target frame."""

    sources: Array
    targets: Array
    halves: Array  # half the blend's length, in frames
    distances: Array

    def __getitem__(self, rows: Array | list[int]) -> Transitions:
        return Transitions(*(getattr(self, each.name)[rows] for each in fields(self)))

    def __len__(self) -> int:
        return len(self.sources)

    def __add__(self, other: Transitions) -> Transitions:
        names = [each.name for each in fields(self)]
        return Transitions(*(np.r_[getattr(self, name), getattr(other, name)] for name in names))


class PointClouds:
    """Kovar's pose metric: each frame as a cloud of joints over a short window round it."""

    def __init__(self, library: ClipLibrary) -> None:
        skeleton, frames = library.skeleton, np.arange(len(library))
        legs = [bone for leg in skeleton.legs for bone in (leg.knee, leg.ankle)]
        joints = np.union1d(farthest_points(skeleton.rest, CLOUD_JOINTS), np.array([0, *legs]))
        positions = forward_kinematics(skeleton, library.hips, library.rotations)[0][:, joints]
        reach = library.count(WINDOW_S)
        window = library.later(frames, np.arange(-reach, reach + 1)[:, None]).astype(int)
        roots, yaws = integrate_steps(library.steps[window])
        rows = np.unique(np.linspace(0, 2 * reach, CLOUD_FRAMES).round().astype(int))
        points = roots[rows, :, None] + rotate_z(positions[window[rows]], yaws[rows, :, None])
        points[..., 2] -= roots[reach, :, None, 2]
        points = points.swapaxes(0, 1).reshape(len(frames), -1, 3) / skeleton.height
        feet = np.isin(joints, [leg.ankle for leg in skeleton.legs])
        weights = np.tile(np.where(feet, FOOT_WEIGHT, 1.0), len(rows))
        weights /= weights.sum()
        points[..., :2] -= np.einsum("p,fpi->fi", weights, points[..., :2])[:, None]
        points[..., 2] -= points[..., 2].mean(axis=0)  # keeps single precision from cancelling
        x, y, z = np.sqrt(weights) * np.moveaxis(points, 2, 0)
        (x, y), (self.z,) = _principal_components(x, y), _principal_components(z)
        self.flat, self.square = np.c_[x, y], np.c_[y, -x]
        self.norms = dot(self.flat, self.flat) + dot(self.z, self.z)

    def squared_distances(self, rows: slice | Array) -> Array:
        """[row, frame], each after the best alignment by yaw and translation on the ground."""
        along: Array = self.flat[rows] @ self.flat.T
        across = self.flat[rows] @ self.square.T
        along *= along
        across *= across
        along += across
        np.sqrt(along, out=along)
        along += self.z[rows] @ self.z.T
        along *= -2
        along += self.norms[rows, None]
        along += self.norms
        return along


def _principal_components(*tables: Array) -> list[Array]:
    """The tables [frame, point] reduced by one PCA. Joints move together, so little is lost."""
    mixtures = np.linalg.eigh(sum(table.T @ table for table in tables))[1][:, -COMPONENTS:]
    return [(table @ mixtures).astype(np.float32) for table in tables]


def find_transitions(library: ClipLibrary) -> Work[Transitions]:
    """The local minima of the distance between all pairs of frames, thinned out."""
    clouds, frames = PointClouds(library), np.arange(len(library))
    shortest = library.count(MIN_BLEND_S / 2)
    usable = library.room(frames) >= shortest
    usable[(library.firsts + library.spans)[library.loops]] = False  # a repeat of the first frame
    # A stand or a cycle can be joined at any time, so there a minimum along the target will do.
    cycles = library.loops[library.clip_of]
    still = cycles | (library.speeds < STILL_SPEED * library.skeleton.height)
    before, after = (library.later(frames, step).astype(int) for step in (-1, 1))
    found = []
    for start in range(0, len(library), BLOCK_FRAMES):
        yield Progress("Finding transitions", start / len(library))
        rows = frames[start : start + BLOCK_FRAMES]
        needed = np.unique(np.r_[rows, before[rows], after[rows]])
        table = clouds.squared_distances(needed)
        table[:, ~usable] = np.inf
        table[~usable[needed]] = np.inf
        low = table < MAX_DISTANCE**2
        inner = (library.clip_of[1:] == library.clip_of[:-1]) & usable[1:] & usable[:-1]
        low[:, 1:] &= (table[:, 1:] <= table[:, :-1]) | ~inner
        low[:, :-1] &= (table[:, :-1] < table[:, 1:]) | ~inner
        local, targets = np.nonzero(low)
        sources, values = needed[local], table[local, targets]
        keep = (sources >= start) & (sources < start + BLOCK_FRAMES)
        sources, targets, values = sources[keep], targets[keep], values[keep]
        keep = ~_is_trivial(library, sources, targets)
        for row_step in (before, after):
            neighbours = np.searchsorted(needed, row_step[sources])
            for columns in (before[targets], targets, after[targets]):
                keep &= still[sources] | cycles[targets] | (values <= table[neighbours, columns])
        distances = np.sqrt(np.maximum(values[keep], 0))
        some = Transitions(sources[keep], targets[keep], np.zeros(keep.sum(), int), distances)
        found.append(_keep_best(library, some))
    return choose_blend_lengths(library, sum(found[1:], found[0]))


def _is_trivial(library: ClipLibrary, sources: Array, targets: Array) -> Array:
    """Whether each stays within one loop, or jumps only a little way within one clip."""
    clips = library.clip_of[sources]
    near = np.abs(sources - targets) < library.count(MIN_JUMP_S)
    result: Array = (clips == library.clip_of[targets]) & (near | library.loops[clips])
    return result


def _ranks(groups: Array, values: Array) -> Array:
    """Each row's place among those of its group, the smallest value first."""
    order = np.lexsort((values, groups))
    firsts = np.r_[True, np.diff(groups[order]) != 0][: len(order)]
    places = np.arange(len(order))
    ranks = np.empty(len(order), int)
    ranks[order] = places - np.maximum.accumulate(np.where(firsts, places, 0))
    return ranks


def _keep_best(library: ClipLibrary, found: Transitions) -> Transitions:
    """In each short window, the best ways on to each activity and to each blended gait."""
    windows = found.sources // library.count(CHOICE_S) + library.clip_of[found.sources]
    clips, activities = library.clip_of[found.targets], library.activities[found.targets]
    left = library.later(found.targets, library.count(RUNWAY_S)) - found.targets
    short = (1 - left / library.count(RUNWAY_S)) * ~library.loops[clips]
    costs, kinds = found.distances + GOOD_DISTANCE * short, len(LABELS)
    best = _ranks((windows * len(library.clips) + clips) * kinds + activities, costs) == 0
    found, ranks = found[best], _ranks((windows * kinds + activities)[best], costs[best])
    good = (ranks < MAX_PER_ACTIVITY) & (found.distances < FAIR_DISTANCE)
    return found[(ranks < MIN_PER_ACTIVITY) | good | ~library.original[found.targets]]


def joint_weights(skeleton: Skeleton) -> Array:
    """[bone]: how much a difference in each rotation shows. All alike if there are no limbs."""
    weights = np.zeros(len(skeleton.names))
    for leg in skeleton.legs:
        weights[leg.hip], weights[leg.knee] = HIP, KNEE
    for role, bone in skeleton.roles.items():
        if role.startswith("hand"):
            elbow = skeleton.parents[bone]
            weights[elbow], weights[skeleton.parents[elbow]] = ELBOW, SHOULDER
    return weights if weights.any() else weights + 1


def choose_blend_lengths(library: ClipLibrary, found: Transitions) -> Transitions:
    """Choose each blend's length by the mean weighted geodesic distance over it.

    That alone would always pick the shortest, so it is scaled up for abrupt blends.
    """
    weights = joint_weights(library.skeleton)
    rotations, weights = library.rotations[:, weights > 0], weights[weights > 0]
    longest = library.count(MAX_BLEND_S / 2)
    gaps = np.empty((2 * longest + 1, len(found)))
    for row, offset in enumerate(range(-longest, longest + 1)):
        a, b = (library.later(ends, offset).astype(int) for ends in (found.sources, found.targets))
        difference = quaternions.relative(rotations[b], rotations[a])
        angles = np.arctan2(length(difference[..., 1:]), np.abs(difference[..., 0]))
        gaps[row] = angles**2 @ weights
    halves = np.arange(library.count(MIN_BLEND_S / 2), longest + 1)
    means = np.array([gaps[longest - half : longest + half + 1].mean(axis=0) for half in halves])
    costs = (means + 1e-4) * (1 + (ABRUPT_S * library.fps / (2 * halves[:, None])) ** 2)
    room = np.minimum(library.room(found.sources), library.room(found.targets))
    costs[halves[:, None] > room] = np.inf
    return Transitions(found.sources, found.targets, halves[costs.argmin(axis=0)], found.distances)
