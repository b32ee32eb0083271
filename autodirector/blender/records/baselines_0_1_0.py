"""Reconstructs baselines for what release 0.1.0 generated, since its records hold none."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping
from functools import cache
from itertools import pairwise
from typing import Any

import bpy
import numpy as np

from ..compat import action_curves, new_action_curves
from ..fcurves import curves_of
from ..rna import as_text
from ..snapshot import assign, changed_paths, snapshot
from . import camera_edits
from .baselines import BLENDER_VERSION, Baseline
from .camera_edits import ACTION_PART, DATA_PART, GENERATED_KEY, LENS_ACTION_PART, OBJECT_PART

UNKNOWN = "<unknown>"
# The plain values that it wrote from a story or a recipe. The rest can only be the artist's.
GENERATED_PATHS = re.compile(
    r".*(location|rotation_\w+|scale|parent\w*|color|energy|hide_viewport|\])"
)
# Where an object that it made differs from a blank camera, whose axes are a camera's own.
GENERATED_OBJECT_PATHS = re.compile(
    r"location|rotation_\w+|scale|.*parent.*|data|pose|animation_.*|(up|track)_axis"
)
OUR_PROPERTY = '["autodirector_'
GENERATED_MODIFIERS = ("Armature", "Crowd")
TABLE_NAMES = re.compile(r".* (at rest|joints|poses|proxy|shown|tracks|library)(\.\d+)?")
FLOAT_TOLERANCE = 1e-3  # relative
MIN_DISPLAY_SIZE = 0.01  # Blender clamps a camera's to this
KEY_TOLERANCE = 1e-4  # by which the same keys may differ between two machines


def guess_baseline_values(
    old: Any, now: Mapping[str, str], new: Any, wanted: Mapping[str, str]
) -> dict[str, str]:
    """The baseline of a story's or a crowd's block, judging by the `new` one that replaces it.

    A value that either side may have changed is `UNKNOWN`, so the old block is kept aside.
    """
    # One of our own properties that the old block lacks is newer than it, and was not deleted.
    wanted = {p: text for p, text in wanted.items() if p in now or not p.startswith(OUR_PROPERTY)}
    differing = changed_paths(now, wanted)
    if _is_table(old):
        return dict(now)
    if isinstance(old, bpy.types.GeometryNodeTree):  # any of its nodes or numbers may be ours
        return dict(now) | dict.fromkeys(differing, UNKNOWN)
    plain = {p for p, value in snapshot(new).items() if isinstance(value, int | float | str)}
    unsure = {path for path in differing if path not in plain or GENERATED_PATHS.fullmatch(path)}
    values = dict(wanted) | dict.fromkeys(unsure & wanted.keys(), UNKNOWN)
    if isinstance(old, bpy.types.Action) and _same_keys(old, new):
        values |= {path: text for path, text in now.items() if path.endswith("keyframe_points")}
    return values


def may_be_edited(block: Any, now: Mapping[str, str]) -> bool:
    """Whether a block that has no replacement to compare it with could hold the artist's work."""
    if not isinstance(block, bpy.types.Object):
        return not _is_table(block)
    blank = _blank_values()[OBJECT_PART]
    changed = {path for path in blank.keys() & now.keys() if now[path] != blank[path]}
    return (
        any(not GENERATED_OBJECT_PATHS.fullmatch(path) for path in changed)
        or any(
            each.name not in GENERATED_MODIFIERS or not each.show_render for each in block.modifiers
        )
        or (bool(block.modifiers) and not block.matrix_basis.is_identity)  # it made those unmoved
    )


def release_tables(tree: Any, generated: Collection[Any]) -> None:
    """Empty a kept node tree's pointers to a crowd's tables, or they would outlive the crowd."""
    objects = {p: v for p, v in snapshot(tree).items() if isinstance(v, bpy.types.Object)}
    assign(tree, {path: None for path, obj in objects.items() if obj in generated})


