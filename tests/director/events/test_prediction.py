"""Predictions: arcs, collision courses and sequences of states, and their use in shots."""

import math

import numpy as np
import pytest
import sets
from cues import Fall, Run, Stand, Walk
from filming import on_screen
from mathutils import Vector

from autodirector import api
from autodirector.director.events.prediction.ballistics import BallisticArc, fit_arc


def events_of(film, kind, source="predicted"):
    return [event for event in film.events if (event.kind, event.source) == (kind, source)]


def test_the_missile_flies_866_metres_in_10_steps():
    aim = np.radians(30)
    missile = BallisticArc(np.zeros(3), 100 * np.array((np.cos(aim), 0, np.sin(aim))), gravity=10)
    steps = np.linspace(0.01, 20, 2000)
    path = missile.at(steps)
    down = np.abs(path[100:, 2]).argmin() + 100
    assert steps[down] == pytest.approx(10, abs=0.005)
    assert round(path[down, 0]) == 866


def test_the_missile_is_predicted_in_a_scene():
    scene = sets.fresh(12)
    sets.sheet("Range", (40, -99, 0), (999, -99, 0), (999, 99, 0), (40, 99, 0))
    sets.thrown("Missile", (0, 0, 0.2), (100 * math.cos(math.pi / 6), 0, 50), gravity=10)
    (landing,) = events_of(api.analyse(scene), "land")
    assert landing.foreseen < 25 + 12
    assert landing.frame == 25 + 10 * 24
    assert landing.place[0] == pytest.approx(866, abs=0.5)


def test_drag_and_gravity_are_measured():
    true = BallisticArc(np.zeros(3), np.array((9.0, 2, 7)), gravity=4, drag=0.2)
    fitted = fit_arc(true.at(np.arange(12) / 24), 24)
    assert math.dist(fitted.at(np.array([2.0]))[0], true.at(np.array([2 + 11 / 24]))[0]) < 0.15


def test_a_straight_climb_is_no_arc():
    assert fit_arc(np.outer(np.arange(12) / 24, (3, 0, 2)), 24) is None


@pytest.mark.parametrize(("fps", "gravity"), [(24, 9.81), (60, 9.81), (12, 4.0)])
def test_a_landing_is_predicted_against_the_real_set(fps, gravity):
    scene = sets.fresh(7, fps=fps)
    sets.box("Roof", (20, 0, 1.5), (30, 8, 3))
    _, flight = sets.thrown(
        "Ball", (0, 0, 0.2), (5, 0, 3.9 * gravity**0.5), gravity=gravity, floor=3
    )
    film = api.analyse(scene)
    (landing,) = events_of(film, "land")
    assert landing.words == "Ball is about to land on Roof"
    assert abs(landing.frame - (1 + fps * (1 + flight))) <= 1
    assert math.dist(landing.place, (5 * flight, 0, 3.2)) < 0.2
    assert landing.frame - landing.foreseen > 1.2 * fps
    assert 0.8 < landing.probability < 1
    assert [abs(e.frame - 1 - fps) <= 1 for e in events_of(film, "launch", "observed")] == [True]


@pytest.mark.parametrize("live", [False, True])
def test_a_landing_is_shown_and_a_live_camera_waits_for_it(live):
    scene = sets.fresh(7)
    ball, flight = sets.thrown("Ball", (-20, 0, 0.3), (11, 0, 17), size=0.6)
    film, down = api.direct(scene, live=live), round(25 + 24 * flight)
    shot = next(shot for shot in film.shots if shot.start <= down <= shot.end)
    assert shot.setup == "waiting" if live else not film.warnings
    assert shot.start < down - 8
    scene.frame_set(shot.start)
    stands = scene.camera.matrix_world.translation.copy()
    scene.frame_set(down)
    assert not live or (scene.camera.matrix_world.translation - stands).length < 1e-3
    x, y, depth = on_screen(scene, Vector(ball.location))
    assert 0 < x < 1 and 0 < y < 1 and 0 < depth < 25


def head_on(swerve):
    """Two cars that would meet after 4 s."""
    scene = sets.fresh(7)

    def aside(seconds):
        return swerve * np.clip((seconds - 3.1) / 0.6, 0, 1)

    end = 7 if swerve else 3.8
    sets.move(sets.car("Red"), lambda t: (10 * min(t, end) - 40, aside(t), 0))
    blue = sets.move(sets.car("Blue"), lambda t: (36 - 9 * min(t, end), 0, 0))
    blue.rotation_euler.z = math.pi
    return api.analyse(scene)


