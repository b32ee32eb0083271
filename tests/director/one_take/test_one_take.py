"""The note `one_take`, against Blender's own projection."""

import json
import re
from itertools import pairwise

import bpy
import conversations
import numpy as np
import pytest
import reference
import sets
from cues import Fall, Until
from measuring import assert_plays, first_hit, hides_head, in_frame, joint, on_screen, play
from plans import plan

import autodirector
from autodirector import api, cli
from autodirector.core.errors import UserError
from autodirector.ui.sidebar_properties import sidebar

LINES = [("Anna", 0.5, 3), ("Ben", 3.6, 6)]
FALL_S, SECONDS = 11, 13


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Anna and Ben talk. Then Cleo falls, in the next room, which a door leads to."""
    scene = conversations.face_to_face(LINES, SECONDS)
    sets.person("Cleo", [Until(FALL_S), Fall()], (1.5, 7), (1.5, 0))
    sets.walls("Walls", [(-4, -3), (4, -3), (4, 10), (-4, 10)], 2.8, roof=True)
    sets.box("Left", (-3, 3.5, 1.4), (2, 0.2, 2.8))
    sets.box("Right", (1.6, 3.5, 1.4), (4.8, 0.2, 2.8))
    api.direct(scene, one_take=True)
    return sets.save(tmp_path_factory.mktemp("take") / "rooms.blend")


@pytest.fixture
def rooms(saved):
    return sets.reopen(saved)


def rolling(seconds=3):
    scene = sets.fresh(seconds)
    sets.travel(sets.box("Crate", (0, 0, 0.5), (1, 1, 1)), (seconds, 0, 0.5))
    return scene


def track(scene):
    return np.array([scene.camera.matrix_world.translation[:] for _ in play(scene)])


def kinds(scene):
    return [fault.kind for fault in api.check(scene).faults]


def test_it_goes_from_speaker_to_speaker_and_through_the_door_in_time_for_the_fall(rooms):
    film = api.stored_film(rooms)
    (shot,) = film.shots
    assert_plays(rooms, film)
    assert [each.subject for each in shot.passages] == ["Anna", "Ben", "Cleo"]
    fall = next(event.frame for event in film.events if event.kind == "fall")
    for name, frame in (("Anna", 45), ("Ben", 110), ("Cleo", fall - 6), ("Cleo", fall + 6)):
        rooms.frame_set(frame)
        rig, place = rooms.objects[name], rooms.camera.matrix_world.translation
        assert hides_head(rooms, rig) is None
        assert (place - joint(rig, "Head")).length < 4.5
    places = track(rooms)
    assert places[0, 1] < 3.5 < places[-1, 1]
    assert places[:, 2].min() > 0.8 and places[:, 2].max() < 2.1
    assert np.linalg.norm(np.diff(places, 2, axis=0), axis=1).max() * 24**2 < 4
    assert not any(first_hit(rooms, a, b) for a, b in pairwise(places))


def test_check_follows_each_passage(rooms):
    before = [fault for fault in api.check(rooms).faults if fault.end < 100]
    rooms.frame_set(45)
    head = joint(rooms.objects["Anna"], "Head")
    sets.box("Screen", head.lerp(rooms.camera.matrix_world.translation, 0.4), (0.5, 0.5, 1.2))
    hidden = [fault for fault in api.check(rooms).faults if fault.kind == "hidden"]
    assert not before and "'Anna' is hidden" in hidden[0].words
    assert hidden[0].fix_frames == (1, SECONDS * 24)


def test_a_thing_is_travelled_with_and_the_note_stands_until_it_is_withdrawn():
    scene = rolling(2)
    api.direct(scene, one_take=True)
    places = track(scene)
    assert np.linalg.norm(places[-1] - places[0]) > 1
    for _ in play(scene, 6):
        crate = scene.objects["Crate"].location
        assert in_frame(scene, crate) and on_screen(scene, crate)[2] < 8
    assert kinds(scene) == []
    assert api.direct(scene).shots[0].passages and np.allclose(track(scene), places)
    assert not api.direct(scene, one_take=False).shots[0].passages
    assert not api.analyse(scene).settings["one_take"]


def test_another_take_and_a_roll_leave_it_a_take():
    scene = rolling(2)
    api.direct(scene, one_take=True)
    first = track(scene)
    (shot,) = api.step_take(scene, 1).shots
    second = track(scene)
    assert shot.passages and not np.allclose(first, second, atol=0.01)
    (shot,) = api.change_shot(scene, 1, roll=10).shots
    assert shot.passages and np.allclose(track(scene), second, atol=1e-3)


def test_the_panel_and_a_plan_carry_it():
    autodirector.register()
    try:
        sidebar(scene := rolling(1)).one_take = True
        bpy.ops.autodirector.direct()
    finally:
        autodirector.unregister()
    text = api.plan_text(api.stored_plan(scene))
    assert "one_take = true" in text and "[[shot]]" not in text
    assert api.stored_film(api.reframe(scene)).shots[0].passages
    assert api.direct(rolling(1), plan=text).shots[0].passages


def test_kept_and_written_shots_stay_and_are_named():
    scene = rolling()
    sets.own_camera("Mine", 50)
    written = plan({"frames": [1, 20], "subjects": "Crate"})
    film = api.direct(scene, plan=written, one_take=True)
    assert [(s.start, bool(s.passages)) for s in film.shots] == [
        (1, False),
        (21, True),
        (50, False),
    ]
    told = " ".join(film.warnings)
    assert "'Mine' is kept on frames 50-72" in told and "the plan has shots on frames 1-20" in told
    assert [f.start for f in api.check(scene).faults if f.kind == "cut_in_take"] == [50]


def test_a_replay_is_shot_from_another_camera():
    scene = sets.fresh(4)
    sets.person("Anna", [Until(1.5), Fall()])
    film = api.direct(scene, one_take=True, replays=1)
    assert (len(film.shots), len(film.replays)) == (1, 1) and film.shots[0].passages


def test_what_it_cannot_reach_in_time_is_named():
    scene = sets.fresh(4)
    for name, x in (("Anna", 0), ("Ben", 12)):
        sets.person(name, [Until(1.5), Fall()], (x, 0))
        room = [(x + a, b) for a, b in sets.square(4)]
        sets.walls(f"{name}'s room", room, 3, roof=True)
    warnings = api.direct(scene, one_take=True).warnings
    assert any(re.search(r"misses the moment when (Anna|Ben) falls", each) for each in warnings)
    assert "geometry" not in kinds(scene)


@pytest.mark.parametrize("frames", [1, 3])
def test_a_scene_of_a_few_frames(frames):
    scene = rolling(1)
    scene.frame_end = frames
    assert_plays(scene, api.direct(scene, one_take=True, subjects="Crate"))


def test_a_live_director_refuses():
    with pytest.raises(UserError, match="'one_take' plans ahead"):
        api.direct(rolling(1), one_take=True, live=True)


@pytest.mark.wheel("4.5")
def test_the_reference_dialogue(tmp_path):
    scene, film, report = reference.scene("dialogue"), tmp_path / "a.blend", tmp_path / "a.json"
    words = ["direct", scene, "--out", film, "--report", report, "--set", "one_take=true"]
    assert cli.run([*map(str, words)]) == 0
    judged = reference.run("judge_film.py", film, report, scene.with_suffix(".truth.json")).stdout
    found = json.JSONDecoder().raw_decode(judged[judged.index("{") :])[0]
    assert (found["shots"], found["moments_shown"], found["frames_in_geometry"]) == (1, 1, 0)
    assert found["subject_seen"] >= 0.95 and found["shake_p95"] <= 1.5
    assert len(json.loads(report.read_text())["shots"][0]["passages"]) > 2
