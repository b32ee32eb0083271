"""Colours and glow are those that Cycles renders, and glass and cut-outs do not block the view."""

import bpy
import numpy as np
import pytest
import sets
from casts import cast_of, scene_model_of
from changing import key_socket, paint

from autodirector.blender.read.sampling import sample_scene
from autodirector.core.progress import finish
from autodirector.model.geometry import PLAIN_GREY
from autodirector.spatial.occlusion import OcclusionQuery
from autodirector.spatial.surfaces import SurfaceTable

RED, BLUE, TILE_PX = (0.8, 0.1, 0.05, 1), (0.05, 0.2, 0.7, 1), 32


def card(name, at=(0, 0, 0)):
    """A level square of one metre, with UVs."""
    corners = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]
    obj = sets.add(name, sets.mesh(name, corners, [range(4)]), at)
    obj.data.uv_layers.new()
    return obj


def feed(socket, value):
    if isinstance(value, bpy.types.Node):
        value = next(each for each in value.outputs if each.enabled)
    if isinstance(value, bpy.types.NodeSocket):
        socket.id_data.links.new(value, socket)
    else:
        socket.default_value = value


def node(tree, kind, inputs=(), **settings):
    made = tree.nodes.new(f"ShaderNode{kind}")
    for name, value in settings.items():
        setattr(made, name, value)
    for name, value in dict(inputs).items():
        sockets = [each for each in made.inputs if each.enabled]
        feed(sockets[name] if isinstance(name, int) else made.inputs[name], value)
    return made


def dress(obj, make):
    """`make` gives a shader, a colour, or the inputs of the Principled node."""
    tree, principled = paint(obj)
    made = make(tree)
    if isinstance(made, dict):
        for name, value in made.items():
            feed(principled.inputs[name], value)
    elif isinstance(made, bpy.types.Node) and made.outputs[0].type == "SHADER":
        feed(tree.get_output_node("ALL").inputs[0], made)
    else:
        feed(principled.inputs["Base Color"], made)
    return obj


def picture(size=64):
    """Red on the left and blue on the right, and clear outside a disc."""
    image = bpy.data.images.new("Picture", size, size, alpha=True)
    y, x = (np.mgrid[:size, :size] + 0.5) / size
    pixels = np.where(x[..., None] < 0.5, RED, BLUE).astype(np.float32)
    pixels[..., 3] = np.hypot(x - 0.5, y - 0.5) < 0.3
    image.pixels.foreach_set(pixels.ravel())
    image.alpha_mode = "CHANNEL_PACKED"
    return image


def mapped(tree, scale, **settings):
    uv = node(tree, "TexCoord").outputs["UV"]
    places = node(tree, "Mapping", {0: uv, "Location": (0.1, 0, 0), "Scale": (scale, scale, 1)})
    return node(tree, "TexImage", {0: places}, image=picture(600), **settings)


def ramp(tree, source):
    made = node(tree, "ValToRGB", {0: source})
    for stop, place, colour in zip(made.color_ramp.elements, (0.4, 0.7), (RED, BLUE), strict=True):
        stop.position, stop.color = place, colour
    return made


def grouped(tree):
    group = bpy.data.node_groups.new("Paint", "ShaderNodeTree")
    group.interface.new_socket("Tint", socket_type="NodeSocketColor")
    group.interface.new_socket("Out", in_out="OUTPUT", socket_type="NodeSocketShader")
    start, end, bend = map(group.nodes.new, ("NodeGroupInput", "NodeGroupOutput", "NodeReroute"))
    feed(bend.inputs[0], start)
    feed(end.inputs[0], node(group, "BsdfDiffuse", {0: node(group, "Invert", {1: bend})}))
    return node(tree, "Group", {0: RED}, node_tree=group)


def curved(tree):
    made = node(tree, "RGBCurve", {1: RED})
    made.mapping.curves[3].points.new(0.3, 0.6)
    made.mapping.update()
    return made


def blend(kind):
    return lambda t: node(t, "Mix", {0: 0.7, 1: RED, 2: BLUE}, data_type="RGBA", blend_type=kind)


