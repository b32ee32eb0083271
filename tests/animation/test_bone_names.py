"""The table of humanoid bone names, which retargeting and the director share."""

import pytest

from autodirector.animation.rig.bone_names import match_part


@pytest.mark.parametrize(
    ("name", "part", "side", "exact"),
    [
        ("mixamorig:LeftUpLeg", "thigh", "L", True),
        ("DEF-upper_arm.R.001", "upper_arm", "R", True),
        ("lShldrBend", "upper_arm", "L", True),
        ("RightForeArm", "forearm", "R", True),
        ("CC_Base_L_Calf", "shin", "L", True),
        ("Bip01 Pelvis", "hips", None, True),
        ("hip", "hips", None, True),
        ("hip.L", "thigh", "L", True),
        ("Robot Head", "head", None, False),
        ("Robot lower arm.L", "forearm", "L", False),
    ],
)
def test_a_name_gives_its_part_and_side(name, part, side, exact):
    match = match_part(name)
    assert (match.part, match.side, match.exact) == (part, side, exact)


@pytest.mark.parametrize("name", ["LeftHandIndex1", "HeadTop_End", "Hand", "Head.L", "042", ""])
def test_other_names_give_nothing(name):
    assert match_part(name) is None
