"""Motion graphics and studies: things on show, with little or no world round them."""

import math
import random
from itertools import pairwise

import bpy

from .parts import (
    ALONG_X,
    QUARTER,
    configure,
    cube,
    cylinder,
    empty,
    from_faces,
    glow,
    key,
    modify,
    plane,
    ring,
    rock,
    sphere,
    spin,
    text,
)
from .registry import View, genre


@genre(
    leads=["Earth", "Jupiter", "Saturn"],
    frames=750,
    fps=30,
    view=View((0, -88, 42), (0, -5, 0), 42),
)
def solar_system():
    """Six planets circle the sun, and a moon circles the Earth, under a dome of stars."""
    spin(glow(sphere(size=10, name="Sun"), (1, 0.6, 0.1)), 2, 600)
    for n, (name, orbit, size, year) in enumerate((
        ("Mercury", 7.5, 1, 90), ("Venus", 10.5, 1.8, 150), ("Earth", 14.5, 2, 250),
        ("Mars", 19, 1.4, 375), ("Jupiter", 24, 4.6, 750), ("Saturn", 32, 3.8, 1100),
    )):  # fmt: skip
        at = (orbit * math.cos(n * 2.4), orbit * math.sin(n * 2.4), 0)
        spin(sphere(at, size, name=name, parent=spin(empty(), 2, year)), 2, 60)
    sphere((1.9, 0, 0), 0.55, name="Moon", parent=bpy.data.objects["Earth"])
    ring(size=(7, 7, 1), turn=(0.3, 0, 0), parent=bpy.data.objects["Saturn"])
    glow(sphere(size=600, name="Stars"), (0.01, 0.01, 0.04), 1).data.flip_normals()


@genre(
    leads=["Body", "Lid", "Driver"],
    moments=[(330, "Lid"), (520, "Lid")],
    frames=600,
    fps=60,
    picture=(1080, 1080),
    view=View((0.12, 0.62, 0.3), (0, 0, 0.15), 58),
)
def product():
    """A speaker turns on a stand before a studio backdrop, comes apart in layers and closes."""
    bend = [
        (-0.3 - 0.3 * math.sin(a), 0.3 - 0.3 * math.cos(a))
        for a in (n * QUARTER / 8 for n in range(9))
    ]
    outline = [(0.9, 0), *bend, (-0.6, 1.1)]
    faces = [(n, n + 2, n + 3, n + 1) for n in range(0, 2 * len(outline) - 2, 2)]
    from_faces("Plane", [(x, y, z) for y, z in outline for x in (-1.1, 1.1)], faces)
    stand = cylinder((0, 0, 0.008), (0.2, 0.2, 0.016))
    key(stand, "rotation_euler", {1: 0, 600: math.tau}, 2, linear=True)
    parts = {}
    for name, shape, z, size, rise in (
        ("Base", cylinder, 0.014, (0.094, 0.094, 0.012), 0),
        ("Board", cube, 0.026, (0.06, 0.06, 0.004), 0.022),
        ("Body", cylinder, 0.06, (0.09, 0.09, 0.08), 0.055),
        ("Driver", sphere, 0.085, (0.07, 0.07, 0.025), 0.11),
        ("Lid", cylinder, 0.106, (0.094, 0.094, 0.012), 0.135),
    ):
        parts[name] = shape((0, 0, z), size, name=name, parent=stand)
        key(parts[name], "location", {220: z, 330: z + rise, 440: z + rise, 520: z}, 2)
        modify(parts[name], "BEVEL", width=0.002, segments=2)
    cylinder((0.046, 0, 0), (0.03, 0.03, 0.016), ALONG_X, parent=parts["Body"])
    for side in (-1, 1):
        glow(plane((side * 0.55, 0.25, 0.4), 0.45, (0, side * 1.1, side * 0.4)))


@genre(
    leads=["Text", "Text.004", "Text.005"],
    moments=[(74, "Text.004"), (105, "Text.005")],
    frames=180,
    fps=30,
    view=View((0, -0.1, 8.5), (0, -0.099999, 0)),
)
def logo():
    """Five letters tumble in to spell NOVUS, a line is drawn under them, and a caption appears."""
    chance = random.Random(4)
    for n, letter in enumerate("NOVUS"):
        home, away = (n * 0.76 - 1.52, 0, 0), (7 * math.cos(n * 2.5), 5 * math.sin(n * 2.5), 2)
        obj, start, end = text(letter, home), 4 + n * 8, 42 + n * 8
        key(obj, "location", {start: away, end: home})
        key(obj, "rotation_euler", {start: [chance.uniform(-4, 4) for _ in "xyz"], end: (0, 0, 0)})
    key(text("game studio", (0, -0.7, 0)), "scale", {90: 0, 105: 0.55, 110: 0.5})
    line = cube((-1.85, -0.2, 0), (3.7, 0.05, 0.05), origin=(-1.85, 0, 0))
    key(glow(line, (0.1, 0.5, 1)), "scale", {72: (0, 0, 0), 73: (0, 1, 1), 92: (1, 1, 1)})


