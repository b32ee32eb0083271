"""Baselines for what release 0.1.0 generated, since its records hold none."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import bpy
import numpy as np

from ..fcurves import curves_of
from ..snapshot import action_curves, as_text, changed_paths, snapshot
from .baselines import BLENDER, FOREIGN, Baseline
from .camera_edits import (
    DATA,
    FINGERPRINTED,
    GIZMO_MM,
    KEYS,
    LENS_KEYS,
    MADE,
    OBJECT,
    PASSEPARTOUT,
    SHAKE_PERIOD_S,
    camera_parts,
)

UNKNOWN = "<unknown>"
# The plain values that it wrote from a story or a recipe. The rest can only be the artist's.
WRITTEN = re.compile(r".*(location|rotation_\w+|scale|parent\w*|color|energy|hide_viewport|\])")
NOISE_PHASES, NOISE_PHASE_STEP = 997, 31
ROUNDING = 1e-4  # by which the same keys may differ between two machines


def guess_values(
    old: Any, now: Mapping[str, str], new: Any, wanted: Mapping[str, str]
) -> dict[str, str]:
    """A story's or a crowd's block as it was made, judging by the `new` one that replaces it.

    Where it cannot be told who changed a value, both have, so the old block is kept aside.
    """
    differing = changed_paths(now, wanted)
    if _is_machinery(old) and not any(FOREIGN in now.get(path, "") for path in differing):
        return dict(now)
    plain = {p for p, value in snapshot(new).items() if isinstance(value, int | float | str)}
    unsure = {path for path in differing if path not in plain or WRITTEN.fullmatch(path)}
    values = dict(wanted) | dict.fromkeys(unsure & wanted.keys(), UNKNOWN)
    if isinstance(old, bpy.types.Action) and _same_keys(old, new):
        values |= {path: text for path, text in now.items() if path.endswith("keyframe_points")}
    return values


def _is_machinery(block: Any) -> bool:
    """A crowd's tables and node trees, which differ with every seed."""
    is_table = isinstance(block, bpy.types.Mesh) and not block.edges
    return is_table or isinstance(block, bpy.types.GeometryNodeTree)


def _same_keys(first: Any, second: Any) -> bool:
    def numbers(action: Any) -> Any:
        keys = (key for curve in action_curves(action) for key in curve.keyframe_points)
        return np.array([(*key.co, key.interpolation == "LINEAR") for key in keys])

    ours, theirs = numbers(first), numbers(second)
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=0, atol=ROUNDING)


def camera_baselines(scene: Any, camera: Any, name: str) -> dict[str, Baseline]:
    """By part. Whatever the fingerprint leaves out was as it is on a new camera."""
    parts, blank = camera_parts(camera), _blank_values()
    labels, found = {block: key for key, block in parts.items()}, {}
    for key, block in parts.items():
        now = as_text(snapshot(block), labels)
        if key in (KEYS, LENS_KEYS):
            values = blank[KEYS] | _curve_values(scene, camera, key, now)
        else:
            unused = "animation_data" if block.animation_data is None else "\0"
            values = {p: text for p, text in blank[key].items() if not p.startswith(unused)}
            values |= {p: text for p, text in now.items() if p in (*FINGERPRINTED, unused)}
        if key == DATA:
            size = GIZMO_MM / block.lens / scene.unit_settings.scale_length
            zooms = any(curve.data_path == "lens" for curve in curves_of(block))
            for path, made in (("display_size", size), ("passepartout_alpha", PASSEPARTOUT)):
                same = math.isclose(getattr(block, path), max(made, 0.01), rel_tol=1e-3)
                values[path] = now[path] if same or (zooms and made == size) else repr(made)
        values |= {path: now[path] for path in (f'["{MADE}"]',) if path in now}
        found[key] = Baseline(key, name if key == OBJECT else block.name, BLENDER, values)
    return found


def _curve_values(scene: Any, camera: Any, key: str, now: dict[str, str]) -> dict[str, str]:
    values: dict[str, str] = {}
    blank, curves = _blank_values(), curves_of(camera if key == KEYS else camera.data)
    noises: list[Any] = [m for curve in curves for m in curve.modifiers if m.type == "NOISE"]
    phases = [noise.phase for noise in noises]
    as_drawn = len(phases) == 2 and (phases[1] - phases[0]) % NOISE_PHASES == NOISE_PHASE_STEP
    scale = SHAKE_PERIOD_S * scene.render.fps / scene.render.fps_base
    for curve in curves:
        here = f'curves["{curve.data_path} {curve.array_index}"]'
        made = {f"{here}.{path}": text for path, text in blank["curve"].items()}
        taken = [here, f"{here}.data_path", f"{here}.array_index"]
        points: Any = curve.keyframe_points
        if all(p.handle_left_type == p.handle_right_type == "ALIGNED" for p in points):
            taken.append(f"{here}.keyframe_points")
        for noise in (noise for noise in noises if noise in list(curve.modifiers)[:1]):
            inside = next(path for path in now if path.startswith(f"{here}.modifiers["))
            made |= {f"{inside}.{path}": text for path, text in blank["noise"].items()}
            names = ["strength", "use_legacy_noise", *["phase"] * as_drawn]
            names += ["scale"] * math.isclose(noise.scale, scale, rel_tol=1e-3)
            taken += [inside, *(f"{inside}.{name}" for name in names)]
        values |= made | {path: now[path] for path in taken if path in now}
    return values


@cache
def _blank_values() -> dict[str, dict[str, str]]:
    """Of a new camera. It is made by calls alone, since a panel may ask and cannot assign."""
    data: Any = bpy.data.cameras.new("Blank")
    camera: Any = bpy.data.objects.new("Blank", data)
    action: Any = bpy.data.actions.new("Blank")
    try:
        camera.animation_data_create(), data.animation_data_create()
        if hasattr(action, "slots"):
            strip = action.layers.new("Layer").strips.new(type="KEYFRAME")
            curves = strip.channelbags.new(action.slots.new("OBJECT", "Blank")).fcurves
        else:
            curves = action.fcurves
        blank = {OBJECT: snapshot(camera), DATA: snapshot(data), KEYS: snapshot(action)}
        blank["curve"] = snapshot(curve := curves.new("location"))
        blank["noise"] = snapshot(curve.modifiers.new("NOISE"))
        return {key: as_text(values) for key, values in blank.items()}
    finally:
        bpy.data.batch_remove([camera, data, action])
