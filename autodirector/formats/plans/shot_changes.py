"""Turns a filmed shot and a change to it, or a film and a new aspect, into planned shots."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from ...core.errors import raise_faults, suggestion
from ...model.plan import OWN_FRAMING_KEYS, Fragment, Plan, PlannedShot
from ...model.shots import Film, Shot
from .fields import FRAGMENT_FIELDS, MAX_CAMERA_NAME_BYTES
from .writer import describe_shot, film_to_plan, rename_actors, shot_from_toml

# By changed key: the keys of the old framing that the new one need not resemble.
FREED_BY_CHANGE = {"subjects": ("direction", "over", "move", "lens_mm"), "size": ("lens_mm",)}
MAX_STEM_BYTES = 40  # of a camera's name in a version, to leave room for the aspect


def shot_request(shot: Shot, fps: float) -> PlannedShot:
    """What the user has asked of a shot so far, with its subjects if they named none."""
    seconds = (shot.end + 1 - shot.start) / fps
    request = shot_from_toml(shot.written, seconds) if shot.written else PlannedShot()
    first, *rest = request.fragments
    if not first.cast and first.anchor is None:
        subjects = shot.subjects[:1] if shot.over else shot.subjects
        first = replace(first, subjects=subjects, action=shot.action or None)
    # The camera may have been renamed to something longer than a plan allows.
    named = request.name and len(shot.camera.encode()) <= MAX_CAMERA_NAME_BYTES
    return PlannedShot((first, *rest), name=shot.camera if named else "", note=request.note)


def changed_request(
    shot: Shot, changes: Mapping[str, Any], fps: float
) -> tuple[PlannedShot, Fragment]:
    """The shot's request with the changes applied, and the old framing to stay close to."""
    values, request = _parse_changes(changes), shot_request(shot, fps)
    first, *rest = request.fragments
    if values.keys() & {"subjects", "size"}:
        first = replace(first, subjects=first.cast, framings=())
    on_actors = values.keys() & {"subjects", *OWN_FRAMING_KEYS} or values.get("move") in (
        "crane",
        "orbit",
    )
    if first.action and on_actors and not values.get("action"):
        first = replace(
            first, action=None, subjects=first.subjects[:1] if "size" in values else first.subjects
        )
    if values.get("action"):
        first, rest = Fragment(subjects=first.cast, lens_mm=first.lens_mm), []
    if "subjects" in values:
        first = replace(first, over=None, direction_of=None, angle_on=None)
        request = replace(request, note="")  # it said why someone else was shown
    if "move" in values:
        first, rest = replace(first, movements=(), duration=None), []
    freed: dict[str, Any] = {key: None for each in values for key in FREED_BY_CHANGE.get(each, ())}
    if rest or first.movements:
        freed["move"] = None
    first = replace(first, **values)
    like = replace(describe_shot(shot).fragments[0], **freed, action=first.action)
    return replace(request, fragments=(first, *rest)), like


def _parse_changes(changes: Mapping[str, Any]) -> dict[str, Any]:
    values, faults = {}, []
    known = {key: form for key, form in FRAGMENT_FIELDS.items() if key != "duration"}
    for key, value in changes.items():
        if key not in known:
            faults.append(f"A shot has no '{key}'. {suggestion(key, known)}")
            continue
        try:
            values[key] = None if value is None else known[key].read(value)
        except ValueError as fault:
            faults.append(f"'{key}' {fault}")
    raise_faults(faults)
    return values


def reframing_plan(
    film: Film,
    present: Mapping[str, str],
    objects: Collection[str],
    fps: float,
    tag: str,
    tall: bool,
) -> Plan:
    """A plan with the film's cuts and subjects, and the size of shots of one actor.

    `present` maps the actors' recorded names to their current ones, and `tag` ends each camera's
    name.
    """
    known = {"", *objects}

    def free(shot: Shot) -> Shot:
        shot = replace(rename_actors(shot, present), kept=False, written="")
        if tall and shot.over:  # there is no room for a shoulder beside the face
            reason = shot.reason.removesuffix(", over the shoulder")
            shot = replace(shot, subjects=shot.subjects[:1], over="", reason=reason)
        # Where an actor has been renamed or removed since, the director chooses.
        return shot if {*shot.subjects, shot.over} <= known else replace(shot, subjects=())

    filmed, replays = tuple(map(free, film.shots)), tuple(map(free, film.replays))
    names = {(s.start, s.end, False): s.camera for s in film.shots}
    shots: list[PlannedShot] = []
    for shot in film_to_plan(replace(film, shots=filmed, replays=replays), fps).shots:
        (was,), name = shot.fragments, names.get((*(shot.frames or (0, 0)), shot.replay))
        alone = len(was.subjects) == 1
        fragment = Fragment(subjects=was.subjects, size=was.size if alone else None, over=was.over)
        fragment = replace(fragment, action=was.action)
        short = f"{name.encode()[:MAX_STEM_BYTES].decode(errors='ignore')}_{tag}" if name else ""
        taken = any(each.name == short for each in shots)
        shots.append(replace(shot, fragments=(fragment,), name="" if taken else short))
    return Plan(tuple(shots))
