"""What all stored documents share: a kind, a version, and text as people really save it."""

from __future__ import annotations

import codecs
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..model.errors import UserError

MOST_BYTES = 4_000_000


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            raw = file.read(MOST_BYTES + 1)
    except OSError as fault:
        raise UserError(f"{path}: cannot be read ({fault.strerror}). Check the path.") from None
    if len(raw) > MOST_BYTES:
        raise UserError(f"{path}: larger than {MOST_BYTES} bytes. Is it the right file?")
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if wide else "utf-8-sig")
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except UnicodeDecodeError as fault:
        line = raw.count(b"\n", 0, fault.start) + 1
        raise UserError(f"{path}: line {line} is not UTF-8. Save the file as UTF-8.") from None
    except tomllib.TOMLDecodeError as fault:
        raise UserError(f"{path}: not valid TOML. {fault}.") from None
    except RecursionError:
        raise UserError(f"{path}: its tables are nested too deeply.") from None


def check_header(document: Mapping[str, Any], kind: str, newest: int, source: str) -> None:
    """Refuse a document of another kind, or from a later version of the add-on."""
    if str(document.get("kind", "")).strip().lower() != kind:
        found = f"says kind = {document['kind']!r}" if "kind" in document else "has no kind"
        raise UserError(f'{source}: {found}. A {kind} starts with kind = "{kind}".')
    version = document.get("version")
    if isinstance(version, bool) or not isinstance(version, int) or version < 1:
        raise UserError(f"{source}: 'version' must be a whole number, as in version = {newest}.")
    if version > newest:
        raise UserError(
            f"{source}: this {kind} is version {version}, and this AutoDirector reads up to "
            f"version {newest}. Update AutoDirector."
        )
