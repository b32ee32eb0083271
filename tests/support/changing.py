"""Scenes in which something changes other than by moving, and what Blender itself shows of them."""

import bpy
import numpy as np
import sets

from autodirector.spatial.occlusion import OcclusionQuery


def grid(name, size, cuts=12, at=(0, 0, 0)):
    bpy.ops.mesh.primitive_grid_add(
        x_subdivisions=cuts, y_subdivisions=cuts, size=size, location=at
    )
    bpy.context.object.name = name
    return bpy.context.object


def ball(name, radius, at=(0, 0, 0)):
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=2, radius=radius, location=at)
    bpy.context.object.name = name
    return bpy.context.object


class Nodes:
    """A Geometry Nodes modifier under construction."""

    def __init__(self, obj):
        self.tree = bpy.data.node_groups.new(obj.name, "GeometryNodeTree")
        for way in ("INPUT", "OUTPUT"):
            self.tree.interface.new_socket("Geometry", in_out=way, socket_type="NodeSocketGeometry")
        self.modifier = obj.modifiers.new("Nodes", "NODES")
        self.modifier.node_group = self.tree
        self.source = self.add("NodeGroupInput")

    def add(self, kind, inputs=(), **settings):
        """A node's first output. Each input is a socket or a value."""
        node = self.tree.nodes.new(kind)
        for name, value in settings.items():
            setattr(node, name, value)
        for name, value in dict(inputs).items():
            if isinstance(value, bpy.types.NodeSocket):
                self.tree.links.new(value, node.inputs[name])
            else:
                node.inputs[name].default_value = value
        return node.outputs[0] if node.outputs else None

    def per_second(self, vector):
        scaled = {0: vector, 3: self.add("GeometryNodeInputSceneTime")}
        return self.add("ShaderNodeVectorMath", scaled, operation="SCALE")

    def cubes_on(self, points, size, **inputs):
        cube = self.add("GeometryNodeMeshCube", {"Size": size})
        return self.add(
            "GeometryNodeInstanceOnPoints", {"Points": points, "Instance": cube, **inputs}
        )

    def output(self, geometry):
        self.add("NodeGroupOutput", {0: geometry})


def emit(obj, **settings):
    """Particles that are copies of a parked ball of 10 cm."""
    spray = obj.modifiers.new("Spray", "PARTICLE_SYSTEM").particle_system.settings
    drop = bpy.data.objects.get("Drop") or ball("Drop", 0.05, (0, 0, -5))
    usual = {"count": 300, "frame_end": 72, "lifetime": 30, "normal_factor": 6, "particle_size": 1}
    usual |= {"factor_random": 1, "render_type": "OBJECT", "instance_object": drop}
    for name, value in (usual | settings).items():
        setattr(spray, name, value)
    return spray


def paint(obj):
    """Give it a material, and return that one's tree and its Principled node."""
    material = bpy.data.materials.new(obj.name)
    if not material.node_tree:
        material.use_nodes = True
    obj.data.materials.append(material)
    tree = material.node_tree
    return tree, next(node for node in tree.nodes if node.type == "BSDF_PRINCIPLED")


def key_socket(socket, values, index=0):
    sets.key(socket.id_data, socket.path_from_id("default_value"), values, index)


def drawing(name, pages):
    """A Grease Pencil object, with one stroke through these points from each frame on."""
    pencils = getattr(bpy.data, "grease_pencils_v3", None)
    pencil = (bpy.data.grease_pencils if pencils is None else pencils).new(name)
    layer = pencil.layers.new("Lines")
    for frame, points in pages.items():
        page = layer.frames.new(frame).drawing
        page.add_strokes([len(points)])
        for point, place in zip(page.strokes[0].points, points, strict=True):
            point.position, point.radius = place, 0.01
    return sets.add(name, pencil)


def text(name, body, at=(0, 0, 1)):
    """It stands, and reads from the south."""
    curve = bpy.data.curves.new(name, "FONT")
    curve.body = body
    obj = sets.add(name, curve, at)
    obj.rotation_euler.x = np.pi / 2
    return obj


def vertices_of(obj):
    """[vertex, 3]: of its mesh and all that it instances, on the current frame."""
    found = [np.empty((0, 3))]
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        owner = instance.parent if instance.is_instance else instance.object
        if owner.original == obj and instance.object.type == "MESH":
            matrix = np.array(instance.matrix_world)
            points = np.array([each.co for each in instance.object.data.vertices]).reshape(-1, 3)
            found.append(points @ matrix[:3, :3].T + matrix[:3, 3])
    return np.concatenate(found)


def is_clear(world, frame, start, end):
    """Whether the director finds a line of sight on a frame of the scene."""
    rows, ends = np.array([frame - world.frames.start]), np.array([[start], [end]], float)
    return bool(OcclusionQuery(world).line_of_sight(rows, *ends)[0])


def clearance(world, frame, point):
    rows = np.array([frame - world.frames.start])
    return float(OcclusionQuery(world).clearance(rows, np.array([point], float), 5.0)[0])
