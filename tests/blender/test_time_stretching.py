"""Under Time Stretching, what is reported, what is played and what is rendered agree."""

from pathlib import Path

import bpy
import numpy as np
import pytest
import reference
import sets
from bpy_extras.object_utils import world_to_camera_view
from crowds import shown_bodies
from staged import do, story

from autodirector import api
from autodirector.blender.crowd.store import crowd_objects
from autodirector.blender.read.current_film import plays_past_keys, timeline_shots
from autodirector.blender.records.film import FILM_KEY, read_film_record
from autodirector.blender.timing import time_stretch_of

pytestmark = pytest.mark.divided

SHORT = {"min_shot_s": 0.8, "max_shot_s": 2}
RATIOS = [(100, 50), (100, 200), (100, 33), (24, 30), (100, 700)]


def stretch(scene, old, new):
    scene.render.frame_map_old, scene.render.frame_map_new = old, new


def frames_of(scene):
    return range(scene.frame_start, scene.frame_end + 1)


def cart_scene(old, new, start=1):
    """A box that crosses 12 m in the scene's 48 frames."""
    scene = sets.fresh(4, start, fps=12)
    stretch(scene, old, new)
    cart = sets.box("Cart", (0, 0, 0.5), (1, 1, 1))
    sets.key(cart, "location", {start * old / new: 0, scene.frame_end * old / new: 12})
    return scene


def spans(shots):
    return [(shot.camera, shot.start, shot.end) for shot in shots]


def assert_plays(scene, shots, subject="Cart"):
    """Blender has each shot's camera on each of its frames, with the subject in view."""
    assert [f for s in shots for f in range(s.start, s.end + 1)] == list(frames_of(scene))
    assert spans(api.shots(scene)) == spans(shots)
    for shot in shots:
        for frame in range(shot.start, shot.end + 1):
            scene.frame_set(frame)
            graph = scene.view_layers[0].depsgraph
            assert scene.camera.name == shot.camera, frame
            if shot.subjects:
                point = scene.objects[subject or shot.subjects[0]].evaluated_get(graph)
                camera = scene.camera.evaluated_get(graph)
                x, y, depth = world_to_camera_view(scene, camera, point.matrix_world.translation)
                assert min(x, y, 1 - x, 1 - y, depth) > 0, frame


@pytest.mark.parametrize(("old", "new"), [*RATIOS, (100, 300), (7, 41), (13, 11), (1, 107)])
def test_conversions_agree_with_blenders_markers(old, new):
    scene = sets.fresh()
    stretch(scene, old, new)
    time, camera = time_stretch_of(scene), bpy.data.cameras.new("Camera")
    for frame in {time.marker(f) + step for f in range(250) for step in (-1, 0, 1)}:
        scene.timeline_markers.new("", frame=frame).camera = sets.add(str(frame), camera)
    reached = []
    for frame in range(250):
        scene.frame_set(frame)
        reached.append(int(scene.camera.name))
    assert reached == [time.marker(frame) for frame in range(250)]
    cuts = [0, *(np.flatnonzero(np.diff(reached)) + 1)]
    for frame in range(cuts[-1]):
        assert time.next_cut(frame) == min(cut for cut in cuts if cut >= frame)
        assert time.previous_cut(frame) == max(cut for cut in cuts if cut <= frame)


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize(("old", "new"), RATIOS)
def test_the_film_and_its_cut_list_are_in_the_frames_that_render(old, new, live):
    scene = cart_scene(old, new, start=1 if live else 101)
    film = api.direct(scene, live=live, **SHORT)
    assert len(film.shots) > 1
    assert_plays(scene, film.shots)
    assert [(c.story_start, c.story_end) for c in api.cut_list(scene).cuts] == [
        (shot.start, shot.end) for shot in film.shots
    ]
    record = read_film_record(scene)
    assert not any(plays_past_keys(each, record) for each in timeline_shots(scene, record))
    assert api.out_of_date(scene) == ()
    assert (scene.render.frame_map_old, scene.render.frame_map_new) == (old, new)


