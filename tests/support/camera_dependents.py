"""A scene with an artist's moving camera, things to hang on it, and measures of where they are."""

import bpy
import numpy as np
import sets
from bpy_extras.object_utils import world_to_camera_view

from autodirector import api

CUTS = (17, 33)


def stage():
    scene = sets.fresh(2)
    sets.walker(to=(0, -2))
    scene.camera = sets.travel(sets.own_camera("Mine"), (3, -7, 2))
    scene.camera.data.lens = 28
    return scene, scene.camera


def direct(scene, **settings):
    """An edit with at least the cuts of `CUTS`."""
    api.direct(scene, **settings)
    for cut in CUTS:
        if cut not in [shot.start for shot in api.shots(scene)]:
            api.split_shot(scene, cut)


def constrain(owner, kind, target, **values):
    constraint = owner.constraints.new(kind)
    constraint.target = target
    for name, value in values.items():
        setattr(constraint, name, value)
    return constraint


def card(camera, at=(9, 9, 0), name="Card"):
    obj = sets.sheet(name, (-1, 0, 0), (1, 0, 0), (1, 0, 4), (-1, 0, 4))
    obj.location = at
    constrain(obj, "LOCKED_TRACK", camera, track_axis="TRACK_NEGATIVE_Y", lock_axis="LOCK_Z")
    return obj


def plate(name, camera, depth):
    """A child of the camera that covers a patch to the upper right of its picture."""
    corners = ((0.1, 0.1), (0.4, 0.1), (0.4, 0.3), (0.1, 0.3))
    obj = sets.sheet(name, *((x * depth, y * depth, 0) for x, y in corners))
    obj.parent, obj.location.z = camera, 1 - depth
    obj.matrix_parent_inverse[2][3] = -1
    return obj


def drive(owner, path, index, kind, **target):
    driver = owner.driver_add(path, index).driver
    driver.type = "SUM"
    variable = driver.variables.new()
    variable.type = kind
    for name, value in target.items():
        setattr(variable.targets[0], name, value)
    return variable.targets[0]


def played(obj, scene=None):
    return obj.evaluated_get((scene or bpy.context.scene).view_layers[0].depsgraph)


def place(obj, scene=None):
    return np.array(played(obj, scene).matrix_world.translation)


def frames(scene):
    for frame in range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(frame)
        yield frame


def faces(obj, camera, scene=None):
    front = -np.array(played(obj, scene).matrix_world)[:2, 1]
    to_camera = (place(camera, scene) - place(obj, scene))[:2]
    return front @ to_camera / np.linalg.norm(to_camera) > 0.99999


def askew_frames(scene, obj):
    return [frame for frame in frames(scene) if not faces(obj, scene.camera, scene)]


def on_screen(scene, obj):
    """[corner, 3]: across, up and depth."""
    camera, world = played(scene.camera, scene), played(obj, scene).matrix_world
    return np.array([world_to_camera_view(scene, camera, world @ v.co) for v in obj.data.vertices])


def contents():
    """The file's data-blocks with their users, and the scenes' custom properties."""
    kinds = ("objects", "cameras", "actions", "materials", "node_groups", "collections", "scenes")
    blocks = {(k, each.name, each.users) for k in kinds for each in getattr(bpy.data, k)}
    return blocks | {key for scene in bpy.data.scenes for key in scene.keys() if "director" in key}  # noqa: SIM118