@genre(
    leads=["Sphere"],
    moments=[(25, "Sphere"), (89, "Sphere")],
    frames=120,
    view=View((19, 6, 5.5), (0, 6, 3), 46),
)
def bouncing_ball():
    """A ball bounces down four steps, squashing and stretching, and comes to rest on the floor."""
    for n in range(4):
        cube((0, 1 + n * 2, 1.8 - n * 0.45), (3, 2, 3.6 - n * 0.9))
    plane((0, 6, 0), 26)
    ball = sphere(size=0.9, origin=(0, 0, -0.45))
    landings = [(9, 3.6), (25, 2.7), (41, 1.8), (57, 0.9), (73, 0), (89, 0), (100, 0), (106, 0)]
    heights, shapes = {n: 3.6 + 2 * (1 - ((n - 1) / 8) ** 2) for n in range(1, 9)}, {1: 1}
    for (start, high), (end, low) in pairwise(landings):
        force = ((end - start) / 16) ** 2
        for frame in range(start, end + 1):
            t = (frame - start) / (end - start)
            heights[frame] = high + (low - high) * t + 7 * force * t * (1 - t)
        for frame, tall in (
            (start - 1, 0.3),
            (start, -0.45),
            (start + 2, 0.3),
            ((start + end) // 2, 0),
        ):
            shapes[frame] = ((1 + tall * force) ** -0.5,) * 2 + (1 + tall * force,)
    key(ball, "scale", shapes)
    key(ball, "location", heights, 2, linear=True)
    key(ball, "location", {1: 0, 73: 9, 89: 10.8, 106: 11.9, 116: 12.1}, 1, linear=True)


def _node(group, kind, *inputs, **settings):
    """Inputs are (name or number, value or socket) pairs. Returns the first output."""
    node = configure(group.nodes.new(kind), **settings)
    for name, value in inputs:
        if isinstance(value, bpy.types.NodeSocket):
            group.links.new(value, node.inputs[name])
        else:
            node.inputs[name].default_value = value
    return node.outputs[0] if node.outputs else None


@genre(
    leads=["Vine", "Icosphere"],
    moments=[(175, "Icosphere")],
    frames=225,
    fps=25,
    view=View((-2.6, -1.9, 1.25), (0, 0, 0.72), 38),
)
def growing_plant():
    """A vine winds up out of a pot, putting out leaves, and a flower opens at its tip."""
    group = bpy.data.node_groups.new("Geometry Nodes", "GeometryNodeTree")
    group.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")

    def node(kind, *inputs, **settings):
        return _node(group, f"GeometryNode{kind}", *inputs, **settings)

    seconds = node("InputSceneTime")
    grown = _node(group, "ShaderNodeMapRange", (0, seconds), (1, 0.8), (2, 6))
    coil = node(
        "CurveSpiral", ("Rotations", 3), ("Start Radius", 0.04), ("End Radius", 0.14), ("Height", 1)
    )
    stem = node("TrimCurve", ("Curve", coil), ("End", grown))
    profile = node("CurvePrimitiveCircle", ("Resolution", 6), ("Radius", 0.014))
    tube = node("CurveToMesh", ("Curve", stem), ("Profile Curve", profile))
    buds = node("CurveToPoints", ("Curve", stem), ("Length", 0.11), mode="LENGTH")
    leaf = node("MeshUVSphere", ("Segments", 8), ("Rings", 6), ("Radius", 0.11))
    turn = buds.node.outputs["Rotation"]
    leaves = node(
        "InstanceOnPoints",
        ("Points", buds),
        ("Instance", leaf),
        ("Rotation", turn),
        ("Scale", (1, 0.12, 0.45)),
    )
    _node(group, "NodeGroupOutput", (0, node("JoinGeometry", (0, tube), (0, leaves))))
    modify(plane((0, 0, 0.28), name="Vine"), "NODES", node_group=group)
    flower = key(rock((0.14, 0, 1.3), 0.09), "scale", {148: 0, 175: 1.2, 185: 1})
    for angle in (n * math.tau / 6 for n in range(6)):
        sphere(size=(0.16, 0.08, 0.02), turn=(0, -0.5, angle), parent=flower, origin=(-0.1, 0, 0))
    cylinder((0, 0, 0.14), (0.34, 0.34, 0.28))
    ring((0, 0, 0.28), 0.36)
    plane(size=12)
    cube((35, 0, 1), 2)
