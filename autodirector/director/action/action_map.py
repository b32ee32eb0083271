"""The action as weighted points through time: what a camera has to hold, and its surroundings."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from ...maths.arrays import Array, flat, length, ramp
from ...maths.filters import dilate, smooth
from ...model.actor import Actor
from ..actors.motion import ActorMotion
from ..actors.subjects import MIN_HEAP
from ..events.event_tree import EventTree
from .context import Surroundings, find_surroundings
from .entrances import find_stays, shown_frames
from .staging import Staging
from .weights import ActionWeights

GRID_S = 0.25  # what changes slowly is worked out this often
MIN_SHARE = 0.01  # of the greatest, for an actor's points to be used
MAX_POINTS, MIN_POINTS_EACH = 216, 2
STILL_PART_SHARE = 0.6  # the base of an arm, against its tip
MIN_COUNTED_WEIGHT = 0.3  # of the greatest, for a part to add to its subject's size
SEEN_DEPTH = 0.45  # the share of a flat thing's depth that shows as height, from a little above
CLIMAX_SHARE, CLIMAX_BLUR_S = 0.8, 0.4
# Speeds over which a subject comes to need room, and to be looked up at. A leap is blurred away.
MAX_CLIMAX_TIME = 0.45  # of the film: any more is only steady going
TRAVEL_SIZES_PER_S, CLIMB_SIZES_PER_S, TRAVEL_BLUR_S = (0.25, 3.0), (0.5, 1.5), 1.0
ROAMING_S, ROAMING_SIZES, ROAMING_TRAVEL = 4.0, (1.0, 3.0), 0.7  # a slow journey needs room too
IMPACTS, IMPACT_REACH_S, AFTERMATH_S = ("land", "collision"), 0.2, 0.75
TITLE_MARGIN = 0.6  # lettering needs air round it
TRAIL_SIZES, TRAIL_SHARE = (2.5, 0.8), 0.02  # a spray counts near the thing that it comes from
CLOUD_CORE = 0.85  # a cloud's outermost pieces may leave the picture
# A ball has nothing to look into, so it is taken for larger: by the spread of its points' radii.
PLAIN_RADII, PLAIN_SCALES = (0.04, 0.12), (1.8, 1)
UNSAMPLED = ("owners", "subjects", "members")


@dataclass(frozen=True, eq=False)
class ActionPoints:
    """The action on some frames. Arrays are [sample, point, ...] unless they say otherwise."""

    frames: Array  # [sample]
    owners: Array  # [point]: actors
    subjects: Array  # [point]
    members: tuple[tuple[int, ...], ...]  # the actors of each subject
    points: Array
    velocities: Array  # in its actor's sizes a second
    importance: Array  # up to 1 on each sample
    masses: Array  # shares of the action, which sum to 1 on each sample
    scales: Array  # metres: the size of the point's subject, as the eye takes it
    grains: Array  # metres: between that and the size of the point's own piece
    travels: Array  # from 0 to 1: how fast that subject is going, for its size
    faces: Array  # [sample, point, 2, 3]: the normal and the top of a flat actor, or else zeros
    climbs: Array  # [sample]: the share of the action that keeps rising
    staging: Staging  # all zeros, if the context was not asked for
    context: Array  # [sample, mark, 3]: what it acts on, is making for, or leaps from
    context_masses: Array  # [sample, mark], up to 1 in all
    landmarks: Array  # [sample, landmark, 3]: scenery that tells where it is
    landmark_masses: Array  # [sample, landmark], up to 1 in all

    def __getitem__(self, rows: Array) -> ActionPoints:
        sampled = (each.name for each in fields(self) if each.name not in UNSAMPLED)
        return replace(self, **{name: getattr(self, name)[rows] for name in sampled})

    @cached_property
    def ranked_subjects(self) -> list[int]:
        """Those with any share of the action, from the greatest."""
        totals = np.bincount(self.subjects, self.masses.sum(axis=0))
        return [int(each) for each in np.argsort(-totals, kind="stable") if totals[each] > 0]

    @cached_property
    def centres(self) -> Array:
        """[sample, 3]: the centre of mass."""
        result: Array = np.einsum("sp,spx->sx", self.masses, self.points)
        return result


class ActionMap:
    """`weights` and `shares` are [frame, actor]; shares sum to 1 on each frame."""

    def __init__(self, tree: EventTree) -> None:
        self.tree, self.world = tree, tree.world
        self.members = tuple(subject.parts for subject in tree.subjects)
        self.subject_of = np.zeros(len(self.world.actors), int)
        for number, parts in enumerate(self.members):
            self.subject_of[list(parts)] = number
        self._grid = np.arange(0, len(self.world.frames), self.world.count(GRID_S))
        found = ActionWeights(tree)
        self.weights, self._importance = found.weights, found.importance
        self._loops = [p[0] for p, loop in zip(self.members, found.loops, strict=True) if loop]
        self.shares = self.weights / self.weights.sum(axis=1, keepdims=True)
        self._stays, self._shown = find_stays(tree, self.shares), shown_frames(tree, self.shares)

    @cached_property
    def climax(self) -> Array:
        """[frame]: whether about as much is happening as ever does, if that is seldom."""
        total = smooth(self.weights.sum(axis=1), CLIMAX_BLUR_S * self.world.rate)
        high: Array = total > CLIMAX_SHARE * total.max()
        result: Array = (
            high & (high.mean() < MAX_CLIMAX_TIME) & (self._shown == np.arange(len(high)))
        )
        return result

    @cached_property
    def _measures(self) -> tuple[Array, Array, Array, Array]:
        """The `scales`, `grains`, `travels` and climbs of each subject [grid frame, subject]."""
        scales, grains, travels, climbs = np.stack([self._measure(p) for p in self.members], axis=2)
        return scales, grains, travels, climbs

    def _measure(self, parts: tuple[int, ...]) -> Array:
        grid, motions = self._grid, [self.tree.motions[part] for part in parts]
        posed = [(motion, self._posed_frames(motion.index, grid)) for motion in motions]
        lows = np.array([motion.actor.low[frames] for motion, frames in posed])
        highs = np.array([motion.actor.high[frames] for motion, frames in posed])
        weights, pieces = self.weights[grid][:, parts].T, _outline_size(highs - lows)
        counts = np.array([[motion.actor.stands_for] for motion in motions], np.float32)
        weights = (weights / counts) / (weights / counts).max(axis=0)
        counted = (weights > MIN_COUNTED_WEIGHT)[..., None]
        span = np.where(counted, highs, -np.inf).max(0) - np.where(counted, lows, np.inf).min(0)
        weights = weights * counts
        # A cloud reads no larger than its pieces would side by side.
        scales = np.minimum(np.sqrt((weights * pieces**2).sum(axis=0)), _outline_size(span))
        standing = (motion.actor.size for motion in motions if motion.actor.traits.upright)
        scales = np.maximum(scales, max(standing, default=1e-3))
        shares = weights / weights.sum(axis=0)
        grains = np.sqrt(scales * np.maximum((shares * pieces).sum(axis=0), 1e-3))
        velocities = np.array([motion.velocity[frames] for motion, frames in posed])
        course = smooth(np.einsum("pf,pfx->fx", shares, velocities), TRAVEL_BLUR_S / GRID_S)
        travels = ramp(np.log(length(flat(course)) / scales + 1e-9), *np.log(TRAVEL_SIZES_PER_S))
        way, reach = course.cumsum(axis=0) * GRID_S, round(ROAMING_S / GRID_S)
        way = flat(way) if len(parts) >= MIN_HEAP else way  # a heap that pours goes nowhere
        roams = length(dilate(way, reach) + dilate(-way, reach)) / scales
        travels = np.maximum(travels, ROAMING_TRAVEL * ramp(roams, *ROAMING_SIZES))
        seeming = _seeming_size(motions[0].actor) if len(parts) == 1 else 1
        return np.array(
            [
                seeming * scales,
                seeming * grains,
                travels,
                ramp(course[:, 2] / scales, *CLIMB_SIZES_PER_S),
            ]
        )

    @cached_property
    def _surroundings(self) -> Surroundings:
        scales, _, travels, _ = (each[:, self.subject_of] for each in self._measures)
        return find_surroundings(
            self.world, self._grid, self.shares[self._grid], scales, travels, self._loops
        )

    def _posed_frames(self, index: int, frames: Array) -> Array:
        """The frames whose pose stands for an actor on these: it is not followed on or off."""
        stay = self._stays.get(index)
        return frames.clip(stay[0], stay[-1]) if stay else frames

    def _near_source(self, frames: Array, points: Array, index: int) -> Array:
        """A factor [sample, point], low for the far end of a trail that a greater lead leaves."""
        lead = self.world.actors[source := int(self.shares[frames].sum(axis=0).argmax())]
        if not self.world.actors[index].grain or lead.grain:
            return np.ones(points.shape[:2])
        near = ramp(length(points - lead.core[frames, None]) / lead.size, *TRAIL_SIZES)
        leads = self.shares[frames, source] > self.shares[frames, index]
        return np.where(leads[:, None], np.maximum(near, TRAIL_SHARE), 1)

    def _hold_impacts(self, index: int, frames: Array, points: Array) -> None:
        """Near an impact, put half of a thing's points where it hits. That falls between samples,
        and is where a smoothed camera would overshoot."""
        actor, reach = self.world.actors[index], self.world.count(IMPACT_REACH_S)
        for event in (leaf.event for leaf in self.tree.leaves[index] if not actor.head):
            if event.kind in IMPACTS and event.actors[0] == index and event.peak < len(actor.core):
                there = actor.hull.points(np.array([event.peak]))[0, : points.shape[1]]
                points[np.abs(frames - event.peak) <= reach, ::2] = there[::2]

    def on(self, frames: Array, with_context: bool = True) -> ActionPoints:
        """The points of the actors who matter on these frames."""
        asked, frames = frames, self._shown[frames]
        chosen, columns = _most_telling(self.shares[frames].max(axis=0)), defaultdict(list)
        for index in chosen:
            motion, posed = self.tree.motions[index], self._posed_frames(index, frames)
            points, liveliness = _surface(motion.actor, posed, MAX_POINTS // len(chosen))
            if len(self.members[self.subject_of[index]]) == 1:
                self._hold_impacts(index, frames, points)
            velocity = _point_velocities(motion, posed, points.shape[1]) / motion.actor.size
            columns["points"].append(points)
            columns["faces"].append(_face(motion.actor, posed).repeat(len(liveliness), axis=1))
            columns["owners"].append(np.full((1, len(liveliness)), index))
            near = liveliness * self._near_source(frames, points, index)
            columns["importance"].append(near * self._importance[frames, index, None])
            columns["masses"].append(near / liveliness.sum() * self.shares[frames, index, None])
            columns["velocities"].append(np.broadcast_to(velocity, points.shape))
        tables = {name: np.concatenate(parts, axis=1) for name, parts in columns.items()}
        tables["importance"] /= tables["importance"].max(axis=1, keepdims=True)
        tables["masses"] /= tables["masses"].sum(axis=1, keepdims=True)
        owners, rows = tables.pop("owners")[0], self._grid.searchsorted(frames, "right") - 1
        subjects = self.subject_of[owners]
        for name, table in zip(
            ("scales", "grains", "travels", "climbs"), self._measures, strict=True
        ):
            tables[name] = table[rows][:, subjects]
        tables["climbs"] = (tables["climbs"] * tables["masses"]).sum(axis=1)
        tables["context"] = tables["landmarks"] = tables["points"][:, :0]
        tables["context_masses"] = tables["landmark_masses"] = tables["masses"][:, :0]
        staging = Staging(np.zeros((len(rows), 3)), *np.zeros((3, len(rows))))
        if with_context:
            around = self._surroundings
            tables["context"], tables["context_masses"] = around.on(rows)
            tables["landmarks"] = np.tile(around.landmarks, (len(rows), 1, 1))
            tables["landmark_masses"] = around.landmark_masses[rows]
            staging = around.staging[rows]
        return ActionPoints(asked, owners, subjects, self.members, staging=staging, **tables)


def _outline_size(sides: Array) -> Array:
    """The height of a box [..., 3]; if it is long and low, the root of its outline's area."""
    long, deep, tall = sides[..., :2].max(axis=-1), sides[..., :2].min(axis=-1), sides[..., 2]
    result: Array = np.sqrt(np.maximum(long, tall) * np.maximum(tall, SEEN_DEPTH * deep))
    return result


