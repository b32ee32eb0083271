"""What each scene is about, and the camera that its author would set."""

from collections.abc import Callable
from dataclasses import dataclass, field

import bpy
from mathutils import Vector

from .parts import empty, key

GENRES = {}


@dataclass(frozen=True)
class View:
    """`aim` is a point, or the name of an object to track. Points by frame make a keyed move."""

    at: tuple | dict
    aim: tuple | dict | str
    lens: float = 50

    def add_camera(self):
        bpy.ops.object.camera_add()
        camera = bpy.context.scene.camera = bpy.context.object
        camera.data.lens, camera.data.clip_start, camera.data.clip_end = self.lens, 0.03, 3000
        _place(camera, self.at)
        if isinstance(self.at, tuple) and isinstance(self.aim, tuple):
            sight = Vector(self.aim) - camera.location
            camera.rotation_euler = sight.to_track_quat("-Z", "Y").to_euler()
        else:
            named = isinstance(self.aim, str)
            target = bpy.data.objects[self.aim] if named else _place(empty(), self.aim)
            camera.constraints.new("TRACK_TO").target = target


@dataclass(frozen=True)
class Genre:
    fill: Callable[[], None]
    story: str
    leads: list[str]
    view: View
    frames: int
    moments: list[tuple[int, str]] = field(default_factory=list)
    fps: int = 24
    picture: tuple[int, int] = (1920, 1080)

    def build(self):
        """The scene in a new file, with no camera and nothing baked."""
        bpy.ops.wm.read_homefile(use_empty=True)
        scene = bpy.context.scene
        scene.frame_end, scene.render.fps = self.frames, self.fps
        scene.render.resolution_x, scene.render.resolution_y = self.picture
        scene.world = bpy.data.worlds.new("World")
        self.fill()
        bpy.ops.object.light_add(type="SUN", location=(4, 1, 6), rotation=(0.6, 0.1, 1.9))
        if scene.rigidbody_world:
            scene.rigidbody_world.point_cache.frame_end = self.frames
        scene.frame_set(1)
        return scene


def genre(**facts):
    """Register a function that fills an empty scene. Its docstring is the story."""

    def register(fill):
        GENRES[fill.__name__] = Genre(fill, fill.__doc__, **facts)
        return fill

    return register


def _place(obj, where):
    if isinstance(where, dict):
        key(obj, "location", where)
    else:
        obj.location = where
    return obj
