"""A ray says which object, triangle and material it hit, however the set is split."""

import bpy
import numpy as np
import pytest
import sets
from casts import scene_model_of

from autodirector.blender.read.ray_caster import BVHRayCaster
from autodirector.model.geometry import TriangleMesh
from autodirector.spatial import patches


def test_a_hit_names_its_object_and_material():
    scene = sets.fresh(0.25)
    sets.travel(sets.car("Car", (0, 20, 0)), (9, 20, 0))
    wall = sets.box("Wall", (0, 0, 2), (2, 2, 2)).data
    for name in ("Brick", "Glass"):
        wall.materials.append(bpy.data.materials.new(name))
    max(wall.polygons, key=lambda face: face.center.x).material_index = 1
    starts = np.array([(-5, 0.3, 2), (5, 0.3, 2), (9, 9, 2), (9, 9, 2)])
    ends = np.array([(0, 0.3, 2), (0, 0.3, 2), (9, 9, -1), (9, 9, 5)])
    hits = scene_model_of(scene).opaque.cast(starts, ends)
    assert hits.distances == pytest.approx([4, 4, 2, np.inf])
    assert [hits.object_name(ray) for ray in range(4)] == ["Wall", "Wall", "Floor", None]
    assert [hits.material_name(ray) for ray in range(4)] == ["Brick", "Glass", "", None]


@pytest.mark.parametrize("embree", [True, False])
def test_a_set_in_patches_answers_as_one_tree_does(monkeypatch, embree):
    monkeypatch.setattr(patches, "_last_patches", {})
    if not embree:
        monkeypatch.setattr(patches, "embree_device", lambda: None)
    random = np.random.default_rng(1)
    placed = []
    for number in range(12):
        corners = random.uniform(-8, 8, (2000, 1, 3)) + random.normal(0, 0.2, (2000, 3, 3))
        matrix = np.eye(4)
        matrix[:2, 3] = 10 * np.array(divmod(number, 4))
        mesh = TriangleMesh(corners.reshape(-1, 3), np.arange(6000).reshape(-1, 3))
        placed.append((f"Bush {number}", mesh, matrix))
    starts, ends = random.uniform((-10, -10, -10), (30, 40, 10), (2, 400, 3))
    ends[:50, 1:] = starts[:50, 1:]  # along an axis

    def answers():
        caster = BVHRayCaster(placed)
        owners = [caster.owner(start, end) for start, end in zip(starts, ends, strict=True)]
        return caster.cast(starts, ends), caster.gaps(starts, 0.6), owners

    hits, gaps, owners = answers()
    assert 0.2 < hits.blocked.mean() < 0.9 and 0.2 < (gaps < 0.6).mean() < 0.9
    monkeypatch.setattr(patches, "PATCH_TRIANGLES", 5000)
    monkeypatch.setattr(patches, "EMBREE_TRIANGLES", 12_000)
    in_patches = answers()
    assert in_patches[0].distances == pytest.approx(hits.distances)
    assert in_patches[0].triangles.tolist() == hits.triangles.tolist()
    assert in_patches[1] == pytest.approx(gaps)
    assert in_patches[2] == owners
