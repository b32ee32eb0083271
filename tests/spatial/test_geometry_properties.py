"""The geometry, against slow and plain ways to the same answers, and against Blender's own."""

import math

import bpy
import numpy as np
import pytest
import sets
from bpy_extras.object_utils import world_to_camera_view
from casts import scene_model_of
from hypothesis import given
from hypothesis import strategies as st
from mathutils import Euler, Quaternion, Vector
from mathutils.bvhtree import BVHTree
from properties import seeded

from autodirector.blender.read.ray_caster import BVHRayCaster
from autodirector.maths import arrays, boxes, bsplines, filters, projection, spatial_hash
from autodirector.maths import quaternions as q
from autodirector.maths.raster import Lattice, nearest_on_edges, to_complex, triangle_normals
from autodirector.maths.terrain import STEP_UP_M, Terrain
from autodirector.model.geometry import TriangleMesh
from autodirector.spatial.occlusion import OcclusionQuery

draws = st.integers(0, 2**32).map(np.random.default_rng)
angles, metres = st.floats(-7, 7), st.floats(-100, 100)
turns, vectors = st.tuples(angles, angles, angles), st.tuples(metres, metres, metres).map(np.array)


@seeded(60)
@given(turns, turns, vectors, st.floats(0, 1))
def test_rotations_are_blenders(one, other, vector, share):
    a, b = (q.from_euler(np.array(each)) for each in (one, other))
    theirs = Euler(one).to_quaternion() @ Euler(other).to_quaternion()
    assert q.rotate(q.multiply(a, b), vector) == pytest.approx(theirs @ Vector(vector), abs=1e-3)
    assert abs(q.from_matrix(q.to_matrix(a)) @ a) == pytest.approx(1)
    assert q.rotate(q.inverse(a), q.rotate(a, vector)) == pytest.approx(vector, abs=1e-9)
    whole, part = (math.acos(min(abs(a @ each), 1)) for each in (b, q.slerp(a, b, share)))
    assert part == pytest.approx(share * whole, abs=1e-6)
    if arrays.length(vector) > 1e-3:
        for end in (q.rotate(a, vector), -vector):
            assert q.rotate(q.between(vector, end), vector) == pytest.approx(end, abs=1e-3)


@seeded(40)
@given(vectors, vectors, st.floats(-1e4, 1e4))
def test_vectors_and_bearings(a, b, angle):
    assert arrays.cross(a, b) == pytest.approx(np.cross(a, b))
    assert arrays.length(arrays.unit(a)) <= 1 + 1e-12
    assert 0 <= arrays.degrees_between(a, b) <= 180
    wrapped = arrays.wrap_angle(np.array(angle))
    assert abs(wrapped) <= np.pi
    assert arrays.from_bearing(wrapped) == pytest.approx(
        arrays.from_bearing(np.array(angle)), abs=1e-9
    )
    assert arrays.from_bearing(arrays.bearing(a)) * np.hypot(*a[:2]) == pytest.approx(
        arrays.flat(a), abs=1e-9
    )


@seeded(50)
@given(
    vectors,
    st.tuples(angles, st.floats(-1.55, 1.55)),
    st.tuples(st.floats(4, 600), st.floats(4, 100)),
    st.tuples(st.integers(16, 4000), st.integers(16, 4000), st.sampled_from([1, 1.5, 2])),
    draws,
)
def test_a_point_lands_where_blenders_camera_puts_it(place, aim, optics, picture, random):
    scene, (yaw, pitch) = bpy.context.scene, aim
    camera = scene.objects.get("Probe") or sets.add("Probe", bpy.data.cameras.new("Probe"))
    camera.location, camera.rotation_euler = place, (pitch + math.pi / 2, 0, yaw - math.pi / 2)
    camera.data.lens, camera.data.sensor_width = optics
    render = scene.render
    render.resolution_x, render.resolution_y, render.pixel_aspect_x = picture
    bpy.context.view_layer.update()
    axes = projection.view_axes(np.array(yaw), np.array(pitch))
    assert projection.view_axes(*projection.yaw_and_pitch(axes[2])) == pytest.approx(axes, abs=1e-9)
    half = projection.half_view(*optics, picture[0] * picture[2] / picture[1])
    points = place + np.c_[random.uniform(-1, 1, (8, 2)), np.ones(8)] @ axes * random.uniform(2, 50)
    tangents, depths = projection.project(place, axes, points)
    theirs = np.array([world_to_camera_view(scene, camera, Vector(each)) for each in points])
    assert tangents == pytest.approx((2 * theirs[:, :2] - 1) * half, abs=2e-4)
    assert depths == pytest.approx(theirs[:, 2], rel=1e-4)
    assert np.abs(projection.project(place, axes, 2 * place - points)[0]).min() > half.max()


