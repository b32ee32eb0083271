"""Finds what the artist has changed on a camera that the director made."""

from __future__ import annotations

import hashlib
from typing import Any

from ..fcurves import curves_of
from ..names import name_stem
from .baselines import Baseline, Baselines, current_values, edited_paths, is_renamed

# How cameras are generated. Baselines for release 0.1.0 are reconstructed from these too.
SHAKE_PERIOD_S = 0.8
NOISE_PHASES, NOISE_PHASE_STEP = 997, 31  # the step keeps the shake of pan and tilt apart
GIZMO_MM = 5  # display size times focal length: small, as cameras show in each other's views
PASSEPARTOUT_ALPHA = 0.9

# What frames the picture, besides the keys.
LENS_PROPERTIES = ("type", "lens", "sensor_fit", "sensor_width", "shift_x", "shift_y")
CLIP_PROPERTIES = ("clip_start", "clip_end")
APERTURE_PROPERTIES = ("aperture_fstop", "aperture_blades", "aperture_ratio")
FOCUS_PROPERTIES = ("use_dof", "focus_distance", *APERTURE_PROPERTIES)
OFFSET_PROPERTIES = ("delta_location", "delta_rotation_euler", "scale")
# As paths of a snapshot, with those that only tie the parts together.
FINGERPRINT_PATHS = {*LENS_PROPERTIES, *CLIP_PROPERTIES, *OFFSET_PROPERTIES}
FINGERPRINT_PATHS |= {f"dof.{name}" for name in FOCUS_PROPERTIES}
FINGERPRINT_PATHS |= {"location", "rotation_euler", "data", "animation_data.action"}
GENERATED_KEY = "autodirector_made"  # on the data and actions, which outlive a deleted camera

OBJECT_PART, DATA_PART, ACTION_PART, LENS_ACTION_PART = "object", "data", "keys", "lens keys"
NAME_SUFFIXES = {OBJECT_PART: "", DATA_PART: "", ACTION_PART: "Action", LENS_ACTION_PART: "Focus"}


def camera_parts(camera: Any) -> dict[str, Any]:
    """The object, and its generated camera data and actions, by part."""
    parts = {DATA_PART: camera.data}
    for key, owner in ((ACTION_PART, camera), (LENS_ACTION_PART, camera.data)):
        parts[key] = owner.animation_data and owner.animation_data.action
    generated = {key: part for key, part in parts.items() if part and GENERATED_KEY in part}
    return {OBJECT_PART: camera} | generated


def baselines_by_block(camera: Any, stored: dict[str, Baseline]) -> Baselines:
    return {block: stored[key] for key, block in camera_parts(camera).items() if key in stored}


def changed_values(camera: Any, stored: dict[str, Baseline]) -> dict[str, str]:
    """Each path that differs from its baseline, with its value now."""
    baselines, found = baselines_by_block(camera, stored), dict[str, str]()
    for block, now in current_values(baselines).items():
        baseline = baselines[block]
        found |= {f"{baseline.key} {p}": now.get(p, "") for p in edited_paths(block, baseline, now)}
        if is_renamed(block, baseline):
            found[f"{baseline.key} name"] = block.name
    return found


def camera_fingerprint(camera: Any) -> str:
    """A hash of what frames the picture. Records hold it, so it must never change."""
    data = camera.data
    curves = [*curves_of(camera), *curves_of(data)]
    keyed = {curve.data_path for curve in curves}
    name = name_stem(camera.name)
    facts: list[Any] = [name, bool(camera.parent), len(camera.children), camera.rotation_mode]
    facts += [len(camera.constraints), bool(data.dof.focus_object)]
    facts += [value for name in OFFSET_PROPERTIES for value in getattr(camera, name)]
    facts += [f"dof.{name}" in keyed or getattr(data.dof, name) for name in FOCUS_PROPERTIES]
    facts += [name in keyed or getattr(data, name) for name in (*LENS_PROPERTIES, *CLIP_PROPERTIES)]
    for owner in (camera, data):
        animation = owner.animation_data
        facts.append(len(animation.drivers) + len(animation.nla_tracks) if animation else 0)
    for curve in sorted(curves, key=lambda curve: (curve.data_path, curve.array_index)):
        facts += [curve.data_path, curve.mute]
        facts += [(each.type, getattr(each, "strength", 0), each.mute) for each in curve.modifiers]
        points: Any = curve.keyframe_points
        for point in points:
            facts += [point.interpolation, *point.co, *point.handle_left, *point.handle_right]
    text = " ".join(f"{fact:.5g}" if isinstance(fact, float) else str(fact) for fact in facts)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
