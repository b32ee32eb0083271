"""Faults in the picture that camera tools are known for."""

import math
import re

import bpy
import numpy as np
import pytest
import sets
from cues import Talk, Walk
from measuring import (
    assert_plays,
    camera_track,
    first_hit,
    hides_head,
    in_frame,
    joint,
    on_screen,
    play,
    shot_at,
    surface,
)

from autodirector import api
from autodirector.blender.fcurves import curves_of

pytestmark = pytest.mark.divided

PICTURES = {
    "wide": (1920, 1080, 1),
    "tall": (1080, 1920, 1),
    "scope": (2048, 858, 1),
    "anamorphic": (1920, 1080, 2),
}
CORRIDOR = [(-0.6, 2), (-0.6, -4.6), (6, -4.6), (6, -3.4), (0.6, -3.4), (0.6, 2)]


def preset_of_one_shot(folder, **shot):
    path = folder / "one.toml"
    lines = ['kind = "preset"', "version = 1", "[idiom.main]", 'shot = "only"', "[shot.only]"]
    path.write_text("\n".join([*lines, *(f"{key} = {value!r}" for key, value in shot.items())]))
    return path


def set_picture(scene, name):
    render = scene.render
    render.resolution_x, render.resolution_y, render.pixel_aspect_x = PICTURES[name]


def material(name, shader, socket):
    made = bpy.data.materials.new(name)
    if made.node_tree is None:
        made.use_nodes = True
    tree = made.node_tree
    tree.links.clear()
    tree.links.new(tree.nodes.new(shader).outputs[0], tree.get_output_node("ALL").inputs[socket])
    return made


def blur(scene, frame, folder):
    """Renders a white thing on black: the grey pixels for each white one."""
    scene.frame_set(frame)
    scene.render.filepath = str(folder / f"{frame}.exr")
    bpy.ops.render.render(write_still=True)
    light = np.array(bpy.data.images.load(scene.render.filepath).pixels)[::4]
    assert (light > 0.9).sum() > 100
    return ((light > 0.1) & (light <= 0.9)).sum() / (light > 0.9).sum()


