"""Subtitles and corrections of speakers: on the command line, in the panel and in a playblast."""

import json

import bpy
import numpy as np
import pipelines
import pytest
import sets
import talkers
from talkers import START, assert_lines, lines_of, srt

import autodirector
from autodirector import api, cli
from autodirector.batch.scene_files import find_scenes
from autodirector.blender.compat import new_text_strip, strips_of, trim_strip
from autodirector.blender.render.playblast import write_playblast
from autodirector.blender.render.workbench import enable_sequencer, render_pixels, strip_scene
from autodirector.core.progress import finish
from autodirector.model.played_shot import PlayedShot
from autodirector.ui.director.events_panel import shown_film
from autodirector.ui.sidebar_properties import sidebar

CUES = (0.5, 1.5, "ANNA: Hello."), (2, 2.75, "BEN: Goodbye.")
SAID = [("Anna", 0.5, 1.5), ("Ben", 2, 2.75)]


@pytest.fixture
def pair():
    scene = talkers.pair(still=True)
    scene.frame_end = START + 71
    return scene


def subtitles(folder, *cues):
    return pipelines.write(folder / "lines.srt", srt(*(cues or CUES)))


def test_cues_with_no_name_go_on_or_take_turns(tmp_path):
    talkers.pair()
    cues = (
        (0, 1, "[Anna] Listen: it is late."),
        (1.1, 2, "Listen: very."),
        (2, 2.9, "[thunder]"),
        (3, 4, "- Go on.\n- Go on?"),
        (5, 6, "NARRATOR: They went."),
        (6, 6.5, "Slowly."),
        (7, 8, "Bem: Wait."),
    )
    film = api.analyse(subtitles=(path := subtitles(tmp_path, *cues)))
    assert_lines(film, [("Anna", 0, 2), ("Anna", 3, 3.5), ("Ben", 3.5, 4)])
    assert (
        next(e.said for e in film.events if e.kind == "talk") == "Listen: it is late. Listen: very."
    )
    assert film.warnings[0].startswith(f"{path}:20: 'NARRATOR' names nobody")
    assert (
        film.warnings[1]
        == f"{path}:28: 'Bem' names nobody in the scene. The nearest name is 'Ben'."
    )


def test_subtitles_go_on_where_the_lip_sync_is_not_done_yet(tmp_path):
    anna = talkers.pair().objects["Anna"]
    talkers.shape_key(anna, "Key", talkers.MOUTH, talkers.syllables([(1, 3.2)]))
    path = subtitles(tmp_path, (1, 3, "ANNA: One."), (3, 6, "Two."))
    assert_lines(api.analyse(subtitles=path), [("Anna", 1, 6)])


def test_text_strips_are_subtitles_too(pair):
    pair.sequence_editor_create()
    for channel, text in enumerate(("ANNA: Hello.", "TODO: fix Ben", "The End"), 1):
        strip = new_text_strip(strips_of(pair), channel)
        strip.text = text
        trim_strip(strip, range(1, START + 24 * channel))
    assert_lines(film := api.analyse(), [("Anna", 0, 1)])
    assert not film.warnings


def test_the_command_line_remembers_subtitles_and_refuses_broken_ones(pair, tmp_path, capsys):
    shot, out = str(sets.save(tmp_path / "shot.blend")), str(tmp_path / "out" / "film.blend")
    report, path = tmp_path / "r.json", subtitles(tmp_path)
    assert cli.run(["direct", shot, "--out", out, "--subtitles", str(path), "--live"]) == 0

    def said(*more):
        assert cli.run(["analyse", out, "--report", str(report), *more]) == 0
        return [e["said"] for e in json.loads(report.read_text())["events"] if e["kind"] == "talk"]

    assert said() == ["Hello.", "Goodbye."]
    subtitles(tmp_path, (0, 1, "BEN: Changed."))
    assert said() == ["Changed."]
    assert said("--subtitles", "none", "--subjects", "Anna") == []
    path.write_text("1\n00:00:01,000 --> soon\nANNA: Hello.")
    assert cli.run(["direct", out, "--out", str(tmp_path / "again.blend")]) == 2
    assert "lines.srt:2: " in capsys.readouterr().err
    path.unlink()
    assert said() == ["Hello.", "Goodbye."]
    assert "are missing" in capsys.readouterr().err


