"""Small crowds with made-up poses, and what Blender shows of them."""

from dataclasses import replace

import bpy
import numpy as np
from mathutils import Matrix, kdtree

from autodirector.animation.kinematics import forward_kinematics
from autodirector.blender.assets.character import Character
from autodirector.blender.assets.figure import add_figure
from autodirector.blender.crowd.build import write_group
from autodirector.blender.crowd.store import crowd_objects
from autodirector.maths import quaternions
from autodirector.maths.arrays import UP, from_bearing, transform
from autodirector.model.clips import Clip, Skeleton
from autodirector.model.crowd_poses import OwnPoses, RigPoses, SharedPoses
from autodirector.model.tracks import Tracks

LEVELS = ("shared", "own", "rigs")


def character_of(rig, name=None, without=()):
    """The rig's first tree of bones as a skeleton, less the bones named."""
    bones = [bone for bone in rig.data.bones if bone.name not in without]
    names = [bone.name for bone in bones]
    above = [next((p.name for p in b.parent_recursive if p.name in names), None) for b in bones]
    parents = (-1, *(names.index(name) if name else 0 for name in above[1:]))
    rest = np.array([bone.head_local for bone in bones])
    meshes = tuple(obj for obj in rig.children_recursive if obj.type == "MESH")
    skeleton = Skeleton(tuple(names), parents, rest, (), 1.75, {"head": 0})
    return Character(name or rig.name, skeleton, rig, meshes, np.eye(4))


def figure(scene, name="Figure"):
    return character_of(add_figure(scene, name))


def imported(path):
    """A glTF character with all its bones, scaled to the height of a person."""
    before = set(bpy.data.objects)
    bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)
    rig = next(obj for obj in set(bpy.data.objects) - before if obj.type == "ARMATURE")
    bpy.context.view_layer.update()
    character, to_body = character_of(rig, path.stem), np.array(rig.matrix_world)
    to_body[:3] *= 1.5 / np.ptp(transform(to_body, character.skeleton.rest), axis=0).max()
    skeleton = replace(character.skeleton, rest=transform(to_body, character.skeleton.rest))
    return replace(character, skeleton=skeleton, to_body=to_body)


def walkers(group, count, frames=6, seed=0, gap=3.0):
    """Agents in rows, each on a rising arc."""
    random = np.random.default_rng(seed)
    row, column = np.divmod(np.arange(count), int(np.ceil(np.sqrt(count))) or 1)
    headings = random.uniform(-3, 3, count) + 0.05 * np.arange(frames)[:, None]
    steps = 0.05 * from_bearing(headings) + 0.01 * UP
    places = gap * np.c_[column, row, 0 * row] + np.cumsum(steps, axis=0)
    return Tracks(
        group,
        places.astype(np.float32),
        headings.astype(np.float32),
        random.integers(0, 5, (frames, count), np.uint8),
        np.zeros(count, int),
        random.uniform(0.9, 1.1, count),
        (0.04 + np.arange(count) * 0.618) % 1,
        random.random(count),
    )


def swaying(skeleton, frames, count, seed=0, still=(), reach=0.3):
    """Hips [frame, agent, 3] and rotations [frame, agent, bone, 4]. `still` bones hold a bend."""
    random = np.random.default_rng(seed)
    phases = random.uniform(0, 7, (count, len(skeleton.names), 3))
    angles = reach * np.sin(phases + 0.3 * np.arange(frames)[:, None, None, None])
    angles[:, :, list(still)] = 0.2
    return 0.1 * angles[:, :, 0], quaternions.from_euler(angles)


def posed(level, character, tracks, hips, rotations, agents=None):
    agents = np.arange(len(tracks)) if agents is None else np.array(agents)
    hips, rotations = hips[:, agents], rotations[:, agents]
    if level == "rigs":
        frames = len(hips)
        extras = np.zeros((frames, 0), bool), np.zeros(frames, int)
        roots, yaws = tracks.places[:, agents], tracks.headings[:, agents] + np.pi / 2
        parts = [each.swapaxes(0, 1).astype(float) for each in (roots, yaws, hips, rotations)]
        clips = tuple(Clip("take", 24, *own, *extras) for own in zip(*parts, strict=True))
        return RigPoses(agents, clips)
    positions, turns = (
        a.astype(np.float32) for a in forward_kinematics(character.skeleton, hips, rotations)
    )
    if level == "own":
        return OwnPoses(agents, positions, turns)
    shown = np.arange(len(hips) * len(agents), dtype=np.int32).reshape(len(hips), -1)
    return SharedPoses(agents, np.concatenate(positions), np.concatenate(turns), shown)


