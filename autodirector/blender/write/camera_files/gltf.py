"""Cameras as binary glTF, in metres with Y up, and with one animation that holds them all."""

from __future__ import annotations

import json
import struct
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ....core.temp_files import temp_folder
from ....maths import quaternions
from ....maths.arrays import Array
from ....model.baked_cameras import BakedCamera, CameraSet
from ...exporters import exporter
from .still_cameras import (
    CUT_LEAD,
    changes_projection,
    loss_warnings,
    still_cameras,
)

Y_UP = quaternions.from_axis_angle((1, 0, 0), -np.pi / 2)
POINTER = "KHR_animation_pointer"
FLOAT, SHAPES = 5126, {1: "SCALAR", 3: "VEC3", 4: "VEC4"}
JSON_SIZE_AT, JSON_AT = 12, 20  # bytes into a .glb


def write(cameras: CameraSet, path: Path) -> tuple[str, ...]:
    """Returns warnings of what the format cannot carry."""
    with temp_folder() as scratch, still_cameras(cameras, 1) as copies:
        exporter("export_scene.gltf", "io_scene_gltf2")(
            filepath=str(still := scratch / "still.glb"),
            export_format="GLB",
            use_active_scene=True,
            export_cameras=True,
            export_animations=False,
        )
        content = still.read_bytes()
    (size,) = struct.unpack_from("<I", content, JSON_SIZE_AT)
    document = json.loads(content[JSON_AT : JSON_AT + size])
    document["scenes"][0] |= {"name": cameras.title, "extras": {"fps": float(cameras.rate)}}
    animation = _Animation(document, cameras)
    for number, node in enumerate(document["nodes"]):
        animation.add_camera(number, copies[node["name"]])
    document["buffers"] = [{"byteLength": len(animation.data)}]
    settings = {"gltf_format": "GLB", "gltf_filepath": str(path), "gltf_user_extensions": []}
    saver = import_module("io_scene_gltf2.io.exp.export")
    saver.save_gltf(document, settings, json.JSONEncoder, bytes(animation.data))
    return loss_warnings(_losses(cameras))


def _losses(cameras: CameraSet) -> Iterator[tuple[str, list[BakedCamera]]]:
    def zooms(camera: BakedCamera) -> bool:
        return any(np.ptp(values) for values in _view(camera, cameras.aspect).values())

    tests = {
        "glTF has no focus or depth of field": lambda c: c.keys["fstop"].any(),
        "glTF has no lens shift": lambda c: c.keys["shift"].any(),
        "glTF has one projection for a camera, which is its first": changes_projection,
        f"A program that lacks glTF's {POINTER} will keep the first lens": zooms,
    }
    return ((words, [*filter(test, cameras.cameras)]) for words, test in tests.items())


def _view(camera: BakedCamera, aspect: float) -> dict[str, Array]:
    """How much the camera sees on each key, by glTF's names."""
    keys = camera.keys
    if first := keys["ortho_width"][0]:
        half = np.where(keys["ortho_width"], keys["ortho_width"], first) / 2
        return {"xmag": half, "ymag": half / aspect}
    return {"yfov": 2 * np.arctan(keys["sensor_mm"] / aspect / 2 / keys["lens_mm"])}


def _seconds(keys: Array, rate: float) -> Array:
    """The keys' times. No 32-bit time lies between the two keys of a cut."""
    times: Array = ((keys["frame"] - CUT_LEAD * (keys["cut"] | keys["hold"])) / rate).astype("<f4")
    for early in (keys["cut"] | keys["hold"], keys["hold"]):
        times[early] = np.nextafter(times[early], np.float32(0))
    return times


class _Animation:
    """Adds an animation to a document that has no data yet."""

    def __init__(self, document: dict[str, Any], cameras: CameraSet) -> None:
        self.document, self.cameras, self.data = document, cameras, bytearray()
        self.channels, self.samplers = list[Any](), list[Any]()
        animation = {"name": cameras.title, "channels": self.channels, "samplers": self.samplers}
        document.update(animations=[animation], accessors=[], bufferViews=[])

    def add_camera(self, number: int, camera: BakedCamera) -> None:
        node, keys = self.document["nodes"][number], camera.keys
        lens = self.document["cameras"][node["camera"]]
        node["name"] = lens["name"] = camera.name
        lens["extras"] = {key: float(keys[key][0]) for key in ("lens_mm", "sensor_mm")}
        times = self.accessor(_seconds(keys, float(self.cameras.rate)))
        positions = quaternions.rotate(Y_UP, keys["position"])
        rotations = np.roll(quaternions.multiply(Y_UP, keys["rotation"]), -1, axis=1)  # to xyzw
        self.channel({"node": number, "path": "translation"}, times, positions)
        self.channel({"node": number, "path": "rotation"}, times, rotations)
        optics = _view(camera, self.cameras.aspect) | {"znear": keys["near"], "zfar": keys["far"]}
        for name, values in optics.items():
            if np.ptp(values):
                pointer = {"pointer": f"/cameras/{node['camera']}/{lens['type']}/{name}"}
                self.channel({"path": "pointer", "extensions": {POINTER: pointer}}, times, values)
                self.document["extensionsUsed"] = [POINTER]

    def channel(self, target: dict[str, Any], times: int, values: Array) -> None:
        self.channels.append({"sampler": len(self.samplers), "target": target})
        self.samplers.append({"input": times, "output": self.accessor(values)})

    def accessor(self, values: Array) -> int:
        rows, accessors = values.astype("<f4").reshape(len(values), -1), self.document["accessors"]
        view = {"buffer": 0, "byteOffset": len(self.data), "byteLength": rows.nbytes}
        self.data += rows.tobytes()
        self.document["bufferViews"].append(view)
        accessors.append(
            {"bufferView": len(accessors), "componentType": FLOAT, "count": len(rows)}
            | {
                "type": SHAPES[rows.shape[1]],
                "min": rows.min(0).tolist(),
                "max": rows.max(0).tolist(),
            }
        )
        return len(accessors) - 1
