"""Cameras are chosen, and edits checked, by how the render will look."""

import bpy
import numpy as np
import pytest
import sets
from cues import Listen, Talk
from filming import direct_with, joint, on_screen
from mathutils import Vector
from planted_cameras import aim

from autodirector import api

RED, WHITE = (0.6, 0.05, 0.04), (0.8, 0.8, 0.8)
PORTRAIT = {"size": "medium", "directions": ["any"]}


def paint(obj, colour):
    material = bpy.data.materials.new("Paint")
    material.use_nodes = True
    material.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = (*colour, 1)
    for part in (each for each in (obj, *obj.children_recursive) if each.type == "MESH"):
        for slot in range(len(part.data.materials)):
            part.data.materials[slot] = material
        if not part.data.materials:
            part.data.materials.append(material)
    return obj


def lit(world, seconds=3, floor=200):
    scene = sets.fresh(seconds)
    scene.objects["Floor"].scale = (floor / 40,) * 3
    scene.render.engine, scene.world = "CYCLES", bpy.data.worlds.new("World")
    scene.world.use_nodes = True
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (world,) * 3 + (1,)
    return scene


def night(lamp_x):
    """Anna faces -Y, with one lamp to her side."""
    scene = lit(0.002)
    paint(scene.objects["Floor"], (0.03,) * 3)
    paint(sets.person("Anna", [Talk(3)]), WHITE)
    sets.add("Lamp", bpy.data.lights.new("Lamp", "POINT"), (lamp_x, 1, 2.2)).data.energy = 600
    return scene


def red_yard(pale_side):
    scene = lit(1.0, floor=6)
    paint(scene.objects["Floor"], RED), paint(sets.person("Anna", [Talk(3)]), RED)
    for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        wall = sets.box("Wall", (6 * x, 6 * y, 2), (0.2 + 12 * abs(y), 0.2 + 12 * abs(x), 4))
        paint(wall, WHITE if (x, y) == pale_side else RED)
    return scene


def stage():
    """Three flats and a floor that ends a little way in front of Anna."""
    scene = lit(0.4)
    bpy.data.objects.remove(scene.objects["Floor"])
    paint(sets.sheet("Floor", (-4, -1.2, 0), (4, -1.2, 0), (4, 3, 0), (-4, 3, 0)), (0.1,) * 3)
    for a, b in (((-4, -1.2), (-4, 3)), ((-4, 3), (4, 3)), ((4, 3), (4, -1.2))):
        paint(sets.sheet("Flat", (*a, 0), (*b, 0), (*b, 3.5), (*a, 3.5)), (0.05, 0.2, 0.3))
    paint(sets.person("Anna", [Talk(3)], facing=(5, 0)), WHITE)
    return scene


def camera_place(scene):
    scene.frame_set(36)
    return scene.camera.matrix_world.translation.copy()


@pytest.mark.parametrize("lamp_x", [-4, 4])
def test_a_face_is_filmed_from_its_lit_side(lamp_x, tmp_path):
    scene = night(lamp_x)
    direct_with(tmp_path, PORTRAIT)
    assert camera_place(scene).normalized().x * np.sign(lamp_x) > 0.2


def test_a_preset_can_ask_for_a_silhouette(tmp_path):
    scene = night(4)
    scene.objects["Lamp"].location = (2, 0, 2)
    paint(sets.box("Wall", (4, 0, 2), (0.2, 12, 4)), WHITE)
    (shot,) = direct_with(tmp_path, PORTRAIT | {"silhouette": "yes"}).shots
    assert shot.silhouette and camera_place(scene).x < -0.5
    assert "dark_face" not in {fault.kind for fault in api.check(scene).faults}


@pytest.mark.parametrize("pale_side", [(-1, 0), (1, 0)])
def test_the_subject_is_set_against_another_colour(pale_side, tmp_path):
    scene = red_yard(pale_side)
    direct_with(tmp_path, PORTRAIT)
    assert camera_place(scene).xy.normalized().dot(pale_side) < -0.6


def test_the_open_side_of_a_stage_stays_out_of_the_frame(tmp_path):
    scene = stage()
    direct_with(tmp_path, PORTRAIT)
    scene.frame_set(36)
    world, depsgraph = scene.camera.matrix_world, bpy.context.evaluated_depsgraph_get()
    for corner in scene.camera.data.view_frame(scene=scene):
        way = (world.to_3x3() @ corner).normalized()
        assert way.z > 0 or scene.ray_cast(depsgraph, world.translation, way)[0]


def test_no_pillar_parts_a_two_shot_and_no_post_grows_from_a_head(tmp_path):
    for seed in (1, 2, 3):
        scene = lit(1.0)
        anna = sets.person("Anna", [Talk(3)], (-0.7, 0), (0.7, 0))
        sets.person("Ben", [Listen(3)], (0.7, 0), (-0.7, 0))
        sets.box("Pillar", (0, -1, 2), (0.25, 0.25, 4))
        direct_with(
            tmp_path, {"cast": "pair", "size": "medium", "directions": ["profile"]}, seed=seed
        )
        place, head = camera_place(scene), joint(anna, "Head")
        pillar = on_screen(scene, Vector((0, -1, head.z)))
        heads = sorted(on_screen(scene, Vector((x, 0, head.z))).x for x in (-0.7, 0.7))
        assert place.y > 0 or not heads[0] < pillar.x < heads[1]
        assert min(abs(pillar.x - each) for each in heads) > 0.03


@pytest.mark.parametrize(("y", "is_fault"), [(0, False), (-9.7, True)])
def test_check_takes_the_ground_behind_a_thing_for_a_horizon_but_not_its_near_edge(y, is_fault):
    scene = lit(0.4)
    scene.objects["Floor"].scale = (0.25, 0.25, 1)
    sets.key(sets.box("Crate", (0, y, 0.5), (1, 1, 1)), "rotation_euler", {1: 0, 72: 2}, 2)
    aim("Mine", 1, (0, y - 5, 2.5), (0, y, 0.5))
    assert ("set_edge" in {each.kind for each in api.check(scene).faults}) == is_fault


def test_an_unlit_scene_has_no_costs_of_light_or_colour():
    terms = {name for shot in api.direct(sets.conversation(4)).shots for name in shot.scores}
    assert terms and not terms & {"dark_face", "flat_light", "merges", "glare"}


@pytest.mark.parametrize(
    ("kind", "build", "place"),
    [
        ("dark_face", lambda: night(4), (-2.4, -1.2, 1.5)),
        ("lost_outline", lambda: red_yard((-1, 0)), (0, -2.6, 1.5)),
        ("set_edge", stage, (1.6, 2, 1.6)),
    ],
)
def test_check_reports_a_fault_of_the_picture_and_mends_it(kind, build, place):
    scene = build()
    aim("Mine", 1, place, (0, 0, 1.3))
    (fault,) = (each for each in api.check(scene).faults if each.kind == kind)
    assert fault.end - fault.start > 48 and "Mine" in fault.words
    api.fix(scene, fault)
    assert kind not in {each.kind for each in api.check(scene).faults}