def diffuse(tree, colour):
    return node(tree, "BsdfDiffuse", {0: colour})


BLENDS = "MIX", "MULTIPLY", "SCREEN", "OVERLAY", "COLOR", "SOFT_LIGHT", "DARKEN"
LOOKS = {
    "plain": lambda t: RED,
    "shaders": lambda t: node(t, "MixShader", {0: 0.25, 1: diffuse(t, RED), 2: diffuse(t, BLUE)}),
    "emission": lambda t: node(t, "Emission", {0: BLUE, 1: 3}),
    "glowing": lambda t: {"Emission Color": RED, "Emission Strength": 2},
    "warm": lambda t: node(t, "Emission", {0: node(t, "Blackbody", {0: 4500}), 1: 0.3}),
    "group": grouped,
    "image": lambda t: node(t, "TexImage", image=picture()),
    "part of an image": lambda t: mapped(t, 0.3),
    "tiled image": lambda t: mapped(t, 7),
    "extended image": lambda t: mapped(t, 3, extension="EXTEND"),
    "colour attribute": lambda t: node(t, "VertexColor"),
    "named attribute": lambda t: node(t, "Attribute", attribute_name="Paint"),
    "object colour": lambda t: node(t, "ObjectInfo").outputs["Color"],
    "noise": lambda t: ramp(t, node(t, "TexNoise", {"Scale": 40})),
    "voronoi": lambda t: ramp(t, node(t, "TexVoronoi", {"Scale": 40})),
    "checker": lambda t: node(t, "TexChecker", {1: RED, 2: BLUE, 3: 8}),
    "brick": lambda t: node(t, "TexBrick", {1: RED, 2: BLUE, "Scale": 7.3}),
    "slope": lambda t: ramp(t, node(t, "SeparateXYZ", {0: node(t, "TexCoord")})),
    "hue": lambda t: node(t, "HueSaturation", {0: 0.8, 1: 0.7, 2: 0.9, 4: RED}),
    "curves": curved,
    "muted": lambda t: node(t, "Invert", {1: node(t, "Gamma", {0: RED, 1: 2})}, mute=True),
    **{kind: blend(kind) for kind in BLENDS},
}


def rendered(scene, count, folder, layer_pass):
    """[card, 3]: the mean of one of Cycles' passes over each of a row of cards."""
    layer, render = scene.view_layers[0], scene.render
    layer.use_pass_diffuse_color = layer.use_pass_emit = True
    scene.camera = sets.add("Camera", bpy.data.cameras.new("Camera"), (count / 2, 0.5, 5))
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", count
    render.engine, render.resolution_x, render.resolution_y = "CYCLES", count * TILE_PX, TILE_PX
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.filter_width = 4, False, 0.01
    if hasattr(scene, "compositing_node_group"):
        tree = scene.compositing_node_group = bpy.data.node_groups.new("Pass", "CompositorNodeTree")
        tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
        end = tree.nodes.new("NodeGroupOutput")
    else:
        scene.use_nodes = True
        tree = scene.node_tree
        end = tree.nodes["Composite"]
    passes = tree.nodes.new("CompositorNodeRLayers").outputs
    feed(end.inputs[0], next(each for each in passes if each.name in layer_pass))
    render.image_settings.file_format, render.filepath = "OPEN_EXR", str(folder / layer_pass[0])
    bpy.ops.render.render(write_still=True)
    pixels = np.array(bpy.data.images.load(render.filepath + ".exr").pixels)
    return pixels.reshape(TILE_PX, count, TILE_PX, 4).mean(axis=(0, 2))[:, :3]


def meshes_of(scene):
    sample, _ = finish(sample_scene(scene, scene.view_layers[0]))
    return {item.name: item.shapes[0][0] for item in sample.items if item.shapes}


