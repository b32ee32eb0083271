"""Embree finds the same hits as the tree in Blender, which stands in where it is missing."""

import sys

import bpy  # noqa: F401  (makes mathutils importable)
import numpy as np
import pytest

from autodirector.blender.read import ray_caster
from autodirector.blender.read.ray_caster import BVHRayCaster
from autodirector.core.progress import finish
from autodirector.model.geometry import TriangleMesh
from autodirector.spatial.embree_tree import embree_device

pytestmark = pytest.mark.smoke
SQUARE = TriangleMesh(
    np.array([(-1.0, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]), np.array([(0, 1, 2), (0, 2, 3)])
)


def without_the_wheel(placed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "embreex", None)
        embree_device.cache_clear()
        finish((caster := BVHRayCaster(placed)).prepare())
        assert embree_device() is None
    embree_device.cache_clear()
    return caster


@pytest.mark.parametrize("away", [0, 20_000])
def test_both_backends_find_the_same_hits(away):
    assert embree_device() is not None
    random = np.random.default_rng(1)
    placed, matrix = [], np.eye(4)
    matrix[:2, 3] = away
    for number in range(3):
        corners = random.uniform(-8, 8, (1000, 1, 3)) + random.normal(0, 0.3, (1000, 3, 3))
        mesh = TriangleMesh(corners.reshape(-1, 3), np.arange(3000).reshape(-1, 3))
        placed.append((str(number), mesh, matrix))
    starts, ends = random.uniform(-9, 9, (2, 3000, 3)) + matrix[:3, 3]
    ours, blenders = (make(placed).cast(starts, ends) for make in (BVHRayCaster, without_the_wheel))
    same = (ours.meshes == blenders.meshes) & (ours.triangles == blenders.triangles)
    assert 0.2 < ours.blocked.mean() < 0.9 and same.mean() > 0.999
    assert ours.distances[same] == pytest.approx(blenders.distances[same], abs=1e-3)
    assert (BVHRayCaster(placed).cast(starts, ends).distances == ours.distances).all()


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("make", [BVHRayCaster, without_the_wheel])
def test_both_faces_edges_and_odd_segments(make):
    segments = [
        ((0.5, 0, 2), (0.5, 0, -1), 2),
        ((0.5, 0, -3), (0.5, 0, 1), 3),
        ((0.3, 0.3, 1), (0.3, 0.3, -1), 1),  # on the shared edge
        ((0.5, 0, 0), (0.5, 0, 1), 0),  # from the surface
        ((0.5, 0, 2), (0.5, 0, 0.001), np.inf),
        ((0.5, 0, 2), (0.5, 0, 2), np.inf),
        ((np.nan, 0, 2), (0.5, 0, -1), np.inf),
        ((0.5, 0, 2), (np.inf, 0, -1), np.inf),
    ]
    starts, ends, distances = (np.array(column) for column in zip(*segments, strict=True))
    caster = make([("Square", SQUARE, np.eye(4))])
    assert caster.cast(starts, ends).distances == pytest.approx(distances)
    assert caster.cast(starts[:0], ends[:0]).distances.shape == (0,)
    assert caster.gaps(starts[:2], 2.5) == pytest.approx([2, 2.5])


def test_rays_alone_build_no_tree_in_blender(monkeypatch):
    monkeypatch.delattr(ray_caster, "BVHTree")
    caster = BVHRayCaster([("Square", SQUARE, np.eye(4))])
    assert caster.cast(np.array([(0.5, 0, 1)]), np.array([(0.5, 0, -1)])).blocked.all()
    assert caster.gaps(np.array([(9.0, 9, 9)]), 1) == 1
