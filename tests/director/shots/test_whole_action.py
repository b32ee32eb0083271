"""The action as a whole is the subject: what is framed, from where, and what is left out."""

import math

import bpy
import numpy as np
import pytest
import sets
from cues import Fall, Stand, Talk
from filming import joint, on_screen
from mathutils import Vector
from planted_cameras import aim

from autodirector import api

pytestmark = pytest.mark.wheel("5.2")


def seen(scene, obj, frame):
    """Where its origin is on the screen, or None if it is outside."""
    scene.frame_set(frame)
    x, y, depth = on_screen(scene, obj.matrix_world.translation)
    return (x, y) if 0 < x < 1 and 0 < y < 1 and depth > 0 else None


def share_seen(scene, obj, frames=None):
    frames = frames or range(scene.frame_start, scene.frame_end + 1, 3)
    return np.mean([seen(scene, obj, frame) is not None for frame in frames])


def places(scene):
    """The camera's place on every sixth frame."""
    found = []
    for frame in range(scene.frame_start, scene.frame_end + 1, 6):
        scene.frame_set(frame)
        found.append(scene.camera.matrix_world.translation[:])
    return np.array(found)


def hop(seconds=4):
    scene = sets.fresh(seconds)
    box, flight = sets.thrown("Box", (-1.5, 0, 0.3), (2.5, 0, 6), size=0.6)
    return scene, box, round(25 + 24 * flight)


def avalanche():
    """Two dozen boxes that start as a stack, and slide apart."""
    scene, random = sets.fresh(4), np.random.default_rng(1)
    boxes = []
    for number, cell in enumerate(np.ndindex(4, 2, 3)):
        box = sets.box(f"Brick {number}", np.add(cell, (-1.5, -0.5, 0.5)) * 0.5, (0.48,) * 3)
        for axis, end in enumerate((*random.uniform(-2.5, 2.5, 2), 0.24)):
            sets.key(box, "location", {20: box.location[axis], 60: end}, axis)
        boxes.append(box)
    return scene, boxes


