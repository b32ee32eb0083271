"""Helpers for tests of shot plans: writing one, and measuring the camera that Blender plays."""

import math

import bpy
import numpy as np
from mathutils import Vector

from autodirector import api

FIREBOLT_XML = """<?xml version="1.0" encoding="utf-16"?>
<cameraPlan xmlns="urn:example:camera" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
            xsi:schemaLocation="urn:example:camera plan.xsd">
  <blocks>
    <block storyTime="0">
      <shotFragments>
        <shotFragment duration="1000" lens="35mm" f-stop="f/5.6" focus="Anna">
          <framings><framing framingType="Full" framingTarget="Anna"/></framings>
          <angle target="Anna" angleSetting="High"/>
          <direction target="Anna" heading="Right"/>
          <movements><movement type="Dolly" directive="With" subject="Anna"/></movements>
        </shotFragment>
        <shotFragment duration="1000">
          <movements>
            <movement type="Crane" directive="To" subject="1.5"/>
            <movement type="Focus" directive="To" subject="Zoë"/>
          </movements>
        </shotFragment>
      </shotFragments>
    </block>
    <block storyTime="1500">
      <shotFragments>
        <shotFragment duration="1500" anchor="(8.4, -6.3)" height="2" pan="300" lens="27"
            shake="0.25">
          <movements>
            <movement type="pan" directive="to" subject="330"/>
            <movement type="Tilt" directive="To" subject="10"/>
            <movement type="Dolly" directive="To" subject="(7,0,-5)"/>
          </movements>
        </shotFragment>
      </shotFragments>
    </block>
  </blocks>
</cameraPlan>
"""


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
    return np.array([obj.matrix_world @ v.co for obj in parts for v in obj.data.vertices])


def on_frame(name):
    """[point, 2]: it on the screen, from (0, 0) to (1, 1)."""
    scene, points = bpy.context.scene, surface(name)
    size = {"x": scene.render.resolution_x, "y": scene.render.resolution_y}
    lens = scene.camera.calc_matrix_camera(bpy.context.evaluated_depsgraph_get(), **size)
    clip = (
        np.c_[points, np.ones(len(points))]
        @ np.array(lens @ scene.camera.matrix_world.inverted()).T
    )
    return (clip[:, :2] / clip[:, 3:] + 1) / 2