def any_box(random):
    """Its pose and half-sizes, and itself as a mesh in the world."""
    turn = q.to_matrix(arrays.unit(random.normal(size=4))) * random.uniform(0.3, 2, 3)
    pose, halves = np.c_[turn, random.uniform(-3, 3, 3)], random.uniform(0.2, 2, 3)
    signs = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
    return pose, halves, arrays.transform(pose, signs * halves)


@seeded(30)
@given(draws)
def test_boxes_block_and_keep_their_distance_as_their_meshes_do(random):
    pose, halves, corners = any_box(random)
    tree = BVHTree.FromPolygons(corners.tolist(), sets.BOX_FACES)
    starts, ends = random.uniform(-5, 5, (2, 30, 3))
    local = boxes.to_box_space(pose, np.stack([starts, ends]))
    crosses, gaps = (
        boxes.segment_hits_box(*local, halves),
        boxes.distance_to_box(pose, halves, starts),
    )
    for row, (start, end) in enumerate(zip(starts, ends, strict=True)):
        inside = (np.abs(local[0, row]) <= halves).all()
        hit = tree.ray_cast(start, arrays.unit(end - start), arrays.length(end - start))[0]
        assert crosses[row] == (inside or hit is not None)
        assert gaps[row] == pytest.approx(0 if inside else tree.find_nearest(start)[3], abs=1e-4)


@seeded(30)
@given(draws, st.integers(1, 40), st.tuples(*[st.sampled_from([0, 0.01, 1, 50])] * 3))
def test_a_fitted_box_holds_its_points(random, count, sides):
    points = q.rotate(arrays.unit(random.normal(size=4)), random.normal(size=(count, 3)) * sides)
    pose, halves = boxes.fit_box(points)
    assert boxes.distance_to_box(pose[:3], halves, points).max() < 1e-9
    assert np.prod(2 * halves) <= np.prod(np.ptp(points, axis=0) + 1e-6)
    chosen = boxes.farthest_points(points, 5)
    assert len(np.unique(points[chosen], axis=0)) == min(5, len(np.unique(points, axis=0)))


@seeded(30)
@given(draws, st.integers(0, 60), st.integers(0, 60), st.floats(0.01, 30), st.floats(0, 1e4))
def test_near_pairs_are_all_found(random, count, others, reach, far):
    a, b = (far + random.normal(size=(n, 2)) @ (9, 9j) for n in (count, others))
    found = sorted(zip(*spatial_hash.pairs_within(a, b, reach), strict=True))
    assert found == sorted(zip(*np.nonzero(np.abs(a[:, None] - b) < reach), strict=True))


@seeded(20)
@given(draws, st.floats(0.1, 3))
def test_a_triangle_touches_the_cell_of_each_of_its_points(random, cell):
    triangles = random.uniform(-9, 9, (4, 3, 3)).round(random.integers(3))
    lattice = Lattice.over(triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1)), cell)
    touched = {pair for batch in lattice.touched(triangles) for pair in zip(*batch, strict=True)}
    points = to_complex(random.dirichlet((1, 1, 1), 50) @ triangles)
    wide = np.flatnonzero(
        triangle_normals(triangles)[:, 2]
    )  # a line along a cell's edge is in either
    assert {(n, c) for n in wide for c in lattice.cells(points[n])} <= touched
    away = np.full(4, 30 + 20j)
    assert (abs(nearest_on_edges(triangles, away) - away) <= abs(points - away[0]).min(1)).all()


