"""Cameras on the action as a whole: where its points fall in their pictures, and which are seen."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...maths.arrays import UP, Array, flat, length, ramp
from ...model.scene_model import SceneModel
from ...spatial.occlusion import OcclusionQuery
from ..action.action_map import ActionPoints, pick_by_mass
from ..actors.subjects import MIN_HEAP
from ..camera.poses import CameraPoses
from .term_costs import resampled

FOCUSES, SHARPNESS = (-1, 0, 1), (0.8, 1.3, 1.9)  # wide, full and close
EDGE = (1.0, 0.86)  # half frames, over which a point comes into the picture
RAY_INSET = 0.8  # rays end this share of the way from an actor's core to its surface
ACTOR_RAYS = 8
HIDDEN_EXPONENT = 1.4  # a thing that is a little hidden loses little, as in any box or heap
HELD_SIZES, MAX_HELD_SHARE = 0.7, 0.15  # of the actor, and of the ray
HEAP_TOP, HEAP_LIFT = 75, 0.6  # a percentile of height, and the share of the way to it
CONTEXT_RAY_SHARE = 0.8  # of the way through the set, short of the piece's own near side
GROUND_RADII, GROUNDED_SHARE, AROUND = 3, 0.8, np.r_[np.eye(3)[:2], -np.eye(3)[:2]]
USUAL_ASPECT = 16 / 9


def in_picture(screen: Array) -> Array:
    """From 0 to 1: how well inside the frame each screen position [..., 2] is."""
    return ramp(np.maximum(np.abs(screen[..., 0]), np.abs(screen[..., 1])), *EDGE)


def ground_share(world: SceneModel, centres: Array, spreads: Array) -> float:
    """How much of the way round the action there is ground. If that is hardly larger than the
    action, it is bound to end, and is seen as a table is."""
    around = (centres[:, None] + AROUND * GROUND_RADII * spreads[:, None, None]).reshape(-1, 3)
    blocked = world.opaque.cast(around, around - UP * world.reach).blocked
    return float(blocked.mean())


@dataclass(frozen=True, eq=False)
class ActionViews:
    """Cameras [camera, sample] on the action. `focus` [sample] runs from -1 (wide) to 1 (close)."""

    poses: CameraPoses
    action: ActionPoints
    focus: Array
    occlusion: OcclusionQuery
    tracking: Array | bool = False  # [camera, 1, 1]: it goes along with the action

    @staticmethod
    def of_one(poses: CameraPoses, action: ActionPoints, occlusion: OcclusionQuery) -> ActionViews:
        """For one finished camera."""
        half_views = np.broadcast_to(poses.half_views, (len(poses.positions), 2))
        one = CameraPoses(poses.positions[None], poses.axes[None], half_views[None])
        return ActionViews(one, action, np.zeros(len(action.frames)), occlusion)

    @property
    def world(self) -> SceneModel:
        return self.occlusion.world

    def of_cameras(self, rows: Array) -> ActionViews:
        tracking = np.broadcast_to(self.tracking, (len(self.poses.positions), 1, 1))[rows]
        poses = CameraPoses(*(each[rows] for each in vars(self.poses).values()))
        return replace(self, poses=poses, tracking=tracking)

    def at_samples(self, rows: Array) -> ActionViews:
        positions, axes = self.poses.positions[:, rows], self.poses.axes[:, rows]
        poses = CameraPoses(positions, axes, self.poses.half_views)
        return replace(self, poses=poses, action=self.action[rows], focus=self.focus[rows])

    def by_focus(self, values: tuple[float, ...]) -> Array:
        """[sample]: a value, from those for a wide, a full and a close focus."""
        result: Array = np.interp(self.focus, FOCUSES, values)
        return result

    @cached_property
    def masses(self) -> Array:
        """[sample, point]: shares of the action. A closer focus favours what matters most."""
        exponents = self.by_focus(SHARPNESS)[:, None] - 1
        masses = self.action.masses * np.maximum(self.action.importance, 1e-6) ** exponents
        result: Array = masses / masses.sum(axis=1, keepdims=True)
        return result

    def mean(self, values: Array) -> Array:
        """Values [..., sample, point], weighted by mass and summed over the points."""
        result: Array = (self.masses * values).sum(axis=-1)
        return result

    @cached_property
    def projected(self) -> tuple[Array, Array]:
        """The points' screen positions [camera, sample, point, 2], and their depths."""
        screen, depths = self.poses.screen(self.action.points)
        return screen, np.maximum(depths, 1e-3)

    @cached_property
    def inside(self) -> Array:
        """[camera, sample, point], from 0 to 1."""
        return in_picture(self.projected[0])

    @cached_property
    def magnification(self) -> Array:
        """[camera, sample, point]: the share of the frame's height that a metre spans there. For
        any other shape of frame, it is of a 16:9 one of the same area."""
        half_height = np.sqrt(self.poses.half_views.prod(axis=-1) / USUAL_ASPECT)
        result: Array = 1 / (2 * self.projected[1] * half_height[..., None])
        return result

    @cached_property
    def distances(self) -> Array:
        """[camera, sample]: to the middle of what is in the picture."""
        away = length(self.action.points - self.poses.positions[..., None, :])
        held = self.inside + 1e-3
        result: Array = np.maximum(self.mean(held * away) / self.mean(held), 1e-3)
        return result

    @cached_property
    def grounded(self) -> bool:
        centres = self.action.centres
        spreads = np.sqrt(self.mean(length(self.action.points - centres[:, None]) ** 2))
        return ground_share(self.world, centres, spreads) > GROUNDED_SHARE

    def under_the_ground(self) -> Array:
        """[camera, sample]: whether it is lower than whatever is beneath the action."""
        centres, world = self.action.centres, self.world
        drops = world.opaque.cast(centres, centres - UP * world.reach).distances
        result: Array = self.poses.positions[..., 2] < centres[:, 2] - drops
        return result

    def hidden_shares(self, rays: int) -> Array:
        """[camera, sample]: the share of the action that is in the frame and behind something."""
        action, picks = self.action, pick_by_mass(self.masses, rays)
        rows, owners = np.arange(len(picks))[:, None], action.owners[picks]
        inside, ends = self.inside[:, rows, picks], action.points[rows, picks]
        sizes = np.zeros(owners.shape)
        for owner in np.unique(owners).tolist():
            actor, own = self.world.actors[owner], owners == owner
            frames = action.frames[own.nonzero()[0]]
            ends[own] += (1 - RAY_INSET) * (actor.core[frames] - ends[own])
            inside[:, own] *= actor.present[frames]
            sizes[own] = actor.size
        hidden, subjects = np.zeros(inside.shape[:2]), action.subjects[picks]
        for subject in np.unique(subjects).tolist():
            if len(action.members[subject]) >= MIN_HEAP:  # of a heap, only the top can be seen
                tops = np.percentile(
                    action.points[:, action.subjects == subject, 2], HEAP_TOP, axis=1
                )
                ends[..., 2] += (
                    (subjects == subject) * HEAP_LIFT * np.maximum(tops[:, None] - ends[..., 2], 0)
                )
            # Its own parts are bound to hide each other.
            cameras, samples, columns = cells = np.nonzero((inside > 0) & (subjects == subject))
            starts = self.poses.positions[cameras, samples]
            ways = ends[samples, columns] - starts
            frames, parts = action.frames[samples], set(action.members[subject])
            blocked = np.zeros(inside.shape)
            # The boxes of whatever holds it are loose, so bodies are tested short of it.
            short = np.minimum(HELD_SIZES * sizes[samples, columns] / length(ways), MAX_HELD_SHARE)
            by_bodies = self.occlusion.blocked_by_bodies(
                frames, starts, starts + ways * (1 - short[:, None]), parts
            )
            blocked[cells] = by_bodies | self.world.opaque.cast(starts, starts + ways).blocked
            own = np.maximum((subjects == subject).sum(axis=1), 1)
            hidden += own / rays * ((blocked * inside).sum(axis=2) / own) ** HIDDEN_EXPONENT
        return hidden

    def clear_shares(self, index: int) -> Array:
        """[camera, sample]: the share of a few rays that reach an actor. Its heap is ignored."""
        actor, frames = self.world.actors[index], self.action.frames
        core = actor.core[frames, None]
        ends = core + RAY_INSET * (actor.hull.points(frames)[:, :ACTOR_RAYS] - core)
        starts, ends = np.broadcast_arrays(self.poses.positions[:, :, None], ends)
        on = np.broadcast_to(frames[:, None], starts.shape[:3]).ravel()
        parts = self.action.members[self.action.subjects[(self.action.owners == index).argmax()]]
        ignored = parts if len(parts) >= MIN_HEAP else (index,)
        clear = self.occlusion.line_of_sight(
            on, starts.reshape(-1, 3), ends.reshape(-1, 3), ignored
        )
        result: Array = clear.reshape(starts.shape[:3]).mean(axis=2)
        return result

    def unseen_shares(self, index: int, frames: Array) -> Array:
        """[camera]: the share of these frames on which something hides an actor's middle."""
        actor, known = self.world.actors[index], self.action.frames
        places = resampled(self.poses.positions, known, frames)
        starts, ends = np.broadcast_arrays(places, actor.eye[frames])
        clear = self.occlusion.line_of_sight(
            np.tile(frames, len(starts)), starts.reshape(-1, 3), ends.reshape(-1, 3), (index,)
        )
        result: Array = (~clear.reshape(starts.shape[:2]) & actor.present[frames]).mean(axis=1)
        return result

    def walled_shares(self, rays: int) -> Array:
        """[camera, sample]: the share of the action that has something taller than itself between
        it and the place under the camera."""
        action, cells = (
            self.action,
            (np.arange(len(self.masses))[:, None], pick_by_mass(self.masses, rays)),
        )
        starts = action.points[cells] + UP * action.scales[cells][..., None]
        ends = flat(self.poses.positions)[:, :, None] + UP * starts[..., 2:]
        starts = np.broadcast_to(starts, ends.shape)
        blocked = self.world.opaque.cast(starts.reshape(-1, 3), ends.reshape(-1, 3)).blocked
        result: Array = blocked.reshape(ends.shape[:3]).mean(axis=2)
        return result

    def hidden_context(self, rays: int) -> Array:
        """[camera, sample]: the mass of the context that is behind an actor or other scenery."""
        action, totals = self.action, self.action.context_masses.sum(axis=1)
        if not totals.any():
            return np.zeros(self.poses.positions.shape[:2])
        picks = pick_by_mass(action.context_masses, rays)
        ends = action.context[np.arange(len(picks))[:, None], picks]
        starts = np.repeat(self.poses.positions[:, :, None], rays, axis=2)
        frames = np.broadcast_to(action.frames[:, None], starts.shape[:3]).ravel()
        froms, ways = starts.reshape(-1, 3), (ends - starts).reshape(-1, 3)
        blocked = self.occlusion.blocked_by_bodies(frames, froms, froms + ways, ())
        blocked |= self.world.opaque.cast(froms, froms + CONTEXT_RAY_SHARE * ways).blocked
        result: Array = blocked.reshape(starts.shape[:3]).mean(axis=2) ** HIDDEN_EXPONENT * totals
        return result
