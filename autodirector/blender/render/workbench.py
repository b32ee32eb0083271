"""Borrow a scene for Workbench renders, and hand it back as it was."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ...core.atomic_write import truncation_error
from ...core.errors import UserError
from ...formats.truncation import is_complete_png
from ..compat import strips_of
from ..silence_output import operator_error_cause, silence_output

SKY = (0.28, 0.46, 0.75)
EXPOSURE = 0.35  # as bright as a pale floor can be without burning out
GLASS_ALPHA = 0.2
UNSET_COLOUR = (0.8, 0.8, 0.8)


def picture_aspect(scene: bpy.types.Scene) -> float:
    """Width over height as the picture is shown, so with pixels made square."""
    render = scene.render
    width = render.resolution_x * render.pixel_aspect_x
    return width / (render.resolution_y * render.pixel_aspect_y)


def override(undo: ExitStack, owner: Any, **values: object) -> None:
    """Set properties in order; `undo` puts them back in reverse."""
    for name, value in values.items():
        old = getattr(owner, name)
        if isinstance(old, bpy.types.bpy_prop_array) or hasattr(old, "is_frozen"):
            old = tuple(old)  # a view of the live value
        if old != value:
            undo.callback(setattr, owner, name, old)
            setattr(owner, name, value)


@contextmanager
def scratch_scene() -> Iterator[bpy.types.Scene]:
    """An empty scene that passes colours through unchanged."""
    scene = bpy.data.scenes.new("AutoDirector preview")
    with ExitStack() as undo:
        undo.callback(bpy.data.scenes.remove, scene)
        forget_render_result(undo)
        _write_plain_pictures(ExitStack(), scene)  # nothing to put back
        yield scene


def new_strips(scene: bpy.types.Scene) -> Any:
    """Make the scene render its sequencer, and return the collection of strips."""
    editor: Any = scene.sequence_editor_create()
    # 5.0 and 5.1 clear the cache of the context's scene, and crash if that has no sequence editor.
    with bpy.context.temp_override(scene=scene):
        editor.use_cache_raw = editor.use_cache_final = False
    scene.render.use_sequencer = True
    return strips_of(scene)


@contextmanager
def borrowed(scene: bpy.types.Scene, size: tuple[int, int], antialiasing: str) -> Iterator[None]:
    """Within the block the scene renders as a preview of this size, and the playhead is free."""
    require_graphics()
    with ExitStack() as undo:
        undo.callback(setattr, scene, "camera", scene.camera)  # markers change it
        undo.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
        forget_render_result(undo)
        _write_plain_pictures(undo, scene)
        override(undo, scene.render, resolution_x=size[0], resolution_y=size[1])
        override(undo, scene.display, render_aa=antialiasing)
        _light(undo, scene)
        _match_the_render(undo, scene)
        yield


def run_render(scene: bpy.types.Scene, *, animation: bool) -> None:
    # The operator's own `scene` option would move that scene to the active scene's frame.
    try:
        with bpy.context.temp_override(scene=scene), silence_output(errors=True):
            bpy.ops.render.render(animation=animation, write_still=not animation)
    except RuntimeError as error:
        raise UserError(
            f"Blender cannot render the preview: {operator_error_cause(error)}."
        ) from error


def render_still(scene: bpy.types.Scene, path: Path) -> None:
    """Render the current frame to a PNG file."""
    before = scene.render.filepath
    scene.render.filepath = str(path)
    try:
        run_render(scene, animation=False)
    finally:
        scene.render.filepath = before
    if not is_complete_png(path):
        raise truncation_error(path)


def render_pixels(scene: bpy.types.Scene, folder: Path) -> NDArray[np.float32]:
    """Render the current frame to [row from the top, column, RGB], as shown on screen."""
    path = folder / "still.png"
    render_still(scene, path)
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
    """With no window Blender draws through EGL, and aborts if that is missing."""
    if sys.platform == "linux" and bpy.app.background:
        try:
            ctypes.CDLL("libEGL.so.1")
        except OSError as error:
            raise UserError(
                "A preview needs the system library libEGL. On Debian or Ubuntu: "
                "sudo apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri"
            ) from error


def forget_render_result(undo: ExitStack) -> None:
    def results() -> list[bpy.types.Image]:
        return [image for image in bpy.data.images if image.type == "RENDER_RESULT"]

    if not results():
        undo.callback(lambda: bpy.data.batch_remove(results()))


def _write_plain_pictures(undo: ExitStack, scene: bpy.types.Scene) -> None:
    render, output = scene.render, scene.render.image_settings
    override(
        undo,
        render,
        engine="BLENDER_WORKBENCH",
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
    # A change of format resets the settings that the new format cannot have.
    for name in ("color_depth", "color_mode", "file_format"):
        if value := getattr(output, name):
            undo.callback(setattr, output, name, value)
    if hasattr(output, "media_type"):  # 5.0 and later
        override(undo, output, media_type="IMAGE")
    # Not by `override`: a movie format that Blender has dropped reads as "", which cannot be set.
    output.file_format, output.color_mode, output.color_depth = "PNG", "RGB", "8"
    override(undo, output, compression=10)
    override(undo, output, color_management="FOLLOW_SCENE")
    _show_colours_plainly(undo, scene)


def _show_colours_plainly(undo: ExitStack, scene: bpy.types.Scene) -> None:
    view: Any = scene.view_settings
    override(undo, view, exposure=0.0, gamma=1.0, use_curve_mapping=False, use_white_balance=False)
    override(undo, view, look="None")
    undo.callback(setattr, view, "view_transform", view.view_transform)
    try:
        override(undo, scene.display_settings, display_device="sRGB")
        view.view_transform = "Standard"
    except TypeError:
        pass  # a studio's own colour configuration has other names: keep its view


def _light(undo: ExitStack, scene: bpy.types.Scene) -> None:
    override(undo, scene.view_settings, exposure=EXPOSURE)
    assert scene.display is not None
    shading = scene.display.shading
    # Lights that turn with the camera reach faces and interiors. Shadows would only darken a room.
    override(undo, shading, light="STUDIO")
    override(
        undo,
        shading,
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
        undo.callback(bpy.data.worlds.remove, world)
        scene.world = world
    override(undo, scene.world, color=tuple(part / 2**EXPOSURE for part in SKY))


def _match_the_render(undo: ExitStack, scene: bpy.types.Scene) -> None:
    """Workbench reads no shaders or ray visibility: it would draw fog and light cards as walls."""
    unseen = set()
    for material in bpy.data.materials:
        if (colour := _surface_colour(material)) is not None:
            override(undo, material, diffuse_color=colour)
            if colour[3] == 0:
                unseen.add(material)
    for obj in scene.objects:
        if obj.type in {"MESH", "CURVE", "SURFACE", "META", "FONT"} and not obj.is_instancer:
            materials = {slot.material for slot in obj.material_slots}
            if not obj.visible_camera or (materials and materials <= unseen):
                override(undo, obj, hide_render=True)


def _surface_colour(material: bpy.types.Material) -> tuple[float, ...] | None:
    """The RGBA that stands for the material's shader, or None to keep its viewport colour."""
    tree: Any = material.node_tree
    if tree is None or (bpy.app.version < (5, 0, 0) and not material.use_nodes):
        return None
    output = tree.get_output_node("ALL") or tree.get_output_node("CYCLES")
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
    if (
        shader.type in {"BSDF_GLASS", "BSDF_REFRACTION"}
        or plain.get("Transmission Weight", 0) > 0.5
    ):
        alpha = min(alpha, GLASS_ALPHA)
    return (*colour, alpha)