@seeded(12)
@given(draws, st.integers(1, 12))
def test_the_ground_is_where_a_ray_from_above_finds_it(random, count):
    triangles = random.uniform(-9, 9, (count, 3, 3))
    triangles[..., 2] = 0.3 * triangles[..., 0] + random.uniform(-5, 5, (count, 1))
    tree = BVHTree.FromPolygons(
        triangles.reshape(-1, 3).tolist(), np.arange(3 * count).reshape(-1, 3).tolist()
    )
    points = random.uniform(-9, 9, (40, 3))
    for point, height in zip(points, Terrain(triangles).under(points), strict=True):
        start = point + STEP_UP_M * arrays.UP
        hit = tree.ray_cast(start, -arrays.UP)[0] or tree.ray_cast(start, arrays.UP)[0]
        assert height == pytest.approx(hit.z if hit else point[2], abs=1e-3)


@seeded(40)
@given(draws, st.integers(1, 60), st.floats(0, 20), st.integers(0, 9))
def test_filters_keep_what_they_promise(random, count, sigma, apart):
    values, line = random.normal(size=count), 2 + 0.5 * np.arange(count)
    assert np.abs(filters.smooth(values, sigma)).max() <= np.abs(values).max() + 1e-9
    assert filters.smooth(line, sigma, keep_slope=True) == pytest.approx(line)
    tops = filters.find_peaks(values, 0.5, apart)
    assert (np.diff(tops) > apart).all() and (values[tops] > 0.5).all()
    assert all(
        np.abs(np.array(tops) - each).min() <= apart for each in np.flatnonzero(values > 0.5)
    )
    known = random.random(count) < 0.3
    curve = bsplines.fit_multilevel(values[:, None], known, 8)[:, 0]
    assert (curve[known] == values[known]).all() and np.abs(curve).max() <= 3 * np.abs(values).max()


@seeded(15)
@given(draws)
def test_a_surface_is_hit_at_its_nearest_triangle(random):
    placed, world = [], []
    for number in range(3):
        mesh = TriangleMesh(random.normal(size=(30, 3)), np.arange(30).reshape(-1, 3))
        placed.append((str(number), mesh, np.r_[any_box(random)[0], [(0, 0, 0, 1)]]))
        world.append(arrays.transform(placed[-1][2], mesh.vertices)[mesh.triangles])
    a, b, c = np.concatenate(world).swapaxes(0, 1)
    starts, ends = random.uniform(-5, 5, (2, 20, 3))
    hits = BVHRayCaster(placed).cast(starts, ends)
    for ray, (start, end) in enumerate(zip(starts, ends, strict=True)):
        system = np.stack([b - a, c - a, np.broadcast_to(start - end, a.shape)], axis=-1)
        u, v, t = np.linalg.solve(system, (start - a)[..., None])[..., 0].T
        crossed = (u >= 0) & (v >= 0) & (u + v <= 1) & (t >= 0) & (t <= 1)
        distances = np.where(crossed, t, np.inf) * arrays.length(end - start)
        assert hits.distances[ray] == pytest.approx(distances.min(), abs=1e-3)
        if hits.blocked[ray]:
            named = 10 * hits.meshes[ray] + hits.triangles[ray]
            assert distances[named] == pytest.approx(distances.min(), abs=1e-3)


@seeded(10)
@given(draws)
def test_a_sight_line_is_clear_when_blender_finds_nothing_on_it(random):
    scene = sets.fresh(0.25)
    for number in range(6):
        box = sets.box(f"Box {number}", (4 * number - 10, 0, 2), random.uniform(0.5, 2, 3))
        box.rotation_euler = Quaternion(arrays.unit(random.normal(size=4))).to_euler()
        if number % 2:
            sets.travel(box, box.location + Vector((0, *random.uniform(1, 2, 2))))
    occlusion, frame = OcclusionQuery(scene_model_of(scene)), int(random.integers(6))
    starts, ends = random.uniform((-11, -1, 0.2), (11, 1, 4), (2, 60, 3))
    starts[:, 1], ends[:, 1] = -6, 6
    clear = occlusion.line_of_sight(np.full(60, frame), starts, ends)
    scene.frame_set(1 + frame)
    depsgraph = bpy.context.evaluated_depsgraph_get()
    rays = zip(starts, arrays.unit(ends - starts), arrays.length(ends - starts), strict=True)
    hits = [scene.ray_cast(depsgraph, start, way, distance=far)[0] for start, way, far in rays]
    assert clear.tolist() == [not hit for hit in hits]
