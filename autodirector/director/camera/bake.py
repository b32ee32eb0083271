"""Bakes a mounted camera to keys for its location, aim and focus."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...maths.arrays import Array, length
from ...maths.filters import smooth, smoothstep
from ...maths.keyframes import BezierKeys, fit_keys
from ...maths.projection import half_view
from ...model.scene_model import SceneModel
from ...model.settings import Settings
from ...model.shots import CameraPath
from .aim import smooth_aim
from .framing import Framing
from .moves import CameraMounts
from .poses import CameraPoses
from .rails import ActionRail
from .subject_tracks import SmoothedTrack

SHAKE_HALF_FRAMES = 0.035  # when fully handheld
# The error that fitting keys may add. The first two are in half frames; focus is of its distance.
LOCATION_ERROR, AIM_ERROR, FOCUS_ERROR, MAX_LOCATION_ERROR_M = 0.012, 0.008, 0.03, 0.05
LEVEL_TRACK_SIZES = 0.03  # a tracking shot that rises less than this is made level
FOCUS_SMOOTH_S, MIN_FOCUS_M = 0.2, 0.05
MIN_CLIP_END_M, CLIP_END_SCENES, CLIP_END_FOCUSES = 100, 1.5, 10


def bake_camera(
    framing: Framing, mount: CameraMounts, track: SmoothedTrack, fstop: float, settings: Settings
) -> CameraPath:
    """The keys of one camera over the framing's frames, which are consecutive."""
    frames, actor, world = framing.frames, framing.subject.actor, framing.subject.world
    move, lens_mm = str(mount.moves[0]), float(mount.lenses_mm[0])
    view, handle = half_view(lens_mm, settings.sensor_mm, world.aspect), settings.handle_frames
    first, scene_frames = world.frames[int(frames[0])], frames + world.frames.start

    eased = frames[0] + (frames[-1] - frames[0]) * smoothstep(np.linspace(0, 1, len(frames)))
    positions = mount.positions(track, frames, eased)[0]
    distance = float(np.median(length(framing.anchor - positions)))
    if move == "track" and np.ptp(positions[:, 2]) < LEVEL_TRACK_SIZES * actor.size:
        positions[:, 2] = positions[:, 2].mean()
    error = min(LOCATION_ERROR * distance * view.min(), MAX_LOCATION_ERROR_M)
    location = fit_keys(first, positions, error, handle)
    positions = location.at(scene_frames)

    shake = shake_radians(settings.handheld, view)
    angles = smooth_aim(framing.aim(positions, view), view, move, world.rate, shake)
    aim = fit_keys(first, angles, AIM_ERROR * view.min(), handle)

    poses = CameraPoses.aimed(positions, aim.at(scene_frames), view)
    focus = pull_focus(poses, actor.eye[frames], first, world, handle)
    far = clip_end_m(world, focus.values.max())
    return CameraPath(location, aim, focus, lens_mm, fstop, shake, far)


def bake_rail(
    rail: ActionRail,
    frames: Array,
    centres: Array,
    world: SceneModel,
    fstop: float,
    settings: Settings,
) -> CameraPath:
    """The keys of a camera on the action, which is at `centres` on these consecutive frames."""
    view, handle = half_view(rail.lens_mm, settings.sensor_mm, world.aspect), settings.handle_frames
    (positions, angles), first = rail.at(frames), world.frames[int(frames[0])]
    error = LOCATION_ERROR * float(length(centres - positions).min()) * view.min()
    location = fit_keys(first, positions, min(error, MAX_LOCATION_ERROR_M), handle)
    aim = fit_keys(first, angles, AIM_ERROR * view.min(), handle)
    focus = pull_focus(CameraPoses.aimed(positions, angles, view), centres, first, world, handle)
    shake, far = shake_radians(settings.handheld, view), clip_end_m(world, focus.values.max())
    return CameraPath(location, aim, focus, rail.lens_mm, fstop, shake, far)


def with_roll(path: CameraPath, roll_deg: float | None) -> CameraPath:
    """The path, rolled by this much and no longer by what it was."""
    keys, count = path.aim, len(path.aim.frames)
    rolls = np.full((count, int(bool(roll_deg))), np.radians(roll_deg or 0))
    values, slopes = np.c_[keys.values[:, :2], rolls], np.c_[keys.slopes[:, :2], 0 * rolls]
    return replace(path, aim=BezierKeys(keys.frames, values, slopes))


def pull_focus(
    poses: CameraPoses, on: Array, first: int, world: SceneModel, handle: int
) -> BezierKeys:
    depths = np.maximum(poses.screen(on[:, None])[1], MIN_FOCUS_M)
    pulled = smooth(depths, FOCUS_SMOOTH_S * world.rate, keep_slope=True)
    return fit_keys(first, pulled, FOCUS_ERROR * float(depths.min()), handle)


def shake_radians(handheld: float, half_views: Array) -> float:
    return SHAKE_HALF_FRAMES * handheld * float(np.arctan(half_views.min()))


def clip_end_m(world: SceneModel, focus_m: float) -> float:
    return max(MIN_CLIP_END_M, CLIP_END_SCENES * world.reach + CLIP_END_FOCUSES * float(focus_m))
