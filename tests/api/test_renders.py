"""Frames that are rendered shot by shot, and the movie that they make."""

import bpy
import numpy as np
import pytest
import real_blender
import sets
from pipelines import (
    ODD,
    add_tone,
    assert_same_frames,
    blenders_own,
    frames_in,
    hand_cut,
    heard_on,
    litter,
    pixels,
    write,
)
from plans import plan

from autodirector import api, cli
from autodirector.blender.write.sequencer.scene import sequencer_scene_of


def shot_by_shot(blend, out):
    """As on a farm: each from a file that is freshly opened, and in no useful order."""
    for cut in reversed(api.cut_list(sets.reopen(blend)).cuts):
        api.render(sets.reopen(blend), out, (cut.start, cut.end))
    return frames_in(out / "frames")


def movie_frames(movie, folder):
    scene = bpy.data.scenes.new("Viewer")
    strip = scene.sequence_editor_create().strips.new_movie("Movie", str(movie), 1, 1)
    size = strip.elements[0].orig_width, strip.elements[0].orig_height
    scene.render.resolution_x, scene.render.resolution_y = size
    scene.frame_end, scene.view_settings.view_transform = strip.frame_duration, "Standard"
    return list(blenders_own(scene, folder).values())


def gap(first, second):
    return np.abs(first - second)[..., :3].mean()


def add_falling_box():
    box = sets.box("Brick", (0, -2, 2.2), (0.6, 0.6, 0.6))
    bpy.context.view_layer.objects.active = box
    bpy.ops.rigidbody.object_add()
    bpy.context.scene.rigidbody_world.time_scale = 2
    bpy.context.scene.rigidbody_world.point_cache.frame_end = 12


@pytest.mark.parametrize("case", ["blur", "step", "baked", "workbench"])
def test_shots_equal_the_marker_render(tmp_path, case):
    scene = hand_cut(9, (1, 4, 7))
    if case == "step":
        scene.frame_step = 2
    elif case == "workbench":
        scene.render.engine, scene.display.render_aa = "BLENDER_WORKBENCH", "OFF"
    elif case == "baked":
        add_falling_box()
        bpy.ops.ptcache.bake_all()
    blend = sets.save(tmp_path / "cut.blend")
    theirs = blenders_own(sets.reopen(blend), tmp_path / "theirs")
    assert len(theirs) == (5 if case == "step" else 9)
    assert_same_frames(shot_by_shot(blend, tmp_path / ODD), theirs)


def test_physics_that_is_not_baked_comes_out_as_if_it_were(tmp_path):
    hand_cut(9, (1, 4, 7))
    add_falling_box()
    blend = sets.save(tmp_path / "cut.blend")
    ours = shot_by_shot(blend, tmp_path / "out")
    assert "unbaked" in api.render(None, tmp_path / "out", (1, 1)).warnings[0]
    scene = sets.reopen(blend)
    bpy.ops.ptcache.bake_all()
    assert_same_frames(ours, blenders_own(scene, tmp_path / "theirs"))


@pytest.mark.smoke
def test_the_movie_has_the_frames_and_the_sound(tmp_path):
    scene = hand_cut(12, (1, 7))
    scene.frame_start, scene.frame_step = 3, 2
    add_tone(scene, tmp_path / "tone.wav", range(5, 9))
    before = len(bpy.data.scenes), len(bpy.data.sounds), scene.render.filepath, scene.camera
    made = api.render(scene, tmp_path / ODD)
    assert before == (
        len(bpy.data.scenes),
        len(bpy.data.sounds),
        scene.render.filepath,
        scene.camera,
    )
    assert (made.new, made.warnings) == (5, ())
    assert heard_on(made.movie) == [3, 4, 5, 6]
    stills = [pixels(path) for path in made.frames]
    shown = movie_frames(made.movie, tmp_path / "shown")
    nearest = [int(np.argmin([gap(frame, still) for still in stills])) for frame in shown]
    assert nearest == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
    assert gap(shown[0], stills[0]) < 0.03


@pytest.mark.parametrize("kind", ["OPEN_EXR", "OPEN_EXR_MULTILAYER", "FFMPEG"])
@pytest.mark.smoke
def test_any_output_format_gives_the_same_movie(tmp_path, kind):
    scene = hand_cut(2, (1,))
    scene.view_settings.exposure = -1.5
    usual = pixels(api.render(scene, tmp_path / "png", (1, 1)).frames[0])
    output = scene.render.image_settings
    if hasattr(output, "media_type"):
        output.media_type = {"OPEN_EXR": "IMAGE", "FFMPEG": "VIDEO"}.get(kind, "MULTI_LAYER_IMAGE")
    output.file_format = kind
    made = api.render(scene, tmp_path / "out")
    assert made.frames[0].name == ("0001.png" if kind == "FFMPEG" else "0001.exr")
    assert output.file_format == kind
    assert gap(movie_frames(made.movie, tmp_path / "shown")[0], usual) < 0.03


def test_an_odd_size_is_made_even_in_the_movie_only(tmp_path):
    scene = hand_cut(1, (1,))
    scene.render.resolution_x, scene.render.resolution_y = 47, 31
    made = api.render(scene, tmp_path / "out")
    assert pixels(made.frames[0]).shape[:2] == (31, 47)
    assert movie_frames(made.movie, tmp_path / "shown")[0].shape[:2] == (32, 48)


