"""Keyed materials and lights are action too."""

import bpy
import numpy as np
import pytest
import sets
from casts import cast_of, scene_model_of
from changing import is_clear, key_socket, paint

from autodirector import api

RISE = {12: 0, 36: 1}  # one full swing in a second


def by_colour(obj):
    key_socket(paint(obj)[1].inputs["Base Color"], RISE)


def by_emission(obj):
    key_socket(paint(obj)[1].inputs["Emission Strength"], {12: 0, 36: 50})


def by_nla(obj):
    by_colour(obj)
    animation = obj.active_material.node_tree.animation_data
    animation.nla_tracks.new().strips.new("Blush", 12, animation.action)
    animation.action = None


def by_driver(obj):
    driver = paint(obj)[1].inputs["Emission Strength"].driver_add("default_value").driver
    driver.expression = "min(max((frame - 12) / 24, 0), 1)"


def by_object_colour(obj):
    sets.key(obj, "color", RISE)


def lamp(at, parent=None):
    light = sets.add("Lamp", bpy.data.lights.new("Lamp", "POINT"), at, parent)
    sets.key(light.data, "energy", {12: 0, 36: 500})
    return light


def by_its_lamp(obj):
    lamp((0, 0, 2), obj)


def by_a_lamp_nearby(_):
    lamp((3.9, 0, 1))


@pytest.mark.parametrize("change", [f for name, f in dict(globals()).items() if name[:3] == "by_"])
def test_a_change_of_look_makes_an_actor(change):
    scene = sets.fresh(2)
    sets.box("Other", (-3, 0, 0.5), (1, 1, 1))
    change(sets.box("Sign", (3, 0, 0.5), (1, 1, 1)))
    expected = [float(12 < frame <= 36) for frame in range(1, 49)]
    assert cast_of(scene)["Sign"].look_changes == pytest.approx(expected, abs=1e-4)
    assert api.direct(scene).actors == api.direct(scene, live=True).actors == ("Sign",)
    sets.walker()
    assert set(cast_of(scene)) == {"Anna", "Sign"}


def test_a_far_lamp_counts_only_if_nothing_else_happens():
    scene = sets.fresh(2)
    sets.box("Statue", (3, 0, 1), (1, 1, 2))
    lamp((0, 0, 9))
    assert list(cast_of(scene)) == ["Statue"]
    sets.walker()
    assert [actor.name for actor in scene_model_of(scene).actors] == ["Anna"]


def test_a_floor_that_changes_colour_under_a_walker_stays_in_the_set():
    scene = sets.fresh(2)
    by_colour(scene.objects["Floor"])
    sets.walker()
    assert [actor.name for actor in scene_model_of(scene).actors] == ["Anna"]


@pytest.mark.parametrize("how", ["alpha", "mix", "object"])
def test_what_has_faded_out_is_not_there(how):
    scene, ghost = sets.fresh(2), sets.box("Ghost", (0, 0, 1), (1, 1, 2))
    tree, shader = paint(ghost)
    if how == "alpha":
        key_socket(shader.inputs["Alpha"], RISE)
    elif how == "object":
        info = tree.nodes.new("ShaderNodeObjectInfo")
        tree.links.new(info.outputs["Alpha"], shader.inputs["Alpha"])
        sets.key(ghost, "color", RISE, 3)
    else:
        mix, clear = (tree.nodes.new(f"ShaderNode{k}") for k in ("MixShader", "BsdfTransparent"))
        tree.links.new(mix.outputs[0], shader.outputs[0].links[0].to_socket)
        tree.links.new(clear.outputs[0], mix.inputs[1])
        tree.links.new(shader.outputs[0], mix.inputs[2])
        key_socket(mix.inputs[0], RISE)
    world = scene_model_of(scene)
    assert np.flatnonzero(world.actors[0].present).tolist() == list(range(12, 48))
    assert [is_clear(world, frame, (0, -3, 1), (0, 3, 1)) for frame in (5, 40)] == [True, False]


def test_keys_on_a_node_that_is_gone_are_passed_over():
    scene = sets.fresh(2)
    tree, _ = paint(sets.travel(sets.box("Cart", (0, 0, 1), (1, 1, 1)), (4, 0, 1)))
    sets.key(tree, 'nodes["Gone"].inputs[0].default_value', RISE)
    assert cast_of(scene)["Cart"].look_changes is None
