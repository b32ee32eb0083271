"""What Direct and Clear do to the scene, and all that they must leave alone."""

import json

import bpy
import numpy as np
import pytest
import sets
from measuring import assert_plays, camera_track, hides_head, play

from autodirector import api
from autodirector.blender.fcurves import curves_of
from autodirector.blender.records.film import FILM_KEY

pytestmark = pytest.mark.divided

BLOCKS = ("objects", "cameras", "actions", "collections", "meshes", "armatures", "scenes")
EVALUATED = {"matrix_world", "matrix_local", "dimensions"}  # stale on a hidden object, never input
SHORT_SHOTS = {"pace": 1, "max_shot_s": 2}


def values(struct):
    """Every plain property that can be set."""
    plain = [p for p in struct.bl_rna.properties if p.type not in ("POINTER", "COLLECTION")]
    found = {p.identifier: getattr(struct, p.identifier) for p in plain if not p.is_readonly}
    return {
        name: np.array(value).tolist() for name, value in found.items() if name not in EVALUATED
    }


def keys_of(owner):
    return [(values(c), [point.co[:] for point in c.keyframe_points]) for c in curves_of(owner)]


def snapshot(scene, objects, collections=()):
    layer = scene.view_layers[0]
    facts = {"scene": values(scene), "render": values(scene.render), "active": layer.objects.active}
    for obj in objects:
        facts[obj.name] = values(obj)
        facts[obj.name, "in the layer"] = obj.select_get(), obj.hide_get(), obj.mode
        facts[obj.name, "modifiers"] = [values(modifier) for modifier in obj.modifiers]
        facts[obj.name, "particles"] = [values(each.settings) for each in obj.particle_systems]
        facts[obj.name, "keys"] = keys_of(obj), list(obj.keys())
    for name in collections:
        facts[name] = (
            values(bpy.data.collections[name]),
            values(layer.layer_collection.children[name]),
        )
    return facts


def markers(scene):
    return sorted((m.frame, m.name, m.camera and m.camera.name) for m in scene.timeline_markers)