def _seeming_size(actor: Actor) -> float:
    """A factor on its size: less than 1 for a cloud, and more for a ball."""
    if actor.grain:
        return CLOUD_CORE
    if len(actor.hull.halves) > 1:  # a ball with eyes is a face
        return 1
    radii = length(actor.outline(int(np.ptp(actor.high - actor.low, axis=1).argmin())))
    return float(np.interp(radii.std() / (radii.mean() + 1e-12), PLAIN_RADII, PLAIN_SCALES))


def pick_by_mass(masses: Array, count: int) -> Array:
    """[..., count]: indices into masses [..., point], by systematic sampling."""
    sums = masses.cumsum(axis=-1)[..., None, :]
    marks = (np.arange(count)[:, None] + 0.5) / count * sums[..., -1:]
    result: Array = (sums[..., :-1] < marks).sum(axis=-1)
    return result


def _most_telling(shares: Array) -> list[int]:
    """The actors that ever have a share worth counting, thinned evenly if there are too many."""
    counted, most = (
        np.flatnonzero(shares >= MIN_SHARE * shares.max()),
        MAX_POINTS // MIN_POINTS_EACH,
    )
    if len(counted) > most:  # every large share is kept
        counted = np.unique(counted[pick_by_mass(shares[counted], most)])
    return [int(index) for index in counted]


