"""What is said of things with no head: no more than their motion shows, and all that matters."""

import math

import numpy as np
import pytest
import sets
from casts import cast_of, kinds
from cues import Stand
from watching import animate, leap, through

from autodirector import api

ROUTINE = {"start", "stop", "turn"}


def told(**settings):
    return [event for event in api.analyse(**settings).events if event.kind not in ROUTINE]


def reasons():
    return " | ".join(shot.reason for shot in api.direct().shots)


def steer(obj, place_at):
    """Key its place, with its +X along its course."""
    sets.move(obj, place_at)

    def course(times):
        steps = np.array([np.subtract(place_at(t + 0.01), place_at(t)) for t in times])
        return np.unwrap(np.arctan2(steps[:, 1], steps[:, 0]))

    animate(obj, "rotation_euler", course, 2)
    return obj


def craft(name, place_at):
    body = sets.box(name, (0, 0, 0), (3, 0.6, 0.5))
    sets.box(f"{name} wings", (0, 0, 0), (0.8, 3, 0.1), body)
    return steer(body, place_at)


def weave(seconds):
    return 14 * seconds - 60, 9 * math.sin(seconds * 0.8), 12 + 4 * math.sin(seconds * 1.5)


def test_a_log_on_a_belt_does_not_drive():
    scene = sets.fresh(6)
    sets.travel(sets.box("Log", (0, 0, 0.35), (3.5, 0.7, 0.7)), (12, 0, 0.35))
    assert kinds(cast_of(scene)) == {"Log": "mover"}
    assert "drives" not in reasons()


def test_wheels_that_turn_or_steering_round_a_bend_make_a_vehicle():
    scene = sets.fresh(5)
    sets.travel(sets.car("Car", (-20, -9, 0)), (20, -9, 0))
    sledge = sets.box("Sledge", (0, 0, 0), (4, 2, 1))
    steer(sledge, lambda t: (20 * math.sin(t / 3), 20 - 20 * math.cos(t / 3), 0.5))
    crate = sets.box("Crate", (0, 0, 0), (4, 2, 1))  # round the same bend, without turning
    sets.move(crate, lambda t: (20 * math.sin(t / 3), 29 - 20 * math.cos(t / 3), 0.5))
    cast = cast_of(scene)
    assert {name for name, actor in cast.items() if actor.traits.drives} == {"Car", "Sledge"}


def test_an_aircraft_that_climbs_dives_and_rolls_neither_jumps_lands_falls_nor_drives():
    sets.fresh(8)
    plane = craft("Plane", weave)
    animate(plane, "rotation_euler", through((3, 0), (3.6, math.pi), (5, math.pi), (5.6, 0)))
    assert not told()
    assert "drives" not in reasons()


def test_a_thing_that_is_lifted_and_set_down_does_not_jump_fall_or_land():
    sets.fresh(6)
    crate = sets.box("Crate", (0, 0, 0.25), (0.5,) * 3)
    animate(crate, "location", lambda t: 0.25 + np.sin(np.pi * np.clip((t - 1) / 2, 0, 1)) ** 2, 2)
    animate(crate, "location", through((1, 0), (3, 1)))
    assert not told()


@pytest.mark.parametrize("head", ["Head", "Shade"])
def test_a_desk_lamp_is_nobody(head):
    scene = sets.fresh(5)
    for name, x in (("Left", -0.6), ("Right", 0.6)):
        part = base = sets.box(f"Base {x}", (x, 0, 0.03), (0.4, 0.4, 0.06))
        for label in ("Lower arm", "Upper arm"):
            part = sets.box(f"{label} {x}", (0, 0, 0.55), (0.06, 0.06, 1.0), part)
            animate(part, "rotation_euler", through((0, 0), (2, -x), (4, x)), 1)
        sets.box(f"{name == 'Left':d} {head}", (0, 0, 0.55), (0.3, 0.3, 0.25), part)
        animate(base, "location", through((0, 4 * x), (2, x)))
    assert not any(actor.head or actor.traits.walks for actor in cast_of(scene).values())
    assert not told()


def test_a_formation_does_not_chase_itself_and_is_passed_once():
    sets.fresh(5)
    for row, (x, y) in enumerate(((0, 0), (-4, 3), (-4, -3), (-8, 0))):
        craft(f"Jet {row}", lambda t, x=x, y=y: (x + 14 * t - 30 + math.sin(t + y), y, 9))
    craft("Raider", lambda t: (35 - 16 * t, 7, 11))
    (passing,) = told()
    assert passing.words.startswith("Raider goes past Jet")
    assert abs(passing.frame - 56) < 8


def test_a_convoy_is_no_pursuit():
    sets.fresh(5)
    for name, x in (("Lorry", -35), ("Van", -25)):
        sets.travel(sets.car(name, (x, 0, 0)), (x + 60, 0, 0))
    assert [event.words for event in told()] == ["Lorry follows Van"]


