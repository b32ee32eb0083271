"""Imports glTF, FBX, BVH and USD files, with the operators that this Blender has."""

from __future__ import annotations

import importlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import UserError
from ...core.limits import LAST_FRAME
from ...formats.bvh import bvh_fault
from ..silence_output import operator_error_cause, silence_output
from .fbx_alpha import restore_opacity

KEY_TOLERANCE_FRAMES = 0.01  # times in seconds land a little off whole frames


@dataclass(frozen=True)
class Importer:
    format: str
    operator: str
    add_on: str | None = None
    options: Mapping[str, object] = field(default_factory=dict)


GLTF = Importer("glTF", "import_scene.gltf", "io_scene_gltf2", {"disable_bone_shape": True})
FBX = Importer("FBX", "import_scene.fbx", "io_scene_fbx")
TEXT_FBX = Importer("ASCII FBX", "wm.fbx_import")  # 4.5 and later
BVH = Importer("BVH", "import_anim.bvh", "io_anim_bvh", {"use_fps_scale": True})
USD = Importer("USD", "wm.usd_import", options={"set_frame_range": True})
IMPORTERS = {".gltf": GLTF, ".glb": GLTF, ".fbx": FBX, ".bvh": BVH} | dict.fromkeys(
    (".usd", ".usda", ".usdc", ".usdz"), USD
)


def import_scene(path: Path) -> None:
    """Replace the open file with the imported one, and fit the frame range to its animation."""
    importer = _importer_for(path)
    if importer is BVH and (fault := bvh_fault(path)):
        raise _import_error(path, importer, fault)
    with silence_output(errors=True):
        _import_operator(importer, path)  # refuses before the open file is closed
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        finished = import_file(path)
    scene = bpy.context.scene
    assert scene is not None
    if not finished or not scene.objects:
        raise _import_error(path, importer, "no objects were found in it")
    if importer is not USD:  # whose motion is not in actions, and which sets the range itself
        _fit_frame_range(scene)
    scene.frame_set(scene.frame_start)


def import_file(path: Path) -> bool:
    """Add a file's contents to the context's scene. Returns whether the importer finished."""
    importer, before = _importer_for(path), set(bpy.data.objects)
    try:
        operator = _import_operator(importer, path)
        outcome = operator(filepath=str(path.absolute()), **importer.options)
    except RuntimeError as error:
        raise _import_error(path, importer, operator_error_cause(error)) from error
    if importer in (FBX, TEXT_FBX):
        restore_opacity(set(bpy.data.objects) - before)
    return "FINISHED" in outcome


def _importer_for(path: Path) -> Importer:
    importer = IMPORTERS[path.suffix.lower()]
    if importer is FBX:
        with path.open("rb") as file:
            if file.read(64).lstrip().startswith((b"; FBX", b"FBXHeaderExtension")):
                return TEXT_FBX
    return importer


def _import_operator(importer: Importer, path: Path) -> Any:
    group, name = importer.operator.split(".")
    operators = getattr(bpy.ops, group)
    if name not in dir(operators) and importer.add_on:
        importlib.import_module("addon_utils").enable(importer.add_on, default_set=False)
    if name not in dir(operators):
        raise UserError(
            f"This build of Blender {bpy.app.version_string} has no {importer.format} importer, so "
            f"it cannot read '{path}'. Use a current build from blender.org, or convert the file."
        )
    return getattr(operators, name)


def _import_error(path: Path, importer: Importer, cause: str) -> UserError:
    return UserError(
        f"Cannot import '{path}' as {importer.format}: {cause}. It may be cut off, or in another "
        "format: copy or export it again."
    )


def _fit_frame_range(scene: bpy.types.Scene) -> None:
    if frames := [frame for frame in _animated_frames(scene) if abs(frame) <= LAST_FRAME]:
        start = max(0, math.floor(min(frames) + KEY_TOLERANCE_FRAMES))
        scene.frame_start = start
        scene.frame_end = max(start, math.ceil(max(frames) - KEY_TOLERANCE_FRAMES))


def _animated_frames(scene: bpy.types.Scene) -> Iterator[float]:
    """The first and last frames of what plays. Unassigned actions and muted tracks do not."""
    for obj in scene.objects:
        for owner in (obj, obj.data, getattr(obj.data, "shape_keys", None)):
            animation = getattr(owner, "animation_data", None)
            if animation is None:
                continue
            if animation.action:
                yield from animation.action.frame_range
            for track in animation.nla_tracks:
                for strip in () if track.mute else track.strips:
                    yield from (strip.frame_start, strip.frame_end)
