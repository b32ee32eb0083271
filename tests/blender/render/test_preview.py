"""The contact sheet and the playblast, judged by their pixels."""

import math
import random
from dataclasses import replace

import bpy
import numpy as np
import pytest
import real_blender
from screens import read

from autodirector.blender.read.timeline import played_shots
from autodirector.blender.render.contact_sheet import TextLine, text_renderer, write_contact_sheet
from autodirector.blender.render.playblast import movie_size, write_playblast
from autodirector.blender.render.workbench import enable_sequencer, render_pixels, strip_scene
from autodirector.core.errors import UserError
from autodirector.core.progress import finish
from autodirector.formats import contact_sheet
from autodirector.formats.contact_sheet import lay_out_sheet
from autodirector.model.shots import Shot

COLOURS = {"red": (0.8, 0, 0, 1), "green": (0, 0.8, 0, 1), "blue": (0, 0, 0.8, 1)}
WINDOWS = {"SCREEN", "WORKSPACE", "WINDOWMANAGER"}


@pytest.fixture(autouse=True)
def small_pictures(request, monkeypatch):
    """They render sooner. The real executable draws the full size, which is compared with ours."""
    if not request.node.get_closest_marker("once"):
        monkeypatch.setattr(contact_sheet, "PICTURE_AREA_PX", (320 * 180, 320 * 180))


def add_ball(location, colour):
    """Coloured in its shader only, as most materials are."""
    bpy.ops.mesh.primitive_uv_sphere_add(location=location, segments=16, ring_count=8)
    material = bpy.data.materials.new(colour)
    if material.node_tree is None:
        material.use_nodes = True
    material.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = COLOURS[colour]
    bpy.context.object.data.materials.append(material)
    return bpy.context.object


def add_camera(scene, name, location):
    camera = bpy.data.objects.new(name, bpy.data.cameras.new(name))
    camera.location, camera.rotation_euler = location, (math.pi / 2, 0, 0)
    scene.collection.objects.link(camera)
    return camera


@pytest.fixture
def film(scene):
    """Three shots of three frames: a red ball, a green one and a blue one."""
    scene.frame_start, scene.frame_end = 11, 19
    scene.render.resolution_x, scene.render.resolution_y = 160, 90
    for index, colour in enumerate(COLOURS):
        add_ball((index * 50, 0, 0), colour)
        camera = add_camera(scene, colour, (index * 50, -12, 0))
        scene.timeline_markers.new(colour, frame=11 + 3 * index).camera = camera
    return scene


def pictures(path, shots, aspect=16 / 9, strip=False):
    sheet, grid = read(path), lay_out_sheet(shots, aspect, strip=strip, captioned=False)
    assert sheet.shape[1::-1] == grid.size(shots)
    slots = range(grid.pictures_per_tile)
    corners = [grid.picture_corner(shot, slot) for shot in range(shots) for slot in slots]
    return [sheet[y : y + grid.picture[1], x : x + grid.picture[0]] for x, y in corners]


def mask(picture, colour):
    channel = list(COLOURS).index(colour)
    return picture[..., channel] > 1.8 * np.delete(picture, channel, axis=2).max(axis=2)


def centre_colour(picture):
    row, column = picture.shape[0] // 2, picture.shape[1] // 2
    return next((name for name in COLOURS if mask(picture, name)[row, column]), None)


def settings(owner, depth=3):
    """Every plain property under the owner."""
    found = {}
    for prop in owner.bl_rna.properties:
        value = getattr(owner, prop.identifier)
        if prop.type == "POINTER":
            if isinstance(value, bpy.types.ID) or value is None:
                found[prop.identifier] = value
            elif depth and prop.identifier not in {"rna_type", "tool_settings", "depsgraph"}:
                found[prop.identifier] = settings(value, depth - 1)
        elif prop.type != "COLLECTION":
            is_array = getattr(prop, "is_array", False)
            found[prop.identifier] = np.array(value).tolist() if is_array else value
    return found


def state_of_the_file():
    blocks = bpy.data.user_map()
    return {repr(block): settings(block) for block in blocks if block.id_type not in WINDOWS}


def test_the_shots_are_those_that_blender_plays(scene):
    rng = random.Random(1)
    cameras = [add_camera(scene, f"camera {n}", (0, 0, 0)) for n in range(4)]
    cameras[3].hide_render = True
    scene.frame_start, scene.frame_end = 5, 12
    for _ in range(60):
        scene.timeline_markers.clear()
        scene.camera = cameras[0]
        for _ in range(rng.randrange(7)):
            marker = scene.timeline_markers.new("cut", frame=rng.randrange(16))
            marker.camera = rng.choice([*cameras, None])
        listed = [s.camera for s in played_shots(scene) for _ in range(s.start, s.end + 1)]
        played = []
        for frame in range(5, 13):
            scene.frame_set(frame)
            played.append(scene.camera)
        assert listed == played