@pytest.mark.parametrize(("old", "new"), [(100, 33), (24, 30), (100, 700)])
def test_recutting(old, new):
    scene = cart_scene(old, new)
    api.direct(scene, **SHORT)
    assert_plays(scene, api.reshoot(scene, (1, 31)).shots)
    merged = api.merge_shots(scene, 1).shots
    assert_plays(scene, merged)
    split = api.split_shot(scene, 11).shots
    assert len(split) == len(merged) + 1
    assert split[1].start == (7 if new == 700 else 10 if new == 30 else 11)
    assert_plays(scene, split)
    assert_plays(scene, api.step_take(scene, 1).shots)
    locked = spans(shot for shot in api.shots(scene) if shot.kept)
    film = api.direct(scene, seed=5, **SHORT)
    assert set(locked) <= set(spans(film.shots))
    assert_plays(scene, film.shots)
    api.clear(scene)
    assert not scene.timeline_markers


def test_a_shot_between_two_marker_positions_cannot_be_split():
    scene = cart_scene(1, 100)
    api.direct(scene, **SHORT)
    with pytest.raises(api.UserError, match="too short to split"):
        api.split_shot(scene, 20)


@pytest.mark.parametrize(("new", "cut"), [(50, 8), (200, 30)])
def test_the_artists_markers_are_kept_where_they_play(new, cut):
    scene = cart_scene(100, new)
    sets.own_camera("Opening", 1), sets.own_camera("Mine", 15)
    assert spans(api.direct(scene).shots) == [("Opening", 1, cut - 1), ("Mine", cut, 48)]
    assert spans(api.reshoot(scene, (34, 39)).shots)[-1] == ("Mine", 40, 48)
    api.clear(scene)
    assert [marker.frame for marker in scene.timeline_markers] == [1, 15]


def test_a_plan_is_in_scene_frames_and_cuts_where_it_can():
    scene = cart_scene(100, 400)
    scene.timeline_markers.new("there", frame=9)
    shots = [{"frames": [1, 17], "subjects": "Cart"}, {"end": "there", "subjects": "Cart"}]
    film = api.direct(scene, plan={"kind": "plan", "version": 1, "shot": shots}, **SHORT)
    assert [shot.start for shot in film.shots] == [1, 20, 36]
    assert any("frames 1-19" in warning for warning in film.warnings)
    assert_plays(scene, film.shots)
    version = api.reframe(scene)
    assert [shot.start for shot in api.shots(version)] == [1, 20, 36]
    assert_plays(version, api.stored_film(version).shots)


def test_a_film_follows_a_later_change_of_stretch():
    scene = cart_scene(100, 100)
    replay = {"frames": [11, 20], "subjects": "Cart", "replay": True}
    made = api.direct(scene, plan={"kind": "plan", "version": 1, "shot": [replay]}, **SHORT)
    scene.render.frame_map_new, scene.frame_end = 200, 96
    assert [s.start for s in api.shots(scene)] == [1, *(2 * s.start for s in made.shots[1:])]
    assert [s.start for s in api.stored_film(scene).shots] == [s.start for s in api.shots(scene)]
    cuts = api.cut_list(scene).cuts
    assert [(c.story_start, c.story_end) for c in cuts if c.replay] == [(22, 41)]
    assert cuts[-1].end == 96 + 20
    assert api.out_of_date(scene) == ()
    scene.render.frame_map_new, scene.frame_end = 50, 48
    assert [(f.kind, f.start, f.end) for f in api.out_of_date(scene)] == [("stale_film", 25, 48)]
    api.update(scene)
    assert api.out_of_date(scene) == ()
    assert_plays(scene, api.shots(scene))


def test_a_released_film_is_in_animation_frames():
    scene = sets.reopen(Path(__file__).parents[1] / "releases" / "0.1.0" / "film.blend")
    scene = next(each for each in bpy.data.scenes if FILM_KEY in each)
    starts = [shot.start for shot in api.stored_film(scene).shots]
    scene.render.frame_map_new = 200
    assert [s.start for s in api.stored_film(scene).shots][1:] == [2 * s for s in starts[1:]]


