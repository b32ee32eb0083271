"""Rigs and capture files made to order, and measures of how a clip looks on a skeleton."""

import bpy
import numpy as np
from mathutils import Matrix

from autodirector.animation.clip_editing import repeat_loop
from autodirector.animation.kinematics import sole_points, world_pose
from autodirector.animation.retarget.transfer import retarget
from autodirector.blender.assets.bake import bake_clip
from autodirector.blender.assets.character_loader import CharacterLoader
from autodirector.blender.assets.figure import add_figure
from autodirector.core.progress import finish
from autodirector.maths import quaternions
from autodirector.maths.arrays import length, runs, transform
from autodirector.model.clips import LABELS
from autodirector.procedural.figure import source_clips

MIXAMO = {
    "Hips": "Hips",
    "Spine": "Spine",
    "Chest": "Spine1",
    "Neck": "Neck",
    "Head": "Head",
    "Shoulder": "Shoulder",
    "UpperArm": "Arm",
    "LowerArm": "ForeArm",
    "Hand": "Hand",
    "UpperLeg": "UpLeg",
    "LowerLeg": "Leg",
    "Foot": "Foot",
    "Toe": "ToeBase",
}
DAZ = {
    "Hips": "hip",
    "Spine": "abdomen",
    "Chest": "chest",
    "Neck": "neck",
    "Head": "head",
    "Shoulder": "Collar",
    "UpperArm": "ShldrBend",
    "LowerArm": "ForearmBend",
    "Hand": "Hand",
    "UpperLeg": "ThighBend",
    "LowerLeg": "Shin",
    "Foot": "Foot",
    "Toe": "Toe",
}
Y_UP = np.array([(1.0, 0, 0), (0, 0, 1), (0, -1, 0)])


def mixamo(name, prefix="mixamorig:"):
    part, _, side = name.partition(".")
    return prefix + {"L": "Left", "R": "Right", "": ""}[side] + MIXAMO[part]


def daz(name):
    part, _, side = name.partition(".")
    return side.lower() + DAZ[part]


def nameless(name):
    return f"n{7 * source_clips.FIGURE_SKELETON.names.index(name) % 23}"


def figure(scene, name, rename=str):
    rig = add_figure(scene, name)
    for bone in list(rig.data.bones):
        bone.name = rename(bone.name)
    return rig


def in_centimetres(rig):
    """As Mixamo exports it: Y up and in centimetres, under an object that undoes both."""
    inner = Matrix.Rotation(-np.pi / 2, 4, "X") @ Matrix.Scale(100, 4)
    for obj in (rig, *rig.children):
        obj.data.transform(inner)
    rig.matrix_basis = inner.inverted()
    return rig


def generated(name, fps=24.0, laps=1):
    clip = next(s.clip for s in source_clips.figure_clips(fps) if s.clip.name == name)
    return clip if laps == 1 else repeat_loop(clip, laps)


def animate(scene, rig, clip="walk", name=None):
    """Give a humanoid rig an action of one of the generated clips."""
    fps = scene.render.fps / scene.render.fps_base
    with CharacterLoader(scene) as loader:
        character = loader.character(rig)
        source = next(s for s in source_clips.figure_clips(fps) if s.clip.name == clip)
        action = bake_clip(character, rig, retarget(source, character.skeleton, fps), 1)
    action.name = name or clip
    return action


def write_bvh(
    path,
    clip,
    rename=mixamo,
    axes=Y_UP,
    scale=100.0,
    spoil=None,
    skeleton=source_clips.FIGURE_SKELETON,
):
    """A clip of the built-in figure. `spoil` may change the table of numbers."""
    positions, turns = world_pose(skeleton, clip)
    rotations = np.concatenate([turns[:, :1], clip.rotations[:, 1:]], axis=1)
    m = axes @ quaternions.to_matrix(rotations) @ axes.T
    angles = np.degrees(
        [
            np.arctan2(m[..., 1, 0], m[..., 0, 0]),
            -np.arcsin(np.clip(m[..., 2, 0], -1, 1)),
            np.arctan2(m[..., 2, 1], m[..., 2, 2]),
        ]
    )
    lines, columns = ["HIERARCHY"], [positions[:, 0] @ axes.T * scale]

    def joint(bone):
        parent = skeleton.parents[bone]
        offset = axes @ (skeleton.rest[bone] - skeleton.rest[max(parent, 0)]) * scale
        moves = "3" if bone else "6 Xposition Yposition Zposition"
        lines.append(f"{'JOINT' if bone else 'ROOT'} {rename(skeleton.names[bone])}\n{{")
        lines.append(f"OFFSET {offset[0]} {offset[1]} {offset[2]}")
        lines.append(f"CHANNELS {moves} Zrotation Yrotation Xrotation")
        columns.append(angles[:, :, bone].T)
        for child in np.flatnonzero(np.array(skeleton.parents) == bone):
            joint(child)
        lines.append("}")

    joint(0)
    table = np.hstack(columns)
    table = spoil(table) if spoil else table
    lines += ["MOTION", f"Frames: {len(table)}", f"Frame Time: {1 / clip.fps:.7f}"]
    path.write_text("\n".join(lines + [" ".join(f"{x:.5f}" for x in row) for row in table]))
    return path


