"""How a .blend plays in a Blender that has no add-on: playback.py FILE.blend FOLDER.

It writes played.json and a picture of each scene. It must not import the add-on.
"""

import json
import os
import sys
from pathlib import Path

import bpy
import numpy as np

EVERY = 23  # frames
PICTURE_FRAME = 130


def numbers(values):
    return np.round(np.ravel(values).astype(float), 4).tolist()


def extent(obj):
    """The mean, least and greatest of an evaluated mesh's vertices."""
    places = np.empty((len(obj.data.vertices), 3), np.float32)
    obj.data.vertices.foreach_get("co", places.ravel())
    return numbers([places.mean(0), places.min(0), places.max(0)] if len(places) else [])


def state(scene):
    """Numbers by name, for the camera, every mesh and instance, and the bones of every rig."""
    camera, found = scene.camera, {}
    lens = camera.data.lens, camera.data.dof.focus_distance
    found[f"camera {camera.name}"] = numbers([*np.ravel(camera.matrix_world)[:12], *lens])
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        obj, place = each.object, numbers(np.ravel(each.matrix_world)[:12])
        if each.is_instance:
            found.setdefault(f"instances {each.parent.name}", []).extend(place + extent(obj))
        elif obj.type == "MESH":
            found[f"mesh {obj.name}"] = place + extent(obj)
        elif obj.type == "ARMATURE":
            found[f"bones {obj.name}"] = numbers(
                [obj.matrix_world @ b.tail for b in obj.pose.bones]
            )
    return found


def play(blend, folder):
    bpy.ops.wm.open_mainfile(filepath=str(blend), use_scripts=False)
    played = {}
    for scene in bpy.data.scenes:
        frames = range(scene.frame_start, scene.frame_end + 1, EVERY)
        with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
            for frame in frames if scene.timeline_markers and scene.objects else ():
                scene.frame_set(frame)
                played |= {f"{scene.name}, {frame}, {k}": v for k, v in state(scene).items()}
        scene.frame_set(PICTURE_FRAME)
        scene.render.use_stamp_filename = scene.render.use_stamp_date = False
        scene.render.filepath = str(folder / f"{scene.name.replace(' ', '_')}.png")
        bpy.ops.render.render(write_still=True, scene=scene.name)
    lines = (f"{json.dumps(key)}: {json.dumps(played[key])}" for key in sorted(played))
    (folder / "played.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    play(*(Path(word).absolute() for word in sys.argv[1:]))
    assert "autodirector" not in sys.modules
    os._exit(0)  # the bpy module can crash or hang in a normal exit
