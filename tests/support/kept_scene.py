"""A small scene with one of most things that are read, and the means to edit and compare it."""

import os
from dataclasses import fields, is_dataclass

import bmesh
import bpy
import changing
import numpy as np
import talkers

from autodirector import api
from autodirector.blender.compat import action_curves, modifier_object_inputs, strips_of
from autodirector.blender.physics import reset_rigid_cache
from autodirector.spatial.ray_query import PatchRayCaster

FRAMES = 16


def add(name, data=None, at=(0, 0, 0), collection=None):
    obj = bpy.data.objects.new(name, data)
    (collection or bpy.context.scene.collection).objects.link(obj)
    obj.location = at
    return obj


def cube(name, at=(0, 0, 0), collection=None):
    solid, mesh = bmesh.new(), bpy.data.meshes.new(name)
    solid.loops.layers.uv.new()
    bmesh.ops.create_cube(solid, size=1, calc_uvs=True)
    solid.to_mesh(mesh)
    return add(name, mesh, at, collection)


def key(owner, name, first, last):
    for frame, value in ((FRAMES, last), (1, first)):
        if name.startswith("["):
            owner[name[2:-2]] = value
        else:
            setattr(owner, name, value)
        owner.keyframe_insert(name, frame=frame)


def curve(obj):
    return action_curves(obj.animation_data.action)[0]


def drive(obj, expression, block=None, path=""):
    driver = obj.driver_add("location", 2).driver
    if block:
        (target,) = driver.variables.new().targets
        target.id_type, target.id, target.data_path = block.id_type, block, path
    driver.expression = expression


def activate(obj, mode="OBJECT"):
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    bpy.context.view_layer.update()
    bpy.ops.object.select_all(action="DESELECT")
    obj.select_set(True)
    bpy.context.view_layer.objects.active = obj
    bpy.ops.object.mode_set(mode=mode)


def stretch(items, name="co"):
    """As a hasty script does, with no word to Blender."""
    items.foreach_get(name, values := np.empty(len(items) * len(getattr(items[0], name)), "f"))
    items.foreach_set(name, values * 1.5)


def write_image(path, colour):
    image = bpy.data.images.new("Written", 2, 2)
    image.pixels = [*colour, 1] * 4
    image.save(filepath=str(path))
    bpy.data.images.remove(image)


def write_voice(path, is_speech):
    talkers.write_wav(path, talkers.voice([(0.0, 0.9)], 1) * is_speech)


def write_library(path, height):
    far = cube("Far", (4, 4, height))
    mesh = far.data
    bpy.data.libraries.write(str(path), {far})
    bpy.data.batch_remove([far, mesh])


def link_library(path):
    with bpy.data.libraries.load(str(path), link=True) as (_, wanted):
        wanted.objects = ["Far"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])


def write_alembic(path, height):
    activate(flier := cube("Flier"))
    key(flier, "location", (0, 3, 0), (0, 3, height))
    draft = path.with_name("draft.abc")
    bpy.ops.wm.alembic_export(filepath=str(draft), selected=True, as_background_job=False)
    bpy.data.objects.remove(flier)
    os.replace(draft, path)  # noqa: PTH105


def rigid(obj):
    activate(obj)
    bpy.ops.rigidbody.object_add()
    bpy.context.scene.rigidbody_world.point_cache.frame_end = FRAMES


def cloth(obj):
    obj.modifiers.new("Cloth", "CLOTH").point_cache.frame_end = FRAMES


def bake():
    bpy.ops.ptcache.free_bake_all()
    reset_rigid_cache(bpy.context.scene)
    bpy.context.scene.frame_set(1)
    bpy.ops.ptcache.bake_all()


def bind(obj, target):
    modifier = obj.modifiers.get("Bound") or obj.modifiers.new("Bound", "SURFACE_DEFORM")
    modifier.target = target
    activate(obj)
    for _ in range(1 + modifier.is_bound):
        bpy.ops.object.surfacedeform_bind(modifier="Bound")
        bpy.context.view_layer.update()


def set_node_input(obj, value):
    ((_, owner, name),) = modifier_object_inputs(obj.modifiers["Nodes"])
    if name.startswith("["):
        owner[name[2:-2]] = value
    else:
        setattr(owner, name, value)


