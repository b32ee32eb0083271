"""Measures a film with Blender's own evaluation, projection and ray casts."""

import re
import subprocess
import sys

import bpy
import numpy as np
import pytest
import real_blender
from bpy_extras.object_utils import world_to_camera_view
from real_blender import CHECKOUT


def play(scene, step=1):
    for frame in range(scene.frame_start, scene.frame_end + 1, step):
        scene.frame_set(frame)
        yield frame


def shot_at(film, frame):
    return next(shot for shot in film.shots if shot.start <= frame <= shot.end)


def assert_plays(scene, film):
    """The shots cover the range, and the markers show each on just its own frames."""
    listed = [(frame, s.camera) for s in film.shots for frame in range(s.start, s.end + 1)]
    assert [(frame, scene.camera.name) for frame in play(scene)] == listed
    bound = [marker.frame for marker in scene.timeline_markers if marker.camera]
    assert len(bound) == len(set(bound))


def joint(rig, bone, along=0.0):
    pose = rig.pose.bones[bone]
    return rig.matrix_world @ pose.head.lerp(pose.tail, along)


def surface(obj, group=None):
    """[vertex, 3]: a deformed mesh in the world, or the part of it that one bone carries."""
    obj = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    points = np.empty((len(obj.data.vertices), 3), np.float32)
    obj.data.vertices.foreach_get("co", points.ravel())
    if group:
        index = obj.vertex_groups[group].index
        own = (
            any(g.group == index and g.weight > 0.9 for g in v.groups) for v in obj.data.vertices
        )
        points = points[list(own)]
    matrix = np.array(obj.matrix_world)
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def on_screen(scene, point):
    """Across and up from 0 to 1, and the depth."""
    from mathutils import Vector  # the bpy module provides it

    return np.array(world_to_camera_view(scene, scene.camera, Vector(point)))


def in_frame(scene, point):
    x, y, depth = on_screen(scene, point)
    return 0 <= x <= 1 and 0 <= y <= 1 and depth > scene.camera.data.clip_start


def first_hit(scene, start, end):
    """The name of the first object between two points, or None."""
    step = np.subtract(end, start)
    reach = float(np.linalg.norm(step))
    depsgraph = bpy.context.evaluated_depsgraph_get()
    hit, *_, obj, _ = scene.ray_cast(depsgraph, start, step / reach, distance=reach)
    return obj.name if hit else None


def hides_head(scene, rig):
    """What keeps a figure's head out of the picture, or None."""
    head = joint(rig, "Head", 0.5)
    if not in_frame(scene, head):
        return "the edge of the frame"
    hit = first_hit(scene, scene.camera.matrix_world.translation, head)
    return None if hit == f"{rig.name} body" else hit


def camera_track(scene):
    """[frame, value]: the pose, lens and focus of whichever camera is live."""
    return np.array([camera_state(scene) for _ in play(scene)])


def camera_state(scene):
    camera = scene.camera
    return [*np.ravel(camera.matrix_world), camera.data.lens, camera.data.dof.focus_distance]


def blender_that_reads_our_files(folder):
    blender = real_blender.find(folder)
    if bpy.app.version >= (5, 0):
        said = re.search(r"Blender (\d+)\.(\d+)", blender.run("--version").stdout)
        if tuple(map(int, said.groups())) < (4, 5):
            pytest.skip(f"{said[0]} cannot open the files that bpy {bpy.app.version_string} saves.")
    return blender


def command(*arguments, **options):
    """Run the command line in a process of its own."""
    words = [sys.executable, "-m", "autodirector", *map(str, arguments)]
    return subprocess.run(words, cwd=CHECKOUT, capture_output=True, text=True, **options)
