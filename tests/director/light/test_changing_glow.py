"""Emitting surfaces light the scene through time, and keyed colours are followed."""

import bpy
import numpy as np
import pytest
from changing import key_socket
from cycles_truth import read
from lit_sets import feed, image, lamp, paint, world
from mathutils import Vector
from sets import box, fresh, key, sheet, travel, walker

from autodirector.blender.read.materials.shaders import NO_MATERIAL_GREY
from autodirector.director.actors.selection import MAX_GLOWING
from autodirector.director.light.shading import Shading
from autodirector.director.live.prediction_window import extrapolate, recent_past
from autodirector.spatial.occlusion import OcclusionQuery

HEAD, WHITE, FIRST_AND_LAST = (0, 0, 1.5), (1, 1, 1), np.array((0, 23))
LEFT_AND_RIGHT = np.array([(-1.0, 0, 0), (1, 0, 0)])


def dark_stage():
    scene = fresh(1)
    travel(box("Hero", HEAD, (0.3, 0.3, 0.3)), (0, 0.01, 1.5))
    paint(bpy.data.objects["Floor"], (0, 0, 0))
    world()
    return scene


def panel():
    """One square metre, 4 m to the hero's left."""
    return sheet("Panel", (-4, -0.5, 1), (-4, 0.5, 1), (-4, 0.5, 2), (-4, -0.5, 2))


ON = 50 / (np.pi * 4**2)  # the light of that panel, at a strength of 50


def on_sides(scene, name="Hero", frames=FIRST_AND_LAST):
    """[frame, side]: the red light on an actor's left and right."""
    model, shading = read(scene)
    index = [actor.name for actor in model.actors].index(name)
    return shading.on_actor(index, frames, np.tile(LEFT_AND_RIGHT, (len(frames), 1, 1)))[..., 0]


def about(values, share=0.1):
    return pytest.approx(np.array(values), rel=share, abs=0.02)


def test_a_panel_lights_only_while_it_renders():
    scene = dark_stage()
    paint(shown := panel(), WHITE, glow=50)
    key(shown, "hide_render", {1: 1, 11: 1, 12: 0})
    assert on_sides(scene) == about([(0, 0), (ON, 0)])


@pytest.mark.parametrize("others", [0, MAX_GLOWING])  # with many, they stay in the set
@pytest.mark.parametrize("strengths", [(0, 50), (50, 0), (25, 50)])
def test_keyed_emission_is_followed(strengths, others):
    scene = dark_stage()
    socket = paint(panel(), WHITE).inputs["Emission Strength"]
    key_socket(socket, {1: strengths[0], 12: strengths[1]})
    for number in range(others):
        key(box("Tile", (number, 20, 0), (0.1,) * 3), "color", {1: 0, 24: 1})
    assert on_sides(scene) == about([(ON * each / 50, 0) for each in strengths])


@pytest.mark.parametrize("by", ["driver", "object colour", "image"])
def test_emission_is_followed_through_the_nodes(by):
    scene = dark_stage()
    shader = paint(obj := panel(), WHITE, glow=50)
    if by == "object colour":
        feed(shader.inputs["Emission Color"], "ObjectInfo", "Color")
        key(obj, "color", {1: 0, 12: 1})
    elif by == "driver":
        value = feed(shader.inputs["Emission Strength"], "Value").outputs[0]
        value.driver_add("default_value").driver.expression = "50 * (frame > 12)"
    else:
        halves = np.zeros((16, 16, 3))
        halves[:, 8:] = 2
        feed(shader.inputs["Emission Color"], "TexImage", image=image("Screen", halves))
        obj.data.uv_layers.new()
        key_socket(shader.inputs["Emission Strength"], {1: 0, 12: 50})
    assert on_sides(scene) == about([(0, 0), (ON, 0)])


@pytest.mark.parametrize("bends", [False, True])
def test_a_glowing_slab_that_passes_lights_one_side_and_then_the_other(bends):
    scene = dark_stage()
    paint(slab := box("Slab", (-4, 0, 1.5), (0.02, 1, 1)), WHITE, glow=50)
    if bends:
        slab.shape_key_add()
        for point in (moved := slab.shape_key_add()).data:
            point.co.x += 8
        key(slab.data.shape_keys, moved.path_from_id("value"), {1: 0, 12: 1})
    else:
        key(slab, "location", {1: -4, 12: 4})
    assert on_sides(scene) == about([(ON, 0), (0, ON)], 0.2)


def test_a_lantern_on_the_skin_goes_with_its_bone():
    scene = fresh(1)
    world()
    paint(bpy.data.objects["Floor"], (0, 0, 0))
    rig = walker(to=(0, -1))
    bone = next(each for each in rig.data.bones if each.name.lower() == "head")
    lantern = box("Lantern", bone.head_local + Vector((0.7, 0, 0.1)), (0.1,) * 3, rig)
    lantern.vertex_groups.new(name=bone.name).add(range(8), 1, "REPLACE")
    lantern.modifiers.new("Rig", "ARMATURE").object = rig
    paint(lantern, WHITE, glow=100)
    (first, last) = on_sides(scene, "Anna")
    assert first[1] > 0.5 and last == about(first, 0.2) and first[0] < 0.02


def test_a_turning_dome_lights_those_who_are_under_it():
    scene = dark_stage()
    bpy.data.objects.remove(bpy.data.objects["Floor"])
    paint(dome := box("Dome", HEAD, (20, 20, 20)), WHITE, glow=3)
    key(dome, "rotation_euler", {1: 0, 24: 1}, 2)
    assert on_sides(scene) == about(np.full((2, 2), 3), 0.3)


def test_an_actor_that_is_drawn_without_shading_does_not_make_a_scene_lit():
    scene = fresh(1)
    paint(travel(box("Toon", (0, 0, 1), (2, 2, 2)), (3, 0, 1)), WHITE, glow=1)
    assert read(scene)[0].lighting is None


def test_live_mode_does_not_know_that_a_panel_will_come_on():
    scene = dark_stage()
    key_socket(paint(panel(), WHITE).inputs["Emission Strength"], {11: 0, 12: 50})
    model, _ = read(scene)
    index = [actor.name for actor in model.actors].index("Hero")
    for now, expected in ((8, 0), (22, ON)):
        ahead = Shading(OcclusionQuery(extrapolate(recent_past(model, now, 0.2), 1)))
        assert ahead.on_actor(index, np.array([20]), LEFT_AND_RIGHT[None])[0, 0, 0] == about(
            expected
        )


def test_an_actors_keyed_colour_is_followed_where_it_has_that_material():
    scene = fresh(1)
    lamp("SUN", (0, 0, 9), 3)
    body = travel(box("Hero", (0, 0, 0.5), (1, 1, 1)), (3, 0, 0.5))
    box("Mast", (0, 0, 2), (0.5, 0.5, 3), body)
    key_socket(paint(body, (0.1, 0.2, 0.3)).inputs["Base Color"], {1: 0.1, 24: 0.9})
    (hero,) = read(scene)[0].actors
    reds, heights = hero.colours_at(FIRST_AND_LAST)[:, 1:, 0], hero.hull.points([0])[0, :, 2]
    assert reds[:, heights.argmin()] == about((0.1, 0.9))
    assert reds[:, heights.argmax()] == about((NO_MATERIAL_GREY,) * 2)
