"""What rays find on the surfaces that they hit, and the sample of those that glow."""

from dataclasses import replace

import numpy as np
import pytest

from autodirector.model.geometry import PLAIN_GREY, RayHits, TriangleMesh
from autodirector.spatial.surfaces import SurfaceTable

SQUARE = TriangleMesh(
    np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], np.float32),
    np.array([(0, 1, 2), (0, 2, 3)]),
)


def test_hits_have_their_triangles_colours_and_outward_normals():
    painted = replace(SQUARE, colours=np.eye(3)[:2], glow=np.array([(0, 0, 5.0)]))
    sloped = np.eye(4)
    sloped[2, 0] = 1
    scales = np.diag((-2.0, 1, 1, 1)), np.diag((1.0, 1, -1, 1))
    placed = [("A", SQUARE, sloped), *(("B", painted, each) for each in scales)]
    hits = RayHits(np.ones(4), np.array([0, 1, 2, -1]), np.array([1, 1, 0, -1]), placed)
    found = SurfaceTable(placed).at(hits)
    assert found.colours.tolist() == [[PLAIN_GREY] * 3, [0, 1, 0], [1, 0, 0], [0, 0, 0]]
    assert found.glow[:, 2].tolist() == [0, 5, 5, 0]
    normals = [(-(0.5**0.5), 0, 0.5**0.5), (0, 0, 1), (0, 0, -1), (0, 0, 0)]
    assert found.normals == pytest.approx(np.array(normals))


@pytest.mark.parametrize("copies", [1, 500])
def test_emitters_give_off_all_the_light(copies):
    panel = replace(SQUARE, glow=np.array([(3.0, 0, 0), (0, 0, 0)]))
    bulb = replace(SQUARE, glow=np.array([(0, 100.0, 0)]))
    placed = [("Panel", panel, np.diag((40.0, 20, 1, 1))), ("Wall", SQUARE, np.eye(4))]
    placed += [("Bulb", bulb, np.diag((0.1, 0.1, 1, 1)))] * copies
    found = SurfaceTable(placed).emitters()
    assert len(found.areas) == 64
    assert found.areas @ found.radiance == pytest.approx([1200, copies, 0], rel=0.05)
    x, y, _ = found.positions[found.radiance[:, 0] > 0].T
    assert (x / 40 >= y / 20).all()


def test_an_empty_set_has_no_surfaces():
    table, misses = SurfaceTable([]), np.full(2, -1)
    assert not table.at(RayHits(np.full(2, np.inf), misses, misses, [])).normals.any()
    assert not len(table.emitters().areas)
