"""No output replaces a file that the run needs, or one that it did not make."""

import errno
import json
import os
from contextlib import suppress
from pathlib import Path

import bpy
import pytest

import autodirector
from autodirector import api, cli
from autodirector.api.input_files import expand_sources
from autodirector.blender.crowd import store
from autodirector.blender.files.dependencies import scene_files
from autodirector.blender.files.open_save import save_scene
from autodirector.blender.records.sidebar_choices import Choices, write_choices
from autodirector.cli.commands import films
from autodirector.core import atomic_write
from autodirector.core.atomic_write import atomic_outputs, copy_bakes, protect_inputs, write_text
from autodirector.core.errors import UserError

GROUP = 'kind = "crowd"\nversion = 1\n[[group]]\ncount = 1\nground = "Cube"\n'
TEXTS = {
    "plan.toml": 'kind = "plan"\nversion = 1\n',
    "chosen.toml": 'kind = "plan"\nversion = 1\n',
    "base.toml": 'kind = "preset"\nversion = 1\n',
    "style.toml": 'kind = "preset"\nversion = 1\nbased_on = "base.toml"\n',
    "story.toml": 'kind = "story"\nversion = 1\ninclude = ["cast.toml"]\nset.file = "stage.blend"',
    "cast.toml": 'kind = "model"\nversion = 1\n[actors.Ann]\ncharacter = "ann.gltf"\n',
    "ann.gltf": json.dumps({"buffers": [{"uri": "a%20b.bin"}], "images": [{"uri": "skin.png"}]}),
    "crowd.toml": GROUP + 'characters = ["stage.blend"]\nclips = ["mocap/"]\nbehaviour = "b.toml"',
    "b.toml": (Path(__file__).parents[2] / "presets/crowd/stand.toml").read_text(),
    **dict.fromkeys(("a b.bin", "skin.png", "wood.png", "cache.abc", "mocap/walk.bvh"), "data"),
}


def contents(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*.*")}


def save(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path))


def new_file_linking(library):
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(library), link=True) as (inside, wanted):
        wanted.objects = inside.objects
    for obj in wanted.objects:
        bpy.context.scene.collection.objects.link(obj)


def moving_cube():
    bpy.ops.mesh.primitive_cube_add()
    for frame in (1, 12):
        bpy.context.object.location.x = frame / 4
        bpy.context.object.keyframe_insert("location", frame=frame)
    bpy.context.scene.frame_end = 12
    return bpy.context.object


