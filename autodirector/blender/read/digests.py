"""Checksums that tell whether a scene or a camera has been edited, wherever the playhead is.

They are of the data itself. The depsgraph's updates cannot tell an edit from a change of frame.
"""

from __future__ import annotations

import hashlib
import re
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.progress import Progress, Work
from ..compat import action_curves, strips_of
from ..records.stand_ins import STAND_IN_KEY, TRACKER_KEY
from ..rna import checksum, read_column
from ..snapshot import playing_curves, snapshot
from ..timing import frame_range, frame_rate, time_stretch_of
from .render_visibility import render_layer
from .timeline import picture_aspect

SOCKETS = re.compile(r'nodes\[".*"\]\.(in|out)puts')
GUIDES = ("show_", "passepartout", "display_size")  # how the paths of a camera's guides start
SKIPPED_TYPES = {"SCENE", "CAMERA"}  # a scene holds the playhead and the film's record
# What the viewport shows of an object, which no picture has.
VIEW_PATHS = ("motion_path", "pose.animation_visualization", "animation_visualization", "display")


def digesting_scene(scene: Any) -> Work[str]:
    """A checksum of all that can be filmed: everything in the scene but its cameras."""
    layer = render_layer(scene)
    layer.update()
    objects = set(scene.objects)
    blocks = {block.original for block in layer.depsgraph.ids} | objects
    # What is disabled in the viewport is not in its graph, and may still render.
    blocks |= {part for obj in objects if obj.hide_viewport for part in _parts(obj)}
    cameras = [each for each in blocks if each.id_type == "OBJECT" and _is_camera(each)]
    blocks -= {part for camera in cameras for part in _parts(camera)}
    shown = sorted(obj.name for obj in layer.objects if not _is_camera(obj))
    found = [_digest((_scene_values(scene), shown))]
    for number, block in enumerate(blocks):
        if block.id_type not in SKIPPED_TYPES and not block.is_embedded_data:
            yield Progress("Reading the scene", number / len(blocks))
            found.append(_digest((block.name_full, _values(block))))
    return _digest(sorted(found))


def camera_digest(camera: Any) -> str:
    """A checksum of a camera, its keys, and any other cameras that it hangs from."""
    own = [_values(part) for part in _parts(camera)]
    return _digest((own, camera.parent and camera_digest(camera.parent)))


def _digest(values: Any) -> str:
    return hashlib.sha256(repr(values).encode(errors="replace")).hexdigest()


def _is_camera(obj: Any) -> bool:
    return obj.type == "CAMERA" or STAND_IN_KEY in obj or TRACKER_KEY in obj


def _parts(obj: Any) -> Iterator[Any]:
    """The object, its data, and their actions."""
    for owner in filter(None, (obj, obj.data)):
        yield owner
        if (animation := getattr(owner, "animation_data", None)) and animation.action:
            yield animation.action


def _scene_values(scene: Any) -> tuple[Any, ...]:
    marks = sorted((each.frame, each.name) for each in scene.timeline_markers if not each.camera)
    strips = strips_of(scene, nested=True) if scene.sequence_editor else ()
    heard = [(s.name, s.mute, s.frame_final_start, s.frame_final_end) for s in strips]
    timing = frame_range(scene), frame_rate(scene), time_stretch_of(scene)
    keyed = any("gravity" in curve.data_path for curve in playing_curves(scene))
    gravity = keyed or (scene.gravity[:], scene.use_gravity)
    return marks, heard, timing, gravity, scene.unit_settings.scale_length, picture_aspect(scene)


def _values(block: Any) -> Any:
    """A snapshot; or for the kinds of which that is slow, only what shapes and moves things."""
    if block.id_type == "ACTION":
        return [_curve_values(curve) for curve in action_curves(block)]
    if block.id_type == "MESH":
        points = block.attributes.get("position")
        columns = [read_column(points.data, "vector", 3)] if points else []
        for name in (".corner_vert", "material_index"):
            if attribute := block.attributes.get(name):
                columns.append(read_column(attribute.data, "value", 1, np.int32))
        return checksum(columns), block.materials[:]
    if block.id_type == "COLLECTION":
        return block.hide_render, sorted(obj.name for obj in block.objects if not _is_camera(obj))
    values = snapshot(block, VIEW_PATHS)
    if block.id_type == "CAMERA":
        return {path: value for path, value in values.items() if not path.startswith(GUIDES)}
    for prefix, tree in (("", block), ("node_tree.", getattr(block, "node_tree", None))):
        # A snapshot names sockets otherwise than curves do, so it does not mask animated ones.
        paths = (curve.data_path for curve in playing_curves(tree))
        if nodes := tuple(prefix + found[0] for path in paths if (found := SOCKETS.match(path))):
            values = {path: value for path, value in values.items() if not path.startswith(nodes)}
    return values


def _curve_values(curve: Any) -> tuple[Any, ...]:
    points = curve.keyframe_points
    columns = [keys := read_column(points, "co", 2)]
    if len(keys) and keys[-2] - keys[0] >= len(points):  # some frames lie between keys
        columns += [read_column(points, side, 2) for side in ("handle_left", "handle_right")]
        columns.append(read_column(points, "interpolation", 1, np.int32))
    modifiers = [*map(snapshot, curve.modifiers)] if curve.modifiers else ()
    channel = curve.data_path, curve.array_index, curve.mute, curve.extrapolation
    return channel, [*map(zlib.crc32, columns)], modifiers
