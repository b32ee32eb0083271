"""Rigid bodies and cloth, left unbaked."""

import math

import bpy
from mathutils import Vector

from .parts import (
    QUARTER,
    beam,
    configure,
    cube,
    cylinder,
    glow,
    grid,
    key,
    lathe,
    modify,
    monkey,
    plane,
    rigid,
    sphere,
)
from .registry import View, genre


def _domino_row(start, headings, height):
    """One domino for each heading. Returns the place that follows the last."""
    at = Vector(start) + Vector((0, 0, height / 2))
    for heading in headings:
        rigid(cube(at, (height * 0.14, height / 2, height), (0, 0, heading)), 1, friction=0.5)
        at += Vector((math.cos(heading), math.sin(heading), 0)) * height * 0.6
    return at


@genre(
    leads=["Cube", "Cube.020", "Cube.039"],
    moments=[(32, "Cube"), (172, "Cube.039")],
    frames=250,
    view=View((15, -6, 11), (0, 5.6, 0), 45),
)
def dominoes():
    """A ball nudges the first of forty dominoes, and they topple along an S to the last."""
    _domino_row((0, 0, 0), [QUARTER + 1.5 * math.cos(n * math.tau / 39) for n in range(40)], 1)
    rigid(plane((0, 5, 0), 40), shape="MESH", friction=1, collision_margin=0)
    ball = rigid(sphere(size=0.4), shape="SPHERE", kinematic=True)
    key(ball, "location", {15: (1.6, 0, 0.8), 40: (0, 0, 0.8), 60: (1.2, 0, 0.8)})
    monkey((-140, 90, 0), 2)


@genre(
    leads=["Ball", "Pin"],
    moments=[(85, "Pin")],
    frames=180,
    fps=30,
    view=View({8: (4, 0.4, 0.9), 100: (-15, 0.4, 0.8)}, (-18, 0, 0.1), 45),
)
def bowling():
    """A ball rolls down a lane and scatters ten pins, and some drop off the end with it."""
    rigid(cube((-9.2, 0, -0.1), (20.4, 1.06, 0.2), name="Lane"), friction=0.2)
    for side in (-1, 1):
        rigid(cube((-9.2, side * 0.65, -0.15), (20.4, 0.24, 0.16)))
        rigid(cube((-9.2, side * 0.82, -0.05), (20.4, 0.1, 0.3)))
        rigid(cube((-18.6, side * 0.82, 0.5), (1.6, 0.1, 0.8)))
    cube((-18.6, 0, 1.15), (1.6, 1.74, 0.5))
    glow(plane((-12, 0, 3), (10, 1, 1)))
    outline = [
        (0.03, -0.15),
        (0.06, -0.04),
        (0.05, 0.04),
        (0.023, 0.11),
        (0.033, 0.19),
        (0.01, 0.23),
    ]
    for row in range(4):
        for n in range(row + 1):
            pin = lathe("Pin", outline, (-18 - row * 0.26, (n - row / 2) * 0.3, 0.152))
            rigid(pin, 1.5, "CONVEX_HULL", restitution=0.6, use_margin=True, collision_margin=0.002)
    ball = rigid(sphere(size=0.22, name="Ball"), 7, "SPHERE", 22, restitution=0.6, friction=0.2)
    key(ball, "location", {15: (0.5, 0.05, 0.112), 25: (-2.4, 0.05, 0.112)}, linear=True)
    bpy.context.scene.rigidbody_world.substeps_per_frame = 20


