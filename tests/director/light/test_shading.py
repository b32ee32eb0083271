"""`Shading` against small Cycles renders of a white ball at the head, and of the set."""

import bpy
import numpy as np
import pytest
from cycles_truth import SIDES, on_ball, on_set, read, stops_off
from lit_sets import feed, image, lamp, low_sun_street, night_interior, nodes_of, paint, room, world
from sets import box, fresh, gather, instance, key, sheet, travel

from autodirector.director.light.shading import Shading
from autodirector.director.live.prediction_window import extrapolate, recent_past
from autodirector.spatial.occlusion import OcclusionQuery

pytestmark = pytest.mark.wheel("5.2")

HEAD = (0, 0, 1.5)


def stage():
    scene = fresh(1)
    travel(box("Hero", HEAD, (0.3, 0.3, 0.3)), (0.5, 0, 1.5))
    paint(box("Crate", (1, 2, 0.5), (1, 1, 1)), (0.6, 0.2, 0.1))
    paint(bpy.data.objects["Floor"], (0.3, 0.3, 0.3))
    world()
    return scene


def spot():
    lamp("SPOT", (2, -2, 4), 600, (0.6, 0, 1.5), spot_size=0.9, spot_blend=0.7, color=(1, 0.6, 0.3))


def area():
    lamp("AREA", (-1.5, -1, 2.5), 80, HEAD, shape="RECTANGLE", size=2, size_y=0.6).scale.y = 2


def narrow_area():
    lamp("AREA", (-2, -2, 4), 40, HEAD, shape="DISK", size=0.5, spread=1.2)


def sun_through_a_window():
    room()
    world((0.4, 0.6, 1))
    lamp("SUN", (-8, 0, 2.6), 6, HEAD)


def lamp_in_a_room():
    room()
    lamp("POINT", (2, 1, 2.3), 100)


def glowing_panel():
    panel = sheet("Panel", (-2, 0, 0.5), (-2, 2, 0.5), (-2, 2, 2.5), (-2, 0, 2.5))
    paint(panel, (0.3, 0.6, 1), glow=8)


def carried_lantern():
    bpy.ops.mesh.primitive_ico_sphere_add(radius=0.1, location=(-3, -1, 2))
    paint(travel(bpy.context.object, (3, -1, 2)), (1, 0.6, 0.3), glow=200)


def panel_that_moves_and_comes_on():
    panel = sheet("Panel", (-2, 0, 0.5), (-2, 2, 0.5), (-2, 2, 2.5), (-2, 0, 2.5))
    strength = paint(travel(panel, (0, -2, 0)), (0.3, 0.6, 1)).inputs["Emission Strength"]
    key(strength.id_data, strength.path_from_id("default_value"), {1: 0, 24: 12})


def environment():
    colours = np.full((128, 256, 3), (0.1, 0.15, 0.3))
    colours[64:, :80], colours[90:92, 170:172] = (0.9, 0.4, 0.1), 3000
    texture = feed(world().inputs[0], "TexEnvironment", image=image("Sky", colours))
    mapping = feed(texture.inputs[0], "Mapping")
    mapping.inputs["Rotation"].default_value.z = 1
    feed(mapping.inputs[0], "TexCoord", "Generated")


def sky_with_its_sun():
    feed(world(strength=0.1).inputs[0], "TexSky", sun_elevation=0.5, sun_rotation=2)
    bpy.context.scene.view_settings.exposure = -1


def gradient_seen_but_grey_light():
    background = world()
    ramp = feed(background.inputs[0], "ValToRGB")
    feed(feed(ramp.inputs[0], "SeparateXYZ", "Z").inputs[0], "TexCoord", "Generated")
    mix = feed(background.id_data.nodes["World Output"].inputs[0], "MixShader")
    feed(mix.inputs[0], "LightPath", "Is Camera Ray")
    feed(mix.inputs[1], "Background")
    background.id_data.links.new(background.outputs[0], mix.inputs[2])


def keyed_lamp_and_world():
    bulb = lamp("POINT", (0, 0, 3), 1)
    bulb.parent = travel(box("Boom", (-4, 0, 1), (0.01,) * 3), (3, -1, 1))
    key(bulb.data, "energy", {1: 0, 24: 500})
    strength = world((0.2, 0.3, 0.5)).inputs[1]
    key(strength.id_data, strength.path_from_id("default_value"), {1: 1, 24: 0.2})


def lamp_with_nodes():
    emission = nodes_of(lamp("POINT", (1, -2, 3), 100).data).nodes["Emission"]
    feed(emission.inputs[0], "Blackbody").inputs[0].default_value = 3000
    feed(emission.inputs[1], "LightFalloff", "Linear").inputs[0].default_value = 2


