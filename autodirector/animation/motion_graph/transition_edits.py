"""The user's edits of transitions (moving, lengthening, banning), and listing them for the user."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.errors import UserError, raise_faults, suggestion
from ...core.schema import read_flag, read_number
from ...maths.arrays import Array
from .library import ClipLibrary
from .transitions import MIN_BLEND_S, MIN_JUMP_S, PointClouds, Transitions, choose_blend_lengths

KEYS = ("from", "to", "leave", "enter", "frames", "ban")


@dataclass(frozen=True)
class Transition:
    """The way from one clip to another. Frames count from 1 in each clip, at the scene's rate."""

    source: str
    target: str
    leave: int | None = None  # the middle of the blend, in the source
    enter: int | None = None  # the same moment, in the target
    frames: int | None = None  # the blend's length
    ban: bool = False
    gap: float = 0.0  # between the two poses, in metres


def read_transition_edits(tables: Sequence[Mapping[str, Any]], place: str) -> list[Transition]:
    edits, faults = [], []
    for number, table in enumerate(tables, 1):
        here, values = f"{place}, transition {number}", dict[str, Any]()
        for key, value in table.items():
            try:
                if key not in KEYS:
                    raise ValueError(f"is not a key. {suggestion(key, KEYS)}")
                if key == "ban":
                    values[key] = read_flag(value)
                elif key not in ("from", "to"):
                    values[key] = round(read_number(value, 2 if key == "frames" else 1, 1e6))
            except ValueError as fault:
                faults.append(f"{here}: '{key}' {fault}")
        if "from" in table and "to" in table:
            edits.append(Transition(str(table["from"]), str(table["to"]), **values))
        else:
            faults.append(f"{here}: needs the two clips' names, as 'from' and 'to'.")
    raise_faults(faults)
    return edits


def best_transition(
    library: ClipLibrary, clouds: PointClouds, sources: Array, targets: Array
) -> Transitions:
    """The best transition between two sets of frames, however poor."""
    table = clouds.squared_distances(sources)[:, targets]
    apart = np.abs(sources[:, None] - targets) >= library.count(MIN_JUMP_S)
    apart |= library.clip_of[sources, None] != library.clip_of[targets]
    allowed = np.where(apart | ~apart.any(), table, np.inf)
    row, column = np.unravel_index(allowed.argmin(), table.shape)
    distance = np.sqrt(np.maximum(table[row, column], 0), dtype=float)
    best = Transitions(sources[[row]], targets[[column]], np.zeros(1, int), np.array([distance]))
    return choose_blend_lengths(library, best)


def blendable_frames(library: ClipLibrary, clip: int, half: int) -> Array:
    """The frames of a clip that can be the middle of a blend of `2 * half` frames."""
    frames = library.firsts[clip] + np.arange(library.spans[clip] + 1 - library.loops[clip])
    result: Array = frames[library.room(frames) >= half]
    return result


def apply_transition_edits(
    library: ClipLibrary, found: Transitions, edits: Sequence[Transition]
) -> tuple[Transitions, Array]:
    """The transitions, where an edit replaces all between its clips; and which rows are edits."""
    clouds, pinned = PointClouds(library) if edits else None, found[[]]
    for edit in edits:
        assert clouds
        source, target = (_clip_index(library, name) for name in (edit.source, edit.target))
        leaves, enters = library.clip_of[found.sources], library.clip_of[found.targets]
        found = found[(leaves != source) | (enters != target)]
        if not edit.ban:
            half = (edit.frames + 1) // 2 if edit.frames else library.count(MIN_BLEND_S / 2)
            leaves = _allowed_frames(library, source, edit.leave, half)
            enters = _allowed_frames(library, target, edit.enter, half)
            best = best_transition(library, clouds, leaves, enters)
            best.halves[:] = half if edit.frames else best.halves
            pinned += best
    return found + pinned, np.arange(len(found) + len(pinned)) >= len(found)


def _clip_index(library: ClipLibrary, name: str) -> int:
    if name not in library.names:
        hint = suggestion(name, library.names)
        raise UserError(f"A transition names '{name}', which is not one of the clips. {hint}")
    return library.names.index(name)


def _allowed_frames(library: ClipLibrary, clip: int, frame: int | None, half: int) -> Array:
    name, frames = library.names[clip], blendable_frames(library, clip, half)
    if not len(frames):
        raise UserError(
            f"'{name}' is too short for a blend of {2 * half} frames. Shorten the blend."
        )
    numbers = frames - library.firsts[clip] + 1
    if frame is not None and frame not in numbers:
        raise UserError(
            f"A blend of {2 * half} frames does not fit at frame {frame} of '{name}'. "
            f"Choose a frame from {numbers[0]} to {numbers[-1]}."
        )
    return frames if frame is None else frames[numbers == frame]


def best_rows(library: ClipLibrary, found: Transitions) -> dict[tuple[str, str], int]:
    """The row of the closest transition for each pair of clips' names."""
    best: dict[tuple[str, str], int] = {}
    for row in np.argsort(found.distances, kind="stable").tolist():
        source, target = library.clip_of[[found.sources[row], found.targets[row]]]
        best.setdefault((library.names[source], library.names[target]), row)
    return dict(sorted(best.items()))


def describe_transition(library: ClipLibrary, found: Transitions, row: int) -> Transition:
    ends = np.array([found.sources[row], found.targets[row]])
    source, target = library.clip_of[ends]
    leave, enter = (ends - library.firsts[library.clip_of[ends]] + 1).tolist()
    gap = float(found.distances[row]) * library.skeleton.height
    names = library.names[source], library.names[target]
    return Transition(*names, leave, enter, 2 * int(found.halves[row]), gap=gap)


def list_transitions(
    library: ClipLibrary, found: Transitions, edits: Sequence[Transition]
) -> list[Transition]:
    """The best transition for each pair of clips, and the bans, in order of names."""
    best = [describe_transition(library, found, row) for row in best_rows(library, found).values()]
    return sorted(best + [edit for edit in edits if edit.ban], key=lambda t: (t.source, t.target))
