"""The front, head and size of someone who is mirrored, or lying down."""

import math

import numpy as np
import pytest
import sets
from casts import cast_of, degrees_off
from cues import Fall, Stand, Talk
from mathutils import Vector
from measuring import joint


def figure():
    rig = sets.person("Anna", [Talk(2)])
    return rig, lambda: joint(rig, "Head", 0.5)


def puppet(helpful_names=True):
    root, parts = sets.puppet("Anna", helpful_names)
    sets.key(parts["UpperArm.L"], "rotation_euler", {1: 0, 48: -0.5})
    return root, lambda: parts["Head"].matrix_world.translation


def nameless_puppet():
    return puppet(helpful_names=False)


BODIES = pytest.mark.parametrize("build", [figure, puppet, nameless_puppet])


@BODIES
@pytest.mark.parametrize("on_parent", [False, True])
@pytest.mark.parametrize("scale", [(-1, 1, 1), (1, -1, 1), (1, 1, -1), (-1, -1, 1), (-1, -1, -1)])
def test_a_negative_scale_does_not_swap_front_and_back(build, on_parent, scale):
    scene = sets.fresh(2)
    body, _ = build()
    body.parent = holder = sets.add("Holder")
    holder.rotation_euler = (math.pi * (scale[2] < 0), 0, 0.7)  # on its feet again
    (holder if on_parent else body).scale = scale
    (actor,) = cast_of(scene).values()
    scene.frame_set(1)
    x, y, _ = body.matrix_world.to_3x3() @ Vector((0, -1, 0))
    assert degrees_off(actor.facing, math.degrees(math.atan2(y, x))) < 20
    assert degrees_off(actor.gaze, math.degrees(math.atan2(y, x))) < 30


def test_a_scale_that_is_keyed_to_negative_does_not_turn_anyone_round():
    scene = sets.fresh(2)
    body, _ = figure()
    body.parent = sets.add("Holder")
    sets.key(body.parent, "scale", {24: 1, 25: -1})
    (actor,) = cast_of(scene).values()
    assert degrees_off(actor.facing, -90) < 20


@BODIES
@pytest.mark.parametrize("tilt", [(-90, 0), (90, 0), (0, 90), (-35, 0)], ids=str)
def test_one_who_starts_lying_down_has_the_same_head_and_size(build, tilt):
    scene = sets.fresh(2)
    body, head = build()
    (standing,) = cast_of(scene).values()
    body.parent = bed = sets.add("Bed", at=(0, 0, 0.3))
    bed.rotation_euler = (*np.radians(tilt), 0)
    (lying,) = cast_of(scene).values()
    scene.frame_set(1)
    assert lying.traits.upright and lying.limbs
    assert lying.size == pytest.approx(standing.size, rel=0.03)
    assert lying.head.radius == pytest.approx(standing.head.radius, rel=0.1)
    assert math.dist(lying.head.centre[0], head()) < 0.07


def test_the_head_and_facing_of_one_who_falls_follow_the_body():
    scene = sets.fresh(4)
    rig = sets.person("Anna", [Stand(1), Fall()])
    (actor,) = cast_of(scene).values()
    scene.frame_set(96)
    assert math.dist(actor.head.centre[-1], joint(rig, "Head", 0.5)) < 0.07
    assert actor.size == pytest.approx(1.75, abs=0.05)
    assert degrees_off(actor.facing, -90) < 25  # toward the feet, and with no spin on the way
