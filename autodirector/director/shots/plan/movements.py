"""Turns a fragment's dolly, crane, pan, tilt and focus movements into per-frame camera states."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ....maths.arrays import UP, Array, flat, length, unit, wrap_angle
from ....maths.filters import smooth, smoothstep
from ....maths.projection import half_view, project, view_axes, yaw_and_pitch
from ....model.plan import Fragment, Movement, Target
from ....model.settings import Settings
from ...camera.aim import smooth_aim
from ...camera.bake import MIN_FOCUS_M
from ...camera.directed_moves import eased
from ...camera.framing import Framing
from ...camera.subject_tracks import SmoothedTrack
from .constraints import PlanTargets

SETTLE_S = 1.0  # for a zoom, or for taking up a new subject
JOIN_S, EYES_SMOOTH_S = 0.1, 0.2  # the first rounds the joins between fragments
FAR_FOCUS_M = 10.0
DOLLY_STOP_SIZES = 1.0  # short of the actor that it dollies to
REFRAME_HALF_FRAMES, IN_FRAME_HALF_FRAMES = 0.25, 0.85


@dataclass
class CameraState:
    """Each array is [frame, ...], or one such row."""

    place: Array
    angles: Array  # yaw and pitch
    optics: Array  # lens, f-stop and focus

    def last(self) -> CameraState:
        return CameraState(self.place[-1], self.angles[-1], self.optics[-1])


class MovementPlayer:
    def __init__(
        self, targets: PlanTargets, tracks: list[SmoothedTrack], settings: Settings
    ) -> None:
        self.targets, self.tracks, self.settings = targets, tracks, settings
        self.world = targets.motions[0].world

    def play(
        self,
        fragment: Fragment,
        frames: Array,
        start: CameraState,
        framing: Framing | None,
        goal: CameraState | None,
        focus: Target | None,
    ) -> CameraState:
        """The states on `frames`, the first of which has `start`. The camera eases to `goal`
        where no movement says otherwise, follows `framing`, and keeps `focus` sharp."""
        progress = eased(np.linspace(0, 1, len(frames)), fragment.ease)[:, None]
        settle_frames = max(min(self.world.count(SETTLE_S), len(frames) - 1), 1)
        settling = smoothstep(np.arange(len(frames)) / settle_frames)
        place = start.place + progress * ((goal or start).place - start.place)
        if dolly := fragment.movement("dolly"):
            place[:, :2] = (start.place + self._travel(dolly, frames, start.place, progress))[:, :2]
        if crane := fragment.movement("crane"):
            place[:, 2] = (start.place + self._travel(crane, frames, start.place, progress))[:, 2]
        wanted = (fragment.lens_mm or (goal or start).optics[0], fragment.fstop or start.optics[1])
        lens = start.optics[:2] + settling[:, None] * (wanted - start.optics[:2])
        views = half_view(lens[:, 0], self.settings.sensor_mm, self.world.aspect)

        angles = np.tile(start.angles, (len(frames), 1))
        if framing:
            aim = framing.aim(place, views)
            move = "track" if np.ptp(place, axis=0).any() else "hold"
            followed = smooth_aim(aim, views[-1], move, self.world.rate, 0)
            off = wrap_angle(start.angles - followed[0])
            # A camera that already has its subject well placed does not reframe for nothing.
            reframes = (np.abs(off) > REFRAME_HALF_FRAMES * views[-1]) | (goal is not None)
            reframes |= fragment.screen is not None
            angles = start.angles + followed - followed[0] - off * reframes * settling[:, None]
        if fragment.heading is not None:
            turn = wrap_angle(np.radians(fragment.heading - 90) - start.angles[0])
            angles[:, 0] = start.angles[0] + turn * progress[:, 0]
        for axis, movement in enumerate((fragment.movement("pan"), fragment.movement("tilt"))):
            if not movement:
                continue
            now, toward = float(start.angles[axis]), self._toward(movement, axis, frames, place)
            if movement.directive == "to":
                angles[:, axis] = now + progress[:, 0] * wrap_angle(toward[-1] - now)
            else:  # keep the actor where it is in the frame, having first brought it in if need be
                away = float(wrap_angle(now - toward[0]))
                kept = away if abs(away) < IN_FRAME_HALF_FRAMES * np.arctan(views[0, axis]) else 0
                angles[:, axis] = now + toward - toward[0] + (kept - away) * settling

        held = float(start.optics[2] or FAR_FOCUS_M) if focus is None else focus
        depth = self.focus(fragment, held, frames, place, angles)
        if start.optics[2]:
            depth += (start.optics[2] - depth[0]) * (1 - settling)
        return CameraState(place, angles, np.c_[lens, np.maximum(depth, MIN_FOCUS_M)])

    def focus(
        self, fragment: Fragment, held: Target, frames: Array, place: Array, angles: Array
    ) -> Array:
        """[frame]: the focus distance, which is that of `held` unless the fragment pulls it."""
        depth = self._depths(held, frames, place, angles)
        if pull := fragment.movement("focus"):
            time = np.linspace(0, 1, len(frames))
            pulled = eased(time, fragment.ease) if pull.directive == "to" else 1
            depth += pulled * (self._depths(pull.target, frames, place, angles) - depth)
        return depth

    def _travel(self, movement: Movement, frames: Array, start: Array, progress: Array) -> Array:
        """[frame, 3]: a dolly's or a crane's offset from the start."""
        target = movement.target
        motion = self.targets.actors.get(target) if isinstance(target, str) else None
        if movement.directive == "with":
            assert motion
            whole = self.tracks[motion.index].glide if movement.axis == "dolly" else motion.place
            result: Array = whole[frames] - whole[frames[0]]
            return result
        if isinstance(target, float):
            goal = UP * target
        else:
            goal = np.r_[self.targets.point(target, int(frames[-1]), eye=True), start[2]][:3]
        if motion and movement.axis == "dolly":
            way = flat(goal - start)
            distance = max(float(length(way)) - DOLLY_STOP_SIZES * motion.actor.size, 0)
            goal = start + unit(way) * distance
        eased: Array = progress * (goal - start)
        return eased

    def _points(self, target: Target, frames: Array, place: Array) -> Array:
        """[frame, 3]: an actor's eyes without the bob of its steps, or a fixed point."""
        if isinstance(target, str) and (motion := self.targets.actors.get(target)):
            reach = self.world.count(1)
            first = max(int(frames[0]) - reach, 0)
            eyes = motion.actor.eye[first : int(frames[-1]) + reach]
            steady = smooth(eyes, EYES_SMOOTH_S * self.world.rate, keep_slope=True)
            result: Array = steady[frames - first]
            return result
        point = self.targets.point(target, 0)
        return np.where(np.arange(3) < len(point), np.resize(point, 3), place)

    def _toward(self, movement: Movement, axis: int, frames: Array, place: Array) -> Array:
        """[frame]: the yaw (axis 0) to a pan's target, or the pitch (axis 1) to a tilt's."""
        if isinstance(target := movement.target, float):
            return np.full(len(frames), np.radians(target if axis else target - 90))
        return np.unwrap(yaw_and_pitch(self._points(target, frames, place) - place)[axis])

    def _depths(self, target: Target, frames: Array, place: Array, angles: Array) -> Array:
        if isinstance(target, float):
            return np.full(len(frames), target)
        points = self._points(target, frames, place)
        depths = project(place, view_axes(*angles.T), points[:, None])[1][:, 0]
        # What is not yet in front of the lens has no depth to speak of.
        result: Array = np.maximum(depths, length(points - place) / 2)
        return result


def join_states(parts: list[CameraState], fps: float) -> CameraState:
    """Concatenate parts that share their end frames, and smooth the joins."""
    tables = [
        np.concatenate([getattr(part, name)[number > 0 :] for number, part in enumerate(parts)])
        for name in ("place", "angles", "optics")
    ]
    joins = np.cumsum([len(part.place) - 1 for part in parts[:-1]])
    if len(joins):
        gaps = np.abs(np.arange(len(tables[0]))[:, None] - joins).min(axis=1) / (6 * JOIN_S * fps)
        near = (1 - smoothstep(gaps))[:, None]
        tables = [t + near * (smooth(t, JOIN_S * fps, keep_slope=True) - t) for t in tables]
    return CameraState(*tables)
