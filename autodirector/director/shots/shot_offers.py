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
from ..action.action_map import ActionMap
from ..actors.teleports import find_teleports
from ..camera.subject_tracks import ActorTracks
from ..events.event_tree import EventTree
from ..events.idiom_facts import Situations
from ..scoring.evaluator import CameraEvaluator
from .camera_crew import PROGRESS_LABEL, CameraCrew
from .idioms import ShotOffer, gather_offers

CUT_STEP_S = 0.25
SHORT_FILM_S, SHORT_FILM_CAST = 15, 3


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
    action = ActionMap(tree)
    situations.facts["at_climax"] |= action.climax[situations.frames, None]
    situations.facts["short_film"] |= _is_short(tree.world, tracks)
    gathering = gather_offers(situations, crew.filmed(), action, settings)
    offers, brief = yield from scale_progress(gathering, 0.3, 1)
    evaluator = CameraEvaluator(situations, occlusion, settings, brief)
    return Production(evaluator, tracks, crew, offers)


def _is_short(world: SceneModel, tracks: ActorTracks) -> bool:
    """Whether it is one unbroken clip of a few characters, with no time for portraits of each."""
    brief = (world.film_frames or len(world.frames)) < world.count(SHORT_FILM_S)
    cast = [index for index, actor in enumerate(world.actors) if actor.head and actor.weight]
    spliced = any(tracks.teleports[index] for index in cast)
    return brief and len(cast) <= SHORT_FILM_CAST and not (world.extras or spliced)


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
