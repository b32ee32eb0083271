"""A walker in a wood, whose trees are instanced in each of the ways that Blender has."""

import bmesh
import bpy
import numpy as np
import sets
from changing import Nodes

WAYS = ("vertices", "faces", "nodes", "swaying", "hair", "collections")
M2_PER_TREE, CLEARING_M = 20, 6


def tree(name, detail=2):
    """A trunk, and a crown of 20 * 4 ** (detail - 1) triangles."""
    shape, data = bmesh.new(), bpy.data.meshes.new(name)
    bmesh.ops.create_cone(shape, segments=6, radius1=0.3, radius2=0.2, depth=3)
    crown = bmesh.ops.create_icosphere(shape, subdivisions=detail, radius=1.5)["verts"]
    bmesh.ops.translate(shape, verts=crown, vec=(0, 0, 2))
    bmesh.ops.translate(shape, verts=shape.verts, vec=(0, 0, 1.5))
    shape.to_mesh(data)
    return sets.add(name, data)


def forest(way, count, detail=2, seconds=4):
    scene, half = sets.fresh(seconds), (count * M2_PER_TREE) ** 0.5 / 2
    bpy.data.objects.remove(scene.objects["Floor"])
    sets.box("Floor", (0, 0, -0.5), (2 * half, 2 * half, 1))
    sets.walker(start=(0, 2), to=(0, 2 - seconds))
    random, oak = np.random.default_rng(1), tree("Oak", detail)
    spots = random.uniform(-half, half, (count, 3)) * (1, 1, 0)
    spots = spots[np.hypot(*spots.T[:2]) > CLEARING_M]
    if way == "collections":
        pair = sets.gather("Trees", [oak, sets.box("Rock", (1, 0, 0.3), (1, 1, 0.6))], False)
        for number, spot in enumerate(spots):
            sets.instance(f"Wood {number}", pair, spot).rotation_euler.z = number
        return scene
    if way in ("faces", "hair"):
        turns = random.uniform(0, 7, (len(spots), 1)) + np.array((0, 2.1, 4.2))
        corners = spots[:, None] + np.stack([np.cos(turns), np.sin(turns), 0 * turns], axis=2)
        faces = np.arange(3 * len(spots)).reshape(-1, 3).tolist()
        wood = sets.add("Wood", sets.mesh("Wood", corners.reshape(-1, 3).tolist(), faces))
    else:
        wood = sets.add("Wood", sets.mesh("Wood", spots.tolist(), []))
    if way in ("vertices", "faces"):
        oak.parent, wood.instance_type = wood, "VERTS" if way == "vertices" else "FACES"
    elif way == "hair":
        hair = wood.modifiers.new("Trees", "PARTICLE_SYSTEM").particle_system.settings
        hair.type, hair.count, hair.hair_step, hair.hair_length = "HAIR", len(spots), 2, 1
        hair.render_type, hair.instance_object, hair.particle_size = "OBJECT", oak, 1
        hair.use_rotation_instance, hair.size_random = True, 0.3
        oak.rotation_euler.y, oak.location.z = np.pi / 2, -9
    else:
        _scatter(wood, oak, sways=way == "swaying")
    return scene


def _scatter(wood, oak, sways):
    """Oaks and cones at random, each with its own turn and its own scale on each axis."""
    nodes, oak.hide_render = Nodes(wood), True

    def between(low, high):
        node = nodes.add("FunctionNodeRandomValue", data_type="FLOAT_VECTOR").node
        node.inputs[0].default_value, node.inputs[1].default_value = low, high
        return node.outputs[0]

    info = nodes.add("GeometryNodeObjectInfo", {"Object": oak}).node.outputs["Geometry"]
    kinds = nodes.add("GeometryNodeGeometryToInstance", {0: info})
    nodes.tree.links.new(nodes.add("GeometryNodeMeshCone", {"Depth": 5}), kinds.node.inputs[0])
    turns = between((0, 0, 0), (0.1, 0.1, 6))
    if sways:
        turns = nodes.add("ShaderNodeVectorMath", {0: turns, 1: nodes.per_second((0.02, 0, 0))})
    inputs = {"Points": nodes.source, "Instance": kinds, "Pick Instance": True, "Rotation": turns}
    inputs["Scale"] = between((0.7, 0.7, 0.7), (1.2, 1.2, 1.5))
    nodes.output(nodes.add("GeometryNodeInstanceOnPoints", inputs))
