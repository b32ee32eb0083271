"""Opens and saves scenes, for the commands. Opening replaces the file that Blender has open."""

from __future__ import annotations

from pathlib import Path

import bpy

from ...core import atomic_write
from ...core.errors import UserError
from ...formats.blend_file import saved_version
from ..assets.importers import IMPORTERS, import_scene
from ..silence_output import operator_error_cause, operator_errors, silence_output
from ..write.sequencer.scene import refresh_sequences
from .dependencies import point_cache_copies, scene_files
from .relocation import relocated


def open_scene(path: Path, run_scripts: bool = False) -> bpy.types.Scene:
    """Open a .blend, or import another format into an empty scene."""
    ending = path.suffix.lower()
    try:
        _check_readable(path)
        if ending == ".blend":
            _open_blend(path, run_scripts)
        elif ending in IMPORTERS:
            import_scene(path)
        else:
            raise UserError(
                f"Cannot tell the format of '{path}' from its ending. "
                f"Give a file that ends in {', '.join(['.blend', *IMPORTERS])}."
            )
    except OSError as error:
        raise UserError(
            f"Cannot read '{path}': {error.strerror or error}. Check the path and its permissions."
        ) from error
    assert bpy.context.scene is not None
    return bpy.context.scene


def save_scene(path: Path) -> tuple[str, ...]:
    """Save a copy of the open file, with its strips, paths and bakes valid. Returns warnings."""
    warnings = refresh_sequences()
    source = Path(bpy.data.filepath) if bpy.data.filepath else None
    # A new name also keeps Blender from leaving a .blend1 of the file that is replaced.
    with atomic_write.atomic_outputs(source, path) as drafts:
        draft, needed = drafts[path], scene_files()
        blend = atomic_write.output_of(draft)
        # If it is a link to a file, it may be opened by either name.
        bakes = point_cache_copies(blend.parent.resolve() / blend.name)
        bakes |= point_cache_copies(blend.resolve())
        atomic_write.protect_inputs(needed)
        atomic_write.refuse_overwriting(bakes, needed)
        errors = operator_errors(f"Cannot save '{path}'", "Check that the disk has room.")
        with errors, relocated(blend) as folder, silence_output(errors=True):
            bpy.ops.wm.save_as_mainfile(
                filepath=str(folder / draft.name), copy=True, relative_remap=True, compress=True
            )
        try:
            saved_version(draft)
        except UserError:
            raise atomic_write.truncation_error(path) from None
        atomic_write.copy_bakes(draft, bakes)
    return warnings


def _check_readable(path: Path) -> None:
    if not path.exists():
        raise UserError(f"There is no file '{path}'. Check the path.")
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "not an ordinary file"
        raise UserError(f"'{path}' is {kind}. Give the path of a scene file.")
    with path.open("rb") as file:
        if not file.read(1):
            raise UserError(f"'{path}' is empty. Copy or save it again.")


def _open_blend(path: Path, run_scripts: bool) -> None:
    version = saved_version(path)
    running = bpy.app.version[:2]
    # No Blender reads files from beyond the next major version.
    if version and version[0] > running[0] + 1:
        raise _too_new(path, version)
    before, filepath = bpy.data.as_pointer(), str(path.absolute())
    try:
        with silence_output(errors=True):
            bpy.ops.wm.open_mainfile(filepath=filepath, load_ui=True, use_scripts=run_scripts)
    except RuntimeError as error:
        if bpy.data.as_pointer() != before and bpy.data.filepath:
            return  # it opened, with errors about its contents
        if version and version > running and "newer" in str(error):
            raise _too_new(path, version) from error
        cause = operator_error_cause(error).rpartition(filepath)[2].lstrip("\"':, ")
        raise UserError(
            f"Blender {bpy.app.version_string} cannot open '{path}': {cause}. It is cut off, "
            "damaged or from a newer version: copy or save it again, or use a newer Blender."
        ) from error


def _too_new(path: Path, version: tuple[int, int]) -> UserError:
    number = f"{version[0]}.{version[1]}"
    return UserError(
        f"'{path}' was saved by Blender {number}, which is too new for this Blender, "
        f"{bpy.app.version_string}. Run AutoDirector with Blender {number} or later."
    )
