"""Two people who pace up and down, and an artist's edit of them with any number of markers."""

import bpy
import numpy as np
import sets
from mathutils import Vector

from autodirector.blender.fcurves import curves_of


def marked_scene(markers, frames, cameras, moving=False):
    """Cameras that are `moving` have keys, and every other one tracks Anna."""
    scene = sets.conversation(4)
    scene.frame_end = frames
    for obj in scene.objects:
        for curve in curves_of(obj):
            curve.modifiers.new("CYCLES")
    random, made = np.random.default_rng(1), []
    for number in range(cameras):
        turn, away = random.uniform((0, 3), (2 * np.pi, 7))
        place = Vector((away * np.cos(turn), away * np.sin(turn), 1.6))
        made.append(sets.add(f"Camera {number}", bpy.data.cameras.new("Camera"), place))
        made[-1].rotation_euler = (place - Vector((0, 0, 1.2))).to_track_quat("Z", "Y").to_euler()
        if moving:
            sets.key(made[-1], "location", {1: place.z, frames: place.z + 1}, 2)
        if moving and number % 2:
            made[-1].constraints.new("TRACK_TO").target = scene.objects["Anna"]
    for number in range(markers):
        marker = scene.timeline_markers.new(f"Shot {number}", frame=1 + number * frames // markers)
        marker.camera = made[number % cameras]
    return scene