def points_of(obj, matrix):
    points = np.empty((len(obj.data.vertices), 3), np.float32)
    obj.data.vertices.foreach_get("co", points.ravel())
    return transform(np.array(matrix), points)


def shown_bodies(scene, frame, owners):
    """The world vertices of each mesh or instance that these objects show."""
    scene.frame_set(int(np.floor(frame)), subframe=frame % 1)
    layer = scene.view_layers[0]
    layer.update()
    return [
        points_of(each.object, each.matrix_world)
        for each in layer.depsgraph.object_instances
        if (each.parent if each.is_instance else each.object).original in owners
        and each.object.type == "MESH"
        and len(each.object.data.polygons)
    ]


def by_the_armature(character, hips, rotations):
    """One pose in body space, as the source's own rig and modifiers make it."""
    rig, skeleton, to_body = character.rig, character.skeleton, character.to_body
    positions, turns = forward_kinematics(skeleton, hips, rotations)
    rig.animation_data_clear()
    rig.data.pose_position = "POSE"
    wanted = {}
    for bone in rig.data.bones:
        posed_bone = rig.pose.bones[bone.name]
        for constraint in posed_bone.constraints:
            constraint.mute = True
        parent = {}
        if bone.parent:
            parent = {
                "parent_matrix": wanted[bone.parent.name],
                "parent_matrix_local": bone.parent.matrix_local,
            }
        if bone.name in skeleton.names:
            index, move = skeleton.names.index(bone.name), np.eye(4)
            move[:3, :3] = quaternions.to_matrix(turns[index])
            move[:3, 3] = positions[index] - move[:3, :3] @ skeleton.rest[index]
            matrix = Matrix(np.linalg.inv(to_body) @ move @ to_body) @ bone.matrix_local
        else:
            matrix = bone.convert_local_to_pose(Matrix(), bone.matrix_local, **parent)
        wanted[bone.name] = matrix
        posed_bone.matrix_basis = bone.convert_local_to_pose(
            matrix, bone.matrix_local, invert=True, **parent
        )
    depsgraph = bpy.context.evaluated_depsgraph_get()
    from_world = to_body @ np.linalg.inv(rig.evaluated_get(depsgraph).matrix_world)
    parts = [obj.evaluated_get(depsgraph) for obj in character.meshes]
    return np.concatenate([points_of(p, from_world @ np.array(p.matrix_world)) for p in parts])


def on_track(points, tracks, frame, agent):
    yaw = quaternions.from_axis_angle(UP, tracks.headings[frame, agent] + np.pi / 2)
    return tracks.places[frame, agent] + tracks.scales[agent] * quaternions.rotate(yaw, points)


def gaps(first, second):
    """How far each point of either cloud is from the other cloud."""
    found = []
    for points, others in ((first, second), (second, first)):
        tree = kdtree.KDTree(len(others))
        for index, point in enumerate(others.tolist()):
            tree.insert(point, index)
        tree.balance()
        found += [tree.find(point)[2] for point in points.tolist()]
    return np.array(found)


def nearest_body(bodies, points):
    return min(bodies, key=lambda body: np.linalg.norm(body.mean(axis=0) - points.mean(axis=0)))


def datablocks():
    kinds = "objects meshes armatures actions materials images node_groups collections scenes"
    return {kind: sorted(getattr(bpy.data, kind).keys()) for kind in kinds.split()}


def save_a_mixed_crowd(path):
    """Two agents at each level, and no source. Returns the bodies on each frame."""
    scene = bpy.context.scene
    character, tracks = figure(scene), walkers("Home", 6)
    motion = swaying(character.skeleton, 6, 6, still=(3, 8))
    bodies = [
        (character, posed(level, character, tracks, *motion, (first, first + 3)))
        for first, level in enumerate(LEVELS)
    ]
    write_group(scene, tracks, bodies, 1.0, {}, 0.7)
    bpy.data.batch_remove([character.rig, *character.meshes])
    bpy.ops.wm.save_as_mainfile(filepath=path)
    return [shown_bodies(scene, frame, crowd_objects(scene)) for frame in range(1, 7)]
