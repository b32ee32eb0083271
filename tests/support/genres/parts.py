"""Primitives, keys and physics. An object keeps Blender's default name unless it is given one."""

import math

import bpy
from mathutils import Matrix, Vector

from autodirector.blender.compat import action_curves

QUARTER = math.pi / 2
ALONG_X, ALONG_Y = (0, QUARTER, 0), (QUARTER, 0, 0)


def _primitive(operator, **fixed):
    def add(at=(0, 0, 0), size=1, turn=(0, 0, 0), name=None, parent=None, origin=(0, 0, 0)):
        """`size` is its whole extent, and `origin` is measured from its middle."""
        getattr(bpy.ops.mesh, f"primitive_{operator}_add")(**fixed)
        obj = bpy.context.object
        sides = size if isinstance(size, tuple) else (size,) * 3
        obj.data.transform(Matrix.LocRotScale(-Vector(origin), None, Vector(sides) / 2))
        return _settle(obj, at, turn, name, parent)

    return add


cube, plane, monkey = _primitive("cube"), _primitive("plane"), _primitive("monkey")
sphere, rock = _primitive("uv_sphere", segments=20, ring_count=12), _primitive("ico_sphere")
cylinder, cone = _primitive("cylinder", vertices=20), _primitive("cone", vertices=16)
ring = _primitive("torus", minor_radius=0.08, major_segments=32, minor_segments=6)
grid = _primitive("grid", x_subdivisions=24, y_subdivisions=24)


def _settle(obj, at, turn=(0, 0, 0), name=None, parent=None):
    obj.location, obj.rotation_euler, obj.parent = at, turn, parent
    obj.name = name or obj.name
    return obj


def empty(at=(0, 0, 0), **more):
    bpy.ops.object.empty_add()
    return _settle(bpy.context.object, at, **more)


def from_faces(name, vertices, faces, at=(0, 0, 0)):
    obj = plane(at, name=name)
    obj.data.clear_geometry()
    obj.data.from_pydata(vertices, [], faces)
    return obj


def lathe(name, profile, at, sides=12):
    """A closed solid, from (radius, height) pairs that go upward."""
    turns = [math.tau * n / sides for n in range(sides)]
    vertices = [(r * math.cos(a), r * math.sin(a), z) for r, z in profile for a in turns]
    count = len(vertices)
    edges = [(n, n - n % sides + (n + 1) % sides) for n in range(count - sides)]
    faces = [(a, b, b + sides, a + sides) for a, b in edges]
    return from_faces(name, vertices, [*faces, range(sides)[::-1], range(count)[-sides:]], at)


def beam(start, end, width, depth=None):
    start, end = Vector(start), Vector(end)
    turn = (end - start).to_track_quat("Y", "Z").to_euler()
    return cube((start + end) / 2, (width, (end - start).length, depth or width), turn)


def text(body, at):
    bpy.ops.object.text_add(location=at)
    obj = bpy.context.object
    obj.data.body, obj.data.align_x, obj.data.extrude = body, "CENTER", 0.04
    return obj


def path(points):
    bpy.ops.curve.primitive_nurbs_path_add()
    obj = bpy.context.object
    for point, place in zip(obj.data.splines[0].points, points, strict=True):
        point.co = (*place, 1)
    return obj


def join(*objects):
    bpy.ops.object.select_all(action="DESELECT")
    for obj in objects:
        obj.select_set(True)
    bpy.context.view_layer.objects.active = objects[0]
    bpy.ops.object.join()
    return objects[0]


def copy(obj, at):
    twin = obj.copy()
    bpy.context.collection.objects.link(twin)
    twin.location = at
    return twin


def tree(x, y, height):
    trunk = cylinder((x, y, height * 0.15), (height * 0.1, height * 0.1, height * 0.3))
    return join(trunk, cone((x, y, height * 0.62), (height * 0.5, height * 0.5, height * 0.76)))


def table(x, y, size):
    wide, deep, high = size
    cube((x, y, high - 0.025), (wide, deep, 0.05))
    for a, b in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        cube((x + a * wide * 0.44, y + b * deep * 0.44, high / 2 - 0.02), (0.06, 0.06, high - 0.04))


def glow(obj, colour=(1, 1, 1), strength=8, alpha=1):
    material = bpy.data.materials.new("Material")
    if bpy.app.version < (5, 0, 0):
        material.use_nodes = True
    inputs = material.node_tree.nodes["Principled BSDF"].inputs
    inputs["Emission Color"].default_value = (*colour, 1)
    inputs["Emission Strength"].default_value, inputs["Alpha"].default_value = strength, alpha
    obj.data.materials.append(material)
    return obj


def modify(obj, kind, **settings):
    return configure(obj.modifiers.new(kind.title(), kind), **settings)


def configure(struct, **settings):
    for name, value in settings.items():
        setattr(struct, name, value)
    return struct


def key(owner, name, values, index=-1, linear=False, loop=False):
    """Keys from values by frame, eased as Blender eases them unless `linear`."""
    for frame, value in values.items():
        if index < 0:
            setattr(owner, name, (value,) * 3 if name == "scale" and _is_number(value) else value)
        else:
            getattr(owner, name)[index] = value
        owner.keyframe_insert(name, index=index, frame=frame)
    for curve in action_curves(owner.id_data.animation_data.action):
        if curve.data_path == owner.path_from_id(name) and index in (-1, curve.array_index):
            for point in curve.keyframe_points if linear else ():
                point.interpolation = "LINEAR"
            if loop:
                curve.modifiers.new("CYCLES")
    return owner


def _is_number(value):
    return isinstance(value, int | float)


def spin(obj, axis, period):
    return key(obj, "rotation_euler", {1: 0, 1 + period: math.tau}, axis, linear=True, loop=True)


def rigid(obj, mass=None, shape="BOX", until=None, **settings):
    """With no mass it is fixed. It follows its keys `until` that frame, and then falls free."""
    bpy.context.view_layer.objects.active = obj
    bpy.ops.rigidbody.object_add(type="ACTIVE" if mass else "PASSIVE")
    body = configure(obj.rigid_body, mass=mass or 1, collision_shape=shape, **settings)
    if until:
        key(body, "kinematic", {1: True, until: False})
    return obj


def emit(obj, piece, frames, **settings):
    """Particles that are drawn as copies of `piece`."""
    particles = modify(obj, "PARTICLE_SYSTEM").particle_system.settings
    particles.frame_end, particles.frame_start = frames[1], frames[0]
    obj.show_instancer_for_render = False
    return configure(particles, render_type="OBJECT", instance_object=piece, **settings)
