"""Speech in the sequencer: told from other sounds, and given to its speaker."""

import bpy
import numpy as np
import pytest
import reference
import sets
import talkers
from talkers import LINES, RATE, SPOKEN, START, assert_lines, lines_of, other_sound, strip, voice

from autodirector import api
from autodirector.blender.compat import strips_of, trim_strip
from autodirector.blender.read.sound_samples import SAMPLE_HZ, decode_sound
from autodirector.director.actors.speech.speaker_names import SpeakerNames
from autodirector.director.actors.speech.voices import find_speech

PEOPLE = ["CH_Anna_rig", "CH_Zoë_rig", "Guard", "Guard.001", "MaryJane", "Armature"]


@pytest.mark.parametrize(
    ("written", "who"),
    [
        ("sq010_anna_03.wav", "CH_Anna_rig"),
        ("ANNA02", "CH_Anna_rig"),
        ("VOAnnaLine3", "CH_Anna_rig"),
        ("zoe to anna", "CH_Zoë_rig"),
        ("GUARD", "Guard"),
        ("Guard 1", "Guard.001"),
        ("MARYJANE", "MaryJane"),
        ("Mary", "MaryJane"),
        ("cleo_01", "Armature"),
        ("Anna's mother", None),
        ("Guard 2", None),
        ("hannah", None),
        ("ch_rig_body", None),
    ],
)
def test_a_name_is_found_as_people_write_it(written, who):
    people = {row: [name, "Body"] for row, name in enumerate(PEOPLE)}
    people[PEOPLE.index("Armature")].append("Cleo_mesh")
    row = SpeakerNames(people).find(written)
    assert (None if row is None else PEOPLE[row]) == who


def test_the_number_of_a_line_is_not_that_of_a_namesake():
    names = SpeakerNames({0: ["Actor"], 1: ["Actor.001"]})
    found = [names.find(each, True) for each in ("Actor_01", "Actor_02", "actor_001_01")]
    assert found == [0, 0, 1]


@pytest.mark.parametrize("kind", ["steps", "thuds", "tune", "wind", "engine"])
def test_other_sounds_are_no_speech(kind):
    assert not find_speech(other_sound(kind), RATE).any()


def test_real_speech_is_heard_in_a_packed_ogg(scene):
    sound = bpy.data.sounds.load(str(reference.shared() / "data/speech/ami_meeting.ogg"))
    sound.pack()
    sound.filepath = "//gone.ogg"
    heard = find_speech(decode_sound(sound), SAMPLE_HZ)
    assert heard[700:950].mean() > 0.9 and not heard[400:540].any()
    assert list(bpy.data.sounds) == [sound] and list(bpy.data.scenes) == [scene]


def test_strips_named_for_speakers_give_the_lines_without_their_silences(tmp_path):
    talkers.pair(still=True)
    strip(tmp_path, "sq010_anna_01", 1, voice(SPOKEN["Anna"]))
    strip(tmp_path, "ben_01", 2, voice([(0.5, 0.8)], 1), at_s=1)
    trim_strip(strip(tmp_path, "ben_02", 3, voice([(0, 8)])), range(START + 96, START + 144))
    strip(tmp_path, "anna_walks", 4, other_sound("steps"))
    strip(tmp_path, "ben_theme", 5, other_sound("tune"))
    assert_lines(film := api.analyse())
    assert not film.warnings


@pytest.mark.parametrize("told_by", ["name", "meta", "one strip", "a marker", "the other"])
def test_a_channel_is_one_speakers(tmp_path, told_by):
    scene = talkers.pair()
    editor = scene.sequence_editor_create()
    for channel, (name, spans) in enumerate(SPOKEN.items(), 1):
        holder = strips_of(scene).new_meta(name, channel, START) if told_by == "meta" else editor
        for start, end in spans:
            last = strip(tmp_path, "take", channel, voice([(0, 8)], end - start), start, holder)
        if told_by == "name" or (told_by == "the other" and name == "Anna"):
            editor.channels[channel].name = f"VO {name}"
        elif told_by == "one strip":
            last.name = name
        elif told_by == "a marker":
            scene.timeline_markers.new(f"{name} speaks", frame=START + round(24 * start))
        elif told_by == "meta":
            trim_strip(holder, range(START, scene.frame_end))
    assert_lines(api.analyse())


