"""Animates the built-in figure from a list of cues: quick, exact motion for test scenes."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import bpy
import numpy as np
from cues import Cheer, Cue, Face, Fall, Listen, LookAt, Sit, Stand, Strike, Talk, Until, Walk, Wave

from autodirector.blender.fcurves import curves_of, new_curve, set_linear_keys
from autodirector.blender.timing import animation_range
from autodirector.maths.arrays import UP, Array, length, unit, wrap_angle
from autodirector.maths.yaw import yaw_of
from autodirector.procedural.figure import gait, gestures
from autodirector.procedural.figure.control_rig import Control, solve, standing
from autodirector.procedural.figure.gait import RATE_HZ, RootMotion
from autodirector.procedural.figure.skeleton import BONES, EYE_HEIGHT_M, FigureMotion
from autodirector.procedural.figure.splines import ease, hermite, soften

_SHARPEST_START = np.radians(110)  # any more, and the figure turns before it sets off
_HEAD_TURN_DEG = 70
_SIDEWAYS_M_S2 = 4.0
_SETTLE_S = 0.2


@dataclass(frozen=True)
class Performance:
    motion: FigureMotion
    spans: tuple[range, ...]  # each cue's frames, from 0; joined walks and runs share theirs


def perform(
    rig: bpy.types.Object, cues: Sequence[Cue], scene: bpy.types.Scene | None = None
) -> list[range]:
    """Bake the cues from the scene's first frame, and give the frames of each.

    The figure then waits until the scene's last frame, so set the range and the frame rate first.
    A second performance replaces the first, from the same starting place.
    """
    scene = scene or rig.users_scene[0]
    frames = animation_range(scene)
    start = {"location": list(rig.location[:]), "rotation_euler": list(rig.rotation_euler[:])}
    for curve in curves_of(rig):
        if curve.data_path in start:
            start[curve.data_path][curve.array_index] = curve.evaluate(frames.start)
    performance = act_out(
        cues,
        root=np.array(start["location"]),
        yaw=start["rotation_euler"][2],
        fps=scene.render.fps / scene.render.fps_base,
        min_frames=len(frames),
        seed=zlib.crc32(rig.name.encode()),
    )
    first = frames.start
    bake(rig, performance.motion, first)
    return [range(first + span.start, first + span.stop) for span in performance.spans]


def bake(rig: bpy.types.Object, motion: FigureMotion, first_frame: int) -> None:
    """Key every frame of a motion: the root on the object, and the rest on the bones."""
    frames = first_frame + np.arange(len(motion.root))

    def key(data_path: str, values: Array, group: str) -> None:
        for index, column in enumerate(values.T):
            set_linear_keys(new_curve(rig, data_path, index, group), frames, column)

    key("location", motion.root, "Object Transforms")
    key("rotation_euler", np.outer(motion.yaw, UP), "Object Transforms")
    armature: Any = rig.data
    for index, bone in enumerate(BONES):
        # Blender keys a bone about its own axes, not the figure's.
        axes = np.array(armature.bones[bone.name].matrix_local)[:3, :3]
        turns = motion.rotations[:, index]
        path = f'pose.bones["{bone.name}"]'
        key(f"{path}.rotation_quaternion", np.c_[turns[:, 0], turns[:, 1:] @ axes], bone.name)
        if bone.parent is None:
            key(f"{path}.location", motion.hips @ axes, bone.name)


def act_out(
    cues: Sequence[Cue], root: Array, yaw: float, fps: float, min_frames: int = 1, seed: int = 0
) -> Performance:
    """Perform the cues from a standing start, and then wait until `min_frames` are filled."""
    if any(isinstance(cue, Fall) for cue in cues[:-1]):
        raise ValueError("A figure stays down after Fall, so make it the last cue")
    stage = _Stage(root, yaw, fps, seed)
    spans: list[range] = []
    for travels, group in groupby(cues, lambda cue: isinstance(cue, Walk)):
        batch = list(group)
        if travels:
            start = stage.frame
            stage.travel([cue for cue in batch if isinstance(cue, Walk)])
            spans += [range(start, stage.frame)] * len(batch)
            continue
        for cue in batch:
            start = stage.frame
            stage.play(cue)
            spans.append(range(start, stage.frame))
    return Performance(stage.finish(min_frames), tuple(spans))


class _Stage:
    """The performance so far. Its last frame is also the first of whatever comes next."""

    def __init__(self, root: Array, yaw: float, fps: float, seed: int) -> None:
        self.fps, self.seed = fps, seed
        self.poses, self.root, self.yaw = standing(1), np.array([root], float), np.array([yaw])
        self.looks: list[tuple[int, LookAt]] = []
        self.fell_at = math.inf

    @property
    def frame(self) -> int:
        return len(self.poses) - 1

    def play(self, cue: Cue) -> None:
        match cue:
            case Face(towards):
                self._turn(self._angle_to(np.array(towards)))
            case LookAt():
                self.looks.append((self.frame, cue))
            case Until(time_s):
                if round(time_s * self.fps) < self.frame:
                    busy_s = self.frame / self.fps
                    raise ValueError(f"{cue} is too early: the cues before it take {busy_s:.2f} s")
                self._hold(round(time_s * self.fps) - self.frame)
            case Stand(seconds):
                self._hold(round(seconds * self.fps))
            case Listen(seconds):
                self._act(seconds, gestures.listen)
            case Talk(seconds):
                self._act(seconds, lambda times, s: gestures.talk(times, s, self.seed + self.frame))
            case Wave(seconds):
                self._act(seconds, gestures.wave)
            case Cheer(seconds):
                self._act(seconds, gestures.cheer)
            case Sit(seconds):
                self._act(seconds + 2 * gestures.SIT_S, gestures.sit)
            case Strike():
                self._act(gestures.STRIKE_S, lambda times, _: gestures.strike(times))
            case Fall():
                self.looks.append((self.frame, LookAt(None)))
                self.fell_at = self.frame
                self._act(gestures.FALL_S, lambda times, _: gestures.fall(times))
            case _:
                raise TypeError(f"{cue!r} is not a cue")

    def travel(self, walks: Sequence[Walk]) -> None:
        points, speeds = [self.root[-1]], []
        for walk in walks:
            if not 0.1 <= walk.speed <= 7:
                raise ValueError(f"The figure goes at 0.1 to 7 m/s, not {walk.speed}")
            for x, y in walk.to:
                point = np.array((x, y, points[0][2]))
                if length(point - points[-1]) > 0.02:
                    points.append(point)
                    speeds.append(walk.speed)
        if not speeds:
            return
        if abs(angle := self._angle_to(points[1])) > _SHARPEST_START:
            self._turn(angle - math.copysign(_SHARPEST_START / 2, angle))
        self._follow(_journey(np.array(points), np.array(speeds), self.yaw[-1]))

    def finish(self, min_frames: int) -> FigureMotion:
        self._hold(min_frames - len(self.poses))
        frames = np.arange(len(self.poses))
        upright = 1 - ease((frames - self.fell_at) / self.fps, 0, 0.5)
        # The seed keeps neighbours from breathing in unison.
        offsets = gestures.breathing(frames / self.fps + self.seed % 97 * 0.37) + self._gaze()
        return solve(self.poses + upright[:, None, None] * offsets, self.root, self.yaw, self.fps)

    def _angle_to(self, point: Array) -> float:
        offset = point[:2] - self.root[-1, :2]
        return float(wrap_angle(yaw_of(offset) - self.yaw[-1])) if offset.any() else 0.0

    def _turn(self, angle: float) -> None:
        if abs(angle) > np.radians(3):
            self._follow(_turn_on_the_spot(self.root[-1], self.yaw[-1], angle))

    def _follow(self, route: RootMotion) -> None:
        times = np.arange(1, math.ceil(gait.seconds_for(route) * self.fps) + 1) / self.fps
        self._add(gait.step_along(route, times), *route.at(times))

    def _act(self, seconds: float, act: Callable[[Array, float], Array]) -> None:
        if (frames := round(seconds * self.fps)) > 0:
            poses = act(np.arange(1, frames + 1) / self.fps, frames / self.fps)
            self._add(poses, self.root[-1], self.yaw[-1])

    def _hold(self, frames: int) -> None:
        self._add(self.poses[-1:].repeat(max(frames, 0), axis=0), self.root[-1], self.yaw[-1])

    def _add(self, poses: Array, root: Array, yaw: Array) -> None:
        self.poses = np.concatenate([self.poses, poses])
        self.root = np.concatenate([self.root, np.broadcast_to(root, (len(poses), 3))])
        self.yaw = np.concatenate([self.yaw, np.broadcast_to(yaw, len(poses))])

    def _gaze(self) -> Array:
        """Offsets that turn the head, and the chest a little, to each LookAt in its turn."""
        bow, turn = np.zeros((2, len(self.poses)))
        for start, look in self.looks:
            bow[start:] = turn[start:] = 0
            if look.point is None:
                continue
            eyes = self.root[start:] + np.array((0, 0, EYE_HEIGHT_M))
            sight = np.array((*look.point, eyes[0, 2])[:3]) - eyes
            aside = np.degrees(wrap_angle(yaw_of(sight) - self.yaw[start:]))
            # Give up on what is behind, or the head would whip from one shoulder to the other.
            in_view = ease(np.abs(aside), 160, 110)
            down = np.degrees(np.arctan2(-sight[:, 2], length(sight[:, :2])))
            turn[start:] = in_view * np.clip(aside, -_HEAD_TURN_DEG, _HEAD_TURN_DEG)
            bow[start:] = in_view * np.clip(down, -30, 30)
        offsets = np.zeros_like(self.poses)
        for axis, angle in ((0, bow), (2, turn)):
            offsets[:, Control.HEAD, axis] = soften(angle, 0.3 * self.fps)
            offsets[:, Control.CHEST, axis] = 0.22 * soften(angle, 0.5 * self.fps)
        return offsets


def _turn_on_the_spot(root: Array, yaw: float, by: float) -> RootMotion:
    seconds = 0.55 + 0.25 * abs(by)
    times = np.linspace(0, seconds, round(seconds * RATE_HZ))
    return RootMotion(times, np.tile(root, (len(times), 1)), yaw + by * ease(times, 0, seconds))


def _journey(points: Array, speeds: Array, yaw: float) -> RootMotion:
    """From rest to rest through `points` [n, 3], at up to `speeds` [n - 1] on each stretch."""
    path, stretch = _spline(points)
    strides = np.diff(path, axis=0)
    distance = np.r_[0, np.cumsum(length(strides) + 1e-9)]  # a hairpin has a stride of zero
    heading = np.unwrap(yaw_of(strides))
    heading = np.r_[heading, heading[-1]]
    speed = _paced(distance, heading, speeds[stretch])
    arrival = _SETTLE_S + np.r_[0, np.cumsum(2 * np.diff(distance) / (speed[1:] + speed[:-1]))]
    times = np.arange(0, arrival[-1] + _SETTLE_S, 1 / RATE_HZ)
    covered = soften(np.interp(times, arrival, distance), _SETTLE_S * RATE_HZ)
    facing = soften(np.interp(covered, distance, heading), 0.35 * RATE_HZ)
    # The figure swings on to the path during its first steps.
    off_path = float(wrap_angle(yaw - facing[0]))
    facing += off_path * (1 - ease(times, 0, min(0.8, times[-1])))
    root = np.stack([np.interp(covered, distance, axis) for axis in path.T], axis=-1)
    return RootMotion(times, root, facing + yaw - facing[0])


def _spline(points: Array) -> tuple[Array, Array]:
    """A smooth path through the points, and the stretch that each of its samples is on."""
    chords = np.diff(points, axis=0)
    knots = np.r_[0, np.cumsum(length(chords))]
    ways = unit(chords)
    slopes = np.concatenate([ways[:1], (ways[1:] + ways[:-1]) / 2, ways[-1:]])
    at = np.linspace(0, knots[-1], max(8, round(knots[-1] / 0.02)))
    return hermite(at, knots, points, slopes), np.clip(np.searchsorted(knots, at) - 1, 0, None)


def _paced(distance: Array, heading: Array, wanted: Array) -> Array:
    """The speed at each distance: as wanted, but slower round corners and near both ends."""
    curvature = np.abs(np.gradient(heading, distance)) + 1e-9
    cornering = np.minimum(np.sqrt(_SIDEWAYS_M_S2 / curvature), 2.5 / curvature)
    limit = np.minimum(wanted, np.maximum(cornering, 0.15)) ** 2
    limit[[0, -1]] = 0
    gain = 2 * np.interp(wanted.max(), (1.5, 3.5), (1.7, 4.0)) * distance
    speeding_up = np.minimum.accumulate(limit - gain) + gain
    loss = 2 * np.interp(wanted.max(), (1.5, 3.5), (1.7, 2.4)) * distance
    slowing_down = np.minimum.accumulate((limit + loss)[::-1])[::-1] - loss
    result: Array = np.sqrt(np.maximum(np.minimum(speeding_up, slowing_down), 0))
    return result
