"""Opening, importing and saving scenes."""

import gzip
import shutil
from pathlib import Path

import bpy
import pytest
import real_blender

from autodirector.blender.files.dependencies import missing_libraries
from autodirector.blender.files.open_save import open_scene, save_scene
from autodirector.core.errors import UserError

BVH_HEAD = """HIERARCHY
ROOT Hips
{
OFFSET 0 0 0
CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
End Site
{
OFFSET 0 1 0
}
}
MOTION
Frames: 241
Frame Time: 0.0083333
"""
TWO_SECONDS_OF_BVH = BVH_HEAD + "".join(f"{n / 120} 0 0 0 0 0\n" for n in range(241))
EXPORTERS = {
    ".glb": lambda path: bpy.ops.export_scene.gltf(filepath=path),
    ".gltf": lambda path: bpy.ops.export_scene.gltf(filepath=path, export_format="GLTF_SEPARATE"),
    ".fbx": lambda path: bpy.ops.export_scene.fbx(filepath=path),
    ".usdc": lambda path: bpy.ops.wm.usd_export(filepath=path, export_animation=True),
    ".usda": lambda path: bpy.ops.wm.usd_export(filepath=path, export_animation=True),
    ".bvh": lambda path: Path(path).write_text(TWO_SECONDS_OF_BVH),
    ".blend": lambda path: bpy.ops.wm.save_as_mainfile(filepath=path, copy=True, compress=False),
}


@pytest.fixture
def written(scene, tmp_path):
    """Writes a cube that travels 2 m in 2 s, in the format of the ending given."""
    bpy.ops.mesh.primitive_cube_add()
    cube = bpy.context.object
    for frame, x in ((1, 0), (49, 2)):
        cube.location.x = x
        cube.keyframe_insert("location", frame=frame)
    scene.frame_end = 49

    def write(ending, packing=None):
        path = tmp_path / f"{packing or 'plain'}{ending}"
        if packing == "zstd":
            bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, compress=True)
        else:
            EXPORTERS[ending](str(path))
        if packing == "gzip":
            path.write_bytes(gzip.compress(path.read_bytes()))
        return path

    return write


def names(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))


@pytest.mark.parametrize("ending", EXPORTERS)
def test_every_format_opens_at_its_true_length(written, ending):
    path = written(ending)
    scene = open_scene(path.rename(path.with_name(f"Szene é{ending.upper()}")))
    assert (scene.frame_end - scene.frame_start) / scene.render.fps == pytest.approx(2)
    (obj,) = [obj for obj in scene.objects if obj.type in {"MESH", "ARMATURE"}]
    places = []
    for frame in (scene.frame_start, scene.frame_end):
        scene.frame_set(frame)
        places.append(obj.pose.bones[0].head.x if obj.pose else obj.matrix_world.translation.x)
    assert places == pytest.approx([0, 2], abs=0.01)


