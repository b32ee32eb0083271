"""Geometry that changes is followed on every frame, and blocks the view as it then is."""

import struct

import bpy
import numpy as np
import pytest
import sets
from casts import cast_of, scene_model_of
from changing import Nodes, ball, clearance, drawing, emit, grid, is_clear, text, vertices_of
from measuring import play

from autodirector import api
from autodirector.blender.crowd.site import read_site
from autodirector.blender.read import shape_recorder
from autodirector.blender.read.objects import list_item_sources
from autodirector.core.progress import finish
from autodirector.maths.point_clouds import nearest_distances
from autodirector.model.recipe import Recipe

UP_THERE = (0, 0, 3)


def crate():
    return sets.box("Thing", UP_THERE, (1, 1, 1))


def with_wave(_):
    (obj := grid("Thing", 4, at=UP_THERE)).modifiers.new("Wave", "WAVE")
    return obj


def with_build(_):
    build = (obj := grid("Thing", 4, at=UP_THERE)).modifiers.new("Build", "BUILD")
    build.frame_start, build.frame_duration = 10, 30
    return obj


def with_explode(_):
    emit(
        obj := ball("Thing", 1, (0, 0, 30)),
        render_type="NONE",
        frame_end=2.5,
        frame_start=2.5,
        lifetime=99,
    )
    bpy.context.scene.use_gravity = False
    obj.modifiers.new("Explode", "EXPLODE")
    return obj


def with_a_moving_texture(_):
    displace = (obj := grid("Thing", 4, at=UP_THERE)).modifiers.new("Displace", "DISPLACE")
    displace.texture, displace.texture_coords = bpy.data.textures.new("Clouds", "CLOUDS"), "OBJECT"
    displace.texture_coords_object = sets.travel(sets.add("Wind"), (2, 0, 0))
    return obj


def with_a_moving_cutter(_):
    cutter = sets.travel(sets.box("Cutter", (1.6, 0, 3), (2, 2, 2)), (0.7, 0, 3))
    cutter.hide_render = True
    (obj := crate()).modifiers.new("Cut", "BOOLEAN").object = cutter
    return obj


def with_a_keyed_array(_):
    array = (obj := crate()).modifiers.new("Array", "ARRAY")
    sets.key(obj, array.path_from_id("count"), {1: 1, 48: 6})
    return obj


def with_a_modifier_keyed_for_the_render(_):
    array = (obj := crate()).modifiers.new("Array", "ARRAY")
    for flag in ("show_render", "show_viewport"):  # the second only so that the test can see it
        sets.key(obj, array.path_from_id(flag), {20: 0, 21: 1})
    return obj


def with_a_lattice(_):
    cage = sets.add("Cage", bpy.data.lattices.new("Cage"), UP_THERE)
    cage.data.points[7].co_deform = (2, 2, 2)
    (obj := crate()).modifiers.new("Lattice", "LATTICE").object = sets.travel(cage, (3, 0, 3))
    return obj


def with_cloth(_):
    cloth = (obj := grid("Thing", 2, 6, UP_THERE)).modifiers.new("Cloth", "CLOTH")
    (pins := obj.vertex_groups.new(name="Pins")).add(range(7), 1, "REPLACE")
    cloth.settings.vertex_group_mass = pins.name
    return obj


def with_an_ocean(_):
    ocean = (obj := grid("Thing", 1, at=UP_THERE)).modifiers.new("Ocean", "OCEAN")
    ocean.resolution = ocean.viewport_resolution = 4
    sets.key(obj, ocean.path_from_id("time"), {1: 1, 48: 3})
    return obj


def with_a_mesh_cache(folder):
    obj = crate()
    rest = np.array([vertex.co for vertex in obj.data.vertices])
    frames = np.array([rest * (1, 1, 1 + n / 20) + (n / 10, 0, 0) for n in range(50)], "<f4")
    header = struct.pack("<12siiffi", b"POINTCACHE2", 1, len(rest), 0, 1, len(frames))
    (path := folder / "thing.pc2").write_bytes(header + frames.tobytes())
    cache = obj.modifiers.new("Cache", "MESH_CACHE")
    cache.cache_format, cache.filepath = "PC2", str(path)
    return obj


def with_metaballs(_):
    for name, x in (("Thing", 0), ("Thing.001", 1)):
        sets.add(name, blob := bpy.data.metaballs.new(name), (x, 0, 3))
        blob.elements.new()
    sets.travel(bpy.data.objects["Thing.001"], (4, 0, 3))
    return bpy.data.objects["Thing"]