def _point_velocities(motion: ActorMotion, frames: Array, count: int) -> Array:
    """[sample, point or 1, 3]. The tip of an arm swings though the arm as a whole goes nowhere."""
    actor, step = motion.actor, motion.world.count(GRID_S / 2)
    if actor.head or actor.point_speeds is not None or actor.carrier is not None:
        whole: Array = motion.velocity[frames, None]
        return whole
    before, after = (
        actor.hull.points((frames + lag).clip(0, len(actor.core) - 1)) for lag in (-step, step)
    )
    result: Array = (after - before)[:, :count] * (motion.world.rate / (2 * step))
    return result


def _face(actor: Actor, frames: Array) -> Array:
    """[sample, 1, 2, 3]"""
    if face := actor.flat_face:
        result: Array = np.stack([face.normal[frames], face.up[frames]], axis=1)
        return result[:, None]
    return np.zeros((len(frames), 1, 2, 3))


def _surface(actor: Actor, frames: Array, count: int) -> tuple[Array, Array]:
    """Points [sample, point, 3] of an actor, and how much each moves, against the liveliest."""
    points = actor.hull.points(frames)[:, :count]
    if actor.flat_face and not actor.flat_face.two_sided:
        points = points + TITLE_MARGIN * (points - actor.core[frames, None])
    if actor.grain:
        points = points - (1 - CLOUD_CORE) * (points - actor.core[frames, None])
    if actor.head or actor.point_speeds is not None:
        return points, np.ones(points.shape[1])
    ways = length(np.ptp(points, axis=0)) + 1e-3 * actor.size
    return points, STILL_PART_SHARE + (1 - STILL_PART_SHARE) * ways / ways.max()