def test_a_collision_is_seen_coming():
    film = head_on(swerve=0)
    (warning,), (crash,) = events_of(film, "collision"), events_of(film, "collision", "observed")
    assert abs(warning.frame - crash.frame) <= 2
    assert crash.frame - warning.foreseen >= 24
    assert not events_of(film, "near_miss", "observed")


def test_a_collision_that_does_not_happen_is_a_near_miss():
    film = head_on(swerve=2.6)
    (miss,) = events_of(film, "near_miss", "observed")
    assert set(miss.objects) == {"Red", "Blue"}
    assert abs(miss.frame - 97) <= 3
    assert events_of(film, "collision") and not events_of(film, "collision", "observed")


def test_braking_is_allowed_for():
    scene = sets.fresh(4)
    # The gap of 9 m closes 1.5 s after the one in front brakes.
    sets.move(sets.car("Front"), lambda t: (13 + 14 * t - 4 * np.clip(t - 1, 0, 1.5) ** 2, 0, 0))
    sets.move(sets.car("Back"), lambda t: (14 * t - 9 * max(t - 2.5, 0), 0, 0))
    first, *later = sorted(events_of(api.analyse(scene), "collision"), key=lambda e: e.foreseen)
    assert first.foreseen < 61 - 12
    assert all(abs(warning.frame - 61) <= 2 for warning in (first, *later))


def test_only_the_first_thing_in_the_way_is_expected_to_be_hit():
    scene = sets.fresh(2)
    sets.travel(sets.car("Car", (-24, 0, 0)), (-4, 0, 0))
    for name, x in (("Near", 0), ("Far", 3)):
        sets.key(sets.box(name, (x, 0, 0.6), (1.2,) * 3), "rotation_euler", {1: 0, 48: 0.1}, 2)
    assert {event.objects for event in events_of(api.analyse(scene), "collision")} == {
        ("Car", "Near")
    }


@pytest.mark.parametrize(("lean", "words"), [(0, ["Car is about to hit Wall"]), (8, [])])
def test_a_car_is_expected_to_hit_a_wall_but_not_a_ramp(lean, words):
    scene = sets.fresh(3)
    sets.sheet("Wall", (2, -9, 0), (2, 9, 0), (2 + lean, 9, 3), (2 + lean, -9, 3))
    sets.move(sets.car("Car"), lambda t: (15 * min(t - 2, 0), 0, 0))
    warnings = events_of(api.analyse(scene), "collision")
    assert [warning.words for warning in warnings] == words
    assert all(abs(each.frame - 49) <= 1 and each.foreseen < 49 - 18 for each in warnings)


def test_a_thrown_ball_is_seen_to_land_and_not_to_fall():
    scene = sets.fresh(4)
    _, flight = sets.thrown("Ball", (0, 0, 1.5), (6, 0, 5))
    film = api.analyse(scene)
    (landing,) = events_of(film, "land", "observed")
    assert abs(landing.frame - 25 - 24 * flight) <= 1.5
    assert not events_of(film, "fall", "observed")


def test_a_ball_that_fells_someone_was_no_pass():
    scene = sets.fresh(5)
    sets.person("Anna", [Stand(5)], (-0.5, 0), (9, 0))
    sets.person("Ben", [Stand(2), Fall()], (10.2, 0), (0, 0))

    def place_at(seconds):
        out, back = np.clip(seconds - 1, 0, 1), np.clip(seconds - 2, 0, 0.5)
        return 10 * out - 2 * back, 0, 1.3 + 4.9 * (out - out**2 - back**2)

    sets.move(sets.box("Ball", (0, 0, 0), (0.2,) * 3), place_at)
    film = api.analyse(scene)
    assert not events_of(film, "pass", "observed")
    for source in ("predicted", "observed"):
        assert [event.objects for event in events_of(film, "collision", source)] == [
            ("Ball", "Ben")
        ]


def test_cars_in_their_own_lanes_get_no_predictions():
    scene = sets.fresh(4)
    for lane in range(12):
        sets.travel(sets.car(f"Car {lane}", (-20 - lane, 4 * lane, 0)), (20 + lane, 4 * lane, 0))
    assert not [event for event in api.analyse(scene).events if event.source == "predicted"]


def test_a_long_sprint_is_expected_to_end():
    scene = sets.fresh(13)
    sets.person("Anna", [Run([(0, -38)])], (0, 30), (0, 0))
    sets.person("Ben", [Walk([(30, -38)])], (30, 30), (30, 0))
    (tiring, *_) = found = events_of(api.analyse(scene), "tiring")
    assert {event.objects for event in found} == {("Anna",)}
    assert 7 * 24 < tiring.foreseen < 10 * 24
    assert 0.5 < tiring.probability <= 0.7
