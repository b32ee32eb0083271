"""Check finds the faults that are planted, and those of simple cameras, and no others."""

import json

import bpy
import pytest
import reference
import sets
from planted_cameras import ANNA, aim, on_anna, on_ben

from autodirector import api, cli


@pytest.fixture(scope="module")
def talk_file(tmp_path_factory):
    sets.conversation(4)
    return sets.save(tmp_path_factory.mktemp("check") / "talk.blend")


@pytest.fixture
def talk(talk_file):
    return sets.reopen(talk_file)


def faults(scene):
    return [(fault.kind, fault.start, fault.end) for fault in api.check(scene).faults]


def test_a_sound_hand_made_edit_passes_and_is_left_alone(talk):
    aim("Wide", 1, (0, -7, 1.4), (0, 0, 1), 40), on_anna(frame=30), on_ben(frame=60)
    talk.timeline_markers.new("A note", frame=40)
    talk.frame_set(33)
    assert faults(talk) == []
    assert (talk.frame_current, talk.camera.name) == (33, "A")


def test_a_hidden_subject_is_named_with_its_frames_and_what_hides_it(talk):
    on_anna(), on_ben()
    door = sets.box("Door", (-1.2, -1.5, 1), (0.5, 0.5, 2))
    sets.key(door, "location", {59: -9, 60: 1, 80: 1, 81: -9}, 2)
    (fault,) = api.check(talk).faults
    assert (fault.kind, fault.start, fault.end, fault.fix_frames) == ("hidden", 60, 80, (49, 96))
    assert fault.words == "'Ben' is hidden from 'B' by 'Door'."


def test_a_wall_that_is_clipped_away_hides_nobody(talk):
    camera = on_anna()
    sets.box("Wall", (1.8, -2, 1.5), (3, 0.05, 3))
    assert faults(talk) == [("hidden", 1, 96)]
    camera.data.clip_start = 2
    assert faults(talk) == []


def test_a_cropped_head_is_found_and_a_lens_shift_mends_it(talk):
    camera = aim("Low", 1, (2.4, -2.5, 0.9), (-0.6, 0, 0.8))
    assert faults(talk) == [("cropped", 1, 96)]
    camera.data.shift_y = 0.25
    assert faults(talk) == []


def test_walking_through_a_still_frame_is_no_fault():
    scene = sets.fresh(5)
    sets.walker(start=(-3.5, 0), to=(5, 0))
    aim("Still", 1, (0, -4, 1.3), (0, 0, 1.3))
    assert faults(scene) == []


@pytest.mark.parametrize("size", [0.1, 1.5])
def test_a_camera_in_geometry(talk, size):
    on_anna(), on_ben()
    sets.box("Pillar", (2.4, -2.5, 1.5), (size, size, 2.8))
    (fault,) = api.check(talk).faults
    assert (fault.kind, fault.start, fault.end) == ("geometry", 1, 48)
    assert "'Pillar'" in fault.words


def test_a_flight_through_a_wall_is_found_with_no_actors():
    scene = sets.fresh(2)
    sets.sheet("Wall", (-5, 0, 0), (5, 0, 0), (5, 0, 3), (-5, 0, 3))
    sets.travel(sets.own_camera("Drone", 1), (0, 6, 1.4))
    assert faults(scene) == [("geometry", 25, 25)]
    assert "no actors" in api.check(scene).warnings[0]


@pytest.mark.parametrize(
    ("place", "lens", "jumps"),
    [((2.7, -2.0, 1.5), 75, True), ((2.7, -2.0, 1.5), 35, False), ((2.4, -2.5, 1.5), 70, False)],
    ids=["a little round", "much wider", "no visible cut"],
)
def test_a_jump_cut(talk, place, lens, jumps):
    on_anna(), aim("B", 49, place, ANNA, lens)
    assert faults(talk) == [("jump_cut", 49, 49)] * jumps


