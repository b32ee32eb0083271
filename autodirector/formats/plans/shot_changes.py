"""Turns a filmed shot and a change to it, or a film and a new aspect, into planned shots."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from ...core.errors import UserError, raise_faults, suggestion
from ...core.schema import read_choice, read_list
from ...model.plan import (
    BEARINGS_DEG,
    DIRECTED_MOVES,
    OWN_FRAMING_KEYS,
    SIDES,
    Fragment,
    Plan,
    PlannedShot,
)
from ...model.shots import Film, Shot
from .fields import FRAGMENT_FIELDS, MAX_CAMERA_NAME_BYTES
from .writer import describe_shot, film_to_plan, rename_actors, shot_from_toml

# By changed key: the keys of the old framing that the new one need not resemble.
FREED_BY_CHANGE = {
    "subjects": ("direction", "over", "move", "lens_mm"),
    "size": ("lens_mm",),
    "over": ("direction", "over", "lens_mm", "angle", "move"),
}
EITHER_SIDE = [word for word, bearings in BEARINGS_DEG.items() if len(bearings) > 1]
SHOULDER_SIZES = ("medium", "medium_close", "close")  # that a shot may keep, to go over a shoulder
# A place on screen may be given from the present one: the steps, in shares of the frame.
SCREEN_NUDGES = {
    "further_left": (-0.08, 0),
    "further_right": (0.08, 0),
    "more_headroom": (0, -0.06),
    "less_headroom": (0, 0.06),
}
MAX_STEM_BYTES = 40  # of a camera's name in a version, to leave room for the aspect


def shot_request(shot: Shot, fps: float) -> PlannedShot:
    """What the user has asked of a shot so far, with its subjects if they named none."""
    seconds = (shot.end + 1 - shot.start) / fps
    request = shot_from_toml(shot.written, seconds) if shot.written else PlannedShot()
    first, *rest = request.fragments
    if not first.cast and first.anchor is None and not shot.passages:
        subjects = shot.subjects[:1] if shot.over else shot.subjects
        first = replace(first, subjects=subjects, action=shot.action or None)
    # The camera may have been renamed to something longer than a plan allows.
    named = request.name and len(shot.camera.encode()) <= MAX_CAMERA_NAME_BYTES
    return PlannedShot((first, *rest), name=shot.camera if named else "", note=request.note)


def changed_request(
    shot: Shot, changes: Mapping[str, Any], fps: float
) -> tuple[PlannedShot, Fragment]:
    """The shot's request with the changes applied, and the old framing to stay close to."""
    request = shot_request(shot, fps)
    first, *rest = request.fragments
    values = _parse_changes(changes, shot.screen or first.screen)
    if values.get("screen") and not (first.cast or values.get("subjects")):
        raise UserError(f"'{shot.camera}' has no subject to place. Choose its subject first.")
    if values.get("side") and shot.over and not values.keys() & {"over", "subjects"}:
        first = replace(first, over=first.over or shot.over)
    if values.keys() & {"subjects", "size"}:
        first = replace(first, subjects=first.cast, framings=())
    given = {key for key, value in values.items() if value is not None}
    on_actors = given & {"subjects", *OWN_FRAMING_KEYS} or values.get("move") in ("crane", "orbit")
    if first.action and on_actors and not values.get("action"):
        alone = given & {"size", "screen"}
        first = replace(first, action=None, subjects=first.subjects[: 1 if alone else None])
    if values.get("action"):
        first, rest = Fragment(subjects=first.cast, lens_mm=first.lens_mm, roll=first.roll), []
    if "subjects" in values:
        side = None if first.over else first.side
        first = replace(first, over=None, side=side, direction_of=None, angle_on=None)
        request = replace(request, note="")  # it said why someone else was shown
    if "over" in values:
        first = _over_another(first, shot, values["over"])
    if values.get("side") and (first.over or first.direction in SIDES):
        first = replace(first, direction=None if first.over else "profile")
    elif values.get("direction") not in (None, *EITHER_SIDE) and "side" not in values:
        first = replace(first, side=None)  # the direction says which
    if "move" in values:
        first, rest = _without_move(first, values["move"]), []
    freed: dict[str, Any] = {key: None for each in values for key in FREED_BY_CHANGE.get(each, ())}
    if rest or first.movements:
        freed["move"] = None
    if "side" in values and first.over:
        freed["direction"] = None
    if values.get("over") and shot.size not in SHOULDER_SIZES:
        freed["size"] = None
    first = replace(first, **values)
    like = replace(describe_shot(shot).fragments[0], **freed, action=first.action)
    return replace(request, fragments=(first, *rest)), like


