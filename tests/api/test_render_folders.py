"""A render neither replaces nor adopts the user's files, and never keeps a stale frame."""

import json
import os
import shutil
import subprocess

import bpy
import numpy as np
import pytest
import sets
from pipelines import COMMAND, blenders_own, hand_cut, pixels, write

from autodirector import api, cli


def paint(path, colour):
    image = bpy.data.images.new("Paint", 2, 2)
    image.pixels, image.file_format = [*colour, 1] * 4, "TARGA_RAW"  # always of one size
    image.save(filepath=str(path))
    bpy.data.images.remove(image)


@pytest.fixture
def blend(tmp_path):
    """Three frames of a crate whose texture lies beside the file."""
    hand_cut(3, (1,))
    (folder := tmp_path / "project").mkdir()
    paint(folder / "wood.tga", (1, 0, 0))
    material = bpy.data.materials.new("Wood")
    if not material.node_tree:  # before 5.0
        material.use_nodes = True
    tree = material.node_tree
    texture = tree.nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.load(str(folder / "wood.tga"))
    texture.image.filepath = "//wood.tga"
    tree.links.new(texture.outputs[0], tree.nodes["Principled BSDF"].inputs["Base Color"])
    crate = bpy.data.objects["Crate"]
    crate.data.materials.append(material)
    crate.vertex_groups.new().add([0], 0.5, "REPLACE")
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "cut.blend"), relative_remap=False)
    return folder / "cut.blend"


@pytest.fixture
def out(blend):
    return blend.with_name("out")


@pytest.fixture
def render(blend, capfd):
    def run(*flags, blend=blend):
        capfd.readouterr()
        code = cli.run(["render", str(blend), "--out", str(blend.with_name("out")), *flags])
        return code, "".join(capfd.readouterr())

    return run


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def as_version_1(out):
    key = json.loads((out / "render.json").read_text())["key"]
    write(out / "render.json", json.dumps({"kind": "render", "version": 1, "key": key}))
    shutil.rmtree(out / "checksums")


@pytest.mark.parametrize("flags", [(), ("--farm",), ("--assemble",)])
def test_the_users_movie_is_refused_before_any_work(render, out, flags):
    write(out / "film.mp4", "mine")
    before = contents(out)
    code, said = render(*flags)
    assert code == 2 and "film.mp4" in said and contents(out) == before


def test_our_movie_is_replaced_until_the_user_changes_it(render, out):
    assert render()[0] == render()[0] == render("--assemble")[0] == 0
    write(out / "film.mp4", "graded")
    assert render()[0] == render("--assemble")[0] == 2
    assert (out / "film.mp4").read_text() == "graded"


def test_only_assemble_adopts_frames(render, blend, out):
    blenders_own(sets.reopen(blend), out / "frames")
    (out / "frames/0003.png").rename(out / "last.png")
    before = contents(out)
    assert render("--assemble")[0] == 2
    for flags in ((), ("--farm",), ("--frames", "1", "3")):
        code, said = render(*flags)
        assert code == 2 and "0001.png" in said and "--assemble" in said
    assert contents(out) == before
    (out / "last.png").rename(out / "frames/0003.png")
    assert render("--assemble")[0] == render("--assemble")[0] == 0
    assert (out / "film.mp4").exists() and render()[0] == 2


def test_a_frame_that_is_put_among_ours_is_not_adopted(render, out):
    assert render("--frames", "2", "3")[0] == 0
    shutil.copy(out / "frames/0003.png", out / "frames/0001.png")
    code, said = render()
    assert code == 2 and "0001.png" in said


def test_a_movie_that_the_scene_reads_is_not_replaced(render, blend, out):
    assert render()[0] == 0
    shutil.rmtree(out / "frames")
    bpy.data.movieclips.load(str(out / "film.mp4")).use_fake_user = True
    sets.save(blend)
    code, said = render()
    assert code == 2 and "would replace an input" in said


def test_tasks_share_a_new_folder(blend, out, render):
    line = [*COMMAND, "render", blend, "--out", out, "--frames"]
    tasks = [subprocess.Popen([*line, first, last]) for first, last in ("12", "23")]
    assert [task.wait() for task in tasks] == [0, 0]
    assert api.render(sets.reopen(blend), out).new == 0


