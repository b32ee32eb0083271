"""Lit sets for tests, and the lamps, worlds and materials that they are made of."""

import math

import bpy
import numpy as np
from mathutils import Vector
from sets import add, box, conversation, fresh, walker


def lamp(kind, at, energy, towards=None, name="Lamp", **settings):
    data = bpy.data.lights.new(name, kind)
    for setting, value in {"energy": energy, **settings}.items():
        setattr(data, setting, value)
    obj = add(name, data, at)
    if towards:
        obj.rotation_euler = (Vector(towards) - Vector(at)).to_track_quat("-Z", "Y").to_euler()
    return obj


def nodes_of(block):
    if bpy.app.version < (5, 0, 0):
        block.use_nodes = True
    return block.node_tree


def feed(socket, kind, output=0, **settings):
    """A new node, linked into a socket."""
    tree = socket.id_data
    node = tree.nodes.new(f"ShaderNode{kind}")
    for setting, value in settings.items():
        setattr(node, setting, value)
    tree.links.new(node.outputs[output], socket)
    return node


def world(colour=(0, 0, 0), strength=1.0):
    """A new world for the scene. Returns its Background node."""
    bpy.context.scene.world = bpy.data.worlds.new("World")
    background = nodes_of(bpy.context.scene.world).nodes["Background"]
    background.inputs[0].default_value, background.inputs[1].default_value = (*colour, 1), strength
    return background


def paint(obj, colour, glow=0.0):
    """Give it a matt material. Returns the Principled node."""
    material = bpy.data.materials.new(obj.name)
    shader = nodes_of(material).nodes["Principled BSDF"]
    material.diffuse_color = (*colour, 1)
    values = {"Base Color": (*colour, 1), "Emission Color": (*colour, 1), "Emission Strength": glow}
    for name, value in (values | {"Roughness": 1, "Specular IOR Level": 0}).items():
        shader.inputs[name].default_value = value
    obj.data.materials.clear()
    obj.data.materials.append(material)
    return shader


def image(name, colours):
    """A packed image of linear colours [row, column, 3], from the bottom up."""
    height, width = colours.shape[:2]
    made = bpy.data.images.new(name, width, height, float_buffer=True)
    made.pixels.foreach_set(np.dstack([colours, np.ones((height, width))]).astype("f").ravel())
    made.pack()
    return made


def room(colour=(0.55, 0.5, 0.42)):
    """8 by 6 by 3 m, with a window in its wall at -X."""
    pieces = {
        "Ceiling": ((0, 0, 3.1), (8.4, 6.4, 0.2)),
        "North wall": ((0, 3.1, 1.5), (8.4, 0.2, 3)),
        "South wall": ((0, -3.1, 1.5), (8.4, 0.2, 3)),
        "East wall": ((4.1, 0, 1.5), (0.2, 6, 3)),
        "Sill": ((-4.1, 0, 0.45), (0.2, 2, 0.9)),
        "Lintel": ((-4.1, 0, 2.75), (0.2, 2, 0.5)),
        "West wall north": ((-4.1, 2, 1.5), (0.2, 2, 3)),
        "West wall south": ((-4.1, -2, 1.5), (0.2, 2, 3)),
    }
    for name, (at, size) in pieces.items():
        paint(box(name, at, size), colour)
    paint(bpy.data.objects["Floor"], (0.2, 0.12, 0.07))


def night_interior():
    """Two people talk between a standard lamp and a pillar, with moonlight through a window."""
    scene = conversation(8)
    room((0.3, 0.28, 0.24))
    world((0.004, 0.007, 0.02))
    paint(box("Pillar", (0.1, -1.4, 1.5), (0.4, 0.4, 3)), (0.4, 0.38, 0.35))
    paint(box("Sideboard", (2.4, 2.7, 0.45), (2, 0.5, 0.9)), (0.1, 0.05, 0.03))
    paint(box("Lamp stand", (0.5, 2, 0.75), (0.05, 0.05, 1.5)), (0.03, 0.03, 0.03))
    paint(shade := box("Lamp shade", (0.5, 2, 1.7), (0.3, 0.3, 0.3)), (1, 0.7, 0.4), glow=3)
    shade.visible_shadow = False
    lamp("POINT", (0.5, 2, 1.7), 70, name="Bulb", color=(1, 0.75, 0.5), shadow_soft_size=0.05)
    lamp("SUN", (-8, 1, 3.2), 0.5, (0, 0, 0), "Moon", color=(0.55, 0.7, 1))
    return scene


def low_sun_street():
    """A walker passes posts and a brick wall, in and out of their long shadows."""
    scene = fresh(8)
    walker("Anna", (-5, 0), (5, 0))
    paint(bpy.data.objects["Floor"], (0.2, 0.19, 0.17))
    feed(world(strength=0.12).inputs[0], "TexSky", sun_disc=False, sun_elevation=math.radians(12))
    bpy.context.scene.world.node_tree.nodes["Sky Texture"].sun_rotation = math.radians(210)
    lamp("SUN", (-5, -8.66, 2.13), 4, (0, 0, 0), "Sun", color=(1, 0.75, 0.5))
    wall = box("Wall", (0, 3, 1.5), (16, 0.3, 3))
    rows, columns = np.mgrid[:64, :64]
    mortar = (rows % 8 == 0) | ((columns + rows // 8 * 8) % 16 == 0)
    bricks = image("Bricks", np.where(mortar[..., None], (0.5, 0.48, 0.42), (0.35, 0.1, 0.05)))
    feed(paint(wall, (0.35, 0.1, 0.05)).inputs["Base Color"], "TexImage", image=bricks)
    for loop, uv in zip(wall.data.loops, wall.data.uv_layers.new().data, strict=True):
        uv.uv = wall.data.vertices[loop.vertex_index].co.xz
    for number, x in enumerate(range(-6, 7, 3)):
        paint(box(f"Post {number}", (x, 1.5, 1.75), (0.14, 0.14, 3.5)), (0.04, 0.05, 0.05))
    paint(box("Kiosk", (-1, -5, 1.5), (2, 2, 3)), (0.1, 0.25, 0.15))
    return scene