def with_a_keyed_bevel(_):
    obj = sets.road()
    obj.name, obj.data.bevel_depth = "Thing", 0.2
    sets.key(obj.data, "bevel_factor_end", {1: 0.1, 48: 1})
    return obj


def with_spreading_text(_):
    sets.key((obj := text("Thing", "WIDE")).data, "space_character", {1: 1, 48: 3})
    return obj


def with_nodes_that_move_a_mesh(_):
    nodes = Nodes(obj := crate())
    moved = {0: nodes.source, "Translation": nodes.per_second((7, 0, 0))}
    nodes.output(
        nodes.add("GeometryNodeTransform", moved | {"Rotation": nodes.per_second((0, 0, 1))})
    )
    return obj


def with_nodes_that_move_instances(_):
    nodes = Nodes(obj := crate())
    moved = {0: nodes.source, "Offset": nodes.per_second((0, 3, 0))}
    nodes.output(nodes.cubes_on(nodes.add("GeometryNodeSetPosition", moved), (0.4, 0.4, 0.4)))
    return obj


def with_nodes_that_follow_an_object(_):
    nodes = Nodes(obj := crate())
    nodes.tree.interface.new_socket("Target", socket_type="NodeSocketObject")
    target, socket = sets.travel(sets.add("Target"), (5, 0, 0)), nodes.source.node.outputs[1]
    if hasattr(nodes.modifier, "properties"):
        getattr(nodes.modifier.properties.inputs, socket.identifier).value = target
    else:
        nodes.modifier[socket.identifier] = target
    place = nodes.add("GeometryNodeObjectInfo", {0: socket}).node.outputs["Location"]
    nodes.output(nodes.add("GeometryNodeSetPosition", {0: nodes.source, "Offset": place}))
    return obj


def with_a_simulation_zone(_):
    nodes = Nodes(obj := crate())
    start, end = (nodes.tree.nodes.new(f"GeometryNodeSimulation{e}") for e in ("Input", "Output"))
    start.pair_with_output(end)
    nodes.tree.links.new(nodes.source, start.inputs["Geometry"])
    step = nodes.add(
        "GeometryNodeSetPosition", {0: start.outputs["Geometry"], "Offset": (0.1, 0, 0)}
    )
    nodes.tree.links.new(step, end.inputs["Geometry"])
    nodes.output(end.outputs["Geometry"])
    return obj


@pytest.mark.parametrize("build", [f for name, f in dict(globals()).items() if name[:5] == "with_"])
def test_the_hull_follows_the_surface(build, tmp_path):
    scene = sets.fresh(2)
    obj = build(tmp_path)
    (actor,) = cast_of(scene).values()
    assert actor.name == "Thing"
    assert np.ptp(actor.hull.points(slice(None)), axis=0).max() > 0.1
    for frame in play(scene):
        real, row = vertices_of(obj), frame - 1
        assert actor.present[row] == bool(len(real)), frame
        if len(real):
            points = actor.hull.points(np.array([row]))[0]
            assert nearest_distances(points, real).max() < 1e-3, frame
            size = np.ptp(real, axis=0).max()
            slack = 0.15 * size + actor.grain / 2 if actor.grain else 1e-3
            assert actor.low[row] == pytest.approx(real.min(axis=0), abs=slack), frame
            assert actor.high[row] == pytest.approx(real.max(axis=0), abs=slack), frame
            assert np.ptp(points, axis=0).max() > 0.8 * size, frame
    assert (actor.grain > 0) == (build is with_explode)


@pytest.mark.parametrize("build", [with_build, with_explode, with_cloth, with_an_ocean])
@pytest.mark.parametrize("live", [False, True])
def test_it_is_filmed(build, live):
    scene = sets.fresh(2)
    build(None)
    assert api.direct(scene, live=live).actors == ("Thing",)


def test_a_modifier_that_is_keyed_only_for_the_render_is_followed_and_left_as_it_was():
    scene, obj = sets.fresh(2), crate()
    array = obj.modifiers.new("Array", "ARRAY")
    array.show_viewport = False
    sets.key(obj, array.path_from_id("show_render"), {20: 0, 21: 1})
    assert cast_of(scene)["Thing"].high[[19, 20], 0] == pytest.approx([0.5, 1.5])
    assert not array.show_viewport


