"""What Blender's FBX importer leaves at Alpha 0 renders, and what is meant to be clear does not."""

from functools import cache

import bpy
import numpy as np
import pytest
import sets

from autodirector import api
from autodirector.blender.assets.figure import add_figure
from autodirector.blender.files.open_save import open_scene


def alpha(material):
    return material.node_tree.nodes["Principled BSDF"].inputs["Alpha"]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Gives the file of a figure whose eyes have one alpha, and its other materials another."""

    @cache
    def export(rest, eyes):
        path = tmp_path_factory.mktemp("fbx") / "tom.fbx"
        bpy.ops.wm.read_homefile(use_empty=True)
        add_figure(bpy.context.scene, "Tom")
        for material in bpy.data.materials:
            alpha(material).default_value = eyes if "eyes" in material.name else rest
        bpy.ops.export_scene.fbx(filepath=str(path), add_leaf_bones=False, bake_anim=False)
        return path

    return export


def alphas(eyes):
    used = [each for each in bpy.data.materials if each.users and "tom" in each.name.lower()]
    return {round(alpha(m).default_value, 3) for m in used if ("eyes" in m.name) == eyes}


def test_it_renders(exported, tmp_path):
    scene = open_scene(exported(0, 0))
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(scene.camera)
    scene.camera.location, scene.camera.rotation_euler = (0, -3, 1), (np.pi / 2, 0, 0)
    render = scene.render
    render.engine, render.film_transparent, render.filepath = "CYCLES", True, str(tmp_path / "a")
    render.resolution_x = render.resolution_y = 32
    scene.cycles.samples, scene.cycles.use_denoising = 1, False
    bpy.ops.render.render(write_still=True)
    assert np.mean(bpy.data.images.load(str(tmp_path / "a.png")).pixels[:][3::4]) > 0.05


def as_input(path):
    open_scene(path)


def in_a_crowd(path):
    group = {"count": 1, "ground": "Floor", "characters": [str(path)], "clips": ["idle"]}
    api.populate(sets.fresh(0.2), {"kind": "crowd", "version": 1, "group": [group]})


def in_a_story(path):
    story = {"kind": "story", "version": 1, "duration": 0.5, "actors": {"Tom": str(path)}}
    api.stage_story(sets.fresh(0.2), story)


def as_a_set(path):
    story = {"kind": "story", "version": 1, "duration": 0.5, "actors": {"Ann": {"at": [3, 0]}}}
    api.stage_story(sets.fresh(0.2), story | {"set": {"file": str(path)}})


@pytest.mark.parametrize("use", [as_input, in_a_crowd, in_a_story, as_a_set])
@pytest.mark.parametrize(("rest", "eyes"), [(0, 0.25), (1, 0)])
def test_the_body_is_opaque_and_a_clear_part_stays_clear(exported, use, rest, eyes):
    use(exported(rest, eyes))
    assert (alphas(eyes=False), alphas(eyes=True)) == ({1}, {eyes})


def test_the_users_own_materials_are_not_changed(exported):
    path, scene = exported(0, 0), sets.fresh(0.2)
    own = add_figure(scene, "Ghost").children[0].data.materials
    for material in own:
        alpha(material).default_value = 0
    story = {"kind": "story", "version": 1, "duration": 0.5, "actors": {"Tom": str(path)}}
    api.stage_story(scene, story)
    assert {alpha(material).default_value for material in own} == {0}
    assert alphas(eyes=False) == {1}
