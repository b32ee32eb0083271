"""Visibility: whether cameras can see an actor, by casting rays to points on its body."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...maths.arrays import Array, dot, runs
from ...spatial.occlusion import OcclusionQuery
from ..actors.motion import ActorMotion
from ..camera.poses import CameraPoses
from .camera_views import CameraViews

MIN_PROBE_SHARE = 0.7  # of a candidate's few probes, for the actor to count as visible
SURFACE_POINTS = 24
SURFACE_INSET = 0.96  # rays end this share of the way from the body's centre to its surface
MAX_CLIPPED_SHARE = 0.9  # of a ray, which the near plane may skip
CLOSE_UP_EXTENT = 2.4  # body height over picture height, above which the crown may be cropped
MIN_LOST_S = 0.3  # in Check, a subject may be lost for less than this


@dataclass(frozen=True)
class Strictness:
    min_clear_share: float  # of the body's points that are in the frame
    frame_share: float  # of the frame, within which a point counts as inside
    needs_neck: bool


STRICT = Strictness(0.74, 0.99, needs_neck=True)  # for the director's own shots
LENIENT = Strictness(0.5, 1.0, needs_neck=False)  # for Check, where a near miss is no fault


def probe_visibility(
    occlusion: OcclusionQuery, views: CameraViews, motion: ActorMotion, wanted: Array
) -> Array:
    """[camera, sample]: the share of a candidate's few rays to an actor that are not blocked.

    It is 0 where the head is hidden, and where `wanted` is false: no rays are cast there.
    """
    frames, probes = views.framing.frames, views.framing.probes(motion)
    cameras, samples = cells = np.nonzero(wanted & motion.actor.present[frames])
    count, shares = probes.shape[1], np.zeros(wanted.shape)
    starts, ends = views.positions[cameras, samples].repeat(count, axis=0), probes[samples]
    clear = occlusion.line_of_sight(
        frames[samples].repeat(count), starts, ends.reshape(-1, 3), (motion.index,)
    ).reshape(-1, count)
    shares[cells] = clear.mean(axis=1) * (clear[:, 0] & clear[:, 1])
    return shares


def eyes_clear(occlusion: OcclusionQuery, views: CameraViews, motion: ActorMotion) -> Array:
    """[camera, sample]: whether the one ray to the actor's eyes is clear, for shortlists."""
    frames, starts = np.tile(views.framing.frames, len(views.positions)), views.positions
    eyes = motion.actor.eye[frames]
    clear = occlusion.line_of_sight(frames, starts.reshape(-1, 3), eyes, (motion.index,))
    return clear.reshape(starts.shape[:2])


@dataclass(frozen=True, eq=False)
class SightLines:
    """The rays from one finished camera to an actor's head and surface, on some frames."""

    occlusion: OcclusionQuery
    motion: ActorMotion
    frames: Array
    poses: CameraPoses
    strictness: Strictness = STRICT
    near_m: float = 0.0  # an artist may see through a wall by clipping it away

    def __getitem__(self, rows: Array) -> SightLines:
        return replace(self, frames=self.frames[rows], poses=self.poses[rows])

    @cached_property
    def points(self) -> Array:
        """[frame, point, 3]: its eyes, its neck if that is needed, and then its surface."""
        actor, frames = self.motion.actor, self.frames
        core, surface = actor.core[frames, None], actor.hull.points(frames, SURFACE_POINTS)
        neck = [actor.head.base[frames, None]] if actor.head and self.strictness.needs_neck else []
        inset = core + SURFACE_INSET * (surface - core)
        return np.concatenate([actor.eye[frames, None], *neck, inset], axis=1)

    @cached_property
    def in_frame(self) -> Array:
        """[frame, point]"""
        screen = self.poses.screen(self.points)[0]
        result: Array = (np.abs(screen) < self.strictness.frame_share).all(axis=2)
        return result

    def clear(self, wanted: Array) -> Array:
        """[frame, point]: which of the `wanted` rays reach the actor."""
        rows, columns = np.nonzero(wanted)
        clear, ends = np.zeros(wanted.shape, bool), self.points[rows, columns]
        frames, starts = self.frames[rows], self._starts(rows, ends)
        clear[wanted] = self.occlusion.line_of_sight(frames, starts, ends, (self.motion.index,))
        return clear

    def _is_mostly_clear(self, clear: Array) -> Array:
        """[frame]: whether enough of the points that are in the frame are `clear`."""
        enough = self.strictness.min_clear_share * self.in_frame.sum(axis=1)
        result: Array = clear.sum(axis=1) >= enough
        return result

    def visible(self) -> Array:
        """[frame]: the head is in frame and unoccluded, as is most of the body that is in frame."""
        actor, clear = self.motion.actor, self.clear(self.in_frame)
        head = clear[:, : 1 + bool(actor.head and self.strictness.needs_neck)].all(axis=1)
        result: Array = head & self._is_mostly_clear(clear) & actor.present[self.frames]
        return result

    def states(self) -> Array:
        """[frame]: 'seen', 'hidden', 'cropped', 'out' of the frame, or 'gone' from the render."""
        actor, frames, in_frame = self.motion.actor, self.frames, self.in_frame
        shown, cropped = in_frame.any(axis=1), ~in_frame[:, 0]
        doubtful = ~SightLines(self.occlusion, self.motion, frames, self.poses).visible()
        clear = self.clear(in_frame & doubtful[:, None])
        hidden = ~self._is_mostly_clear(clear)
        if actor.head:
            crown = actor.head.centre[frames, None] + (0, 0, actor.head.radius / 2)
            trimmed = self.poses.screen(crown)[0][:, 0, 1] > 1
            cropped |= trimmed & (self.poses.extent(actor, frames) < CLOSE_UP_EXTENT)
            hidden |= in_frame[:, 0] & ~clear[:, 0]
        conditions = [~actor.present[frames], doubtful & hidden, ~shown, cropped]
        return np.select(conditions, ["gone", "hidden", "out", "cropped"], "seen")

    def lost_runs(self, lost: Array) -> list[range]:
        """The runs of the flags `lost` [frame] that are long enough to notice."""
        least = min(self.occlusion.world.count(MIN_LOST_S), len(lost))
        return runs(lost, least // 2, least)

    def hidden_runs(self, hidden: Array, collides: Array) -> Iterator[tuple[range, int, str]]:
        """Yield (rows, middle row, occluder's name) for each span in which the actor is hidden.

        Rows on which the camera is itself inside geometry do not count.
        """
        for run in self.lost_runs(hidden & ~collides):
            rows = [row for row in run if hidden[row]]
            middle = rows[len(rows) // 2]
            yield run, middle, self[np.array([middle])].occluder(0)

    def occluder(self, row: int) -> str:
        """The name of what blocks the first blocked ray on one frame, or "" if all are clear."""
        wanted = np.zeros(self.points.shape[:2], bool)
        wanted[row] = True
        if (clear := self.clear(wanted)[row]).all():
            return ""
        end = self.points[row, clear.argmin()]
        start = self._starts(np.array([row]), end[None])[0]
        return self.occlusion.blocker(int(self.frames[row]), start, end, self.motion.index)

    def _starts(self, rows: Array, ends: Array) -> Array:
        """[ray, 3]: each ray's origin: the camera, or its near clipping plane if it has one."""
        starts: Array = self.poses.positions[rows]
        if self.near_m:
            depths = np.maximum(dot(rays := ends - starts, self.poses.axes[rows, 2]), 1e-3)
            starts = starts + rays * (self.near_m / depths).clip(0, MAX_CLIPPED_SHARE)[:, None]
        return starts