def test_a_batch_takes_the_subtitles_beside_a_scene(tmp_path):
    for name in ("a.blend", "a.vtt", "b.blend"):
        pipelines.write(tmp_path / name)
    scenes = find_scenes(tmp_path, [".blend"], {})
    assert [scene.options.subtitles for scene in scenes] == [tmp_path / "a.vtt", None]


def test_a_correction_survives_renaming_saving_and_directing_again(pair, tmp_path):
    film = api.direct(pair, subtitles=subtitles(tmp_path))
    first, second = (event for event in film.events if event.kind == "talk")
    api.correct_speaker(pair, first, "Ben")
    api.correct_speaker(pair, second, None)
    assert_lines(api.stored_film(), [("Ben", 0.5, 1.5)])
    with pytest.raises(api.UserError, match="Did you mean 'Anna'"):
        api.correct_speaker(pair, first, "Ana")
    pair.objects["Ben"].name = "CH_Ben"
    scene = sets.reopen(sets.save(tmp_path / "shot.blend"))
    assert_lines(film := api.direct(scene), [("CH_Ben", 0.5, 1.5)])
    api.correct_speaker(scene, next(e for e in film.events if e.kind == "talk"), "Anna")
    assert_lines(api.analyse(), SAID[:1])


def test_a_line_of_a_character_in_an_instance_is_found_and_corrected():
    scene = talkers.pair()
    anna = scene.objects["Anna"]
    talkers.shape_key(anna, "Key", talkers.MOUTH, talkers.syllables([(1, 3)]))
    sets.instance("Shot Anna", sets.gather("Cast", [anna, *anna.children], in_scene=False))
    (line,) = (event for event in api.analyse().events if event.kind == "talk")
    api.correct_speaker(scene, line, "Ben")
    assert_lines(api.analyse(), [("Ben", 1, 3)])


def test_the_panel_corrects_a_line_and_undo_takes_that_back(pair, tmp_path):
    autodirector.register()
    try:
        bpy.data.texts.new("Lines").write(srt(*CUES))
        sidebar(pair).subtitles_text = "Lines"
        bpy.ops.autodirector.analyse()
        bpy.ops.ed.undo_push()
        bpy.ops.autodirector.correct_speaker(frame=START + 12, was="Anna", speaker="Ben")
        bpy.ops.ed.undo_push()
        assert [who for who, *_ in lines_of(shown_film(bpy.context))] == ["Ben", "Ben"]
        bpy.ops.ed.undo()
        assert_lines(shown_film(bpy.context), SAID)
        assert_lines(api.analyse(), SAID)
    finally:
        autodirector.unregister()


def lettered_frames(movie, count, folder):
    """Those with white letters low in the picture, counted from 1."""
    with strip_scene() as scene:
        enable_sequencer(scene).new_movie("Movie", str(movie), 1, 1)
        scene.render.resolution_x, scene.render.resolution_y = 160, 90
        lows = []
        for frame in range(1, count + 1):
            scene.frame_set(frame)
            lows.append(np.ptp(render_pixels(scene, folder)[70:, :, 0]))
    return [frame for frame, spread in enumerate(lows, 1) if spread > 0.25]


def test_a_playblast_has_the_sound_and_the_subtitles_of_what_it_shows(tmp_path):
    scene = sets.fresh(8 / 24, start=START)
    bpy.data.objects.remove(scene.objects["Floor"])
    scene.camera = camera = sets.own_camera("Camera", START)
    scene.render.resolution_x, scene.render.resolution_y = 160, 90
    pipelines.add_tone(scene, tmp_path / "tone.wav", range(START + 2, START + 4))
    movie, path = tmp_path / "film.mp4", subtitles(tmp_path, (2 / 24, 5 / 24, "ANNA: Hello."))
    with pytest.raises(api.UserError, match="has no subtitles"):
        api.preview(scene, movie, subtitles=True)
    api.preview(scene, movie, subtitles=path)
    assert pipelines.heard_on(movie) == [3, 4]
    assert lettered_frames(movie, 8, tmp_path) == [3, 4, 5]
    assert len(bpy.data.sounds) == 1
    swapped = [PlayedShot(camera, START + 4, START + 7), PlayedShot(camera, START, START + 3)]
    finish(write_playblast(scene, movie, swapped, captions=[(range(START, START + 1), "Hello.")]))
    assert pipelines.heard_on(movie) == [7, 8]
    assert lettered_frames(movie, 8, tmp_path) == [5]
