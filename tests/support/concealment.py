"""Whether a camera shows any of an object, by Blender's own projection and rays."""

import bpy
import numpy as np
from measuring import first_hit, surface


def meshes_of(name):
    root = bpy.data.objects[name]
    return [obj for obj in (root, *root.children_recursive) if obj.type == "MESH"]


def is_seen(scene, name, camera=None):
    """Whether any of its vertices is in the frame, with no still object in front of it."""
    camera, render, own = camera or scene.camera, scene.render, meshes_of(name)
    depsgraph = bpy.context.evaluated_depsgraph_get()
    lens = camera.calc_matrix_camera(depsgraph, x=render.resolution_x, y=render.resolution_y)
    points = np.concatenate([surface(obj) for obj in own])
    clip = np.c_[points, np.ones(len(points))] @ np.array(lens @ camera.matrix_world.inverted()).T
    framed = points[(np.abs(clip[:, :2]) <= clip[:, 3:]).all(axis=1)]
    hits = (first_hit(scene, camera.matrix_world.translation, point) for point in framed)
    return any(
        hit is None or scene.objects[hit] in own or scene.objects[hit].parent for hit in hits
    )


def frames_showing(scene, name, first, last, camera=None):
    found = []
    for frame in range(first, last + 1):
        scene.frame_set(frame)
        found += [frame] * is_seen(scene, name, camera)
    return found