def test_points_that_are_not_the_same_bit_of_surface_have_speeds():
    scene = sets.fresh(2)
    with_a_keyed_bevel(None)
    speeds = cast_of(scene)["Thing"].point_speeds
    assert speeds.shape == (48, 36) and 1 < speeds[5:].max(axis=1).mean() < 12
    assert np.median(speeds) < 0.5  # only the tip is new


def test_a_simulation_zone_is_run_up_to_a_late_start():
    scene = sets.fresh(2)
    with_a_simulation_zone(None)
    whole = cast_of(scene)["Thing"].core
    scene.use_custom_simulation_range, scene.simulation_frame_start = True, 1
    scene.frame_start = 30
    assert cast_of(scene)["Thing"].core == pytest.approx(whole[29:], abs=1e-4)


def test_a_point_cloud_is_a_swarm():
    scene = sets.fresh(2)
    nodes = Nodes(ball("Bees", 1, UP_THERE))
    moved = {0: nodes.source, "Offset": nodes.per_second((2, 0, 0))}
    points = {0: nodes.add("GeometryNodeSetPosition", moved), "Radius": 0.02}
    nodes.output(nodes.add("GeometryNodeMeshToPoints", points))
    bees = cast_of(scene)["Bees"]
    assert bees.grain == pytest.approx(0.04) and bees.core[-1] == pytest.approx((4, 0, 3), abs=0.1)
    assert bees.point_speeds[1:] == pytest.approx(2, abs=0.01)


def test_drawings_are_read_frame_by_frame():
    scene = sets.fresh(2)
    pages = {
        10: [(0, 0, 0), (0, 0, 2), (1, 0, 2)],
        30: [(3, 0, 0), (3, 0, 1), (4, 0, 1), (4, 0, 0)],
    }
    drawing("Doodle", pages)
    doodle = cast_of(scene)["Doodle"]
    assert doodle.present.tolist() == [frame >= 10 for frame in range(1, 49)]
    assert doodle.high[[28, 29]] == pytest.approx(np.array([(1, 0, 2), (4, 0, 1)]), abs=0.02)
    assert doodle.flat_face.two_sided and np.abs(doodle.flat_face.normal[:, 1]).min() > 0.99


def test_a_growing_wall_blocks_only_as_far_as_it_has_grown():
    scene = sets.fresh(2)
    wall = sets.box("Wall", (0, 0, 1.5), (1, 0.2, 3))
    sets.key(wall, wall.modifiers.new("Array", "ARRAY").path_from_id("count"), {1: 1, 48: 12})
    world = scene_model_of(scene)
    across = [(8, -3, 1), (8, 3, 1)]
    assert [is_clear(world, frame, *across) for frame in (1, 24, 40, 48)] == [1, 1, 0, 0]
    assert clearance(world, 12, (8, 0.6, 2)) == pytest.approx(2)  # the floor
    assert clearance(world, 48, (8, 0.6, 2)) == pytest.approx(0.5, abs=0.02)


def test_waves_block_by_their_triangles_at_the_time():
    scene = sets.fresh(2)
    sea = grid("Sea", 20, 40, (0, 0, 1))
    wave = sea.modifiers.new("Wave", "WAVE")
    wave.use_y, wave.height, wave.width, wave.narrowness, wave.speed = False, 2, 4, 0.8, 0.1
    world, agreed, blocked = scene_model_of(scene), [], []
    for frame in play(scene, 5):
        for x in np.arange(-8.1, 8, 1.3):
            start, depsgraph = (x, -12, 2), bpy.context.evaluated_depsgraph_get()
            aim = np.array((1.0, 24, 0))
            hit = scene.ray_cast(depsgraph, start, aim, distance=24)[0]
            agreed.append(hit != is_clear(world, frame, start, start + aim))
            blocked.append(hit)
    assert np.mean(agreed) > 0.93 and 0.1 < np.mean(blocked) < 0.9


def swaying_wood(count):
    places = np.random.default_rng(1).uniform(-10, 10, (count, 3)) * (1, 1, 0) + (0, 0, 1.5)
    places[0] = (12, 0, 1.5)
    nodes = Nodes(sets.add("Wood", sets.mesh("Wood", places.tolist(), [])))
    nodes.output(
        nodes.cubes_on(nodes.source, (0.4, 0.4, 3), Rotation=nodes.per_second((0.1, 0, 0)))
    )