def _rig():
    activate(rig := add("Rig", bpy.data.armatures.new("Rig"), (-3, 0, 0)), "EDIT")
    for name, height in (("Low", 0), ("High", 1)):
        bone = rig.data.edit_bones.new(name)
        bone.head, bone.tail = (0, 0, height), (0, 0, height + 1)
    bpy.ops.object.mode_set(mode="OBJECT")
    key(rig.pose.bones["Low"], "location", (0, 0, 0), (1, 0, 0))
    skin = cube("Skin", (-3, 0, 1))
    skin.modifiers.new("Rig", "ARMATURE").object = rig
    for name, rows in (("Low", [0, 2, 4, 6]), ("High", [1, 3, 5, 7])):
        skin.vertex_groups.new(name=name).add(rows, 1, "REPLACE")


def _nodes(obj, shown):
    tree = bpy.data.node_groups.new("Copy", "GeometryNodeTree")
    tree.interface.new_socket("Object", socket_type="NodeSocketObject")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    kinds = "NodeGroupInput", "GeometryNodeObjectInfo", "GeometryNodeTransform", "NodeGroupOutput"
    start, source, move, end = map(tree.nodes.new, kinds)
    move.name = "Move"
    tree.links.new(start.outputs[0], source.inputs[0])
    tree.links.new(source.outputs["Geometry"], move.inputs[0])
    tree.links.new(move.outputs[0], end.inputs[0])
    obj.modifiers.new("Nodes", "NODES").node_group = tree
    set_node_input(obj, shown)


def build(scene):
    scene.frame_end = FRAMES
    key(mover := cube("Mover"), "location", (0, 0, 1), (3, 1, 1))
    mover.data.materials.append(paint := bpy.data.materials.new("Paint"))
    scene.world = bpy.data.worlds.new("Sky")
    if bpy.app.version < (5, 0, 0):
        paint.use_nodes = scene.world.use_nodes = True
    scene.collection.children.link(props := bpy.data.collections.new("Props"))
    cube("Wall", (0, 5, 1), props)
    _nodes(cube("Copy", (5, 5, 0)), cube("Box", (2, -3, 2)))
    (blob := cube("Blob", (-2, 3, 0))).shape_key_add()
    stretch((swell := blob.shape_key_add(name="Swell")).data)
    swell.value = 0.5
    _rig()
    add("Lamp", bpy.data.lights.new("Lamp", "SUN"))
    scene.camera = add("Own", bpy.data.cameras.new("Own"), (0, -9, 2))
    changing.text("Sign", "A")
    pipe = bpy.data.curves.new("Pipe", "CURVE")
    pipe.bevel_depth, pipe.bevel_resolution = 0.1, 0
    (line := pipe.splines.new("POLY")).points.add(2)
    line.points.foreach_set("co", [0, 0, 0, 1, 1, 0, 1, 1, 1, 1, 2, 1])
    add("Pipe", pipe, (6, 0, 0))
    cube("Bent", (7, 2, 0)).modifiers.new("Cage", "LATTICE").object = add(
        "Cage", bpy.data.lattices.new("Cage"), (7, 2, 0)
    )
    scene.frame_set(1)


def texture(owner, kind, image):
    tree = owner.node_tree
    (node := tree.nodes.new(kind)).image = image
    shader = tree.nodes.get("Principled BSDF") or tree.nodes["Background"]
    tree.links.new(node.outputs[0], shader.inputs[0])


def run(source, folder):
    """Run an edit, in which each object is known by its name in lower case."""
    scene = bpy.context.scene
    names = {obj.name.lower(): obj for obj in bpy.data.objects}
    names |= {"scene": scene, "data": bpy.data, "ops": bpy.ops, "folder": folder, "api": api}
    names |= {"paint": bpy.data.materials["Paint"], "strips": strips_of(scene)}
    names["shader"] = names["paint"].node_tree.nodes["Principled BSDF"]
    exec(source, globals() | names)


def plain(value):
    """All that hangs from a reading, in types that compare with ==."""
    if isinstance(value, np.ndarray):
        return value.shape, value.tobytes()
    if isinstance(value, PatchRayCaster):
        return plain(value.placed)
    if is_dataclass(value):
        return {each.name: plain(getattr(value, each.name)) for each in fields(value) if each.init}
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [*map(plain, value)]
    assert not isinstance(value, bpy.types.bpy_struct)
    return value
