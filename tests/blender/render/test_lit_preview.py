"""Previews with the scene's own lights show them, need no graphics, and change no setting."""

import math
import os
import subprocess
import sys

import bpy
import pytest
import screens
import sets

import autodirector
from autodirector import api
from autodirector.blender.compat import shader_tree
from autodirector.blender.render.frames import data_digest
from autodirector.formats.contact_sheet import lay_out_sheet


def wall_lit_on_the_left():
    """A yellow wall that fills the picture, under a magenta lamp: so red, and only on the left."""
    scene = sets.fresh()
    scene.frame_end = scene.frame_start + 1
    scene.render.resolution_x, scene.render.resolution_y = 96, 54
    scene.world = None
    for obj in list(scene.objects):
        bpy.data.objects.remove(obj)
    wall = sets.box("Wall", (0, 1, 0), (40, 0.1, 40))
    wall.data.materials.append(paint := bpy.data.materials.new("Yellow"))
    if shader_tree(paint) is None:
        paint.use_nodes = True
    shader = shader_tree(paint).nodes["Principled BSDF"].inputs
    shader["Base Color"].default_value = (0.8, 0.8, 0, 1)
    shader["Specular IOR Level"].default_value = 0
    lamp = sets.add("Lamp", bpy.data.lights.new("Lamp", "POINT"), (-2, 0, 0)).data
    lamp.color, lamp.energy = (1, 0, 1), 40
    scene.camera = sets.add("Camera", bpy.data.cameras.new("Camera"), (0, -10, 0))
    scene.camera.rotation_euler.x = math.pi / 2
    scene.view_settings.view_transform = "Standard"
    return scene


def sides(picture):
    """The mean colour of a patch on the left, and of one on the right."""
    height, width, _ = picture.shape
    band = picture[height * 2 // 5 : height * 3 // 5]
    return [band[:, width * at // 10 : width * (at + 1) // 10].mean((0, 1)) for at in (2, 8)]


def tile(path):
    layout = lay_out_sheet(1, 96 / 54, strip=False, captioned=False)
    (x, y), (width, height) = layout.picture_corner(0, 0), layout.picture
    return screens.read(path)[y : y + height, x : x + width]


def assert_lit(picture):
    left, right = sides(picture)
    assert left[0] > 0.6 and left[1:].max() < 0.1 and right.max() < 0.2, (left, right)


@pytest.mark.smoke
def test_a_playblast_has_the_scene_s_lights_and_grading_and_changes_nothing(tmp_path):
    scene, movie = wall_lit_on_the_left(), tmp_path / "film.mp4"
    scene.cycles.samples, scene.render.use_motion_blur = 100_000, True
    scene.view_layers[0].samples = 100_000
    scene.render.image_settings.file_format = "JPEG"
    before = data_digest([scene]), len(bpy.data.images)
    api.preview(scene, video=movie, burn_ins=False, lit=True)
    assert (data_digest([scene]), len(bpy.data.images)) == before
    first, second = screens.watch(movie)
    assert_lit(first)
    assert_lit(second)

    scene = wall_lit_on_the_left()
    scene.view_settings.exposure = -3
    api.preview(scene, video=movie, burn_ins=False, lit=True)
    assert 0.15 < sides(screens.watch(movie)[0])[0][0] < 0.45


def test_the_sheet_s_button_has_the_choice(tmp_path, request):
    wall_lit_on_the_left()
    autodirector.register()
    request.addfinalizer(autodirector.unregister)
    bpy.ops.autodirector.contact_sheet(filepath=str(tmp_path / "lit.png"), lit=True)
    bpy.ops.autodirector.contact_sheet(filepath=str(tmp_path / "plain.png"), lit=False)
    assert_lit(tile(tmp_path / "lit.png"))
    assert min(side[1] for side in sides(tile(tmp_path / "plain.png"))) > 0.3


def test_the_command_needs_no_graphics_driver(tmp_path):
    wall_lit_on_the_left()
    blend, sheet, movie = (tmp_path / name for name in ("wall.blend", "sheet.png", "film.mp4"))
    command = [sys.executable, "-m", "autodirector", "preview", sets.save(blend), "--lit"]
    no_driver = {"__EGL_VENDOR_LIBRARY_FILENAMES": str(tmp_path / "none.json"), "DISPLAY": ""}
    command += "--sheet", sheet, "--video", movie
    subprocess.run(command, env=os.environ | no_driver, check=True)
    assert_lit(tile(sheet))
    assert_lit(screens.watch(movie)[0])


def test_each_frame_shows_its_own_time_and_camera(tmp_path):
    scene = screens.clock(frames=4)
    material = bpy.data.materials["Red"]
    if shader_tree(material) is None:
        material.use_nodes = True
    shader = shader_tree(material).nodes["Principled BSDF"].inputs
    shader["Base Color"].default_value = shader["Emission Color"].default_value = (1, 0, 0, 1)
    shader["Emission Strength"].default_value = 1
    api.preview(scene, video=tmp_path / "film.mp4", burn_ins=False, lit=True)
    told = [screens.tell(picture) for picture in screens.watch(tmp_path / "film.mp4")]
    assert [(name, round(at)) for name, at in told] == [("A", 11), ("A", 12), ("B", 13), ("B", 14)]
