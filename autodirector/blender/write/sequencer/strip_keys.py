"""Keeps the keys of a strip with it when its ends move: a fade stays with its own end."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from ....maths.arrays import Array
from ...compat import strip_frames, strips_of
from ...fcurves import curves_of

STRIP_PATH = re.compile(r'sequence_editor\.\w+\["((?:[^"\\]|\\.)*)"\]')
POINTS = ("co", "handle_left", "handle_right")
AT_END = 1  # frames from a strip's end within which a key is on that end


def strip_curves(screen: Any) -> dict[str, list[Any]]:
    """The F-curves and drivers of each animated strip, by its name."""
    drivers = screen.animation_data.drivers if screen.animation_data else ()
    found: dict[str, list[Any]] = {}
    for curve in (*curves_of(screen), *drivers):
        if match := STRIP_PATH.match(curve.data_path):
            found.setdefault(bpy.utils.unescape_identifier(match[1]), []).append(curve)
    return found


@contextmanager
def keys_following(screen: Any) -> Iterator[None]:
    """Afterwards, retime the keys of every strip that was moved or trimmed. None may be removed."""
    curves = strip_curves(screen)
    before = [
        (strip, strip_frames(strip), curve, {name: _read(curve, name) for name in POINTS})
        for strip in strips_of(screen, nested=True)
        for curve in curves.get(strip.name, ())
        if curve.keyframe_points and not curve.driver
    ]
    yield
    for strip, old, curve, points in before:
        frames, values = points["co"].T
        moves = retime_keys(frames, values, old, strip_frames(strip)) - frames
        # Blender itself moves keys with a strip's content, so they may need putting back.
        if moves.any() or (_read(curve, "co") != points["co"]).any():
            for name, table in points.items():
                moved = table + np.outer(moves, (1, 0))
                curve.keyframe_points.foreach_set(name, moved.astype(np.float32).ravel())
            curve.update()


def retime_keys(frames: Array, values: Array, old: range, new: range) -> Array:
    """Each run of changing values keeps its distance from the nearer end.

    Keys that span the strip, or that no longer fit, are scaled to its new length.
    """
    if len(old) == len(new) or not old:
        return frames + new.start - old.start
    scaled = np.interp(frames, (old.start, old.stop), (new.start, new.stop))
    scaled += frames - frames.clip(old.start, old.stop)
    moved = frames.astype(float)
    for run in np.split(np.arange(len(frames)), np.flatnonzero(np.diff(values) == 0) + 1):
        head, tail = frames[run[0]] - old.start, old.stop - frames[run[-1]]
        if len(run) > 1 and max(head, tail) <= AT_END:
            return _stretched(frames, old, new) if len(new) > 2 * AT_END else scaled
        moved[run] += new.start - old.start if head <= tail else new.stop - old.stop
    inside = moved[(frames >= old.start) & (frames <= old.stop)]
    fits = (np.diff(moved) > 0).all() and ((inside >= new.start) & (inside <= new.stop)).all()
    return moved if fits else scaled


def _stretched(frames: Array, old: range, new: range) -> Array:
    """Scaled, but a key on the last frame stays on the last frame."""
    last = old.stop - 1
    inside = np.interp(frames, (old.start, last), (new.start, new.stop - 1))
    result: Array = inside + frames - frames.clip(old.start, last)
    return result


def _read(curve: Any, name: str) -> Array:
    flat = np.empty(2 * len(curve.keyframe_points), np.float32)
    curve.keyframe_points.foreach_get(name, flat)
    return flat.reshape(-1, 2)
