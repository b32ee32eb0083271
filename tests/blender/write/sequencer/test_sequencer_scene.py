"""Screen edits in the sequencer and in previews, judged by what Blender renders."""

import json
from dataclasses import replace

import bpy
import numpy as np
import pytest
import real_blender
import screens
import sets

from autodirector import api
from autodirector.blender.read.timeline import played_shots, screened_shots
from autodirector.blender.records.film import read_film_record
from autodirector.blender.render.contact_sheet import write_contact_sheet
from autodirector.blender.render.playblast import burn_in, write_playblast
from autodirector.blender.render.workbench import enable_sequencer
from autodirector.blender.write.sequencer.scene import build_sequence, sequencer_scene_of
from autodirector.core.progress import finish
from autodirector.formats import contact_sheet
from autodirector.formats.contact_sheet import lay_out_sheet

pytestmark = pytest.mark.slow


def shows(pictures, expected):
    cameras, times = zip(*map(screens.tell, pictures), strict=True)
    assert list(cameras) == [camera for camera, _ in expected]
    assert times == pytest.approx([time for _, time in expected], abs=0.11)


def strips(screen):
    return sorted(
        (s.name, s.channel, s.mute, getattr(s, "scene_camera", None))
        for s in enable_sequencer(screen)
    )


def add_effect(screen, kind, channel, source=None):
    new = bpy.app.version >= (5, 0, 0)
    options = {"input1": source} if source else {"length" if new else "frame_end": 9}
    return enable_sequencer(screen).new_effect(kind.title(), kind, channel, 1, **options)


@pytest.fixture(scope="module")
def replayed_file(tmp_path_factory):
    scene = sets.fresh(3, fps=8)
    scene.render.resolution_x, scene.render.resolution_y = 64, 36
    sets.thrown("Ball", (0, 0, 0.2), (2, 0, 5))
    assert api.direct(scene, replays=1).replays
    return sets.save(tmp_path_factory.mktemp("replay") / "replayed.blend")


@pytest.fixture
def replayed(replayed_file):
    return sets.reopen(replayed_file)


@pytest.mark.smoke
def test_each_strip_shows_its_story_frames_through_its_camera_at_its_speed(tmp_path):
    scene = screens.clock()
    shots, expected = screens.tangled()
    build_sequence(scene, shots)
    shows(screens.render(sequencer_scene_of(scene), tmp_path), expected)


@pytest.mark.once
def test_the_real_blender_builds_and_renders_the_same(tmp_path):
    source = f"""
        import json, sys
        sys.path[:0] = {[str(real_blender.CHECKOUT / part) for part in ("", "tests/support")]!r}
        import screens
        from autodirector.blender.write.sequencer.scene import build_sequence
        from autodirector.blender.write.sequencer.scene import sequencer_scene_of
        scene = screens.clock()
        shots, expected = screens.tangled()
        build_sequence(scene, shots)
        pictures = screens.render(sequencer_scene_of(scene), {str(tmp_path)!r})
        print("SEEN", json.dumps([list(map(screens.tell, pictures)), expected]))
    """
    said = real_blender.find(tmp_path).python(source).stdout
    seen, expected = json.loads(said.partition("SEEN ")[2].splitlines()[0])
    assert [camera for camera, _ in seen] == [camera for camera, _ in expected]
    assert [time for _, time in seen] == pytest.approx([time for _, time in expected], abs=0.11)


def test_a_rendered_replay_shows_the_same_story_frames_twice_from_different_cameras(
    replayed, tmp_path
):
    scene = replayed
    scene.render.engine, scene.display.render_aa = "BLENDER_WORKBENCH", "OFF"
    film = api.direct(scene, replays=1)
    pictures = screens.render(sequencer_scene_of(scene), tmp_path / "screen")
    assert len(pictures) == sum(each.length for each in film.screen)
    frame = (film.replays[0].start + film.replays[0].end) // 2
    showings = [
        (shot.camera, pictures[frames[round((frame - each.story_start) / each.speed)] - 1])
        for frames, shot, each in film.screened()
        if each.story_start <= frame <= each.story_end
    ]
    assert len({camera for camera, _ in showings}) == len(showings) == 2
    assert np.abs(showings[0][1] - showings[1][1]).max() > 0.1
    scene.timeline_markers.clear()
    scene.frame_start = scene.frame_end = frame
    for camera, picture in showings:
        scene.camera = bpy.data.objects[camera]
        (direct,) = screens.render(scene, tmp_path / camera)
        assert np.abs(picture - direct).max() < 0.02


def test_it_takes_the_scenes_format_and_colour(tmp_path):
    scene = screens.clock(frames=1, fps=30, fps_base=1.001)
    render, view = scene.render, scene.view_settings
    render.filepath, render.resolution_percentage = "//out/take_###", 50
    render.image_settings.file_format, render.image_settings.color_depth = "TIFF", "16"
    view.view_transform, view.look, view.exposure = "AgX", "AgX - Punchy", -1
    view.use_curve_mapping = True
    view.curve_mapping.curves[3].points.new(0.3, 0.6)
    view.curve_mapping.update()
    build_sequence(scene, played_shots(scene))
    taken = sequencer_scene_of(scene).render
    assert (taken.fps, taken.fps_base) == (30, render.fps_base)
    assert (taken.filepath, taken.image_settings.color_depth) == ("//out/edit_take_###", "16")
    pictures = [screens.render(s, tmp_path / s.name)[0] for s in (scene, sequencer_scene_of(scene))]
    assert np.abs(pictures[0] - pictures[1]).max() < 0.01


