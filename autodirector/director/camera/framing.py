"""Composition: where a camera at a given place must point, and how well the subjects then fit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths.arrays import UP, Array, dot, flat, from_bearing, length, min_max, ramp, unit
from ...maths.projection import project, view_axes, yaw_and_pitch
from ...model.shots import SIZES, Setup
from ..actors.motion import ActorMotion
from .shot_sizes import FILL, HEADROOM, cuts_body, drop_from_crown

THIRD = 1 / 3  # screen positions run from -1 to 1
WIDEST_FILL = 0.8
SAFE_AREA = 0.95


@dataclass(frozen=True, eq=False)
class Ellipses:
    """Ellipses that face the camera."""

    centres: Array  # [frame, mark, 3]
    radii: Array  # [mark, 2]: across and up

    @staticmethod
    def joined(marks: list[Ellipses]) -> Ellipses:
        centres = np.concatenate([each.centres for each in marks], axis=1)
        return Ellipses(centres, np.concatenate([each.radii for each in marks]))

    def bounds(self, positions: Array, axes: Array) -> tuple[Array, Array]:
        """The lower left and upper right of them all, as tangents [..., frame, 2]."""
        tangents, depths = project(positions, axes, self.centres)
        if not self.radii.any():
            return min_max(tangents, -2)
        pads = self.radii / np.maximum(depths, 1e-3)[..., None]
        return min_max(np.concatenate([tangents - pads, tangents + pads], axis=-2), -2)


@dataclass(frozen=True, eq=False)
class AimRange:
    """Arrays over [..., frame]. Angles are (yaw, pitch) pairs."""

    ideal: Array
    least: Array  # beyond these limits, something that must be seen leaves the frame
    most: Array
    fill: Array  # 1 at the size that was asked for
    spare: Array  # [..., frame, 2]: the free share of the frame, across and up


def clamp_aim(ideal: Array, least: Array, most: Array) -> Array:
    """The nearest aim that keeps in the frame all that must be, or else as much as can be."""
    middle = (least + most) / 2
    result: Array = np.clip(ideal, np.minimum(least, middle), np.maximum(most, middle))
    return result


class Framing:
    """The subjects of one setup, on some frames."""

    def __init__(
        self, motions: list[ActorMotion], setup: Setup, cast: tuple[int, ...], frames: Array
    ):
        self.setup, self.cast, self.frames = setup, cast, frames
        self.subject = motions[cast[0]]
        self.over = motions[cast[1]] if setup.cast == "over_shoulder" else None
        self.framed = [self.subject] if self.over else [motions[actor] for actor in cast]
        self.tight = cuts_body(self.subject.actor, setup.size)
        self.extent = Ellipses.joined([self._extent(motion) for motion in self.framed])
        self.keep = Ellipses.joined([self._keep(motion) for motion in self.framed])
        points = self.extent.centres
        self.anchor = (points.min(axis=1) + points.max(axis=1)) / 2
        if self.tight:
            self.headroom = HEADROOM[setup.size]
            self.fill = np.array((WIDEST_FILL + 0.1 * (len(self.framed) == 1), 1 - self.headroom))
        else:
            fill = FILL[setup.size]
            self.headroom = min(0.07, (1 - fill) / 2)
            across = max(fill, 0.6) if len(self.framed) > 1 else fill
            self.fill = np.array((across * (0.92 if fill < 1 else 1), fill))

    def _extent(self, motion: ActorMotion) -> Ellipses:
        """What the size of the shot is measured on."""
        actor, frames, size = motion.actor, self.frames, self.setup.size
        if self.tight and actor.head and actor.kind == "figure":
            head, radius = actor.head.centre[frames], actor.head.radius
            bottom = head - UP * (drop_from_crown(actor, size) - radius)
            shoulders = radius if size in ("close", "extreme_close") else 0.14 * actor.size
            radii = np.array([(0.8 * radius, radius), (shoulders, 0)])
            return Ellipses(np.stack([head, bottom], axis=1), radii)
        if actor.is_prop:  # a small, fast thing needs to be seen in its surroundings
            reach = max(0.6 * actor.size, 0.15 * float(np.percentile(motion.speed[frames], 80)))
            if size in SIZES[:2]:  # and a wide shot of a ball has whole players in it
                people = [other.size for other in motion.take.actors if other.kind == "figure"]
                reach = max(reach, 0.6 * float(np.median(people or [0])))
            return Ellipses(actor.core[frames, None], np.full((1, 2), reach))
        points = actor.hull.points(frames)[:, :20]
        return Ellipses(points, np.zeros((points.shape[1], 2)))

    def _keep(self, motion: ActorMotion) -> Ellipses:
        """What must stay inside the frame."""
        actor, frames, size = motion.actor, self.frames, self.setup.size
        if not actor.head:
            shrink = min(0.85, 0.6 / FILL[size])
            core = actor.core[frames, None]
            points = core + shrink * (actor.hull.points(frames)[:, :10] - core)
            return Ellipses(points, np.zeros((points.shape[1], 2)))
        head, base = actor.head.centre[frames], actor.head.base[frames]
        radius = actor.head.radius * {"extreme_close": 0.4, "close": 0.85}.get(size, 1.0)
        # Wider shots also leave room for the head to come upright.
        lift = 0 if size in ("close", "extreme_close") else 0.125 * actor.size
        radii = np.array([(0.8 * radius, radius), (0, 0), (0, 0)])
        return Ellipses(np.stack([head, base, base + UP * lift], axis=1), radii)

    def aim(self, positions: Array, half_view: Array) -> AimRange:
        """For cameras [..., frame, 3] whose half views [..., 1, 2] are known."""
        yaw, pitch = yaw_and_pitch(self.anchor - positions)
        yaw = np.unwrap(yaw, axis=-1)
        axes = view_axes(yaw, pitch)
        low, high = self.extent.bounds(positions, axes)
        share = (high - low) / (2 * half_view)
        spare = np.maximum(1 - share, 0)
        across = -self._lean(axes[..., 0, :]) * np.minimum(THIRD, 0.62 * spare[..., 0])
        top = (
            np.maximum(0.35 + 0.6 * share[..., 1], 2 * share[..., 1] - 1)
            if self.tight
            else share[..., 1] - 0.2 * spare[..., 1]
        )
        screen = np.stack([across, np.minimum(top, 1 - 2 * self.headroom)], axis=-1)
        point = np.stack([(low[..., 0] + high[..., 0]) / 2, high[..., 1]], axis=-1)
        base = np.stack([yaw, pitch], axis=-1)
        gain = np.stack([-1 / np.maximum(np.cos(pitch), 0.3), np.ones_like(pitch)], axis=-1)

        def putting(tangents: Array, place: Array | float) -> Array:
            result: Array = base + gain * (np.arctan(tangents) - np.arctan(place * half_view))
            return result

        low, high = self.keep.bounds(positions, axes)
        one, other = putting(high, SAFE_AREA), putting(low, -SAFE_AREA)
        # Turning right lowers the yaw, so the two axes have their limits the other way round.
        least, most = np.where(gain > 0, one, other), np.where(gain > 0, other, one)
        return AimRange(
            putting(point, screen), least, most, (share / self.fill).max(axis=-1), spare
        )

    def _lean(self, right: Array) -> Array:
        """From -1 to 1: how much room is wanted on the right, to look or to move into."""
        motion, frames = self.subject, self.frames
        if self.over:
            toward = unit(flat(self.over.place[frames] - motion.place[frames]))
            side = np.sign(dot(toward, right).mean(axis=-1, keepdims=True))
            return np.broadcast_to(side, right.shape[:-1])
        actor = motion.actor
        going = ramp(motion.gait[frames], 0.05, 0.2)[:, None]
        looking = from_bearing(actor.head.gaze[frames]) if actor.head else motion.forward[frames]
        looking = looking * (len(self.framed) == 1 and not actor.is_prop)
        way = going * unit(flat(motion.velocity[frames])) + (1 - going) * looking
        result: Array = np.tanh(3 * dot(way, right))
        return result

    def probes(self, motion: ActorMotion) -> Array:
        """[frame, point, 3]: points to test the view on. The first two must be in sight."""
        actor, frames = motion.actor, self.frames
        points = actor.hull.points(frames)
        if not actor.head:
            core = actor.core[frames, None]
            return np.concatenate([core, core, core + 0.85 * (points[:, :5] - core)], axis=1)
        head, base = actor.head.centre[frames], actor.head.base[frames]
        if cuts_body(actor, self.setup.size):
            side = from_bearing(actor.facing[frames] + np.pi / 2) * 1.1 * actor.head.radius
            down = UP * (drop_from_crown(actor, self.setup.size) - 2 * actor.head.radius)
            rest = [head + side, head - side, base - 0.4 * down + side, base - 0.4 * down - side]
            return np.stack([head, base, *rest, base - 0.8 * down], axis=1)
        core = actor.core[frames]
        limbs = core[:, None] + 0.85 * (points[:, 1:5] - core[:, None])
        return np.concatenate([np.stack([head, base, core], axis=1), limbs], axis=1)

    def distance_for(self, row: int, directions: Array, half_view: Array) -> Array:
        """[camera]: how far from the anchor, in each direction, the size is right on one frame."""
        axes = view_axes(*yaw_and_pitch(-directions))
        local = (self.extent.centres[row] - self.anchor[row]) @ np.swapaxes(axes, 1, 2)
        slope = (half_view * self.fill)[:, None]
        nearer = self.extent.radii - local[..., 2:] * slope
        span = (nearer + local[..., :2]).max(axis=1) + (nearer - local[..., :2]).max(axis=1)
        distance: Array = (span / (2 * slope[:, 0])).max(axis=1)
        marks = Ellipses(self.extent.centres[row], self.extent.radii)
        front = -local[..., 2].min(axis=1)
        for _ in range(2):  # the camera turns to centre the subjects, where that slid it
            low, high = marks.bounds(self.anchor[row] + directions * distance[:, None], axes)
            fill = ((high - low) / (2 * slope[:, 0])).max(axis=1)
            distance = front + np.maximum(distance - front, 0.01) * np.clip(fill, 0.7, 1.5)
        return distance

    def off_facing(self, positions: Array, motion: ActorMotion) -> Array:
        """[..., frame]: the degrees between the camera and where an actor faces."""
        toward = flat(positions - motion.place[self.frames])
        cosine = dot(toward, motion.forward[self.frames]) / np.maximum(length(toward), 1e-9)
        result: Array = np.degrees(np.arccos(np.clip(cosine, -1, 1)))
        return result
