"""Moves with a direction, an amount and an ease, such as a slow push in."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

import numpy as np

from ...maths.arrays import UP, Array, flat, length, rotate_z, transform, unit, wrap_angle
from ...maths.boxes import to_box_space
from ...maths.filters import smoothstep
from ...maths.projection import yaw_and_pitch
from ...model.plan import ANGULAR_MOVES, DIRECTED_MOVES, Fragment
from .moves import CameraMounts
from .rails import ActionRail
from .subject_tracks import SmoothedTrack

# Each pace: how far it goes in a second, and at most. Travel is in distances to the subject, an
# orbit in radians, and a turn in half views, so that a pace looks the same in any shot.
PACES = {"slow": (0.05, 0.3), "steady": (0.1, 0.5), "fast": (0.22, 0.8)}
DEFAULT_PACE = "steady"
TURN_PER_TRAVEL = 1.6
NEAREST_SHARE = 0.35  # of its distance on the key frame, which a push or a pull always keeps


def eased(progress: Array, ease: str | None) -> Array:
    """The share of a move that is done at each share of its time."""
    time: Array = np.clip(progress, 0, 1)
    curves = {"linear": time, "in": time**2, "out": time * (2 - time)}
    return curves[ease] if ease in curves else smoothstep(time)


@dataclass(frozen=True)
class DirectedMove:
    """One move, over `frames` of the scene model."""

    kind: str  # one of `MOVES`
    sign: int  # 1 is in, up or to the right
    amount: float | str  # metres or degrees, or one of `PACES`
    ease: str | None
    frames: range
    fps: float

    @staticmethod
    def of(fragment: Fragment, frames: range, fps: float) -> DirectedMove | None:
        if fragment.move not in DIRECTED_MOVES:
            return None
        amount = fragment.amount or DEFAULT_PACE
        return DirectedMove(*DIRECTED_MOVES[fragment.move], amount, fragment.ease, frames, fps)

    @property
    def turns(self) -> bool:
        """Whether the camera stays where it is."""
        return self.kind in ("pan", "tilt")

    @property
    def in_degrees(self) -> bool:
        return self.kind in ANGULAR_MOVES

    def progress(self, frames: Array | int) -> Array:
        time = (np.asarray(frames) - self.frames.start) / max(len(self.frames) - 1, 1)
        return eased(time, self.ease)

    def extent(self, distances: Array | float, half_view: Array | None = None) -> Array:
        """The whole move in metres or radians, for cameras at `distances` from their subject."""
        if not isinstance(self.amount, str):
            amount = np.radians(self.amount) if self.in_degrees else self.amount
            return np.full(np.shape(distances), amount)
        per_second, most = PACES[self.amount]
        share = min(per_second * len(self.frames) / self.fps, most)
        if self.turns:
            assert half_view is not None
            share *= TURN_PER_TRAVEL * float(np.arctan(half_view[int(self.kind == "tilt")]))
        return share * (np.ones(np.shape(distances)) if self.in_degrees else np.asarray(distances))

    def offsets(self, arms: Array, done: Array) -> Array:
        """[camera, frame, 3]: the travel of cameras at `arms` [camera, 3] from their subject, when
        they have gone `done` [camera, frame] metres or radians."""
        steps, arms = self.sign * done, arms[:, None]
        if self.kind == "orbit":
            round_it = rotate_z(np.broadcast_to(arms, (*steps.shape, 3)), steps)
            return np.asarray(round_it - arms)
        ways = {"dolly": -unit(arms), "track": np.cross(UP, unit(flat(arms))), "crane": UP}
        result: Array = steps[..., None] * ways.get(self.kind, 0 * UP)
        return result

    def turned(self, angles: Array, half_view: Array) -> Array:
        """[frame, 2]: a pan or a tilt that passes through the middle of these yaws and pitches."""
        progress = self.progress(np.array(self.frames))
        done = self.sign * self.extent(1.0, half_view) * (progress - np.median(progress))
        way = (-1, 0) if self.kind == "pan" else (0, 1)  # turning right lowers the yaw
        result: Array = np.median(angles, axis=0) + done[:, None] * way
        return result

    def on_rail(
        self, rail: ActionRail, centre: Array, half_view: Array, share: float
    ) -> ActionRail:
        """A held camera on the action at `centre`, making `share` of this move. It comes no nearer
        than it was fitted, so that the action stays in the frame."""
        frames = np.array(self.frames)
        positions, angles = rail.at(frames)
        if self.turns:
            return replace(
                rail, frames=frames, positions=positions, angles=self.turned(angles, half_view)
            )
        arm = positions.mean(axis=0) - centre
        fitted_at = float(self.sign > 0) if self.kind == "dolly" else 0.5
        done = share * self.extent(length(arm)) * (self.progress(frames) - fitted_at)
        moved = positions + self.offsets(arm[None], done[None])[0]
        before, after = (np.stack(yaw_and_pitch(centre - at), -1) for at in (positions, moved))
        angles = angles + np.unwrap(wrap_angle(after - before), axis=0)
        return replace(rail, frames=frames, positions=moved, angles=angles, move=self.kind)


@dataclass(frozen=True, eq=False)
class DirectedMounts(CameraMounts):
    """Cameras that all make one move. `speeds` are the shares of it that they try."""

    move: DirectedMove

    @staticmethod
    def of(mounts: CameraMounts, move: DirectedMove, shares: Array) -> DirectedMounts:
        mounts = replace(mounts, moves=np.full(len(mounts), move.kind), speeds=shares)
        return DirectedMounts(**vars(mounts), move=move)

    def __getitem__(self, rows: Array | list[int]) -> DirectedMounts:
        tables = {each.name: getattr(self, each.name)[rows] for each in fields(CameraMounts)}
        return replace(self, **tables)

    def shares(self) -> Array:
        """[camera]: how much of the move each makes. A push stops short of its subject."""
        move, distances = self.move, length(self.origins - self.pivots)
        if move.kind != "dolly":
            return self.speeds
        at_key = float(move.progress(int(self.key_frames[0])))
        inward = move.extent(distances) * (1 - at_key if move.sign > 0 else at_key)
        room = (1 - NEAREST_SHARE) * distances / np.maximum(inward, 1e-9)
        result: Array = np.minimum(self.speeds, room)
        return result

    def positions(self, track: SmoothedTrack, frames: Array, clock: Array | None = None) -> Array:
        """[camera, frame, 3]. The move has its own ease, and so no use for `clock`."""
        move, key, arms = self.move, int(self.key_frames[0]), self.origins - self.pivots
        extents = 0 * self.speeds if move.turns else self.shares() * move.extent(length(arms))
        done = extents[:, None] * (move.progress(frames) - move.progress(key))
        places: Array = self.origins[:, None] + move.offsets(arms, done)
        if (carrier := track.motion.actor.carrier) is not None:
            return transform(carrier[frames], to_box_space(carrier[key], places))
        return places
