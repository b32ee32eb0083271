"""Figures and game pieces, keyed pose by pose."""

import bpy
from mathutils import Quaternion, Vector

from autodirector.blender.assets.figure import add_figure

from .parts import QUARTER, cube, cylinder, glow, join, key, lathe, plane, sphere, table
from .registry import View, genre


@genre(
    leads=["Cube", "Cube.001", "Cylinder"],
    moments=[(150, "Cylinder"), (195, "Cube.001")],
    frames=300,
    view=View((7.2, -0.6, 2), (0, 0, 1.05), 42),
)
def blocky_room():
    """A blocky man walks across a room to a table, picks up a mug, drinks and puts it back."""
    body = cube((0, -2.3, 1.1), (0.5, 0.26, 0.7))
    head = cube((0, 0, 0.35), 0.42, parent=body, origin=(0, 0, -0.21))
    cube((0, 0.24, 0.18), 0.08, parent=head)
    key(body, "location", {20: -2.3, 116: 1}, 1, linear=True)
    key(head, "rotation_euler", {115: 0, 130: -0.35, 160: -0.2, 195: 0.4, 215: 0.4, 240: 0}, 0)
    limbs = {}
    for name, x, z, length, phase in (
        ("left arm", -0.35, 0.28, 0.66, 1), ("right arm", 0.35, 0.28, 0.66, -1),
        ("left leg", -0.13, -0.35, 0.75, -1), ("right leg", 0.13, -0.35, 0.75, 1),
    ):  # fmt: skip
        limbs[name] = cube((x, 0, z), (0.2, 0.22, length), parent=body, origin=(0, 0, length / 2))
        strides = {26 + 12 * n: 0.5 * phase * (-1) ** n for n in range(8)}
        key(limbs[name], "rotation_euler", {20: 0, **strides, 118: 0}, 0)
    arm, reach, drink = limbs["right arm"], (1.05, 0, 0), (2, 0, 0.75)
    poses = {130: (0, 0, 0), 150: reach, 156: reach, 190: drink, 215: drink, 245: reach, 251: reach}
    key(arm, "rotation_euler", {**poses, 270: (0, 0, 0)})
    mug = cylinder((0.35, 1.66, 0.98), (0.14, 0.14, 0.18))
    bpy.context.scene.frame_set(150)
    held = mug.constraints.new("CHILD_OF")
    held.target, held.inverse_matrix = arm, arm.matrix_world.inverted()
    key(held, "influence", {150: 0, 151: 1, 250: 1, 251: 0})
    table(0, 2, (1.4, 0.9, 0.89))
    plane(size=(5, 6.4, 1))
    cube((-2.5, 0, 1.4), (0.1, 6.4, 2.8))
    for side in (-1, 1):
        cube((0, side * 3.2, 1.4), (5, 0.1, 2.8))
    cube((-2.42, -2, 1.05), (0.08, 1, 2.1))
    cube((-2.42, 1.2, 1.7), (0.05, 1.2, 0.8))
    cube((-2.1, -0.4, 0.9), (0.6, 1.2, 1.8))
    glow(plane((0, 0, 2.78), 1.5))


@genre(leads=["Armature"], frames=200, fps=30, view=View((1.6, -4.6, 1.3), (0, 0, 1), 42))
def dance():
    """A figure dances on the spot in empty space, swaying and throwing up each arm in turn."""
    rig = add_figure(bpy.context.scene, "Armature")

    def swing(name, axis, one, other, period=40):
        """To and fro about an axis of the armature."""
        bone = rig.pose.bones[name]
        bone.rotation_mode = "QUATERNION"
        local = bone.bone.matrix_local.to_quaternion().inverted() @ Vector(axis)
        turns = {1: one, 1 + period // 2: other, 1 + period: one}
        poses = {frame: Quaternion(local, angle) for frame, angle in turns.items()}
        key(bone, "rotation_quaternion", poses, loop=True)

    swing("Hips", (0, 0, 1), -0.5, 0.5, 80)
    swing("Spine", (0, 1, 0), -0.22, 0.22)
    swing("Head", (1, 0, 0), -0.15, 0.25, 20)
    for side, sign in (("L", 1), ("R", -1)):
        swing(f"UpperArm.{side}", (0, -sign, 0), *(-0.2, 2.1)[::sign])
        swing(f"LowerArm.{side}", (0, 0, -sign), 1.1, 0.2, 20)
        swing(f"UpperLeg.{side}", (1, 0, 0), *(-0.9, 0)[::sign])
        swing(f"LowerLeg.{side}", (1, 0, 0), *(1.3, 0)[::sign])
    key(rig, "location", {1: 0, 11: 0.07, 21: 0}, 2, loop=True)


@genre(
    leads=["Bishop", "Knight.003"],
    moments=[(45, "Knight.003"), (135, "Bishop")],
    frames=240,
    fps=30,
    view=View((0.68, -0.08, 1.27), (0.07, 0.01, 0.76), 42),
)
def chess():
    """A black knight moves out, and a white bishop crosses the board and knocks it over."""
    side, top = 0.05, 0.77

    def square(file, rank, lift=0):
        return ((file - 3.5) * side, (rank - 3.5) * side, top + lift)

    plane(size=8)
    table(0, 0, (0.9, 0.9, 0.75))
    cube((0, 0, 0.759), (0.44, 0.44, 0.018), name="Board")
    join(
        *(
            cube(square(f, r, -0.001), (side, side, 0.002))
            for f in range(8)
            for r in range(f % 2, 8, 2)
        )
    )

    def piece(name, file, rank):
        tall = {"Pawn": 0.04, "Rook": 0.05, "Knight": 0.055, "Bishop": 0.065}.get(name, 0.085)
        at, crown = square(file, rank), square(file, rank, tall)
        stem = lathe(name, [(0.016, 0), (0.015, 0.007), (0.008, 0.014), (0.005, tall)], at)
        if name == "Knight":
            return join(stem, cube(crown, (0.012, 0.03, 0.016), (0.4, 0, 0)))
        return join(stem, (cylinder if name == "Rook" else sphere)(crown, 0.02))

    for home, front in ((0, 1), (7, 6)):
        for file, name in enumerate(
            ("Rook", "Knight", "Bishop", "Queen", "King", "Bishop", "Knight", "Rook")
        ):
            piece(name, file, home)
            piece("Pawn", file, front if file != 3 else (3 if home == 0 else 4))
    bishop, knight = bpy.data.objects["Bishop"], bpy.data.objects["Knight.003"]
    hop = {20: square(6, 7), 33: square(6.5, 6, 0.07), 45: square(7, 5), 132: square(7, 5)}
    key(knight, "location", {**hop, 142: square(8, 5.6, 0.02), 154: square(9.3, 6, -0.005)})
    key(knight, "rotation_euler", {132: (0, 0, 0), 154: (0, QUARTER, 0.5), 175: (0, QUARTER, 0.9)})
    key(
        bishop,
        "location",
        {
            85: square(2, 0),
            98: square(2.3, 0.3, 0.02),
            132: square(6.5, 4.5, 0.02),
            144: square(7, 5),
        },
    )
