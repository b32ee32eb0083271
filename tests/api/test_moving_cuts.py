"""Moving one cut, and the framing guides."""

import bpy
import numpy as np
import pytest
import sets
import surface
from cues import Stand
from filming import on_screen
from mathutils import Vector

from autodirector import api
from autodirector.blender.records.camera_edits import camera_fingerprint
from autodirector.blender.records.film import edited_camera_names
from autodirector.blender.write.guides import show_guide

PLAN = 'kind = "plan"\nversion = 1\n' + "".join(
    f'[[shot]]\nsubjects = "Anna"\nsize = "{size}"\nduration = 1\n{move}\n'
    for size, move in (
        ("full", 'move = "hold"'),
        ("close", 'move = "hold"'),
        ("medium", 'move = "push_in"\namount = 0.4'),
    )
)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Cuts on frames 25 and 49."""
    folder = tmp_path_factory.mktemp("cuts")
    sets.fresh(3)
    sets.person("Anna", [Stand(3)])
    (folder / "plan.toml").write_text(PLAN)
    api.direct(plan=folder / "plan.toml")
    return sets.save(folder / "film.blend")


@pytest.fixture
def film(saved):
    return sets.reopen(saved)


def cameras():
    return [bpy.data.objects[shot.camera] for shot in api.shots()]


def state():
    shots = [(shot.start, shot.kept) for shot in api.shots()]
    return shots, [*map(camera_fingerprint, cameras())]


def pose(scene, frame):
    scene.frame_set(frame)
    return np.array(scene.camera.matrix_world)


def test_within_the_keys_no_camera_changes_and_direct_keeps_the_cut(film):
    _, before = state()
    api.move_cut(film, 25, 29)
    assert state() == ([(1, True), (29, True), (49, False)], before)
    assert [shot.start for shot in api.stored_film().shots] == [1, 29, 49]
    assert [shot.start for shot in api.direct().shots][:3] == [1, 29, 49]


def test_a_still_camera_that_outgrows_its_keys_keeps_its_picture(film):
    was, (_, before) = pose(film, 10), state()
    assert not api.move_cut(film, 25, 40).warnings
    assert cameras()[0].animation_data.action.frame_range[1] > 39
    assert pose(film, 39) == pytest.approx(was, abs=1e-4)
    assert state()[1][1:] == before[1:]


def test_a_move_keeps_its_amount_in_a_shorter_shot(film):
    api.move_cut(film, 49, 60)
    travel = pose(film, 72)[:3, 3] - pose(film, 60)[:3, 3]
    assert np.linalg.norm(travel) == pytest.approx(0.4, abs=0.03)
    assert cameras()[1].animation_data.action.frame_range[1] > 59


def test_cancelling_puts_the_cut_back(film):
    before, work = state(), api.moving_cut(film, 25, 40)
    next(work)
    work.close()
    assert state() == before


def test_an_edited_camera_is_left_alone_with_a_warning(film):
    cameras()[0].data.lens = 21
    (warning,) = api.move_cut(film, 25, 40).warnings
    assert "edited" in warning and cameras()[0].data.lens == 21


def test_in_slowed_time_the_cut_falls_where_a_marker_can(film):
    film.render.frame_map_new, film.frame_end = 200, 144
    api.move_cut(film, 50, 55)
    assert [shot.start for shot in api.shots()] == [1, 54, 98]
    assert sorted(marker.frame for marker in film.timeline_markers) == [1, 27, 49]


@pytest.mark.parametrize(
    ("frame", "to", "words"),
    [(1, 5, "no cut on frame 1"), (25, 49, "frames 2-48"), (25, 1, "2-48"), (25, 15, "in the way")],
)
def test_a_cut_that_cannot_move_says_why(film, frame, to, words):
    film.timeline_markers.new("again", frame=20).camera = cameras()[0]
    before = state()
    with pytest.raises(api.UserError, match=words):
        api.move_cut(film, frame, to)
    assert state() == before


def test_the_record_knows_where_the_subjects_eyes_are(film):
    film.frame_set(30)
    shot = api.shots()[1]
    _, *eyes = min(shot.eye_track, key=lambda row: abs(row[0] - 30))
    assert on_screen(film, Vector(eyes))[:2] == pytest.approx(shot.screen, abs=0.02)


def test_guides_are_no_edit_and_new_cameras_have_them(film):
    assert all(camera.data.show_composition_thirds for camera in cameras())
    api.lock_shot(film, 30)
    before = state()
    show_guide(film, "thirds", False)
    show_guide(film, "safe_areas", True)
    assert state() == before and not edited_camera_names(film)
    assert not api.change_shot(film, 1, roll=5).warnings
    shown = [(c.data.show_composition_thirds, c.data.show_safe_areas) for c in cameras()]
    assert shown == [(False, True)] * 3


def test_guides_are_no_edit_in_a_film_of_the_first_release():
    scene = sets.reopen(surface.RELEASES / "0.1.0" / "film.blend")
    before = state(), edited_camera_names(scene)
    show_guide(scene, "center", True)
    assert (state(), edited_camera_names(scene)) == before
    assert scene.camera.data.show_composition_center
