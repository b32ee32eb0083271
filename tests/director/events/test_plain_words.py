"""Moves that look like an action and are not one, each beside the action that it is taken for."""

import math
import runpy

import bpy
import numpy as np
import pytest
import reference
import sets
from casts import cast_of, kinds
from cues import Run, Stand, Walk
from real_blender import CHECKOUT
from watching import Detected, animate, bend, scene_model, through

from autodirector import api
from autodirector.core.progress import finish
from autodirector.director.events.analysis import analyse_scene
from autodirector.director.shots.reasons import reason
from autodirector.formats.presets.reader import load_preset


def words(*wanted):
    return [e.words for e in api.analyse().events if not wanted or e.kind in wanted]


def eased(start_s, end_s, first, last):
    """As between two keys with Blender's default handles."""

    def value(times):
        share = np.clip((times - start_s) / (end_s - start_s), 0, 1)
        return first + (last - first) * share**2 * (3 - 2 * share)

    return value


def slab(name="Slab"):
    """A box with its top at 0.5 m, which is an actor since it turns a little at the end."""
    box = sets.box(name, (0, 0, 0.25), (1, 1, 0.5))
    animate(box, "rotation_euler", through((3.5, 0), (4, 0.3)), 2)
    return box


def steered(obj, place_at):
    sets.move(obj, place_at)

    def course(times):
        steps = np.array([np.subtract(place_at(t + 0.01), place_at(t)) for t in times])
        return np.unwrap(np.arctan2(steps[:, 1], steps[:, 0]))

    animate(obj, "rotation_euler", course, 2)


@pytest.mark.parametrize(
    ("height", "told"),
    [
        (eased(1.5, 2.1, 3, 0.75), ["Disc comes down"]),
        (
            lambda t: np.maximum(3 - 4.9 * (t - 1.5).clip(0) ** 2, 0.75),
            ["Disc falls", "Disc is about to hit Slab", "Disc collides with Slab"],
        ),
    ],
    ids=["set down", "dropped"],
)
def test_a_thing_that_is_set_on_another_neither_falls_nor_collides(height, told):
    sets.fresh(4)
    slab()
    animate(sets.box("Disc", (0, 0, 3), (0.5,) * 3), "location", height, 2)
    assert sorted(words("fall", "collision")) == sorted(told)


@pytest.mark.parametrize(("gap", "told"), [(0.12, []), (0, [("Ram", "Slab")])])
def test_a_thing_that_stops_short_has_not_collided(gap, told):
    sets.fresh(4)
    slab()
    ram = sets.box("Ram", (0, 0, 0.3), (0.6,) * 3)
    animate(ram, "location", through((1, -9), (2, -0.8 - gap)))
    assert Detected().who("collision") == told


def test_a_ball_that_stops_short_of_a_wall_has_not_hit_it():
    sets.fresh(3)
    sets.sheet("Wall", (2, -9, 0), (2, 9, 0), (2, 9, 3), (2, -9, 3))
    animate(sets.box("Ball", (0, 0, 0.15), (0.3,) * 3), "location", through((1, -6), (2, 1.65)))
    assert not Detected().all("collision")
    assert words("near_miss") == ["Ball just misses Wall"]


def test_a_part_that_grows_is_no_journey_and_no_collision():
    sets.fresh(8)
    slab()
    saucer = sets.box("Saucer", (0, 0, 9), (5, 5, 1))
    animate(saucer, "location", through((0, -20), (2, 0), (7, 0), (8, 20)))
    hinge = sets.add("Hinge")
    hinge.parent = saucer
    sets.box("Beam", (0, 0, -4.2), (2, 2, 8.4), hinge)
    animate(hinge, "scale", lambda t: eased(2.3, 3, 0.05, 1)(t) - eased(6, 6.7, 0, 0.95)(t), 2)
    found = Detected()
    assert found.kinds == {"start", "stop"}
    assert found.when("stop") == pytest.approx([2], abs=0.35)
    assert found.when("start") == pytest.approx([7], abs=0.35)


def test_a_chess_piece_is_nobody_and_still_knocks_another_over():
    scene = sets.fresh(5)
    bishop = sets.box("Bishop", (0, 0, 0.04), (0.03, 0.03, 0.08))
    animate(bishop, "location", through((1, -0.25), (2, 0)))
    knight = sets.box("Knight", (0, 0, 0.04), (0.03, 0.03, 0.08))
    animate(knight, "location", through((1.9, 0.005), (2.3, 0.15)))
    assert not any(actor.head for actor in cast_of(scene).values())
    assert Detected().who("collision") == [("Bishop", "Knight")]


