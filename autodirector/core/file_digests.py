"""SHA-256 digests that tell the files of an earlier run from the user's.

A command that picks its own file names records each file's digest, and next time replaces a file
only if it still has that digest.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from .errors import UserError

FILES_KEY = "files"
BLANK_DIGEST = "0" * 64  # stands for a report's own digest while that is computed


def file_digest(path: Path) -> str | None:
    """The SHA-256 of its content, or None if it is not a file that can be read."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def refuse_foreign(paths: Iterable[Path], made: Mapping[str, str | None]) -> None:
    """Refuse each file that exists without the digest that `made` has for its name."""
    if faults := [
        f"'{path}' would be replaced, but AutoDirector did not make it, or it has been changed "
        "since. Move it away, or choose another folder."
        for path in paths
        if os.path.isfile(path)  # noqa: PTH113 (Path's raises for a name that is too long)
        and not (made.get(path.name) and made[path.name] == file_digest(path))
    ]:
        raise UserError("\n".join(faults))


def with_digests(report: str, name: str, made: Mapping[str, str | None]) -> str:
    """A JSON report, to be saved as `name`, with the digests of other files and of itself."""
    document = json.loads(report) | {FILES_KEY: {**made, name: BLANK_DIGEST}}
    text = json.dumps(document, indent=1, ensure_ascii=False) + "\n"
    return text.replace(BLANK_DIGEST, hashlib.sha256(text.encode(errors="replace")).hexdigest())


def digests_in(report: Path) -> dict[str, str | None]:
    """What `with_digests` recorded, by file name. The report is listed only if it is unchanged."""
    if not (digest := file_digest(report)):
        return {}
    try:
        content = report.read_bytes()
        made = dict(json.loads(content)[FILES_KEY])
        own = str(made.pop(report.name))
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return {}
    blank = content.replace(own.encode(errors="replace"), BLANK_DIGEST.encode())
    return made | ({report.name: digest} if hashlib.sha256(blank).hexdigest() == own else {})
