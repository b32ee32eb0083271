"""People who talk: mouths on the built-in figure, voices and other sounds, and subtitles."""

import wave

import bpy
import numpy as np
import sets
from cues import Stand
from watching import animate

from autodirector.blender.assets.figure import add_figure
from autodirector.blender.compat import strips_in

SECONDS, START, RATE = 8, 101, 11025
# In seconds. Ben's first is an interjection, and the pause within Anna's first is short.
SPOKEN = {"Anna": [(0.5, 1.7), (2, 3.2), (6.5, 7.5)], "Ben": [(1.5, 1.8), (4, 6)]}
LINES = [("Anna", 0.5, 3.2), ("Ben", 1.5, 1.8), ("Ben", 4, 6), ("Anna", 6.5, 7.5)]
MOUTH, EYES, CHEST = (1.53, 1.58), (1.615, 1.66), (1.2, 1.4)  # heights on the figure


def pair(names=("Anna", "Ben"), still=False):
    """Two who face each other, and do not gesture."""
    scene = sets.fresh(SECONDS, start=START)
    for name, x in zip(names, (-0.6, 0.6), strict=True):
        if still:
            add_figure(scene, name, at=(x, 0), facing=(-x, 0))
        else:
            sets.person(name, [Stand(SECONDS)], (x, 0), (-x, 0))
    return scene


def during(spans, times):
    return sum((times >= start) & (times < end) for start, end in spans) + 0 * times


def syllables(spans):
    return lambda t: during(spans, t) * np.abs(np.sin(13 * t + 2 * np.sin(3 * t)))


def blinks(times):
    return 1.0 * ((times + 0.3) % 1.7 < 0.17)


def shape_key(rig, name, heights, curve=None):
    """It drops the front of the figure between two heights."""
    skin = rig.children[0]
    if not skin.data.shape_keys:
        skin.data = skin.data.copy()
        skin.shape_key_add(name="Basis")
    shape = skin.shape_key_add(name=name, from_mix=False)
    for point in shape.data:
        if heights[0] < point.co.z < heights[1] and point.co.y < -0.04 and abs(point.co.x) < 0.12:
            point.co.z -= 0.015
    if curve:
        animate(shape.id_data, shape.path_from_id("value"), curve)
    return shape


def face_bone(rig, name, height, curve, parent="Head"):
    """It points forward from inside the head, and swings down."""
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    bone = rig.data.edit_bones.new(name)
    bone.head, bone.tail = (0, -0.01, height), (0, -0.09, height - 0.01)
    bone.parent = rig.data.edit_bones[parent]
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.pose.bones[name].rotation_mode = "XYZ"
    path = rig.pose.bones[name].path_from_id("rotation_euler")
    animate(rig, path, lambda times: -0.25 * curve(times))


def voice(spans, seconds=SECONDS):
    """Syllables, on a pitch that glides."""
    t = np.arange(round(seconds * RATE)) / RATE
    phase = 2 * np.pi * np.cumsum(150 * (1 + 0.15 * np.sin(7 * t))) / RATE
    buzz = sum(np.sin(n * phase) / n for n in range(1, 12))
    return 0.2 * buzz * during(spans, t) * (0.1 + np.abs(np.sin(13 * t)))


def other_sound(kind):
    t = np.arange(SECONDS * RATE) / RATE
    noise, beat = np.random.default_rng(0).normal(size=len(t)), t % 0.5
    notes = 220 * 2 ** (np.array([0, 4, 7, 5, 9, 2])[(4 * t).astype(int) % 6] / 12)
    tune = sum(np.sin(n * 2 * np.pi * np.cumsum(notes) / RATE) / n for n in range(1, 6))
    return (
        0.15
        * {
            "steps": np.exp(-30 * beat) * noise,
            "thuds": np.exp(-20 * beat) * (np.sin(2 * np.pi * 90 * beat) + 0.1 * noise),
            "tune": np.exp(-6 * (t % 0.25)) * tune,
            "wind": np.convolve(noise, np.ones(20) / 5, "same") * (1 + 0.8 * np.sin(2 * t)),
            "engine": sum(np.sin(n * 560 * t) / n for n in range(1, 12)),
        }[kind]
    )


def write_wav(path, samples):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((32000 * np.clip(samples, -1, 1)).astype("<i2").tobytes())
    return str(path)


def strip(folder, name, channel, samples, at_s=0, holder=None):
    holder = holder or bpy.context.scene.sequence_editor_create()
    path = write_wav(folder / f"{len(bpy.data.sounds)}.wav", samples)
    return strips_in(holder).new_sound(name, path, channel, START + round(24 * at_s))


def srt(*cues):
    """Each cue is its start and end in seconds, and its text."""

    def clock(seconds):
        return f"00:00:{seconds:06.3f}".replace(".", ",")

    return "\n".join(
        f"{number}\n{clock(start)} --> {clock(end)}\n{text}\n"
        for number, (start, end, text) in enumerate(cues, 1)
    )


def lines_of(film):
    """Each line's speaker, and its start and end in seconds."""
    talks = (event for event in film.events if event.kind == "talk")
    return [(e.objects[0], (e.start - START) / 24, (e.end + 1 - START) / 24) for e in talks]


def assert_lines(film, expected=LINES):
    found = lines_of(film)
    assert [who for who, *_ in found] == [who for who, *_ in expected], found
    times = (np.array([line[1:] for line in lines]) for lines in (found, expected))
    np.testing.assert_allclose(*times, atol=3.1 / 24)
