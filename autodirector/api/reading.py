"""Reads a scene, and what the user chose for it, for the director."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..blender.as_rendered import render_layer
from ..blender.choices import read_choices
from ..blender.crowd import crowd_objects
from ..blender.edit import cameras_to_keep
from ..blender.extras import read_extras
from ..blender.files import missing_libraries
from ..blender.music import read_music
from ..blender.sampling import Watch, sample_scene
from ..blender.surfaces import TreeSurface
from ..blender.survey import known_names
from ..blender.timing import stretch_of
from ..blender.zones import read_boxes, read_zones
from ..director.cast.casting import cast_take
from ..director.cast.choosing import check_names
from ..formats.plan_writing import shot_as_toml
from ..model.errors import UserError, refuse, suggestion
from ..model.names import Names
from ..model.plan import CallSheet
from ..model.progress import Progress, Work, stage
from ..model.scene import SceneSample
from ..model.settings import Settings, in_scene, resolve
from ..model.shots import KeptCamera
from ..model.style import Style
from ..model.take import Take
from .crowds import stored_recipe
from .plans import PlanSource, call_sheet
from .presets import chosen_preset, is_recorded
from .scenes import PathName


@dataclass(frozen=True)
class Reading:
    style: Style
    settings: Settings
    sample: SceneSample
    take: Take
    kept: list[KeptCamera]
    sheet: CallSheet | None


@dataclass(frozen=True)
class Excerpt:
    """Some frames to read in place of all, the cameras to cut round there, and who is an actor."""

    frames: range
    watches: list[Watch]
    actors: tuple[str, ...]


def read_scene(
    scene: Any,
    preset: PathName | None,
    settings: Mapping[str, Any] | None,
    source: str,
    plan: PlanSource | None = None,
    excerpt: Excerpt | None = None,
    filming: bool = True,
) -> Work[Reading]:
    """If not for `filming`, there have to be actors, as a crowd has no events."""
    choices = read_choices(scene)
    style = (found := chosen_preset(scene, choices, preset)).style()
    if is_recorded(preset):  # the record has the sliders' values too, as they were overridden
        choices = replace(choices, values={})
    names = known_names(scene.objects)
    spelled = Names(names)
    chosen = resolve(
        (style.source, in_scene(style.settings, spelled)),
        (f"Scene '{scene.name}'", in_scene(choices.as_settings(scene), spelled)),
        (source, in_scene(settings or {}, spelled)),
    )
    missing = tuple(f"The linked file '{path}' is missing." for path in missing_libraries())
    sheet = None if plan is None else _with_scene_names(call_sheet(scene, plan), names)
    if sheet and chosen.live:
        raise UserError("A plan needs the whole timeline, which a live director lacks. Drop one.")
    try:
        check_names(chosen, names)
        watched = excerpt.watches if excerpt else cameras_to_keep(scene, chosen)
        only = excerpt.frames if excerpt else None
        sampling = sample_scene(scene, render_layer(scene), watched, crowd_objects(scene), only)
        sample, kept = yield from stage(sampling, 0, 0.85)
        called = [name for _, name, is_actor in sheet.names() if is_actor] if sheet else []
        called += excerpt.actors if excerpt else ()  # though they may be at rest just now
        yield Progress("Finding the actors", 0.85)
        extras = yield from stage(read_extras(scene, sample.frames), 0.85, 0.85)
        crowded = filming and bool(extras) and chosen.film_crowd and not chosen.live
        take = yield from stage(cast_take(sample, chosen, TreeSurface, called, crowded), 0.85, 1)
    except UserError as fault:
        raise UserError("\n".join((str(fault), *missing))) from None
    groups = stored_recipe(scene)["group"]
    for_crowds = {group.get(key) for group in groups for key in ("area", "goal")}
    take = replace(
        take,
        warnings=(*found.warnings, *missing, *take.warnings),
        extras=extras,
        stretch=stretch_of(scene),
        zones=read_zones(scene, chosen.zones, for_crowds, take.units_per_metre),
        keep_out=read_boxes(scene, chosen.keep_out, take.units_per_metre),
        music=read_music(scene, chosen.music, take.frames) if chosen.music else None,
    )
    return Reading(style, chosen, sample, take, kept, sheet and _for_take(sheet, take))


def _for_take(sheet: CallSheet, take: Take) -> CallSheet:
    cast = {name for actor in take.actors for name in (actor.name, *actor.parts)}
    refuse(
        [
            f"{place}: '{name}' is not one actor that renders. "
            f"{suggestion(name, [actor.name for actor in take.actors])}"
            for place, name, is_actor in sheet.names()
            if name not in cast and (is_actor or name not in sheet.places)
        ]
    )
    units = take.units_per_metre
    places = {name: tuple(x / units for x in point) for name, point in sheet.places.items()}
    return replace(sheet, places=places)


def _with_scene_names(sheet: CallSheet, objects: set[str]) -> CallSheet:
    """With each name in the plan spelled as the scene has it."""
    find, slates = Names({*objects, *sheet.places}).find, []
    for slate in sheet.slates:
        shot = replace(slate.shot, fragments=tuple(f.renamed(find) for f in slate.shot.fragments))
        slates.append(replace(slate, shot=shot, written=shot_as_toml(shot)))
    return replace(sheet, slates=tuple(slates))
