"""The artist's loop: change, retake, lock, split, merge and redo, and nothing lost by directing."""

from itertools import pairwise

import bpy
import numpy as np
import pytest
import reference
import sets
from cues import Walk
from filming import joint, on_screen
from plans import place, plan, tilt

import autodirector
from autodirector import api, cli
from autodirector.blender.read.current_film import plays_past_keys, timeline_shots
from autodirector.blender.records.camera_edits import camera_fingerprint
from autodirector.blender.records.film import read_film_record

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    api.direct(sets.conversation(15), pace=0.7)
    return sets.save(tmp_path_factory.mktemp("edit") / "edit.blend")


@pytest.fixture
def edit(saved):
    scene = sets.reopen(saved)
    assert len(api.shots(scene)) >= 5
    return scene


def cameras(scene):
    """Each shot's frames, its camera's name and all that the camera is."""
    return [
        (s.start, s.end, s.camera, camera_fingerprint(scene.objects[s.camera]))
        for s in api.shots(scene)
    ]


def markers(scene):
    return sorted((m.frame, m.name, m.camera and m.camera.name) for m in scene.timeline_markers)


def is_tidy(scene):
    """One marker to a cut, each playing, and no camera of ours left over."""
    shots = api.shots(scene)
    assert [frame for frame, _, camera in markers(scene) if camera] == [s.start for s in shots]
    assert {camera.name for camera in read_film_record(scene).cameras} <= {s.camera for s in shots}
    assert len(bpy.data.cameras) == sum(obj.type == "CAMERA" for obj in bpy.data.objects)
    assert all(a.end + 1 == b.start for a, b in pairwise(shots))
    return True


