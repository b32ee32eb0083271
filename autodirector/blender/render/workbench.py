"""Renders quick Workbench pictures of a scene, and restores its settings afterwards."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ...core.atomic_write import truncation_error
from ...core.errors import UserError
from ...formats.truncated_files import is_complete_png
from ..compat import disable_strip_caches, override_file_format, shader_tree, strips_of
from ..overrides import Overrides
from ..silence_output import operator_errors, silence_output
from ..temp_scene import temp_scene
from ..write.stand_ins.trackers import tracking

SKY_COLOUR = (0.28, 0.46, 0.75)
EXPOSURE = 0.35  # as bright as a pale floor can be without burning out
GLASS_ALPHA, MIN_GLASS_TRANSMISSION = 0.2, 0.5
PNG_COMPRESSION = 10  # per cent: the stills are temporary, so speed matters most
UNSET_COLOUR = (0.8, 0.8, 0.8)  # a new material's viewport colour


@contextmanager
def strip_scene() -> Iterator[bpy.types.Scene]:
    """A scratch scene for rendering strips, which passes their colours through unchanged."""
    with temp_scene() as scene, Overrides() as overrides:
        discard_render_result(overrides)
        use_plain_output(Overrides(), scene)  # nothing to put back
        yield scene


def enable_sequencer(scene: bpy.types.Scene) -> Any:
    """Make the scene render its sequencer, and return the collection of strips."""
    disable_strip_caches(scene, "raw", "final")
    scene.render.use_sequencer = True
    return strips_of(scene)


@contextmanager
def preview_settings(scene: Any, size: tuple[int, int], antialiasing: str) -> Iterator[None]:
    """Within the block the scene renders as a preview of this size, and the playhead is free."""
    require_graphics()
    with Overrides() as overrides:
        overrides.preserve_playhead(scene)
        discard_render_result(overrides)
        use_plain_output(overrides, scene)
        overrides.update(scene.render, resolution_x=size[0], resolution_y=size[1])
        overrides.update(scene.display, render_aa=antialiasing)
        _use_studio_lighting(overrides, scene)
        _approximate_materials(overrides, scene)
        yield


@contextmanager
def looking_through(scene: bpy.types.Scene, camera: Any) -> Iterator[None]:
    """Render through this camera within the block, if any, unbinding markers that overrule it."""
    with Overrides() as overrides:
        overruled = bool(camera) and scene.camera != camera
        overrides.enter_context(tracking(scene, camera, overruled))
        if overruled:
            for marker in scene.timeline_markers:
                overrides.update(marker, camera=None)
            overrides.update(scene, camera=camera)
        yield


def run_render(scene: bpy.types.Scene, *, animation: bool) -> None:
    # The operator's own `scene` option would move that scene to the active scene's frame.
    context = bpy.context.temp_override(scene=scene)
    with operator_errors("Blender cannot render the preview"), context, silence_output(errors=True):
        bpy.ops.render.render(animation=animation, write_still=not animation)


def render_png(scene: bpy.types.Scene, path: Path) -> None:
    with Overrides() as overrides:
        overrides.update(scene.render, filepath=str(path))
        run_render(scene, animation=False)
    if not is_complete_png(path):
        raise truncation_error(path)


def render_pixels(scene: bpy.types.Scene, folder: Path) -> NDArray[np.float32]:
    """Render the current frame to [row from the top, column, RGB], as shown on screen."""
    path = folder / "still.png"
    render_png(scene, path)
    return take_pixels(path)


def take_pixels(path: Path) -> NDArray[np.float32]:
    """Read a picture to [row from the top, column, RGB], and delete its file."""
    image: Any = bpy.data.images.load(str(path))
    try:
        width, height = image.size
        pixels = np.empty((height, width, 4), np.float32)
        image.pixels.foreach_get(pixels.ravel())
    finally:
        bpy.data.images.remove(image)
        path.unlink()
    return pixels[::-1, :, :3]


def require_graphics() -> None:
    """Raise if libEGL is missing. With no window Blender draws through it, and would abort."""
    if sys.platform == "linux" and bpy.app.background:
        try:
            ctypes.CDLL("libEGL.so.1")
        except OSError as error:
            raise UserError(
                "A preview needs the system library libEGL. On Debian or Ubuntu: "
                "sudo apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri"
            ) from error


def discard_render_result(overrides: Overrides) -> None:
    """Remove the Render Result image on leaving, unless the file had one already."""

    def results() -> list[bpy.types.Image]:
        return [image for image in bpy.data.images if image.type == "RENDER_RESULT"]

    if not results():
        overrides.callback(lambda: bpy.data.batch_remove(results()))


def use_png_output(overrides: Overrides, scene: bpy.types.Scene) -> None:
    """Render whole 8-bit PNG files, with no post-processing."""
    render, output = scene.render, scene.render.image_settings
    overrides.update(
        render,
        resolution_percentage=100,
        pixel_aspect_x=1.0,
        pixel_aspect_y=1.0,
        dither_intensity=0.0,
        film_transparent=False,
        use_border=False,
        use_compositing=False,
        use_sequencer=False,
        use_freestyle=False,
        use_multiview=False,
        use_stamp=False,
        use_render_cache=False,
    )
    override_file_format(overrides, output, "PNG")
    output.color_mode, output.color_depth = "RGB", "8"
    overrides.update(output, compression=PNG_COMPRESSION, color_management="FOLLOW_SCENE")


def use_plain_output(overrides: Overrides, scene: bpy.types.Scene) -> None:
    """Render PNG files with Workbench, with no colour grading."""
    overrides.update(scene.render, engine="BLENDER_WORKBENCH")
    use_png_output(overrides, scene)
    view: Any = scene.view_settings
    overrides.update(view, exposure=0.0, gamma=1.0, use_curve_mapping=False)
    overrides.update(view, use_white_balance=False, look="None")
    overrides.preserve(view, "view_transform")
    with suppress(TypeError):  # a studio's own colour configuration has other names: keep its view
        overrides.update(scene.display_settings, display_device="sRGB")
        view.view_transform = "Standard"


def _use_studio_lighting(overrides: Overrides, scene: Any) -> None:
    overrides.update(scene.view_settings, exposure=EXPOSURE)
    # Lights that turn with the camera reach faces and interiors. Shadows would only darken a room.
    overrides.update(
        scene.display.shading,
        light="STUDIO",  # first, since it decides which `studio_light` can be chosen
        studio_light="outdoor.sl",
        use_world_space_lighting=False,
        color_type="TEXTURE",
        show_specular_highlight=True,
        show_shadows=False,
        show_xray=False,
        show_backface_culling=False,
        use_dof=False,
        show_object_outline=True,
        object_outline_color=(0.02, 0.02, 0.025),
        show_cavity=True,
        cavity_type="SCREEN",
        curvature_ridge_factor=0.25,
        curvature_valley_factor=0.7,
    )
    if scene.world is None:
        world = bpy.data.worlds.new("AutoDirector preview")
        overrides.callback(bpy.data.worlds.remove, world)
        scene.world = world
    overrides.update(scene.world, color=tuple(part / 2**EXPOSURE for part in SKY_COLOUR))


def _approximate_materials(overrides: Overrides, scene: bpy.types.Scene) -> None:
    """Set viewport colours from the shaders, and hide what a camera would not see.

    Workbench reads no shaders or ray visibility: it would draw fog and light cards as walls.
    """
    unseen = set()
    for material in bpy.data.materials:
        if (colour := _surface_colour(material)) is not None:
            overrides.update(material, diffuse_color=colour)
            if colour[3] == 0:
                unseen.add(material)
    for obj in scene.objects:
        if obj.type in {"MESH", "CURVE", "SURFACE", "META", "FONT"} and not obj.is_instancer:
            materials = {slot.material for slot in obj.material_slots}
            if not obj.visible_camera or (materials and materials <= unseen):
                overrides.update(obj, hide_render=True)


def _surface_colour(material: bpy.types.Material) -> tuple[float, ...] | None:
    """The RGBA that stands for the material's shader, or None to keep its viewport colour."""
    tree = shader_tree(material)
    output = tree and (tree.get_output_node("ALL") or tree.get_output_node("CYCLES"))
    if output is None:
        return None
    *colour, alpha = material.diffuse_color
    if not output.inputs["Surface"].links:
        return (*colour, 0.0) if output.inputs["Volume"].links else None
    shader = output.inputs["Surface"].links[0].from_node
    if shader.type == "BSDF_TRANSPARENT":
        return (*colour, 0.0)
    plain = {s.name: s.default_value for s in shader.inputs if s.type != "SHADER" and not s.links}
    if np.allclose(colour, UNSET_COLOUR):
        colour = list(plain.get("Base Color", plain.get("Color", colour)))[:3]
    # The FBX importer leaves many characters at Alpha 0, and they still have to be judged.
    alpha = plain.get("Alpha") or alpha
    transmits = plain.get("Transmission Weight", 0) > MIN_GLASS_TRANSMISSION
    if transmits or shader.type in {"BSDF_GLASS", "BSDF_REFRACTION"}:
        alpha = min(alpha, GLASS_ALPHA)
    return (*colour, alpha)
