"""Open and save scenes, for the commands. These replace whatever file Blender has open."""

from __future__ import annotations

import os
from pathlib import Path

import bpy

from ..formats.blend_file import saved_version
from ..formats.outputs import (
    all_or_nothing,
    copy_bakes,
    cut_short,
    output_of,
    protect,
    refuse_needed,
)
from ..model.errors import UserError
from .bakes import point_cache_copies
from .chatter import complaint, quiet
from .dependencies import scene_files
from .importing import IMPORTERS, import_scene
from .relocation import relocated
from .sequence_refresh import refresh_sequences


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


def missing_libraries() -> list[str]:
    """The paths of linked files that are gone, or that no longer hold what was linked."""
    broken = {library for library in bpy.data.libraries if library.is_missing}
    if bpy.data.libraries:
        broken |= {block.library for block in bpy.data.user_map() if block.is_missing}
    return sorted(os.path.normpath(bpy.path.abspath(lib.filepath)) for lib in broken if lib)


def save_scene(path: Path) -> tuple[str, ...]:
    """Save a copy of the open file, with its strips, paths and bakes true. Returns warnings."""
    warnings = refresh_sequences()
    source = Path(bpy.data.filepath) if bpy.data.filepath else None
    # A new name also keeps Blender from leaving a .blend1 of the file that is replaced.
    with all_or_nothing(source, path) as drafts:
        draft, needed = drafts[path], scene_files()
        blend = output_of(draft)
        # If it is a link to a file, it may be opened by either name.
        bakes = point_cache_copies(blend.parent.resolve() / blend.name)
        bakes |= point_cache_copies(blend.resolve())
        protect(needed)
        refuse_needed(bakes, needed)
        try:
            with relocated(blend) as folder, quiet(errors=True):
                bpy.ops.wm.save_as_mainfile(
                    filepath=str(folder / draft.name), copy=True, relative_remap=True, compress=True
                )
        except RuntimeError as error:
            raise UserError(
                f"Cannot save '{path}': {complaint(error)}. Check that the disk has room."
            ) from error
        try:
            saved_version(draft)
        except UserError:
            raise cut_short(path) from None
        copy_bakes(draft, bakes)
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
    before = bpy.data.as_pointer()
    try:
        with quiet(errors=True):
            bpy.ops.wm.open_mainfile(
                filepath=str(path.absolute()), load_ui=True, use_scripts=run_scripts
            )
    except RuntimeError as error:
        if bpy.data.as_pointer() != before and bpy.data.filepath:
            return  # it opened, with errors about its contents
        if version and version > running and "newer" in str(error):
            raise _too_new(path, version) from error
        cause = complaint(error).rpartition(str(path.absolute()))[2].lstrip("\"':, ")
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


def cache_folder() -> Path:
    """For results that are slow to work out and safe to lose."""
    package = __package__.rpartition(".")[0]
    if package.startswith("bl_ext."):
        return Path(bpy.utils.extension_path_user(package, path="cache"))
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.cache"
    return Path(base).expanduser() / "autodirector"
