"""The notes on a whole film, `one_take` and `hide`: where they come from, and how they are kept."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..blender.records.film import read_film_record
from ..blender.records.sidebar_choices import ObjectRole, read_choices, write_choices
from ..core.errors import raise_faults, suggestion
from ..core.names import NameMatcher
from ..core.progress import Work
from ..director.events.analysis import analyse_scene, film_without_shots
from ..director.hiding.spans import resolve_notes, with_hiding
from ..formats.records import catch_damage
from ..model.hiding import read_hide_note
from ..model.plan import TimedPlan
from ..model.scene_model import SceneModel
from ..model.settings import SETTING_FIELDS, Settings, match_object_names
from ..model.shots import Happening
from ..model.style import Style


def hidden_names(settings: Settings) -> list[str]:
    return [read_hide_note(note).name for note in settings.hide]


def plan_notes(scene: Any, plan: TimedPlan | None, names: Collection[str]) -> dict[str, Any]:
    """A plan's notes as settings. Whom it hides are added to those of the sidebar."""
    notes = match_object_names(plan.notes.values, NameMatcher(names)) if plan else {}
    if plan and "hide" in notes:
        unknown = (n.name for n in map(read_hide_note, notes["hide"]) if n.name not in names)
        raise_faults(
            [
                f"{plan.notes.where.get('hide', 'Plan')}: 'hide' names '{name}', which is not in "
                f"the scene. {suggestion(name, names)}"
                for name in unknown
            ]
        )
        notes["hide"] = list(dict.fromkeys((*_sidebar_notes(scene), *notes["hide"])))
    return notes


def current_notes(scene: Any, names: Collection[str]) -> dict[str, Any]:
    """As settings: the last Direct's notes, with whom the sidebar has hidden or freed since."""
    record = read_film_record(scene)
    used = record.film.settings if record.film else {}
    with catch_damage(f"The record of the film in scene '{scene.name}'", "Direct it again"):
        then = json.loads(record.sidebar)[1].get("hide", ()) if record.sidebar else ()
        filmed = {*map(read_hide_note, SETTING_FIELDS["hide"].read(used.get("hide", ())))}
        notes = filmed - {*map(read_hide_note, then)} | {
            *map(read_hide_note, _sidebar_notes(scene))
        }
    hide = sorted(str(note) for note in notes if note.name in names)
    return {"one_take": used.get("one_take", False), "hide": hide}


def _sidebar_notes(scene: Any) -> list[str]:
    return list(read_choices(scene).as_settings(scene).get("hide", ()))


def remember_notes(scene: Any, given: Mapping[str, Any], settings: Settings) -> None:
    """Put the notes that were `given` as arguments in the sidebar, so that they stand."""
    before, choices = read_choices(scene), read_choices(scene)
    if "one_take" in given:
        choices.values["one_take"] = settings.one_take
    if "hide" in given:
        for role in choices.roles.values():
            role.hidden = ()
        for name, first, until in map(read_hide_note, settings.hide):
            if obj := scene.objects.get(name):
                choices.roles.setdefault(obj, ObjectRole()).hidden += ((first, str(until)),)
    if choices != before:
        write_choices(scene, choices)


def hide_for_directing(world: SceneModel, style: Style, settings: Settings) -> Work[SceneModel]:
    """The scene with its `hide` spans. Raises if one cannot be placed."""
    notes, faults = [*map(read_hide_note, settings.hide)], list[str]()
    events: Sequence[Happening] = ()
    if any(isinstance(note.until, str) for note in notes):
        tree, _ = yield from analyse_scene(world, style, settings.seed)
        events = film_without_shots(tree, settings).events
    hiding, frames = resolve_notes(notes, world, events, faults), world.frames
    raise_faults(faults)
    idle = (
        f"'hide' does nothing for '{each.actor}': its span has none of the scene's frames, "
        f"{frames[0]} to {frames[-1]}."
        for each in hiding
        if max(each.frames.start, frames.start) >= min(each.frames.stop, frames.stop)
    )
    return with_hiding(replace(world, warnings=(*world.warnings, *idle)), hiding)


def hide_as_filmed(
    scene: Any, world: SceneModel, settings: Settings, warnings: list[str]
) -> SceneModel:
    """Likewise for a part of the film, or for Check. Spans end at the events that Direct found."""
    film, notes = read_film_record(scene).film, [*map(read_hide_note, settings.hide)]
    return with_hiding(world, resolve_notes(notes, world, film.events if film else (), warnings))