@pytest.mark.parametrize("preview", [write_contact_sheet, write_playblast])
def test_no_camera_is_refused_with_the_fix(scene, tmp_path, preview):
    with pytest.raises(UserError, match=r"no camera.*Direct it first"):
        finish(preview(scene, tmp_path / "out"))
    assert not list(tmp_path.iterdir())


@pytest.mark.smoke
def test_the_sheet_shows_each_shot_quietly(film, tmp_path, capfd):
    path = tmp_path / "take #1/sheet #.png"
    finish(write_contact_sheet(film, path))
    assert [centre_colour(picture) for picture in pictures(path, 3)] == list(COLOURS)
    assert list(path.parent.iterdir()) == [path]
    assert "Saved" not in capfd.readouterr().out


def test_a_scene_that_is_not_the_active_one_can_be_previewed(film, tmp_path):
    bpy.context.window.scene = bpy.data.scenes.new("Other")
    finish(write_contact_sheet(film, tmp_path / "sheet.png"))
    assert [centre_colour(p) for p in pictures(tmp_path / "sheet.png", 3)] == list(COLOURS)


def test_a_strip_follows_a_fall_that_is_not_baked(scene, tmp_path):
    add_ball((0, 0, 2), "red")
    bpy.ops.rigidbody.object_add()
    scene.camera = add_camera(scene, "Camera", (0, -30, 0))
    scene.frame_start, scene.frame_end = 10, 24
    finish(write_contact_sheet(scene, tmp_path / "sheet.png", strip=True))
    rows = [
        mask(p, "red").nonzero()[0].mean() for p in pictures(tmp_path / "sheet.png", 1, strip=True)
    ]
    assert 0 < rows[1] - rows[0] < rows[2] - rows[1]


@pytest.mark.parametrize(("size", "pixel"), [((90, 160), 1), ((90, 90), 2)])
def test_a_ball_is_round_in_any_picture_shape(film, tmp_path, size, pixel):
    film.frame_end = 11
    film.render.resolution_x, film.render.resolution_y = size
    film.render.pixel_aspect_x = pixel
    finish(write_contact_sheet(film, tmp_path / "sheet.png"))
    (picture,) = pictures(tmp_path / "sheet.png", 1, size[0] * pixel / size[1])
    rows, columns = mask(picture, "red").nonzero()
    assert np.ptp(rows) == pytest.approx(np.ptp(columns), rel=0.05)


def test_only_what_the_render_shows_hides_the_subject(film, tmp_path):
    film.frame_end = 16
    add_ball((0, -3, 0), "blue").hide_render = True
    add_ball((0, -5, 0), "blue").visible_camera = False
    fog = add_ball((0, -7, 0), "blue").active_material.node_tree
    fog.links.clear()
    volume = fog.nodes.new("ShaderNodeVolumeScatter")
    fog.links.new(volume.outputs[0], fog.nodes["Material Output"].inputs["Volume"])
    add_ball((50, -3, 0), "blue").hide_viewport = True
    finish(write_contact_sheet(film, tmp_path / "sheet.png"))
    assert [centre_colour(p) for p in pictures(tmp_path / "sheet.png", 2)] == ["red", "blue"]


def test_captions_are_printed_under_their_shot(film, tmp_path):
    red, green, blue = played_shots(film)
    planned = Shot(green.start, green.end, (), "long", "Zoë waves " * 40)
    shots = [red, replace(green, planned=planned), blue]
    finish(write_contact_sheet(film, tmp_path / "sheet.png", shots=shots))
    sheet, grid = (
        read(tmp_path / "sheet.png"),
        lay_out_sheet(3, 16 / 9, strip=False, captioned=True),
    )
    for shot, has_caption in enumerate([False, True, False]):
        x, y = grid.corner(shot)
        label = sheet[y + grid.picture[1] : y + grid.tile[1], x : x + grid.tile[0]]
        inked = label.max(axis=2) > 0.5
        assert [third.any() for third in np.array_split(inked, 3)][::2] == [True, has_caption]
        assert not inked[:, -4:].any()


@pytest.mark.parametrize("pair", ["éü", "ЖФ", "太花", "민수"])
def test_letters_beyond_ascii_are_not_all_one_box(scene, tmp_path, pair):
    with text_renderer(tmp_path) as letters:
        first, second = (letters.draw([TextLine(c, 4, 4, 18, (255,) * 3)], 40, 40) for c in pair)
    assert first.any()
    assert not np.array_equal(first, second)


