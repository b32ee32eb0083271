"""The stages before any camera is tried: cut points, situations, the crew, and the offers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...core.progress import Progress, Work, scale_progress
from ...maths.arrays import Array
from ...model.plan import TimedShot
from ...model.scene_model import SceneModel
from ...model.settings import Settings
from ...model.shots import KeptCamera
from ...spatial.occlusion import OcclusionQuery
from ..actors.teleports import find_teleports
from ..camera.subject_tracks import ActorTracks
from ..events.event_tree import EventTree
from ..events.idiom_facts import Situations
from ..scoring.evaluator import CameraEvaluator
from .camera_crew import PROGRESS_LABEL, CameraCrew
from .idioms import ShotOffer, gather_offers

CUT_STEP_S = 0.25


@dataclass(frozen=True, eq=False)
class Production:
    evaluator: CameraEvaluator
    tracks: ActorTracks
    crew: CameraCrew
    offers: list[ShotOffer]


def prepare_production(
    tree: EventTree,
    occlusion: OcclusionQuery,
    settings: Settings,
    kept: Sequence[KeptCamera] = (),
    written: Sequence[TimedShot] = (),
) -> Work[Production]:
    yield Progress(PROGRESS_LABEL, 0)
    situations = Situations(tree, _cut_frames(tree.world, kept, written))
    tracks, crew = ActorTracks(tree.motions), CameraCrew(situations, settings)
    yield from scale_progress(crew.deploy(tree.style.director), 0, 0.3)
    situations.interest = situations.interest * crew.cross_cut_factors()
    offers = yield from scale_progress(gather_offers(situations, crew.filmed(), settings), 0.3, 1)
    return Production(CameraEvaluator(situations, occlusion, settings), tracks, crew, offers)


def _cut_frames(
    world: SceneModel, kept: Sequence[KeptCamera], written: Sequence[TimedShot]
) -> Array:
    """[cut point]: the frames on which a shot may start, and the frame after the last."""
    first, step = world.frames.start, world.count(CUT_STEP_S)
    grid = list(range(0, len(world.frames), step))
    if world.music:  # its beats, and even steps between them
        grid = [0]
        for start, stop in pairwise(sorted({0, *world.music.beats, len(world.frames)})):
            steps = max(round((stop - start) / step), 1)
            grid += np.linspace(start, stop, steps + 1)[:-1].round().astype(int).tolist()
    ends = [end - first for each in kept for end in (each.frames.start, each.frames.stop)]
    ends += [end for timed in written for end in (timed.frames.start, timed.frames.stop)]
    ends += [frame for a in world.actors if a.weight for frame in find_teleports(a, world)]
    result: Array = np.unique([*map(world.next_cut, (*grid, len(world.frames), *ends))])
    return result
