"""What the two panels keep on the scene. A group's properties derive from the recipe's keys."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy

from ...blender.crowd.density_paint import paint_names
from ...blender.crowd.layers import AGENT
from ...core.errors import UserError
from ...core.limits import MAX_SEED
from ...core.schema import Field, fields_of
from ...formats import brains
from ...model.brain import Brain
from ...model.events import KINDS
from ...model.recipe import BUDGET_FIELDS, GROUP_FIELDS, AgentEdit, AgentGroup, GroupCue, Recipe
from ...procedural.figure.source_clips import LOOKS
from . import props, rows
from .group_names import on_group_renamed

NAME = "autodirector_crowd_setup"
OWN_FILE = "FILE"
CLIP_KEYS = ("clips", "labels", "bone_map", "transitions")
ROW_TYPES = {
    "ground": rows.CrowdGround,
    "exclude": rows.CrowdObject,
    "seats": rows.CrowdObject,
    "marks": rows.CrowdObject,
    "takes": rows.CrowdSource,
    "characters": rows.CrowdSource,
    "clips": rows.CrowdSource,
    "labels": rows.CrowdLabel,
    "bone_map": rows.CrowdBone,
    "transitions": rows.CrowdTransition,
}
TIPS = {
    **{word: f"Stop and {word}" for word in ("cheer", "wave", "talk", "sit", "stand")},
    "look": "Stop and turn to look",
    "stadium_wave": "Rise with arms up, one after another round the stands",
    "scatter": "Stop, look round and run, the nearest first",
    "go": "Walk to a place",
    "arrive": "Be at a place by the frame, setting off as late as will do",
    "scattered": "At random over the area, by the density if there is one",
    "curve": "Along the curve that is the area",
    "grid": "In ranks and files, on the middle of the area",
    "staggered": "In ranks, each in the gaps of the one before",
    "wedge": "In a triangle, point first",
    "ring": "In circles, facing in",
    "auto": "Choose by the size of the group",
    "instanced": "Shared poses: the lightest, for masses",
    "unique": "Each agent has its own poses, with locked feet",
    "rigs": "Each agent is a real rig with an action: the heaviest",
}
SOFT_MOST = {
    "count": 1000,
    "heroes": 20,
    "speed": 5,
    "height": 3,
    "spacing": 5,
    "columns": 50,
    "clear_lens": 4,
}


def setup(scene: Any) -> Any:
    return getattr(scene, NAME)


def active_group(context: Any) -> Any:
    return props.active(setup(context.scene), "groups")


def active_rig(context: Any) -> Any:
    obj = context.view_layer.objects.active
    return obj if obj and obj.type == "ARMATURE" else None


def active_join(context: Any) -> Any:
    rig = active_rig(context)
    return next((join for join in setup(context.scene).joins if rig and join.rig == rig), None)


# Both a group and a join have clips, and share the lists and buttons for them.
OWNERS = {"group": active_group, "join": active_join}


def brain_of(group: Any) -> Brain | None:
    """For drawing, which must not fail. Populate reports what is wrong."""
    if group.behaviour != OWN_FILE:
        return _brain(group.behaviour, 0)
    file = Path(bpy.path.abspath(group.behaviour_file))
    try:
        return _brain(file, file.stat().st_mtime)
    except (OSError, ValueError):
        return None


@lru_cache(maxsize=32)
def _brain(behaviour: str | Path, modified: float) -> Brain | None:
    try:
        return brains.load_brain(behaviour)
    except UserError:
        return None


def _behaviours() -> list[tuple[str, str, str]]:
    shipped = [(n, n.title(), brains.load_brain(n).description) for n in brains.built_in_brains()]
    return [*shipped, (OWN_FILE, "From File", "A brain of your own")]


def _painted(group: Any) -> list[str]:
    objects = (group.area, *(row.object for row in group.ground))
    return [name for obj in objects if obj for name in paint_names(obj)]


def _characters(row: Any) -> list[str]:
    figures = (f"Figure {number + 1}" for number in range(len(LOOKS)))
    return [
        *figures,
        *(obj.name for obj in row.id_data.objects if obj.type == "ARMATURE" and AGENT not in obj),
    ]


def _properties(key: str, spec: Field, kind: Any = AgentGroup) -> dict[str, Any]:
    default, about = getattr(kind(), key), (spec.label, spec.help.replace("Omitted", "If empty"))
    if key in ROW_TYPES:
        return props.listing(key, *about, ROW_TYPES[key])
    if spec.form == "rows":
        return props.listing(key, *about, NOTE_TYPES[spec.row])
    if spec.form == "flag":
        return {key: props.flag(*about, default=default)}
    if spec.form == "vector":
        return {key: props.vector(*about)}
    if spec.form == "source":
        return {key: props.word(*about, _characters)}
    if spec.form == "object":
        return props.picked(key, *about, ["CURVE"] if key == "path" else [])
    if spec.form == "brain":
        return {
            key: props.choice(spec.label, "What the agents do", _behaviours(), default=default),
            f"{key}_file": props.path("File", "A brain's .toml file"),
        }
    if spec.form == "choice":
        items = [
            (
                word,
                word.replace("_", " ").title(),
                TIPS[f"{word}ed" if (key, word) == ("layout", "scatter") else word],
            )
            for word in spec.choices
        ]
        return {key: props.choice(*about, items, default=default)}
    if key == "event":
        return {key: props.word(*about, lambda row: KINDS)}
    if key == "density":
        return {key: props.word(*about, _painted)}
    if spec.form == "text":
        return {key: props.text(*about, update=on_group_renamed if key == "name" else None)}
    about = spec.label, spec.help.partition(". Omitted")[0]
    limits: dict[str, Any] = {
        "min": spec.low,
        "max": spec.high,
        "soft_max": SOFT_MOST.get(key, spec.high),
    }
    if spec.form == "whole":
        whole: dict[str, Any] = {name: int(limit) for name, limit in limits.items()}
        return {key: props.whole(*about, default=default, **whole)}
    subtype = "FACTOR" if (spec.low, spec.high <= 1) == (0, True) else "NONE"
    return {key: props.number(*about, default=default, subtype=subtype, **limits)}


def _derived(*keys: str) -> dict[str, Any]:
    return {
        name: each for key in keys for name, each in _properties(key, GROUP_FIELDS[key]).items()
    }


def _of_a_row(kind: Any) -> dict[str, Any]:
    made = (_properties(key, spec, kind) for key, spec in fields_of(kind).items())
    loaded = props.text("Loaded", "The table that it was last filled from, as JSON")
    return {name: each for some in made for name, each in some.items()} | {"loaded": loaded}


class CrowdEdit(bpy.types.PropertyGroup):
    KIND = AgentEdit
    __annotations__ = _of_a_row(AgentEdit)


class CrowdCue(bpy.types.PropertyGroup):
    KIND = GroupCue
    __annotations__ = _of_a_row(GroupCue)


NOTE_TYPES = {AgentEdit: CrowdEdit, GroupCue: CrowdCue}


class CrowdGroup(bpy.types.PropertyGroup):
    OWNER = "group"
    __annotations__ = {
        **_derived(*GROUP_FIELDS),
        "known_as": props.text("Known As", "The name that its agents have in the scene"),
        "loaded": props.text("Loaded", "The table that it was last filled from, as JSON"),
        "made_as": props.text("Made As", "The table that its agents were stored with, as JSON"),
        "made_from": props.text("Made From", "Its own table at that time, as JSON"),
    }


class CrowdJoin(bpy.types.PropertyGroup):
    """It is on the scene and not on the rig, which may be an override of a linked one."""

    OWNER = "join"
    __annotations__ = {
        **_derived(*CLIP_KEYS),
        **props.listing("steps", "Steps", "What to play, in order", rows.CrowdStep),
        "rig": props.pointer("Rig", "The armature to bake onto", bpy.types.Object),
        "path": props.scene_object("Path", "A curve to follow, in one gait", ["CURVE"]),
        "warnings": props.text("Warnings", "What the last Join had to say"),
    }


class CrowdSetup(bpy.types.PropertyGroup):
    __annotations__ = {
        **props.listing("groups", "Groups", "The crowd's groups", CrowdGroup),
        **props.listing("joins", "Joins", "The clips to join on each rig", CrowdJoin),
        "seed": props.whole("Seed", "The seed of new groups", default=1, min=0, max=MAX_SEED),
        **{
            key: props.number(
                spec.label, spec.help, default=getattr(Recipe, key), min=0, max=spec.high
            )
            for key, spec in BUDGET_FIELDS.items()
        },
        "warnings": props.text("Warnings", "What the last Populate had to say"),
    }


CLASSES = (*NOTE_TYPES.values(), CrowdGroup, CrowdJoin, CrowdSetup)