@pytest.mark.parametrize("new", [50, 200])
def test_a_render_shows_what_blender_would(new, tmp_path):
    scene = cart_scene(100, new)
    cut = api.direct(scene, **SHORT).shots[1].start
    scene.render.engine, scene.render.resolution_percentage = "BLENDER_WORKBENCH", 3
    paths = api.render(scene, tmp_path / "out", (cut - 1, cut)).frames
    scene.frame_start, scene.frame_end, scene.render.filepath = cut - 1, cut, f"{tmp_path}/own"
    bpy.ops.render.render(animation=True)
    for ours, own in zip(paths, sorted(tmp_path.glob("own*.png")), strict=True):
        assert np.allclose(*(bpy.data.images.load(str(p)).pixels[:] for p in (ours, own)))


@pytest.mark.parametrize("new", [50, 250])
def test_a_crowd_lasts_the_scene_and_its_tracks_are_as_played(new):
    scene = sets.fresh(2, fps=12)
    stretch(scene, 100, new)
    for name, x in (("Start", 0), ("Goal", 20)):
        sets.sheet(name, *((x + a, b, 0) for a, b in sets.square(1))).hide_render = True
    group = {"name": "One", "count": 1, "ground": "Floor", "area": "Start", "goal": "Goal"}
    crowd = api.populate(scene, {"kind": "crowd", "version": 1, "group": [group]})
    places = crowd.groups[0].places[:, 0]
    assert crowd.frames == frames_of(scene)
    assert len(places) == 24
    assert places[-1, 0] > places[-2, 0]
    for frame in (1, 13, 24):
        (body,) = shown_bodies(scene, frame, crowd_objects(scene))
        assert np.abs(body.mean(axis=0) - places[frame - 1])[:2].max() < 0.15
    assert api.out_of_date(scene) == ()
    api.edit_agent(scene, "One", 0, delay=2)
    scene.render.frame_map_new = new // 2
    assert [fault.kind for fault in api.out_of_date(scene)] == ["stale_crowd"]


def test_a_story_is_stretched_and_its_moments_are_scene_frames():
    scene = sets.fresh(fps=12)
    told = story(do("translate", to=[-1.5, 2], name="go"), actors={"Anna": {"at": [-1.5, 0]}})
    plain = api.stage_story(scene, told)
    stretch(scene, 100, 300)
    slow = api.stage_story(scene, told)
    assert slow == api.stored_story(scene)
    assert slow.frames == frames_of(scene)
    assert len(slow.frames) == 3 * (len(plain.frames) - 1)
    assert slow.moments["go.end"] == 3 * (plain.moments["go.end"] - 1)


def test_a_simulation_whose_steps_are_skipped_is_baked(tmp_path):
    scene = sets.fresh(1)
    bpy.context.view_layer.objects.active = sets.box("Cart", (0, 0, 30), (1, 1, 1))
    bpy.ops.rigidbody.object_add()
    stretch(scene, 100, 50)
    film = api.direct(scene)
    assert ["has been baked" in w for w in film.warnings if "bake" in w] == [True]
    scene = sets.reopen(sets.save(tmp_path / "film.blend"))
    assert_plays(scene, film.shots)
    assert scene.objects["Cart"].matrix_world.translation.z == pytest.approx(12, abs=1)


@pytest.mark.parametrize(("new", "end"), [(50, 120), (200, 480)])
def test_the_stunt_stays_in_frame(new, end, tmp_path):
    scene = sets.reopen(reference.scene("stunt"))
    scene.render.frame_map_new, scene.frame_end = new, end
    film = api.direct(sets.reopen(sets.save(tmp_path / "stunt.blend")))
    scene = sets.reopen(sets.save(tmp_path / "film.blend"))
    assert_plays(scene, film.shots, subject=None)
    assert scene.objects["Sphere"].matrix_world.translation.x == pytest.approx(35.65, abs=0.1)
