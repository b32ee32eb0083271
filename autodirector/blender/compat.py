"""Everything that differs between the supported versions of Blender, behind one interface."""

from __future__ import annotations

from typing import Any

import bpy

from .overrides import Overrides

# Scene properties that the add-on registers. Its other records are plain custom properties.
REGISTERED_RECORDS = ("autodirector_crowd_setup", "autodirector_preset")


def compositor_trees(scene: Any) -> dict[str, Any]:
    """By data path, its compositors that are data-blocks: one from 5.0, and a stack from 5.3."""
    if hasattr(scene, "compositor_effects"):
        effects = enumerate(scene.compositor_effects)
        return {f"compositor_effects[{n}].node_group": each.node_group for n, each in effects}
    name = "compositing_node_group"
    return {name: getattr(scene, name)} if hasattr(scene, name) else {}


def strips_of(scene: Any, nested: bool = False) -> Any:
    """The scene's sequencer strips; with `nested`, also those inside meta strips."""
    return strips_in(editor, nested) if (editor := scene.sequence_editor) else ()


def strips_in(holder: Any, nested: bool = False) -> Any:
    """The strips of a sequence editor or a meta strip."""
    name = "strips" if hasattr(holder, "strips") else "sequences"  # before 4.4
    return getattr(holder, name + "_all" * nested)


def strip_frames(strip: Any) -> range:
    """The frames between the strip's handles."""
    left, right = _handles(strip)
    return range(getattr(strip, left), getattr(strip, right))


def trim_strip(strip: Any, frames: range) -> None:
    left, right = _handles(strip)
    setattr(strip, left, frames.start)
    setattr(strip, right, frames.stop)


def strip_source_start(strip: Any) -> float:
    """The frame on which the strip's source would begin if nothing were trimmed."""
    if hasattr(strip, "content_trim_start"):
        return float(strip.content_start - strip.content_trim_start)
    return float(strip.frame_start - strip.animation_offset_start)  # before 5.1


def is_retimed(strip: Any) -> bool:
    """Whether it has retiming keys. Blender 4.3 does not tell of a sound strip's."""
    return len(getattr(strip, "retiming_keys", ())) > 0


def shift_strip(strip: Any, frames: int) -> None:
    """Move the strip in time. Blender changes its channel if it lands on another strip."""
    name = "content_start" if hasattr(strip, "content_start") else "frame_start"  # before 5.1
    setattr(strip, name, getattr(strip, name) + frames)


def reload_strip_length(strip: Any) -> None:
    """Make a scene strip read its scene's length again, which setting a hold offset does."""
    name = "content_trim_end" if hasattr(strip, "content_trim_end") else "animation_offset_end"
    setattr(strip, name, getattr(strip, name))


def strip_inputs(strip: Any) -> list[Any]:
    """The strips that an effect or a transition is built on."""
    return [each for name in ("input_1", "input_2") if (each := getattr(strip, name, None))]


def new_speed_strip(strips: Any, name: str, source: Any, channel: int) -> Any:
    frames = strip_frames(source)
    inputs = {"input1" if bpy.app.version >= (4, 5, 0) else "seq1": source}
    span = {"length": len(frames)} if bpy.app.version >= (5, 0, 0) else {}
    speed = strips.new_effect(name, "SPEED", channel, frames.start, **inputs, **span)
    speed.speed_control, speed.select = "MULTIPLY", False
    return speed


def _handles(strip: Any) -> tuple[str, str]:
    if hasattr(strip, "left_handle"):
        return "left_handle", "right_handle"
    return "frame_final_start", "frame_final_end"  # before 5.1


def new_text_strip(strips: Any, channel: int) -> Any:
    """A text strip on frames 1 and 2, anchored at its top left corner."""
    span = {"length": 2} if bpy.app.version >= (5, 0, 0) else {"frame_end": 3}
    strip = strips.new_effect("Line", "TEXT", channel, frame_start=1, **span)
    anchor_text(strip, "LEFT", "TOP")
    return strip


def anchor_text(strip: Any, across: str, down: str) -> None:
    """Put this point of a text strip's block at its location, and align its lines to match."""
    if hasattr(strip, "anchor_x"):  # 4.4 and later
        strip.anchor_x, strip.anchor_y, strip.alignment_x = across, down, across
    else:
        strip.align_x, strip.align_y = across, down


