"""Finds where finished cameras break a `hide` note, for Direct's warnings and for Check."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ...maths.arrays import Array, runs
from ...model.scene_model import SceneModel
from ...model.settings import Settings
from ...model.shots import KeptCamera, Shot
from ...spatial.occlusion import OcclusionQuery
from ..camera.poses import CameraPoses
from .exposure import exposures, is_shown
from .spans import reveals

SAME_BREACH_S, LATEST_REVEAL_S = 0.5, 2.0

Filmed = tuple[Array, CameraPoses]  # consecutive frames, and a camera on them


def early_showings(occlusion: OcclusionQuery, filmed: Filmed) -> Iterator[tuple[str, range]]:
    """The name of each hidden actor that a camera shows, and the rows on which it does."""
    world, (frames, poses) = occlusion.world, filmed
    for index, depths in exposures(occlusion, poses, frames, strict=False):
        for rows in runs(depths > 0, world.count(SAME_BREACH_S)):
            yield world.actors[index].name, rows


def late_reveals(
    occlusion: OcclusionQuery, edit: Sequence[Filmed]
) -> Iterator[tuple[str, int, range]]:
    """Each actor that is not seen soon after its span, the shot that is on then, and its rows."""
    world = occlusion.world
    for index, frame in reveals(world):
        due, waits = np.arange(frame, frame + world.count(LATEST_REVEAL_S)), []
        for number, (frames, poses) in enumerate(edit):
            if len(rows := np.flatnonzero(np.isin(frames, due))):
                if is_shown(occlusion, index, poses[rows], frames[rows]).any():
                    break
                waits.append((number, range(rows[0], rows[-1] + 1)))
        else:
            if sum(len(rows) for _, rows in waits) == len(due):  # or the edit ends first
                yield world.actors[index].name, *max(waits, key=lambda wait: len(wait[1]))


def hiding_warnings(
    occlusion: OcclusionQuery,
    settings: Settings,
    shots: Sequence[Shot],
    kept: Sequence[KeptCamera] = (),
    replays: Sequence[Shot] = (),
) -> Iterator[str]:
    """Where the notes are not met, and why."""
    world = occlusion.world
    if not world.hiding:
        return
    edit = [(_of_shot(shot, world, settings), _why(shot)) for shot in shots if shot.path]
    for camera in (each for each in kept if each.why):  # the others are only a retake's neighbours
        frames = np.array(camera.frames) - world.frames.start
        poses = CameraPoses.of_kept(camera, world.units_per_metre)
        edit.append(((frames, poses), f"'{camera.name}' is kept. Unlock it, or remove its marker"))
    again = [(_of_shot(s, world, settings), "a replay needs it") for s in replays if s.path]

    def span(filmed: Filmed, rows: range) -> str:
        return f"Frames {world.frames[filmed[0][rows[0]]]}-{world.frames[filmed[0][rows[-1]]]}"

    for filmed, why in (*edit, *again):
        for name, rows in early_showings(occlusion, filmed):
            yield f"{span(filmed, rows)}: '{name}' is to be hidden but is seen, as {why}."
    for name, number, rows in late_reveals(occlusion, [filmed for filmed, _ in edit]):
        filmed, why = edit[number]
        yield f"{span(filmed, rows)}: '{name}' is not yet revealed, as {why}."


def _why(shot: Shot) -> str:
    if shot.written:
        return "no camera does that and what the shot asks for too"
    names = " and ".join(f"'{name}'" for name in shot.subjects[:2]) or "the set"
    return f"no camera was found that does that and films {names} too"


def _of_shot(shot: Shot, world: SceneModel, settings: Settings) -> Filmed:
    assert shot.path
    shown = np.arange(shot.start, shot.end + 1)
    poses = CameraPoses.of_path(shot.path, shown, settings.sensor_mm, world.aspect)
    return shown - world.frames.start, poses
