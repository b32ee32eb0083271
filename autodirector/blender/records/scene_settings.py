"""Makes one scene follow another's settings, except those that the artist changed in it.

Sequencer scenes follow the output settings, and versions for other screens follow nearly all.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

from ..rna import ReadOnlyValue, as_text
from ..snapshot import Snapshot, assign, changed_paths, snapshot

SIZE_AND_RATE = (
    *("resolution_x", "resolution_y", "resolution_percentage", "pixel_aspect_x", "pixel_aspect_y"),
    *("fps", "fps_base"),
)
OUTPUT_FILES = ("filepath", "use_file_extension", "use_overwrite", "use_placeholder")
PICTURE = ("dither_intensity", "film_transparent")
COLOUR = ("display_settings", "view_settings")
GROUPS = (*COLOUR, "sequencer_colorspace_settings", "render.image_settings")
# A curve mapping has no fixed number of points, so it is copied whole.
CURVE_MAPPING = re.compile(r"(.*\.)?curve_mapping(?=\.|$)")


def follow_settings(
    target: Any, source: Any, read: Callable[[Any], Snapshot], wanted: Snapshot, stale: set[str]
) -> Snapshot:
    """Give the target's `stale` paths their `wanted` values, and keep the rest as they are.

    `read` takes a snapshot of a scene's settings. Returns the target's snapshot afterwards. It
    differs from `wanted` where a value was refused, such as a choice that the file format lacks.
    """
    before = read(target)
    _write(target, source, {p: v for p, v in wanted.items() if p in stale}, stale - wanted.keys())
    after = read(target)
    # One setting may reset another, as a file format does the colour depth.
    reset = {p for p in changed_paths(as_text(before), as_text(after)) - stale if p in before}
    if not reset:
        return after
    assign(target, {path: value for path, value in before.items() if path in reset})
    return read(target)


def follow_output_settings(
    sequencer: Any, scene: Any, written: Mapping[str, str] | None
) -> dict[str, str]:
    """Give a sequencer scene the scene's output settings. The artist's changes to it stay.

    `written` is what the last call returned: the values that it wrote. It is None for a new scene.
    It is empty for one that 0.1.0 made, and then any difference other than resolution and frame
    rate counts as the artist's change.
    """
    wanted, now = _output_settings(scene), as_text(_output_settings(sequencer))
    wanted["render.filepath"] = tag_file_name(scene.render.filepath, "edit")
    wanted_text = as_text(wanted)
    if written is None:
        written = now
    elif not written:
        written = wanted_text | {f"render.{n}": now[f"render.{n}"] for n in SIZE_AND_RATE}
        if re.search(r"(^|[/\\])edit_[^/\\]*$", sequencer.render.filepath):  # as 0.1.0 named it
            written = written | {"render.filepath": now["render.filepath"]}
    own = {path for path in now if now[path] not in (written.get(path), wanted_text.get(path))}
    if stale := {path for path in wanted.keys() - own if now.get(path) != wanted_text[path]}:
        now = as_text(follow_settings(sequencer, scene, _output_settings, wanted, stale))
    return {**written, **{path: text for path, text in now.items() if path not in own}}


def edited_output_settings(sequencer: Any, written: Mapping[str, str]) -> set[str]:
    """The paths that the artist has changed since `follow_output_settings`."""
    now = as_text(_output_settings(sequencer))
    return {path for path, text in now.items() if written.get(path, text) != text}


def tag_file_name(path: str, tag: str) -> str:
    """An output path in the same folder whose file names start with the tag, so none collide."""
    return re.sub(r"[^/\\]*$", lambda name: f"{tag}_{name[0]}", path, count=1)


def copy_settings(target: Any, source: Any) -> None:
    """Copy all values between two structs of one type, such as two scenes' view settings."""
    _write(target, source, _values(source))


def _output_settings(scene: Any) -> Snapshot:
    names = (*SIZE_AND_RATE, *OUTPUT_FILES, *PICTURE)
    found = {f"render.{name}": getattr(scene.render, name) for name in names}
    for group in (*GROUPS, *["render.ffmpeg"] * scene.render.is_movie_format):
        values = _values(scene.path_resolve(group))
        found |= {f"{group}.{path}": value for path, value in values.items()}
    return found


def _values(struct: Any) -> Snapshot:
    # Settings that are not in use hold invalid choices, and Blender complains if they are read.
    unused: tuple[str, ...] = (*COLOUR, "linear_colorspace_settings")
    if getattr(struct, "color_management", "") == "OVERRIDE":
        unused = COLOUR if struct.has_linear_colorspace else ("linear_colorspace_settings",)
    values, found = snapshot(struct, unused), {}
    for path, value in values.items():
        if not CURVE_MAPPING.match(path) and type(value) is not ReadOnlyValue:
            found[path] = value
        elif CURVE_MAPPING.fullmatch(path) and value:
            inside = {p: v for p, v in values.items() if p.startswith(f"{path}.")}
            found[path] = ReadOnlyValue(" ".join(as_text(inside).values()))
    return found


def _write(target: Any, source: Any, values: Snapshot, remove: Collection[str] = ()) -> None:
    curves = {path: found[0] for path in (*values, *remove) if (found := CURVE_MAPPING.match(path))}
    plain = {path: value for path, value in values.items() if path not in curves}
    assign(target, plain, [path for path in remove if path not in curves])
    for path in set(curves.values()):
        with suppress(ValueError):  # it belongs to something that only one of them has
            if (ours := target.path_resolve(path)) and (theirs := source.path_resolve(path)):
                _copy_curve_mapping(ours, theirs)


def _copy_curve_mapping(target: Any, source: Any) -> None:
    for ours, theirs in zip(target.curves, source.curves, strict=True):
        while len(ours.points) > 2:
            ours.points.remove(ours.points[1])
        for point in theirs.points[1:-1]:
            ours.points.new(*point.location)
    assign(target, snapshot(source))
    target.update()
