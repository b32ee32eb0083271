"""What blocks the view is what blocks it in the render."""

import math

import bpy
import pytest
import sets
from casts import assert_blocks_as_in_blender, scene_model_of
from cues import Talk

from autodirector import api


def test_instanced_walls_block():
    scene = sets.fresh(3)
    sets.walker()
    kit = sets.gather("Kit", [sets.box("Wall", (20, 0, 1), (3, 0.2, 2))], in_scene=False)
    kit.instance_offset = (20, 0, 0)
    sets.instance("Near", kit, (-4, 5, 0)).rotation_euler.z = 0.7
    wing = sets.gather("Wing", [sets.instance("Inner", kit, (1, 0, 0))], in_scene=False)
    sets.instance("Far", wing, (3, 8, 0)).scale = (1.5, 1, 0.8)
    world = scene_model_of(scene)
    assert [actor.name for actor in world.actors] == ["Anna"]
    assert_blocks_as_in_blender(scene, world)


def scatter_with_nodes(ground, trunk):
    tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    names = ("NodeGroupInput", "GeometryNodeObjectInfo", "GeometryNodeInstanceOnPoints")
    start, info, scatter, end = (tree.nodes.new(name) for name in (*names, "NodeGroupOutput"))
    info.inputs["Object"].default_value = trunk
    tree.links.new(start.outputs[0], scatter.inputs["Points"])
    tree.links.new(info.outputs["Geometry"], scatter.inputs["Instance"])
    tree.links.new(scatter.outputs[0], end.inputs[0])
    ground.modifiers.new("Scatter", "NODES").node_group = tree
    trunk.hide_render = trunk.hide_viewport = True


def scatter_with_particles(ground, trunk):
    settings = ground.modifiers.new("Scatter", "PARTICLE_SYSTEM").particle_system.settings
    settings.type, settings.count, settings.particle_size = "HAIR", 12, 0.25
    settings.render_type, settings.instance_object = "OBJECT", trunk


def scatter_on_vertices(ground, trunk):
    ground.instance_type, trunk.parent, trunk.location = "VERTS", ground, (0, 0, 0)


@pytest.mark.parametrize("how", [scatter_with_nodes, scatter_with_particles, scatter_on_vertices])
def test_scattered_instances_block(how):
    scene = sets.fresh(3)
    sets.walker()
    ground = sets.sheet("Wood", (-5, 5, 0), (5, 5, 0), (5, 10, 0), (-5, 10, 0))
    how(ground, sets.box("Trunk", (30, 30, 0), (1.5, 1.5, 4)))
    world = scene_model_of(scene)
    assert [actor.name for actor in world.actors] == ["Anna"]
    assert_blocks_as_in_blender(scene, world)


def test_text_and_curves_block():
    scene = sets.fresh(3)
    sets.walker()
    sign = sets.add("Sign", bpy.data.curves.new("Sign", "FONT"), (-6, 6, 0))
    sign.data.size, sign.rotation_euler.x = 4, math.pi / 2
    pipe = sets.road()
    pipe.location, pipe.data.bevel_depth = (2, 4, 1), 0.4
    assert_blocks_as_in_blender(scene, scene_model_of(scene))


@pytest.mark.parametrize("stands_at_first", [True, False])
def test_a_wall_blocks_only_while_it_renders(stands_at_first):
    scene = sets.fresh(4)
    sets.person("Anna", [Talk(4)])
    wall = sets.walls("Wall", sets.square(0.4), 2.1, roof=True)
    sets.key(wall, "hide_render", {48: not stands_at_first, 49: stands_at_first})
    film = api.direct(scene)
    assert film.actors == ("Anna",)
    assert film.warnings
    for warning in film.warnings:
        first, last = map(int, warning.split(":")[0].removeprefix("Frames ").split("-"))
        assert last <= 48 if stands_at_first else first > 48
