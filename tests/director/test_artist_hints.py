"""What an artist can tell the director: who matters when, where not to go, names, music, shape."""

import wave

import bpy
import numpy as np
import pytest
import sets
from filming import joint, on_screen
from plans import place

import autodirector
from autodirector import api, cli
from autodirector.blender.compat import trim_strip
from autodirector.blender.read.sound import read_music
from autodirector.director.events.music_beats import find_beats
from autodirector.ui.sidebar_properties import sidebar


def two_walkers():
    scene = sets.fresh(12)
    sets.walker("Anna", (-20, 0), (-20, -30))
    sets.walker("Ben", (20, 0), (20, -30))
    return scene


def leads(film, frames):
    return {
        shot.subjects[0]
        for shot in film.shots
        for frame in frames
        if shot.start <= frame <= shot.end
    }


@pytest.mark.parametrize(("early", "late"), [("Anna", "Ben"), ("Ben", "Anna")])
def test_who_matters_when(early, late):
    film = api.direct(two_walkers(), matters=f"{early}@1-144, {late} @ 145-288 * 5")
    assert (leads(film, range(1, 130)), leads(film, range(160, 289))) == ({early}, {late})


def test_the_sidebar_gives_hints():
    autodirector.register()
    try:
        scene = two_walkers()
        chosen, bpy.context.view_layer.objects.active = sidebar(scene), scene.objects["Ben"]
        for first, last in ((1, 20), (1, 288)):
            bpy.ops.autodirector.add_spell(first=first, last=last, weight=6)
        bpy.ops.autodirector.remove_spell(name="Ben", number=0)
        scene.objects["Ben"].name = "Benedict"
        chosen.lenses_mm, chosen.shot_names, chosen.shot_step = "24, 40 85", "ep1_####_cam", 5
        chosen.lenses_mm = "wide"
        assert chosen.lenses_mm == "24, 40, 85"
        film = api.direct(scene, max_shot_s=8)
    finally:
        autodirector.unregister()
    assert film.settings["matters"] == ["Benedict@1-288*6"]
    assert leads(film, range(1, 289)) == {"Benedict"}
    assert [shot.camera for shot in film.shots[:2]] == ["ep1_0005_cam", "ep1_0010_cam"]
    assert {shot.lens_mm for shot in film.shots} <= {24, 40, 85}


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"matters": "Anna"}, "must read like Anna@100-200"),
        ({"matters": "Ana@1-5"}, "Did you mean 'Anna'"),
        ({"keep_out": "Flor"}, "Did you mean 'Floor'"),
        ({"shot_names": "shot"}, "must have a #"),
        ({"music": "Song"}, "no sound strip of this scene"),
    ],
)
def test_a_bad_hint_is_refused(settings, said):
    with pytest.raises(api.UserError, match=said):
        api.direct(sets.conversation(1), **settings)


@pytest.mark.parametrize("side", [1, -1])
def test_no_camera_goes_where_it_may_not(side):
    scene = sets.conversation(8)
    sets.add("Audience", at=(0, 50 * side, 0)).empty_display_size = 50
    film = api.direct(scene, keep_out="Audience", live=side < 0)
    assert not film.warnings
    assert all(place(frame).y * side < 0 for frame in range(1, 193, 4))


def drums(bpm, seconds, rate=22_050, start=0.4):
    """A kick on each beat, a softer hat between, and a drone."""
    random, times = np.random.default_rng(1), np.arange(seconds * rate) / rate
    beats = np.arange(start, seconds - 0.3, 60 / bpm)
    sound = 0.05 * np.sin(2 * np.pi * 220 * times)
    for beat in beats:
        for at, loud, tone in ((beat, 0.6, 70), (beat + 30 / bpm, 0.04, 0)):
            heard = slice(*times.searchsorted((at, at + 0.5)))  # by when it has died away
            since = times[heard] - at
            voice = np.sin(2 * np.pi * tone * since) + 0.4 * random.normal(size=len(since))
            sound[heard] += loud * voice * np.exp(-since * 30)
    return sound, beats


@pytest.mark.parametrize("bpm", [72, 100, 143])
def test_beats_are_found(bpm):
    sound, beats = drums(bpm, 10)
    found = find_beats(sound, 22_050)
    assert np.abs(found[:, None] - beats).min(axis=0).max() < 0.025
    assert len(found) <= len(beats) + 1