def test_the_frames_beside_a_cut_are_as_sharp_as_any(tmp_path):
    """Tracking shots of a glowing van, rendered with motion blur on each side of the cut."""
    scene = sets.fresh(3)
    bpy.data.objects.remove(scene.objects["Floor"])
    van = sets.travel(sets.box("Van", (0, 0, 1), (4, 2, 2)), (60, 0, 1))
    van.data.materials.append(material("Glow", "ShaderNodeEmission", "Surface"))
    preset = preset_of_one_shot(tmp_path, directions=["any"], moves=["track"])
    film = api.direct(scene, preset, max_shot_s=2, movement=1, depth_of_field=False)
    before, after = film.shots[:2]
    assert before.move == after.move == "track"
    assert len({shot.camera for shot in film.shots}) == len(film.shots)
    for shot in film.shots:
        for curve in curves_of(scene.objects[shot.camera]):
            assert curve.range()[0] <= shot.start - 1
            assert curve.range()[1] >= shot.end + 1

    render = scene.render
    render.engine, render.resolution_x, render.resolution_y = "CYCLES", 160, 90
    render.use_motion_blur, render.motion_blur_shutter = True, 0.5
    render.motion_blur_position, render.image_settings.file_format = "CENTER", "OPEN_EXR"
    scene.cycles.samples, scene.cycles.use_denoising = 16, False
    for shot, edges in ((before, [before.end]), (after, [after.start, after.start + 1])):
        usual = blur(scene, (shot.start + shot.end) // 2, tmp_path)
        assert all(blur(scene, frame, tmp_path) < 1.3 * usual for frame in edges)
    # The measure does notice a camera that stops at the cut.
    sharp = blur(scene, before.end, tmp_path)
    scene.objects[before.camera].animation_data_clear()
    assert blur(scene, before.end, tmp_path) > 2 * sharp


@pytest.mark.parametrize("picture", PICTURES)
@pytest.mark.parametrize(
    ("size", "lowest_shown", "highest_cut"),
    [("full", 0, None), ("medium", 1.1, 0.65), ("close", 1.47, 1.2)],
)
def test_a_shot_size_holds_in_any_picture(picture, size, lowest_shown, highest_cut, tmp_path):
    """Two people talk. The frame ends below the feet, near the hips, or under the chin."""
    scene = sets.conversation(3)
    set_picture(scene, picture)
    film = api.direct(scene, preset_of_one_shot(tmp_path, size=size))
    for frame in play(scene, 6):
        shot = shot_at(film, frame)
        assert shot.size == size
        rig = scene.objects[shot.subjects[0]]
        x, y, _ = joint(rig, "Head")
        if highest_cut is None:
            heights = [on_screen(scene, point)[1] for point in surface(rig.children[0])[::9]]
            assert np.ptp(heights) > 0.66
        else:
            assert on_screen(scene, (x, y, highest_cut))[1] < 0
        assert on_screen(scene, (x, y, lowest_shown))[1] > 0
        assert all(in_frame(scene, point) for point in surface(rig.children[0], "Head")[::5])


@pytest.mark.parametrize("picture", PICTURES)
def test_no_head_is_cropped_in_any_picture(picture):
    """The same talk under the default preset, with its two-shots and over-the-shoulders."""
    scene = sets.conversation(8)
    set_picture(scene, picture)
    film = api.direct(scene, pace=0.9)
    assert not film.warnings
    for frame in play(scene, 6):
        shot = shot_at(film, frame)
        for name in shot.subjects[:1] if shot.setup == "over_shoulder" else shot.subjects:
            head = surface(scene.objects[f"{name} body"], "Head")[::5]
            assert all(in_frame(scene, point) for point in head), (frame, name, shot)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_camera_stays_inside_a_narrow_corridor(seed):
    """A walk round the corner of a roofed passage, 1.2 m wide, whose walls have no depth."""
    scene = sets.fresh(7)
    sets.walls("Corridor", CORRIDOR, 2.4, roof=True)
    anna = sets.person("Anna", [Walk([(0, -3.4), (0.6, -4), (4, -4)])])
    film = api.direct(scene, seed=seed)
    assert not film.warnings
    assert_plays(scene, film)
    for frame in play(scene):
        lens, world = scene.camera.data, scene.camera.matrix_world
        near = [world @ (c * lens.clip_start / -c.z) for c in lens.view_frame(scene=scene)]
        for point in (world.translation, *near):
            assert 0 < point.z < 2.4
            assert first_hit(scene, point, (point.x, point.y, 9)) == "Corridor", frame
        assert not any(first_hit(scene, world.translation, corner) for corner in near), frame
        assert hides_head(scene, anna) is None, frame
    poses = camera_track(scene)[:, :16].reshape(-1, 4, 4)
    for shot in film.shots:
        changes = np.diff(poses[shot.start - 1 : shot.end], 2, axis=0) * 24**2
        assert np.linalg.norm(changes[:, :3, 3], axis=1).max() < 6, shot  # metres a second squared
        assert np.linalg.norm(changes[:, :3, 2], axis=1).max() < math.radians(200), shot


@pytest.mark.parametrize("start", [1, 1001])
def test_a_hopeless_stretch_is_named_with_its_blocker(start):
    """The walk goes through a solid block, where no camera can follow."""
    scene = sets.fresh(6, start)
    anna = sets.walker()
    sets.box("Hedge", (0, -3.5, 1.2), (0.5, 2, 2.4))
    film = api.direct(scene)
    assert_plays(scene, film)
    named = set()
    for warning in film.warnings:
        first, last = re.match(r"Frames (\d+)-(\d+): .*'Anna'.*'Hedge'", warning).groups()
        named |= set(range(int(first), int(last) + 1))
    hidden = {frame for frame in play(scene) if hides_head(scene, anna)}
    assert hidden
    assert hidden <= named
    assert all(min(hidden) - 12 <= frame <= max(hidden) + 12 for frame in named)


def talker_by_a_wall():
    scene = sets.fresh(3)
    return scene, sets.person("Anna", [Talk(3)]), sets.box("Wall", (0, -1.2, 2), (6, 0.1, 4))


@pytest.fixture(scope="module")
def with_only_the_wall():
    scene, *_ = talker_by_a_wall()
    api.direct(scene)
    return camera_track(scene)


@pytest.mark.parametrize("hidden_by", ["flag", "eye", "collection", "layer", "keys"])
def test_only_what_renders_blocks_the_view(hidden_by, with_only_the_wall):
    """A talker inside a proxy, fog and light cards, facing a wall hidden in the viewport."""
    scene, anna, wall = talker_by_a_wall()
    proxy, card = sets.walls("Proxy", sets.square(0.5), 3), sets.walls("Card", sets.square(0.7), 3)
    fog = sets.box("Fog", (0, 0, 1), (1.8, 1.8, 3))
    fog.data.materials.append(material("Fog", "ShaderNodeVolumeScatter", "Volume"))
    proxy.hide_render, card.visible_camera = True, False
    collection = sets.gather("Walls", [wall])
    layer = bpy.context.view_layer.layer_collection.children["Walls"]
    wall.hide_set(hidden_by == "eye")
    wall.hide_viewport = hidden_by in ("flag", "keys")
    collection.hide_viewport, layer.hide_viewport = hidden_by == "collection", hidden_by == "layer"
    if hidden_by == "keys":
        wall.keyframe_insert("hide_viewport")

    def flags():
        own = [(o.hide_viewport, o.hide_render, o.hide_get()) for o in (wall, proxy, card, fog)]
        return own, collection.hide_viewport, layer.hide_viewport, card.visible_camera

    before = flags()
    assert not api.direct(scene).warnings
    assert flags() == before
    assert np.allclose(camera_track(scene), with_only_the_wall, atol=1e-4)

    for obj in (proxy, card, fog):
        bpy.data.objects.remove(obj)
    wall.animation_data_clear()
    wall.hide_viewport = collection.hide_viewport = layer.hide_viewport = False
    wall.hide_set(False)
    assert not any(hides_head(scene, anna) for _ in play(scene, 4))


def test_glass_is_looked_through_and_not_passed_through():
    """A talker in a glass booth too small for a camera."""
    scene = sets.fresh(4)
    anna = sets.person("Anna", [Talk(4)])
    sets.walls("Booth", sets.square(0.4), 2.1, roof=True)
    assert "'Booth'" in api.direct(scene).warnings[0]
    assert not api.direct(scene, see_through="Booth", movement=1).warnings
    for _ in play(scene):
        assert hides_head(scene, anna) == "Booth"
        place = scene.camera.matrix_world.translation
        assert (scene.objects["Booth"].closest_point_on_mesh(place)[1] - place).length > 0.15
