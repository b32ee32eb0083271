"""The base UIList of a group's or a join's lists, and operators to add, remove and move rows."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy

from ...blender.assets.clip_sources import CLIP_ENDINGS
from ...core.errors import UserError
from ..base_operators import HIDDEN, InstantOperator, file_filter
from . import property_helpers
from .properties import OWNERS


class ListView(bpy.types.UIList):
    """A UIList whose subclasses supply `draw_row`."""

    def draw_row(self, context: Any, layout: Any, holder: Any, key: str, index: int) -> None:
        """Draw that row of the collection `key` of `holder`."""
        raise NotImplementedError

    def draw_item(
        self,
        context: Any,
        layout: Any,
        data: Any,
        item: Any,
        icon: Any,
        active_data: Any,
        active_property: Any,
        index: Any = 0,
        flt_flag: Any = 0,
    ) -> None:
        self.draw_row(context, layout, data, active_property.removesuffix("_index"), index)


ADD_TOOLTIPS = {
    "ground": "Add another mesh to walk on",
    "characters": "Add the selected rigs as characters, or a row in which to pick one",
    "clips": "Add a row in which to pick an action",
    "labels": "Give a clip a label, in place of the one that is found from its motion",
    "bone_map": "Say which bone is a part of the body, in place of the automatic match",
    "steps": "Add something to play",
    "exclude": "Add a zone that nobody starts in or enters",
    "edits": "Add an edit, for an agent whose number you know",
    "cues": "Add a cue",
    "marks": "Add an object on which a vignette plays",
    "takes": "Add a row in which to pick one part's action",
    "seats": "Add chairs or benches, or what instances them",
}


def _hidden_choice(name: str, tooltip: str, words: Any) -> Any:
    items = [(word, word.title(), "", number) for number, word in enumerate(words)]
    return bpy.props.EnumProperty(name=name, description=tooltip, items=items, options=HIDDEN)


class ListOperator(InstantOperator):
    bl_options = {"UNDO", "INTERNAL"}  # noqa: RUF012
    owner: _hidden_choice("Owner", "The active group, or the active rig's join", OWNERS)
    key: _hidden_choice("List", "Which of its lists", ADD_TOOLTIPS)

    def holder(self, context: Any) -> Any:
        if not hasattr(holder := OWNERS[self.owner](context), self.key):
            raise UserError(f"There is no active {self.owner} with a list of {self.key}.")
        return holder


class AUTODIRECTOR_OT_add_row(ListOperator):
    """Add a row to the list"""

    bl_idname = "autodirector.add_row"
    bl_label = "Add"

    named: bpy.props.StringProperty(name="Name", description="A built-in take", options=HIDDEN)

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        named = properties.named
        return f"Use the built-in {named}" if named else ADD_TOOLTIPS[properties.key]

    def act(self, context: Any) -> None:
        holder = self.holder(context)
        if self.key == "characters":
            rigs = [obj.find_armature() or obj for obj in context.view_layer.objects.selected]
            listed = {row.object for row in holder.characters}
            new = [rig for rig in rigs if rig.type == "ARMATURE" and rig not in listed]
            for rig in dict.fromkeys(new or [None]):
                row = property_helpers.append(holder, self.key)
                row.kind, row.object = "object", rig
        elif self.key == "takes" and self.named:
            holder.takes.clear()
            row = property_helpers.append(holder, self.key)
            row.kind, row.name = "name", self.named
        elif self.key in ("clips", "takes"):
            property_helpers.append(holder, self.key).kind = "action"
        elif self.key == "cues":
            property_helpers.append(holder, self.key).frame = context.scene.frame_current
        else:
            property_helpers.append(holder, self.key)


class AUTODIRECTOR_OT_remove_row(ListOperator):
    """Remove this row"""

    bl_idname = "autodirector.remove_row"
    bl_label = "Remove"

    index: bpy.props.IntProperty(name="Row", description="Counted from 0", min=0, options=HIDDEN)

    def act(self, context: Any) -> None:
        holder = self.holder(context)
        if self.index >= len(items := getattr(holder, self.key)):
            raise UserError(f"The list has no row {self.index}.")
        items.remove(self.index)
        chosen = f"{self.key}_index"
        setattr(holder, chosen, min(getattr(holder, chosen), len(items) - 1))


class AUTODIRECTOR_OT_move_row(ListOperator):
    """Move the active row up or down"""

    bl_idname = "autodirector.move_row"
    bl_label = "Move"

    by: bpy.props.IntProperty(name="By", description="How many rows down", options=HIDDEN)

    def act(self, context: Any) -> None:
        holder = self.holder(context)
        items, index = getattr(holder, self.key), getattr(holder, f"{self.key}_index")
        if index < len(items) and 0 <= index + self.by < len(items):
            items.move(index, index + self.by)
            setattr(holder, f"{self.key}_index", index + self.by)


class AUTODIRECTOR_OT_add_files(ListOperator):
    """Add one file or several. For a whole folder of clips, open it and choose no file"""

    bl_idname = "autodirector.add_files"
    bl_label = "Add Files"

    directory: bpy.props.StringProperty(
        name="Folder", description="Where the files are", subtype="DIR_PATH", options=HIDDEN
    )
    files: bpy.props.CollectionProperty(
        name="Files",
        description="Their names",
        type=bpy.types.OperatorFileListElement,
        options=HIDDEN,
    )
    filter_glob: file_filter(";".join(f"*{ending}" for ending in CLIP_ENDINGS))
    relative: bpy.props.BoolProperty(
        name="Relative Path", description="Store paths relative to the .blend file", default=True
    )

    def invoke(self, context: Any, event: Any) -> Any:
        if bpy.app.background:
            return self.execute(context)
        if not self.properties.is_property_set("relative"):
            self.relative = context.preferences.filepaths.use_relative_paths
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def act(self, context: Any) -> None:
        holder, names = self.holder(context), [file.name for file in self.files if file.name]
        if self.key not in ("characters", "clips", "takes"):
            raise UserError("Only characters and clips come from files.")
        if not self.directory or (not names and self.key == "characters"):
            raise UserError("Choose one file or more.")
        for name in names or [""]:
            path = str(Path(bpy.path.abspath(self.directory), name).absolute())
            if self.relative and bpy.data.filepath:
                with suppress(ValueError):  # it is on another drive
                    path = bpy.path.relpath(path)
            if all(row.path != path for row in getattr(holder, self.key)):
                property_helpers.append(holder, self.key).path = path


def draw_list_view(layout: Any, view: str, list_id: str, holder: Any, key: str, rows: int) -> None:
    name = f"AUTODIRECTOR_UL_{view}"
    layout.template_list(name, list_id, holder, key, holder, f"{key}_index", rows=rows)


def list_button(layout: Any, operator: str, holder: Any, key: str, **look: Any) -> Any:
    button = layout.operator(f"autodirector.{operator}", **{"text": ""} | look)
    button.owner, button.key = holder.OWNER, key
    return button