@pytest.fixture
def project(scene, tmp_path, monkeypatch):
    """shot.blend, open, links set.blend, which links deep.blend. So does stage.blend."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mocap").mkdir()
    for name, text in TEXTS.items():
        (tmp_path / name).write_text(text)
    bpy.ops.mesh.primitive_plane_add(size=20)
    save(tmp_path / "deep.blend")
    save(tmp_path / "far.blend")
    save(tmp_path / "mocap/run.blend")
    for name, library in (("stage", "far"), ("set", "deep")):
        new_file_linking(tmp_path / f"{library}.blend")
        bpy.context.scene.collection.objects.link(holder := bpy.data.objects.new("Holder", None))
        holder.parent = bpy.data.objects["Plane"]
        save(tmp_path / f"{name}.blend")
    new_file_linking(tmp_path / "set.blend")
    moving_cube()
    bpy.data.images.load(str(tmp_path / "wood.png")).use_fake_user = True
    bpy.ops.cachefile.open(filepath=str(tmp_path / "cache.abc"))
    bpy.data.cache_files[0].use_fake_user = True
    write_choices(bpy.context.scene, Choices("//style.toml", writings={"plan": "//chosen.toml"}))
    save(tmp_path / "shot.blend")
    (tmp_path / "soft.blend").symlink_to("set.blend")
    (tmp_path / "hard.blend").hardlink_to("set.blend")
    return tmp_path


CROWD = "crowd shot.blend --recipe crowd.toml"
REFUSED = [
    *(f"direct shot.blend --out {name}.blend" for name in ("set", "deep", "soft", "hard")),
    *(f"direct shot.blend --out o.blend --report {name}.toml" for name in ("chosen", "base")),
    "direct set.blend --out o.blend --plan plan.toml --report plan.toml",
    "analyse set.blend --preset style.toml --report base.toml",
    "analyse ann.gltf --report skin.png",
    "stage --story story.toml --out stage.blend",
    *(f"stage --story story.toml --out o.blend --report {n}.toml" for n in ("story", "cast")),
    "stage --story story.toml --out o.blend --report a%b.bin",
    *(f"{CROWD} --out {name}.blend" for name in ("stage", "mocap/run")),
    *(f"{CROWD} --out o.blend --tracks {n}" for n in ("crowd.toml", "b.toml", "mocap/walk.bvh")),
    f"{CROWD} --out o.blend --export cache.abc",
    "transitions shot.blend --character stage.blend --show a b --out stage.blend",
    "join shot.blend --character Cube --play a --clips stage.blend --out stage.blend",
    "export shot.blend --to chosen.toml",
    "preview shot.blend --sheet wood.png",
    "check shot.blend --report style.toml",
    "redo shot.blend --frames 1 2 --out set.blend",
    "reframe shot.blend --out set.blend",
    "clear shot.blend --out set.blend",
]


def test_every_command_refuses_its_inputs_before_any_work(project, monkeypatch, capsys):
    for work in ("directing", "analysing", "staging_story", "populating", "previewing"):
        monkeypatch.setattr(api, work, lambda *_, **__: pytest.fail("the work was started"))
    before = contents(project)
    for line in REFUSED:
        assert cli.run([word.replace("%", " ") for word in line.split()]) == 2, line
        assert "would replace an input" in capsys.readouterr().err, line
        assert contents(project) == before, line


def test_a_library_of_the_storys_set_is_refused(project, capsys):
    story = 'kind = "story"\nversion = 1\nset.file = "stage.blend"\n[actors.Ann]\n[[action]]\n'
    (project / "story.toml").write_text(story + 'do = "wait"\nduration = 0.2')
    before = contents(project)
    assert cli.run(["stage", "shot.blend", "--story", "story.toml", "--out", "far.blend"]) == 2
    assert "would replace an input" in capsys.readouterr().err and contents(project) == before


def test_a_library_of_a_character_is_refused(project, capsys):
    line = "transitions shot.blend --character stage.blend --show a b --out far.blend"
    assert cli.run(line.split()) == 2 and "would replace an input" in capsys.readouterr().err


def test_a_layer_of_a_usd_input_is_refused(project, capsys):
    (project / "top.usda").write_text("#usda 1.0\n(subLayers = [@layer.usda@])\n")
    (project / "layer.usda").write_text('#usda 1.0\ndef Cube "Cube" {}\n')
    line = "crowd top.usda --recipe crowd.toml --out o.blend --export layer.usda"
    assert cli.run(line.split()) == 2 and "would replace an input" in capsys.readouterr().err


def test_a_refusal_stands_though_a_reader_passes_over_it(tmp_path):
    (file := tmp_path / "walk.blend").write_text("old")
    with pytest.raises(UserError, match="an input"), atomic_outputs(None, file) as drafts:
        with suppress(UserError):
            protect_inputs([file])
        write_text(drafts[file], "new")
    assert contents(tmp_path) == {file.name: b"old"}


def test_calls_and_operators_refuse_what_the_scene_needs(project):
    before = contents(project)
    plan = api.Plan(())
    for call in (
        lambda: api.write_plan(plan, "chosen.toml"),
        lambda: api.export(None, "chosen.toml"),
        lambda: api.preview(sheet="wood.png"),
        lambda: api.share_preset(None, "chosen.toml"),
        lambda: api.export_crowd(None, "cache.abc"),
    ):
        with pytest.raises(UserError, match="would replace an input"):
            call()
    bpy.ops.object.camera_add()
    bpy.context.scene.camera = bpy.context.object
    autodirector.register()
    try:
        with pytest.raises(RuntimeError, match="would replace an input"):
            bpy.ops.autodirector.contact_sheet(filepath="wood.png", check_existing=False)
    finally:
        autodirector.unregister()
    assert contents(project) == before


def test_a_command_runs_again_over_its_own_outputs(project):
    (project / "chosen.toml").write_text(
        TEXTS["plan.toml"] + '[[shot]]\nstart = 0\nduration = 0.4\nsubjects = ["Cube"]\n'
    )
    for _ in range(2):
        assert cli.run(["direct", "shot.blend", "--out", "o.blend", "--report", "o.json"]) == 0


def test_a_crowd_that_was_saved_among_its_clips_may_be_replaced(project):
    bpy.context.scene[store.KEY] = {}
    save_scene(project / "mocap/crowd.blend")
    with atomic_outputs(None, out := project / "mocap/crowd.blend") as drafts:
        assert {path.name for path in expand_sources([out.parent])} == {"run.blend", "walk.bvh"}
        write_text(drafts[out], "new")


def test_a_scene_depends_on_every_tile_and_frame_but_not_on_what_it_appended(project):
    objects = str(project / "far.blend" / "Object")
    bpy.ops.wm.append(directory=objects, filename="Plane", do_reuse_local_id=True)
    read = {"t[1].1001.png", "t[1].1012.png", "f_001.png", "f_1000.png", "v1.vdb", "v2.vdb"}
    for name in (*read, "f_old.png", "t[1].png"):
        (project / name).write_text("data")
    for source, path in (("TILED", "//t[1].<UDIM>.png"), ("SEQUENCE", "//f_001.png")):
        image = bpy.data.images.new(source, 1, 1)
        image.source, image.filepath_raw, image.use_fake_user = source, path, True
    volume = bpy.data.volumes.new("Smoke")
    volume.filepath, volume.is_sequence, volume.use_fake_user = "//v1.vdb", True, True
    save(project / "shot.blend")
    bpy.ops.wm.revert_mainfile()
    others = {"set.blend", "deep.blend", "wood.png", "cache.abc"}
    assert set(scene_files()) == {project / name for name in read | others}


@pytest.fixture
def quick_demo(tmp_path, monkeypatch):
    """The command with a tiny scene, and with text for pictures."""

    def previewing(scene, *paths):
        for path in filter(None, paths):
            write_text(path, "picture")
        yield from ()

    monkeypatch.setattr(films, "build_demo", lambda scene: moving_cube())
    monkeypatch.setattr(films, "plan_townsfolk", lambda scene: None)
    monkeypatch.setattr(api, "populating", lambda *_: previewing(None))
    monkeypatch.setattr(api, "previewing", previewing)
    return lambda *flags: cli.run(["demo", "--out", str(tmp_path), *flags])


@pytest.mark.parametrize("name", films.DEMO_FILES)
def test_the_demo_replaces_only_its_own_unchanged_files(quick_demo, tmp_path, name, capsys):
    (file := tmp_path / name).write_text("a week's work")
    assert quick_demo() == 2 and contents(tmp_path) == {name: b"a week's work"}
    file.unlink()
    assert [quick_demo(), quick_demo("--no-video"), quick_demo("--seed", "2")] == [0, 0, 0]
    file.write_bytes(file.read_bytes() + b" ")
    before = contents(tmp_path)
    capsys.readouterr()
    assert quick_demo() == 2 and contents(tmp_path) == before
    (line,) = capsys.readouterr().err.splitlines()
    assert name in line and "did not make it" in line


@pytest.mark.parametrize(("fault", "code"), [(KeyboardInterrupt, 130), (UserError, 2), (None, 2)])
def test_the_demo_keeps_its_film_when_the_video_fails(quick_demo, tmp_path, capsys, fault, code):
    previewing, early = api.previewing, {"film.blend", "report.json", "sheet.png"}

    def failing(scene, video, sheet=None):
        if video:
            assert early <= {path.name for path in tmp_path.iterdir()}
            assert "Wrote" in capsys.readouterr().out
            if fault:
                raise fault
            (tmp_path / "film.mp4").write_text("saved meanwhile")
        return previewing(scene, video, sheet)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "previewing", failing)
        assert quick_demo() == code
    assert "nothing was written" not in capsys.readouterr().err
    if not fault:
        assert (tmp_path / "film.mp4").read_text() == "saved meanwhile"
        (tmp_path / "film.mp4").unlink()
    assert set(contents(tmp_path)) == early
    assert quick_demo() == 0 and set(contents(tmp_path)) == set(films.DEMO_FILES)


@pytest.fixture
def held(monkeypatch):
    """By a file's name, how many more times replacing it fails, as it does on Windows."""
    replace, failures = os.replace, {}

    def refusing(source, target):
        if failures.get(name := Path(target).name):
            failures[name] -= 1
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", refusing)
    monkeypatch.setattr(atomic_write, "RETRY_WAITS_S", (0, 0, 0))
    return failures


