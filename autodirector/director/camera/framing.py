"""Composition: where a camera at a given place must point, and how well the subjects then fit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths.arrays import UP, Array, dot, flat, from_bearing, length, min_max, ramp, unit
from ...maths.projection import project, view_axes, yaw_and_pitch
from ...model.actor import Actor
from ...model.shots import SIZES, Setup
from ..actors.motion import ActorMotion
from .shot_sizes import FILL, HEADROOM, crops_body, drop_from_crown

THIRD, SAFE_AREA = 1 / 3, 0.95  # screen positions, which run from -1 to 1
# Shares of the frame's width that subjects fill, and of its height that is left above them.
MAX_WIDTH_FILL, SINGLE_EXTRA_FILL, MIN_GROUP_FILL, SIDE_FILL = 0.8, 0.1, 0.6, 0.92
MAX_WIDE_HEADROOM = 0.07
TIGHT_TOP, TIGHT_TOP_GAIN = 0.35, 0.6  # the crown's screen height, and its rise with the size
LEAD_ROOM, WIDE_DROP = 0.62, 0.2  # of the spare width and height, by which a subject is off centre
LEADING_GAIT, LEAD_SHARPNESS = (0.05, 0.2), 3  # from looking room to room to move into
HEAD_WIDTH, SHOULDER_SIZES, UPRIGHT_HEAD_SIZES = 0.8, 0.14, 0.125  # the first is of its height
PROP_RADIUS_SIZES, PROP_LEAD_S, PROP_SPEED_PERCENTILE = 0.6, 0.15, 80
# What may not be cropped: this share of a head, or of the frame for a body with none.
KEPT_HEAD, KEPT_FILL = {"extreme_close": 0.4, "close": 0.85}, 0.6
EXTENT_POINTS, KEPT_POINTS, INSET = 20, 10, 0.85  # points of a hull, and their share of its radius
LYING_EYE_SIZES, LYING_SPINE_SINE = (0.45, 0.25), (0.8, 0.5)  # over which a body comes to lie
MIN_PITCH_COSINE, REFIT_FACTORS = 0.3, (0.7, 1.5)


@dataclass(frozen=True, eq=False)
class Ellipses:
    """Billboard ellipses, which stand for the parts of actors that are framed."""

    centres: Array  # [frame, mark, 3]
    radii: Array  # [mark, 2]: across and up

    @staticmethod
    def joined(ellipses: list[Ellipses]) -> Ellipses:
        centres = np.concatenate([each.centres for each in ellipses], axis=1)
        return Ellipses(centres, np.concatenate([each.radii for each in ellipses]))

    def bounds(self, positions: Array, axes: Array) -> tuple[Array, Array]:
        """The lower left and upper right of them all, as tangents [..., frame, 2]."""
        tangents, depths = project(positions, axes, self.centres)
        if not self.radii.any():
            return min_max(tangents, -2)
        pads = self.radii / np.maximum(depths, 1e-3)[..., None]
        return min_max(np.concatenate([tangents - pads, tangents + pads], axis=-2), -2)


@dataclass(frozen=True, eq=False)
class AimRange:
    """The best aim and its limits, over [..., frame]. Angles are (yaw, pitch) pairs."""

    ideal: Array
    least: Array  # beyond these limits, something that must be seen leaves the frame
    most: Array
    fill: Array  # 1 at the size that was asked for
    spare: Array  # [..., frame, 2]: the free share of the frame, across and up


def clamp_aim(ideal: Array, least: Array, most: Array) -> Array:
    """Clamp to the limits, or take their middle where they cross."""
    middle = (least + most) / 2
    result: Array = np.clip(ideal, np.minimum(least, middle), np.maximum(most, middle))
    return result


def _down_the_body(actor: Actor, frames: Array) -> Array:
    """[frame, 3]: straight down for one who stands or stoops, and toward the hips if lying."""
    spine = unit(actor.core[frames] - actor.eye[frames])
    low = ramp((actor.eye[frames, 2] - actor.low[frames, 2]) / actor.size, *LYING_EYE_SIZES)
    lying = (low * ramp(-spine[:, 2], *LYING_SPINE_SINE))[:, None]
    return unit(lying * spine - (1 - lying) * UP)


class Framing:
    """The subjects of one setup on some frames, and the rules that compose them."""

    def __init__(
        self, motions: list[ActorMotion], setup: Setup, cast: tuple[int, ...], frames: Array
    ):
        self.setup, self.cast, self.frames = setup, cast, frames
        self.subject = motions[cast[0]]
        self.over = motions[cast[1]] if setup.cast == "over_shoulder" else None
        self.framed = [self.subject] if self.over else [motions[actor] for actor in cast]
        self.tight = crops_body(self.subject.actor, setup.size)
        self.extent = Ellipses.joined([self._extent(motion) for motion in self.framed])
        self.essential = Ellipses.joined(self.essentials())
        points = self.extent.centres
        self.anchor = (points.min(axis=1) + points.max(axis=1)) / 2
        if self.tight:
            self.headroom = HEADROOM[setup.size]
            width = MAX_WIDTH_FILL + SINGLE_EXTRA_FILL * (len(self.framed) == 1)
            self.fill = np.array((width, 1 - self.headroom))
        else:
            fill = FILL[setup.size]
            self.headroom = min(MAX_WIDE_HEADROOM, (1 - fill) / 2)
            across = max(fill, MIN_GROUP_FILL) if len(self.framed) > 1 else fill
            self.fill = np.array((across * (SIDE_FILL if fill < 1 else 1), fill))

    def _extent(self, motion: ActorMotion) -> Ellipses:
        """The ellipses that the size of the shot is measured on."""
        actor, frames, size = motion.actor, self.frames, self.setup.size
        if self.tight and actor.head and actor.traits.upright:
            head, radius = actor.head.centre[frames], actor.head.radius
            bottom = head + _down_the_body(actor, frames) * (drop_from_crown(actor, size) - radius)
            head_only = size in ("close", "extreme_close")
            shoulders = radius if head_only else SHOULDER_SIZES * actor.size
            radii = np.array([(HEAD_WIDTH * radius, radius), (shoulders, 0)])
            return Ellipses(np.stack([head, bottom], axis=1), radii)
        if actor.is_prop:  # a small, fast thing needs to be seen in its surroundings
            speed = float(np.percentile(motion.speed[frames], PROP_SPEED_PERCENTILE))
            reach = max(PROP_RADIUS_SIZES * actor.size, PROP_LEAD_S * speed)
            if size in SIZES[:2]:  # and a wide shot of a ball has whole players in it
                people = [other.size for other in motion.world.actors if other.traits.upright]
                reach = max(reach, PROP_RADIUS_SIZES * float(np.median(people or [0])))
            return Ellipses(actor.core[frames, None], np.full((1, 2), reach))
        points = actor.hull.points(frames, EXTENT_POINTS)
        return Ellipses(points, np.zeros((points.shape[1], 2)))

    def essentials(self) -> list[Ellipses]:
        """What must stay inside the frame, of each framed actor."""
        return [self._essential(motion) for motion in self.framed]

    def _essential(self, motion: ActorMotion) -> Ellipses:
        """The ellipses that must stay inside the frame."""
        actor, frames, size = motion.actor, self.frames, self.setup.size
        if not actor.head:
            shrink = min(INSET, KEPT_FILL / FILL[size])
            core = actor.core[frames, None]
            points = core + shrink * (actor.hull.points(frames, KEPT_POINTS) - core)
            return Ellipses(points, np.zeros((points.shape[1], 2)))
        head, base = actor.head.centre[frames], actor.head.base[frames]
        radius = actor.head.radius * KEPT_HEAD.get(size, 1.0)
        # Wider shots also leave room for the head to come upright.
        lift = 0 if size in ("close", "extreme_close") else UPRIGHT_HEAD_SIZES * actor.size
        radii = np.array([(HEAD_WIDTH * radius, radius), (0, 0), (0, 0)])
        return Ellipses(
            np.stack([head, base, base - _down_the_body(actor, frames) * lift], axis=1), radii
        )

    def aim(self, positions: Array, half_view: Array) -> AimRange:
        """Where cameras at `positions` [..., frame, 3] should point, for headroom and lead room."""
        yaw, pitch = yaw_and_pitch(self.anchor - positions)
        yaw = np.unwrap(yaw, axis=-1)
        axes = view_axes(yaw, pitch)
        low, high = self.extent.bounds(positions, axes)
        share = (high - low) / (2 * half_view)
        spare = np.maximum(1 - share, 0)
        across = -self._lead_side(axes[..., 0, :]) * np.minimum(THIRD, LEAD_ROOM * spare[..., 0])
        tight_top = np.maximum(TIGHT_TOP + TIGHT_TOP_GAIN * share[..., 1], 2 * share[..., 1] - 1)
        top = tight_top if self.tight else share[..., 1] - WIDE_DROP * spare[..., 1]
        screen = np.stack([across, np.minimum(top, 1 - 2 * self.headroom)], axis=-1)
        point = np.stack([(low[..., 0] + high[..., 0]) / 2, high[..., 1]], axis=-1)
        base = np.stack([yaw, pitch], axis=-1)
        level = np.maximum(np.cos(pitch), MIN_PITCH_COSINE)
        gain = np.stack([-1 / level, np.ones_like(pitch)], axis=-1)

        def angles_to_put(tangents: Array, place: Array | float) -> Array:
            result: Array = base + gain * (np.arctan(tangents) - np.arctan(place * half_view))
            return result

        low, high = self.essential.bounds(positions, axes)
        one, other = angles_to_put(high, SAFE_AREA), angles_to_put(low, -SAFE_AREA)
        # Turning right lowers the yaw, so the two axes have their limits the other way round.
        least, most = np.where(gain > 0, one, other), np.where(gain > 0, other, one)
        fill = (share / self.fill).max(axis=-1)
        return AimRange(angles_to_put(point, screen), least, most, fill, spare)

    def _lead_side(self, right: Array) -> Array:
        """[..., frame], from -1 to 1: how much lead room is wanted on screen right."""
        motion, actor, frames = self.subject, self.subject.actor, self.frames
        if self.over:
            toward = unit(flat(self.over.place[frames] - motion.place[frames]))
            side = np.sign(dot(toward, right).mean(axis=-1, keepdims=True))
            return np.broadcast_to(side, right.shape[:-1])
        going = ramp(motion.gait[frames], *LEADING_GAIT)[:, None]
        looking = from_bearing(actor.head.gaze[frames]) if actor.head else motion.forward[frames]
        looking = looking * (len(self.framed) == 1 and not actor.is_prop)
        way = going * unit(flat(motion.velocity[frames])) + (1 - going) * looking
        result: Array = np.tanh(LEAD_SHARPNESS * dot(way, right))
        return result

    def probes(self, motion: ActorMotion) -> Array:
        """[frame, point, 3]: targets for visibility rays. The first two must be clear."""
        actor, frames = motion.actor, self.frames
        points = actor.hull.points(frames)
        if not actor.head:
            core = actor.core[frames, None]
            return np.concatenate([core, core, core + INSET * (points[:, :5] - core)], axis=1)
        head, base = actor.head.centre[frames], actor.head.base[frames]
        if crops_body(actor, self.setup.size):
            side = from_bearing(actor.facing[frames] + np.pi / 2) * 1.1 * actor.head.radius
            reach = drop_from_crown(actor, self.setup.size) - 2 * actor.head.radius
            down = -_down_the_body(actor, frames) * reach
            rest = [head + side, head - side, base - 0.4 * down + side, base - 0.4 * down - side]
            return np.stack([head, base, *rest, base - 0.8 * down], axis=1)
        core = actor.core[frames]
        limbs = core[:, None] + INSET * (points[:, 1:5] - core[:, None])
        return np.concatenate([np.stack([head, base, core], axis=1), limbs], axis=1)

    def distance_for(self, row: int, directions: Array, half_view: Array) -> Array:
        """[camera]: the distance from the anchor, along each of `directions` [camera, 3], that
        gives the wanted size on one frame."""
        axes = view_axes(*yaw_and_pitch(-directions))
        local = (self.extent.centres[row] - self.anchor[row]) @ np.swapaxes(axes, 1, 2)
        slope = (half_view * self.fill)[:, None]
        nearer = self.extent.radii - local[..., 2:] * slope
        span = (nearer + local[..., :2]).max(axis=1) + (nearer - local[..., :2]).max(axis=1)
        distance: Array = (span / (2 * slope[:, 0])).max(axis=1)
        ellipses = Ellipses(self.extent.centres[row], self.extent.radii)
        front = -local[..., 2].min(axis=1)
        for _ in range(2):  # refine: the estimate slid the camera, where really it turns
            low, high = ellipses.bounds(self.anchor[row] + directions * distance[:, None], axes)
            fill = ((high - low) / (2 * slope[:, 0])).max(axis=1)
            distance = front + np.maximum(distance - front, 0.01) * np.clip(fill, *REFIT_FACTORS)
        return distance

    def degrees_off_facing(self, positions: Array, motion: ActorMotion) -> Array:
        """[..., frame]: the degrees between the camera and where an actor faces."""
        toward = flat(positions - motion.place[self.frames])
        cosine = dot(toward, motion.forward[self.frames]) / np.maximum(length(toward), 1e-9)
        result: Array = np.degrees(np.arccos(np.clip(cosine, -1, 1)))
        return result
