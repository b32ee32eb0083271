"""Helpers for tests that direct a small scene and look through Blender's own cameras."""

import bpy
import numpy as np
from bpy_extras.object_utils import world_to_camera_view

from autodirector import api


def last(scene, seconds):
    scene.frame_end = scene.frame_start + round(seconds * scene.render.fps) - 1


def floor():
    bpy.ops.mesh.primitive_plane_add(size=400)


def direct_with(folder, shot, **settings):
    """Film with a preset that offers one kind of shot, for the whole of a short scene."""
    keys = "\n".join(f"{key} = {value!r}" for key, value in shot.items())
    path = folder / "one.toml"
    path.write_text(f'kind = "preset"\nversion = 1\n[shot.one]\n{keys}\n[idiom.main]\nshot = "one"')
    return api.direct(preset=path, **{"pace": 0, **settings})


def joint(rig, bone):
    return rig.matrix_world @ rig.pose.bones[bone].head


def on_screen(scene, point):
    """From (0, 0) at the lower left to (1, 1), and the depth."""
    return world_to_camera_view(scene, scene.camera, point)


def each_frame(scene, shot, measure):
    values = []
    for frame in range(shot.start, shot.end + 1):
        scene.frame_set(frame)
        values.append(np.array(measure()))
    return np.array(values)
