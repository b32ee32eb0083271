"""Cameras as FBX, in centimetres with Z up.

With Y up, FBX's angles would be in gimbal lock whenever a level camera looked along the Z axis.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Quaternion

from ....core.temp_files import temp_folder
from ....maths import quaternions
from ....maths.arrays import Array
from ....model.baked_cameras import BakedCamera, CameraSet
from ...exporters import exporter
from ...fbx_elements import ADD_ON, child, encoded, fbx_library
from .still_cameras import (
    CUT_LEAD,
    SAME_NEAR_M,
    changes_projection,
    loss_warnings,
    still_cameras,
)

CM = 100.0
LOOK_ALONG_X = quaternions.from_axis_angle((0, 1, 0), np.pi / 2)  # as FBX's cameras do
CONSTANT, LINEAR = 1 << 1, 1 << 2  # among a key's flags
LONGEST_BAKE_STEP = 100
NAME_END = b"\0\1"  # before an object's class


def write(cameras: CameraSet, path: Path) -> tuple[str, ...]:
    """Returns warnings of what the format cannot carry."""
    with temp_folder() as scratch, still_cameras(cameras, CM) as copies:
        exporter("export_scene.fbx", ADD_ON)(
            filepath=str(still := scratch / "still.fbx"),
            global_scale=1 / CM,
            apply_unit_scale=False,
            axis_forward="Y",
            axis_up="Z",
            bake_anim_use_nla_strips=False,
            bake_anim_use_all_actions=False,
            bake_anim_simplify_factor=0,  # so that every channel has a curve
            bake_anim_step=LONGEST_BAKE_STEP,
        )
        root, version = fbx_library("parse_fbx").parse(str(still))
        scene: Any = bpy.context.scene
        names = {scene.name: cameras.title, f"{scene.name.replace(' ', '_')}.tak": "Film.tak"}
        for name, camera in copies.items():
            names[name] = names[scene.objects[name].data.name] = camera.name
    _set_curves(root, copies, float(cameras.rate))
    _rename(root, {old.encode(): new.encode(errors="replace") for old, new in names.items()})
    fbx_library("encode_bin").write(str(path), encoded(root), version)
    return loss_warnings(_losses(cameras))


def _losses(cameras: CameraSet) -> Iterator[tuple[str, list[BakedCamera]]]:
    tests = {
        "FBX has the focus distance but no f-stop": lambda c: c.keys["fstop"].any(),
        "FBX has one sensor for a camera, so the lens changes to keep the view": lambda c: c.varies(
            "sensor_mm"
        ),
        "FBX has one lens shift for a camera, which is its first": lambda c: c.varies("shift"),
        "FBX has one near clip for a camera, which is its nearest": lambda c: c.varies(
            "near", SAME_NEAR_M
        ),
        "FBX has one projection for a camera, which is its first": changes_projection,
        "FBX has one orthographic scale for a camera, which programs read differently": lambda c: (
            c.keys["ortho_width"][0]
        ),
    }
    return ((words, [*filter(test, cameras.cameras)]) for words, test in tests.items())


def _channels(camera: BakedCamera) -> dict[tuple[bytes, bytes], Array]:
    """The values of each curve, by its property and its part of that."""
    keys, angles = camera.keys, [Euler()]
    for turn in quaternions.multiply(keys["rotation"], LOOK_ALONG_X):
        angles.append(Quaternion(turn).to_euler("XYZ", angles[-1]))
    lens = keys["lens_mm"] * keys["sensor_mm"][0] / keys["sensor_mm"]
    found = {(b"FocalLength", b"d|FocalLength"): lens}
    found[b"FocusDistance", b"d|FocusDistance"] = keys["focus"] * CM
    for name, values in (
        (b"Lcl Translation", keys["position"] * CM),
        (b"Lcl Rotation", np.degrees(np.array(angles[1:]))),
        (b"Lcl Scaling", np.ones((len(keys), 3))),
    ):
        found |= {(name, axis): values[:, n] for n, axis in enumerate((b"d|X", b"d|Y", b"d|Z"))}
    return found


def _set_curves(root: Any, copies: dict[str, BakedCamera], rate: float) -> None:
    objects = {each.props[0]: each for each in child(root, b"Objects").elems}
    # By an object's number: the one that it belongs to, and the property there.
    owners = {
        link.props[1]: (link.props[2], link.props[3] if link.props[0] == b"OP" else b"")
        for link in child(root, b"Connections").elems
        if link.props[2] in objects and objects[link.props[2]].id != b"AnimationLayer"
    }
    ticks = fbx_library("fbx_utils").FBX_KTIME / rate
    channels = {name: _channels(camera) for name, camera in copies.items()}
    for number, curve in objects.items():
        if curve.id == b"AnimationCurve":
            node, part = owners[number]
            owner, animated = owners[node]
            model = objects[owner if objects[owner].id == b"Model" else owners[owner][0]]
            name = model.props[1].partition(NAME_END)[0].decode()
            keys, values = copies[name].keys, channels[name][animated, part]
            frames = keys["frame"] - CUT_LEAD * (keys["cut"] + 2 * keys["hold"])
            rows = slice(None) if np.ptp(values) else slice(1)
            _set_keys(curve, frames[rows] * ticks, values[rows], keys["hold"][rows])
            for default in child(objects[node], b"Properties70").elems:
                if default.props[0] == part:
                    default.props[-1] = float(values[0])


def _set_keys(curve: Any, ticks: Array, values: Array, holds: Array) -> None:
    """Flags are stored once for each run of keys that share them."""
    starts = np.r_[0, np.flatnonzero(np.diff(holds)) + 1]
    (linear,) = child(curve, b"KeyAttrFlags").props[0]
    for name, content in (
        (b"KeyTime", np.round(ticks).astype(np.int64)),
        (b"KeyValueFloat", values),
        (b"KeyAttrFlags", np.where(holds[starts], linear & ~LINEAR & 0xFF | CONSTANT, linear)),
        (b"KeyAttrDataFloat", np.tile(child(curve, b"KeyAttrDataFloat").props[0], len(starts))),
        (b"KeyAttrRefCount", np.diff(np.r_[starts, len(holds)])),
    ):
        props = child(curve, name).props
        props[0] = array(props[0].typecode, content.tolist())
    child(curve, b"Default").props[0] = float(values[0])


def _rename(element: Any, names: dict[bytes, bytes]) -> None:
    for number, value in enumerate(element.props):
        if isinstance(value, bytes):
            name, end, kind = value.partition(NAME_END)
            element.props[number] = names.get(name, name) + end + kind
    for each in element.elems:
        _rename(each, names)
