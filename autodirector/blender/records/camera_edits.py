"""Finds what the artist has changed on a camera that the director made."""

from __future__ import annotations

import hashlib
import re
from typing import Any

from ..fcurves import curves_of
from .baselines import Baseline, Baselines, current_values, edited_paths, is_renamed

SHAKE_PERIOD_S = 0.8
# What frames the picture, besides the keys.
LENS_PROPERTIES = ("type", "lens", "sensor_fit", "sensor_width", "shift_x", "shift_y")
CLIP_PROPERTIES = ("clip_start", "clip_end")
FOCUS_PROPERTIES = (
    "use_dof",
    "focus_distance",
    "aperture_fstop",
    "aperture_blades",
    "aperture_ratio",
)
OFFSETS = ("delta_location", "delta_rotation_euler", "scale")
# As paths of a snapshot, with those that only tie the parts together.
FINGERPRINTED = (
    *(*LENS_PROPERTIES, *CLIP_PROPERTIES, *OFFSETS, *(f"dof.{name}" for name in FOCUS_PROPERTIES)),
    *("location", "rotation_euler", "data", "animation_data.action"),
)
GIZMO_MM = 5  # over the lens: small, as other cameras show when looking through this one
PASSEPARTOUT = 0.9
MADE = "autodirector_made"  # on the data and actions, which outlive a deleted camera

OBJECT, DATA, KEYS, LENS_KEYS = "object", "data", "keys", "lens keys"


def camera_parts(camera: Any) -> dict[str, Any]:
    """The object, and those of its data and actions that were made with it."""
    owners = {KEYS: camera, LENS_KEYS: camera.data}
    actions = {
        key: owner.animation_data and owner.animation_data.action for key, owner in owners.items()
    }
    parts = {DATA: camera.data, **actions}
    return {OBJECT: camera} | {key: part for key, part in parts.items() if part and MADE in part}


def by_block(camera: Any, stored: dict[str, Baseline]) -> Baselines:
    return {block: stored[key] for key, block in camera_parts(camera).items() if key in stored}


def changed_values(camera: Any, stored: dict[str, Baseline]) -> dict[str, str]:
    """Each path that differs from its baseline, with its value now."""
    baselines, found = by_block(camera, stored), dict[str, str]()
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
    name = re.sub(r"\.\d+$", "", camera.name)  # a full copy of the scene numbers its cameras
    facts: list[Any] = [name, bool(camera.parent), len(camera.children), camera.rotation_mode]
    facts += [len(camera.constraints), bool(data.dof.focus_object)]
    facts += [value for name in OFFSETS for value in getattr(camera, name)]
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