def test_a_hunt_a_shot_and_a_hit():
    sets.fresh(8)
    craft("Hunter", weave)
    quarry = craft("Quarry", lambda t: weave(t + 1.5))
    start, end = np.array(weave(5.1)), np.array(weave(7.5))
    bolt = sets.box("Bolt", (0, 0, 0), (0.3,) * 3)
    sets.move(bolt, lambda t: start + (end - start) * np.clip(t - 5, 0, 1))
    animate(bolt, "hide_render", lambda t: (t < 5) | (t > 6))
    for part in (quarry, *quarry.children):
        animate(part, "hide_render", lambda t: t > 6)
    events = {event.words: event.frame for event in told()}
    assert events.keys() == {
        *("Hunter follows Quarry", "Hunter pursues Quarry", "Bolt appears", "Bolt vanishes"),
        *("Bolt is launched by Hunter", "Bolt collides with Quarry", "Quarry vanishes"),
    }
    assert abs(events["Bolt collides with Quarry"] - 145) <= 2


def test_darts_that_fly_to_and_fro_are_not_the_story_and_a_hop_is():
    sets.fresh(10)
    sets.walls("Hall", [(-20, -6), (20, -6), (20, 6), (-20, 6)], 5)
    for row in range(4):
        dart = sets.box(f"Dart {row}", (2 * row, 0, 2.6), (0.2, 1.2, 0.2))
        animate(dart, "location", lambda t, row=row: 10.6 * abs((t + row / 3) % 2 - 1) - 5.3, 1)
    hero = sets.box("Hero", (0, 0, 0.4), (0.8,) * 3)
    animate(hero, "location", through((0, -12), (10, 8)))
    animate(hero, "location", lambda t: 0.4 + leap(4, 0.9)(t), 2)
    events = told()
    assert {event.objects for event in events} == {("Hero",)}
    assert [e.words for e in events if e.source == "observed"] == ["Hero jumps", "Hero lands"]


def test_a_door_that_swings_open_is_not_launched():
    sets.fresh(4)
    hinge = sets.add("Hinge")
    sets.box("Door", (1.5, 0, 2.5), (3, 0.1, 5), hinge)
    animate(hinge, "rotation_euler", through((2, 0), (2.25, 2)), 2)
    assert not told()


def test_things_that_fall_together_are_not_about_to_hit_each_other():
    sets.fresh(3)
    for row in range(4):
        start = (0.9 * (row % 2), 0, 3 + 1.5 * row)
        sets.thrown(f"Coin {row}", start, (0, 0, 0), at_s=0.5, floor=0.4 * (row // 2))
    assert not [e for e in told() if e.kind == "near_miss" or "about to hit" in e.words]


def test_a_landing_that_never_comes_is_not_foretold():
    sets.fresh(4)
    ball = sets.box("Ball", (0, 0, 9), (0.4,) * 3)
    caught = through((1.8, 0), (2.1, -0.8))
    animate(ball, "location", lambda t: 9 - 4.9 * (t - 1).clip(0, 0.8) ** 2 + caught(t), 2)
    assert "land" not in {event.kind for event in told()}


def test_a_crash_names_what_is_hit():
    sets.fresh(3)
    sets.sheet("Wall", (2, -9, 0), (2, 9, 0), (2, 9, 3), (2, -9, 3))
    sets.move(sets.car("Car"), lambda t: (15 * min(t - 2, 0), 0, 0))
    assert [event.words for event in told() if event.source == "observed"] == ["Car hits Wall"]


def test_a_rocket_is_no_person():
    scene = sets.fresh(6)
    rocket = sets.box("Rocket", (0, 0, 0), (0.4, 0.4, 1.8))
    sets.move(rocket, lambda t: (0.2 * t * t, 0, 0.9 + t * t))
    assert not cast_of(scene)["Rocket"].head
    assert not told()


def test_letters_that_drop_into_a_row_do_not_collide():
    sets.fresh(4)
    for row in range(3):
        sets.thrown(f"Letter {row}", (0.62 * row, 0, 3), (0, 0, 0), at_s=0.5 + row, size=0.6)
    assert "collision" not in {event.kind for event in told() if event.source == "observed"}


def test_things_that_ease_into_place_side_by_side_do_not_collide():
    sets.fresh(3)
    for name, side in (("A", -1), ("B", 1)):
        letter = sets.box(name, (0, 0, 0.3), (0.6,) * 3)
        animate(letter, "location", lambda t, s=side: s * (0.1 + 9 * (1 - t).clip(0) ** 2))
    assert "collision" not in {event.kind for event in told() if event.source == "observed"}


def test_a_rider_does_not_chase_the_mount_or_tire():
    sets.fresh(12)
    sets.travel(sets.car("Cart", (-35, 0, 0)), (35, 0, 0))
    rider = sets.person("Anna", [Stand(12)], (0, 0), (1, 0))
    rider.parent = sets.travel(sets.add("Seat", at=(-35.8, 0, 1)), (34.2, 0, 1))
    assert not told()
