"""Clips on one skeleton, concatenated so that one index names any frame of any of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...maths import quaternions
from ...maths.arrays import Array, dot, unit
from ...model.clips import LABELS, Clip, Skeleton
from ..kinematics import integrate_steps, root_steps

# A turn is a kind of walk: going from one to the other is no change of action.
ACTIVITIES = np.array([LABELS.index("walk" if label == "turn" else label) for label in LABELS])


@dataclass(frozen=True, eq=False)
class Playback:
    """For each frame of output, two fractional indices into the library, and their mix."""

    leaving: Array
    entering: Array
    share: Array  # of `entering`, already eased


class ClipLibrary:
    def __init__(self, skeleton: Skeleton, clips: Sequence[Clip], blends: int = 0) -> None:
        """The last `blends` of the clips are gaits that were blended from the others."""
        self.skeleton, self.clips, self.fps = skeleton, tuple(clips), clips[0].fps
        self.names = [clip.name for clip in clips]
        counts = np.array([len(clip) for clip in clips])
        self.firsts = np.cumsum(counts) - counts  # [clip]
        self.spans = counts - 1  # [clip]: frames from its first to its last
        self.loops = np.array([clip.loops and len(clip) > 2 for clip in clips])
        self.clip_of = np.repeat(np.arange(len(clips)), counts)  # [frame], as are all that follow
        self.original = self.clip_of < len(clips) - blends  # not a blended gait
        self.rotations = np.concatenate([quaternions.continuous(c.rotations) for c in clips])
        self.rotations = self.rotations.astype(np.float32)
        self.hips = np.concatenate([clip.hips for clip in clips]).astype(np.float32)
        self.steps = np.concatenate([root_steps(clip) for clip in clips])
        self.contacts = np.concatenate([clip.contacts for clip in clips])
        self.labels = np.concatenate([clip.labels for clip in clips])
        self.activities = ACTIVITIES[self.labels]
        self.speeds = np.hypot(*self.steps[:, :2].T) * self.fps

    def __len__(self) -> int:
        return len(self.clip_of)

    def count(self, seconds: float) -> int:
        """The number of frames in that time, and at least one."""
        return max(1, round(seconds * self.fps))

    def later(self, indices: Array, frames: Array | float) -> Array:
        """The indices that many frames on, or back: wrapped in a loop, and else clamped."""
        clips = self.clip_of[indices.astype(int)]
        first, span = self.firsts[clips], self.spans[clips]
        times = indices - first + frames
        times = np.where(self.loops[clips], times % np.maximum(span, 1), times)
        result: Array = first + np.minimum(np.maximum(times, 0), span)  # `clip` is slow on a few
        return result

    def room(self, frames: Array) -> Array:
        """The number of frames from each to the nearer end of its clip. A loop has plenty."""
        clips = self.clip_of[frames]
        times = frames - self.firsts[clips]
        return np.where(self.loops[clips], 10_000, np.minimum(times, self.spans[clips] - times))

    def _interpolate(self, table: Array, indices: Array) -> Array:
        before = indices.astype(int)
        share = (indices - before).reshape(*indices.shape, *[1] * (table.ndim - 1))
        early, late = table[before], table[np.minimum(before + 1, len(table) - 1)]
        result: Array = early + (late - early) * share.astype(table.dtype)
        return result

    def mixed(self, table: Array, playback: Playback) -> Array:
        """Any array with a row for each of the library's frames, sampled and blended linearly."""
        values, fading = self._interpolate(table, playback.leaving), playback.share > 0
        share = playback.share[fading].reshape(-1, *[1] * (table.ndim - 1))
        entering = self._interpolate(table, playback.entering[fading])
        values[fading] += (entering - values[fading]) * share
        return values

    def poses(self, playback: Playback) -> tuple[Array, Array, Array]:
        """The blended hips, rotations and contacts."""
        rotations, fading = self._interpolate(self.rotations, playback.leaving), playback.share > 0
        rotations /= np.sqrt(dot(rotations, rotations))[..., None]
        entering = unit(self._interpolate(self.rotations, playback.entering[fading]))
        share = playback.share[fading, None]
        rotations[fading] = quaternions.slerp(rotations[fading], entering, share)
        contacts = self.mixed(self.contacts.astype(np.float32), playback) > 0.5
        return self.mixed(self.hips, playback), rotations, contacts

    def play(self, name: str, playback: Playback) -> Clip:
        """The playback as a clip. The root's velocity is blended, which keeps momentum."""
        hips, rotations, contacts = self.poses(playback)
        root, yaw = integrate_steps(self.mixed(self.steps, playback))
        frames = np.where(playback.share > 0.5, playback.entering, playback.leaving).astype(int)
        return Clip(name, self.fps, root, yaw, hips, rotations, contacts, self.labels[frames])
