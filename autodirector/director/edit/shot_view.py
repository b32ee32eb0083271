"""What any camera shows of the actors, and whom its shot is about."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...maths.arrays import Array, dot, flat, from_bearing, ramp, unit
from ...maths.projection import project
from ...model.actor import Actor
from ...model.shots import KeptCamera
from ...spatial.occlusion import OcclusionQuery
from ..events.event_tree import EventTree
from ..shots.footage import seen

GLANCES = 24  # the frames of a shot from which its subject is told
# More lenient than the director is with itself, so that a near thing is not a fault.
HIDDEN_SHARE = 0.5
CLOSE = 2.4  # a body this many frames high is in a close-up, which may trim the crown
RIVAL = 0.6  # of the subject's claim: the shot may as well be about this one


@dataclass(frozen=True, eq=False)
class CheckedShot:
    """One shot of an edit."""

    camera: KeptCamera
    subjects: tuple[str, ...] = ()  # if it is known whom it is about
    about_the_set: bool = False
    shared: bool = False  # any of its subjects will do, as in a plan's shot of several fragments
    shift: tuple[float, float] = (0, 0)  # of the lens, in widths of the picture's longer side
    clip_start: float = 0  # scene units
    replay: bool = False


class ShotView:
    def __init__(self, point: CheckedShot, tree: EventTree, sight: OcclusionQuery) -> None:
        self.point, self.tree, self.sight, self.take = point, tree, sight, sight.take
        camera, units = point.camera, self.take.units_per_metre
        self.frames = np.array(camera.frames) - self.take.frames.start
        self.positions, self.view = camera.poses[..., 3] / units, camera.half_views
        self.axes = np.swapaxes(camera.poses[..., :3], 1, 2) * np.array((1, 1, -1))[:, None]
        # A shifted lens is a shear of the axes.
        shear = 2 * self.view.max(axis=1, keepdims=True) * point.shift
        self.axes[:, :2] -= shear[..., None] * self.axes[:, 2:]
        self.near = point.clip_start / units

    def screen(self, rows: Array, points: Array) -> Array:
        """[row, point, 2]: from -1 to 1 across the picture."""
        tangents, _ = project(self.positions[rows], self.axes[rows], points)
        result: Array = tangents / self.view[rows, None]
        return result

    def size(self, actor: Actor, rows: Array) -> Array:
        """[row]: the whole body's extent over the frame's."""
        screen = self.screen(rows, actor.hull.points(self.frames[rows]))
        result: Array = np.ptp(screen, axis=1).max(axis=1) / 2
        return result

    def states(self, index: int, rows: Array) -> Array:
        """[row]: 'seen', 'hidden', 'cropped', 'out' of the frame, or 'gone' from the render."""
        motion, frames = self.tree.motions[index], self.frames[rows]
        actor = motion.actor
        points = self._points(actor, frames)
        inside = (np.abs(self.screen(rows, points)) <= 1).all(axis=2)
        states = np.where(inside.any(axis=1), "seen", "out").astype(object)
        cameras = self.positions[rows], self.axes[rows], self.view[rows]
        doubtful = np.flatnonzero(~seen(self.sight, motion, frames, *cameras) & inside.any(axis=1))
        at, columns = np.nonzero(inside[doubtful])
        at, blocked = doubtful[at], np.zeros(inside.shape, bool)
        blocked[at, columns] = ~self._clear(rows[at], points[at, columns], index)
        mostly = blocked.sum(axis=1) > HIDDEN_SHARE * inside.sum(axis=1)
        if actor.head:
            crown = actor.head.centre[frames, None] + (0, 0, 0.5 * actor.head.radius)
            trimmed = (self.screen(rows, crown)[:, 0, 1] > 1) & (self.size(actor, rows) < CLOSE)
            states[inside.any(axis=1) & (trimmed | ~inside[:, 0])] = "cropped"
            mostly |= blocked[:, 0]
        else:
            states[inside.any(axis=1) & ~inside[:, 0]] = "cropped"
        states[mostly] = "hidden"
        states[~actor.present[frames]] = "gone"
        return states

    def blocker(self, row: int, index: int) -> str:
        frame = self.frames[row : row + 1]
        points = self._points(self.take.actors[index], frame)[0]
        rows = np.full(len(points), row)
        target = points[self._clear(rows, points, index).argmin(), None]
        start = self._past_the_near_plane(rows[:1], target)
        return self.sight.blocker(int(frame[0]), start[0], target[0], index)

    @cached_property
    def known(self) -> list[int]:
        """The subjects that it was made for, unless it has been turned on someone else."""
        actors = self.take.actors
        names = {n: index for index, a in enumerate(actors) for n in (*a.parts, a.name)}
        known = [names[name] for name in self.point.subjects if name in names]
        turned = known and not self._claims[known].any() and self._claims.any()
        return [] if turned else known

    @cached_property
    def cast(self) -> list[int]:
        """Its subject, and then any others whom it would do to show."""
        if self.known:
            return self.known if self.point.shared else self.known[:1]
        if self.point.about_the_set:
            return []
        claims = self._claims
        order = np.argsort(-claims, kind="stable").tolist()
        return [index for index in order if claims[index] > RIVAL * claims.max()]

    @cached_property
    def _claims(self) -> Array:
        """[actor]: by where the camera points, more than by what it sees: it may be blocked."""
        rows = np.unique(np.linspace(0, len(self.frames) - 1, GLANCES).astype(int))
        frames, claims = self.frames[rows], np.zeros(len(self.take.actors))
        for index, actor in enumerate(self.take.actors):
            screen = self.screen(rows, self._points(actor, frames))
            inside = (np.abs(screen) <= 1).all(axis=2) & actor.present[frames, None]
            if actor.weight == 0 or not inside.any():
                continue
            middle = (screen * inside[..., None]).sum(axis=1) / inside.sum(axis=1).clip(1)[:, None]
            claim = inside.any(axis=1) * np.exp(-2 * middle[:, 0] ** 2 - middle[:, 1] ** 2)
            size = self.size(actor, rows)
            claim *= np.sqrt(np.minimum(size, 1)) * ramp(size, 0.01, 0.04)
            claim *= np.sqrt(self.tree.interest[frames, index].clip(0.01, 1))
            if actor.head:  # the back of a head is what a shot looks past
                toward = unit(flat(self.positions[rows] - actor.core[frames]))
                claim *= 0.85 + 0.15 * dot(from_bearing(actor.facing[frames]), toward)
            visible = self._clear(rows, actor.eye[frames], index)
            claims[index] = claim.mean() * (0.4 + 0.6 * ramp(visible.mean(), 0, 0.3))
        return claims

    def _points(self, actor: Actor, frames: Array) -> Array:
        """[frame, point, 3]: its eye, and then its surface."""
        core = actor.core[frames, None]
        surface = core + 0.96 * (actor.hull.points(frames)[:, :24] - core)
        return np.concatenate([actor.eye[frames, None], surface], axis=1)

    def _past_the_near_plane(self, rows: Array, targets: Array) -> Array:
        """An artist may see through a wall by clipping it away."""
        rays = targets - self.positions[rows]
        depths = np.maximum(dot(rays, self.axes[rows, 2]), 1e-3)
        result: Array = self.positions[rows] + rays * (self.near / depths).clip(0, 0.9)[:, None]
        return result

    def _clear(self, rows: Array, targets: Array, index: int) -> Array:
        starts = self._past_the_near_plane(rows, targets)
        return self.sight.clear(self.frames[rows], starts, targets, (index,))
