"""Small Cycles renders, and what `Shading` says of the same pixels."""

import tempfile
from pathlib import Path

import bpy
import numpy as np
from lit_sets import feed, nodes_of
from mathutils import Vector
from sets import add

from autodirector.api.director_input import read_director_input
from autodirector.core.progress import finish
from autodirector.director.light.shading import Shading
from autodirector.maths.arrays import unit
from autodirector.model.lighting import LUMINANCE
from autodirector.spatial.occlusion import OcclusionQuery

SIDES = unit(
    np.array([(1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0), (1, -1, 1), (-1, 1, -1)], float)
)


def read(scene, **settings):
    """The scene's model, and its shading if it is lit."""
    model = finish(read_director_input(scene, None, settings, "Test")).world
    return model, model.lighting and Shading(OcclusionQuery(model))


def render(scene, at, forward, pixels, samples=64, **lens):
    """Linear colours [row, column, 3] after exposure, and the camera's rotation [3, 3]."""
    scene.camera = camera = add("Truth", bpy.data.cameras.new("Truth"), at)
    camera.rotation_euler = Vector(forward).to_track_quat("-Z", "Y").to_euler()
    for name, value in lens.items():
        setattr(camera.data, name, value)
    scene.timeline_markers.clear()
    settings, cycles = scene.render, scene.cycles
    settings.engine, settings.resolution_percentage = "CYCLES", 100
    settings.resolution_x = settings.resolution_y = pixels
    settings.image_settings.file_format = "OPEN_EXR"
    cycles.samples, cycles.use_denoising, cycles.filter_width = samples, False, 0.01
    cycles.use_adaptive_sampling, cycles.sample_clamp_indirect = False, 0
    with tempfile.TemporaryDirectory() as folder:
        settings.filepath = str(Path(folder) / "truth.exr")
        bpy.ops.render.render(write_still=True)
        made = bpy.data.images.load(settings.filepath)
        colours = np.array(made.pixels[:]).reshape(pixels, pixels, 4)[..., :3]
    turn = np.array(camera.rotation_euler.to_matrix())
    bpy.data.images.remove(made)
    bpy.data.objects.remove(camera)
    return colours * 2**scene.view_settings.exposure, turn


def _grid(pixels):
    return np.meshgrid(*[(np.arange(pixels) + 0.5) / pixels * 2 - 1] * 2)


def _hide(actor, hidden, glowing=()):
    """What is `glowing` still gives its light."""
    for name in actor.parts:
        if name in glowing:
            bpy.data.objects[name].visible_camera = not hidden
        else:
            bpy.data.objects[name].hide_render = hidden


def on_ball(scene, model, shading, index, frame, sides=SIDES):
    """Ours and Cycles' [pixel, 3], of a white ball in place of an actor, seen from each side."""
    actor, units = model.actors[index], model.units_per_metre
    scene.frame_set(model.frames[frame])
    centre, radius = actor.eye[frame] * units, 0.05 * units
    bpy.ops.mesh.primitive_uv_sphere_add(radius=radius, location=centre)
    ball, white = bpy.context.object, bpy.data.materials.new("White")
    ball.data.shade_smooth()
    ball.data.materials.append(white)
    surface = nodes_of(white).nodes["Material Output"].inputs[0]
    feed(surface, "BsdfDiffuse").inputs[0].default_value = (1, 1, 1, 1)
    _hide(actor, True)
    (x, y), truth, normals = _grid(6), [], []
    x, y = 0.6 * x, 0.6 * y
    lens = {"type": "ORTHO", "ortho_scale": 1.2 * radius, "clip_start": radius / 10}
    for side in sides:
        colours, turn = render(scene, centre + 2 * radius * side, -side, 6, 256, **lens)
        truth.append(colours.reshape(-1, 3))
        normals.append(np.dstack([x, y, np.sqrt(1 - x * x - y * y)]).reshape(-1, 3) @ turn.T)
    _hide(actor, False)
    bpy.data.objects.remove(ball)
    ours = shading.on_actor(index, np.array([frame]), np.concatenate(normals)[None])[0]
    return ours, np.concatenate(truth)


def on_set(scene, model, shading, at, towards, frame=0, pixels=24):
    """Ours and Cycles' [pixel, 3], of the set with no actors. Places are in metres."""
    scene.frame_set(model.frames[frame])
    at, forward = np.array(at, float), np.subtract(towards, at)
    glowing = {lamp.name for lamp in model.lighting.glows}
    for actor in model.actors:
        _hide(actor, True, glowing)
    truth, turn = render(scene, at * model.units_per_metre, forward, pixels, lens=18, clip_end=1e6)
    for actor in model.actors:
        _hide(actor, False, glowing)
    x, y = _grid(pixels)
    directions = unit(np.dstack([x, y, -np.ones_like(x)]).reshape(-1, 3) @ turn.T)
    starts = np.tile(at, (len(directions), 1))
    hits = model.opaque.cast(starts, starts + 1e3 * directions)
    return shading.seen(np.full(len(starts), frame), starts, directions, hits), truth.reshape(-1, 3)


def stops_off(ours, truth):
    """The median and the 90th percentile of the error in stops. Near black counts as black."""
    ours, truth = ours @ LUMINANCE, truth @ LUMINANCE
    black = 0.02 * np.percentile(truth, 95) + 1e-4
    return np.percentile(np.abs(np.log2((ours + black) / (truth + black))), (50, 90))
