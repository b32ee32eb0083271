"""Moves finished files into place: all of them, or none and the work is kept beside them.

Outputs appear whole and together, or not at all, and never in place of an input.
"""

from __future__ import annotations

import errno
import os
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from .errors import UserError
from .temp_files import defer_signals, temp_path

# On Windows, a virus scanner or a sync client holds a file for a moment, and a player for longer.
RETRY_WAITS_S = (0.05, 0.1, 0.2, 0.4, 0.8)
HELD = (errno.EACCES, errno.EPERM, errno.EBUSY, errno.ETXTBSY)


@dataclass(frozen=True)
class FileMove:
    draft: Path | None  # None removes what is at the place
    place: Path
    backup: Path  # a hidden name, for what is at the place now
    is_bake: bool = False  # found by its folder's name, which follows that of the .blend

    def beside(self, tag: str) -> Path:
        if self.is_bake:
            return Path(f"{self.place.parent}.{tag}") / self.place.name
        return self.place.with_name(f"{self.place.stem}.{tag}{self.place.suffix}")


def publish(moves: Sequence[FileMove]) -> None:
    done: list[FileMove] = []
    for move in moves:
        try:
            if move is not moves[-1] and move.place.exists():
                _duplicate(move.place, move.backup)
            move.place.parent.mkdir(exist_ok=True)
            _replace(move.draft, move.place)
        except OSError as error:
            hint = " Another program may have it open: close that." * (error.errno in HELD)
            cause = f"Cannot replace '{move.place}': {error.strerror or error}.{hint}"
            raise UserError("\n".join((cause, *_back_out(moves, done)))) from error
        done.append(move)


def _back_out(moves: Sequence[FileMove], done: Sequence[FileMove]) -> list[str]:
    """Keep the new files under other names, and put the old ones back. Returns what to tell."""
    placed, tag, lines = set(done), _free_tag(moves, "new"), []
    for move in moves:
        if move.draft:
            kept = move.beside(tag)
            try:
                _duplicate(move.place if move in placed else move.draft, kept)
                lines.append(f"The new work is kept in '{kept.parent if move.is_bake else kept}'.")
            except OSError as error:
                lines.append(f"The new '{move.place}' could not be kept: {error.strerror}.")
    tag = _free_tag(done, "old")
    for move in reversed(done):
        try:
            _replace(move.backup if move.backup.exists() else None, move.place)
        except OSError:
            lines.append(f"'{move.place}' is new, and could not be put back.")
            with suppress(OSError):
                _duplicate(move.backup, move.beside(tag))
                lines.append(f"What it replaced is kept in '{move.beside(tag)}'.")
        if move.is_bake:
            with suppress(OSError):
                move.place.parent.rmdir()  # if it held nothing else
    return list(dict.fromkeys(lines))


def _free_tag(moves: Sequence[FileMove], word: str) -> str:
    tags = (word if number == 1 else f"{word}{number}" for number in count(1))
    return next(tag for tag in tags if not any(os.path.lexists(m.beside(tag)) for m in moves))


def _duplicate(file: Path, name: Path) -> None:
    name.parent.mkdir(exist_ok=True)
    try:
        name.hardlink_to(file)
    except OSError:  # FAT and some network drives have no hard links
        shutil.copy2(file, name)


def _replace(file: Path | None, place: Path) -> None:
    for wait in (*RETRY_WAITS_S, None):
        try:
            if file:
                file.replace(place)
            else:
                place.unlink(missing_ok=True)
            return
        except OSError as error:
            if wait is None or not (isinstance(error, PermissionError) or error.errno in HELD):
                raise
            time.sleep(wait)


DRAFT_ENDING = ".part"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass
class _Output:
    path: Path
    tidy: ExitStack  # closed when the block that drafts it ends
    bakes: list[FileMove] = field(default_factory=list)
    refusal: UserError | None = None  # which stands even if a reader only warns of it


_drafts: dict[Path, _Output] = {}  # those of the blocks that are under way


@contextmanager
def atomic_outputs(source: Path | None, *outputs: Path | None) -> Iterator[dict[Path, Path]]:
    """Give a draft path for each output, and move the drafts into place if the block succeeds.

    `source` is the input, which no output may replace. Outputs that are None are left out. A draft
    is in the folder of its output, so relative paths inside it stay true. It has not its ending,
    so that nothing takes it for a result. An output that is itself a draft stands for itself.
    """
    wanted = [path for path in outputs if path is not None]
    _refuse_clashes(source, wanted)
    with ExitStack() as tidy:
        own = {path: _draft(path, tidy) for path in wanted if path not in _drafts}
        try:
            yield {path: own.get(path, path) for path in wanted}
        except OSError as error:
            raise _blamed(error, own) from None
        except UserError as fault:
            for path, draft in own.items():
                fault.args = (str(fault).replace(str(draft), str(path)),)
            raise
        _publish(own)


def pending_outputs() -> list[Path]:
    """Those of the `all_or_nothing` blocks that are under way."""
    return [output.path for output in _drafts.values()]


def output_of(draft: Path) -> Path:
    return _drafts[draft].path


