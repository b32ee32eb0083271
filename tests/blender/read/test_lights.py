"""Which scenes count as lit, which lamps are read, and which worlds are meant to be seen."""

import bpy
import numpy as np
import pytest
from cycles_truth import read
from lit_sets import feed, lamp, paint, world
from sets import box, fresh, gather, key, travel

from autodirector.blender.read.world import read_world


def scene_with_a_mover():
    scene = fresh(1)
    travel(box("Hero", (0, 0, 1), (1, 1, 1)), (3, 0, 1))
    return scene


def lighting(scene):
    return read(scene)[0].lighting


@pytest.mark.parametrize("watts", [1000, 100], ids=["today", "from 2.7"])
def test_the_startup_scene_is_not_lit_until_its_lamp_is_touched(watts):
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    bpy.data.lights[0].energy = watts
    scene = bpy.context.scene
    travel(scene.objects["Cube"], (3, 0, 0))
    assert lighting(scene) is None
    scene.objects["Light"].location.x = 2
    assert [each.name for each in lighting(scene).lamps] == ["Light"]
    scene.render.engine = "BLENDER_WORKBENCH"
    assert lighting(scene) is None


def test_a_bright_world_or_a_glowing_surface_is_light_enough():
    scene = scene_with_a_mover()
    assert lighting(scene) is None
    world((0.5, 0.5, 0.5))
    assert lighting(scene)
    world()
    paint(box("Pilot light", (0, 3, 1), (0.05,) * 3), (1, 0, 0), glow=5)
    assert lighting(scene) is None
    paint(box("Sign", (0, 3, 2), (1, 1, 1)), (1, 0, 0), glow=5)
    assert lighting(scene)


def test_only_lamps_that_render_are_read_and_they_are_left_as_they_were():
    scene = scene_with_a_mover()
    lamp("POINT", (0, 0, 3), 10, name="Off").hide_render = True
    lamp("POINT", (0, 0, 3), 0, name="Dark")
    gather("Spare", [lamp("POINT", (0, 0, 3), 10, name="Spare")]).hide_render = True
    unseen = lamp("POINT", (1, 2, 3), 10, name="Unseen")
    unseen.hide_viewport = True
    (found,) = lighting(scene).lamps
    assert (found.name, found.changes, unseen.hide_viewport) == ("Unseen", False, True)
    assert found.poses[0, :, 3] == pytest.approx((1, 2, 3))


def test_keyed_exposure_is_followed():
    scene = scene_with_a_mover()
    lamp("SUN", (0, 0, 3), 1)
    key(scene, "view_settings.exposure", {1: 0, 24: 2})
    assert lighting(scene).gains[[0, -1]] == pytest.approx((1, 4))


def test_a_sky_is_told_from_a_void():
    scene = scene_with_a_mover()
    lamp("SUN", (0, 0, 3), 1)
    for colour, is_sky in (((0.35,) * 3, False), ((0, 0, 0.01), False), ((0.3, 0.5, 0.9), True)):
        world(colour)
        assert read(scene)[1].is_sky == is_sky
    feed(world().inputs[0], "TexSky")
    assert read(scene)[1].is_sky
    scene.render.film_transparent = True
    assert not read(scene)[1].is_sky


def test_no_node_in_a_world_is_an_error():
    scene, tried = fresh(1), 0
    colour = world().inputs[0]
    tree = colour.id_data
    for kind in (name for name in dir(bpy.types) if name.startswith("ShaderNode")):
        try:
            node = tree.nodes.new(kind)
        except RuntimeError:  # an abstract class, or one that a world cannot have
            continue
        for output in [each for each in node.outputs if each.enabled][:2]:
            tree.links.new(output, colour)
            assert np.isfinite(read_world(scene, [1])[0].light).all(), kind
            tried += 1
        tree.nodes.remove(node)
    assert tried > 80