def test_a_brick_that_is_knocked_along_does_not_go_by_itself():
    scene = sets.fresh(4)
    bpy.ops.rigidbody.world_add()
    ram = sets.box("Ram", (-6, 0, 0.5), (1, 3, 0.9))
    animate(ram, "location", through((0, -6), (3, 5)))
    brick = sets.box("Brick", (0, 0, 0.3), (1.5, 0.7, 0.6))
    for obj in (scene.objects["Floor"], ram, brick):
        bpy.context.view_layer.objects.active = obj
        bpy.ops.rigidbody.object_add(type="ACTIVE" if obj is brick else "PASSIVE")
    ram.rigid_body.kinematic = True
    assert kinds(cast_of(scene))["Brick"] == "prop"


@pytest.mark.parametrize("wheels", [False, True])
def test_only_what_has_wheels_drives(wheels):
    sets.fresh(8)
    if wheels:
        sets.travel(sets.car("Craft", (-15, 0, 0)), (15, 0, 0))
    else:
        boat = sets.box("Craft", (0, 0, 0), (4, 2, 1))
        steered(boat, lambda t: (20 * math.sin(t / 3), 20 - 20 * math.cos(t / 3), 0.5))
    tree, _ = finish(analyse_scene(scene_model(), load_preset(), 1))
    assert tree.world.actors[0].kind == "vehicle"
    assert reason(tree, (0,), [], 24, 96) == ("Craft drives" if wheels else "Craft moves")


def test_a_thing_starts_to_move_and_a_walker_who_runs_speeds_up():
    sets.fresh(7)
    sets.person("Anna", [Stand(1), Walk([(0, -3)]), Run([(0, -18)])])
    animate(sets.box("Crate", (9, 0, 0.25), (0.5,) * 3), "location", through((2, 9), (4, 12)))
    assert sorted(words("start")) == ["Anna sets off", "Anna speeds up", "Crate starts to move"]


def test_a_slide_from_key_to_key_is_no_launch():
    sets.fresh(4)
    disc = sets.box("Disc", (0, 0, 3), (1.5, 1.5, 0.5))
    animate(disc, "location", eased(22 / 24, 32 / 24, 0, 6))
    animate(disc, "location", lambda t: eased(0.5, 22 / 24, 0.25, 3)(t), 2)
    assert not words("launch")


@pytest.mark.parametrize(
    "height",
    [
        lambda t: eased(1, 1.4, 0.5, 1.3)(t) - eased(2.5, 2.9, 0, 0.8)(t),
        eased(1, 3.6, 0.5, 28),
    ],
    ids=["hovers", "stays up"],
)
def test_what_is_hoisted_does_not_jump(height):
    sets.fresh(4)
    girder = sets.box("Girder", (0, 0, 0.5), (4, 1, 1))
    animate(girder, "location", through((0, -8), (4, 8)))
    animate(girder, "location", height, 2)
    assert not words("jump")


@pytest.mark.parametrize("until_s", [3.2, 4])
def test_what_eases_to_the_top_of_a_climb_is_not_about_to_land(until_s):
    sets.fresh(4)
    lift = sets.box("Lift", (0, 0, 1), (2, 2, 2))
    animate(lift, "location", eased(until_s - 3, until_s, 1, 13), 2)
    assert not words("land")


def test_a_ball_that_is_near_the_top_of_its_flight_as_the_scene_ends_is_about_to_land():
    sets.fresh(2)
    sets.thrown("Ball", (0, 0, 0.2), (1, 0, 10))
    assert words("land") == ["Ball is about to land on Floor"]


def test_coupled_cars_do_not_pursue_each_other():
    sets.fresh(8)

    def track(seconds):
        """A steady 10 m/s, round a bend and over humps."""
        times = np.linspace(-1, seconds, 200)
        slope, course = 0.7 * np.sin(2 * times), 0.8 * times
        way = np.cos(slope) * np.cos(course), np.cos(slope) * np.sin(course), np.sin(slope)
        return 10 * (seconds + 1) * np.mean(way, axis=1) + (0, 0, 9)

    for row in range(2):
        car = sets.box(f"Car {row}", (0, 0, 0), (2, 1.2, 1))
        steered(car, lambda t, row=row: track(t - 0.25 * row))
    assert words("follow", "pursuit") == ["Car 1 follows Car 0"]


def test_one_who_pulls_up_well_short_has_had_no_near_miss():
    sets.fresh(5)
    slab()
    sets.move(sets.car("Car"), lambda t: (10 * min(t - 2, 0) - 4, 0, 0))
    assert not words("near_miss", "collision")


def test_a_waddle_is_no_wave():
    sets.fresh(4)
    rig = sets.person("Anna", [Stand(4)])
    bend(rig, "UpperArm.R", lambda t: 160 + 0 * t)
    animate(rig, "rotation_euler", lambda t: 0.2 * np.sin(9 * t), 1)
    assert not words("wave")


def test_laughter_is_no_wave():
    table = runpy.run_path(str(CHECKOUT / "scripts" / "action_table"))
    world = table["load"](reference.shared() / "data" / "mocap" / "14_17_laugh.bvh")
    assert "wave" not in {event.kind for event in table["events_of"](world)}
