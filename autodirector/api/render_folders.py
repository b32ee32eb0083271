"""A render's folder: which of its files we made, and whether its frames are still current.

Many tasks of a farm work in one folder at once, with no locks. So they all write the same record,
and each frame or movie is vouched for by an empty file of its own, named by its digest.
"""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import bpy

from ..batch.dependencies import changed_files, digest, fingerprint, signatures, stamp
from ..blender.files.dependencies import scene_files
from ..blender.read.drivers import has_blocked_texts, python_drivers
from ..blender.render.frames import RenderableEdit, edit_digest
from ..core.atomic_write import refuse_overwriting, write_error
from ..core.errors import UserError
from ..core.file_digests import file_digest, refuse_foreign
from ..formats.documents import check_header, read_document
from ..formats.truncation import is_complete_mp4
from .arguments import PathName
from .batches import output_folder, write_texts

VERSION = 2
RECORD, FRAMES, MOVIE, CHECKSUMS = "render.json", "frames", "film.mp4", "checksums"
MAYBE_OURS = "maybe"  # in place of the name in a checksum: see `_upgrade`
MAX_FILES_NAMED = 3


class RenderFolder:
    """`as_saved` promises that the scene is as it was opened, which spares comparing its data."""

    def __init__(self, reel: RenderableEdit, out: PathName, as_saved: bool = False) -> None:
        self.reel, self.out, self.path = reel, out, Path(os.path.realpath(out))
        self.as_saved = as_saved and bool(bpy.data.filepath)
        self.home = Path(bpy.data.filepath).parent if bpy.data.filepath else self.path
        self.movie = self.path / MOVIE
        self.frames = {n: self.path / FRAMES / name for n, name in reel.file_names().items()}
        self.is_recorded = self.is_old = False  # what `check` finds; old is a record of version 1

    def check(self, frames: Collection[Path], movie: bool, adopting: bool = False) -> None:
        """Refuse stale frames, and any of these files that the scene reads or we did not make.

        With `adopting`, nothing will be rendered, and frames from elsewhere are welcome.
        """
        refuse_overwriting([*(() if adopting else frames), *[self.movie] * movie], scene_files())
        # Listed before the record is read, since another task writes its record and then frames.
        has_frames = any((self.path / FRAMES).glob("[!.]*"))
        record = self._read_record()
        if has_frames and record and (change := self._change_since(record, adopting)):
            raise UserError(
                f"'{self.out}' holds frames of another scene, or of this one before it changed: "
                f"{change}. Choose another folder, or delete the frames there."
            )
        self.is_recorded = has_frames and bool(record)
        self.is_old = bool(record) and has_frames and "files" not in record
        if not (adopting or self.is_old):
            self._refuse_foreign_frames(frames)
        if movie and not (self.is_old and self._may_be_an_old_movie()):
            made = file_digest(self.movie)
            if not any(self._checksum(name, made).exists() for name in (MOVIE, MAYBE_OURS)):
                refuse_foreign([self.movie], {})

    def claim(self) -> None:
        """After `check`: record what the frames to come are rendered from."""
        output_folder(self.out)
        output_folder(self.path / FRAMES)
        if self.is_old:
            self._upgrade()
        if self.is_old or not self.is_recorded:
            record = {
                "kind": "render",
                "version": VERSION,
                "key": self._key(),
                "files": signatures(scene_files(), self.home),
                "blocked_texts": has_blocked_texts(),
                "as_saved": self.as_saved,
                "blender": bpy.app.version[:2],
                "data": self._data_digest,
            }
            write_texts(self.path, {RECORD: json.dumps(record, indent=1) + "\n"})
        self.is_old, self.is_recorded = False, True

    def vouch(self, name: str, content: Path) -> None:
        """Note that we made a file, before it appears under its name."""
        checksum = self._checksum(name, file_digest(content))
        try:
            checksum.parent.mkdir(exist_ok=True)
            checksum.open("ab").close()
        except OSError as error:
            raise write_error(checksum, error) from None

    def keep_doubtful_movie(self) -> tuple[str, ...]:
        """Rename a movie that may or may not be ours. Returns warnings."""
        made = file_digest(self.movie)
        if not made or self._checksum(MOVIE, made).exists():
            return ()
        names = (self.movie.with_suffix(f".kept{number}.mp4") for number in count(1))
        kept = next(path for path in names if not os.path.lexists(path))
        try:
            self.movie.rename(kept)
        except OSError as error:
            raise write_error(kept, error) from None
        return (f"The movie that was there may not be AutoDirector's, so it is kept as '{kept}'.",)

    def _checksum(self, name: str, made: str | None) -> Path:
        return self.path / CHECKSUMS / f"{name}.{made}"

    def _refuse_foreign_frames(self, frames: Iterable[Path]) -> None:
        if foreign := [
            path.name
            for path in frames
            if is_there(path) and not self._checksum(path.name, file_digest(path)).exists()
        ]:
            raise UserError(
                f"'{Path(self.out, FRAMES)}' holds frames that AutoDirector did not render, or "
                f"that were changed since: {_some(foreign)}. Move them away or choose another "
                "folder. To make the movie from them, use --assemble."
            )

    def _read_record(self) -> Any:
        if stamp(self.path / RECORD) is None:
            return {}
        document = read_document(self.path / RECORD)
        check_header(document.tables, "render", VERSION, document.source)
        return document.tables

    def _change_since(self, record: Any, adopting: bool) -> str:
        """What makes the recorded frames stale, in words, or nothing."""
        if record.get("key") != self._key():
            return "the .blend, a library, the cut or the picture's size is different"
        if "files" not in record:
            return self._change_since_version_1(adopting)
        if not isinstance(record["files"], dict):
            return f"'{RECORD}' is damaged"
        if changed := changed_files(record["files"], self.home, scene_files()):
            return f"it reads {_some(changed)}, which changed"
        if not adopting and record.get("blocked_texts") != has_blocked_texts():
            return f"they were rendered with scripts {'on' if has_blocked_texts() else 'off'}"
        if self.as_saved and record.get("as_saved"):
            return ""
        if record.get("blender") != list(bpy.app.version[:2]):
            return (
                "another version of Blender rendered them, so unsaved changes cannot be ruled out"
            )
        if record.get("data") != self._data_digest:
            return "it has, or had, changes that were not saved"
        return ""

    def _change_since_version_1(self, adopting: bool) -> str:
        """That record has only the key, so other files are judged by their dates."""
        dates = [found[1] for path in self.frames.values() if (found := stamp(path))]
        if not dates:
            return ""
        libraries = {Path(os.path.normpath(path)) for path in _libraries()}
        first = min(dates)
        others = set(scene_files()) - libraries
        if newer := sorted(path.name for path in others if (stamp(path) or [0, 0])[1] > first):
            return f"it reads {_some(newer)}, which changed after they were rendered"
        if not adopting and python_drivers(self.reel.scene):
            return "its Python drivers may have been off"
        return ""

    def _may_be_an_old_movie(self) -> bool:
        whole = all(map(is_there, self.frames.values()))
        return whole and self.movie.is_file() and is_complete_mp4(self.movie)

    def _upgrade(self) -> None:
        """A record of version 1 stands for all its frames, and says nothing of the movie."""
        if self._may_be_an_old_movie():
            self.vouch(MAYBE_OURS, self.movie)
        for path in filter(is_there, self.frames.values()):
            self.vouch(path.name, path)

    def _key(self) -> str:
        cuts = [(shot.camera.name, shot.start, shot.end, shot.speed) for shot in self.reel.shots]
        scene = self.reel.scene
        size = scene.render.resolution_x, scene.render.resolution_y
        files = [digest(Path(file)) for file in (bpy.data.filepath, *_libraries())]
        return fingerprint([files, scene.name, cuts, (*size, scene.render.resolution_percentage)])

    @cached_property
    def _data_digest(self) -> str:
        return edit_digest(self.reel)


def is_there(path: Path) -> bool:
    """An empty file is a placeholder, as Blender leaves for a frame that it has begun."""
    return bool((stamp(path) or [0])[0])


def _libraries() -> list[str]:
    return [bpy.path.abspath(library.filepath) for library in bpy.data.libraries]


def _some(names: list[str]) -> str:
    more = len(names) - MAX_FILES_NAMED
    return ", ".join(f"'{name}'" for name in names[:MAX_FILES_NAMED]) + f" and {more} more" * (
        more > 0
    )