def instanced_lamps():
    fitting = gather("Fitting", [lamp("POINT", (0, 0, 3), 20)], in_scene=False)
    fitting.instance_offset = (0, 0, 0.5)
    for number in range(30):
        instance(f"Fitting {number}", fitting, (number % 6 * 2 - 5, number // 6 * 2 - 3, 0))
    lamp("POINT", (0, 0, 0), 60).parent = sheet("Grid", (-2, -2, 9), (2, -2, 9), (0, -3, 9))
    bpy.data.objects["Grid"].instance_type = "VERTS"


def centimetres():
    bpy.context.scene.unit_settings.scale_length = 0.01
    lamp("POINT", (2, -2, 3), 2e6)
    lamp("AREA", (-2, 0, 3), 5e5, HEAD, size=1)
    scaled = bpy.data.objects.new("Scale", None)
    scaled.scale = (100,) * 3
    for obj in bpy.context.scene.objects:
        obj.parent = scaled
    bpy.context.scene.collection.objects.link(scaled)


LIGHTS = (
    *(spot, area, narrow_area, sun_through_a_window, lamp_in_a_room, glowing_panel, environment),
    *(sky_with_its_sun, gradient_seen_but_grey_light, keyed_lamp_and_world, lamp_with_nodes),
    *(instanced_lamps, centimetres, carried_lantern, panel_that_moves_and_comes_on),
)


def assert_like_cycles(scene, frame, record_property, slack=1):
    model, shading = read(scene)
    index = next(n for n, actor in enumerate(model.actors) if actor.name in ("Hero", "Anna"))
    eye = model.actors[index].eye[frame]
    ball = on_ball(scene, model, shading, index, frame, SIDES[[0, 1, 4, 5]])
    view = on_set(scene, model, shading, eye + np.array((1.5, -2.5, 0.3)), eye, frame)
    for name, (ours, truth) in {"ball": ball, "set": view}.items():
        median, worst = stops_off(ours, truth)
        record_property(name, f"{median:.2f} {worst:.2f}")
        assert median < 0.25 * slack and worst < 0.6 * slack, name
        assert ours.mean(axis=0) == pytest.approx(truth.mean(axis=0), rel=0.25 * slack), name


@pytest.mark.parametrize("light", LIGHTS)
def test_light_is_as_cycles_renders_it(light, record_property):
    scene = stage()
    light()
    # That room is lit by little but a small patch of sun, which few rays find.
    assert_like_cycles(scene, 15, record_property, 3 if light is sun_through_a_window else 1)


@pytest.mark.parametrize("build", [night_interior, low_sun_street])
def test_a_whole_set_is_as_cycles_renders_it(build, record_property):
    assert_like_cycles(build(), 100, record_property)


def from_above(shading, index=0, frames=(0,)):
    up = np.tile((0.0, 0.0, 1.0), (len(frames), 1, 1))
    return shading.on_actor(index, np.array(frames), up)[:, 0, 0]


def test_another_actor_casts_a_shadow_unless_the_lamp_has_none():
    scene = stage()
    travel(box("Cloud", (0, 0, 4), (2, 2, 0.2)), (9, 0, 4))
    paint(bpy.data.objects["Floor"], (0, 0, 0))
    sun = lamp("SUN", (0, 0, 9), np.pi)
    for casts, under in ((True, 0), (False, 1)):
        sun.data.use_shadow = casts
        model, shading = read(scene)
        index = [actor.name for actor in model.actors].index("Hero")
        assert from_above(shading, index, (0, 23)) == pytest.approx((under, 1), abs=0.03)


def test_lamps_shine_at_a_camera_only_within_their_cones():
    scene = stage()
    lamp("SPOT", (0, 0, 4), 4 * np.pi**2 * 9, name="A spot")
    lamp("AREA", (0, 0, 3), np.pi**2 * 4, size=0.01, name="B panel")
    cameras = np.array([[(0, 0, 1)], [(30, 0, 3.5)]], float)
    places, light = read(scene)[1].lamps(np.array([0]), cameras)
    assert places[0, 0] == pytest.approx(np.array([(0, 0, 4), (0, 0, 3)]))
    assert light[:, 0] == pytest.approx(np.array([(1, 1), (0, 0)]), abs=0.01)


def test_live_mode_does_not_know_that_a_lamp_will_go_out():
    scene = stage()
    sun = lamp("SUN", (0, 0, 9), np.pi)
    key(sun, "hide_render", {1: 0, 14: 0, 15: 1})
    model, shading = read(scene)
    assert from_above(shading, 0, (5, 20)) == pytest.approx((1, 0), abs=0.03)
    for now, expected in ((10, 1), (22, 0)):
        ahead = extrapolate(recent_past(model, now, 0.2), 1)
        found = from_above(Shading(OcclusionQuery(ahead)), 0, (5, 25))
        assert found == pytest.approx([expected] * 2, abs=0.03)
