"""The files on disk that the open .blend reads."""

from __future__ import annotations

from pathlib import Path

import bpy


def scene_files() -> list[Path]:
    """Absolute paths of its libraries, textures, sounds and caches. Some may not exist."""
    return sorted({Path(path) for path in bpy.utils.blend_paths(absolute=True)})
