"""Reads and writes shot plans."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import bpy

from ..blender.read.current_film import current_actor_names, read_current_film
from ..blender.read.objects import known_names
from ..blender.records.film import has_solved_framing, read_film_record
from ..blender.timing import frame_range, frame_rate, time_stretch_of
from ..core.atomic_write import write_text
from ..core.errors import UserError, raise_faults
from ..director.shots.plan.schedule import PlanClock, check_plan_names, schedule_plan
from ..formats.documents import Document, parse_document, read_document, read_text_file
from ..formats.plans import writer
from ..formats.plans.firebolt import read_camera_plan
from ..formats.plans.reader import load_plan
from ..formats.stories.reader import load_story
from ..model.plan import Plan, TimedPlan
from .arguments import PathName
from .input_files import check_outputs
from .stories import stored_story

# A file; a Text block; TOML, JSON or FireBolt's XML itself, if it has a line break or opens with
# a bracket; the same as tables; or a `Plan`.
PlanSource: TypeAlias = PathName | bpy.types.Text | Mapping[str, Any] | Plan


def read_plan(plan: PlanSource) -> Plan:
    """Read and check a plan. Its names and times are checked against a scene when it is used."""
    faults: list[str] = []
    read = _load_source(plan, faults)
    raise_faults(faults)
    return read


def stored_plan(scene: bpy.types.Scene | None = None) -> Plan:
    """The last edit as a plan, which `direct` realises with the same cuts, subjects and sizes."""
    scene = scene or bpy.context.scene
    assert scene
    if not (record := read_film_record(scene)).film:
        raise UserError(f"Scene '{scene.name}' has no edit to write as a plan. Direct it first.")
    film = read_current_film(scene, record)
    # A locked shot is still the director's work, and goes into the plan with the rest.
    made = {camera.name for camera in record.cameras if has_solved_framing(record, camera)}
    names = current_actor_names(scene, film)
    shots = tuple(
        replace(writer.rename_actors(s, names), kept=s.camera not in made) for s in film.shots
    )
    replays = tuple(writer.rename_actors(shot, names) for shot in film.replays)
    fps = frame_rate(scene)
    return writer.film_to_plan(replace(film, shots=shots, replays=replays), fps)


def plan_text(plan: Plan) -> str:
    """The plan as TOML."""
    return writer.plan_to_toml(plan)


def write_plan(plan: Plan, path: PathName) -> None:
    """Write a plan as JSON if the name ends in .json, and else as TOML."""
    check_outputs(Path(path))
    write_text(Path(path), serialise_plan(plan, Path(path).suffix))


def serialise_plan(plan: Plan, ending: str) -> str:
    return writer.plan_to_json(plan) if ending.lower() == ".json" else writer.plan_to_toml(plan)


def _load_source(source: PlanSource, faults: list[str]) -> Plan:
    if isinstance(source, Plan | Mapping):
        tables = writer.plan_to_tables(source) if isinstance(source, Plan) else source
        return load_plan(Document(tables, "Plan"), faults)
    if isinstance(source, bpy.types.Text):
        text, name = source.as_string(), source.name
    elif isinstance(source, str) and (source.lstrip()[:1] in "{<" or {*"\r\n"} & {*source}):
        text, name = source, "Plan"
    else:
        text, name = read_text_file(Path(source)), str(source)
    if text.lstrip("\ufeff \t\r\n").startswith("<"):
        return load_plan(read_camera_plan(text, name, faults), faults)
    return load_plan(parse_document(text, name), faults)


def plan_faults_without_story(scene: Any, plan: PlanSource, story: PathName) -> list[str]:
    """The faults of a plan that can be found although its story could not be staged."""
    faults: list[str] = []
    try:
        read = _load_source(plan, faults)
    except UserError as fault:
        return [*faults, str(fault)]
    try:
        parsed = load_story(read_document(Path(story)), Path(story).absolute().parent, [])
    except UserError:
        return faults
    if parsed.actors and not parsed.set.file:  # which would bring names of its own
        names = known_names(scene.objects) | {*parsed.actors, *parsed.props, *parsed.set.blocks}
        # The stock set has landmarks too, so any name may turn out to be a place.
        fragments = [fragment for shot in read.shots for fragment in shot.fragments]
        places = {name for each in fragments for _, name, cast in each.names() if not cast}
        check_plan_names(read, names, places, faults)
    return faults


def timed_plan_for(scene: Any, source: PlanSource) -> TimedPlan:
    """Schedule a plan on this scene's frames and check its names. Places are in scene units."""
    faults, warnings = list[str](), list[str]()
    plan, story = _load_source(source, faults), stored_story(scene)
    stretch = time_stretch_of(scene)
    moments = {m.name: stretch.frame(m.frame) for m in scene.timeline_markers if not m.camera}
    fps = frame_rate(scene)
    clock = PlanClock(frame_range(scene), fps, moments | (story.moments if story else {}), stretch)
    timed_shots = schedule_plan(plan, clock, faults, warnings)
    places = {obj.name: obj.matrix_world.translation[:] for obj in scene.objects}
    for name, point in story.places.items() if story else ():
        places[name] = tuple(axis / scene.unit_settings.scale_length for axis in point)
    check_plan_names(plan, known_names(scene.objects), places, faults)
    raise_faults(faults)
    timed_shots = [replace(timed, written=writer.shot_to_toml(timed.shot)) for timed in timed_shots]
    return TimedPlan(tuple(timed_shots), places, tuple(warnings))