@pytest.fixture
def replayed(tmp_path):
    """Twelve frames, with frames 3 to 5 again at their own speed and 7 to 8 at half."""
    scene = hand_cut(12, (1,))
    scene.timeline_markers.clear()
    bpy.data.objects.remove(scene.camera)
    add_tone(scene, tmp_path / "tone.wav", range(4, 9))
    again = {"replay": True, "subjects": ["Crate"]}
    api.direct(
        scene,
        plan=plan(again | {"frames": [3, 5]}, again | {"frames": [7, 8], "speed": 0.5}),
    )
    return scene


@pytest.mark.smoke
def test_replays_equal_the_sequencer_scenes_render(replayed, tmp_path):
    add_tone(sequencer_scene_of(replayed), tmp_path / "music.wav", range(1, 3), channel=5)
    cuts, blend = api.cut_list(replayed).cuts, sets.save(tmp_path / "film.blend")
    ours = shot_by_shot(blend, tmp_path / "out")
    theirs = blenders_own(sequencer_scene_of(sets.reopen(blend)), tmp_path / "theirs")
    assert list(ours) == list(theirs) and len(ours) == 12 + 3 + 4
    assert max(np.abs(ours[name] - theirs[name]).max() for name in ours) < 2.5 / 255
    story = [
        cut.story_start + step if cut.speed == 1 else None
        for cut in cuts
        for step in range(cut.end - cut.start + 1)
    ]
    sounding = [frame for frame, told in enumerate(story, 1) if told in range(4, 9)]
    assert len(sounding) == 5 + 2
    assert heard_on(api.assemble(sets.reopen(blend), tmp_path / "out").movie) == [1, 2, *sounding]


def test_the_artists_own_strips_are_rendered_too(tmp_path):
    scene = hand_cut(4, (1, 3))
    add_tone(scene, tmp_path / "tone.wav", range(2, 4))
    screen, _ = api.sequence(scene)
    span = {"length": 1} if bpy.app.version >= (5, 0, 0) else {"frame_end": 3}
    screen.sequence_editor.strips.new_effect("Card", "COLOR", 4, 2, **span).color = (1, 0, 0)
    blend = sets.save(tmp_path / "film.blend")
    theirs = blenders_own(sequencer_scene_of(sets.reopen(blend)), tmp_path / "theirs")
    assert_same_frames(shot_by_shot(blend, tmp_path / "out"), theirs)
    assert heard_on(api.assemble(sets.reopen(blend), tmp_path / "out").movie) == [2, 3]


def test_a_render_is_taken_up_where_it_stopped(tmp_path, capfd):
    hand_cut()
    blend, out = sets.save(tmp_path / "cut.blend"), tmp_path / "out"
    work = api.rendering(sets.reopen(blend), out)
    while next(work).doing != "Rendering frame 4":
        pass
    work.close()
    assert [path.name for path in sorted(out.glob("frames/*"))] == [
        f"000{n}.png" for n in (1, 2, 3)
    ]

    def run(*flags):
        capfd.readouterr()
        return cli.run(["render", str(blend), "--out", str(out), *flags]), "".join(
            capfd.readouterr()
        )

    assert run("--frames", "6", "6")[0] == 0
    code, said = run("--assemble")
    assert code == 2 and "lacks 4 of 8 frames: 4-5, 7-8" in said
    assert not (out / "film.mp4").exists()
    code, said = run()
    assert code == 0 and "Rendered 4 frames, and kept 4." in said
    assert (out / "film.mp4").exists() and not litter(out)
    code, said = run("--frames", "7", "9")
    assert code == 2 and "1 to 8" in said

    sets.reopen(blend).objects["Sun"].data.energy = 1
    sets.save(blend)
    code, said = run()
    assert code == 2 and "before it changed" in said
    (out / "render.json").unlink()
    (out / "frames/0002.png").unlink()
    assert "Rendered 1 frame, and kept 7." in run()[1]


@pytest.mark.once
def test_as_a_command_of_the_real_blender(tmp_path):
    add_tone(hand_cut(4, (1, 3)), tmp_path / "tone.wav", range(2, 4))
    blend, package = sets.save(tmp_path / "cut.blend"), str(real_blender.CHECKOUT)
    source = f"import sys; sys.path.append({package!r}); __import__('autodirector').register()"
    command = ["-c", "autodirector", "render", "--out", tmp_path / "out"]
    real_blender.find(tmp_path).run(blend, "-P", write(tmp_path / "add.py", source), *command)
    assert heard_on(tmp_path / "out/film.mp4") == [2, 3]


def test_a_farm_needs_a_saved_file_with_a_camera(tmp_path):
    with pytest.raises(api.UserError, match="Save the scene"):
        api.farm_render(hand_cut(), tmp_path / "out")
    sets.fresh()
    with pytest.raises(api.UserError, match="has no camera"):
        api.farm_render(sets.reopen(sets.save(tmp_path / "bare.blend")), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_grade_on_a_shots_own_strip_is_rendered_after_its_cut_is_dragged(tmp_path):
    scene = hand_cut(4, (1, 3))
    screen, _ = api.sequence(scene)
    screen.sequence_editor.strips[1].color_multiply = 0
    scene.timeline_markers[1].frame = 2
    frames = api.render(scene, tmp_path / "out", (1, 4)).frames
    assert [pixels(frame)[..., :3].max() > 0.05 for frame in frames] == [True, False, False, False]
