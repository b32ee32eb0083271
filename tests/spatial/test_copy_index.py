"""Indexed copies answer as the same triangles would if each copy had its own, for less work."""

import pickle
from dataclasses import replace

import bpy  # noqa: F401  (makes mathutils importable)
import numpy as np
import pytest

from autodirector.blender.read.ray_caster import BVHRayCaster
from autodirector.core.progress import finish
from autodirector.model.geometry import ActionRange, PlacedTable, ShapeTable, TriangleMesh
from autodirector.spatial import box_tree, patches, ray_query
from autodirector.spatial.embree_tree import EmbreeTree

pytestmark = pytest.mark.smoke
ACTION = ActionRange(np.array([(-2.0, -1, 0), (2, 1, 2)]), frames=2)
TILE = TriangleMesh(
    np.array([(-1.0, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]), np.array([(0, 1, 2), (0, 2, 3)])
)


def bush(random, leaves):
    corners = random.uniform(-1, 1, (leaves, 1, 3)) + random.normal(0, 0.25, (leaves, 3, 3))
    corners += (0.5, 0, 1)
    return TriangleMesh(corners.reshape(-1, 3), np.arange(3 * leaves).reshape(-1, 3))


def scattered(random, mesh, count, reach):
    """Turned, stretched, sheared, and half of them mirrored."""
    matrices = np.tile(np.eye(4), (count, 1, 1))
    matrices[:, :3, :3] = random.normal(0, 0.6, (count, 3, 3))
    matrices[:, :2, 3] = random.uniform(-reach, reach, (count, 2))
    return ShapeTable.copies(mesh, matrices)


def prepared(placed, indexed):
    with pytest.MonkeyPatch.context() as patch:
        if indexed:
            patch.setattr(ray_query, "PLAIN_TRIANGLES", 0)
            patch.setattr(ray_query, "UNINDEXED_TRIANGLES", 0)
        finish((caster := BVHRayCaster(placed)).prepare())
    return caster


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(
    ("action", "away", "embree"),
    [(None, 0, True), (ACTION, 0, True), (ACTION, 0, False), (None, 3000, True)],
)
def test_indexed_copies_answer_as_plain_ones(monkeypatch, action, away, embree):
    monkeypatch.setattr(box_tree, "MAX_PAIRS", 300)
    if not embree:
        monkeypatch.setattr(patches, "embree_device", lambda: None)
    random, shift = np.random.default_rng(1), np.eye(4)
    shift[:2, 3] = away
    meshes = {"Oak": bush(random, 90), "Fern": bush(random, 7), "Tile": TILE}
    tables = {name: scattered(random, mesh, 201, 20).moved(shift) for name, mesh in meshes.items()}
    tables["Floor"] = ShapeTable.copies(TILE, shift @ np.diag((30.0, 30, 1, 1))[None])
    hidden, flat = tables["Oak"].matrices[:5], tables["Tile"].matrices[:20]
    hidden[:, :3, :3], flat[:, :3, 2], tables["Fern"].matrices[0, 0, 3] = 0, 0, np.nan
    placed = replace(PlacedTable.named([*tables.items()]), action=action)
    starts, ends = random.uniform((-25, -25, -1), (25, 25, 3), (2, 2000, 3))
    starts[:1000, :2] /= 8
    ends[:50, 1:], ends[50:60], ends[60] = starts[:50, 1:], starts[50:60], np.nan
    starts, ends = starts + shift[:3, 3], ends + shift[:3, 3]
    plain, indexed = prepared(placed, False), prepared(placed, True)
    wanted, found = plain.cast(starts, ends), indexed.cast(starts, ends)
    same = (found.meshes == wanted.meshes) & (found.triangles == wanted.triangles)
    assert 0.3 < wanted.blocked.mean() < 0.95 and same.mean() >= (0.995 if away else 1)
    assert found.distances[same] == pytest.approx(
        wanted.distances[same], abs=0.05 if away else 1e-3
    )
    for reach in (0.5, 1e9):
        assert indexed.gaps(starts, reach) == pytest.approx(plain.gaps(starts, reach), abs=2e-3)
    names = [[each.owner(point, point) for point in starts[-20:]] for each in (plain, indexed)]
    assert names[0] == names[1] and len(set(names[0])) > 2
    assert not len(indexed.cast(starts[:0], ends[:0]).meshes) + len(indexed.gaps(starts[:0], 1))


@pytest.fixture(scope="module")
def wood():
    """A hundred million triangles."""
    random = np.random.default_rng(2)
    trees = scattered(random, bush(random, 2000), 50_000, 500)
    action = replace(ACTION, frames=20)
    starts = random.uniform(-3, 3, (500, 3))
    ends = starts + random.normal(0, (400, 400, 1), (500, 3))
    return replace(PlacedTable.named([("Wood", trees)]), action=action), starts, ends


def test_a_wood_copies_few_triangles_and_a_ray_tries_few_trees(monkeypatch, wood):
    placed, starts, ends = wood
    added, cast, add, run = [], [], EmbreeTree.add, EmbreeTree.cast
    monkeypatch.setattr(EmbreeTree, "add", lambda s, *a: added.append(len(a[1])) or add(s, *a))
    monkeypatch.setattr(EmbreeTree, "cast", lambda s, *a: cast.append(len(a[0])) or run(s, *a))
    hits = BVHRayCaster(placed).cast(starts, ends)
    assert hits.blocked.mean() > 0.8 and hits.distances[hits.blocked].max() > 100
    assert sum(added) < 40_000 and sum(cast) < 20 * len(starts)


def test_answers_survive_pickling_and_do_not_depend_on_earlier_queries(wood):
    placed, starts, ends = wood
    caster = BVHRayCaster(placed)
    caster.cast(ends, starts), caster.gaps(ends, 2)
    hits, gaps = caster.cast(starts, ends), caster.gaps(starts, 2)
    sent = pickle.dumps(caster)
    assert len(sent) < 150 * len(placed)
    other = pickle.loads(sent)
    assert (other.gaps(starts, 2) == gaps).all()
    again = other.cast(starts, ends)
    assert (again.distances == hits.distances).all() and (again.meshes == hits.meshes).all()
