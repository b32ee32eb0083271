"""Measures what cameras' pictures of an actor will look like: light, separation, the set's edge."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...maths.arrays import UP, Array, bearing, dot, from_bearing, length, ramp, unit
from ...maths.colour import LUMINANCE, lightness, oklab
from ...model.actor import Actor
from ...model.geometry import RayHits
from ...spatial.occlusion import OcclusionQuery
from ...spatial.surfaces import SurfaceTable
from ..camera.poses import CameraPoses
from ..light.shading import Shading

GREY = np.full(3, 0.6)
CHEEK_RADIANS, SIDES_TRIED = 0.4, 12  # to either side of the camera; all the way round
MIN_FACE_ALBEDO = 0.2  # a dark complexion or paint is no fault of the light
OUTLINE_POINTS, RIM_SHARE = 8, 0.8  # the second is how far the rim's normal turns outward
# Rays for the set's edge: just under the horizon, where ground ends, and round the frame's border.
HORIZON_COLUMNS, UNDER_HORIZON = np.linspace(-0.97, 0.97, 7), 0.045
BORDER = np.array(
    [(x, y) for x in (-0.97, -0.5, 0, 0.5, 0.97) for y in (-0.97, 0.97)]
    + [(x, y) for x in (-0.97, 0.97) for y in (-0.5, 0.3)]
)
LOWER_RAYS = len(HORIZON_COLUMNS) + np.flatnonzero(BORDER[:, 1] < 0)
WALL_RAYS, WALL_SIZES, ENCLOSED_SHARE, ENCLOSURE_STEP_S = 12, 8, (0.4, 0.6), 1.0
UPRIGHT_NORMAL, EMITTER_RADIANCE = 0.5, 2.0
# Across the top of a head, in its radii; a post is this much nearer than what is on both sides.
POST_OFFSETS, POST_HEIGHT, POST_DEPTH_RATIO, POST_SIZES = np.array((-3, -0.6, 0.6, 3)), 1.4, 0.75, 6
DIVIDER_RAYS, DIVIDER_SHARE = 7, 0.95


class SceneLook:
    """What all pictures of one scene share. `shading` is None if it is not lit yet."""

    def __init__(self, occlusion: OcclusionQuery) -> None:
        self.occlusion, self.world = occlusion, occlusion.world
        self.shading = Shading(occlusion) if self.world.lighting else None
        self._enclosures: dict[int, Array] = {}

    @cached_property
    def surfaces(self) -> SurfaceTable:
        return SurfaceTable(self.world.opaque.placed)

    def enclosure(self, index: int, frames: Array) -> Array:
        """[frame], from 0 to 1: how far an actor is indoors, by the walls that stand round it."""
        actor, step = self.world.actors[index], self.world.count(ENCLOSURE_STEP_S)
        if index not in self._enclosures:
            ways = from_bearing(np.linspace(0, 2 * np.pi, WALL_RAYS, endpoint=False))
            starts, ends = np.broadcast_arrays(
                actor.eye[::step, None], actor.eye[::step, None] + WALL_SIZES * actor.size * ways
            )
            walls = self.world.solid.cast(starts.reshape(-1, 3), ends.reshape(-1, 3)).blocked
            self._enclosures[index] = ramp(
                walls.reshape(-1, WALL_RAYS).mean(axis=1), *ENCLOSED_SHARE
            )
        result: Array = self._enclosures[index][frames // step]
        return result


@dataclass(frozen=True, eq=False)
class Picture:
    """Cameras [camera, sample] on one actor. Each measure is [camera, sample]."""

    look: SceneLook
    poses: CameraPoses
    frames: Array
    index: int

    @property
    def actor(self) -> Actor:
        return self.look.world.actors[self.index]

    @cached_property
    def _toward(self) -> Array:
        """[camera, sample, 3]: from the actor to the camera."""
        return unit(self.poses.positions - self.actor.eye[self.frames])

    @cached_property
    def _colours(self) -> Array:
        """[sample or 1, face and then points, 3]."""
        colours = self.actor.colours_at(self.frames)
        return np.tile(GREY, (1, 1 + OUTLINE_POINTS, 1)) if colours is None else colours

    def _cast(self, directions: Array) -> tuple[Array, RayHits]:
        """The rays' starts [ray, 3] and hits, for unit directions [camera, sample, ray, 3]."""
        starts = np.broadcast_to(self.poses.positions[:, :, None], directions.shape).reshape(-1, 3)
        reach = self.look.world.reach + length(starts - self.actor.core[self.frames[0]])[:, None]
        return starts, self.look.world.opaque.cast(
            starts, starts + directions.reshape(-1, 3) * reach
        )

    def _face(self, bearings: Array) -> Array:
        """[..., sample, 3]: the lightness of the left, middle and right of it from these sides."""
        assert self.look.shading
        normals = from_bearing(bearings[..., None] + CHEEK_RADIANS * np.array((-1, 0, 1)))
        has_face = self.actor.head_colour is not None
        colour = self._colours[:, 0] if has_face else self._colours[:, 1:].mean(axis=1)
        lift = np.maximum(MIN_FACE_ALBEDO / np.maximum(colour @ LUMINANCE, 1e-3), 1)
        colour = (colour * lift[:, None] + 1e-3)[:, None]
        return lightness(colour * self.look.shading.on_actor(self.index, self.frames, normals))

    @cached_property
    def _faces(self) -> Array:
        """`_face` from some sides all round, and then from each camera."""
        sides = np.linspace(0, 2 * np.pi, SIDES_TRIED, endpoint=False)[:, None] + 0 * self.frames
        return self._face(np.concatenate([sides, bearing(self._toward)]))

    @property
    def cheeks(self) -> Array:
        """[camera, sample, 3]: the lightness of the left, middle and right of what is seen."""
        return self._faces[SIDES_TRIED:]

    @cached_property
    def face_lightness(self) -> Array:
        return _readable_lightness(self.cheeks)

    @cached_property
    def best_face_lightness(self) -> Array:
        """[sample]: from whichever side is best lit."""
        result: Array = _readable_lightness(self._faces[:SIDES_TRIED]).max(axis=0)
        return result

    @cached_property
    def outline(self) -> tuple[Array, Array, Array]:
        """Its colours at some points of its outline, and those behind them, in OKLab [camera,
        sample, point, 3]; and each point's share of those that are in the frame."""
        actor, frames, shading = self.actor, self.frames, self.look.shading
        assert shading
        points = np.hstack([actor.eye[frames, None], actor.hull.points(frames, OUTLINE_POINTS)])
        colours = self._colours[:, : points.shape[1]]
        rays = unit(points - self.poses.positions[:, :, None])
        starts, hits = self._cast(rays)
        on = np.broadcast_to(frames[:, None], rays.shape[:3]).ravel()
        behind = shading.seen(on, starts, rays.reshape(-1, 3), hits).reshape(rays.shape)
        sides = np.resize((-1.0, 1.0), points.shape[1])[:, None] * self.poses.axes[:, :, None, 0]
        own = colours * shading.on_actor(
            self.index, frames, unit(RIM_SHARE * sides - (1 - RIM_SHARE) * rays)
        )
        framed = (np.abs(self.poses.screen(points)[0]) < 1).all(axis=3) + 1e-6
        return oklab(own), oklab(behind), framed / framed.sum(axis=2, keepdims=True)

    def merged_share(self, span: tuple[float, float]) -> Array:
        """The share of its outline that is like what is behind it, over a `span` of distances."""
        own, behind, shares = self.outline
        result: Array = (shares * ramp(length(own - behind), *span)).sum(axis=2)
        return result

    def backlight(self) -> Array:
        """How much lighter the background is than it."""
        _, behind, shares = self.outline
        result: Array = (shares * behind[..., 0]).sum(axis=2) - self.cheeks[..., 1]
        return result

    def glare(self) -> Array:
        """The light of the strongest lamp that is in the picture, over that on the actor."""
        shading, poses = self.look.shading, self.poses
        assert shading
        places, strengths = shading.lamps(self.frames, poses.positions)
        strengths = strengths * (np.abs(poses.screen(places)[0]) < 1).all(axis=3)
        cameras, samples, _ = cells = np.nonzero(strengths)
        starts = poses.positions[cameras, samples]
        ways = places[cells] - starts
        ends = starts + unit(ways) * np.minimum(length(ways), self.look.world.reach)[:, None]
        strengths[cells] *= self.look.occlusion.line_of_sight(self.frames[samples], starts, ends)
        result: Array = strengths.max(axis=2, initial=0) / np.maximum(
            self.best_face_lightness**3, 1e-3
        )
        return result

    @cached_property
    def edges(self) -> dict[str, Array]:
        """The shares of some rays that find where the ground ends, where it does so low in the
        frame, a missing wall or ceiling, the back of a flat, and a glowing panel."""
        poses, look = self.poses, self.look
        half_views = np.broadcast_to(poses.half_views, (*poses.positions.shape[:2], 2))[:, :, None]
        pitch = np.arcsin(np.clip(poses.axes[..., 2, 2], -1, 1))[..., None]
        level = np.tan(np.clip(-UNDER_HORIZON - pitch, -1.5, 1.5)) / half_views[..., 1]
        row = np.stack(np.broadcast_arrays(HORIZON_COLUMNS, level.clip(-0.97, 0.97)), axis=3)
        screen = np.concatenate(
            [row, np.broadcast_to(BORDER, (*row.shape[:2], *BORDER.shape))], axis=2
        )
        rays = unit(
            np.concatenate([screen * half_views, np.ones((*screen.shape[:3], 1))], axis=3)
            @ poses.axes
        )
        starts, hits = self._cast(rays)
        void, below = ~hits.blocked.reshape(rays.shape[:3]), rays[..., 2] < -UNDER_HORIZON / 2
        found, eye = look.surfaces.at(hits), self.actor.eye[self.frames]
        normals = found.normals.reshape(rays.shape)
        places = (
            starts + rays.reshape(-1, 3) * np.nan_to_num(hits.distances, posinf=0)[:, None]
        ).reshape(rays.shape)
        backs = (dot(normals, rays) > 0) & (dot(normals, eye[:, None] - places) > 0)
        backs &= np.abs(normals[..., 2]) < UPRIGHT_NORMAL
        has_sky = bool(look.shading and look.shading.is_sky)
        grounded = look.world.opaque.cast(eye, eye - UP * look.world.reach).blocked
        indoors = look.enclosure(self.index, self.frames) * (not has_sky)
        glows = (found.glow @ LUMINANCE > EMITTER_RADIANCE).reshape(void.shape)
        return {
            "ground": (void & below).mean(axis=2) * grounded,
            "near_ground": (void & below)[..., LOWER_RAYS].mean(axis=2) * grounded,
            "walls": (void & ~below).mean(axis=2) * indoors,
            "flats": backs.mean(axis=2),
            "panels": glows.mean(axis=2),
        }

    def behind_head(self) -> tuple[Array, Array]:
        """Whether a post grows out of its head, and whether the edge of something near does."""
        actor, poses = self.actor, self.poses
        assert actor.head
        across = POST_OFFSETS[:, None] * poses.axes[:, :, None, 0] + POST_HEIGHT * UP
        ways = (actor.eye[self.frames] - poses.positions)[:, :, None] + actor.head.radius * across
        depths = self._cast(unit(ways))[1].distances.reshape(ways.shape[:3])
        near = depths < length(ways) + POST_SIZES * actor.size
        middle, sides = depths[..., 1:3].min(axis=2), depths[..., ::3].min(axis=2)
        close = near[..., 1:3].any(axis=2)
        post = close & (middle < POST_DEPTH_RATIO * sides)
        return post, close & ~post & (middle < POST_DEPTH_RATIO * depths[..., 1:3].max(axis=2))

    def divided_from(self, other: Actor) -> Array:
        """Whether something in front stands between its head and another's."""
        one, two = self.actor.eye[self.frames, None], other.eye[self.frames, None]
        between = one + np.linspace(0, 1, DIVIDER_RAYS + 2)[1:-1, None] * (two - one)
        ways = between - self.poses.positions[:, :, None]
        depths = self._cast(unit(ways))[1].distances.reshape(ways.shape[:3])
        result: Array = (depths < DIVIDER_SHARE * length(ways)).any(axis=2)
        return result


def _readable_lightness(cheeks: Array) -> Array:
    """That of the better lit half, from the left, middle and right [..., 3]."""
    result: Array = (cheeks[..., 1] + cheeks[..., ::2].max(axis=-1)) / 2
    return result
