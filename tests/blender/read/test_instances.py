"""However a wood is instanced, it is one table of matrices, and blocks rays as in Blender."""

import bpy
import numpy as np
import pytest
import sets
from casts import assert_blocks_as_in_blender, scene_model_of
from changing import Nodes
from forests import WAYS, forest, tree

from autodirector.blender.read.instances import instances_by_kind
from autodirector.spatial import ray_query


@pytest.mark.parametrize("way", [way for way in WAYS if way != "swaying"])
def test_an_indexed_wood_blocks_as_in_blender(monkeypatch, way):
    monkeypatch.setattr(ray_query, "PLAIN_TRIANGLES", 0)
    monkeypatch.setattr(ray_query, "UNINDEXED_TRIANGLES", 0)
    monkeypatch.setattr(ray_query, "NEAR_TRIANGLES_PER_FRAME", 100)
    scene = forest(way, 60, seconds=0.25)
    world = scene_model_of(scene)
    assert len(world.opaque.placed) > 45 and len(world.opaque.placed.shapes.meshes) <= 5
    assert_blocks_as_in_blender(scene, world)


@pytest.mark.smoke
def test_each_kind_is_described_once_and_has_its_own_matrices():
    scene = forest("nodes", 60, seconds=0.25)
    hedge = sets.add("Hedge", sets.mesh("Hedge", [(x, 0, 0) for x in range(7)], []))
    nodes = Nodes(hedge)
    nodes.output(nodes.cubes_on(nodes.source, (1, 1, 1)))
    row = sets.add("Row", sets.mesh("Row", [(0, y, 0) for y in range(5)], []))
    elm, row.instance_type = tree("Elm"), "VERTS"
    for each in (elm, sets.add("Twin", elm.data, (1, 0, 0))):
        each.parent = row
    scene.frame_set(1)
    depsgraph, wanted = bpy.context.evaluated_depsgraph_get(), {}

    def describe(each):
        return (each.object.name, len(each.object.data.vertices)) if each.is_instance else None

    for each in depsgraph.object_instances:
        if kind := describe(each):
            wanted.setdefault(kind, []).append(np.array(each.matrix_world).tolist())
    kinds, walked = instances_by_kind(depsgraph, describe)
    assert len(kinds) == len(wanted) == 5 and walked == len(depsgraph.object_instances)
    assert {kind: matrices.tolist() for kind, matrices in kinds} == wanted
