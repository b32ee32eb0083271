"""The director is told where the artist's own camera looks, and never where ours do."""

import math

import numpy as np
import pytest
import sets

from autodirector import api
from autodirector.api.director_input import Excerpt, read_director_input
from autodirector.core.progress import finish


@pytest.fixture
def scene():
    scene = sets.fresh(2)
    sets.walker(to=(0, -2))
    return scene


def view_of(scene, excerpt=None):
    return finish(read_director_input(scene, None, None, "", None, excerpt)).world.own_view


def camera_at(name, x, frame=None):
    camera = sets.own_camera(name, frame)
    camera.location, camera.rotation_euler = (x, -9, 2), (math.pi / 2, 0, 0)
    return camera


def test_there_is_none_without_a_camera_of_theirs(scene):
    assert view_of(scene) is None
    api.direct(scene)
    assert view_of(scene) is None


@pytest.mark.parametrize("active", [True, False])
def test_it_is_in_metres_and_outlasts_directing(scene, active):
    camera_at("Spare", 50)
    camera = camera_at("Main", 0)
    sets.move(camera, lambda seconds: (seconds, -9, 2))
    scene.camera, scene.unit_settings.scale_length = camera if active else None, 0.8
    before = view_of(scene)
    assert before.positions[24] == pytest.approx((0.8, -7.2, 1.6))
    assert before.forwards == pytest.approx(np.tile((0, 1, 0), (48, 1)), abs=1e-6)
    api.direct(scene)
    assert view_of(scene).positions == pytest.approx(before.positions)
    part = view_of(scene, Excerpt(range(11, 31), [], ()))
    assert part.positions == pytest.approx(before.positions[10:30])


def test_it_follows_their_markers_even_when_set_aside(scene):
    camera_at("Left", -3, 5), camera_at("Right", 3, 21)
    for _ in range(2):
        assert view_of(scene).positions[:, 0].tolist() == [-3] * 20 + [3] * 28
        api.direct(scene, own_markers="set_aside")


def test_a_camera_in_an_excluded_collection_still_moves(scene):
    scene.camera = camera = camera_at("Main", 0)
    sets.move(camera, lambda seconds: (seconds, -9, 2))
    camera.data.driver_add("lens").driver.variables.new().targets[0].id_type = "SCENE"
    rig = sets.gather("Rig", [camera])
    scene.view_layers[0].layer_collection.children["Rig"].exclude = True
    api.direct(scene)
    assert view_of(scene).positions[24, 0] == pytest.approx(1)
    assert camera.users_collection == (rig,)