def protect_inputs(inputs: Iterable[Path]) -> None:
    """Refuse any pending output that is one of these files."""
    try:
        refuse_overwriting(pending_outputs(), inputs)
    except UserError as fault:
        for output in _drafts.values():
            output.refusal = fault
        raise


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse any output that is one of the inputs, by its own name or through a link."""
    if wanted := {_identity(path): path for path in outputs}:
        for file in inputs:
            if path := wanted.get(_identity(file)):
                alias = "" if file.absolute() == path.absolute() else f" as '{file}'"
                raise UserError(
                    f"The output '{path}' would replace an input: the scene or this run reads "
                    f"that file{alias}. Give the output another name."
                )


def copy_bakes(draft: Path, copies: Mapping[Path, Path | None]) -> None:
    """Copy files to these places when the draft is published. None removes what is there."""
    output, stems = _drafts[draft], dict[Path, Path]()
    refuse_overwriting(pending_outputs(), copies)
    for number, (place, original) in enumerate(copies.items()):
        try:
            if place.parent not in stems:
                # In the folder if it is there, since it may be a link to another disk.
                home = place.parent if place.parent.is_dir() else place.parent.parent
                stems[place.parent] = output.tidy.enter_context(temp_path(_real(home)))
            copy = Path(f"{stems[place.parent]}.{number}{DRAFT_ENDING}")
            if original:
                shutil.copyfile(original, copy)
                _flush(copy)
        except OSError as error:
            raise write_error(place, error) from error
        output.bakes.append(FileMove(original and copy, place, _backup(copy), is_bake=True))


def same_file(first: Path, second: Path) -> bool:
    return _identity(first) == _identity(second)


def write_text(path: Path, text: str) -> None:
    """As UTF-8, with the line breaks that it has."""
    write_bytes(path, text.encode(errors="replace"))


def write_bytes(path: Path, content: bytes) -> None:
    """Whole or not at all. The path may be a draft."""
    with atomic_outputs(None, path) as drafts:
        try:
            drafts[path].write_bytes(content)
        except OSError as error:
            raise write_error(path, error) from error


def write_error(path: Path, error: OSError) -> UserError:
    fix = "Make room on that disk" if error.errno in NO_ROOM else "Choose a folder you can write to"
    return UserError(f"Cannot write '{path}': {error.strerror or error}. {fix}.")


def truncation_error(path: Path) -> UserError:
    return UserError(f"Cannot write '{path}': it was cut short. Make room on that disk.")


def _blamed(error: OSError, drafts: dict[Path, Path]) -> Exception:
    """A failure to write is the user's to mend. A write, unlike an open, names no file."""
    named = [p for p, draft in drafts.items() if str(draft) in (error.filename, error.filename2)]
    if named or (drafts and error.errno in (*NO_ROOM, errno.EROFS)):
        return write_error(named[0] if named else Path(error.filename or [*drafts][-1]), error)
    return error


def _publish(drafts: dict[Path, Path]) -> None:
    for path, draft in drafts.items():
        if refusal := _drafts[draft].refusal:
            raise refusal
        if not draft.is_file():
            raise UserError(f"Nothing was written for '{path}'. Check that the disk has room.")
    try:
        for path, draft in drafts.items():
            _flush(draft)
            with suppress(OSError):
                shutil.copymode(_real(path), draft)
    except OSError as error:
        raise write_error(path, error) from error
    moves = [move for draft in drafts.values() for move in _drafts[draft].bakes]
    moves += [FileMove(draft, _real(path), _backup(draft)) for path, draft in drafts.items()]
    with defer_signals():
        publish(moves)


def _flush(draft: Path) -> None:
    """A network drive tells only now that it is full, and a power cut could empty the file."""
    with draft.open("r+b") as file:
        os.fsync(file.fileno())


def _backup(draft: Path) -> Path:
    return draft.with_suffix(f".old{DRAFT_ENDING}")


def _real(path: Path) -> Path:
    # Path.resolve raises on a loop of links in some versions of Python.
    return Path(os.path.realpath(path))


def _identity(path: Path) -> object:
    """Equal for two names of one file, whether or not it is there yet."""
    with suppress(OSError, ValueError):
        path = _real(path)
        if (status := path.stat()).st_ino:  # some network drives number no files
            return status.st_dev, status.st_ino
    return path


def _refuse_clashes(source: Path | None, outputs: Sequence[Path]) -> None:
    for index, path in enumerate(outputs):
        if "\0" in str(path):
            raise UserError(f"{str(path)!r} cannot be a file's name. Give the output another.")
        if source is not None and same_file(path, source):
            raise UserError(
                f"The output '{path}' is the input file, which is never written to. "
                "Give the output another name."
            )
        if any(same_file(path, other) for other in outputs[:index]):
            raise UserError(f"Two outputs would be written to '{path}'. Give each its own name.")
        if any(_real(path) in _real(other).parents for other in outputs):
            raise UserError(f"The output '{path}' is also the folder of another. Rename one.")


def _draft(path: Path, tidy: ExitStack) -> Path:
    """Make the folder and prove that it takes a file, before any long work is done."""
    place = _real(path)
    try:
        if path.is_dir():
            raise UserError(f"The output '{path}' is a folder. Give the name of a file in it.")
        if path.exists() and not path.is_file():
            raise UserError(f"The output '{path}' is not an ordinary file. Give a file's name.")
        # Some of Blender's writers read '#' in a name as a frame number, so the name is not reused.
        stem = tidy.enter_context(temp_path(place.parent))
        if path.exists() and not os.access(path, os.W_OK):
            raise UserError(f"The output '{path}' is read-only. Give the output another name.")
        with suppress(FileNotFoundError):
            place.stat()  # fails on a name that the file system cannot hold
    except OSError as error:
        raise write_error(path, error) from error
    draft = stem.with_name(stem.name + DRAFT_ENDING)
    _drafts[draft] = _Output(path, tidy)
    tidy.callback(_drafts.pop, draft)
    return draft
