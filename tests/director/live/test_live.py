"""Live mode: it knows only the past, and each seed is another replay."""

from itertools import pairwise

import numpy as np
import pytest
import sets
from cues import Fall, Listen, Run, Stand, Strike, Talk, Walk
from filming import joint, on_screen

from autodirector import api

pytestmark = pytest.mark.slow

SPLIT = 101  # the last frame that is the same whatever comes after


def square(ending):
    """Every kind of actor. In the second ending, all of them do something else."""
    scene = sets.fresh(8)
    anna = [Walk([(-0.5, 0)]), Talk(2.5), *([Talk(4)], [Strike()])[ending]]
    sets.person("Anna", anna, (-3, 0), (0, 0))
    sets.person("Ben", [Listen(5), *([Listen(3)], [Fall()])[ending]], (0.5, 0), (-1, 0))
    sets.person("Cleo", [Stand(5), *([Stand(3)], [Run([(30, 9)])])[ending]], (6, 5))
    sets.move(sets.car("Car"), lambda t: (3 * t - 12, -8 + ending * max(t - 4.2, 0) ** 2, 0))
    sets.thrown("Ball", (3, 3, 0.2), (4, 2, 8), at_s=(20, 4.5)[ending])
    crate = sets.box("Crate", (-3, 4, 0.5), (1, 1, 1))
    pillar = sets.box("Pillar", (0, 9, 2), (1, 1, 4))
    if ending:
        sets.key(crate, "location", {SPLIT: -3, 150: 5})
        sets.key(pillar, "hide_render", {129: 0, 130: 1})
    return scene


def pictures(scene):
    """[frame, number]: all that decides what the camera on air shows."""
    rows = []
    for frame in range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(frame)
        camera, data = scene.camera, scene.camera.data
        optics = (data.lens, data.dof.focus_distance, data.dof.aperture_fstop, data.clip_end)
        rows.append([*np.ravel(camera.matrix_world), *optics, int(camera.name[2:])])
    return np.array(rows)


@pytest.mark.parametrize("walk", ["weighted", "uniform"])
def test_a_change_after_a_frame_changes_no_camera_before_it(walk):
    films = []
    for ending in (0, 1):
        scene = square(ending)
        film = api.direct(scene, live=True, live_walk=walk, pace=0.9)
        films.append(pictures(scene))
    assert sum(shot.start < SPLIT for shot in film.shots) > 1
    np.testing.assert_allclose(films[0][:SPLIT], films[1][:SPLIT], rtol=0, atol=1e-5)
    assert np.abs(films[0][SPLIT:] - films[1][SPLIT:]).max() > 1


def test_the_planned_director_does_look_ahead():
    films = []
    for ending in (0, 1):
        api.direct(scene := square(ending))
        films.append(pictures(scene))
    assert np.abs(films[0][:SPLIT] - films[1][:SPLIT]).max() > 1


def hall():
    """One runs about, and three stand far from each other."""
    scene = sets.fresh(12)
    sets.person("Runner", [Run([(12, 0), (12, 12), (-12, 12)])], (-12, 0), (12, 0))
    for number in range(3):
        sets.person(f"Idler {number}", [Stand(12)], (20 * number - 20, -25))
    return scene


def share_on(film, name):
    return (
        sum(s.end - s.start + 1 for s in film.shots if s.subjects[0] == name) / film.shots[-1].end
    )


def test_the_walk_is_seeded_and_weighted_or_uniform():
    scene = hall()
    films = {
        (walk, seed): api.direct(scene, live=True, live_walk=walk, seed=seed, min_shot_s=1.5)
        for walk in ("weighted", "uniform")
        for seed in (1, 2)
    }
    again = api.direct(scene, live=True, live_walk="uniform", seed=2, min_shot_s=1.5)
    assert again.shots == films["uniform", 2].shots
    assert len({film.shots for film in films.values()}) == 4
    for (walk, _), film in films.items():
        assert (film.shots[0].start, film.shots[-1].end) == (1, 288)
        assert all(a.end + 1 == b.start for a, b in pairwise(film.shots))
        assert min(shot.end - shot.start + 1 for shot in film.shots) >= 36
        assert all(shot.reason and shot.tree for shot in film.shots)
        assert (
            share_on(film, "Runner") > 0.8 if walk == "weighted" else share_on(film, "Runner") < 0.7
        )


