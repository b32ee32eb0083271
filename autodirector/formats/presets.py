"""Presets: TOML files of settings, interest, shots, idioms and patterns, each based on another."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..behaviour.reading import TreeReader
from ..model.errors import UserError, suggestion
from ..model.events import KINDS
from ..model.settings import FLAG_WORDS, read_choice, read_number, resolve
from ..model.shots import ANGLES, CASTS, DIRECTIONS, MOVES, SIZES, Setup
from ..model.style import DIRECTOR_FACTS, FACTS, ORDERS, Style
from ..model.trees import Node
from .documents import check_header, read_toml
from .patterns import read_meanings, read_patterns
from .tables import read_choices, read_table

VERSION = 1
DEFAULT = "default"
ROOT = "main"
TABLES = ("settings", "interest", "shot", "idiom", "pattern", "meaning", "director")
KEYS = ("kind", "version", "description", "based_on", *TABLES)


def built_in() -> dict[str, Path]:
    """The presets that ship, by name, with the default first."""
    package = Path(__file__).resolve().parent.parent
    # Inside the package once installed, and beside it in a checkout.
    folder = package / "presets" if (package / "presets").is_dir() else package.parent / "presets"
    paths = sorted(folder.glob("*.toml"), key=lambda path: (path.stem != DEFAULT, path.stem))
    return {path.stem: path for path in paths}


def locate(preset: str | Path, beside: Path = Path()) -> Path:
    """The file for a preset's name or path."""
    text, shipped = str(preset).strip(), built_in()
    if not text:
        raise UserError(f"No preset file is chosen. Pick one, or use one of: {', '.join(shipped)}.")
    if text.lower() in shipped:
        return shipped[text.lower()]
    path = beside / Path(text.replace("\\", "/")).expanduser()
    if not path.suffix and len(Path(text).parts) < 2 and not path.is_file():
        hint = suggestion(text, shipped)
        raise UserError(f"Unknown preset '{text}'. {hint} Or give the path of a .toml file.")
    return path


def load(preset: str | Path = DEFAULT) -> Style:
    path = locate(preset)
    document = _merged(path, ())
    faults: list[str] = []
    interest = read_table(
        document["interest"],
        dict.fromkeys(KINDS, lambda v: read_number(v, 0, 10)),
        "interest",
        faults,
    )
    setups = {
        name: Setup(name, **read_table(table, SHOT_READERS, f"shot.{name}", faults))
        for name, table in document["shot"].items()
    }
    meanings = read_meanings(document["meaning"], faults)
    patterns = read_patterns(document["pattern"], meanings, faults)
    facts = [*FACTS, *document["meaning"], *document["pattern"]]
    idioms = _main_tree(TreeReader("shot", "idiom", setups, facts, document["idiom"], faults))
    director = _main_tree(
        TreeReader("camera", "director", ORDERS, DIRECTOR_FACTS, document["director"], faults)
    )
    faults = [f"{path}: {fault}" for fault in faults]
    try:
        resolve((str(path), document["settings"]))
    except UserError as fault:
        faults.insert(0, str(fault))
    if faults:
        raise UserError("\n".join(faults))
    description = str(document.get("description", ""))
    about = (path.stem, str(path), description, document["settings"])
    return Style(*about, interest, setups, idioms, director, patterns, meanings)


def _main_tree(reader: TreeReader) -> Node:
    trees = {}
    for name in {ROOT: None, **reader.trees}:  # an unused one is checked too
        reader.nodes = 0
        trees[name] = reader.named(name, reader.tree_key)
    return trees[ROOT]


def _merged(path: Path, dependants: tuple[Path, ...]) -> dict[str, Any]:
    """A preset laid over its base: shots, patterns and meanings key by key, and trees whole."""
    if path.resolve() in dependants:
        raise UserError(f"{path}: is based on itself. Change a 'based_on'.")
    document = read_toml(path)
    check_header(document, "preset", VERSION, str(path))
    faults = [
        f"{path}: unknown key '{key}'. {suggestion(key, KEYS)} Settings go under [settings]."
        for key in document
        if key not in KEYS
    ]
    for table in TABLES:
        if not isinstance(document.setdefault(table, {}), dict):
            faults.append(f"{path}: '{table}' must be a table, written [{table}].")
    if faults:
        raise UserError("\n".join(faults))
    if path == built_in()[DEFAULT]:
        return document
    base_path = locate(str(document.get("based_on", DEFAULT)), path.parent)
    base = _merged(base_path, (*dependants, path.resolve()))
    for table in ("shot", "pattern", "meaning"):
        for name, keys in document[table].items():
            if isinstance(keys, dict) and isinstance(base[table].get(name), dict):
                document[table][name] = base[table][name] | keys
    return document | {table: base[table] | document[table] for table in TABLES}


SHOT_READERS: dict[str, Callable[[Any], Any]] = {
    "size": lambda value: read_choice(value, SIZES),
    "cast": lambda value: read_choice(value, CASTS),
    "angle": lambda value: read_choice(value, tuple(ANGLES)),
    "directions": lambda value: read_choices(value, tuple(DIRECTIONS)),
    "moves": lambda value: read_choices(value, MOVES),
    "lens_mm": lambda value: read_number(value, 4, 2000),
    "fstop": lambda value: read_number(value, 0.5, 64),
    "waits": lambda value: FLAG_WORDS[read_choice(value, tuple(FLAG_WORDS))],
}
