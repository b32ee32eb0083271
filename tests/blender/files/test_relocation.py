"""A saved copy plays as the input did: its bakes and relative paths hold in the new place."""

import os
import shutil
import wave
from pathlib import Path

import bpy
import pytest

import autodirector
from autodirector import cli
from autodirector.blender.files.dependencies import point_cache_copies, scene_files
from autodirector.blender.files.open_save import open_scene, save_scene
from autodirector.blender.paths import absolute_path, cache_paths, media_paths
from autodirector.blender.records.sidebar_choices import Choices, read_choices, write_choices
from autodirector.core.atomic_write import atomic_outputs
from autodirector.ui.crowd.properties import setup

LAST = 6


def save(path, **options):
    bpy.ops.wm.save_as_mainfile(filepath=str(path), **options)


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def heights(blend):
    """Of each object on the last frame, which is jumped to, so that only a bake can move it."""
    open_scene(blend).frame_set(LAST)
    graph, found = bpy.context.evaluated_depsgraph_get(), {}
    for obj in (each.evaluated_get(graph) for each in bpy.context.scene.objects):
        if obj.particle_systems:
            found[obj.name] = obj.particle_systems[0].particles[0].location.z
        elif obj.type == "MESH":
            found[obj.name] = (obj.matrix_world @ obj.data.vertices[0].co).z
    return found


def plane(name):
    bpy.ops.mesh.primitive_plane_add(location=(5 * len(bpy.data.objects), 0, 0))
    bpy.context.object.name = name
    return bpy.context.object


def bake_falling_nodes(obj):
    tree = bpy.data.node_groups.new("Fall", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = ("SimulationInput", "SetPosition", "SimulationOutput")
    first, move, last = (tree.nodes.new(f"GeometryNode{kind}") for kind in kinds)
    first.pair_with_output(last)
    move.inputs["Offset"].default_value = (0, 0, -1)
    chain = (tree.nodes.new("NodeGroupInput"), first, move, last, tree.nodes.new("NodeGroupOutput"))
    for number in range(4):
        tree.links.new(chain[number].outputs["Geometry"], chain[number + 1].inputs["Geometry"])
    modifier = obj.modifiers.new("Fall", "NODES")
    modifier.node_group, modifier.bake_target = tree, "DISK"
    bpy.ops.object.simulation_nodes_cache_bake(selected=True)


@pytest.fixture
def baked(scene, tmp_path):
    """A file in which five kinds of simulation fall, all baked."""
    (tmp_path / "proj").mkdir()
    save(shot := tmp_path / "proj" / "shot.blend")
    scene.frame_end = LAST
    caches = [plane("Cloth").modifiers.new("Cloth", "CLOTH").point_cache]
    soft = plane("Soft").modifiers.new("Soft", "SOFT_BODY")
    soft.settings.use_goal = False
    sparks = plane("Sparks").modifiers.new("Sparks", "PARTICLE_SYSTEM").particle_system
    sparks.settings.count, sparks.settings.frame_end, sparks.settings.normal_factor = 2, 1, 0
    plane("Rigid")
    bpy.ops.rigidbody.object_add()
    for cache in (*caches, soft.point_cache, sparks.point_cache):
        cache.frame_end, cache.use_disk_cache = LAST, True
    scene.rigidbody_world.point_cache.frame_end = LAST  # Blender crashes if this one is on disk
    bpy.ops.ptcache.bake_all()
    bake_falling_nodes(plane("Nodes"))
    scene.frame_set(1)
    save(shot)
    return shot


@pytest.mark.parametrize("out", ["proj/film.blend", "else/where/shot.blend"])
def test_bakes_play_under_another_name_and_in_another_folder(baked, tmp_path, out):
    wanted, before = heights(baked), files_under(baked.parent)
    assert len(wanted) == 5 and max(wanted.values()) < -0.05
    assert {path for path in before if "blendcache" in str(path)} == set(scene_files())
    for _ in range(2):
        assert cli.run(["clear", str(baked), "--out", str(tmp_path / out)]) == 0
    assert heights(tmp_path / out) == wanted
    bpy.ops.ptcache.free_bake_all()
    assert before.items() <= files_under(baked.parent).items()
    moved = Path(shutil.move(tmp_path, f"{tmp_path}-moved"))
    assert heights(moved / out) == wanted


def test_a_linked_bake_plays(baked, tmp_path):
    wanted = heights(baked)["Cloth"]
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(baked), link=True) as (_, linked):
        linked.objects = ["Cloth"]
    bpy.context.scene.collection.objects.link(linked.objects[0])
    save(tmp_path / "linking.blend")
    assert baked.with_name("blendcache_shot") in {path.parent for path in scene_files()}
    save_scene(tmp_path / "out" / "film.blend")
    assert heights(tmp_path / "out" / "film.blend") == {"Cloth": wanted}


def test_a_bake_appears_with_its_file_and_replaces_only_its_own_older_frames(baked):
    film = baked.with_name("film.blend")
    frame = next(iter(point_cache_copies(film)))
    name, _, index = frame.stem.split("_")
    stale, other = frame.with_stem(f"{name}_000099_{index}"), frame.with_stem("other_000001_00")
    frame.parent.mkdir()
    for file in (frame, stale, other):
        file.write_text("old")
    before = files_under(baked.parent)
    with pytest.raises(KeyboardInterrupt), atomic_outputs(None, film) as drafts:
        save_scene(drafts[film])
        raise KeyboardInterrupt
    assert files_under(baked.parent) == before
    save_scene(film)
    assert frame.read_bytes() != b"old" and not stale.exists() and other.read_text() == "old"