def test_a_leap_is_one_still_shot_from_the_side_with_the_ground_in_it():
    scene, box, down = hop()
    (shot,) = (each for each in api.direct(scene).shots if each.start <= down and each.end >= 25)
    assert (shot.action, shot.move, shot.subjects) == (True, "hold", ("Box",))
    start, top, end = (seen(scene, box, frame) for frame in (25, (25 + down) // 2, down))
    assert abs(end[0] - start[0]) > 0.25 and top[1] - max(start[1], end[1]) > 0.3


def test_a_pile_is_one_subject_and_is_held_whole():
    scene, boxes = avalanche()
    film = api.direct(scene)
    assert np.mean([share_seen(scene, box, range(1, 97, 12)) for box in boxes]) > 0.9
    assert all(shot.action for shot in film.shots)


def test_a_thing_that_goes_somewhere_outweighs_faster_loops():
    scene = sets.fresh(10)
    hero = sets.travel(sets.box("Hero", (-12, 0, 0.3), (0.6,) * 3), (12, 0, 0.3))
    for number in range(6):
        dart = sets.box(f"Dart {number}", (0, 0, 0), (0.2, 1.5, 0.2))
        sets.move(dart, lambda t, n=number: (4 * n - 10, 20 + 5 * math.sin(6 * t + n), 2))
    film = api.direct(scene)
    assert {shot.subjects[0] for shot in film.shots} == {"Hero"}
    assert share_seen(scene, hero) == 1


def test_what_falls_off_the_world_is_let_go():
    scene, boxes = avalanche()
    lost = sets.box("Lost", (0, 0, 0), (0.5,) * 3)
    sets.move(lost, lambda t: (38 + 3 * t, 0, 0.25 - 5 * max(t - 0.7, 0) ** 2))
    api.direct(scene)
    assert not seen(scene, lost, 90)
    assert np.mean([seen(scene, box, 90) is not None for box in boxes]) > 0.9


def test_what_it_is_carried_to_is_in_sight_from_the_start():
    scene = sets.fresh(5)
    table = sets.box("Table", (3, 0, 0.5), (1.2, 1.2, 1))
    sets.move(sets.box("Parcel", (0, 0, 0), (0.6,) * 3), lambda t: (t - 2, 0, 0.3 + t / 5 + 1e-3))
    api.direct(scene)
    assert share_seen(scene, table) == 1


@pytest.mark.parametrize("side", [(0, 1), (1, 0), (-1, 0)])
def test_a_backdrop_is_filmed_from_its_open_side(side):
    scene, across = sets.fresh(3), Vector((-side[1], side[0], 0))
    sets.key(sets.box("Product", (0, 0, 0.5), (1, 1, 1)), "rotation_euler", {1: 0, 72: 2}, 2)
    behind, up = -4 * Vector((*side, 0)), Vector((0, 0, 9))
    left, right = behind - 15 * across, behind + 15 * across
    sets.sheet("Backdrop", left, right, right + up, left + up)
    api.direct(scene)
    where = places(scene)[:, :2]
    assert (where @ side / np.linalg.norm(where, axis=1) > 0.7).all()


@pytest.mark.parametrize("y", [-8, 8])
def test_the_users_camera_shows_the_side(y):
    scene, *_ = hop()
    scene.camera = aim("Mine", 1, (0, y, 2), (0, 0, 1))
    scene.timeline_markers.clear()
    api.direct(scene)
    assert (places(scene)[:, 1] * y > 0).all()


def test_a_room_with_no_roof_is_filmed_from_inside():
    scene, *_ = hop()
    sets.walls("Room", sets.square(5), 3.5)
    api.direct(scene)
    assert np.abs(places(scene)[:, :2]).max() < 5


def test_one_who_leaves_by_a_door_is_not_met_from_outside():
    scene = sets.fresh(6)
    for name, at, size in (
        ("Back", (0, 6, 2), (12, 0.2, 4)),
        *((f"Side {x}", (x, 0, 2), (0.2, 12, 4)) for x in (-6, 6)),
        *((f"Front {x}", (x, -6, 2), (5, 0.2, 4)) for x in (-3.5, 3.5)),
    ):
        sets.box(name, at, size)
    door = sets.box("Door", (0, -6, 1.75), (2, 0.08, 3.5))
    sets.key(door, "location", {100: 0, 120: 1.6})
    sets.key(sets.box("Guest", (0, 1, 0.4), (0.8,) * 3), "location", {20: 1, 144: -6}, 1)
    api.direct(scene)
    assert np.abs(places(scene)[:, :2]).max() < 6


@pytest.mark.parametrize("x", [-1, 1])
def test_the_only_landmark_is_in_the_picture(x):
    scene = sets.fresh(4)
    sets.key(sets.box("Sign", (0, 0, 0.5), (1, 1, 1)), "rotation_euler", {1: 0, 96: 2}, 2)
    tower = sets.box("Tower", (7 * x, 7, 2.5), (1.5, 1.5, 5))
    sets.box("Spare", (-5 * x, 5, 14), (5, 5, 5))
    api.direct(scene)
    tower.location.z = 1
    assert share_seen(scene, tower) == 1


def test_what_was_knocked_away_stays_in_the_picture():
    scene = sets.fresh(7)
    pusher = sets.box("Pusher", (0, 0, 0.5), (1.2, 1, 1))
    sets.key(pusher, "location", {1: -3, 40: -1, 100: -1, 168: -2.5})
    crate = sets.box("Crate", (0, 0, 0.45), (0.9,) * 3)
    sets.key(crate, "location", {40: 0.05, 55: 2})
    api.direct(scene)
    assert share_seen(scene, crate, range(60, 169, 6)) == 1


def test_a_rack_counts_as_much_as_the_one_of_its_kind_that_breaks_it():
    scene, boxes = avalanche()
    striker = sets.box("Striker", (0, 0, 0.24), (0.48,) * 3)
    sets.key(striker, "location", {1: -4, 20: -1.3, 96: -5})
    api.direct(scene)
    assert np.mean([share_seen(scene, box, range(24, 97, 12)) for box in boxes]) > 0.9


def test_cars_that_hang_from_one_empty_with_their_street_are_the_subjects():
    scene, root = sets.fresh(4), sets.add("Street")
    sets.box("Road", (0, 0, 0.05), (30, 10, 0.1), root)
    for name, x, to in (("Van", -6, -2), ("Taxi", 6, 3)):
        sets.key(sets.box(name, (x, 0, 0.85), (3, 1.6, 1.5), root), "location", {1: x, 96: to})
    assert sorted(api.direct(scene).actors) == ["Taxi", "Van"]


def test_a_boat_is_filmed_from_above_the_water():
    scene = sets.fresh(4)
    sea = scene.objects["Floor"].modifiers.new("Sea", "OCEAN")
    sea.resolution = sea.viewport_resolution = 5
    sea.size, sea.wave_scale = 2, 1.5
    sets.key(scene.objects["Floor"], 'modifiers["Sea"].time', {1: 1, 96: 5})
    boat = sets.travel(sets.box("Boat", (-4, 0, 0.6), (4, 1.5, 1.6)), (4, 0, 0.6))
    film = api.direct(scene)
    assert {shot.subjects[0] for shot in film.shots} == {"Boat"} and share_seen(scene, boat) == 1
    for frame in range(1, 97, 6):
        scene.frame_set(frame)
        above = scene.camera.matrix_world.translation, (0, 0, 1)
        assert not scene.ray_cast(bpy.context.evaluated_depsgraph_get(), *above)[0]


def test_text_that_lies_flat_is_read_from_above_and_level():
    scene = sets.fresh(3)
    bpy.data.objects.remove(scene.objects["Floor"])
    text = bpy.data.curves.new("Title", "FONT")
    text.body, text.align_x = "OPENING", "CENTER"
    title = sets.add("Title", text)
    sets.key(title, "location", {1: -1, 24: 0})
    api.direct(scene)
    scene.frame_set(50)
    left, right, top = (on_screen(scene, Vector(p)) for p in ((-2, 0, 0), (2, 0, 0), (-2, 1, 0)))
    assert right.x - left.x > 0.4 and abs(right.y - left.y) < 0.03 and top.y > left.y + 0.1


def test_a_moving_camera_steps_with_a_subject_on_twos():
    scene = sets.fresh(6)
    cart = sets.box("Cart", (0, 0, 0), (1.5, 1, 1))
    sets.move(cart, lambda t: (10 * (round(24 * t) // 2) / 12 - 30, 0, 0.5))
    film = api.direct(scene)
    shot = next(shot for shot in film.shots if shot.move != "hold")
    xs = np.array([seen(scene, cart, frame)[0] for frame in range(shot.start, shot.end + 1)])
    steps = np.diff(xs)
    assert np.minimum(np.abs(steps[1:]), np.abs(steps[:-1])).max() < 0.002


def test_a_close_up_finds_the_head_of_someone_who_is_lying_down(tmp_path):
    scene = sets.fresh(7)
    anna = sets.person("Anna", [Stand(0.5), Fall()])
    shot = {"frames": [130, 168], "subjects": "Anna", "size": "close"}
    film = api.direct(scene, plan={"kind": "plan", "version": 1, "shot": [shot]})
    scene.frame_set(150)
    head, hips = (on_screen(scene, joint(anna, bone)) for bone in ("Head", "Hips"))
    assert joint(anna, "Head").z < 0.4 and film.shots[-1].size == "close"
    assert 0.25 < head.x < 0.75 and 0.2 < head.y < 0.85
    assert not (0 < hips.x < 1 and 0 < hips.y < 1)


def test_a_master_is_the_floor_for_people_and_no_more():
    film = api.direct(sets.conversation(8))
    assert not any(shot.setup.startswith("whole_action") for shot in film.shots)
    scene = sets.fresh(5)
    sets.person("Anna", [Talk(5)])
    assert {shot.setup[:12] for shot in api.direct(scene).shots} == {"whole_action"}


def test_the_sliders_still_count():
    def heights(**settings):
        scene = sets.fresh(10)
        cart = sets.travel(sets.box("Cart", (-15, 0, 0.5), (2, 1, 1)), (15, 0, 0.5))
        film, found = api.direct(scene, **settings), []
        for frame in range(1, 240, 10):
            scene.frame_set(frame)
            low, high = (on_screen(scene, cart.location + Vector((0, 0, z))) for z in (-0.5, 0.5))
            found.append(high.y - low.y)
        return film, np.median(found)

    assert heights(closeness=1)[1] > 1.3 * heights(closeness=0)[1]
    assert len(heights(pace=1)[0].shots) > len(heights(pace=0)[0].shots)
    assert {shot.move for shot in heights(movement=0)[0].shots} <= {"hold", "pan", "tilt"}


def test_a_plan_asks_for_the_action_and_fixes_the_rest():
    scene, boxes = avalanche()
    shot = {"frames": [1, 96], "action": True, "angle": 50, "lens_mm": 28, "move": "hold"}
    (made,) = api.direct(scene, plan={"kind": "plan", "version": 1, "shot": [shot]}).shots
    assert (made.action, made.angle_deg, made.lens_mm, made.move) == (True, 50, 28, "hold")
    assert np.mean([share_seen(scene, box, range(1, 97, 12)) for box in boxes]) > 0.9
    with pytest.raises(api.UserError, match="'action' and 'size' cannot go together"):
        api.direct(scene, plan={"kind": "plan", "version": 1, "shot": [shot | {"size": "full"}]})


def test_another_take_a_tall_version_and_an_exported_plan_still_hold_it_all(tmp_path):
    scene, boxes = avalanche()

    def held(within):
        with bpy.context.temp_override(scene=within, view_layer=within.view_layers[0]):
            return np.mean([share_seen(within, box, range(1, 97, 12)) for box in boxes])

    first = api.direct(scene).shots[0]
    assert held(api.reframe(scene)) > 0.85
    api.export(scene, tmp_path / "plan.toml")
    other = api.step_take(scene, 1).shots[0]
    assert other.action and held(scene) > 0.85
    assert (
        abs(other.direction_deg - first.direction_deg) + abs(other.angle_deg - first.angle_deg) > 10
    )
    api.clear(scene)
    assert "action = true" in (tmp_path / "plan.toml").read_text()
    again = api.direct(scene, plan=tmp_path / "plan.toml").shots[0]
    assert again.action and abs(again.direction_deg - first.direction_deg) < 3
    closer = api.change_shot(scene, 1, size="full").shots[0]
    assert (closer.action, len(closer.subjects), closer.size) == (False, 1, "full")


def test_check_reports_action_that_an_edit_misses_and_the_fix_shows_it():
    scene, box, down = hop()
    aim("Away", 1, (0, -8, 1.5), (30, -8, 1))
    (fault, *_) = faults = api.check(scene).faults
    assert {each.kind for each in faults} == {"missed_action"} and "Box" in fault.words
    assert 15 <= fault.start <= down
    api.fix(scene, fault)
    assert share_seen(scene, box, range(25, down)) == 1
    assert not api.check(scene).faults
