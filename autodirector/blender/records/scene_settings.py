"""Gives the sequencer scene the story's output settings, except those that the artist changed."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..snapshot import ReadOnlyValue, Snapshot, as_text, assign, snapshot

SIZE_AND_RATE = (
    *("resolution_x", "resolution_y", "resolution_percentage", "pixel_aspect_x", "pixel_aspect_y"),
    *("fps", "fps_base"),
)
OUTPUT = ("filepath", "use_file_extension", "use_overwrite", "use_placeholder")
PICTURE = ("dither_intensity", "film_transparent")
COLOUR = ("display_settings", "view_settings")
GROUPS = (*COLOUR, "sequencer_colorspace_settings", "render.image_settings")
CURVES = "curve_mapping"  # it has no fixed number of points, so it is compared and copied whole


def follow_settings(screen: Any, scene: Any, written: Mapping[str, str] | None) -> dict[str, str]:
    """`written` is what this returned last time, or None for a new scene.

    It is empty for a scene that 0.1.0 made. There, any difference but in size and rate is kept.
    """
    wanted, now = _settings(scene), _settings(screen)
    wanted["render.filepath"] = beside(scene.render.filepath, "edit")
    text, wanted_text = as_text(now), as_text(wanted)
    if written is None:
        written = text
    elif not written:
        written = wanted_text | {f"render.{n}": text[f"render.{n}"] for n in SIZE_AND_RATE}
        if re.search(r"(^|[/\\])edit_[^/\\]*$", screen.render.filepath):  # as 0.1.0 named it
            written = written | {"render.filepath": text["render.filepath"]}
    own = {p for p in text if text[p] not in (written.get(p), wanted_text.get(p))}
    if any(text.get(path) != wanted_text[path] for path in wanted.keys() - own):
        _write(screen, scene, wanted | {path: now[path] for path in own}, own)
        text = as_text(_settings(screen))
    return {**written, **{path: each for path, each in text.items() if path not in own}}


def beside(path: str, tag: str) -> str:
    """An output path in the same folder whose file names start with the tag, so none collide."""
    return re.sub(r"[^/\\]*$", lambda name: f"{tag}_{name[0]}", path, count=1)


def own_settings(screen: Any, written: Mapping[str, str]) -> set[str]:
    """The paths of those that the artist has changed."""
    return {p for p, text in as_text(_settings(screen)).items() if written.get(p, text) != text}


def copy_settings(target: Any, source: Any) -> None:
    """Between two structs of one type, such as two scenes' view settings."""
    _write(target, source, _values(source), set())


def _settings(scene: Any) -> Snapshot:
    names = (*SIZE_AND_RATE, *OUTPUT, *PICTURE)
    found = {f"render.{name}": getattr(scene.render, name) for name in names}
    for group in (*GROUPS, *["render.ffmpeg"] * scene.render.is_movie_format):
        values = _values(scene.path_resolve(group))
        found |= {f"{group}.{path}": value for path, value in values.items()}
    return found


def _values(struct: Any) -> Snapshot:
    # Settings that are not in use hold invalid choices, and Blender complains if they are read.
    unused: tuple[str, ...]
    if getattr(struct, "color_management", "") != "OVERRIDE":
        unused = (*COLOUR, "linear_colorspace_settings")
    else:
        unused = COLOUR if struct.has_linear_colorspace else ("linear_colorspace_settings",)
    values = snapshot(struct, unused)
    plain = {
        p: v
        for p, v in values.items()
        if CURVES not in p.split(".") and type(v) is not ReadOnlyValue
    }
    for path in (path for path, value in values.items() if value and path.split(".")[-1] == CURVES):
        plain[path] = ReadOnlyValue(
            repr([v for p, v in values.items() if p.startswith(f"{path}.")])
        )
    return plain


def _write(target: Any, source: Any, values: Snapshot, own: set[str]) -> None:
    assign(target, values)  # what fails is a choice that this format does not have
    for path in (path for path in values.keys() - own if path.split(".")[-1] == CURVES):
        if curves := target.path_resolve(path):
            _copy_curves(curves, source.path_resolve(path))


def _copy_curves(target: Any, source: Any) -> None:
    for ours, theirs in zip(target.curves, source.curves, strict=True):
        while len(ours.points) > 2:
            ours.points.remove(ours.points[1])
        for point in theirs.points[1:-1]:
            ours.points.new(*point.location)
    assign(target, snapshot(source))
    target.update()
