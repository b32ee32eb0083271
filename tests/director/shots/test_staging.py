"""What a scene says of how it was meant to be seen: the side, the wings, and the scenery."""

import math

import bpy
import numpy as np
import pytest
import sets
from filming import on_screen
from mathutils import Vector

from autodirector import api
from autodirector.api.director_input import read_director_input
from autodirector.core.progress import finish
from autodirector.director.action.action_map import ActionMap
from autodirector.director.events.analysis import analyse_scene
from autodirector.director.events.event_tree import KEY_MOMENT_SCORE

pytestmark = pytest.mark.wheel("5.2")


def action_of(scene):
    read = finish(read_director_input(scene, None, {}, "direct"))
    return ActionMap(finish(analyse_scene(read.world, read.style, 1))[0])


def share_of(action, name, frame):
    return action.shares[frame, [actor.name for actor in action.world.actors].index(name)]


def looks(scene, frame):
    scene.frame_set(frame)
    return scene.camera.matrix_world.to_3x3() @ Vector((0, 0, -1))


def is_seen(scene, place, frame):
    scene.frame_set(frame)
    x, y, depth = on_screen(scene, Vector(place))
    return 0 < x < 1 and 0 < y < 1 and depth > 0


def hops(degrees):
    """A box that hops along a line, which is turned that far from the X axis."""
    scene, turn = sets.fresh(4), math.radians(degrees)
    along = np.array((math.cos(turn), math.sin(turn), 0))
    box = sets.box("Hopper", (0, 0, 0), (0.8,) * 3)
    sets.move(box, lambda t: tuple(along * (t - 2) + (0, 0, 0.4 + 2 * abs(math.sin(2 * t)))))
    return scene, along


@pytest.mark.parametrize("degrees", [50, 90])
def test_what_lies_in_a_plane_is_seen_square_on_and_nearly_level(degrees):
    scene, along = hops(degrees)
    api.direct(scene)
    for frame in (10, 50, 90):
        way = looks(scene, frame)
        assert abs(way.dot(along)) < 0.4 and abs(way.z) < 0.25


@pytest.mark.parametrize("x", [-1, 1])
def test_of_the_two_sides_of_that_plane_the_front_has_the_landmark_behind(x):
    scene, _ = hops(90)
    sets.box("Tower", (14 * x, 1, 3), (1.5, 1.5, 6))
    assert action_of(scene).on(np.array([48])).staging.fronts[0, 0] * x > 0.9


def test_a_wall_is_faced_squarely_even_from_near_its_end():
    scene = sets.fresh(3)
    sets.key(sets.box("Product", (0, 0, 0.5), (1, 1, 1)), "rotation_euler", {1: 0, 72: 2}, 2)
    sets.box("Wall", (6, 2.5, 2), (14, 0.1, 4))
    assert action_of(scene).on(np.array([36])).staging.fronts[0, 1] > 0.98


def test_one_that_waits_in_the_wings_is_left_out_but_a_target_is_not():
    def opening_share(comes):
        scene = sets.fresh(6)
        worker = sets.box("Worker", (0, 0, 0.5), (1, 1, 1))
        other = sets.box("Other", (8, 0, 0.7), (1.4,) * 3)
        sets.key(worker, "location", {1: -2, 70: 0} | ({} if comes else {80: 0, 110: 6.8}))
        sets.key(other, "location", {80: 8, 110: 1.3} if comes else {110: 8, 130: 10})
        action = action_of(scene)
        assert share_of(action, "Other", 115) > 0.3
        return share_of(action, "Other", 20)

    assert opening_share(comes=True) < 0.05 and opening_share(comes=False) > 0.15


def test_a_visitor_is_not_followed_into_the_sky():
    scene = sets.fresh(6)
    sets.box("Barn", (3, 3, 1.5), (3, 3, 3))
    craft = sets.box("Craft", (0, 0, 0), (2, 2, 0.6))
    sets.key(craft, "location", {1: -8, 24: 0, 110: 0, 144: 60})
    sets.key(craft, "location", {1: 5, 24: 2, 110: 2.5, 144: 40}, 2)
    api.direct(scene)
    assert is_seen(scene, (0, 0, 2), 70) and is_seen(scene, (0, 0, 2), 142)


def test_a_wheel_that_spins_in_place_is_background():
    scene = sets.fresh(4)
    sets.key(sets.box("Slider", (0, 0, 0.5), (1, 1, 1)), "location", {1: -1, 96: 1})
    bpy.ops.mesh.primitive_cylinder_add(radius=0.6, depth=0.1, location=(0, 6, 1))
    wheel = bpy.context.object
    sets.key(wheel, "rotation_euler", {1: 0, 96: 5}, 2)
    assert share_of(action_of(scene), wheel.name, 48) < 0.15


