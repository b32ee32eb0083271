"""What only the render shows is read, and the scene is left as it was."""

import bpy
import pytest
import sets
from casts import scene_model_of
from changing import Nodes, grid, is_clear, vertices_of

from autodirector.blender.read.sampling import sample_scene
from autodirector.core.progress import finish

THROUGH = (5, -3, 1), (5, 3, 1)


def two_layers():
    scene = sets.fresh(2)
    cart = sets.travel(sets.box("Cart", (0, 0, 1), (1, 1, 1)), (0, 4, 1))
    stage = sets.gather("Stage", [])
    stage.children.link(sets.gather("Walls", [sets.box("Wall", (5, 0, 1), (2, 0.2, 2))], False))
    stage.children.link(sets.gather("Spare", [sets.box("Spare", (9, 0, 1), (2, 0.2, 2))], False))
    sets.gather("Cast", [cart])
    front, back = scene.view_layers[0], scene.view_layers.new("Back")
    front.layer_collection.children["Stage"].exclude = True
    back.layer_collection.children["Cast"].exclude = True
    back.layer_collection.children["Stage"].children["Spare"].exclude = True
    return scene


@pytest.mark.parametrize("swapped", [False, True])
def test_every_view_layer_that_renders_counts(swapped):
    scene = two_layers()
    for name in ("Stage", "Cast") if swapped else ():
        for layer in scene.view_layers:
            layer.layer_collection.children[name].exclude ^= True
    scene.view_layers[0].layer_collection.children["Stage"].children["Spare"].exclude = True

    def state():
        layers = [sorted(layer.objects.keys()) for layer in scene.view_layers]
        return layers, scene.collection.objects.keys()

    scene.view_layers[0].update()
    before, world = state(), scene_model_of(scene)
    (cart,) = world.actors
    assert cart.core[-1] == pytest.approx((0, 4, 1))
    assert not is_clear(world, 1, *THROUGH) and is_clear(world, 1, (9, -3, 1), (9, 3, 1))
    assert state() == before


def test_a_view_layer_that_is_off_does_not_count():
    scene = two_layers()
    scene.view_layers["Back"].use = False
    assert is_clear(scene_model_of(scene), 1, *THROUGH)


@pytest.mark.parametrize("linked", [False, True])
def test_what_is_viewport_keeps_for_the_render_blocks(linked, tmp_path):
    scene = sets.fresh(1)
    nodes = Nodes(wood := sets.add("Wood", sets.mesh("Wood", [(5, 0, 1)], [])))
    viewport = nodes.add("GeometryNodeIsViewport")
    grows = nodes.add("FunctionNodeBooleanMath", {0: viewport}, operation="NOT")
    nodes.output(nodes.cubes_on(nodes.source, (1, 1, 2), Selection=grows))
    if linked:
        path, scene = sets.save(tmp_path / "wood.blend"), sets.fresh(1)
        with bpy.data.libraries.load(str(path), link=True) as (_, wanted):
            wanted.objects = ["Wood"]
        scene.collection.objects.link(wood := wanted.objects[0])
    sets.travel(sets.box("Cart", (0, 0, 1), (1, 1, 1)), (0, 4, 1))
    tree = wood.modifiers[0].node_group

    def state():
        links = {(link.from_node.name, link.to_node.name) for link in tree.links}
        return links, tree.nodes.keys(), tree.nodes.active, len(vertices_of(wood))

    before = state()
    assert not is_clear(scene_model_of(scene), 1, *THROUGH)
    assert state() == before and before[-1] == 0


@pytest.mark.parametrize("held_back_by", ["levels", "switch", "simplify"])
def test_relief_has_the_subdivision_of_the_render(held_back_by):
    scene, hills = sets.fresh(1), grid("Hills", 10, 1)
    smooth = hills.modifiers.new("Smooth", "SUBSURF")
    hills.modifiers.new("Relief", "DISPLACE")
    smooth.levels, smooth.render_levels = 0 if held_back_by == "levels" else 4, 4
    smooth.show_viewport = held_back_by != "switch"
    scene.render.use_simplify, scene.render.simplify_subdivision = held_back_by == "simplify", 0
    sample, _ = finish(sample_scene(scene, scene.view_layers[0]))
    (item,) = (item for item in sample.items if item.name == "Hills")
    assert (len(item.shapes[0][0].vertices), len(vertices_of(hills))) == (17 * 17, 4)
