"""What a camera moves is no actor, and what it carries blocks nothing."""

import bpy
import numpy as np
import pytest
import sets
from camera_dependents import card, constrain, contents, drive, plate, stage

from autodirector import api
from autodirector.api.director_input import read_director_input
from autodirector.api.scene_reading import read_scene
from autodirector.blender.records.camera_edits import camera_fingerprint
from autodirector.core.progress import finish
from autodirector.model.settings import Settings


def read(scene):
    return finish(read_director_input(scene, None, None, ""))


def shaped(scene):
    return {item.name for item in read(scene).sample.items if item.shapes}


def test_they_are_no_actors_and_directing_again_gives_the_same_film():
    scene, mine = stage()
    card(mine, (2, -4, 0)), plate("HUD", mine, 0.5)
    sea = sets.box("Sea", (0, 0, -3), (5, 5, 1))
    constrain(sea, "COPY_LOCATION", mine, use_z=False)
    constrain(sets.box("Sky", (0, 0, 0), (3, 3, 3)), "COPY_LOCATION", mine)
    drive(sets.box("Sign", (0, 9, 0), (1, 1, 1)), "location", 0, "TRANSFORMS", id=mine)
    films = []
    for frame in (1, 30):
        scene.frame_set(frame)
        names = shaped(scene)
        assert {"Card", "Sea", "Sign"} <= names and not {"HUD", "Sky"} & names
        film = api.direct(scene)
        assert film.actors == ("Anna",)
        cameras = [camera_fingerprint(bpy.data.objects[shot.camera]) for shot in film.shots]
        films.append((cameras, [shot.start for shot in film.shots]))
    assert films[0] == films[1]


def test_what_hangs_from_one_of_our_cameras_is_left_out_too():
    scene, _ = stage()
    api.direct(scene)
    hud = plate("HUD", ours := scene.camera, 0.5)
    assert "HUD" not in shaped(scene)
    api.direct(scene)
    assert hud.parent == ours


def test_a_card_that_moves_by_itself_is_still_an_actor():
    scene, mine = stage()
    sets.travel(card(mine, (3, 0, 0)), (3, -4, 0))
    assert "Card" in [actor.name for actor in read(scene).world.actors]


def test_a_child_that_is_named_as_a_subject_stays_with_their_camera():
    scene, mine = stage()
    ship = sets.box("Ship", (0, 0, -3), (1, 1, 1), mine)
    film = api.direct(scene, subjects=["Ship"])
    assert "Anna" not in film.actors and film.shots and ship.parent == mine


def test_a_card_blocks_nearly_its_width_from_every_side():
    scene, mine = stage()
    card(mine, (9, 9, 0))
    (item,) = [each for each in read(scene).sample.items if each.name == "Card"]
    corners = np.concatenate(
        [np.c_[mesh.vertices, np.ones(4)] @ (item.poses[0] @ m).T for mesh, m in item.shapes]
    )
    for angle in np.radians(range(0, 180, 5)):
        across = (corners[:, :2] - 9) @ (np.cos(angle), np.sin(angle))
        assert across.max() == pytest.approx(0.96, abs=0.041) == -across.min()
    assert set(corners[:, 2].round(4)) == {0, 4}


def test_cancelling_leaves_every_link_as_it_was():
    scene, mine = stage()
    tree, hud = card(mine), plate("HUD", mine, 0.5)
    before, inverse = contents(), hud.matrix_parent_inverse.copy()
    reading = read_scene(scene, Settings(), [])
    next(reading)
    assert hud.parent != mine
    reading.close()
    assert (tree.constraints[0].target, hud.parent) == (mine, mine)
    assert contents() == before and hud.matrix_parent_inverse == inverse