def test_a_changed_texture_is_noticed_but_not_a_touch_or_a_copy(render, blend, tmp_path):
    assert render("--frames", "1", "2")[0] == 0
    copy = shutil.copytree(blend.parent, tmp_path / "deep/copy", copy_function=shutil.copy)
    for path in copy.rglob("*"):
        path.touch()
    assert "kept 2" in render(blend=copy / blend.name)[1]
    was = (texture := blend.with_name("wood.tga")).stat()
    paint(texture, (0, 0, 1))
    os.utime(texture, ns=(was.st_atime_ns, was.st_mtime_ns))
    for flags in ((), ("--farm",), ("--assemble",)):
        code, said = render(*flags)
        assert code == 2 and "wood.tga" in said


def test_a_texture_is_read_afresh_in_an_open_blender(blend, tmp_path):
    red = pixels(api.render(None, tmp_path / "red", (2, 2)).frames[0])
    assert bpy.data.images["wood.tga"].pixels[0] == 1
    paint(blend.with_name("wood.tga"), (0, 0, 1))
    assert not np.array_equal(pixels(api.render(None, tmp_path / "blue", (2, 2)).frames[0]), red)


def crate():
    return bpy.data.objects["Crate"]


def shader():
    return bpy.data.materials["Wood"].node_tree.nodes["Principled BSDF"]


def first_key():
    from autodirector.blender.fcurves import curves_of

    return next(iter(curves_of(crate()))).keyframe_points[0]


UNSAVED = {
    "light": lambda: setattr(bpy.data.lights["Sun"], "energy", 1),
    "socket": lambda: setattr(shader().inputs["Metallic"], "default_value", 1),
    "link": lambda: shader().id_data.links.remove(shader().inputs["Base Color"].links[0]),
    "vertex": lambda: setattr(crate().data.vertices[0].co, "z", 3),
    "weight": lambda: crate().vertex_groups[0].add([0], 1, "REPLACE"),
    "key": lambda: setattr(first_key(), "interpolation", "CONSTANT"),
    "modifier": lambda: crate().modifiers.new("Smooth", "SUBSURF"),
    "samples": lambda: setattr(bpy.context.scene.cycles, "samples", 3),
    "paint": lambda: setattr(bpy.data.images["wood.tga"], "pixels", [0.5] * 16),
    "object": lambda: sets.box("Post", (0, -2, 0), (1, 1, 1)),
}


@pytest.mark.smoke
@pytest.mark.parametrize("change", UNSAVED)
def test_an_unsaved_change_is_noticed(blend, out, change):
    api.render(sets.reopen(blend), out, (1, 1))
    UNSAVED[change]()
    with pytest.raises(api.UserError, match="not saved"):
        api.render(None, out)


@pytest.mark.smoke
def test_looking_round_is_no_change(render, blend, out):
    assert render("--frames", "1", "1")[0] == 0
    bpy.context.scene.frame_set(3)
    crate().select_set(True)
    bpy.context.view_layer.objects.active = crate()
    assert api.render(None, out).new == 2


def test_frames_of_an_unsaved_change_do_not_pass_for_the_saved_files(render, out):
    UNSAVED["light"]()
    api.render(None, out, (1, 1))
    code, said = render()
    assert code == 2 and "not saved" in said


def test_a_folder_of_0_1_0_is_rendered_on_and_its_movie_is_kept(render, out):
    assert render()[0] == 0
    as_version_1(out)
    movie = (out / "film.mp4").read_bytes()
    code, said = render()
    assert code == 0 and "kept 3" in said and "film.kept1.mp4" in said
    assert render()[0] == 0
    assert [path.read_bytes() for path in out.glob("film.kept*")] == [movie]


def test_a_folder_of_0_1_0_is_refused_if_a_texture_is_newer(render, blend, out):
    assert render("--frames", "1", "1")[0] == 0
    as_version_1(out)
    os.utime(out / "frames/0001.png", (1, 1))
    code, said = render()
    assert code == 2 and "wood.tga" in said