def test_a_crossed_line(talk):
    on_anna(), on_ben(side=1)
    (fault,) = api.check(talk).faults
    assert (fault.kind, fault.start) == ("crossed_line", 49)
    assert "between 'Anna' and 'Ben'" in fault.words


@pytest.mark.parametrize(("cut", "flash", "left"), [(5, (1, 4), "B"), (92, (92, 96), "A")])
def test_a_flash_shot_is_merged_into_its_neighbour(talk, cut, flash, left):
    on_anna(), on_ben(frame=cut)
    (fault,) = api.check(talk).faults
    assert (fault.kind, fault.start, fault.end) == ("flash", *flash)
    api.fix(talk, fault)
    assert [(marker.name, marker.frame) for marker in talk.timeline_markers] == [(left, 1)]
    with pytest.raises(api.UserError, match="Check it again"):
        api.fix(talk, fault)


@pytest.mark.parametrize("kind", ["hidden", "cropped", "geometry", "jump_cut", "crossed_line"])
def test_shooting_again_mends_it_and_clear_brings_the_artists_shot_back(talk, kind):
    on_anna()
    if kind == "jump_cut":
        aim("B", 49, (2.7, -2.0, 1.5), ANNA)
    elif kind == "cropped":
        aim("B", 49, (-2.4, -2.5, 0.9), (0.6, 0, 0.8))
    else:
        place = on_ben(side=1 if kind == "crossed_line" else -1).location
        if kind != "crossed_line":
            sets.box("Post", place if kind == "geometry" else (-1.8, -2, 1.5), (0.4, 0.4, 3))
    (fault,) = api.check(talk).faults
    assert fault.kind == kind
    api.fix(talk, fault)
    assert faults(talk) == []
    api.clear(talk)
    assert [marker.camera.name for marker in talk.timeline_markers] == ["A", "B"]


def test_orphan_markers_are_flagged_and_removed(talk):
    film = api.direct(talk, max_shot_s=2)
    bpy.data.objects.remove(bpy.data.objects[film.shots[-1].camera])
    on_anna("Second", 1)
    on_anna("Off", 20).hide_render = True
    orphans = [fault for fault in api.check(talk).faults if fault.kind == "orphan"]
    assert [fault.camera for fault in orphans] == ["Second", "Off", film.shots[-1].camera]
    for fault in orphans:
        api.fix(talk, fault)
    assert [marker.name for marker in talk.timeline_markers] == [s.camera for s in film.shots[:-1]]


def test_the_exit_code_and_the_report(talk, talk_file, tmp_path, capfd):
    on_anna()
    sound, report = sets.save(tmp_path / "sound.blend"), tmp_path / "report.json"
    on_ben(side=1)
    crossed = sets.save(tmp_path / "crossed.blend")
    assert cli.run(["check", str(sound)]) == 0
    assert cli.run(["check", str(crossed), "--report", str(report)]) == 1
    (fault,) = json.loads(report.read_text())["faults"]
    assert (fault["kind"], fault["start"], fault["fix_frames"]) == ("crossed_line", 49, [49, 96])
    assert fault["remedy"] in capfd.readouterr().out
    assert cli.run(["check", str(talk_file)]) == 2
    assert "no camera" in capfd.readouterr().err


def test_the_directors_own_film_passes():
    scene = sets.reopen(reference.scene("dialogue"))
    api.direct(scene)
    assert faults(scene) == []


def test_the_faults_of_a_simple_rule_are_found(tmp_path):
    source = reference.scene("dialogue")
    truth = source.with_suffix(".truth.json")
    assert reference.run("baselines.py", "greedy", source, truth, tmp_path / "film").returncode == 0
    found = faults(sets.reopen(tmp_path / "film.blend"))
    # Where the outside judge finds them.
    for kind, frame in (("geometry", 131), ("geometry", 617), ("crossed_line", 602)):
        assert any(each == kind and start <= frame <= end for each, start, end in found)
    assert "cropped" in {kind for kind, *_ in found}