def _is_table(block: Any) -> bool:
    """Whether it is a crowd's mesh of simulated numbers, which no object in the scene shows."""
    loose = isinstance(block, bpy.types.Mesh) and not block.edges
    return loose and bool(TABLE_NAMES.fullmatch(block.name))


def _same_keys(first: Any, second: Any) -> bool:
    def numbers(action: Any) -> Any:
        keys = (key for curve in action_curves(action) for key in curve.keyframe_points)
        return np.array([(*key.co, key.interpolation == "LINEAR") for key in keys])

    ours, theirs = numbers(first), numbers(second)
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=0, atol=KEY_TOLERANCE)


def guess_camera_baselines(scene: Any, camera: Any, name: str) -> dict[str, Baseline]:
    """A camera's baselines by part. What the fingerprint leaves out had Blender's defaults."""
    parts, blank = camera_edits.camera_parts(camera), _blank_values()
    labels, found = {block: key for key, block in parts.items()}, {}
    for key, block in parts.items():
        now = as_text(snapshot(block), labels)
        if key in (ACTION_PART, LENS_ACTION_PART):
            values = blank[ACTION_PART] | _curve_values(scene, camera, key, now)
        else:
            unused = "animation_data" if block.animation_data is None else "\0"
            values = {p: text for p, text in blank[key].items() if not p.startswith(unused)}
            taken = {*camera_edits.FINGERPRINT_PATHS, unused}
            values |= {path: text for path, text in now.items() if path in taken}
        if key == DATA_PART:
            size = camera_edits.GIZMO_MM / block.lens / scene.unit_settings.scale_length
            alpha = camera_edits.PASSEPARTOUT_ALPHA
            zooms = any(curve.data_path == "lens" for curve in curves_of(block))
            for path, made in (("display_size", size), ("passepartout_alpha", alpha)):
                clamped = max(made, MIN_DISPLAY_SIZE)
                same = math.isclose(getattr(block, path), clamped, rel_tol=FLOAT_TOLERANCE)
                values[path] = now[path] if same or (zooms and made == size) else repr(made)
        values |= {path: now[path] for path in (f'["{GENERATED_KEY}"]',) if path in now}
        part_name = name if key == OBJECT_PART else block.name
        found[key] = Baseline(key, part_name, BLENDER_VERSION, values)
    return found


def _curve_values(scene: Any, camera: Any, key: str, now: dict[str, str]) -> dict[str, str]:
    """The baseline values of an action's F-curves and their Noise modifiers."""
    values: dict[str, str] = {}
    blank, curves = _blank_values(), curves_of(camera if key == ACTION_PART else camera.data)
    noises: list[Any] = [m for curve in curves for m in curve.modifiers if m.type == "NOISE"]
    steps = [(b.phase - a.phase) % camera_edits.NOISE_PHASES for a, b in pairwise(noises)]
    as_drawn = steps == [camera_edits.NOISE_PHASE_STEP]
    scale = camera_edits.SHAKE_PERIOD_S * scene.render.fps / scene.render.fps_base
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
            names += ["scale"] * math.isclose(noise.scale, scale, rel_tol=FLOAT_TOLERANCE)
            taken += [inside, *(f"{inside}.{name}" for name in names)]
        values |= made | {path: now[path] for path in taken if path in now}
    return values


@cache
def _blank_values() -> dict[str, dict[str, str]]:
    """Blender's defaults for each part. It only calls, since a panel may ask and cannot assign."""
    data: Any = bpy.data.cameras.new("Blank")
    camera: Any = bpy.data.objects.new("Blank", data)
    action: Any = bpy.data.actions.new("Blank")
    try:
        camera.animation_data_create(), data.animation_data_create()
        curves = new_action_curves(action)
        parts = {OBJECT_PART: camera, DATA_PART: data, ACTION_PART: action}
        blank = {key: snapshot(block) for key, block in parts.items()}
        blank["curve"] = snapshot(curve := curves.new("location"))
        blank["noise"] = snapshot(curve.modifiers.new("NOISE"))
        return {key: as_text(values) for key, values in blank.items()}
    finally:
        bpy.data.batch_remove([camera, data, action])
