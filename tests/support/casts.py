"""Helpers for tests of what is read from a scene."""

import bpy
import numpy as np
import pytest
from measuring import first_hit, play, surface

from autodirector.blender.read.ray_caster import BVHRayCaster
from autodirector.blender.read.sampling import sample_scene
from autodirector.core.progress import finish
from autodirector.director.actors.scene_builder import build_scene_model
from autodirector.model.settings import resolve_settings


def scene_model_of(scene, **settings):
    sample, _ = finish(sample_scene(scene, scene.view_layers[0]))
    return finish(build_scene_model(sample, resolve_settings(("Test", settings)), BVHRayCaster))


def cast_of(scene, **settings):
    return {
        actor.name: actor for actor in scene_model_of(scene, **settings).actors if actor.weight > 0
    }


def kinds(cast):
    return {name: actor.kind for name, actor in cast.items()}


def degrees_off(bearings, degrees):
    return np.abs((np.degrees(bearings) - degrees + 180) % 360 - 180).max()


def assert_bounds(scene, actor, objects, slack, units=1):
    for frame in play(scene, 7):
        points = np.concatenate([surface(obj) for obj in objects]) / units
        index = frame - scene.frame_start
        assert np.allclose(actor.low[index], points.min(axis=0), atol=slack), frame
        assert np.allclose(actor.high[index], points.max(axis=0), atol=slack), frame


def assert_blocks_as_in_blender(scene, world):
    """Level rays all over the set stop where Blender's do, and some do stop."""
    scene.frame_set(scene.frame_start)
    spots = np.random.default_rng(1).uniform((-9, 3, 0.1), (9, 12, 2), (2, 400, 3))
    theirs = [first_hit(scene, start, end) is not None for start, end in zip(*spots, strict=True)]
    assert sum(theirs) > 10
    assert world.opaque.cast(*spots).blocked.tolist() == theirs


def rigify_human():
    addon_utils = pytest.importorskip("addon_utils")
    handlers = list(bpy.app.handlers.load_post)
    if not addon_utils.enable("rigify", default_set=True):
        pytest.skip("This Blender has no Rigify.")
    try:
        bpy.ops.object.armature_basic_human_metarig_add()
        bpy.ops.pose.rigify_generate()
        bpy.ops.object.mode_set(mode="OBJECT")
    finally:
        addon_utils.disable("rigify", default_set=True)
        bpy.app.handlers.load_post[:] = handlers  # in 5.2 it leaves one, which fails on every load
    return bpy.context.scene.objects["rig"]
