"""The director's tree sends cameras to concurrent events, and the edit cross-cuts between them."""

from itertools import pairwise

import numpy as np
import pytest
import sets
from cues import Listen, Stand, Talk, Walk
from filming import joint, on_screen

from autodirector import api
from autodirector.api.director_input import read_director_input
from autodirector.core.progress import finish
from autodirector.director.events.analysis import analyse_scene
from autodirector.director.events.idiom_facts import Situations
from autodirector.director.shots.camera_crew import CameraCrew


def two_conversations(seconds=20):
    scene = sets.fresh(seconds)
    for x, names in ((-15, ("Anna", "Ben")), (15, ("Cleo", "Dev"))):
        for side, name, cues in zip((-1, 1), names, ((Talk, Listen), (Listen, Talk)), strict=True):
            sets.person(name, [cue(2.5) for cue in cues] * 4, (x + 0.6 * side, 0), (x, 0))
    return scene


def cameras_on(scene, preset=None, **settings):
    """[second, actor]: the camera on each, or -1."""
    read = finish(read_director_input(scene, preset, settings, "Test"))
    tree, _ = finish(analyse_scene(read.world, read.style, 1))
    situations = Situations(tree, np.arange(0, len(read.world.frames), 6))
    crew = CameraCrew(situations, read.settings)
    finish(crew.deploy(read.style.director))
    return crew.units[::4]


def test_a_camera_is_added_when_a_group_splits_and_dropped_afterwards():
    scene = sets.fresh(26)
    sets.person("Anna", [Walk([(4, 0), (12, 8), (20, 0), (30, 0)])], (0, 0), (4, 0))
    sets.person("Ben", [Walk([(4, -1), (12, -9), (20, -1), (30, -1)])], (0, -1), (4, -1))
    units = cameras_on(scene)
    assert (units >= 0).all()
    shared = units[:, 0] == units[:, 1]
    assert shared[:4].all() and not shared[10:13].any() and shared[21:].all()


def test_there_are_no_more_cameras_than_asked_for():
    units = cameras_on(two_conversations(6), cameras=1)
    assert set(units.ravel()) == {-1, 0}


def test_the_directors_tree_is_the_presets(tmp_path):
    (own := tmp_path / "own.toml").write_text(
        """kind = "preset"
        version = 1
        [director.assign]  # nobody shares
        selector = [{ parallel = [{ assert = "leads" }, { camera = "keep" }] }, { camera = "add" }]
        """
    )
    scene = two_conversations(6)
    assert len(set(cameras_on(scene, cameras=4)[3]) - {-1}) == 2
    assert len(set(cameras_on(scene, own, cameras=4)[3]) - {-1}) > 2


@pytest.fixture(scope="module")
def cross_cut():
    scene = two_conversations()
    sets.person("Bystander", [Stand(20)], (0, 30))
    return scene, api.direct(scene, keep_coverage=True)


def test_the_edit_cross_cuts(cross_cut):
    _, film = cross_cut
    left = [shot.subjects[0] in ("Anna", "Ben") for shot in film.shots]
    assert sum(a != b for a, b in pairwise(left)) >= 2
    assert len({(side, shot.unit) for side, shot in zip(left, film.shots, strict=True)}) == 2
    assert len({shot.unit for shot in film.shots}) == 2
    assert not any("Bystander" in shot.subjects for shot in film.shots)


def test_unused_coverage_is_kept_without_markers_until_clear(cross_cut):
    scene, film = cross_cut
    assert sum(shot.end - shot.start for shot in film.coverage) > 0.7 * scene.frame_end
    assert {marker.camera.name for marker in scene.timeline_markers} == {
        s.camera for s in film.shots
    }
    assert api.stored_film(scene).coverage == film.coverage
    for spare in film.coverage:
        scene.frame_set(middle := (spare.start + spare.end) // 2)
        on_air = next(shot for shot in film.shots if shot.start <= middle <= shot.end)
        assert on_air.unit != spare.unit
        scene.camera = scene.objects[spare.camera]
        x, y, _ = on_screen(scene, joint(scene.objects[spare.subjects[0]], "Head"))
        assert 0 < x < 1 and 0 < y < 1
    assert api.clear(scene) == len(film.shots) + len(film.coverage)
    assert not [obj for obj in scene.objects if obj.type == "CAMERA"]