def test_a_swaying_wood_is_solid_scenery_when_someone_walks_in_it():
    scene = sets.fresh(2)
    swaying_wood(40)
    assert list(cast_of(scene)) == ["Wood"]
    sets.walker()
    world = scene_model_of(scene)
    assert {a.name: (a.weight, a.grain) for a in world.actors} == {"Anna": (1, 0), "Wood": (0, 0)}
    assert not is_clear(world, 40, (12, -3, 1.5), (12, 3, 1.5))
    assert is_clear(world, 40, (11.2, -3, 1.5), (11.2, 3, 1.5))


def test_a_heavy_shape_is_read_on_some_frames_and_interpolated(monkeypatch):
    scene = sets.fresh(2)
    obj, counts = with_nodes_that_move_instances(None), []
    monkeypatch.setattr(shape_recorder, "SCENE_BUDGET", 1)
    monkeypatch.setattr(shape_recorder, "MIN_FRAME_BUDGET", 300)
    read = shape_recorder.read_frame
    monkeypatch.setattr(shape_recorder, "read_frame", lambda *a: counts.append(1) or read(*a))
    actor = cast_of(scene)["Thing"]
    assert len(counts) < 10
    for frame in play(scene):
        assert actor.low[frame - 1] == pytest.approx(vertices_of(obj).min(axis=0), abs=1e-3)


def test_what_cannot_change_is_not_read_again_and_what_does_not_is_set():
    scene = sets.fresh(2)
    nodes = Nodes(scatter := grid("Scatter", 4))
    nodes.output(nodes.cubes_on(nodes.source, (0.1, 0.1, 0.1)))
    sets.travel(scatter, (3, 0, 0))
    (calm := grid("Calm", 4, at=UP_THERE)).modifiers.new("Wave", "WAVE").height = 0
    changing = [s.obj for s in list_item_sources(set(scene.objects), 48) if s.may_change]
    assert changing == [calm]
    world = scene_model_of(scene)
    assert [actor.name for actor in world.actors] == ["Scatter"]
    assert not is_clear(world, 1, (0, 0, 5), (0, 0, 2))


@pytest.mark.parametrize("held_by", ["parent", "armature", "constraint"])
def test_a_cloak_is_part_of_its_wearer(held_by):
    scene, anna = sets.fresh(2), sets.walker()
    cloak = with_cloth(None)
    cloak.location, cloak.scale = (0, 0.65, 1.4), (0.5, 0.5, 0.5)
    if held_by == "constraint":
        follow = cloak.constraints.new("COPY_LOCATION")
        follow.target, follow.subtarget, follow.use_offset = anna, "Head", True
        cloak.location.z = -0.2
    elif held_by == "parent":
        cloak.parent = anna
    else:
        cloak.vertex_groups.new(name="Head").add(range(49), 1, "REPLACE")
        cloak.modifiers.new("Skin", "ARMATURE").object = anna
        cloak.modifiers.move(1, 0)
    world = scene_model_of(scene)
    (actor,) = world.actors
    assert actor.kind == "figure" and "Thing" in actor.parts
    assert actor.size == pytest.approx(1.75, abs=0.15)
    assert "cloth 'Thing' simulation is unbaked" in world.warnings[0]
    for frame in play(scene):
        real = vertices_of(cloak)
        assert (real > actor.low[frame - 1] - 1e-3).all() and (
            real < actor.high[frame - 1] + 1e-3
        ).all()


def test_each_instance_of_a_changing_shape_is_followed():
    scene = sets.fresh(2)
    asset = sets.gather("Asset", [with_nodes_that_move_a_mesh(None)], in_scene=False)
    sets.instance("North", asset, (0, 9, 0))
    sets.instance("South", asset, (0, -9, 0))
    cast = cast_of(scene)
    assert cast["North"].core[23] == pytest.approx((7, 9, 3), abs=1e-3)
    assert cast["South"].core[23] == pytest.approx((7, -9, 3), abs=1e-3)


def test_a_crowd_takes_a_swaying_wood_as_still_and_a_node_van_as_moving():
    scene = sets.fresh(2)
    swaying_wood(5)
    with_nodes_that_move_a_mesh(None)
    emit(grid("Nozzle", 0.2, 1, (0, 0, 0.5)))
    site = finish(read_site(scene, Recipe(groups=()), set()))
    assert "Wood" in {obstacle.name for obstacle in site.obstacles}
    assert {mover.name for mover in site.movers} == {"Thing"}
    assert all(np.ptp(mover.bases[:, 0]) > 12 for mover in site.movers)
