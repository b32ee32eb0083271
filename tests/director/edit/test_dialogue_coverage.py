"""Conversations are covered by their lines, as a crew and an editor would cover them."""

from itertools import pairwise

import conversations
import numpy as np
import pytest
from conversations import FPS, TWO
from filming import joint, on_screen

from autodirector import api
from autodirector.model.shots import SIZES


def shot_at(film, seconds):
    return next(shot for shot in film.shots if shot.start <= 1 + seconds * FPS <= shot.end + 1)


def head_on_screen(scene, shot, name):
    scene.frame_set((shot.start + shot.end) // 2)
    return on_screen(scene, joint(scene.objects[name], "Head"))


def is_in_frame(scene, shot, name):
    x, y, depth = head_on_screen(scene, shot, name)
    return depth > 0 and 0 < x < 1 and 0 < y < 1


def assert_eyelines_hold(scene, film):
    """Across each cut between two people, they keep their left and right."""
    cuts = [(a, b) for a, b in pairwise(film.shots) if a.subjects[0] != b.subjects[0]]
    assert len(cuts) >= 4
    for a, b in cuts:
        one, other = (scene.objects[shot.subjects[0]].location for shot in (a, b))
        sides = [(other - one).cross(scene.objects[s.camera].location - one).z for s in (a, b)]
        assert sides[0] * sides[1] > 0, (a, b)


@pytest.fixture(scope="class")
def two():
    scene = conversations.face_to_face()
    return scene, api.direct(scene)


class TestTwoFaceToFace:
    def test_it_opens_on_both_and_closes_in(self, two):
        scene, film = two
        assert all(is_in_frame(scene, film.shots[0], name) for name in ("Anna", "Ben"))
        sizes = [SIZES.index(shot.size) for shot in film.shots]
        assert sizes == sorted(sizes) and len(set(sizes)) >= 3
        assert film.shots[1].over

    def test_each_cut_to_a_speaker_is_just_ahead_of_the_line(self, two):
        _, film = two
        for who, start, _ in TWO[-4:]:
            shot = shot_at(film, start + 0.3)
            assert shot.subjects[0] == who
            assert 0.1 < start - (shot.start - 1) / FPS < 1.2
        assert len({shot.start % 6 for shot in film.shots}) > 2

    def test_an_interjection_passes_and_a_long_speech_goes_to_the_listener(self, two):
        _, film = two
        assert shot_at(film, 9.2).subjects[0] == "Anna"
        (listener,) = (shot for shot in film.shots if "Ben listens to Anna" in shot.reason)
        assert 10 * FPS < listener.start < listener.end < 17 * FPS

    def test_set_ups_are_returned_to_and_match(self, two):
        scene, film = two
        places = {}
        for shot in film.shots[1:]:
            place = scene.objects[shot.camera].location
            places.setdefault((shot.setup, shot.subjects[0]), []).append((*place, shot.lens_mm))
        assert sum(len(each) > 1 for each in places.values()) >= 2
        for (setup, _), each in places.items():
            assert np.ptp(each, axis=0).max() < 1e-4
            mirrored = np.multiply(places[setup, "Anna"][0], (-1, 1, 1, 1))
            np.testing.assert_allclose(places[setup, "Ben"][0], mirrored, atol=0.15)
        assert_eyelines_hold(scene, film)


def test_a_quicker_pace_cuts_a_dialogue_more_often():
    scene = conversations.face_to_face()
    assert len(api.direct(scene, pace=0.9).shots) > len(api.direct(scene, pace=0.2).shots)


@pytest.mark.parametrize("arrange", ["side_by_side", "walking", "far_apart"])
def test_speakers_who_do_not_face_each_other_are_shown_from_the_front(arrange):
    film = api.direct(getattr(conversations, arrange)())
    for who, start, end in TWO[-4:]:
        shot = shot_at(film, (start + end) / 2)
        assert who in shot.subjects and abs(shot.direction_deg) < 70


def test_five_in_a_circle_keep_their_eyelines():
    scene = conversations.seated_circle()
    film = api.direct(scene)
    assert all(is_in_frame(scene, film.shots[0], name) for name in conversations.NAMES)
    assert [shot.subjects[0] for shot in film.shots[-5:]] == ["Dev", "Eve", "Ben", "Cleo", "Eve"]
    assert_eyelines_hold(scene, film)
    # Nobody turns to anyone, so no line is said to be for one listener.
    assert {len(event.objects) for event in film.events if event.kind == "talk"} == {1}


def test_an_entrance_and_an_exit_are_shown_and_the_absent_are_not_waited_for():
    scene = conversations.visit()
    film = api.direct(scene)
    assert not any("Cleo" in shot.subjects for shot in film.shots if shot.end < 8 * FPS)
    for seconds in (11, 23):
        shot = shot_at(film, seconds)
        assert shot.subjects[0] == "Cleo" and SIZES.index(shot.size) <= SIZES.index("full")
    assert shot_at(film, 27).subjects[0] == "Anna"


def test_a_blow_comes_in_a_quick_run_with_a_reaction_and_a_pause_after():
    *_, look, blow, reaction, pause = api.direct(conversations.blow()).shots
    assert "Ben listens" in look.reason and "Anna strikes Ben" in blow.reason
    assert reaction.subjects == ("Cleo",) and "Ben" in pause.subjects
    lengths = [shot.end - shot.start for shot in (look, blow, reaction, pause)]
    assert lengths[-1] > 1.5 * max(lengths[:-1])


def test_blocks_that_talk_are_shown_in_turn():
    film = api.direct(conversations.blocks())
    for who, start, end in TWO[-4:]:
        assert shot_at(film, (start + end) / 2).subjects == (who,)