def test_silence_has_no_beats():
    assert not len(find_beats(np.zeros(99_999), 22_050)) + len(find_beats(np.zeros(0), 22_050))


def test_cuts_fall_on_the_beats_of_a_strip(tmp_path):
    sound, beats = drums(93, 16)
    with wave.open(str(tmp_path / "song.wav"), "wb") as file:
        file.setparams((1, 2, 22_050, 0, "NONE", ""))
        file.writeframes((sound.clip(-1, 1) * 30_000).astype("<i2").tobytes())
    scene = sets.conversation(15, start=101)
    editor = scene.sequence_editor_create()
    strips = editor.strips if hasattr(editor, "strips") else editor.sequences
    strips.new_sound("Song", str(tmp_path / "song.wav"), 1, 94)
    cuts = np.array([shot.start for shot in api.direct(scene, music="Song", pace=0.7).shots[1:]])
    assert len(cuts) >= 4
    assert np.abs(cuts[:, None] - (94 + 24 * beats)).min(axis=1).max() < 1

    song = strips["Song"]
    if bpy.app.version >= (5, 1):
        song.content_trim_start, song.content_start = 7, 94  # here, a trim moves the strip's start
    else:
        song.animation_offset_start = 7
    trim_strip(song, range(150, 300))
    heard = 101 + np.array(read_music(scene, "Song", range(101, 461)).beats)
    due = 87 + 24 * beats
    assert np.abs(heard - due[(due >= 150) & (due < 300)]).max() < 1


def test_a_tall_version_is_composed_anew_on_the_same_cuts(tmp_path, capfd):
    scene = sets.conversation(9)
    film = api.direct(scene)
    before = [place(shot.start) for shot in film.shots], set(scene.objects), set(bpy.data.scenes)
    for _ in range(2):
        tall = api.reframe(scene)
    assert len(bpy.data.scenes) == 2
    assert (tall.render.resolution_x, tall.render.resolution_y) == (1080, 1920)
    version = api.stored_film(tall)
    assert [(s.start, s.end, s.subjects, s.over) for s in version.shots] == [
        (s.start, s.end, s.subjects[:1] if s.over else s.subjects, "") for s in film.shots
    ]
    assert [s.camera for s in version.shots] == [f"{s.camera}_9x16" for s in film.shots]
    assert ([place(shot.start) for shot in film.shots], set(scene.objects)) == before[:2]
    with bpy.context.temp_override(scene=tall):
        for shot in version.shots:
            tall.frame_set((shot.start + shot.end) // 2)
            for name in shot.subjects[:2]:
                x, y, _ = on_screen(tall, joint(tall.objects[name], "Head"))
                assert 0.05 < x < 0.95 and 0.3 < y < 0.95
    api.clear(scene)
    assert set(bpy.data.scenes) == before[2] and not bpy.data.cameras

    api.direct(scene)
    for aspect in ("tall", "9" * 5000):
        with pytest.raises(api.UserError, match="as in 9:16"):
            api.reframe(scene, aspect)
    source, out = str(sets.save(tmp_path / "a.blend")), str(tmp_path / "square.blend")
    assert cli.run(["reframe", source, "--aspect", "1:1", "--out", out]) == 0
    assert "'Scene 1x1'" in capfd.readouterr().out


def test_only_a_tall_version_gives_up_the_shoulder():
    scene = sets.conversation(2)
    over = {"duration": 2, "subjects": ["Anna"], "over": "Ben"}
    api.direct(scene, plan={"kind": "plan", "version": 1, "shot": [over]})
    made = {each: api.shots(api.reframe(scene, each))[0] for each in ("9:16", "21:9")}
    assert (made["9:16"].subjects, made["9:16"].over) == (("Anna",), "")
    assert made["21:9"].over == "Ben"


def test_the_warnings_of_a_version_name_its_cameras():
    scene = sets.conversation(2)
    shots = [
        {"duration": 1, "subjects": ["Anna"], "size": size} for size in ("close", "extreme_long")
    ]
    api.direct(scene, plan={"kind": "plan", "version": 1, "shot": shots}, lenses_mm=[85])
    sets.walls("Cell", sets.square(1.2), 2.2, roof=True)
    warnings = api.stored_film(api.reframe(scene)).warnings
    assert any(each.startswith("sh020_9x16: ") for each in warnings), warnings
    assert not [each for each in warnings if "Plan" in each]
