"""Stills that are drawn many at a time, against those that Workbench renders one by one."""

import math

import bpy
import numpy as np
import pytest
from screens import read

from autodirector.blender.render import stills
from autodirector.blender.render.raster import frames
from autodirector.blender.render.still import Still
from autodirector.blender.render.workbench import preview_settings, render_png
from autodirector.core.errors import UserError
from autodirector.core.progress import finish

SIZE, FRAMES = (192, 108), range(1, 6)


def added(operator, x, z, colour=None, **options):
    operator(location=(x, 0, z), **options)
    obj = bpy.context.object
    if colour:
        obj.data.materials.append(material := bpy.data.materials.new(obj.name))
        material.diffuse_color = (*colour, 1)
    return obj


def keyed(owner, name, first, last):
    for frame, value in ((FRAMES[0], first), (FRAMES[-1], last)):
        setattr(owner, name, value)
        owner.keyframe_insert(name, frame=frame)


def add_swelling_instances(obj):
    tree = bpy.data.node_groups.new("Swelling", "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    kinds = "GeometryNodeMeshCube", "GeometryNodeGeometryToInstance", "NodeGroupOutput"
    cube, instance, output = map(tree.nodes.new, kinds)
    tree.links.new(cube.outputs[0], instance.inputs[0])
    tree.links.new(instance.outputs[0], output.inputs[0])
    keyed(cube.inputs["Size"], "default_value", (0.3, 0.3, 0.3), (2, 2, 2))
    obj.modifiers.new("Nodes", "NODES").node_group = tree


@pytest.fixture
def changing(scene):
    """Each object changes in another way, and the camera zooms and then cuts."""
    scene.frame_end, mesh = FRAMES[-1], bpy.ops.mesh
    mirrored = added(mesh.primitive_monkey_add, -4.5, 1.5, (0.8, 0.1, 0.1), rotation=(0.3, 0, 0.6))
    mirrored.scale = -1, 1, 1.4
    morphing = added(mesh.primitive_uv_sphere_add, -1.5, 1.5, (0.1, 0.6, 0.1))
    bpy.ops.object.shade_smooth()
    morphing.shape_key_add()
    for point in (key := morphing.shape_key_add()).data:
        point.co *= 0.3
    keyed(key, "value", 0, 1)
    keyed(added(mesh.primitive_cube_add, 1.5, 1.5, (0.1, 0.1, 0.8)), "hide_render", True, False)
    added(mesh.primitive_cube_add, 4.5, 1.5).modifiers.new("Round", "SUBSURF").show_viewport = False
    add_swelling_instances(added(mesh.primitive_cube_add, -4.5, -1.5))
    text = added(bpy.ops.object.text_add, -2.5, -2, (0.8, 0.1, 0.8), rotation=(math.pi / 2, 0, 0))
    keyed(text.data, "size", 0.5, 2)
    driven = added(mesh.primitive_plane_add, 4.5, -1.5, (0.9, 0.7, 0), rotation=(-1.2, 0, 0))
    driver = driven.driver_add("scale", 0).driver
    (end := driver.variables.new()).targets[0].id_type = "SCENE"
    end.targets[0].id, end.targets[0].data_path = scene, "frame_start"
    driver.expression = "1 / var"
    for frame in (1, 4):
        camera = added(bpy.ops.object.camera_add, 0, 0, rotation=(math.pi / 2, 0, 0))
        camera.location.y = -20
        scene.timeline_markers.new("Cut", frame=frame).camera = camera
        keyed(camera.data, "lens", 50, 60)
    camera.data.type, camera.data.ortho_scale, camera.data.shift_x = "ORTHO", 14, 0.05
    return scene


def compare(scene, folder, monkeypatch):
    """Assert that the stills are as Workbench's. Returns the size of each render by Workbench."""
    lenses, wanted, made, renders = [], [], [], []
    consecutive = stills._render_consecutive

    def counted(*arguments):
        renders.append(consecutive(*arguments))
        return renders[-1]

    def note(camera):
        made.append(camera.data.lens)
        return ""

    monkeypatch.setattr(stills, "_render_consecutive", counted)
    monkeypatch.setattr(stills, "BACKGROUND_STEP_S", 1000)
    with preview_settings(scene, SIZE, "OFF"):
        for frame in FRAMES:
            scene.frame_set(frame)
            render_png(scene, folder / f"workbench{frame}.png")
            wanted.append(Still(frame, scene.camera, folder / f"{frame}.png", note))
            lenses.append(scene.camera.data.lens)
        finish(stills.write_stills(scene, wanted, "Drawing"))
    assert list(dict.fromkeys(made)) == lenses
    for still in wanted:
        apart = np.abs(read(still.path) - read(folder / f"workbench{still.time}.png")).max(axis=2)
        assert apart.mean() < 0.01 and (apart > 0.2).mean() < 0.002, still.time
    return renders


@pytest.fixture
def no_graphics_card(changing, tmp_path):
    import gpu

    changing.frame_set(1)
    with preview_settings(changing, (4, 4), "OFF"):
        render_png(changing, tmp_path / "first.png")
    if gpu.platform.device_type_get() != "SOFTWARE":
        pytest.skip("With a graphics card, Workbench draws everything.")


@pytest.mark.smoke
@pytest.mark.usefixtures("no_graphics_card")
def test_plain_meshes_look_as_in_workbench_on_every_frame(changing, tmp_path, monkeypatch):
    assert compare(changing, tmp_path, monkeypatch) == []


@pytest.mark.usefixtures("no_graphics_card")
def test_a_colour_changes_until_glass_hands_over_to_workbench(changing, tmp_path, monkeypatch):
    red, blue = bpy.data.materials["Suzanne"], bpy.data.materials["Cube"]
    keyed(red, "diffuse_color", (0.8, 0, 0, 1), (0, 0.8, 0, 1))
    blue.diffuse_color[3] = 0.3  # on the cube that appears on the last frame
    keyed(blue, "diffuse_color", blue.diffuse_color[:], blue.diffuse_color[:])
    assert compare(changing, tmp_path, monkeypatch) == [1]


@pytest.mark.smoke
def test_a_texture_is_left_to_workbench_which_renders_runs(changing, tmp_path, monkeypatch):
    material = bpy.data.materials["Suzanne"]
    if material.node_tree is None:
        material.use_nodes = True
    image = material.node_tree.nodes.new("ShaderNodeTexImage").image = bpy.data.images.new("", 8, 8)
    image.generated_type = "COLOR_GRID"
    handlers = bpy.app.handlers.render_init, bpy.app.handlers.frame_change_post
    before = [list(each) for each in handlers]
    assert compare(changing, tmp_path, monkeypatch) == [1, 2, 2]
    assert [list(each) for each in handlers] == before
    assert (changing.frame_start, changing.frame_end) == (FRAMES[0], FRAMES[-1])


@pytest.mark.usefixtures("no_graphics_card")
def test_faults_inside_the_render_reach_the_caller(changing, tmp_path):
    def interrupt(camera):
        raise KeyboardInterrupt

    with preview_settings(changing, SIZE, "OFF"):
        with pytest.raises(KeyboardInterrupt):
            frames.draw_stills(changing, [Still(1, changing.camera, tmp_path / "a", interrupt)], 1)
        with pytest.raises(UserError, match="Cannot write"):
            frames.draw_stills(changing, [Still(1, changing.camera, tmp_path / "no/a", str)], 1)
        assert changing.render.engine == "BLENDER_WORKBENCH"