def _over_another(first: Fragment, shot: Shot, over: str | None) -> Fragment:
    """Without what went with the old shoulder. Over the subject's own, it is the reverse shot."""
    others = [name for name in (*first.cast, shot.over) if name and name != over]
    if over and others:
        size = first.framings[0].size if first.framings else first.size
        first = replace(first, subjects=others[:1], framings=(), size=size, direction=None)
    if over and others and others[0] != shot.subjects[0]:
        first = replace(first, screen=None, angle_on=None)
    return replace(first, side=None, direction_of=None)


def _without_move(first: Fragment, move: str | None) -> Fragment:
    """It keeps the ease and the amount only where they mean the same for the new move."""
    first = replace(first, movements=(), duration=None)
    if move not in DIRECTED_MOVES:
        return replace(first, amount=None, ease=None)
    same = isinstance(first.amount, str) or first.move_kind == DIRECTED_MOVES[move][0]
    return replace(first, amount=first.amount if same else None)


def _nudged(place: tuple[float, float] | None, words: str) -> tuple[float, ...]:
    """The place after some of `SCREEN_NUDGES`, with commas between them."""
    try:
        steps = [SCREEN_NUDGES[read_choice(w, (*SCREEN_NUDGES,))] for w in read_list(words)]
    except ValueError as fault:
        raise ValueError(f"{fault} Or give a place, as in 0.33,0.6.") from None
    if not place:
        raise ValueError(
            "cannot be stepped, as this shot has no place on record. Give it one first."
        )
    moved = zip(place, *steps, strict=True)
    return tuple(round(min(max(sum(each), 0), 1), 3) for each in moved)


def _parse_changes(changes: Mapping[str, Any], place: tuple[float, float] | None) -> dict[str, Any]:
    values, faults = {}, []
    known = {key: form for key, form in FRAGMENT_FIELDS.items() if key != "duration"}
    for key, value in changes.items():
        if key not in known:
            faults.append(f"A shot has no '{key}'. {suggestion(key, known)}")
            continue
        try:
            if key == "screen" and isinstance(value, str):
                value = _nudged(place, value)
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
    """A plan with the film's cuts and subjects, the size of shots of one actor, and the rolls and
    moves that were asked for.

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
    noted = {(s.start, s.end): shot_request(s, fps).fragments[0] for s in film.shots if s.written}
    for shot in film_to_plan(replace(film, shots=filmed, replays=replays), fps).shots:
        (was,), name = shot.fragments, names.get((*(shot.frames or (0, 0)), shot.replay))
        alone = len(was.subjects) == 1
        fragment = Fragment(subjects=was.subjects, size=was.size if alone else None, over=was.over)
        fragment = replace(fragment, action=was.action)
        if not shot.replay and (old := noted.get(shot.frames or (0, 0))):
            fragment = replace(fragment, roll=old.roll)
            if old.move in DIRECTED_MOVES:
                fragment = replace(fragment, move=old.move, amount=old.amount, ease=old.ease)
        short = f"{name.encode()[:MAX_STEM_BYTES].decode(errors='ignore')}_{tag}" if name else ""
        taken = any(each.name == short for each in shots)
        shots.append(replace(shot, fragments=(fragment,), name="" if taken else short))
    return Plan(tuple(shots))