def test_colours_and_glow_are_those_of_cycles(scene, tmp_path):
    scene.frame_end = 1
    for number, (name, make) in enumerate(LOOKS.items()):
        obj = dress(card(name, (number, 0, 0)), make)
        obj.active_material.node_tree.nodes["Principled BSDF"].inputs["IOR"].default_value = 1
        obj.color = BLUE
        colours = obj.data.color_attributes.new("Paint", "BYTE_COLOR", "CORNER")
        colours.data.foreach_set("color", [*RED, *RED, *BLUE, *BLUE])
        obj.data.color_attributes.render_color_index = 0
    twin = sets.add("own slot", scene.objects["plain"].data, (len(LOOKS), 0, 0))
    twin.material_slots[0].link = "OBJECT"
    twin.material_slots[0].material = bpy.data.materials["hue"]
    sets.add("own colour", scene.objects["object colour"].data, (len(LOOKS) + 1, 0, 0)).color = RED
    names, meshes = [*LOOKS, "own slot", "own colour"], meshes_of(scene)
    assert meshes["own slot"].materials == ("hue",)
    for field, layer_pass in (
        ("colours", ("DiffCol", "Diffuse Color")),
        ("glow", ("Emit", "Emission")),
    ):
        truths = dict(zip(names, rendered(scene, len(names), tmp_path, layer_pass), strict=True))
        tables = {name: getattr(meshes[name], field) for name in names}
        ours = {name: 0 if table is None else table.mean(axis=0) for name, table in tables.items()}
        wrong = {n: (ours[n], truths[n]) for n in names if np.abs(ours[n] - truths[n]).max() > 0.04}
        assert not wrong


def test_each_triangle_has_its_own_part_of_an_image_which_stays_unloaded(scene, tmp_path):
    scene.frame_end, image = 1, picture()
    image.save(filepath=str(tmp_path / "wall.png"))
    image = bpy.data.images.load(str(tmp_path / "wall.png"))
    dress(card("Wall"), lambda t: node(t, "TexImage", image=image))
    mesh = meshes_of(scene)["Wall"]
    left, right = mesh.colours[np.argsort(mesh.vertices[mesh.triangles, 0].mean(axis=1))]
    assert left[0] > 2 * right[0] and right[2] > 2 * left[2]
    assert not image.has_data and len(bpy.data.images) == 2


def test_what_cannot_be_understood_is_opaque_grey(scene):
    scene.frame_end, lost = 1, bpy.data.images.new("Lost", 4, 4)
    lost.source, lost.filepath = "FILE", "//nowhere.png"

    def missing(tree):
        image = node(tree, "TexImage", image=lost)
        return {"Base Color": image, "Alpha": image.outputs["Alpha"]}

    dress(card("Missing"), missing)
    dress(card("Unknown"), lambda t: node(t, "Wavelength"))
    paint(card("Empty"))[0].nodes.clear()
    for mesh in meshes_of(scene).values():
        assert mesh.colours == pytest.approx(PLAIN_GREY) and mesh.opaque is mesh


def test_instances_of_one_look_share_a_mesh(scene):
    scene.frame_end, data = 1, dress(card("Tree"), lambda t: RED).data
    sets.add("Other", data).color = BLUE
    assert len(set(meshes_of(scene).values())) == 1


def stage():
    scene = sets.fresh(0.25)
    sets.travel(sets.car("Car", (0, 20, 0)), (9, 20, 0))
    return scene


def fading(tree):
    key_socket(tree.nodes["Principled BSDF"].inputs["Alpha"], {1: 0, 4: 1})
    return {}


def window_glass(tree):
    shadow = node(tree, "LightPath").outputs["Is Shadow Ray"]
    glass, clear = node(tree, "BsdfGlass", {"Roughness": 0}), node(tree, "BsdfTransparent")
    return node(tree, "MixShader", {0: shadow, 1: glass, 2: clear})


PANES = {
    "glass": (window_glass, False),
    "transmission": (lambda t: {"Transmission Weight": 1, "Roughness": 0.05}, False),
    "low alpha": (lambda t: {"Alpha": 0.2}, False),
    "tinted": (lambda t: node(t, "BsdfTransparent", {0: BLUE}), False),
    "frosted": (lambda t: node(t, "BsdfGlass", {"Roughness": 0.5}), True),
    "black": (lambda t: node(t, "BsdfGlass", {0: (0.01, 0.01, 0.01, 1), "Roughness": 0}), True),
    "high alpha": (lambda t: {"Alpha": 0.8}, True),
    "fading in": (fading, True),
}


