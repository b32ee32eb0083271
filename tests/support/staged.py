"""Short stories for tests, and what Blender's own evaluation shows of a staged one."""

from pathlib import Path

import bpy
import numpy as np

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SOLE = np.array([(0.09, 0.06, 0.0), (0.09, -0.12, 0.0)])  # the figure's left heel and ball


def story(*actions, **tables):
    """Anna and Ben face each other 3 m apart, unless `actors` says otherwise."""
    actors = {"Anna": {"at": [-1.5, 0], "facing": "Ben"}, "Ben": {"at": [1.5, 0], "facing": "Anna"}}
    return {"kind": "story", "version": 1, "actors": actors, "action": list(actions), **tables}


def do(what, actor="Anna", **arguments):
    return {"do": what, "actor": actor, **arguments}


class Played:
    """The world matrix of each role, and of each of its bones, on every frame."""

    def __init__(self, staged):
        scene, self.first, self.fps = bpy.context.scene, staged.frames.start, staged.fps
        roles = {name: scene.objects[name] for name in staged.roles}
        self.rigs = {name: obj for name, obj in roles.items() if obj.pose}
        places, bones = {name: [] for name in roles}, {name: [] for name in self.rigs}
        for frame in staged.frames:
            scene.frame_set(frame)
            for name, obj in roles.items():
                places[name].append(np.array(obj.matrix_world))
            for name, rig in self.rigs.items():
                columns = np.empty((len(rig.pose.bones), 4, 4), np.float32)
                rig.pose.bones.foreach_get("matrix", columns.ravel())
                bones[name].append(places[name][-1] @ columns.swapaxes(1, 2))
        self.places = {name: np.array(rows) for name, rows in places.items()}
        self.bones = {name: np.array(rows) for name, rows in bones.items()}

    def at(self, name, frame):
        return self.places[name][frame - self.first, :3, 3]

    def facing(self, name, frame):
        """Degrees, where 0 faces -Y."""
        across = self.places[name][frame - self.first, :3, 0]
        return float(np.degrees(np.arctan2(across[1], across[0])))

    def joint(self, name, bone):
        return self.bones[name][:, self.rigs[name].pose.bones.find(bone), :3, 3]

    def carried(self, name, bone, points):
        """[frame, point, 3]: where a bone takes points of the rest pose."""
        rig = self.rigs[name]
        moves = self.bones[name][:, rig.pose.bones.find(bone)]
        moves = moves @ np.linalg.inv(rig.data.bones[bone].matrix_local)
        return np.einsum("fij,pj->fpi", moves[:, :3, :3], points) + moves[:, None, :3, 3]

    def soles(self, name):
        """[frame, foot, heel or ball, 3], for a figure."""
        feet = (("Foot.L", SOLE), ("Foot.R", SOLE * (-1, 1, 1)))
        return np.stack([self.carried(name, bone, points) for bone, points in feet], axis=1)

    def slide(self, name):
        """[frame, foot] in m/s: the slowest point of each sole that is within 3 mm of z = 0."""
        soles = self.soles(name)
        speeds = np.linalg.norm(np.diff(soles[..., :2], axis=0), axis=-1) * self.fps
        down = np.maximum(soles[1:, ..., 2], soles[:-1, ..., 2]) < 0.003
        return np.nan_to_num(np.where(down, speeds, np.inf).min(axis=2), posinf=0)

    def jolts(self, name):
        """[frame, bone] in metres: how far each joint is from halfway between its neighbours."""
        return np.linalg.norm(np.diff(self.bones[name][..., :3, 3], 2, axis=0), axis=-1) / 2


def skin(name, frame):
    """[vertex, 3]: a role's evaluated meshes."""
    bpy.context.scene.frame_set(frame)
    top, found = bpy.data.objects[name], []
    for obj in (top, *top.children_recursive):
        if obj.type == "MESH":
            obj = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
            points = np.empty((len(obj.data.vertices), 3), np.float32)
            obj.data.vertices.foreach_get("co", points.ravel())
            matrix = np.array(obj.matrix_world)
            found.append(points @ matrix[:3, :3].T + matrix[:3, 3])
    return np.concatenate(found)


def gap(one, other, frame):
    """The least distance from a vertex of one role to the surface of another."""
    from mathutils.bvhtree import BVHTree

    faces = [tuple(face.vertices) for face in bpy.data.objects[other].children[0].data.polygons]
    tree = BVHTree.FromPolygons(skin(other, frame).tolist(), faces)
    return min(tree.find_nearest(point)[3] for point in skin(one, frame).tolist())


def inventory():
    """Every datablock by kind and name, and what a staging may touch of objects and the scene."""
    scene = bpy.context.scene
    blocks = sorted((type(block).__name__, block.name) for block in bpy.data.user_map())
    objects = {
        obj.name: (obj.hide_render, obj.hide_viewport, np.array(obj.matrix_basis).round(5).tolist())
        for obj in scene.objects
    }
    settings = scene.frame_end, scene.world, scene.view_settings.view_transform
    return blocks, objects, settings, sorted(scene.keys())
