"""A scene whose every picture tells its story time and its camera. It needs only Blender."""

import math

import bpy
import numpy as np
import sets

from autodirector.blender.overrides import Overrides
from autodirector.blender.render import workbench
from autodirector.model.played_shot import PlayedShot

SIZE = (240, 60)  # ten pixels to a metre, and the hand of the clock goes a metre a frame
CAMERAS = ("A", "B", "C")


def clock(start=11, frames=12, **rate):
    """Camera A plays from the start and B from half way. C has no marker."""
    scene = sets.fresh(start=start, **rate)
    scene.frame_end = start + frames - 1
    bpy.data.objects.remove(bpy.data.objects["Floor"])
    hand = sets.box("Hand", (0, 0, 0), (0.6, 0.6, 0.6))
    hand.data.materials.append(bpy.data.materials.new("Red"))
    hand.active_material.diffuse_color = (1, 0, 0, 1)
    sets.key(hand, "location", {start - 1: -11, start + 21: 11})
    for height, name in enumerate(CAMERAS):
        camera = sets.add(name, bpy.data.cameras.new(name), (0, -10, height))
        camera.data.type, camera.data.ortho_scale = "ORTHO", 24
        camera.rotation_euler.x = math.pi / 2
    for name, frame in (("A", start), ("B", start + frames // 2)):
        scene.timeline_markers.new(name, frame=frame).camera = bpy.data.objects[name]
    scene.frame_set(start)
    workbench.use_plain_output(Overrides(), scene)
    scene.render.resolution_x, scene.render.resolution_y = SIZE
    scene.display.render_aa, scene.display.shading.light = "OFF", "FLAT"
    return scene


def shot(camera, *timing, **more):
    return PlayedShot(bpy.data.objects[camera], *timing, **more)


def red(picture):
    return (picture[..., 0] > 2 * picture[..., 1:].max(axis=2) + 0.05).nonzero()


def tell(picture, start=11):
    """The camera, and the story time to a tenth of a frame."""
    rows, columns = red(picture)
    height, width, _ = picture.shape
    up, along = (np.array([rows.mean() - height / 2, columns.mean()]) + 0.5) * 24 / width
    return CAMERAS[round(up)], round(float(along) - 2 + start, 1)


def read(path):
    image = bpy.data.images.load(str(path))
    pixels = np.empty((image.size[1], image.size[0], 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    bpy.data.images.remove(image)
    return pixels[::-1, :, :3]


def render(scene, folder):
    """Its frames, as Render Animation writes them."""
    scene.render.filepath = f"{folder}/"
    workbench.run_render(scene, animation=True)
    frames = range(scene.frame_start, scene.frame_end + 1)
    return [read(scene.render.frame_path(frame=frame)) for frame in frames]


def watch(movie):
    clip = bpy.data.movieclips.load(str(movie))
    with workbench.strip_scene() as player:
        player.render.resolution_x, player.render.resolution_y = clip.size
        workbench.enable_sequencer(player).new_movie("Film", str(movie), channel=1, frame_start=1)
        player.frame_end = clip.frame_duration
        return render(player, movie.parent / "watched")


def tangled():
    """Out of order, twice, slowed and hurried; and what each screen frame must show."""
    shots = [
        shot("B", 20, 22),
        shot("A", 11, 13),
        shot("C", 12, 13, speed=0.4, replay=True),
        shot("A", 14, 21, speed=2),
        shot("C", 21, 22, speed=0.5, replay=True),
    ]
    times = [20, 21, 22, 11, 12, 13, 12, 12.4, 12.8, 13.2, 13.6, 14, 16, 18, 20, 21, 21.5, 22, 22]
    return shots, list(zip("BBBAAACCCCCAAAACCCC", times, strict=True))
