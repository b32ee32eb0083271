"""Keeps the keys of a strip with it when its ends move: a fade stays with its own end."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from ....director.edit.strip_layout import retime_keys
from ...compat import strip_frames, strips_of
from ...fcurves import curves_of
from ...rna import read_column

STRIP_PATH = re.compile(r'sequence_editor\.\w+\["((?:[^"\\]|\\.)*)"\]')
POINTS = ("co", "handle_left", "handle_right")


def strip_curves(sequencer: Any) -> dict[str, list[Any]]:
    """The F-curves and drivers of each animated strip, by its name."""
    drivers = sequencer.animation_data.drivers if sequencer.animation_data else ()
    found: dict[str, list[Any]] = {}
    for curve in (*curves_of(sequencer), *drivers):
        if match := STRIP_PATH.match(curve.data_path):
            found.setdefault(bpy.utils.unescape_identifier(match[1]), []).append(curve)
    return found


@contextmanager
def keys_follow_strips(sequencer: Any) -> Iterator[None]:
    """On exit, retime the keys of moved or trimmed strips. Do not delete strips in the block."""
    curves = strip_curves(sequencer)
    before = [
        (strip, strip_frames(strip), curve, {name: _read_points(curve, name) for name in POINTS})
        for strip in strips_of(sequencer, nested=True)
        for curve in curves.get(strip.name, ())
        if curve.keyframe_points and not curve.driver
    ]
    yield
    for strip, old, curve, points in before:
        frames, values = points["co"].T
        moves = retime_keys(frames, values, old, strip_frames(strip)) - frames
        # Blender itself moves keys with a strip's content, so they may need putting back.
        if moves.any() or (_read_points(curve, "co") != points["co"]).any():
            for name, table in points.items():
                moved = table + np.outer(moves, (1, 0))
                curve.keyframe_points.foreach_set(name, moved.astype(np.float32).ravel())
            curve.update()


def _read_points(curve: Any, name: str) -> Any:
    return read_column(curve.keyframe_points, name, 2).reshape(-1, 2)
