"""How much input is taken. Each limit is far above real use, and docs/limits.md lists them."""

from __future__ import annotations

from typing import Any

import numpy as np

from .errors import UserError

# Every written file
MOST_BYTES = 4_000_000
MOST_NESTING = 100  # tables and lists, or XML elements, inside one another

# Scenes
MOST_FRAMES = 200_000
LAST_FRAME = 1_048_574  # as far as Blender's go, either side of 0
FURTHEST_UNITS = 1e9  # a coordinate or a scale past this is as broken as one that is not a number
MOST_SEED = 2**31 - 1

# Clips in BVH files
MOST_CLIP_BYTES = 500_000_000
MOST_JOINTS = 2000

# Presets and brains
MOST_BASES = 50
MOST_TREE_LEVELS, MOST_TREE_NODES = 40, 5000
MOST_PATTERNS, MOST_PATTERN_STEPS = 500, 16

# Recipes
MOST_AGENTS = 1_000_000  # in a group
MOST_GROUPS = 500
MOST_ROWS = 10_000  # cues, edits or transitions of a group
MOST_EXPORTED_POINTS = 100_000_000  # vertices times frames: several gigabytes

# Stories and plans
LONGEST_S = 3600.0
FURTHEST_M = 10_000.0
MOST_INCLUDES = 50
MOST_ROLES, MOST_ACTIONS = 200, 2000
MOST_STEPS = 20_000  # once every defined action is spelled out
MOST_DEFINITION_LEVELS = 20
MOST_POSES = 600_000  # frames times actors
MOST_SHOTS, MOST_FRAGMENTS, MOST_FRAMED = 10_000, 200, 12

# Batches
MOST_SEEDS, MOST_PRESETS, MOST_TASKS = 1000, 100, 20_000
MOST_WORKERS = 256


def too_many(key: str, count: int, most: int) -> str:
    return f"'{key}' has {count} entries, and the limit is {most}."


def is_sound(*tables: Any) -> bool:
    return all((np.abs(table) < FURTHEST_UNITS).all() for table in tables)


def unsound(name: str, what: str = "transform") -> UserError:
    return UserError(
        f"'{name}' has a value in its {what} that is not a number, or is far too large. Mend it, "
        "or the key or driver that sets it."
    )


def check_frames(frames: range, scene: str) -> None:
    if len(frames) > MOST_FRAMES:
        raise UserError(
            f"Scene '{scene}': 'frame_start' to 'frame_end' is {len(frames)} frames, and the limit "
            f"is {MOST_FRAMES}. Shorten the frame range, or split the scene."
        )
