"""The three ways to mark an action by hand: markers, keyed properties and speakers."""

import wave

import bpy
import numpy as np
import pytest
import sets
import watching
from pytest import approx
from watching import Detected, animate

from autodirector.model.marks import OWN_MARKER_PREFIX


@pytest.fixture
def talk():
    """Six seconds from frame 101, so that a frame is not an index."""
    return sets.conversation(6, start=101)


def marked(found):
    return [event for event in found.events if event.source == "marked"]


def switch(owner, name, start, end, holder=None, path=""):
    (holder or owner)[name] = 0.0
    animate(owner, f'{path}["{name}"]', lambda t: (t >= start) & (t < end))


def speaker(folder, *lines, parent=None, at=(0, 0, 1.6), width=2):
    """Four seconds of sound, from one second in, that is silent but for the lines."""
    times = np.arange(4 * 8000) / 8000
    loud = sum((times >= start) & (times < end) for start, end in lines)
    with wave.open(str(folder / "voice.wav"), "wb") as file:
        file.setparams((1, width, 8000, 0, "NONE", ""))
        samples = (2**29 * loud * np.sin(1500 * times)).astype("<i4")
        file.writeframes(samples.view("u1").reshape(-1, 4)[:, -width:].tobytes())
    bpy.context.scene.frame_set(125)
    bpy.ops.object.speaker_add(location=at)
    obj = bpy.context.object
    obj.data.sound, obj.parent = bpy.data.sounds.load(str(folder / "voice.wav")), parent
    return obj


@pytest.mark.parametrize(
    ("words", "kind", "who"),
    [
        ("Anna slaps Ben", "strike", ("Anna", "Ben")),
        ("Anna is kicked by Ben", "kick", ("Ben", "Anna")),
        ("ben_jump", "jump", ("Ben",)),
        ("! Ben sees the ring", "mark", ("Ben",)),
    ],
)
def test_a_marker_says_who_does_what(talk, words, kind, who):
    talk.timeline_markers.new(words, frame=149)
    found = Detected()
    assert [event.kind for event in marked(found)] == [kind]
    assert (found.who(kind), found.when(kind)) == ([who], [2])


def test_other_markers_are_left_alone(talk):
    for words in ("F_120", "fix the jump", "Anna", f"{OWN_MARKER_PREFIX}Anna jumps"):
        talk.timeline_markers.new(words, frame=120)
    talk.timeline_markers.new("Anna jumps", frame=50)
    sets.own_camera("Ben falls", 130)
    assert not marked(Detected())


def test_a_mark_stands_in_place_of_what_is_detected(talk):
    animate(talk.objects["Ben"], "location", watching.leap(2, 0.6), 2)
    talk.timeline_markers.new("Ben jumps", frame=152)
    assert [(event.source, event.peak) for event in Detected().all("jump")] == [("marked", 51)]


@pytest.mark.parametrize("on", ["rig", "armature", "bone", "skin", "strip", "driver", "empty"])
def test_a_keyed_property_says_who_is_talking(talk, on):
    ben = talk.objects["Ben"]
    if on == "bone":
        switch(ben, "talking", 1, 2.5, ben.pose.bones["Head"], 'pose.bones["Head"]')
    elif on == "driver":
        ben["talking"] = 0.0
        ben.driver_add('["talking"]').driver.expression = "125 <= frame < 161"
    elif on == "empty":
        control = sets.add("Control", parent=ben)
        switch(control, "is_talking", 1, 2.5)
        control.hide_render = control.hide_viewport = True
    else:
        owner = {"rig": ben, "armature": ben.data}.get(on, ben.children[0])
        switch(owner, "talking", 1, 2.5)
        if on == "strip":
            animation = owner.animation_data
            animation.nla_tracks.new().strips.new("Lines", 101, animation.action)
            animation.action = None
    found = Detected()
    assert found.who("talk") == [("Ben", "Anna")]
    assert found.spans("talk") == approx(np.array([[1, 2.5]]))
    assert "gesture" not in found.kinds


def test_other_properties_are_left_alone(talk):
    ben = talk.objects["Ben"]
    ben["talking"], ben["jump"] = 1.0, "high"
    switch(ben, "walk_speed", 1, 2)
    switch(ben, "follow", 1, 2, ben.pose.bones["Head"], 'pose.bones["Head"]')
    assert not watching.sample().marks


@pytest.mark.parametrize(("packed", "width"), [(False, 2), (False, 3), (True, 2)])
def test_a_speaker_talks_while_its_sound_is_loud(talk, tmp_path, packed, width):
    voice = speaker(tmp_path, (0, 1), (2.5, 3.5), parent=talk.objects["Ben"], width=width)
    if packed:
        voice.data.sound.pack()
        (tmp_path / "voice.wav").unlink()
    found = Detected()
    assert found.who("talk") == [("Ben", "Anna")] * 2
    assert found.spans("talk") == approx(np.array([[1, 2], [3.5, 4.5]]), abs=0.05)


@pytest.mark.parametrize("content", [None, b"OggS", b"RIFF0000WAVEfmt 0000"])
def test_a_sound_that_cannot_be_read_lasts_as_long_as_its_strip(talk, tmp_path, content):
    voice = speaker(tmp_path, (0, 4), parent=talk.objects["Ben"])
    voice.animation_data.nla_tracks[0].strips[0].frame_end = 173
    if content:
        (tmp_path / "other").write_bytes(content)
    voice.data.sound.filepath = str(tmp_path / "other")
    assert Detected().spans("talk") == approx(np.array([[1, 3]]))


@pytest.mark.parametrize(("at", "who"), [((-0.7, 0, 1.6), [("Anna", "Ben")]), ((9, 0, 3), [])])
def test_a_loose_speaker_speaks_for_a_head_beside_it(talk, tmp_path, at, who):
    speaker(tmp_path, (0, 2), at=at)
    assert Detected().who("talk") == who


def test_an_engine_and_a_muted_speaker_say_nothing(talk, tmp_path):
    speaker(tmp_path, (0, 2), parent=sets.travel(sets.car("Car", (0, 5, 0)), (20, 5, 0)))
    speaker(tmp_path, (0, 2), parent=talk.objects["Ben"]).data.muted = True
    assert not marked(Detected())


def test_reading_marks_changes_nothing(talk, tmp_path):
    ben = talk.objects["Ben"]
    voice = speaker(tmp_path, (0, 2), parent=ben)
    voice.hide_viewport = True
    switch(ben, "talking", 3, 4)
    talk.timeline_markers.new("Anna waves", frame=110)
    talk.frame_set(180)

    def state():
        markers = [(marker.name, marker.frame) for marker in talk.timeline_markers]
        return markers, ben["talking"], voice.hide_viewport, talk.frame_current

    before = state()
    assert len(watching.sample().marks) == 3
    assert state() == before