def test_nameless_channels_are_told_by_gestures_or_else_asked_about(tmp_path):
    for scene, expected in (
        (lambda: sets.conversation(8, start=START), [("Anna", 0, 4), ("Ben", 4, 8)]),
        (talkers.pair, []),
    ):
        scene()
        strip(tmp_path, "take", 1, voice([(4, 8)]))
        strip(tmp_path, "take", 2, voice([(0, 4)]))
        assert_lines(film := api.analyse(), expected)
    assert "whose speech is on the sequencer's channel 1, channel 2" in film.warnings[0]


def test_what_is_not_heard_is_not_said(tmp_path):
    scene, speech = talkers.pair(), voice([(0, 8)])
    strip(tmp_path, "anna", 1, speech).mute = True
    strip(tmp_path, "anna", 2, speech)
    scene.sequence_editor.channels[2].mute = True
    strip(tmp_path, "anna", 3, speech).volume = 0
    meta = strips_of(scene).new_meta("Old", 4, START)
    strip(tmp_path, "anna", 1, speech, holder=meta)
    meta.mute = True
    faded = strip(tmp_path, "ben", 5, speech)
    sets.key(scene, faded.path_from_id("volume"), {START + 47: 1, START + 48: 0})
    assert_lines(api.analyse(), [("Ben", 0, 2)])


def test_time_stretching_does_not_move_sound(tmp_path):
    scene = talkers.pair()
    strip(tmp_path, "anna", 1, voice([(2, 4)]))
    scene.render.frame_map_old, scene.render.frame_map_new = 100, 125
    assert_lines(api.analyse(), [("Anna", 2, 4)])


def test_a_named_strip_whose_file_is_gone_counts_whole_with_a_warning(tmp_path):
    talkers.pair()
    strip(tmp_path, "anna", 1, np.zeros(2 * RATE), at_s=1).sound.filepath = "//gone.wav"
    assert_lines(film := api.analyse(), [("Anna", 1, 3)])
    assert "'anna' cannot be read" in film.warnings[0]


def test_footsteps_on_a_speaker_object_are_no_line(tmp_path):
    scene = talkers.pair()
    bpy.ops.object.speaker_add()
    speaker = bpy.context.object
    speaker.parent = scene.objects["Ben"]
    path = talkers.write_wav(tmp_path / "a.wav", other_sound("steps"))
    speaker.data.sound = bpy.data.sounds.load(path)
    assert not lines_of(api.analyse())


def test_all_the_sources_together_give_each_line_once(tmp_path):
    scene = talkers.pair()
    for channel, (name, spans) in enumerate(SPOKEN.items(), 1):
        talkers.shape_key(scene.objects[name], "Key", talkers.MOUTH, talkers.syllables(spans))
        strip(tmp_path, name, channel, voice(spans))
    strip(tmp_path, "mix", 3, voice([(0.5, 3.2), (4, 6), (6.5, 7.5)]))
    cues = (0.4, 2, "ANNA: One,"), (2, 3.9, "two."), (3.9, 6.4, "Three."), (6.5, 7.7, "BEN: Four.")
    (path := tmp_path / "s.srt").write_text(talkers.srt(*cues))
    assert_lines(film := api.analyse(subtitles=path), LINES)
    assert [e.said for e in film.events if e.kind == "talk"] == ["One, two.", "", "Three.", "Four."]
    assert not film.warnings
    scene.timeline_markers.new("Anna talks", frame=START + 96)  # which outranks them all
    assert_lines(api.analyse(), [*LINES[:2], ("Anna", 4, 6), LINES[3]])