def test_the_operator_keeps_up_with_a_runner_who_turns():
    scene = hall()
    film = api.direct(scene, live=True, subjects="Runner")
    assert not film.warnings
    for frame in range(1, scene.frame_end + 1):
        scene.frame_set(frame)
        x, y, depth = on_screen(scene, joint(scene.objects["Runner"], "Head"))
        assert 0 < x < 1 and 0 < y < 1 and depth > 0, frame


def test_a_reset_brings_the_camera_to_news_elsewhere():
    scene = sets.fresh(9)
    sets.walker("Anna", (0, 0), (0, -20))
    sets.person("Ben", [Stand(4), Fall()], (25, 0))
    arrivals = []
    for reset in (0.5, 60):
        film = api.direct(scene, live=True, live_reset_s=reset, pace=0)
        arrivals.append(
            min((s.start for s in film.shots[1:] if s.subjects[0] == "Ben"), default=999)
        )
    assert 4 * 24 < arrivals[0] < 6 * 24 < arrivals[1]


def test_the_artists_own_shot_is_cut_round():
    scene = sets.conversation(8)
    api.direct(scene)
    own, after = sets.own_camera("Mine", 60), api.stored_film(scene).shots
    stop = min(shot.start for shot in after if shot.start > 60)
    film = api.direct(scene, live=True)
    (kept,) = (shot for shot in film.shots if shot.kept)
    assert (kept.camera, kept.start, kept.end) == (own.name, 60, stop - 1)
    assert all(a.end + 1 == b.start for a, b in pairwise(film.shots))


@pytest.mark.parametrize("frames", [1, 2, 7])
def test_a_very_short_scene(frames):
    scene = sets.conversation(2)
    scene.frame_end = frames
    (shot,) = api.direct(scene, live=True).shots
    assert (shot.start, shot.end) == (1, frames)


def test_an_actor_who_appears_late_is_found():
    scene = sets.fresh(6)
    car = sets.travel(sets.car("Car", (-15, 0, 0)), (15, 0, 0))
    for part in car.children:
        sets.key(part, "hide_render", {48: 1, 49: 0})
    first, *_, last = api.direct(scene, live=True).shots
    assert (first.subjects, last.subjects) == ((), ("Car",))
    assert 48 <= first.end < 56


def test_a_short_throw_is_led_into_from_a_tripod():
    scene = sets.fresh(4)
    sets.box("Wall", (14, 0, 3), (0.4, 12, 6))
    ball = sets.box("Ball", (0, 0, 0.5), (1, 1, 1))

    def place_at(seconds):
        t = np.clip(seconds - 2, 0, 0.9)
        return 14.7 * t, 0, 0.5 + 7 * t - 4.9 * t * t

    sets.move(ball, place_at)
    film, hit = api.direct(scene, live=True, live_reset_s=2), 49 + 22
    shot = next(shot for shot in film.shots if shot.start <= hit <= shot.end)
    assert 49 < shot.start < hit - 6
    assert any("collision (predicted" in line for line in shot.tree)
    assert shot.move != "track"


def test_a_game_is_filmed_from_high_up_and_far_off():
    scene = sets.fresh(8)
    sets.person("Anna", [Stand(8)], (-6.4, 0), (0, 0))
    sets.person("Ben", [Stand(8)], (6.4, 0), (0, 0))
    ball = sets.box("Ball", (0, 0, 0), (0.22,) * 3)
    sets.move(ball, lambda t: (np.interp(t % 4, (1, 2, 3, 4), (-6, 6, 6, -6)), 0, 0.11))
    api.direct(scene, live=True, pace=0.9)
    scene.frame_set(181)
    offset = scene.camera.matrix_world.translation - ball.location
    assert offset.length > 12 and offset.z > 4
    x, y, _ = on_screen(scene, ball.location)
    assert 0 < x < 1 and 0 < y < 1


def test_a_runner_who_is_about_to_bump_into_someone_is_not_tracked():
    scene = sets.fresh(6)
    for name, way in (("Anna", (4.5, 0)), ("Ben", (0, 1.2))):
        rig = sets.person(name, [Stand(6)], (0, 0), way)
        sets.move(rig, lambda t, way=way: (*np.multiply(way, min(t - 4.1, -0.1)), 0))
    films = [api.direct(scene, live=True, seed=seed) for seed in (1, 2, 3)]
    warned = [shot for film in films for shot in film.shots if 80 < shot.start <= 97]
    assert warned
    assert all(shot.move != "track" and "medium" not in shot.size for shot in warned)
