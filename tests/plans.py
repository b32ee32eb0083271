"""Helpers for tests of shot plans: writing one, and measuring the camera that Blender plays."""

import math

import bpy
import numpy as np
from filming import on_screen
from mathutils import Vector

from autodirector import api


def plan(*shots):
    return {"kind": "plan", "version": 1, "shot": list(shots)}


def realise(*shots, **settings):
    """With no times, one shot covers the whole scene."""
    scene = bpy.context.scene
    whole = {"frames": [scene.frame_start, scene.frame_end]}
    timed = [s if s.keys() & {"frames", "end", "duration"} else s | whole for s in shots]
    return api.direct(scene, plan=plan(*timed), **settings)


def at(frame):
    bpy.context.scene.frame_set(frame)
    return bpy.context.scene.camera


def place(frame):
    return at(frame).matrix_world.translation.copy()


def view(frame):
    return at(frame).matrix_world.to_3x3() @ Vector((0, 0, -1))


def tilt(frame):
    """Degrees above the horizon."""
    return math.degrees(math.asin(view(frame).z))


def heading(frame):
    """Degrees about Z, from -Y toward +X."""
    return math.degrees(math.atan2(view(frame).x, -view(frame).y))


def apart(one, other):
    return abs((one - other + 180) % 360 - 180)


def surface(name):
    """[point, 3]: the evaluated mesh of an actor."""
    root, graph = bpy.data.objects[name], bpy.context.evaluated_depsgraph_get()
    parts = [o.evaluated_get(graph) for o in (root, *root.children_recursive) if o.type == "MESH"]
    return np.array(
        [o.matrix_world @ v.co for o in parts for v in o.data.vertices[::3] + o.data.vertices[:8]]
    )


def on_frame(name):
    """[point, 2]: it on the screen, from (0, 0) to (1, 1)."""
    return np.array([on_screen(bpy.context.scene, Vector(point))[:2] for point in surface(name)])
