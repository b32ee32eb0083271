"""Reads all that the director needs from a scene, and finds its actors and events."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import bpy

from ..blender.crowd.agents import read_crowd_agents
from ..blender.files.dependencies import missing_libraries
from ..blender.read.camera_recording import WatchedCamera
from ..blender.read.current_film import cameras_to_keep
from ..blender.read.objects import known_names
from ..blender.read.own_cameras import own_view
from ..blender.read.sound import read_music
from ..blender.read.zones import read_boxes, read_zones
from ..blender.records.sidebar_choices import read_choices
from ..blender.timing import time_stretch_of
from ..core.errors import UserError, raise_faults, suggestion
from ..core.names import NameMatcher
from ..core.progress import Progress, Work, finish, scale_progress
from ..director.actors.selection import check_object_names
from ..director.actors.speech.spoken_lines import with_lines_as_marks
from ..director.events.analysis import analyse_scene, film_without_shots
from ..formats.plans.writer import shot_to_toml
from ..model.plan import Fragment, PlannedShot, TimedPlan, TimedShot
from ..model.scene_model import SceneModel
from ..model.scene_sample import SceneSample
from ..model.settings import Settings, match_object_names, resolve_settings
from ..model.shots import Film, KeptCamera
from ..model.style import Style
from .arguments import PathName
from .crowd_recipe import stored_recipe
from .kept_readings import kept_world
from .notes import current_notes, hidden_names, hide_as_filmed, hide_for_directing, plan_notes
from .plans import PlanSource, timed_plan_for, with_event_times
from .presets import chosen_preset, is_recorded
from .scene_reading import model_of, read_scene
from .speech import SceneSubtitles, SubtitleSource, read_subtitles, with_speech_choices


@dataclass(frozen=True)
class DirectorInput:
    style: Style
    settings: Settings
    sample: SceneSample
    world: SceneModel
    kept: list[KeptCamera]
    plan: TimedPlan | None
    subtitles: SceneSubtitles
    unplaced: list[str]  # of an excerpt: why a `hide` note could not be heeded


@dataclass(frozen=True)
class Excerpt:
    """A range to read in place of all frames, the cameras to keep there, and the known actors."""

    frames: range
    watches: list[WatchedCamera]
    actors: tuple[str, ...]


def read_director_input(
    scene: Any,
    preset: PathName | None,
    settings: Mapping[str, Any] | None,
    source: str,
    plan: PlanSource | None = None,
    excerpt: Excerpt | None = None,
    filming: bool = True,
    subtitles: SubtitleSource | None = None,
) -> Work[DirectorInput]:
    """Resolve the settings, sample the scene and build its model.

    `source` names the origin of `settings` in messages. A crowd with no actors is enough only for
    `filming`, since it has no events.
    """
    choices = read_choices(scene)
    style = (found := chosen_preset(scene, choices, preset)).style()
    if is_recorded(preset):  # the record has the sliders' values too, as they were overridden
        choices = replace(choices, values={})
    names = known_names(scene.objects)
    spelled = NameMatcher(names)
    timed_plan = (
        None if plan is None else _with_scene_names(timed_plan_for(scene, plan, style), names)
    )
    notes = current_notes(scene, names) if excerpt else plan_notes(scene, timed_plan, names)
    chosen = resolve_settings(
        (style.source, match_object_names(style.settings, spelled)),
        (f"Scene '{scene.name}'", match_object_names(choices.as_settings(scene), spelled)),
        ("Notes", notes),
        (source, match_object_names(settings or {}, spelled)),
    )
    missing = tuple(f"The linked file '{path}' is missing." for path in missing_libraries())
    if timed_plan and chosen.live:
        raise UserError("A plan needs the whole timeline, which a live director lacks. Drop one.")
    script = read_subtitles(scene, subtitles)
    try:
        check_object_names(chosen, names)
        watched = excerpt.watches if excerpt else cameras_to_keep(scene, chosen)
        only = excerpt.frames if excerpt else None
        read = yield from scale_progress(read_scene(scene, chosen, watched, only), 0, 0.85)
        sample, kept = with_speech_choices(read.sample, scene, script), read.watched
        named = timed_plan.names() if timed_plan else ()
        required = [name for _, name, is_actor in named if is_actor]
        required += hidden_names(chosen)
        required += excerpt.actors if excerpt else ()  # though they may be at rest just now
        yield Progress("Finding the actors", 0.85)
        extras = yield from scale_progress(read_crowd_agents(scene, sample.frames), 0.85, 0.85)
        crowded = filming and bool(extras) and chosen.film_crowd and not chosen.live
        building = model_of(replace(read, sample=sample), chosen, required, crowded)
        world = built = yield from scale_progress(building, 0.85, 1)
    except UserError as fault:
        raise UserError("\n".join((str(fault), *missing))) from None
    groups = stored_recipe(scene)["group"]
    for_crowds = {group.get(key) for group in groups for key in ("area", "goal")}
    world = replace(
        world,
        warnings=(*found.warnings, *missing, *script.warnings, *world.warnings),
        extras=extras,
        film_frames=scene.frame_end + 1 - scene.frame_start,
        own_view=own_view(read.own_cameras, world.units_per_metre),
        stretch=time_stretch_of(scene),
        zones=read_zones(scene, chosen.zones, for_crowds, world.units_per_metre),
        keep_out=read_boxes(scene, chosen.keep_out, world.units_per_metre),
        music=read_music(scene, chosen.music, world.frames) if chosen.music else None,
    )
    if timed_plan and timed_plan.waiting:
        timing = with_event_times(scene, timed_plan, world, style, chosen)
        timed_plan = yield from scale_progress(timing, 1, 1)
    unplaced: list[str] = []
    if excerpt:
        world = hide_as_filmed(scene, world, chosen, unplaced)
        world = replace(world, warnings=(*world.warnings, *unplaced))
    else:
        world = yield from scale_progress(hide_for_directing(world, style, chosen), 1, 1)
        world = yield from kept_world(read.key, built, world)
    fitted = timed_plan and _fit_plan_to_world(timed_plan, world)
    return DirectorInput(
        style, chosen, with_lines_as_marks(sample, world), world, kept, fitted, script, unplaced
    )


def _fit_plan_to_world(timed_plan: TimedPlan, world: SceneModel) -> TimedPlan:
    """Check that the plan's names are actors or places, and convert its places to metres."""
    actors = {name for actor in world.actors for name in (actor.name, *actor.parts)}
    raise_faults(
        [
            f"{place}: '{name}' is not one actor that renders. "
            f"{suggestion(name, [actor.name for actor in world.actors])}"
            for place, name, is_actor in timed_plan.names()
            if name not in actors and (is_actor or name not in timed_plan.places)
        ]
    )
    units = world.units_per_metre
    places = {name: tuple(x / units for x in point) for name, point in timed_plan.places.items()}
    if timed_plan.is_cut_list:
        shots = tuple(_things_as_action(timed, world) for timed in timed_plan.timed_shots)
        timed_plan = replace(timed_plan, timed_shots=shots)
    return replace(timed_plan, places=places)