def contents(scene):
    names = {kind: sorted(getattr(bpy.data, kind).keys()) for kind in BLOCKS}
    return names, markers(scene), scene.camera and scene.camera.name, sorted(scene.keys())


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The scene before and after it is directed, and the film."""
    folder, scene = tmp_path_factory.mktemp("edit"), sets.fresh(6)
    sets.walker()
    scene.camera = sets.own_camera("Mine")
    scene.timeline_markers.new("Note", frame=30)
    plain = sets.save(folder / "walk.blend")
    film = api.direct(scene, **SHORT_SHOTS)
    return plain, sets.save(folder / "directed.blend"), film


@pytest.fixture
def walk(files):
    return sets.reopen(files[0])


@pytest.fixture
def directed(files):
    return sets.reopen(files[1])


@pytest.fixture
def film(files):
    """That of `directed`."""
    return files[2]


@pytest.fixture
def busy(walk):
    """Work in progress: things hidden, selected and switched off, and the playhead mid-way."""
    wall, proxy, shed = (sets.box(name, (9, i, 1), (1, 1, 2)) for i, name in enumerate("ABC"))
    wall.modifiers.new("Repeat", "ARRAY").show_viewport = False
    wall.modifiers.new("Thicken", "SOLIDIFY").show_render = False
    wall.modifiers.new("Moss", "PARTICLE_SYSTEM").particle_system.settings.render_type = "OBJECT"
    wall.particle_systems[0].settings.display_percentage = 10
    wall.hide_set(True)
    sets.key(proxy, "hide_viewport", {1: 0, 20: 0, 21: 1})
    sets.gather("Off", [shed]).hide_viewport = True
    for name in ("Anna", "Anna body", "Floor"):
        walk.objects[name].select_set(True)
    bpy.context.view_layer.objects.active = walk.objects["Anna"]
    bpy.ops.object.mode_set(mode="POSE")
    walk.frame_set(37, subframe=0.5)
    return walk


@pytest.mark.smoke
def test_the_users_data_is_not_changed(busy):
    theirs = list(busy.objects)
    before = snapshot(busy, theirs, ["Off"])
    api.direct(busy)
    assert snapshot(busy, theirs, ["Off"]) == before


@pytest.mark.parametrize("done", [0, 0.1, 0.26, 0.4, 0.8])
def test_cancelling_leaves_no_trace(busy, done):
    busy.timeline_markers.new("Other", frame=120).camera = sets.own_camera("Other")
    busy.timeline_markers.new("Mine", frame=100).camera = busy.camera
    before = snapshot(busy, busy.objects, ["Off"]), contents(busy)
    work = api.directing(busy)
    next(step for step in work if step.done >= done)
    work.close()
    assert (snapshot(busy, busy.objects, ["Off"]), contents(busy)) == before


@pytest.mark.parametrize("name", ["Anna", "Anna body", "Wall"])
def test_edit_mode_does_not_change_the_film(walk, name):
    sets.box("Wall", (1.2, -4, 2), (0.2, 12, 4))
    api.direct(walk)
    expected = camera_track(walk)
    obj = bpy.context.view_layer.objects.active = walk.objects[name]
    bpy.ops.object.mode_set(mode="EDIT")
    api.direct(walk)
    assert obj.mode == "EDIT"
    assert np.allclose(camera_track(walk), expected, atol=1e-4)


@pytest.mark.smoke
def test_a_second_run_replaces_the_first_and_clear_removes_it(walk):
    before = contents(walk)
    first = api.direct(walk, **SHORT_SHOTS)
    once = contents(walk)
    assert [shot.camera for shot in first.shots[:3]] == ["sh010", "sh020", "sh030"]
    api.direct(walk, seed=2, pace=0)
    assert api.direct(walk, **SHORT_SHOTS) == first
    assert contents(walk) == once
    assert_plays(walk, first)
    assert api.clear(walk) == len(first.shots)
    assert contents(walk) == before
    assert api.clear(walk) == 0


def test_clear_copes_with_a_deleted_and_a_renamed_camera(walk):
    before = contents(walk)
    api.direct(walk, **SHORT_SHOTS)
    bpy.data.objects.remove(walk.objects["sh010"])
    walk.objects["sh020"].name = "Favourite"
    api.clear(walk)
    assert contents(walk) == before


def test_a_deleted_camera_is_replaced_under_its_own_name(directed, film):
    once = contents(directed)
    for obj in directed.objects:
        obj.select_set(obj.name in ("sh010", "sh020"))
    bpy.ops.object.delete()
    assert api.direct(directed, **SHORT_SHOTS) == film
    assert contents(directed) == once


def test_cameras_are_plain_and_have_few_keys(walk):
    for shot in api.direct(walk, movement=1).shots:
        camera = walk.objects[shot.camera]
        assert not (camera.parent or camera.constraints or camera.animation_data.drivers)
        for curve in (*curves_of(camera), *curves_of(camera.data)):
            assert len(curve.keyframe_points) <= 4 + 2 * (shot.end - shot.start) / 24


def test_the_plan_is_saved_with_the_scene(directed, film):
    assert api.stored_film(directed) == film
    assert api.direct(directed, **SHORT_SHOTS) == film


@pytest.mark.parametrize("act", [api.direct, api.clear, api.stored_film])
def test_a_plan_from_a_newer_version_is_left_alone(directed, act):
    directed[FILM_KEY]["plan"] = plan = json.dumps(
        json.loads(directed[FILM_KEY]["plan"]) | {"version": 99}
    )
    before = contents(directed)
    with pytest.raises(api.UserError, match="version 99"):
        act(directed)
    assert (contents(directed), directed[FILM_KEY]["plan"]) == (before, plan)


@pytest.mark.parametrize("stored", [3, {}, {"plan": "{"}])
@pytest.mark.parametrize("name", [FILM_KEY, "autodirector_choices"])
def test_a_damaged_property_is_named(walk, name, stored):
    walk[name] = stored
    with pytest.raises(api.UserError, match=name):
        api.direct(walk)


def change_the_lens(scene, camera):
    camera.data.lens += 5


def move_a_key(scene, camera):
    curves_of(camera)[2].keyframe_points[0].co.y += 0.3


def offset_it(scene, camera):
    camera.delta_location.z = 0.3


def drag_the_cut(scene, camera):
    scene.timeline_markers[camera.name].frame += 5


def rename_it(scene, camera):
    camera.name = "Favourite"


@pytest.mark.parametrize("edit", [change_the_lens, move_a_key, offset_it, drag_the_cut, rename_it])
def test_an_edited_shot_is_kept(directed, film, edit):
    shot = film.shots[1]
    camera = directed.objects[shot.camera]
    edit(directed, camera)
    frames = [frame for frame in play(directed) if directed.camera == camera]
    keys = keys_of(camera), camera.data.lens
    for seed in (2, 3):
        film = api.direct(directed, seed=seed, **SHORT_SHOTS)
        assert_plays(directed, film)
        assert [shot.camera for shot in film.shots if shot.kept] == [camera.name]
        assert [frame for frame in play(directed) if directed.camera == camera] == frames
        assert (keys_of(camera), camera.data.lens) == keys


def test_the_users_markers_are_kept_or_set_aside_until_clear(walk):
    sets.own_camera("Late", 100)
    before = contents(walk)
    film = api.direct(walk)
    assert_plays(walk, film)
    assert [(s.camera, s.start, s.end) for s in film.shots if s.kept] == [("Late", 100, 144)]
    for choice in ("set_aside", "set_aside", "keep"):
        film = api.direct(walk, own_markers=choice)
        assert_plays(walk, film)
        assert not any(shot.kept for shot in film.shots)
    api.clear(walk)
    assert contents(walk)[:2] == before[:2]


def test_a_cut_rebound_to_the_users_camera_is_kept(directed, film):
    shot = film.shots[1]
    directed.timeline_markers[shot.camera].camera = directed.objects["Mine"]
    film = api.direct(directed, seed=2, **SHORT_SHOTS)
    assert_plays(directed, film)
    assert [(s.camera, s.start, s.end) for s in film.shots if s.kept] == [
        ("Mine", shot.start, shot.end)
    ]


def test_a_full_edit_of_the_users_is_left_with_a_warning(walk):
    sets.own_camera("Only", 1)
    film = api.direct(walk)
    assert_plays(walk, film)
    assert "own_markers" in film.warnings[0]


def test_an_object_of_the_users_keeps_its_name(walk):
    theirs = sets.own_camera("sh010")
    assert_plays(walk, api.direct(walk))
    api.clear(walk)
    assert walk.objects["sh010"] == theirs


@pytest.mark.parametrize("kind", ["EMPTY", "LINK_COPY", "FULL_COPY"])
def test_a_copy_of_the_scene_does_not_harm_the_original(directed, film, kind):
    before = markers(directed), camera_track(directed).tolist(), sorted(directed.objects.keys())
    bpy.ops.scene.new(type=kind)
    copy = bpy.context.scene
    assert copy != directed
    if kind != "EMPTY":
        other = api.direct(copy, seed=2)
        assert_plays(copy, other)
        assert not any(shot.kept for shot in other.shots)
    api.clear(copy)
    assert not [marker for marker in copy.timeline_markers if marker.camera]
    assert not [obj for obj in copy.objects if obj.name.startswith("sh0")]
    bpy.context.window.scene = directed
    assert (
        markers(directed),
        camera_track(directed).tolist(),
        sorted(directed.objects.keys()),
    ) == before
    assert api.direct(directed, **SHORT_SHOTS) == film


def test_a_scene_that_is_not_on_screen_can_be_directed(walk, tmp_path):
    expected = api.direct(walk)
    api.clear(walk)
    bpy.ops.scene.new(type="NEW")
    sets.reopen(sets.save(tmp_path / "two.blend"))
    assert api.direct(bpy.data.scenes["Scene"]) == expected


@pytest.mark.parametrize("frames", [1, 2, 3, 7])
def test_a_very_short_range_is_one_shot(walk, frames):
    walk.frame_start, walk.frame_end = 40, 39 + frames
    film = api.direct(walk)
    assert len(film.shots) == 1
    assert_plays(walk, film)
    assert not any(hides_head(walk, walk.objects["Anna"]) for _ in play(walk))


@pytest.mark.parametrize("start", [0, 1001])
def test_the_film_is_the_same_from_any_start(start):
    """Blender's range cannot start below 0, though the playhead and the handles go there."""
    tracks = []
    for first in (1, start):
        scene = sets.fresh(4, first)
        sets.walker()
        scene.frame_current = -20
        playhead = scene.frame_current
        film = api.direct(scene, **SHORT_SHOTS)
        assert scene.frame_current == playhead
        assert_plays(scene, film)
        assert all(first <= event.start <= event.end < first + 96 for event in film.events)
        tracks.append(camera_track(scene))
    assert np.allclose(*tracks, atol=1e-3)


@pytest.mark.parametrize(("fps", "base"), [(60, 1), (24, 1.001), (60, 2), (12, 1)])
def test_shot_lengths_are_in_seconds(fps, base):
    scene = sets.fresh(7, fps=fps, fps_base=base)
    anna = sets.walker()
    film = api.direct(scene, pace=1, min_shot_s=2, max_shot_s=3)
    assert_plays(scene, film)
    assert all(2 <= (s.end - s.start + 1) * base / fps <= 3.01 for s in film.shots)
    assert not any(hides_head(scene, anna) for _ in play(scene, 5))
