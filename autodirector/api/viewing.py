"""Reads a scene together with the cameras of its edit, whoever made them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..blender.as_rendered import render_layer
from ..blender.choices import read_choices
from ..blender.crowd import crowd_objects
from ..blender.extras import read_extras
from ..blender.film_record import read_record
from ..blender.playing import PlayedShot, screened_shots
from ..blender.sampling import Watch, sample_scene
from ..blender.surfaces import TreeSurface
from ..blender.survey import known_names
from ..director.cast.casting import cast_take
from ..model.errors import UserError
from ..model.progress import Work, stage
from ..model.scene import SceneSample
from ..model.settings import SPECS, Settings, resolve
from ..model.shots import KeptCamera
from ..model.take import Take


@dataclass(frozen=True)
class Viewing:
    settings: Settings
    sample: SceneSample
    take: Take | None  # None if there are no actors
    cameras: list[tuple[PlayedShot, KeptCamera]]  # without objects that only stand in for one


def on_screen(scene: Any) -> list[PlayedShot]:
    record = read_record(scene)
    return screened_shots(scene, record.film, record.cameras)


def view_edit(scene: Any, shots: Sequence[PlayedShot]) -> Work[Viewing]:
    names = known_names(scene.objects)
    settings = _settings(scene, names)
    shots = [shot for shot in shots if shot.camera.type == "CAMERA"]
    watches = [Watch(shot.camera, range(shot.start, shot.end + 1), "") for shot in shots]
    sampling = sample_scene(scene, render_layer(scene), watches, crowd_objects(scene))
    sample, cameras = yield from stage(sampling, 0, 0.85)
    # A plan may have filmed something that never moves.
    called = {name for shot in shots if shot.planned for name in shot.planned.subjects} & names
    take: Take | None
    try:
        cast = yield from stage(cast_take(sample, settings, TreeSurface, sorted(called)), 0.85, 1)
        extras = yield from stage(read_extras(scene, cast.frames), 1, 1)
        take = replace(cast, extras=extras)
    except UserError:  # a flight through an empty set is an edit too
        take = None
    return Viewing(settings, sample, take, list(zip(shots, cameras, strict=True)))


def _settings(scene: Any, names: set[str]) -> Settings:
    """Those of the last Direct, less the objects that have gone, and with the roles set since."""
    film = read_record(scene).film
    values = {key: v for key, v in (film.settings if film else {}).items() if key in SPECS}
    chosen = read_choices(scene).as_settings(scene)
    for key in (key for key, spec in SPECS.items() if spec.form == "names"):
        listed = dict.fromkeys((*values.get(key, ()), *chosen.get(key, ())))
        values[key] = [name for name in listed if name in names]
    weights = {**values.get("weights", {}), **chosen.get("weights", {})}
    values["weights"] = {name: weight for name, weight in weights.items() if name in names}
    return resolve((f"Scene '{scene.name}'", (values if film else chosen | values)))
