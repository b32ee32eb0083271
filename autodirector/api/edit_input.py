"""Reads a scene together with the cameras of its edit, whoever made them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..blender.crowd.agents import read_crowd_agents
from ..blender.read.camera_recording import WatchedCamera
from ..blender.read.objects import known_names
from ..blender.read.own_cameras import own_view
from ..blender.read.timeline import screened_shots
from ..blender.records.film import read_film_record
from ..blender.records.sidebar_choices import read_choices
from ..core.errors import UserError
from ..core.progress import Work, scale_progress
from ..model.played_shot import PlayedShot
from ..model.scene_model import SceneModel
from ..model.scene_sample import SceneSample
from ..model.settings import SETTING_FIELDS, Settings, resolve_settings
from ..model.shots import KeptCamera
from .notes import current_notes, hidden_names
from .scene_reading import model_of, read_scene


@dataclass(frozen=True)
class EditInput:
    settings: Settings
    sample: SceneSample
    world: SceneModel | None  # None if there are no actors
    cameras: list[tuple[PlayedShot, KeptCamera]]  # without objects that only stand in for one


def shots_on_screen(scene: Any) -> list[PlayedShot]:
    """The edit's shots in screen order, replays included."""
    record = read_film_record(scene)
    return screened_shots(scene, record.film, record.cameras)


def read_edit(scene: Any, shots: Sequence[PlayedShot]) -> Work[EditInput]:
    """Sample the scene and these shots' cameras, for Check and the floor plan."""
    names = known_names(scene.objects)
    settings = _current_settings(scene, names)
    shots = [shot for shot in shots if shot.camera.type == "CAMERA"]
    watches = [WatchedCamera(shot.camera, range(shot.start, shot.end + 1), "") for shot in shots]
    read = yield from scale_progress(read_scene(scene, settings, watches), 0, 0.85)
    sample, cameras = read.sample, read.watched
    # A plan may have filmed something that never moves.
    required = {name for shot in shots if shot.planned for name in shot.planned.subjects} & names
    required |= {*hidden_names(settings)}
    world: SceneModel | None
    try:
        building = model_of(read, settings, sorted(required), purpose="checking")
        actors = yield from scale_progress(building, 0.85, 1)
        extras = yield from scale_progress(read_crowd_agents(scene, actors.frames), 1, 1)
        view = own_view(read.own_cameras, actors.units_per_metre)
        world = replace(actors, extras=extras, own_view=view)
    except UserError:  # a flight through an empty set is an edit too
        world = None
    return EditInput(settings, sample, world, list(zip(shots, cameras, strict=True)))


def _current_settings(scene: Any, names: set[str]) -> Settings:
    """The last Direct's settings, less deleted objects, and with the roles set since."""
    film = read_film_record(scene).film
    values = {key: v for key, v in (film.settings if film else {}).items() if key in SETTING_FIELDS}
    chosen = read_choices(scene).as_settings(scene)
    for key in (key for key, spec in SETTING_FIELDS.items() if spec.form == "names"):
        listed = dict.fromkeys((*values.get(key, ()), *chosen.get(key, ())))
        values[key] = [name for name in listed if name in names]
    weights = {**values.get("weights", {}), **chosen.get("weights", {})}
    values["weights"] = {name: weight for name, weight in weights.items() if name in names}
    values |= current_notes(scene, names)
    return resolve_settings((f"Scene '{scene.name}'", (values if film else chosen | values)))