def write_three(folder):
    with atomic_outputs(None, *(folder / n for n in ("a.blend", "b.csv", "c.json"))) as drafts:
        for draft in drafts.values():
            write_text(draft, "new")
        copy_bakes(draft, {folder / "blendcache_a" / "x.bphys": draft})


def test_a_file_that_is_held_for_a_moment_is_replaced(held, tmp_path):
    (tmp_path / "c.json").write_text("old")
    held["c.json"] = 3
    write_three(tmp_path)
    names = ("a.blend", "b.csv", "c.json", "blendcache_a/x.bphys")
    assert contents(tmp_path) == dict.fromkeys(names, b"new")


@pytest.mark.parametrize("name", ["a.blend", "c.json"])
def test_a_file_that_stays_held_leaves_all_old_and_the_work_beside_them(held, tmp_path, name):
    old = dict.fromkeys(("a.blend", "c.json", "c.new.json"), b"old")
    for each, content in old.items():
        (tmp_path / each).write_bytes(content)
    held[name] = 99
    with pytest.raises(UserError, match=rf"(?s){name}.*Another program.*kept in.*a\.new2\.blend"):
        write_three(tmp_path)
    kept = ("a.new2.blend", "b.new2.csv", "c.new2.json", "blendcache_a.new2/x.bphys")
    found = {p.relative_to(tmp_path).as_posix(): p for p in tmp_path.rglob("*") if p.is_file()}
    assert {n: p.read_bytes() for n, p in found.items()} == old | dict.fromkeys(kept, b"new")
