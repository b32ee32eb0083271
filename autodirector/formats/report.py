"""A film as JSON: the report that the command line writes, and the record kept on the scene."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import fields, replace
from functools import lru_cache
from typing import Any

from ..model.shots import SIZES, Film, Happening, Screening, Shot
from ..model.tracks import Crowd
from .documents import check_header
from .records import catch_damage, from_json, require_valid

REPORT_VERSION = 1
FILM_RECORD_VERSION = 1


def _as_row(value: Shot | Happening) -> dict[str, Any]:
    record = {each.name: getattr(value, each.name) for each in fields(value) if each.compare}
    if passages := record.pop("passages", ()):
        record["passages"] = [vars(each) for each in passages]
    if isinstance(value, Happening):  # most have no meaning, and are no prediction
        for each in fields(value):
            if each.default in (None, "", ()) and getattr(value, each.name) == each.default:
                record.pop(each.name, None)
    return record


def _film_tables(film: Film) -> dict[str, Any]:
    return {
        "actors": film.actors,
        "events": [_as_row(event) for event in film.events],
        "shots": [_as_row(shot) for shot in film.shots],
        "coverage": [_as_row(shot) for shot in film.coverage],
        "replays": [_as_row(shot) for shot in film.replays],
        "screen": [
            {"start": frames[0], "end": frames[-1], "camera": shot.camera, **vars(screening)}
            for frames, shot, screening in film.screened()
        ],
        "warnings": film.warnings,
        "preset": film.preset,
        "settings": film.settings,
    }


def _report(tables: Mapping[str, Any]) -> str:
    document = {"kind": "report", "version": REPORT_VERSION, **tables}
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def write_report(film: Film) -> str:
    return _report(_film_tables(film))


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
    return _report({"groups": groups, "warnings": crowd.warnings})


def write_film_record(film: Film, fingerprints: Mapping[str, str]) -> str:
    """The film's record. `fingerprints` has each camera's fingerprint as written, by its id."""
    shots = [_as_row(shot) | {"eye_track": shot.eye_track} for shot in film.shots]
    more = {"shots": shots, "fingerprints": fingerprints, "preset_record": film.preset_record}
    return json.dumps({"kind": "film", "version": FILM_RECORD_VERSION} | _film_tables(film) | more)


@lru_cache(maxsize=4)  # the sidebar asks on every redraw
def parse_film_record(text: str, source: str) -> tuple[Film, Mapping[str, str]]:
    """The film and its cameras' fingerprints. Raises `UserError` if the record is damaged."""
    with catch_damage(source):
        document = json.loads(text)
        check_header(document, "film", FILM_RECORD_VERSION, source)
        parts = {each.name: document[each.name] for each in fields(Film) if each.compare}
        parts["screen"] = [
            {each.name: row[each.name] for each in fields(Screening)} for row in parts["screen"]
        ]
        film = replace(from_json(Film, parts), preset_record=str(document.get("preset_record", "")))
        shots = (*film.shots, *film.replays)
        for shot in (*shots, *film.coverage):
            require_valid(shot.start <= shot.end and shot.size in SIZES)
        for each in film.screen:
            require_valid(0 <= each.shot < len(shots) and each.speed > 0 and each.length < 2**31)
        return film, from_json(dict[str, str], document["fingerprints"])
