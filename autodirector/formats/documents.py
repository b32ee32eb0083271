"""What all stored documents share: a kind, a version, and paths as people really write them."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..model.errors import UserError

# A backslash in double quotes is an escape to TOML, so "mocap\run.bvh" arrives damaged.
ESCAPES = {ord(c): f"\\{letter}" for c, letter in zip("\b\t\n\f\r", "btnfr", strict=True)}


def check_header(document: Mapping[str, Any], kind: str, newest: int, source: str) -> None:
    """Refuse a document of another kind, or from a later version of the add-on."""
    if str(document.get("kind", "")).strip().lower() != kind:
        found = f"says kind = {document['kind']!r}" if "kind" in document else "has no kind"
        raise UserError(f'{source}: {found}. A {kind} starts with kind = "{kind}".')
    whole = re.fullmatch(r"\s*(\d{1,9})(\.0+)?\s*", str(document.get("version")))
    if not whole or (version := int(whole[1])) < 1:
        raise UserError(f"{source}: 'version' must be a whole number, as in version = {newest}.")
    if version > newest:
        raise UserError(
            f"{source}: this {kind} is version {version}, and this AutoDirector reads up to "
            f"version {newest}. Update AutoDirector."
        )


def alike(name: str) -> str:
    """The same for names that Windows or macOS would take for one."""
    return unicodedata.normalize("NFC", name).casefold()


def find_file(written: str, folder: Path) -> Path | None:
    """The file at a path that may have been written on another system, if it is there."""
    text = written.translate(ESCAPES).strip().strip('"').replace("\\", "/")
    try:
        path = folder / os.path.expanduser(text)  # noqa: PTH111 (Path's raises for a ~stranger)
        found = Path()
        for part in path.parts:
            if not (found / part).exists():
                (part,) = (each.name for each in found.iterdir() if alike(each.name) == alike(part))
            found /= part
        return found if found.is_file() else None
    except (OSError, ValueError):
        return None