def test_cameras_look_through_clear_panes_but_do_not_pass_through_them():
    scene = stage()
    for number, (name, (make, _)) in enumerate(PANES.items()):
        dress(card(name, (2 * number, 0, 2)), make)
    query, frames = OcclusionQuery(scene_model_of(scene)), np.full(len(PANES), 5)
    starts = np.array([(2 * number + 0.3, 0.6, 3) for number in range(len(PANES))])
    ends = starts - (0, 0, 2)
    blocked = dict(zip(PANES, ~query.line_of_sight(frames, starts, ends), strict=True))
    assert blocked == {name: blocks for name, (_, blocks) in PANES.items()}
    assert query.clearance(frames, starts - (0, 0, 0.95), 1).max() < 0.1


def test_only_the_opaque_part_of_a_cut_out_blocks():
    scene = stage()

    def leaf(tree):
        image = node(tree, "TexImage", image=picture())
        return {"Base Color": RED, "Alpha": image.outputs["Alpha"]}

    dress(card("Leaf", (0, 0, 2)), leaf)
    world, places = scene_model_of(scene), np.random.default_rng(1).random((2000, 2))
    hits = world.opaque.cast(np.c_[places, np.full(2000, 3)], np.c_[places, np.ones(2000)])
    radii = np.hypot(*(places - 0.5).T)
    assert hits.blocked[radii < 0.27].all() and not hits.blocked[radii > 0.33].any()
    colours = SurfaceTable(world.opaque.placed).at(hits).colours[hits.blocked]
    assert np.abs(colours - RED[:3]).max() < 0.01


@pytest.mark.parametrize("size", [0.6, 3])
@pytest.mark.parametrize("motion", ["still", "moves", "bends"])
def test_a_window_in_a_mesh_is_seen_through(motion, size):
    scene, cabin = stage(), sets.box("Cabin", (0, 0, 2), (size, size, size))
    dress(dress(cabin, lambda t: RED), window_glass)
    for face in cabin.data.polygons:
        face.material_index = abs(face.normal.x) > 0.5
    if motion == "moves":
        sets.travel(cabin, (0, 5, 2))
    if motion == "bends":
        cabin.shape_key_add()
        (key := cabin.shape_key_add()).data[0].co.z -= size / 2
        sets.key(cabin.data.shape_keys, key.path_from_id("value"), {1: 0, 6: 1})
    query, frames = OcclusionQuery(scene_model_of(scene)), np.zeros(2, int)
    middle, ways = np.array((0.02, 0.05, 2.1)), 4 * np.eye(3)[:2]
    assert query.line_of_sight(frames, middle - ways, middle + ways).tolist() == [True, False]
    assert query.clearance(frames[:1], np.array([(size / 2 + 0.05, 0, 2)]), 1) < 0.1


@pytest.mark.parametrize("appears", [1, 30])
def test_a_figure_has_the_colours_of_its_clothes_and_its_face(appears):
    scene = sets.fresh(2)
    for body in sets.walker().children:
        sets.key(body, "hide_render", {appears - 1: 1, appears: 0})
        body.data.materials.clear()
        dress(dress(body, lambda t: BLUE), lambda t: RED)
        top = max(vertex.co.z for vertex in body.data.vertices)
        for face in body.data.polygons:
            face.material_index = face.center.z > 0.85 * top
    anna = cast_of(scene)["Anna"]
    assert anna.head_colour == pytest.approx(RED[:3], abs=0.05)
    low = anna.hull.points(np.array([appears]))[0, :, 2] < 1.1
    assert np.abs(anna.colours[low] - BLUE[:3]).max() < 0.01


@pytest.mark.parametrize(("keyed", "blocks"), [("Alpha", True), ("Emission Strength", False)])
def test_only_keys_that_may_fade_a_pane_make_it_block(scene, keyed, blocks):
    scene.frame_end, (_, principled) = 4, paint(card("Pane"))
    principled.inputs["Alpha"].default_value = 0.1
    key_socket(principled.inputs[keyed], {1: 0.1, 4: 1})
    assert meshes_of(scene)["Pane"].is_clear != blocks
