"""The buttons that save, share and open a preset. Text Editor changes count only once saved."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

import bpy

from ... import api
from ...api.presets import editable_tree, unsaved_changes
from ...blender.records.sidebar_choices import read_choices, write_choices
from ...core.errors import UserError
from ...core.schema import title
from ...formats.presets import library
from ...formats.presets.inheritance import TREES
from ...formats.presets.text_editing import why_saving_is_unavailable
from ..base_operators import DialogOperator, InstantOperator, SaveFileOperator, browse, file_filter
from ..field_properties import file_property
from ..preset_menu import EnumItem, keep_alive
from ..sidebar_properties import shown_choices
from .properties import edited_preset


def text_of(file: Path | None) -> Any:
    """The Text block in which this file is open, if there is one."""
    real = file and os.path.realpath(file)
    for text in bpy.data.texts:
        if text.filepath and os.path.realpath(bpy.path.abspath(text.filepath)) == real:
            return text
    return None


def unsaved_text(file: Path | None) -> str | None:
    if not (file and (text := text_of(file)) and text.is_dirty):
        return None
    if text.is_modified:
        raise UserError(
            f"'{file.name}' has changed both on disk and in the Text Editor. Resolve that there."
        )
    return str(text.as_string())


def reload_text(file: Path) -> None:
    """Reload the file as a new Text block: Blender's own operator crashes outside a Text Editor."""
    if old := text_of(file):
        new, name = bpy.data.texts.load(str(file)), old.name
        new.cursor_set(old.current_line_index)
        old.user_remap(new)
        bpy.data.texts.remove(old)
        new.name = name


def show_in_text_editor(context: Any, file: Path, line: int) -> None:
    """Show a line of the file in a Text Editor that is on screen, or else in a new window."""
    if (text := text_of(file)) and text.is_modified and not text.is_dirty:
        reload_text(file)
    text = text_of(file) or bpy.data.texts.load(str(file))
    text.cursor_set(line - 1)
    if bpy.app.background:
        return
    windows = context.window_manager.windows
    areas = [area for window in windows for area in window.screen.areas]
    if not (area := next((area for area in areas if area.type == "TEXT_EDITOR"), None)):
        bpy.ops.wm.window_new()
        area = windows[-1].screen.areas[0]
        area.type = "TEXT_EDITOR"
    area.spaces.active.text, area.spaces.active.top = text, max(line - 4, 0)
    area.tag_redraw()


def editable_file(scene: Any) -> Path | None:
    """The preset's file if it is the user's, even when it cannot be read."""
    try:
        file = library.locate_preset(shown_choices(scene).preset_source)
    except UserError:
        return None
    return None if library.is_shipped(file) else file


def has_unsaved_text(scene: Any) -> bool:
    return bool((text := text_of(editable_file(scene))) and text.is_dirty)


def _read_only_reason(scene: Any) -> str:
    return "" if editable_file(scene) else "This preset is not a file of yours. Use Save As first"


class PresetFileMixin:
    filepath: file_property("The preset's .toml file")
    filter_glob: file_filter("*.toml")

    def invoke(self, context: Any, event: Any) -> Any:
        return browse(self, context)


class AUTODIRECTOR_OT_save_preset(InstantOperator):
    """Write the changes into the preset's file, and keep its comments"""

    bl_idname = "autodirector.save_preset"
    bl_label = "Save"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        changed = unsaved_changes(shown_choices(context.scene)) or has_unsaved_text(context.scene)
        reason = why_saving_is_unavailable() or _read_only_reason(context.scene)
        return reason or ("" if changed else "Nothing changed")

    def act(self, context: Any) -> None:
        file = api.save_preset(context.scene, text=unsaved_text(editable_file(context.scene)))
        reload_text(file)
        self.report({"INFO"}, f"Saved {file}")


class AUTODIRECTOR_OT_save_preset_as(DialogOperator):
    """Save the changes as a new preset of your own, which is based on this one"""

    bl_idname = "autodirector.save_preset_as"
    bl_label = "Save As"

    name: bpy.props.StringProperty(
        name="Name", description="For the Preset menu and for --preset", default="My Preset"
    )
    about: bpy.props.StringProperty(
        name="Description", description="Its tooltip in the Preset menu", options={"SKIP_SAVE"}
    )

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        unreadable = "" if edited_preset(context.scene).chosen else "The preset cannot be read"
        return why_saving_is_unavailable() or unreadable

    def act(self, context: Any) -> None:
        name = library.user_preset_file(self.name).stem
        words = unsaved_text(editable_file(context.scene))
        file = api.save_preset(context.scene, name, self.about, text=words)
        self.report({"INFO"}, f"Saved {file}")