@pytest.mark.smoke
def test_the_next_direct_replaces_it_and_clear_removes_it(replayed):
    before = [name for name, *_ in strips(sequencer_scene_of(replayed))]
    api.direct(replayed, replays=1)
    assert [name for name, *_ in strips(sequencer_scene_of(replayed))] == before
    assert len(bpy.data.scenes) == 2
    api.direct(replayed)
    assert len(bpy.data.scenes) == 1
    api.direct(replayed, highlights_s=1.5)
    bpy.context.window.scene = screen = sequencer_scene_of(replayed)
    assert screen.frame_end - screen.frame_start + 1 == 12
    api.clear(replayed)
    assert list(bpy.data.scenes) == [replayed]
    assert not bpy.data.cameras


def test_a_shot_that_is_redone_is_redone_on_the_screen(replayed):
    first = api.stored_film(replayed).shots[0]
    length = sequencer_scene_of(replayed).frame_end
    api.reshoot(replayed, (first.start, first.end))
    shown = [
        s.scene_camera for s in enable_sequencer(sequencer_scene_of(replayed)) if s.type == "SCENE"
    ]
    assert [camera.name for camera in shown] == [cut.camera for cut in api.cut_list().cuts]
    assert sum(cut.replay for cut in api.cut_list().cuts) == 1
    assert sequencer_scene_of(replayed).frame_end == length


def test_the_artists_strips_are_never_lost(replayed):
    screen = sequencer_scene_of(replayed)
    ours = enable_sequencer(screen)[0]
    add_effect(screen, "TEXT", 3)
    add_effect(screen, "GLOW", 4, ours)
    theirs = {"Text", "Glow", ours.name}
    film = api.direct(replayed, replays=1)
    playing = [s for s in enable_sequencer(screen) if not s.mute]
    assert [s.name for s in playing if s.channel > 2] == ["Text", "Glow"]
    assert [s.channel for s in playing if s.type == "SCENE"] == [1] * len(film.screen)
    api.clear(replayed)
    assert {name for name, *_ in strips(screen)} == theirs


@pytest.mark.parametrize("kind", ["EMPTY", "LINK_COPY", "FULL_COPY"])
def test_a_copy_of_the_scene_cannot_harm_it(replayed, kind):
    screen = sequencer_scene_of(replayed)
    before = strips(screen)
    bpy.ops.scene.new(type=kind)
    copy = bpy.context.window.scene
    if kind != "EMPTY":
        record = read_film_record(copy)
        shots = screened_shots(copy, record.film, record.cameras)
        assert [copy in shot.camera.users_scene for shot in shots if shot.replay] == [True]
        api.direct(copy, replays=1, seed=5)
        assert sequencer_scene_of(copy) not in (None, screen)
    api.clear(copy)
    assert (sequencer_scene_of(replayed), strips(screen)) == (screen, before)


def test_the_screen_edit_follows_dragged_markers_and_renamed_cameras():
    scene = screens.clock()
    a, b, c = (
        api.Shot(*s, (), "full", "", n) for *s, n in ((11, 16, "A"), (17, 22, "B"), (13, 14, "C"))
    )
    order = api.Screening(0, 11, 16), api.Screening(2, 13, 14, 0.5), api.Screening(1, 17, 22)
    film = replace(api.Film((), (), (a, b), ()), replays=(c,), screen=order)
    cameras = [bpy.data.objects[name] for name in "ABC"]
    scene.timeline_markers["B"].frame = 19
    cameras[1].name, cameras[2].name = "Mine", "Again"
    shots = [(s.camera.name, s.start, s.end) for s in screened_shots(scene, film, cameras)]
    assert shots == [("A", 11, 18), ("Again", 13, 14), ("Mine", 19, 22)]


def test_previews_play_the_screen_edit_and_leave_the_markers(tmp_path, monkeypatch):
    scene = screens.clock()
    shots, expected = screens.tangled()
    finish(write_playblast(scene, tmp_path / "film.mp4", shots, burn_ins=False))
    shows(screens.watch(tmp_path / "film.mp4"), expected)
    monkeypatch.setattr(contact_sheet, "PICTURE_AREA_PX", (320 * 180, 320 * 180))
    finish(write_contact_sheet(scene, tmp_path / "sheet.png", shots=shots))
    sheet, grid = (
        screens.read(tmp_path / "sheet.png"),
        lay_out_sheet(5, 4, strip=False, captioned=False),
    )
    corners, (width, height) = (grid.picture_corner(n, 0) for n in range(5)), grid.picture
    tiles = [sheet[y : y + height, x : x + width] for x, y in corners]
    shows(tiles, [("B", 21), ("A", 12), ("C", 12), ("A", 17), ("C", 21)])
    assert [marker.camera.name for marker in scene.timeline_markers] == ["A", "B"]
    assert burn_in(shots[2], 12.4) == "C  12.4  REPLAY 0.4\N{MULTIPLICATION SIGN}"


def test_a_slow_replay_follows_a_fall_that_is_not_baked(tmp_path):
    scene = screens.clock(start=1, fps=12)
    bpy.context.view_layer.objects.active = hand = bpy.data.objects["Hand"]
    hand.animation_data_clear()
    hand.location = (0, 0, 2.5)
    bpy.ops.rigidbody.object_add()
    shots = [screens.shot("A", 9, 11, speed=0.5, replay=True), screens.shot("A", 9, 11)]
    finish(write_playblast(scene, tmp_path / "film.mp4", shots, burn_ins=False))
    rows = [screens.red(picture)[0].mean() for picture in screens.watch(tmp_path / "film.mp4")]
    assert (np.diff(rows[:6]) > 1).all()
    assert rows[:6:2] == pytest.approx(rows[6:], abs=0.6)
