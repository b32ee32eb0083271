"""The BVH reader against Blender's importer, on files that stray from the usual form."""

import bpy
import numpy as np
import pytest

from autodirector.animation.rig.humanoid import mapped_bones
from autodirector.blender.files.open_save import open_scene
from autodirector.core.errors import UserError
from autodirector.formats.bvh import read_bvh

PLACE, TURN = "Xposition Yposition Zposition", "Zrotation Xrotation Yrotation"
SCALE = "Xscale Yscale Zscale"
FRAMES = 6


def bvh(root=f"{PLACE} {TURN}", joint=TURN, names=("Thigh", "Shin"), stated=FRAMES, extra=""):
    def block(kind, name, channels):
        count = len(channels.split())
        return f"{kind} {name}\n{{\nOFFSET 0.2 -1 0.3\nCHANNELS {count} {channels}\n"

    width = len(f"{root} {joint} {joint}".split())
    table = np.random.default_rng(1).uniform(-60, 60, (FRAMES, width))
    return (
        f"HIERARCHY\n{block('ROOT', 'Hips', root)}"
        + "".join(block("JOINT", name, joint) for name in names)
        + "End Site\n{\nOFFSET 0 -1 0\n}\n}\n}\n}\n"
        + f"MOTION\nFrames: {stated}\nFrame Time: 0.0416667\n"
        + "".join(" ".join(f"{x:.3f}" for x in row) + f"{extra}\n" for row in table)
    )


FORMS = {
    "an extra column": bvh(extra=" 7"),
    "an extra column of text": bvh(extra=" #take1"),
    "scale channels last": bvh(f"{PLACE} {TURN} {SCALE}", f"{TURN} {SCALE}"),
    "scale channels first": bvh(f"{SCALE} {PLACE} {TURN}", f"{SCALE} {TURN}"),
    "too few frames stated": bvh(stated=2),
    "no frames stated": bvh(stated=0),
    "too many frames stated": bvh(stated=9_999_999),
    "mixed channels": bvh("Yrotation Zposition Xrotation Xposition Zrotation Yposition"),
    "positions on joints": bvh(joint=f"{PLACE} Xrotation Yrotation Zrotation"),
    "one position channel": bvh(f"Yposition {TURN}"),
    "a wrong channel count": bvh().replace("CHANNELS 3", "CHANNELS 6"),
    "spaces in names": bvh(names=("Left  Up Leg", "End of Joint")),
    "the same name twice": bvh(names=("Hips", "Hips")),
    "lower case": bvh().lower(),
    "blank lines and tabs": bvh().replace("\n", " \r\n\r\n").replace(" ", "\t"),
    "carriage returns": bvh().replace("\n", "\r"),
    "a named end site": bvh().replace("End Site", "End Site Toe"),
}


@pytest.mark.parametrize("form", FORMS)
def test_joints_move_as_in_blenders_import(tmp_path, form):
    (path := tmp_path / "take.bvh").write_text(FORMS[form], newline="")
    rig, recording = read_bvh(path)
    scene = open_scene(path)
    (armature,) = scene.objects
    assert rig.names == tuple(armature.pose.bones.keys())
    assert len(recording.positions) == scene.frame_end + 1 - scene.frame_start == FRAMES
    for frame, positions in enumerate(recording.positions, scene.frame_start):
        scene.frame_set(frame)
        heads = np.array([bone.head for bone in armature.pose.bones])
        assert heads[:, (0, 2, 1)] * (1, 1, -1) == pytest.approx(positions, abs=0.01)


def test_wrapped_frames_and_a_scrap_after_the_last_are_read(tmp_path):
    head, time, rows = bvh().partition("0.0416667\n")
    read = []
    for text in (bvh(), bvh() + "\x1a", head + time + rows.replace(" ", "\n")):
        (path := tmp_path / "take.bvh").write_text(text)
        read.append(read_bvh(path)[1].positions.tolist())
    assert read[0] == read[1] == read[2]


@pytest.mark.parametrize("read", [read_bvh, open_scene])
def test_a_short_line_is_refused(tmp_path, read):
    lines, scenes = bvh().splitlines(), bpy.data.scenes.keys()
    for at, cause in ((-1, "fewer frames"), (-3, "frame 4 has 2 of its 12 values")):
        (path := tmp_path / "take.bvh").write_text("\n".join(lines).replace(lines[at], "1 2"))
        with pytest.raises(UserError, match=cause):
            read(path)
    assert bpy.data.scenes.keys() == scenes


def test_a_bone_map_may_spell_a_joint_as_the_file_does(tmp_path):
    (path := tmp_path / "take.bvh").write_text(bvh(names=("Left Leg", "Left Shin")))
    bone_map = {"thigh.L": "Left Leg", "shin.L": "Left_Shin"}
    assert mapped_bones(read_bvh(path)[0], bone_map) == {"thigh.L": 1, "shin.L": 2}