@genre(
    leads=["Sphere", "Cube.031"],
    moments=[(73, "Sphere")],
    frames=200,
    fps=25,
    view=View((-27, 19, 9), (0, 1, 5.5), 38),
)
def wrecking_ball():
    """A crane lets go a wrecking ball, which swings through a brick wall and brings it down."""
    for row in range(8):
        for n in range(7):
            brick = cube((n * 1.5 - 4.9 + row % 2 * 0.75, -1.5, 0.4 + row * 0.8), (1.48, 0.7, 0.8))
            rigid(brick, 20, use_deactivation=True, use_start_deactivated=True)
    rigid(plane(size=120), shape="MESH", friction=0.9, collision_margin=0)
    cube((12, 3, 0.6), (6, 4.4, 1.2))
    cube((12, 3, 2.5), (4.4, 3.4, 2.6))
    beam((11, 3, 3), (0, 0, 13), 0.6)
    hook = rigid(cube((0, 0, 13), 0.7))
    swing = 1.1
    at = (0, 10 * math.sin(swing), 13 - 10 * math.cos(swing))
    ball = rigid(sphere(at, 2.6, (swing, 0, 0)), 1500, "SPHERE", 30, linear_damping=0.1)
    cylinder((0, 0, 5.5), (0.15, 0.15, 9), parent=ball)
    bpy.ops.object.empty_add(location=hook.location)
    bpy.ops.rigidbody.constraint_add(type="POINT")
    configure(bpy.context.object.rigid_body_constraint, object1=hook, object2=ball)


@genre(
    leads=["Sphere", "Cube.008", "Sphere.001", "Cylinder.005"],
    moments=[(88, "Sphere"), (145, "Sphere.001"), (213, "Cylinder.005")],
    frames=320,
    view=View(
        {20: (12, -14, 12), 90: (11, -6, 11), 150: (14, -5, 10), 225: (22, -7, 6)},
        {20: (0, -6, 6.5), 90: (1, 3, 5), 150: (7, 6, 4), 225: (21, 6, 1)},
        32,
    ),
)
def chain_reaction():
    """A marble rolls into dominoes, which send a big ball down a chute into a stack of cans."""
    rigid(sphere((0, -11.5, 8.2), 1), 3, "SPHERE", 12)
    end = _domino_row((0, 0, 4), [QUARTER * min(1, max(0, (11 - n) / 8)) for n in range(14)], 1.4)
    x, y = end.x, end.y
    rigid(cube(((x - 2) / 2, 3.5, 3.85), (x + 2.1, 11, 0.3)), friction=1)
    cube((3, 4, 1.85), (2, 2, 3.7))
    rigid(sphere((x - 0.05, y, 4.65), 1.3), 1.5, "SPHERE")
    for start, stop in (((0, -12, 7.7), (0, -2, 3.95)), ((x, y, 3.93), (x + 10, y, -0.05))):
        start, stop = Vector(start), Vector(stop)
        rigid(beam(start, stop, 1.8, 0.1))
        across = (stop - start).cross((0, 0, 1)).normalized() * 0.9
        for side in (across, -across):
            rigid(beam(start + side, stop + side, 0.1, 0.7))
    for row in range(3):
        for n in range(3 - row):
            at = (x + 13, y + (n + row / 2 - 1) * 0.85, 0.55 + row * 1.1)
            rigid(cylinder(at, (0.8, 0.8, 1.1)), 0.2, "CYLINDER")
    rigid(cube((10, 0, -0.5), (40, 32, 1)))


@genre(
    leads=["Grid"],
    moments=[(20, "Grid")],
    frames=80,
    view=View((4.5, -8, 4.5), (0, 0, 2.1), 42),
)
def cloth_drop():
    """A sheet falls on a monkey's head on a plinth and drapes itself over it."""
    sheet = grid((0, 0, 4.4), 3.6, (0.1, 0, 0.4))
    modify(sheet, "CLOTH").point_cache.frame_end = 80
    modify(sheet, "SUBSURF", levels=1, render_levels=2)
    head, plinth = monkey((0, 0, 2.05), 1.6), cylinder((0, 0, 0.65), (1.1, 1.1, 1.3))
    for obj in (head, plinth, plane(size=30)):
        modify(obj, "COLLISION")
        obj.collision.cloth_friction = 60
    glow(plane((-5, -2, 4), 4, (0, 1.1, 0.3)))
    glow(plane((5, 3, 4), 4, (0, -1.1, 0.6)))