@pytest.mark.parametrize(
    "change",
    [
        {"size": "full"},
        {"subjects": ("Ben",)},
        {"lens_mm": 21},
        {"move": "orbit"},
        {"angle": "high"},
    ],
    ids=str,
)
def test_a_change_solves_that_shot_alone_and_survives(edit, change):
    before, was = cameras(edit), api.shots(edit)[1]
    api.change_shot(edit, was.start + 3, **change)
    after, shot = cameras(edit), api.shots(edit)[1]
    ((key, value),) = change.items()
    assert (
        abs(tilt((shot.start + shot.end) // 2) + 30) < 2
        if key == "angle"
        else getattr(shot, key) == value
    )
    assert key == "subjects" or shot.subjects == was.subjects
    assert after[1][:3] == before[1][:3] and after[1] != before[1]
    assert after[:1] + after[2:] == before[:1] + before[2:]
    assert [s.kept for s in api.shots(edit)][:3] == [False, True, False] and is_tidy(edit)
    if key == "size":
        again = api.direct(edit, seed=4)
        assert after[1] in cameras(edit)
        assert shot in again.shots


def test_a_retake_is_in_the_films_own_style():
    scene = sets.conversation(3)
    api.direct(scene, preset="dialogue", sensor_mm=24)
    shot = api.change_shot(scene, 1, size="medium").shots[0]
    assert scene.objects[shot.camera].data.sensor_width == 24


def test_changes_add_up(edit):
    frame = api.shots(edit)[2].start
    api.change_shot(edit, frame, lens_mm=27)
    api.change_shot(edit, frame, size="medium_long")
    shot = api.shots(edit)[2]
    assert (shot.lens_mm, shot.size) == (27, "medium_long")


def test_a_bad_change_changes_nothing(edit):
    before = cameras(edit)
    for change, said in (
        ({"size": "huge"}, "'size' cannot be"),
        ({"lense": 3}, "lens_mm"),
        ({"subjects": "Bem"}, "^sh010: .*'Ben'"),
    ):
        with pytest.raises(api.UserError, match=said):
            api.change_shot(edit, 1, **change)
    work = api.changing_shot(edit, 1, {"size": "close"})
    next(work), next(work), work.close()
    assert cameras(edit) == before


@pytest.mark.smoke
def test_takes_differ_and_step_back(edit):
    was = api.shots(edit)[1]
    middle, seen = (was.start + was.end) // 2, []
    for step in (0, 1, 1, -1, -1):
        if step:
            api.step_take(edit, middle, step)
        shot = api.shots(edit)[1]
        assert shot.subjects[0] == was.subjects[0]
        seen.append((shot.take, shot.size, place(middle)))
    assert [take for take, _, _ in seen] == [1, 2, 3, 2, 1]
    assert min((seen[a][2] - seen[b][2]).length for a, b in ((0, 1), (1, 2), (0, 2))) > 0.5
    assert seen[3] == seen[1]
    assert seen[4][1] == seen[0][1] and (seen[4][2] - seen[0][2]).length < 0.6


def test_lock_and_unlock(edit):
    second = cameras(edit)[1]
    api.lock_shot(edit, second[0])
    api.direct(edit, seed=3)
    assert second in cameras(edit)
    edit.objects[second[2]].data.lens += 1
    api.lock_shot(edit, second[0], False)
    assert not any(shot.kept for shot in api.direct(edit, seed=3).shots)


def test_split_and_merge(edit):
    before = cameras(edit)
    start, end, name, state = max(before, key=lambda each: each[1] - each[0])
    number, cut = before.index((start, end, name, state)), (start + end) // 2
    assert not api.split_shot(edit, cut).warnings
    after = cameras(edit)
    assert after[number] == (start, cut - 1, name, state)
    assert after[number + 1][:3] == (cut, end, f"sh{int(name[2:]) + 5:03}")
    assert (place(cut) - place(cut - 1)).length > 0.5 and is_tidy(edit)
    api.direct(edit, seed=2)
    assert set(after[number : number + 2]) < set(cameras(edit))
    api.merge_shots(edit, start)
    assert (start, end, name) in [each[:3] for each in cameras(edit)] and is_tidy(edit)


@pytest.mark.parametrize("locks", [(), (True,), (False, True)], ids=str)
def test_a_hand_edited_camera_is_merged_as_it_is(edit, locks, tmp_path):
    first, second, *_ = api.shots(edit)
    edit.objects[first.camera].data.lens = 99
    for locked in locks:
        api.lock_shot(edit, 1, locked)
    edit = sets.reopen(sets.save(tmp_path / "locked.blend"))
    api.merge_shots(edit, 1)
    merged = api.shots(edit)[0]
    assert (merged.end, merged.lens_mm, merged.kept) == (second.end, 99, True) and is_tidy(edit)


def test_redoing_a_range_cuts_round_what_is_locked(edit):
    before = cameras(edit)
    api.lock_shot(edit, before[2][0])
    first, last = before[0][1] - 10, before[3][1]
    for _ in range(2):
        earlier = cameras(edit)
        api.reshoot(edit, (first, last), keep_locked=True)
        after = cameras(edit)
        assert after != earlier
        assert after[0] == (1, first - 1, *before[0][2:])
        assert before[2] in after and after[-len(before[4:]) :] == before[4:] and is_tidy(edit)
    with pytest.raises(api.UserError, match="is locked"):
        api.reshoot(edit, before[2][:2], keep_locked=True)


@pytest.mark.parametrize("marked", [True, False])
def test_reshooting_within_the_artists_own_shot_can_be_cleared(marked):
    scene = sets.conversation(6)
    scene.camera = sets.own_camera("Mine", 1 if marked else None)
    before = markers(scene), set(bpy.data.objects)
    api.reshoot(scene, (49, 96))
    api.reshoot(scene, (1, 24))
    shots = api.shots(scene)
    assert [(s.start, s.end) for s in shots if s.camera == "Mine"] == [(25, 48), (97, 144)]
    api.clear(scene)
    assert (markers(scene), set(bpy.data.objects), scene.camera.name) == (*before, "Mine")


def test_a_retake_keeps_the_replays(edit):
    shots = [{"frames": [1, 48], "subjects": "Anna"}, {"frames": [25, 48], "speed": 0.5}]
    film = api.direct(edit, plan={"kind": "plan", "version": 1, "shot": shots})
    after = api.split_shot(edit, 25)
    assert [(s.story_start, s.story_end, s.speed) for s in after.screen[:3]] == [
        (1, 24, 1),
        (25, 48, 1),
        (25, 48, 0.5),
    ]
    assert after.replays == film.replays and after.screened()[2][1] == film.replays[0]


@pytest.fixture(scope="module")
def saved_walk(tmp_path_factory):
    scene = sets.fresh(20)
    sets.person("Anna", [Walk([(40, 0)])], (-13, 0), (40, 0))
    api.direct(scene, pace=0.7, movement=1, max_shot_s=4)
    return sets.save(tmp_path_factory.mktemp("walk") / "walk.blend")


def is_framed(scene, frame):
    scene.frame_set(frame)
    x, y, _ = on_screen(scene, joint(scene.objects["Anna"], "Head"))
    return 0.1 < x < 0.9 and 0 < y < 1


def test_three_edits_survive_the_redoing_of_another_shot(saved_walk, tmp_path):
    scene = sets.reopen(saved_walk)
    first, second, third, _, fifth, *_ = api.shots(scene)
    scene.timeline_markers[third.camera].frame += 8
    camera = scene.objects[second.camera]
    camera.data.lens, camera.name = second.lens_mm - 2, "Favourite"
    before = cameras(scene)
    api.reshoot(scene, (fifth.start, fifth.end))
    after = cameras(scene)
    assert after[:4] + after[5:] == before[:4] + before[5:]
    assert after[4][:3] == before[4][:3] and after[4] != before[4]
    listed = api.shots(scene)[1]
    assert (listed.camera, listed.end, listed.lens_mm) == (
        "Favourite",
        second.end + 8,
        second.lens_mm - 2,
    )
    assert all(is_framed(scene, frame) for frame in range(second.end, second.end + 9))

    reference.command(
        "direct", sets.save(tmp_path / "a.blend"), "--out", tmp_path / "b.blend", "--seed", 9
    )
    scene = sets.reopen(tmp_path / "b.blend")
    assert {after[1], after[2], after[4]} < set(cameras(scene))
    assert first.end == after[1][0] - 1


def test_a_shot_is_fitted_to_a_cut_dragged_far(saved_walk):
    scene = sets.reopen(saved_walk)
    _, second, third, *_ = api.shots(scene)
    scene.timeline_markers[third.camera].frame += 30

    def overrun():
        record = read_film_record(scene)
        return [
            each.camera.name
            for each in timeline_shots(scene, record)
            if plays_past_keys(each, record)
        ]

    assert overrun() == [second.camera]
    api.change_shot(scene, second.start)
    fitted = api.shots(scene)[1]
    assert (fitted.end, fitted.size, fitted.lens_mm) == (
        second.end + 30,
        second.size,
        second.lens_mm,
    )
    assert not overrun() and all(
        is_framed(scene, frame) for frame in range(fitted.start, fitted.end + 1)
    )
    assert api.stored_plan(scene).shots[1].frames == (fitted.start, fitted.end)


@pytest.mark.smoke
def test_the_buttons(edit):
    autodirector.register()
    try:
        tools, second = bpy.ops.autodirector, api.shots(edit)[1]
        edit.frame_set(second.start)
        assert not tools.split_shot.poll()
        tools.set_shot_subject(value="Anna")
        tools.set_shot_size(value="medium")
        tools.set_shot_lens(value="35")
        shot = api.shots(edit)[1]
        assert (shot.subjects, shot.size, shot.lens_mm) == (("Anna",), "medium", 35)
        tools.lock_shot(frame=second.start, locked=False)
        tools.redo_range(first=second.start, last=second.end)
        assert api.shots(edit)[1] != shot
        edit.frame_set(edit.frame_end)
        assert not tools.merge_shots.poll()
    finally:
        autodirector.unregister()


def test_the_redo_command(saved, tmp_path):
    out = str(tmp_path / "redone.blend")
    assert cli.run(["redo", str(saved), "--frames", "100", "220", "--out", out]) == 0
    edges = np.ravel([(shot.start, shot.end) for shot in api.shots(sets.reopen(out))])
    assert {99, 100, 220, 221} < set(edges)


def test_the_marker_of_a_deleted_camera_goes_and_a_note_like_it_stays(edit):
    _, second, third, *_ = api.shots(edit)
    api.lock_shot(edit, second.start)
    edit.timeline_markers.new(third.camera, frame=third.start)
    for shot in (second, third):
        bpy.data.objects.remove(edit.objects[shot.camera])
    api.lock_shot(edit, 1)
    api.clear(edit)
    assert markers(edit) == [(third.start, third.camera, None)]


@pytest.fixture(scope="module")
def saved_short(tmp_path_factory):
    """With settings that the sidebar does not have, as from the command line."""
    fragments = [{"duration": 1, "subjects": "Anna"}, {"duration": 1}]
    hero = {"name": "hero", "note": "She knows", "fragment": fragments}
    shots = hero, {"frames": [49, 72], "subjects": "Anna"}
    settings = {"sensor_mm": 24, "shot_names": "v2_##_a1", "matters": "Anna@1-9*2"}
    api.direct(sets.conversation(3), plan=plan(*shots), **settings)
    return sets.save(tmp_path_factory.mktemp("short") / "short.blend")


@pytest.fixture
def short(saved_short):
    return sets.reopen(saved_short)


def test_a_split_keeps_the_films_settings_and_can_be_written_as_a_plan(short):
    api.split_shot(short, 60)
    api.split_shot(short, 13)
    shots = api.shots(short)
    assert [shot.camera for shot in shots] == ["hero", "v2_05_a1", "v2_20_a1", "v2_25_a1"]
    assert short.objects["v2_25_a1"].data.sensor_width == 24
    written = api.stored_plan(short).shots
    assert [each.duration for each in written[0].fragments] == [None]
    (new,) = written[3].fragments
    assert (new.subjects[0], new.size) == (shots[3].subjects[0], shots[3].size)


def test_a_retake_keeps_its_name_and_its_note_until_it_shows_someone_else(short):
    api.change_shot(short, 1, size="full")
    api.step_take(short, 1)
    written = api.stored_plan(short).shots[0]
    assert (written.name, written.note) == ("hero", "She knows")
    short.objects["hero"].name = "Ben's turn"
    shot = api.change_shot(short, 1, subjects="Ben").shots[0]
    assert shot.camera == api.stored_plan(short).shots[0].name == "Ben's turn"
    assert shot.reason != "She knows"
    short.objects["Ben's turn"].name = too_long_for_a_plan = "x" * 60
    api.change_shot(short, 1, size="medium")
    assert api.step_take(short, 1).shots[0].camera == too_long_for_a_plan


def test_a_full_copy_of_the_scene_knows_its_actors(short):
    bpy.ops.scene.new(type="FULL_COPY")
    (copy,) = set(bpy.data.scenes) - {short}
    assert api.change_shot(copy, 60, size="full").shots[1].subjects == ("Anna.001",)
    assert api.stored_plan(copy).shots[0].fragments[0].subjects == ("Anna.001",)


def test_a_renamed_actor_is_chosen_anew(short):
    short.objects["Anna"].name = "Zoe"
    with pytest.raises(api.UserError, match=r"'Anna'.*Choose the shot's subject anew"):
        api.step_take(short, 60)
    film = api.change_shot(short, 60, subjects="Zoe")
    assert set(film.actors) == {"Zoe", "Ben"}
    assert "settings name 'Anna', which is no longer" in film.warnings[0]


def test_an_edited_camera_that_is_merged_away_is_kept_aside(short):
    for shot in api.shots(short):
        short.objects[shot.camera].data.lens = 99
    (warning,) = api.merge_shots(short, 1).warnings
    assert "'v2_20_a1 (kept)'" in warning and bpy.data.objects["v2_20_a1 (kept)"].data.lens == 99


def test_a_marker_may_look_through_an_empty(short):
    short.timeline_markers.new("look", frame=66).camera = sets.add("Empty", at=(0, -5, 1))
    assert api.change_shot(short, 60, size="full").shots[-1].camera == "Empty"


def test_a_version_has_the_films_style_and_what_was_added_since(short):
    version = api.reframe(short)
    sets.box("Crate", (0, 30, 0), (1, 1, 1))
    assert api.reframe(short) == version and "Crate" in version.objects
    assert version.objects["hero_9x16"].data.sensor_width == 24