def test_trees_that_it_only_passes_count_for_less_than_the_one_post():
    def context(count):
        scene = sets.fresh(3)
        sets.key(sets.box("Cart", (0, 0, 0.5), (1, 1, 1)), "location", {1: -0.5, 72: 0.5})
        for number in range(count):
            sets.box(f"Post {number}", (0, 1.5 + 0.01 * number, 1), (0.3, 0.3, 2))
        return action_of(scene).on(np.array([10])).context_masses.max()

    assert context(6) < context(1) / 3


def test_a_short_journey_crosses_the_picture():
    scene = sets.fresh(6)
    walker = sets.travel(sets.box("Walker", (-2.5, 0, 1), (0.7, 0.7, 2)), (2.5, 0, 1))
    api.direct(scene)
    xs = []
    for frame in (1, 144):
        scene.frame_set(frame)
        xs.append(on_screen(scene, walker.matrix_world.translation).x)
    assert abs(xs[1] - xs[0]) > 0.25


def point_share(action, name, frame):
    """Against the greatest of any actor."""
    return share_of(action, name, frame) / action.shares[frame].max()


def test_the_piece_that_sets_a_heap_off_is_not_a_straggler():
    scene = sets.fresh(4)
    for number in range(9):
        x, y = 0.45 * (number // 3), 0.45 * (number % 3 - 1)
        piece = sets.box(f"Piece {number}", (x, y, 0.2), (0.4,) * 3)
        sets.key(piece, "location", {50: x, 80: 2 * x + 0.3})
        sets.key(piece, "location", {50: y, 80: 3 * y}, 1)
    sets.key(sets.box("Striker", (-6, 0, 0.2), (0.4,) * 3), "location", {10: -6, 50: -0.4})
    action = action_of(scene)
    assert len(action.members) == 1 and point_share(action, "Striker", 20) == 1


def test_of_a_shower_the_first_knock_is_the_moment_and_the_queue_is_left_out():
    scene = sets.fresh(5)
    sets.walls("Bin", sets.square(0.6), 2)
    for solid in [each for each in scene.objects if each.type == "MESH"]:
        with bpy.context.temp_override(object=solid, active_object=solid):
            bpy.ops.rigidbody.object_add(type="PASSIVE")
        solid.rigid_body.collision_shape = "MESH"
    for number in range(12):
        at = 0.05 * (number % 3), 0.05 * (number % 2), 2 + 3 * number
        piece = sets.box(f"Piece {number}", at, (0.4,) * 3)
        with bpy.context.temp_override(object=piece, active_object=piece):
            bpy.ops.rigidbody.object_add()
    action = action_of(scene)
    tree = action.tree
    knocks = [e for e in tree.events if e.kind in ("land", "collision") and not e.forecast]
    assert sum(tree.score(event) >= KEY_MOMENT_SCORE for event in knocks) > 2
    assert sum(each.event in knocks for each in tree.moments) == 1
    assert point_share(action, "Piece 11", 30) < 0.05


def test_a_small_quarry_counts_nearly_as_much_as_its_hunter():
    scene = sets.fresh(6)
    for name, lead, size in (("Hunter", 0, (4, 1.2, 1.2)), ("Quarry", 6, (0.9, 0.3, 0.3))):
        body = sets.box(name, (0, 0, 2), size)
        sets.move(body, lambda t, lead=lead: (lead + 5 * t + lead * math.sin(t) / 4, 0, 2))
    assert point_share(action_of(scene), "Quarry", 72) > 0.6


def test_a_thing_that_hangs_out_of_sight_and_is_dropped_in_is_framed_where_it_lands():
    scene = sets.fresh(4)
    sets.travel(sets.box("Cart", (-3, 2, 0.5), (1, 1, 1)), (3, 2, 0.5))
    sets.key(sets.box("Safe", (0, 0, 0), (1, 1, 1)), "location", {40: 15, 55: 0.5}, 2)
    assert action_of(scene).on(np.array([10])).points[..., 2].max() < 3


def test_many_loops_do_not_outweigh_one_traveller():
    scene = sets.fresh(6)
    sets.travel(sets.box("Ship", (-10, 0, 1), (1, 1, 1)), (10, 0, 1))
    for number in range(15):
        rock = sets.box(f"Rock {number}", (0, 0, 0), (1 + 0.25 * number, 1, 1 + number % 3))
        sets.move(rock, lambda t, n=number: (9 * n - 60, 20, 4 + math.sin((7 + n / 3) * t)))
    assert share_of(action_of(scene), "Ship", 72) > 0.75
