"""A film as JSON: the report that the command line writes, and the plan kept on the scene."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import fields
from functools import lru_cache
from typing import Any, TypeVar

from ..model.errors import UserError
from ..model.shots import Film, Happening, Screening, Shot
from ..model.tracks import Crowd
from .documents import check_header

T = TypeVar("T")
REPORT_VERSION = 1
PLAN_VERSION = 1


def _record(value: Shot | Happening) -> dict[str, Any]:
    record = {each.name: getattr(value, each.name) for each in fields(value) if each.compare}
    if isinstance(value, Happening):  # most have no meaning, and are no prediction
        record = {key: each for key, each in record.items() if each not in (None, "", ())}
    return record


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _each(kind: type[T], records: list[dict[str, Any]]) -> tuple[T, ...]:
    return tuple(kind(**{key: _frozen(value) for key, value in each.items()}) for each in records)


def _document(film: Film, kind: str, version: int) -> dict[str, Any]:
    return {
        "kind": kind,
        "version": version,
        "actors": film.actors,
        "events": [_record(event) for event in film.events],
        "shots": [_record(shot) for shot in film.shots],
        "coverage": [_record(shot) for shot in film.coverage],
        "replays": [_record(shot) for shot in film.replays],
        "screen": [
            {"start": frames[0], "end": frames[-1], "camera": shot.camera, **vars(screening)}
            for frames, shot, screening in film.screened()
        ],
        "warnings": film.warnings,
        "preset": film.preset,
        "settings": film.settings,
    }


def write_report(film: Film) -> str:
    document = _document(film, "report", REPORT_VERSION)
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def write_crowd_report(crowd: Crowd) -> str:
    groups = [
        {
            "name": tracks.group,
            "count": crowd.asked.get(tracks.group, len(tracks)),
            "placed": len(tracks),
            "level": crowd.levels.get(tracks.group, "kept"),
        }
        for tracks in crowd.groups
    ]
    document = {
        "kind": "report",
        "version": REPORT_VERSION,
        "groups": groups,
        "warnings": crowd.warnings,
    }
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def write_plan(film: Film, fingerprints: Mapping[str, str]) -> str:
    """`fingerprints` holds what each camera was like when it was written, by its id."""
    more = {"fingerprints": fingerprints, "preset_record": film.preset_record}
    return json.dumps(_document(film, "film", PLAN_VERSION) | more)


@lru_cache(maxsize=4)  # the sidebar asks on every redraw
def read_plan(text: str, source: str) -> tuple[Film, Mapping[str, str]]:
    try:
        document = json.loads(text)
        check_header(document, "film", PLAN_VERSION, source)
        film = Film(
            tuple(document["actors"]),
            _each(Happening, document["events"]),
            _each(Shot, document["shots"]),
            tuple(document["warnings"]),
            document["preset"],
            document["settings"],
            _each(Shot, document["coverage"]),
            _each(Shot, document["replays"]),
            tuple(
                Screening(*(each[field.name] for field in fields(Screening)))
                for each in document["screen"]
            ),
            preset_record=str(document.get("preset_record", "")),
        )
        return film, dict(document["fingerprints"])
    except (ValueError, TypeError, KeyError, AttributeError) as fault:
        raise UserError(f"{source}: is damaged ({fault!r}). Delete that property.") from None