class AUTODIRECTOR_OT_revert_preset(InstantOperator):
    """Drop the changes that are not saved"""

    bl_idname = "autodirector.revert_preset"
    bl_label = "Revert"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        return "" if unsaved_changes(shown_choices(context.scene)) else "Nothing changed"

    def act(self, context: Any) -> None:
        choices = read_choices(context.scene)
        choices.choose(choices.preset)
        write_choices(context.scene, choices)


class AUTODIRECTOR_OT_share_preset(SaveFileOperator, PresetFileMixin):
    """Write the preset, with its bases and your changes, as one file that needs no other"""

    bl_idname = "autodirector.share_preset"
    bl_label = "Share"
    ENDING = ".toml"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        unsaved = "Save the Text Editor's changes first" if has_unsaved_text(context.scene) else ""
        return AUTODIRECTOR_OT_save_preset_as.disabled_reason(context) or unsaved

    def invoke(self, context: Any, event: Any) -> Any:
        if not self.filepath and (chosen := edited_preset(context.scene).chosen):
            name = f"my {chosen.name}" if chosen.name in library.built_in() else chosen.name
            self.filepath = str(Path(bpy.data.filepath).parent / f"{name}.toml")
        return super().invoke(context, event)

    def act(self, context: Any) -> None:
        self.report({"INFO"}, f"Wrote {api.share_preset(context.scene, self.target())}")


class AUTODIRECTOR_OT_add_preset(PresetFileMixin, InstantOperator):
    """Copy a preset's file to your own presets, and choose it"""

    bl_idname = "autodirector.add_preset"
    bl_label = "Add"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        unsaved = unsaved_changes(shown_choices(context.scene))
        return why_saving_is_unavailable() or (
            "Save or revert your changes first" if unsaved else ""
        )

    def act(self, context: Any) -> None:
        choices = read_choices(context.scene)
        choices.choose(api.add_preset(bpy.path.abspath(self.filepath)))
        write_choices(context.scene, choices)


class AUTODIRECTOR_OT_open_presets(InstantOperator):
    """Open the folder of your own presets, to rename or delete one, or for another editor"""

    bl_idname = "autodirector.open_presets"
    bl_label = "Open Folder"
    bl_options = set()  # noqa: RUF012

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        return "" if library.user_preset_folder().is_dir() else "You have saved no preset yet"

    def act(self, context: Any) -> None:
        bpy.ops.wm.path_open(filepath=str(library.user_preset_folder()))


class AUTODIRECTOR_OT_open_preset(InstantOperator):
    """Open the preset's file in the Text Editor"""

    bl_idname = "autodirector.open_preset"
    bl_label = "Open in Text Editor"

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        return _read_only_reason(context.scene)

    def act(self, context: Any) -> None:
        if file := editable_file(context.scene):
            line = re.search(rf"{re.escape(file.name)}:(\d+):", edited_preset(context.scene).fault)
            show_in_text_editor(context, file, int(line[1]) if line else 1)


def _trees(owner: Any, context: Any) -> tuple[EnumItem, ...]:
    tables = edited_preset((context or bpy.context).scene).tables
    rows = [
        (f"{table}.{name}", title(name if table == "idiom" else f"{table}: {name}"), "")
        for table in TREES
        for name in tables[table]
    ]
    return keep_alive(tuple((*row, at) for at, row in enumerate(rows)))


class AUTODIRECTOR_OT_edit_tree(InstantOperator):
    """Open a tree in the Text Editor. One of the base's is first copied into your preset"""

    bl_idname = "autodirector.edit_tree"
    bl_label = "Edit Tree"

    tree: bpy.props.EnumProperty(
        name="Tree", description="An idiom, or a tree of the director", items=_trees
    )

    @classmethod
    def disabled_reason(cls, context: Any) -> str:
        unshareable = AUTODIRECTOR_OT_share_preset.disabled_reason(context)
        return _read_only_reason(context.scene) or unshareable

    def act(self, context: Any) -> None:
        file, line = editable_tree(context.scene, *self.tree.split(".", 1))
        reload_text(file)
        show_in_text_editor(context, file, line)