def export(scene, path, **options):
    scene.frame_end = int(max(action.frame_range[1] for action in bpy.data.actions))
    if path.suffix == ".fbx":
        bpy.ops.export_scene.fbx(filepath=str(path), bake_anim_use_nla_strips=False, **options)
    else:
        bpy.ops.export_scene.gltf(filepath=str(path), **options)
    bpy.ops.wm.read_homefile(use_empty=True)
    return bpy.context.scene


def load(loader, sources, character, fps=24.0, **options):
    clips, _ = finish(loader.clips(sources, character, fps, **options))
    return {clip.name: clip for clip in clips}


def share(clip, *labels):
    return np.isin(clip.labels, [LABELS.index(label) for label in labels]).mean()


def speed(clip):
    return length(np.diff(clip.root, axis=0)).mean() * clip.fps


def drift(skeleton, clip):
    """The furthest that a sole moves within one stance, by whichever end of it moves less."""
    steps = length(
        np.diff(sole_points(skeleton, *world_pose(skeleton, clip))[..., :2], axis=0)
    ).min(axis=2)
    return max(
        steps[run.start : run.stop - 1, leg].sum()
        for leg, down in enumerate(clip.contacts.T)
        for run in runs(down)
    )


def hover(skeleton, clip):
    heights = sole_points(skeleton, *world_pose(skeleton, clip))[..., 2].min(axis=2)
    return np.abs(heights[clip.contacts]).max(initial=0)


def walks_well(skeleton, clip):
    assert share(clip, "walk", "turn") > 0.9
    assert drift(skeleton, clip) < 0.03
    assert hover(skeleton, clip) < 0.015
    assert clip.contacts.any(axis=1).mean() > 0.75
    positions, _ = world_pose(skeleton, clip)
    z = {role: positions[:, bone, 2] for role, bone in skeleton.roles.items()}
    assert (z["head"] > z["hips"]).all()
    for side in "LR":  # not a T-pose
        assert (z[f"hand.{side}"] < z[f"upper_arm.{side}"] - 0.08 * skeleton.height).all()
    return True


def baked_error(scene, character, rig, clip, first=1, scale=1.0, units=1.0):
    """How far Blender's joints are from the clip's, in metres."""
    wanted, _ = world_pose(character.skeleton, clip)
    wanted = clip.root[:, None] + scale * (wanted - clip.root[:, None])
    worst = 0.0
    for frame in range(0, len(clip), 7):
        scene.frame_set(first + frame)
        posed = rig.evaluated_get(bpy.context.evaluated_depsgraph_get())
        heads = np.array([posed.pose.bones[name].head for name in character.skeleton.names])
        got = transform(np.array(posed.matrix_world), heads) / units
        worst = max(worst, length(got - wanted[frame]).max())
    return worst


def lowest_vertex(meshes):
    graph = bpy.context.evaluated_depsgraph_get()
    return min(
        transform(np.array(each.matrix_world), np.array([v.co for v in each.data.vertices]))[
            :, 2
        ].min()
        for each in (mesh.evaluated_get(graph) for mesh in meshes)
    )


def duplicate(scene, character):
    rig = character.rig.copy()
    scene.collection.objects.link(rig)
    for mesh in character.meshes:
        copy = mesh.copy()
        scene.collection.objects.link(copy)
        copy.parent = rig
        for modifier in copy.modifiers:
            if modifier.type == "ARMATURE":
                modifier.object = rig
    return rig


def census():
    kinds = (p.identifier for p in bpy.data.bl_rna.properties if p.type == "COLLECTION")
    return {kind: sorted(block.name for block in getattr(bpy.data, kind)) for kind in kinds}
