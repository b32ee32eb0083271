"""A version for another screen follows its scene, and keeps what the artist did in it."""

import shutil

import bpy
import pytest
import sets
import surface
from generated import recipe, story

from autodirector import api
from autodirector.blender.compat import strips_in
from autodirector.blender.write.sequencer.scene import sequencer_scene_of


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    scene = sets.fresh(1)
    sets.walker(to=(0, -1)), sets.box("Crate", (9, 9, 0), (1, 1, 1))
    sets.gather("Props", [sets.box("Barrel", (9, 7, 0), (1, 1, 1))])
    scene.render.filepath = "//frames/shot_"
    api.direct(scene), api.reframe(scene)
    return sets.save(tmp_path_factory.mktemp("versions") / "both.blend")


@pytest.fixture
def both(saved):
    return sets.reopen(saved), bpy.data.scenes["Scene 9x16"]


def caption(scene):
    strips = strips_in(scene.sequence_editor_create())
    span = {"length": 9} if bpy.app.version >= (5, 0, 0) else {"frame_end": 10}
    return strips.new_effect("Caption", "TEXT", 5, 1, **span)


def compositor(scene):
    if hasattr(scene, "compositing_node_group"):
        scene.compositing_node_group = scene.compositing_node_group or bpy.data.node_groups.new(
            "Grade", "CompositorNodeTree"
        )
        return scene.compositing_node_group
    scene.use_nodes = True
    return scene.node_tree


@pytest.mark.smoke
def test_it_renders_beside_the_scenes_files():
    scene = sets.fresh(1)
    sets.walker(to=(0, -1))
    nodes = compositor(scene).nodes
    nodes.clear()
    nodes.new("CompositorNodeRLayers").scene = scene
    folder = "directory" if bpy.app.version >= (5, 0, 0) else "base_path"
    setattr(output := nodes.new("CompositorNodeOutputFile"), folder, "//passes/")
    api.direct(scene)
    for _ in range(2):
        version = api.reframe(scene)
        assert not api.stored_film(version).warnings
        assert version.render.frame_path(frame=1) != scene.render.frame_path(frame=1)
        layers, own = compositor(version).nodes
        assert (layers.scene, getattr(own, folder)) == (version, "//passes/9x16_")
        assert getattr(output, folder) == "//passes/"
    api.clear(scene)
    assert list(bpy.data.scenes) == [scene] and len(bpy.data.node_groups) <= 1


def test_it_follows_the_scene_and_keeps_its_own_changes(both):
    scene, version = both
    version.render.resolution_percentage, version.cycles.samples = 50, 7
    version.collection.objects.link(bpy.data.objects.new("Logo", None))
    scene.collection.objects.unlink(scene.objects["Crate"])  # as Delete does
    scene.collection.children.unlink(bpy.data.collections["Props"])
    scene.world, scene.render.filepath = bpy.data.worlds.new("Night"), "//final/"
    scene.view_settings.exposure, scene.render.engine = 1.5, "CYCLES"
    scene.cycles.samples, scene.cycles.max_bounces = 99, 3
    scene.view_layers.new("Mist").use_pass_mist = True
    scene.timeline_markers.new("Beat", frame=5)
    assert api.reframe(scene) == version and not api.stored_film(version).warnings
    assert not {"Crate", "Barrel"} & {*version.objects.keys()} and "Logo" in version.objects
    assert (version.world, version.render.filepath) == (scene.world, "//final/9x16_")
    assert (version.view_settings.exposure, version.render.engine) == (1.5, "CYCLES")
    assert (version.cycles.samples, version.cycles.max_bounces) == (7, 3)
    assert version.view_layers["Mist"].use_pass_mist and "Beat" in version.timeline_markers
    assert version.render.resolution_percentage == 50


def test_it_follows_a_new_view_curve_and_keeps_its_own_exposure(both):
    scene, version = both
    version.view_settings.exposure, scene.view_settings.use_curve_mapping = 2, True
    scene.view_settings.curve_mapping.curves[3].points.new(0.3, 0.6)
    assert api.reframe(scene) == version and not api.stored_film(version).warnings
    view = version.view_settings
    assert view.curve_mapping.curves[3].points[1].location[:] == pytest.approx((0.3, 0.6))
    assert view.use_curve_mapping and view.exposure == 2


def test_what_it_cannot_follow_is_named(both):
    scene, version = both
    caption(scene)
    api.reframe(scene)
    (warning,) = api.stored_film(version).warnings
    assert "could not follow your changes to sequence_editor" in warning


@pytest.mark.parametrize(
    "work",
    [
        caption,
        lambda version: caption(api.sequence(version)[0]),
        lambda version: version.timeline_markers.new("Logo in", frame=3),
        lambda version: setattr(version.render, "film_transparent", True),
        lambda version: version.collection.objects.link(bpy.data.objects.new("Logo", None)),
    ],
    ids=["caption", "caption over the cut", "marker", "setting", "object"],
)
def test_clear_leaves_a_version_that_holds_work(both, work):
    scene, version = both
    work(version)
    api.reframe(scene)
    api.clear(scene)
    assert "Scene 9x16" in bpy.data.scenes and not bpy.data.cameras


def test_clear_removes_a_version_that_is_only_behind(both):
    scene, _ = both
    scene.collection.objects.unlink(scene.objects["Crate"])
    scene.view_settings.exposure, scene.frame_end = 1.5, 30
    api.clear(scene)
    assert list(bpy.data.scenes) == [scene]


def test_a_version_of_0_1_0_gets_its_own_files_and_keeps_its_captions(tmp_path):
    folder = shutil.copytree(surface.RELEASES / "0.1.0", tmp_path / "release")
    scene = sets.reopen(folder / "film.blend")
    caption(version := bpy.data.scenes["Scene 9x16"])
    api.reframe(scene)
    for each in (lambda scene: scene, sequencer_scene_of):
        assert each(version).render.frame_path(frame=1) != each(scene).render.frame_path(frame=1)
    api.clear(scene)
    assert "Caption" in strips_in(version.sequence_editor)


def test_it_shows_a_story_and_a_crowd_as_soon_as_they_are_made_again():
    api.stage_story(scene := sets.fresh(), story())
    sets.sheet("Yard", *((x + 9, y, 0.01) for x, y in sets.square(3)))
    api.populate(scene, recipe(count=2)), api.direct(scene)
    version = api.reframe(scene)
    api.stage_story(scene, story(ben=False))
    api.populate(scene, recipe(seed=2, count=1, edits=[{"agent": 0, "turn": 40}]))
    assert {obj.type for obj in set(version.objects) ^ set(scene.objects)} == {"CAMERA"}
    assert api.stored_recipe(version) == api.stored_recipe(scene) and "Ben" not in bpy.data.objects
