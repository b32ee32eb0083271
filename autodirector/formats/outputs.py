"""Outputs appear whole and together, or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..model.errors import UserError


@contextmanager
def all_or_nothing(source: Path | None, *outputs: Path | None) -> Iterator[dict[Path, Path]]:
    """Give a draft path for each output, and move the drafts into place if the block succeeds.

    `source` is the input, which no output may replace. Outputs that are None are left out. A draft
    has the folder and the ending of its output, so relative paths inside it stay true.
    """
    wanted = [path for path in outputs if path is not None]
    _refuse_clashes(source, wanted)
    with ExitStack() as tidy:
        drafts = {path: _draft(path, tidy) for path in wanted}
        yield drafts
        for path, draft in drafts.items():
            if not draft.is_file():
                raise UserError(f"Nothing was written for '{path}'. Check that the disk has room.")
        for path, draft in drafts.items():
            place = _real(path)
            try:
                with suppress(FileNotFoundError):
                    shutil.copymode(place, draft)
                draft.replace(place)
            except OSError as error:
                raise _unwritable(path, error) from error


def _real(path: Path) -> Path:
    # Path.resolve raises on a loop of links in some versions of Python.
    return Path(os.path.realpath(path))


def _same(first: Path, second: Path) -> bool:
    with suppress(OSError):
        return first.samefile(second)
    return _real(first) == _real(second)


def _refuse_clashes(source: Path | None, outputs: Sequence[Path]) -> None:
    for index, path in enumerate(outputs):
        if source is not None and _same(path, source):
            raise UserError(
                f"The output '{path}' is the input file, which is never written to. "
                "Give the output another name."
            )
        if any(_same(path, other) for other in outputs[:index]):
            raise UserError(f"Two outputs would be written to '{path}'. Give each its own name.")
        if any(_real(path) in _real(other).parents for other in outputs):
            raise UserError(f"The output '{path}' is also the folder of another. Rename one.")


def _draft(path: Path, tidy: ExitStack) -> Path:
    """Make the folder and prove that it takes a file, before any long work is done."""
    place = _real(path)
    # Some of Blender's writers read '#' in a name as a frame number, so the name is not reused.
    draft = place.parent / f".autodirector-{secrets.token_hex(6)}{path.suffix}"
    try:
        if path.is_dir():
            raise UserError(f"The output '{path}' is a folder. Give the name of a file in it.")
        if path.exists() and not path.is_file():
            raise UserError(f"The output '{path}' is not an ordinary file. Give a file's name.")
        if path.exists() and not os.access(path, os.W_OK):
            raise UserError(f"The output '{path}' is read-only. Give the output another name.")
        for folder in reversed(place.parents):
            if not folder.exists():
                folder.mkdir(exist_ok=True)
                tidy.callback(_remove_if_empty, folder)
        with suppress(FileNotFoundError):
            place.stat()  # fails on a name that the file system cannot hold
        draft.touch(exist_ok=False)
        draft.unlink()
    except OSError as error:
        raise _unwritable(path, error) from error
    tidy.callback(draft.unlink, missing_ok=True)
    return draft


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _unwritable(path: Path, error: OSError) -> UserError:
    return UserError(
        f"Cannot write '{path}': {error.strerror or error}. Choose a folder that you can write to."
    )
