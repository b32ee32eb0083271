"""A shot plan as tables and as TOML, and an edit as a shot plan."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from ..model.plan import Fragment, Plan, PlannedShot
from ..model.shots import Film, Shot
from .places import Document
from .plan_forms import SHOT_KEYS, VERSION
from .plans import load_plan

HEADER = {"kind": "plan", "version": VERSION}
PREAMBLE = """\
# A shot plan. Change what you like, and realise it with: autodirector direct IN --plan FILE
# Delete a line or a whole shot, and the director decides. Angles are in degrees: `direction` is
# round from the subject's face to its left, and `angle` is how far the camera looks down.
"""


def as_tables(plan: Plan) -> dict[str, Any]:
    return HEADER | {"shot": [_shot_table(shot) for shot in plan.shots]}


def _shot_table(shot: PlannedShot) -> dict[str, Any]:
    blank = PlannedShot()
    table = {
        key: getattr(shot, key) for key in SHOT_KEYS if getattr(shot, key) != getattr(blank, key)
    }
    fragments = [_fragment_table(fragment) for fragment in shot.fragments]
    return table | (fragments[0] if len(fragments) == 1 else {"fragment": fragments})


def _fragment_table(fragment: Fragment) -> dict[str, Any]:
    values = {each.name: getattr(fragment, each.name) for each in fields(fragment) if each.compare}
    values["framings"] = [dict(vars(each)) for each in fragment.framings]
    table = {k: v for k, v in values.items() if v not in (None, (), []) and k != "movements"}
    if fragment.movement("focus") and "focus" in table:
        table["focus"] = {"on": table["focus"]}
    for movement in fragment.movements:
        table.setdefault(movement.axis, {})[movement.directive] = movement.target
    return table


def write_json(plan: Plan) -> str:
    return json.dumps(as_tables(plan), indent=1, ensure_ascii=False) + "\n"


def write_toml(plan: Plan) -> str:
    return "\n".join((PREAMBLE + _lines(HEADER), *map(shot_as_toml, plan.shots)))


def shot_as_toml(shot: PlannedShot) -> str:
    table = _shot_table(shot)
    fragments = [f"\n[[shot.fragment]]\n{_lines(each)}" for each in table.pop("fragment", ())]
    return f"[[shot]]\n{_lines(table)}{''.join(fragments)}"


def _lines(table: Mapping[str, Any]) -> str:
    return "".join(
        _lines({f"{key}.{inner}": each for inner, each in value.items()})
        if isinstance(value, Mapping)
        else f"{key} = {_value(value)}\n"
        for key, value in table.items()
    )


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {_value(each)}" for key, each in value.items()) + " }"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_value, value)) + "]"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    # JSON's escapes are TOML's too, but JSON lets the delete character through.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def plan_of(film: Film) -> Plan:
    """In screen order. The artist's own cameras are left out, as the director keeps them anyway."""
    everything = (*film.shots, *film.replays)
    whole = [s for s in film.screen if everything[s.shot].start == s.story_start]
    speeds = {screening.shot: screening.speed for screening in film.screen}
    order = list(dict.fromkeys(screening.shot for screening in whole))
    if film.settings.get("highlights_s") or not order:  # which are cut anew from the whole edit
        order = list(range(len(everything)))
    shots = []
    for number in order:
        shot, is_replay = everything[number], number >= len(film.shots)
        if not shot.kept and (
            shot.written or not (is_replay and film.settings.get("highlights_s"))
        ):
            planned = as_written(shot.written) if shot.written else as_filmed(shot)
            frames, speed = (shot.start, shot.end), speeds.get(number, planned.speed)
            timing: dict[str, Any] = {"start": None, "end": None, "frames": frames, "speed": speed}
            shots.append(replace(planned, **timing, replay=is_replay))
    return Plan(tuple(shots))


def as_written(text: str) -> PlannedShot:
    (planned,) = load_plan(Document(HEADER | tomllib.loads(text), "Shot"), []).shots
    *most, last = planned.fragments
    return replace(planned, fragments=(*most, replace(last, duration=None)))


def as_filmed(shot: Shot) -> PlannedShot:
    if not shot.subjects:
        return PlannedShot(note=shot.reason)
    fragment = Fragment(
        subjects=shot.subjects[:1] if shot.over else shot.subjects,
        size=shot.size,
        over=shot.over or None,
        direction=float(round(shot.direction_deg)),
        angle=float(max(min(round(shot.angle_deg), 85), -85)),
        lens_mm=shot.lens_mm,
        move=shot.move,
    )
    return PlannedShot((fragment,), note=shot.reason)
