"""Where presets are kept: those that ship, the user's own, and a studio's."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from ...core.errors import UserError, suggestion
from ..paths import find_file, fold_file_name

DEFAULT = "default"
RECORDED = "recorded"  # stands for the values that the scene was last directed with
RESERVED = (RECORDED, "file")  # the Preset menu has entries of these names
STUDIO_VARIABLE = "AUTODIRECTOR_PRESETS"
PACKAGE = Path(__file__).resolve().parents[2]
# Inside the package once installed, and beside it in a checkout.
PRESET_FOLDER = (PACKAGE if (PACKAGE / "presets").is_dir() else PACKAGE.parent) / "presets"
UNPORTABLE_FILE_NAME = re.compile(
    r'[<>:"/\\|?*\x00-\x1f]|^\.|\.$|^(con|prn|aux|nul|com\d|lpt\d)$', re.I
)
MAX_NAME_LENGTH = 60


class MissingPreset(UserError):
    """A preset, or one that it is based on, is not on this computer."""


@cache
def built_in() -> Mapping[str, Path]:
    """The presets that ship, by name, with the default first."""
    paths = sorted(PRESET_FOLDER.glob("*.toml"), key=lambda path: (path.stem != DEFAULT, path.stem))
    return {path.stem: path for path in paths}


def is_shipped(path: Path) -> bool:
    """Whether a path is inside the installation, where an update would replace it."""
    real = Path(os.path.realpath(path))
    return any(map(real.is_relative_to, (PACKAGE, PRESET_FOLDER)))


def user_preset_folder() -> Path:
    """Shared by all Blender versions. The extension's own folder goes with an uninstall."""
    if portable := os.environ.get("BLENDER_USER_RESOURCES"):
        root = portable
    elif sys.platform == "win32":
        root = os.environ.get("APPDATA") or "~/AppData/Roaming"
    elif sys.platform == "darwin":
        root = "~/Library/Application Support"
    else:
        root = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    return _expand_home(root) / "autodirector" / "presets"


def _expand_home(folder: str) -> Path:
    return Path(os.path.expanduser(folder)).absolute()  # noqa: PTH111 (Path's raises with no home)


def named_presets() -> dict[str, Path]:
    """The built-in, user and studio presets by name. Of two with one name, the first counts."""
    found = dict(built_in())
    taken = {*found, *RESERVED}
    studio = filter(None, os.environ.get(STUDIO_VARIABLE, "").split(os.pathsep))
    for folder in (user_preset_folder(), *map(_expand_home, studio)):
        with suppress(OSError):
            for path in sorted(folder.iterdir(), key=lambda path: fold_file_name(path.name)):
                listed = path.suffix.lower() == ".toml" and not path.name.startswith(".")
                if listed and fold_file_name(path.stem) not in taken:
                    found[path.stem] = path
                    taken.add(fold_file_name(path.stem))
    return found


def locate_preset(preset: str | Path, beside: Path = Path()) -> Path:
    """The file for a preset's name or path."""
    text = str(preset).strip()
    if shipped := built_in().get(text.lower()):
        return shipped
    named = named_presets()
    if not text:
        raise UserError(f"No preset file is chosen. Pick one, or use one of: {', '.join(named)}.")
    by_name = {fold_file_name(name): path for name, path in named.items()}
    if fold_file_name(text) in by_name:
        return by_name[fold_file_name(text)]
    path = find_file(text, beside) or find_file(f"{text}.toml", beside)
    if path := path or by_name.get(fold_file_name(text).removesuffix(".toml")):
        return path
    if re.search(r"[./\\]", text):
        where = "" if beside == Path() else f" from '{beside}'"
        raise MissingPreset(f"The preset '{text}' cannot be found{where}. Check the path.")
    raise MissingPreset(
        f"Unknown preset '{text}'. {suggestion(text, named)} Or give the path of a .toml file."
    )


def preset_name(path: Path) -> str | None:
    """The name under which this file is listed, if it is."""
    real = os.path.realpath(path)
    names = (name for name, each in named_presets().items() if os.path.realpath(each) == real)
    return next(names, None)


def user_preset_file(name: str) -> Path:
    """The path for a user's preset of this name, whether or not it exists yet."""
    name = re.sub(r"(?i)\.toml$", "", name.strip()).strip()
    if not name:
        raise UserError("Give the preset a name.")
    if fold_file_name(name) in (*built_in(), *RESERVED):
        raise UserError(f"The name '{name}' belongs to AutoDirector. Choose another.")
    if UNPORTABLE_FILE_NAME.search(name) or len(name) > MAX_NAME_LENGTH:
        raise UserError(
            f"'{name}' cannot be a file's name on every system. Use up to {MAX_NAME_LENGTH} "
            "letters, digits, spaces and hyphens."
        )
    return find_file(f"{name}.toml", user_preset_folder()) or user_preset_folder() / f"{name}.toml"
