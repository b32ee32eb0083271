"""Helpers for the tests of batches, renders and farms."""

import json
import os
import sys
import time
import wave
from contextlib import suppress
from pathlib import Path

import numpy as np

COMMAND = [sys.executable, "-m", "autodirector"]
# All that a shell, Slurm, a template or Blender might take for more than text.
ODD = 'it\'s "a" $(touch x) `touch y` 5%j #1 {{Param.Out}} [é]'
RECIPE = 'kind = "crowd"\nversion = 1\n[[group]]\ncount = 2\nground = "Floor"\narea = "Pen"\n'
PATIENCE_S = 300


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def tiny_scene(path, frames=12):
    """A box that slides over a floor, beside a pen for a crowd."""
    import sets

    scene = sets.fresh(frames / 24)
    sets.travel(sets.box("Crate <b>", (0, 0, 0.5), (1, 1, 1)), (2, 0, 0.5))
    sets.sheet("Pen", (5, 5, 0), (9, 5, 0), (9, 9, 0), (5, 9, 0)).hide_render = True
    scene.render.resolution_x, scene.render.resolution_y = 64, 36
    path.parent.mkdir(parents=True, exist_ok=True)
    return sets.save(path)


def hand_cut(frames=8, cuts=(1, 4)):
    """A marker edit of a moving box, to be rendered in Cycles with motion blur."""
    import bpy
    import sets

    scene = sets.fresh(frames / 24)
    sets.travel(sets.box("Crate", (-1.5, 0, 0.5), (1, 1, 1)), (1.5, 0, 0.5))
    sets.add("Sun", bpy.data.lights.new("Sun", "SUN")).rotation_euler = (0.6, 0.5, 0)
    bpy.data.lights["Sun"].energy = 4
    for number, frame in enumerate(cuts):
        camera = sets.own_camera(f"Camera {number}", frame)
        sets.travel(camera, (number, -6 - 2 * number, 1.6)).data.lens = 50 - 10 * number
    scene.camera = camera
    render = scene.render
    render.engine, render.use_motion_blur = "CYCLES", True
    render.resolution_x, render.resolution_y = 48, 32
    scene.cycles.samples, scene.cycles.use_denoising = 2, False
    return scene


def add_tone(scene, path, frames, channel=1):
    """A sound strip that is heard on just these frames."""
    rate = 48000
    samples = np.sin(np.arange(len(frames) * rate // 24) * 0.06) * 16000
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(samples.astype("<i2").tobytes())
    editor = scene.sequence_editor_create()
    editor.strips.new_sound("Tone", str(path), channel, frames[0])


def heard_on(movie):
    """The frames of a movie, counted from 1, that have sound."""
    import aud

    sound = aud.Sound(str(movie))
    samples, size = np.abs(sound.data()).max(axis=1), int(sound.specs[0]) // 24
    middles = [samples[at + size // 3 : at + 2 * size // 3] for at in range(0, len(samples), size)]
    return [frame for frame, part in enumerate(middles, 1) if len(part) and part.mean() > 0.05]


def pixels(path):
    import bpy

    image = bpy.data.images.load(str(path))
    values = np.array(image.pixels[:]).reshape(image.size[1], image.size[0], -1)
    bpy.data.images.remove(image)
    return values


def frames_in(folder):
    return {path.name: pixels(path) for path in sorted(folder.iterdir())}


def blenders_own(scene, folder):
    """The frames of Render Animation."""
    import bpy

    scene.render.filepath = f"{folder}/"
    with bpy.context.temp_override(scene=scene):
        bpy.ops.render.render(animation=True)
    return frames_in(folder)


def assert_same_frames(ours, theirs):
    assert list(ours) == list(theirs)
    assert len({each.tobytes() for each in theirs.values()}) == len(theirs), "nothing moves"
    assert [name for name in ours if not np.array_equal(ours[name], theirs[name])] == []


def statuses(out):
    tasks = json.loads((out / "summary.json").read_text())["tasks"]
    return {task["name"]: task["failure"] or task["status"] for task in tasks}


def litter(folder):
    hidden = [path.name for path in folder.rglob(".*")]
    return [name for name in hidden if name != ".autodirector-locks"]


def wait_for(condition, every_s=0.05):
    given_up = time.monotonic() + PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < given_up, "it never happened"
        time.sleep(every_s)
    return found


def children(parent):
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            state, above = (folder / "stat").read_text().rpartition(")")[2].split()[:2]
            found += [int(folder.name)] * (int(above) == parent and state != "Z")
    return found


def workers_of(parent=None):
    """(watchdog, worker) for each task that this process, or one that it started, is running."""
    pairs = []
    for child in children(parent or os.getpid()):
        with suppress(OSError):
            if b"watchdog.py" in Path(f"/proc/{child}/cmdline").read_bytes():
                pairs += [(child, worker) for worker in children(child)]
    return pairs


def is_alive(process):
    with suppress(OSError):
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False