@pytest.mark.smoke
def test_the_movie_cuts_with_the_markers_at_the_scenes_rate(film, tmp_path):
    film.render.fps, film.render.fps_base, film.frame_step = 30, 1.001, 2
    path = tmp_path / "film #1.mp4"
    finish(write_playblast(film, path))
    assert list(tmp_path.iterdir()) == [path]
    assert b"avc1" in path.read_bytes()
    clip = bpy.data.movieclips.load(str(path))
    assert (tuple(clip.size), clip.frame_duration) == ((160, 90), 9)
    assert clip.fps == pytest.approx(29.97, abs=0.01)
    seen = []
    with strip_scene() as player:
        player.render.resolution_x, player.render.resolution_y = clip.size
        enable_sequencer(player).new_movie("Film", str(path), channel=1, frame_start=1)
        for frame in range(1, 10):
            player.frame_set(frame)
            seen.append(centre_colour(render_pixels(player, tmp_path)))
    assert seen == [colour for colour in COLOURS for _ in range(3)]


@pytest.mark.parametrize(
    ("size", "pixel", "expected"),
    [
        ((1920, 1080), 1, (960, 540)),
        ((1080, 1920), 1, (540, 960)),
        ((2048, 858), 1, (960, 402)),
        ((1920, 1080), 2, (960, 270)),
        ((333, 111), 1, (332, 112)),
    ],
)
def test_the_movie_is_small_and_even(scene, size, pixel, expected):
    scene.render.resolution_x, scene.render.resolution_y = size
    scene.render.pixel_aspect_x = pixel
    assert movie_size(scene) == expected


@pytest.mark.parametrize("ending", ["finished", "closed", "failed"])
@pytest.mark.parametrize("preview", [write_contact_sheet, write_playblast])
@pytest.mark.parametrize("output", ["movie", "layers"])
def test_the_file_is_left_as_it_was(film, tmp_path, preview, ending, output):
    render = film.render
    film.frame_end = 14
    render.use_border, render.border_max_x, render.use_stamp = True, 0.1, True
    render.filepath, render.film_transparent = "//renders/", True
    if hasattr(render.image_settings, "media_type"):
        render.image_settings.media_type = "VIDEO" if output == "movie" else "MULTI_LAYER_IMAGE"
    if output == "movie":
        render.image_settings.file_format = "FFMPEG"
    else:
        render.image_settings.file_format = "OPEN_EXR_MULTILAYER"
        render.image_settings.color_depth = "32"
        film.world = bpy.data.worlds.new("Night")
    film.view_settings.look, film.view_settings.exposure = "AgX - Punchy", -9
    film.frame_set(18, subframe=0.5)
    before = state_of_the_file()
    work = preview(film, tmp_path / "out")
    next(work), next(work)
    if ending == "finished":
        finish(work)
    elif ending == "closed":
        work.close()
    else:
        with pytest.raises(MemoryError):
            work.throw(MemoryError)
    assert state_of_the_file() == before
    assert [path.name for path in tmp_path.iterdir()] == (["out"] if ending == "finished" else [])
    if ending == "finished" and preview is write_contact_sheet:
        assert [centre_colour(p) for p in pictures(tmp_path / "out", 2)] == ["red", "green"]


@pytest.mark.parametrize("window", [False, True])
@pytest.mark.once
def test_the_real_blender_makes_the_same_previews(film, tmp_path, window):
    if bpy.app.version >= (5, 0, 0):
        pytest.skip("The executable may be too old for this wheel's files.")
    blender = real_blender.find(tmp_path)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "film.blend"))
    source = f"""
        import sys, bpy
        from pathlib import Path
        sys.path.insert(0, {str(real_blender.CHECKOUT)!r})
        from autodirector.blender.render.contact_sheet import write_contact_sheet
        from autodirector.blender.render.playblast import write_playblast
        from autodirector.core.progress import finish
        folder, before = Path(bpy.data.filepath).parent, set(bpy.data.user_map())
        finish(write_contact_sheet(bpy.context.scene, folder / "sheet.png"))
        finish(write_playblast(bpy.context.scene, folder / "film.mp4"))
        assert set(bpy.data.user_map()) == before
        bpy.ops.wm.quit_blender()
    """
    blender.python(source, tmp_path / "film.blend", window=window)
    finish(write_contact_sheet(film, tmp_path / "wheel.png"))
    assert np.abs(read(tmp_path / "sheet.png") - read(tmp_path / "wheel.png")).mean() < 0.01
    assert bpy.data.movieclips.load(str(tmp_path / "film.mp4")).frame_duration == 9