def disable_strip_caches(scene: Any, *caches: str) -> None:
    """Give the scene a sequence editor with these caches ("raw", "final") switched off."""
    editor = scene.sequence_editor_create()
    # 5.0 and 5.1 clear the cache of the context's scene, and crash if that has no sequence editor.
    with bpy.context.temp_override(scene=scene):
        for cache in caches:
            setattr(editor, f"use_cache_{cache}", False)


def override_file_format(overrides: Overrides, output: Any, file_format: str) -> None:
    """Set a scene's `image_settings` to an image format, or to "FFMPEG"."""
    # A change of format resets the settings that the new format cannot have.
    for name in ("color_depth", "color_mode", "file_format"):
        if getattr(output, name):  # a format that Blender has dropped reads as "", and is lost
            overrides.preserve(output, name)
    if hasattr(output, "media_type"):  # 5.0 and later
        overrides.set(output, "media_type", "VIDEO" if file_format == "FFMPEG" else "IMAGE")
    output.file_format = file_format


def shader_tree(material: Any) -> Any:
    """The material's node tree, or None if it renders without one."""
    return material.node_tree if bpy.app.version >= (5, 0, 0) or material.use_nodes else None


def node_modifier_inputs(modifier: Any) -> list[Any]:
    """The values of a Geometry Nodes modifier's inputs."""
    if not hasattr(modifier, "properties"):  # before 5.2
        return list(modifier.values())
    inputs = modifier.properties and modifier.properties.inputs
    names = [each.identifier for each in inputs.bl_rna.properties] if inputs else []
    return [getattr(getattr(inputs, name), "value", None) for name in names]


def use_legacy_noise(modifier: Any) -> None:
    """Give an F-curve's Noise modifier the one pattern that every version plays alike."""
    if hasattr(modifier, "use_legacy_noise"):
        modifier.use_legacy_noise = True


def action_curves(action: Any) -> list[Any]:
    """The F-curves of all the action's slots. Before 4.4 it has none, and holds them itself."""
    if not getattr(action, "layers", None):
        return list(getattr(action, "fcurves", ()))
    bags = (bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags)
    return [curve for bag in bags for curve in bag.fcurves]


def active_channels(animation: Any) -> Any:
    """What holds the `fcurves` and `groups`: the slot's channelbag, or before 4.4 the action."""
    if not hasattr(animation, "action_slot"):
        return animation.action
    if animation.action_slot is None:
        return None
    strips = (strip for layer in animation.action.layers for strip in layer.strips)
    return next(filter(None, (strip.channelbag(animation.action_slot) for strip in strips)), None)


def new_channelbag(owner: bpy.types.ID, animation: Any) -> Any:
    """Make room for the owner's F-curves in its action, with a new slot if it has none."""
    action = animation.action
    if animation.action_slot is None:
        animation.action_slot = action.slots.new(owner.id_type, owner.name)
    layer = action.layers[0] if action.layers else action.layers.new("Layer")
    strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
    return strip.channelbag(animation.action_slot, ensure=True)


def new_action_curves(action: Any) -> Any:
    """The collection in which to make an empty action's F-curves, without assigning anything."""
    if not hasattr(action, "slots"):
        return action.fcurves
    strip = action.layers.new("Layer").strips.new(type="KEYFRAME")
    return strip.channelbags.new(action.slots.new("OBJECT", action.name)).fcurves


def system_properties(struct: Any) -> Any:
    """The values of registered properties, which 5.0 and later keep apart from custom ones."""
    read = getattr(struct, "bl_system_properties_get", None)
    return (read and read()) or {}


def drop_hidden_copies() -> None:
    """Delete the copies of our records that Blender 5 makes when it opens a 4.x file.

    They lie among the system properties. Nothing reads them, but their pointers count as users.
    """
    for scene in bpy.data.scenes:
        hidden = {} if scene.library else system_properties(scene)
        for key in list(hidden.keys()):
            if key.startswith("autodirector_") and key not in REGISTERED_RECORDS:
                del hidden[key]


def modifier_object_inputs(modifier: Any) -> list[tuple[str, Any, str]]:
    """Each Object input of a Geometry Nodes modifier: its identifier, a struct and its property."""
    sockets = [
        item.identifier
        for item in modifier.node_group.interface.items_tree
        if getattr(item, "socket_type", "") == "NodeSocketObject" and item.in_out == "INPUT"
    ]
    if hasattr(modifier, "properties"):  # 5.2 and later
        return [(each, getattr(modifier.properties.inputs, each), "value") for each in sockets]
    return [(each, modifier, f'["{each}"]') for each in sockets if each in modifier]