@pytest.fixture
def add_on():
    autodirector.register()
    yield
    autodirector.unregister()


def all_paths():
    """As they are stored. The add-on has to be registered."""
    scene = bpy.context.scene
    choices, (group,) = read_choices(scene), setup(scene).groups
    ours = [choices.preset, *choices.writings.values(), group.behaviour_file, group.clips[0].path]
    blenders = (getattr(*each) for each in (*media_paths(), *cache_paths()))
    return [*ours, *filter(None, blenders)]


def targets():
    return [os.path.realpath(absolute_path(path)) for path in all_paths()]


@pytest.fixture
def linked_folders(scene, tmp_path, add_on):
    """work/link leads to disk/jobs/proj, whose shot.blend has every kind of relative path."""
    for folder in ("disk/jobs/proj", "disk/renders", "work"):
        (tmp_path / folder).mkdir(parents=True)
    project = tmp_path / "disk/jobs/proj"
    (tmp_path / "work/link").symlink_to(project)
    (project / "renders").symlink_to(tmp_path / "disk/renders")
    (project / "alias.blend").symlink_to(tmp_path / "disk/renders/real.blend")
    plane("Floor")
    save(project / "set.blend", copy=True)
    save(tmp_path / "work/link/shot.blend")
    with bpy.data.libraries.load("//set.blend", link=True, relative=True) as (_, wanted):
        wanted.objects = ["Floor"]
    scene.collection.objects.link(wanted.objects[0])
    image = bpy.data.images.new("Wood", 1, 1)
    image.source, image.filepath_raw, image.use_fake_user = "FILE", "//tex/wood.png", True
    obj = plane("Sea")
    obj.modifiers.new("Ocean", "OCEAN").filepath = "//ocean"
    sparks = obj.modifiers.new("Sparks", "PARTICLE_SYSTEM").particle_system
    sparks.point_cache.use_external, sparks.point_cache.filepath = True, "//sparks/"
    tree = bpy.data.node_groups.new("Bake", "GeometryNodeTree")
    tree.nodes.new("GeometryNodeBake")
    nodes = plane("Baked").modifiers.new("Nodes", "NODES")
    nodes.node_group, nodes.bake_directory = tree, "//bakes"
    nodes.bakes[0].use_custom_path, nodes.bakes[0].directory = True, "//one_bake"
    editor = scene.sequence_editor_create()
    strips = editor.strips if hasattr(editor, "strips") else editor.sequences
    strips.new_image("Title", "//titles/a.png", 1, 1)
    with wave.open(str(project / "song.wav"), "wb") as song:
        song.setparams((1, 2, 8000, 0, "NONE", ""))
        song.writeframes(bytes(800))
    strips.new_sound("Song", "//song.wav", 2, 1)
    writings = {"plan": "//myplan.toml", "story": "//stories/a.toml"}
    write_choices(scene, Choices("//style.toml", writings=writings))
    group = setup(scene).groups.add()
    group.behaviour_file, group.clips.add().path = "//brain.toml", "//mocap/"
    save(tmp_path / "work/link/shot.blend")
    return tmp_path


@pytest.mark.parametrize(
    ("source", "out", "wood"),
    [
        ("work/link", "work/link/film.blend", "//tex/wood.png"),
        ("work/link", "disk/jobs/proj/film.blend", "//tex/wood.png"),
        ("disk/jobs/proj", "work/link/film.blend", "//tex/wood.png"),
        ("work/link", "work/link/out/film.blend", "//../tex/wood.png"),
        ("work/link", "work/film.blend", "//link/tex/wood.png"),
        ("disk/jobs/proj", "disk/jobs/proj/renders/film.blend", None),
        ("work/link", "work/link/alias.blend", None),
    ],
)
def test_paths_hold_by_either_name_of_the_copy(linked_folders, source, out, wood):
    open_scene(linked_folders / source / "shot.blend")
    stored, wanted = all_paths(), targets()
    autodirector.unregister()
    try:
        save_scene(copy := linked_folders / out)
    finally:
        autodirector.register()
    assert all_paths() == stored
    for name in (copy, copy.resolve()):
        open_scene(name)
        assert targets() == wanted and not bpy.data.libraries[0].is_missing
        assert wood in (None, bpy.data.images["Wood"].filepath)


def test_a_path_that_climbs_out_of_a_linked_folder_holds(linked_folders):
    bpy.data.images["Wood"].filepath_raw = "//../wood.png"
    wanted = targets()
    save_scene(copy := linked_folders / "disk/jobs/proj/film.blend")
    open_scene(copy)
    assert targets() == wanted and str(linked_folders / "work/wood.png") in wanted


@pytest.mark.parametrize("copy", [False, True])
def test_save_as_remaps_the_sidebars_paths(linked_folders, copy):
    wanted = targets()[:5]
    save(linked_folders / "work/other.blend", copy=copy)
    assert targets()[:5] == wanted
    save_scene(linked_folders / "third.blend")
    for name in ("work/other.blend", "third.blend"):
        open_scene(linked_folders / name)
        assert targets()[:5] == wanted