@pytest.mark.parametrize("packing", [None, "zstd", "gzip"])
def test_a_cut_off_blend_is_named_as_such(written, packing):
    path = written(".blend", packing)
    assert "Cube" in open_scene(path).objects
    whole = path.read_bytes()
    for length in (5, 40, len(whole) // 10, len(whole) // 2, len(whole) - 400):
        path.write_bytes(whole[:length])
        with pytest.raises(UserError, match="cut off"):
            open_scene(path)


@pytest.mark.parametrize("ending", [ending for ending in EXPORTERS if ending != ".blend"])
def test_a_cut_off_or_foreign_import_is_refused_without_a_traceback(written, ending):
    path = written(ending)
    whole = path.read_bytes()
    for content in (whole[: len(whole) // 2], b"something else"):
        path.write_bytes(content)
        with pytest.raises(UserError, match="Cannot import") as refusal:
            open_scene(path)
        assert "Traceback" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("shot.blend", None, "no file"),
        ("shot.blend", b"", "is empty"),
        ("shot.blend", b"version 1 of some text", "not a .blend"),
        ("shot.blend", b"BLENDER-v403" + b"\xff" * 99 + b"ENDB" + bytes(20), "damaged"),
        ("shot.blend", b"BLENDER17-01v0903" + bytes(99) + b"ENDB" + bytes(28), "9.3.*too new"),
        ("shot.max", b"data", r"ends in \.blend"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=f"{name}.*{cause}|{cause}.*{name}"):
        open_scene(tmp_path / name)


def test_a_folder_is_not_a_scene(tmp_path):
    with pytest.raises(UserError, match="folder"):
        open_scene(tmp_path)


def test_a_files_scripts_do_not_run(written, tmp_path):
    script = bpy.data.texts.new("startup.py")
    script.write(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    script.use_module = True
    path = written(".blend")
    preferences = bpy.context.preferences.filepaths
    preferences.use_scripts_auto_execute = True
    try:
        open_scene(path)
    finally:
        preferences.use_scripts_auto_execute = False
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def linking(written, tmp_path):
    """A saved file that links the cube by a relative path, and the library."""
    library, shot = written(".blend"), tmp_path / "shot.blend"
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(library), link=True) as (_, wanted):
        wanted.objects = ["Cube"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    bpy.data.libraries[0].filepath = f"//{library.name}"
    bpy.ops.wm.save_as_mainfile(filepath=str(shot), relative_remap=False)
    return shot, library


@pytest.mark.parametrize("cut_off", [False, True])
def test_a_lost_library_is_listed(linking, cut_off):
    shot, library = linking
    if cut_off:
        library.write_bytes(library.read_bytes()[:5000])
    else:
        library.unlink()
    open_scene(shot)
    assert missing_libraries() == [str(library)]


def test_a_library_that_lost_its_object_is_listed(linking):
    shot, library = linking
    bpy.ops.wm.read_homefile(use_empty=True)
    EXPORTERS[".blend"](str(library))
    open_scene(shot)
    assert missing_libraries() == [str(library)]


def test_a_saved_copy_finds_its_libraries_and_leaves_no_litter(linking, tmp_path):
    shot, _ = linking
    before, film = shot.read_bytes(), tmp_path / "out/take #1/film.blend"
    open_scene(shot)
    save_scene(film)
    save_scene(film)
    assert names(film.parent) == ["film.blend"]
    assert bpy.data.filepath == str(shot)
    with pytest.raises(UserError, match="is the input"):
        save_scene(shot)
    assert shot.read_bytes() == before
    assert len(open_scene(film).objects["Cube"].data.vertices) == 8
    assert bpy.data.libraries[0].filepath.startswith("//")
    assert missing_libraries() == []


def test_the_real_blender_opens_refuses_and_saves(written, tmp_path):
    if bpy.app.version >= (5, 0, 0):
        pytest.skip("The executable may be too old for this wheel's files.")
    blender = real_blender.find(tmp_path)
    good = [written(ending) for ending in (".glb", ".fbx", ".bvh", ".blend")]
    good.append(written(".blend", "zstd"))
    cut = [Path(shutil.copy(path, tmp_path / f"cut-{path.name}")) for path in good]
    for path in cut:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    done = blender.python(f"""
        import sys, bpy
        from pathlib import Path
        sys.path.insert(0, {str(real_blender.CHECKOUT)!r})
        from autodirector.blender.files.open_save import open_scene
        from autodirector.blender.files.open_save import save_scene
        from autodirector.core.errors import UserError
        for name in {[str(path) for path in (*good, *cut, written(".usdc"))]}:
            try:
                scene = open_scene(Path(name))
                print("RESULT", scene.frame_end - scene.frame_start)
                save_scene(Path({str(tmp_path / "film.blend")!r}))
            except UserError as error:
                print("RESULT", error)
    """)
    results = [line[7:] for line in done.stdout.splitlines() if line.startswith("RESULT")]
    assert results[:5] == ["48"] * 5
    assert all("cut off" in result for result in results[5:10])
    assert results[10] == "48" or "no USD importer" in results[10]
    assert "Traceback" not in done.stdout + done.stderr
    assert open_scene(tmp_path / "film.blend").objects