def _things_as_action(timed: TimedShot, world: SceneModel) -> TimedShot:
    """A cut list names a few parts of a machine or a pile, where the shot is of the whole."""
    (listed,) = timed.shot.fragments
    faces = {actor.name for actor in world.actors if actor.head}
    if len(listed.subjects) < 2 or faces.intersection(listed.subjects):
        return timed
    shot = replace(timed.shot, fragments=(Fragment(subjects=listed.subjects, action=True),))
    return replace(timed, shot=shot, written=shot_to_toml(shot))


def _with_scene_names(timed_plan: TimedPlan, objects: set[str]) -> TimedPlan:
    """The plan with each name spelled as the scene has it."""
    find, timed_shots = NameMatcher({*objects, *timed_plan.places}).find, []

    def spelled(shot: PlannedShot) -> PlannedShot:
        return replace(shot, fragments=tuple(each.renamed(find) for each in shot.fragments))

    for timed in timed_plan.timed_shots:
        shot = spelled(timed.shot)
        timed_shots.append(replace(timed, shot=shot, written=shot_to_toml(shot)))
    waiting = tuple(map(spelled, timed_plan.waiting))
    return replace(timed_plan, timed_shots=tuple(timed_shots), waiting=waiting)


def analyse(
    scene: bpy.types.Scene | None = None,
    preset: PathName | None = None,
    *,
    subtitles: SubtitleSource | None = None,
    **settings: Any,
) -> Film:
    """The actors, events and predictions, as a film with no shots. It changes nothing."""
    return finish(analysing(scene, preset, settings, subtitles=subtitles))


def analysing(
    scene: bpy.types.Scene | None = None,
    preset: PathName | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    source: str = "Settings",
    subtitles: SubtitleSource | None = None,
) -> Work[Film]:
    """`analyse` in steps."""
    scene = scene or bpy.context.scene
    reading = read_director_input(
        scene, preset, settings, source, filming=False, subtitles=subtitles
    )
    read = yield from scale_progress(reading, 0, 0.8)
    finding_events = analyse_scene(read.world, read.style, read.settings.seed)
    tree, _ = yield from scale_progress(finding_events, 0.8, 1)
    return film_without_shots(tree, read.settings)
