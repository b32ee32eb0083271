"""Property groups for the rows of the crowd panels' lists, such as clips and transitions."""

from __future__ import annotations

import json
from typing import Any

import bpy

from ...animation.rig.humanoid import ROLES
from ...core.schema import FLAG_WORDS
from ...model.clips import LABELS
from ...model.recipe import GROUP_FIELDS
from ..field_properties import PATH_OPTIONS, file_property
from . import property_helpers

GROUND = GROUP_FIELDS["ground"]
MAX_TIMING_FRAMES = 1_000_000
TIMINGS = {
    "leave": "The middle of the blend, as a frame of the first clip",
    "enter": "The middle of the blend, as a frame of the second clip",
    "frames": "The length of the blend",
}


def _owner(row: Any) -> Any:
    """The group or the join whose list holds this row."""
    return row.id_data.path_resolve(row.path_from_id().rpartition(".")[0])


def _clip_names(row: Any) -> list[str]:
    """The clip names known so far. Those inside files are known once transitions are found."""
    owner = _owner(row)
    names = {name for each in owner.transitions for name in (each.source, each.target)}
    names |= {each.action.name for each in owner.clips if each.action}
    return sorted(names) or [action.name for action in bpy.data.actions]


def _bone_names(row: Any) -> list[str]:
    owner = _owner(row)
    objects = [each.object for each in getattr(owner, "characters", ())]
    rigs = [obj.find_armature() or obj for obj in (*objects, getattr(owner, "rig", None)) if obj]
    return [bone.name for rig in rigs if rig.type == "ARMATURE" for bone in rig.data.bones]


class CrowdGround(bpy.types.PropertyGroup):
    __annotations__ = property_helpers.object_picker("object", GROUND.label, GROUND.help)


class CrowdObject(bpy.types.PropertyGroup):
    __annotations__ = property_helpers.object_picker("object", "Object", "An object in the scene")


class CrowdSource(bpy.types.PropertyGroup):
    """A character or a clip. `kind` is the property that holds it."""

    __annotations__ = {
        "kind": property_helpers.choice(
            "Kind",
            "Where it comes from",
            [
                ("path", "File", "A file, or a folder of clips"),
                ("object", "Object", "A rigged object in this file"),
                ("action", "Action", "An action in this file"),
                ("name", "Name", "A built-in clip, or one in the character's file"),
            ],
        ),
        "path": file_property("A file, or a folder of clips", options=PATH_OPTIONS),
        "object": property_helpers.pointer(
            "Object",
            "An armature, or a mesh that one deforms",
            bpy.types.Object,
            poll=lambda self, obj: obj.type == "ARMATURE" or obj.find_armature() is not None,
        ),
        "action": property_helpers.pointer(
            "Action", "An action to use as a clip", bpy.types.Action
        ),
        "name": property_helpers.text(
            "Name", "A built-in clip such as walk, or one in the character's file"
        ),
    }


class CrowdLabel(bpy.types.PropertyGroup):
    __annotations__ = {
        "name": property_helpers.suggested_text(
            "Clip", "The clip to label. Find Transitions lists them", _clip_names
        ),
        "value": property_helpers.suggested_text(
            "Label", "What the whole clip is to count as", lambda _: LABELS
        ),
    }


class CrowdBone(bpy.types.PropertyGroup):
    __annotations__ = {
        "name": property_helpers.suggested_text("Part", "A part of the body", lambda row: ROLES),
        "value": property_helpers.suggested_text(
            "Bone", "The name of the bone that is this part", _bone_names
        ),
    }


class CrowdStep(bpy.types.PropertyGroup):
    __annotations__ = {
        "name": property_helpers.suggested_text(
            "Play", "A clip's name, or a label such as walk", lambda r: (*_clip_names(r), *LABELS)
        ),
        "seconds": property_helpers.number(
            "Seconds", "How long to play it. 0 plays a clip once", min=0, max=3600, precision=1
        ),
    }


def edit_of(row: Any) -> dict[str, Any]:
    """A transition's table in the recipe, which is empty until the artist changes something."""
    return dict(json.loads(row.edit or "{}"))


def _edit_transition(row: Any, key: str, value: int | bool) -> None:
    """Set one key of a transition's edit, or with 0 remove it. The search chooses the rest."""
    edit = {"from": row.source, "to": row.target} | edit_of(row) | {key: value}
    if not value:
        del edit[key]
    if not row.edit:
        row.order = 1 + max(each.order for each in _owner(row).transitions)
    row.edit = json.dumps(edit) if len(edit) > 2 else ""


def _timing_property(key: str, tooltip: str) -> Any:
    def get(self: Any) -> int:
        try:
            return min(round(float(edit_of(self)[key])), MAX_TIMING_FRAMES)
        except (KeyError, TypeError, ValueError, OverflowError):
            return int(getattr(self, f"found_{key}"))

    def put(self: Any, value: int) -> None:
        _edit_transition(self, key, 2 if (key, value) == ("frames", 1) else value)

    tooltip += ". 0 leaves it to the search"
    return property_helpers.whole(
        key.title(), tooltip, min=0, max=MAX_TIMING_FRAMES, get=get, set=put
    )


class CrowdTransition(bpy.types.PropertyGroup):
    __annotations__ = {
        "source": property_helpers.text("From", "The clip that it leaves"),
        "target": property_helpers.text("To", "The clip that it enters"),
        **{key: _timing_property(key, tooltip) for key, tooltip in TIMINGS.items()},
        **{
            f"found_{key}": property_helpers.whole(key.title(), tip) for key, tip in TIMINGS.items()
        },
        "ban": bpy.props.BoolProperty(
            name="Ban",
            description="Never go straight from the first clip to the second",
            options=set(),
            get=lambda self: FLAG_WORDS.get(str(edit_of(self).get("ban")).lower(), False),
            set=lambda self, ban: _edit_transition(self, "ban", ban),
        ),
        "gap": property_helpers.number(
            "Gap", "How far apart the two poses are, in metres", default=-1
        ),
        "edit": property_helpers.text("Edit", "Its table in the recipe, as JSON"),
        "found_with": property_helpers.text(
            "Found With", "The edit that it had when it was last found"
        ),
        "order": property_helpers.whole("Order", "Its place among the recipe's transitions"),
    }


def add_transition(owner: Any, source: str, target: str) -> Any:
    row = owner.transitions.add()
    row.name, row.source, row.target = f"{source} → {target}", source, target
    return row


CLASSES = (CrowdGround, CrowdObject, CrowdSource, CrowdLabel, CrowdBone, CrowdStep, CrowdTransition)
