"""All that is set up before a camera is tried: where cuts may fall, the crew, and the offers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...core.progress import Progress, Work, scale_progress
from ...maths.arrays import Array
from ...model.plan import Point, TimedShot
from ...model.scene_model import SceneModel
from ...model.settings import Settings
from ...model.shots import KeptCamera
from ...spatial.occlusion import OcclusionQuery
from ..actors.teleports import find_teleports
from ..events.event_tree import EventTree
from ..events.situations import Situations
from .camera_crew import DOING, CameraCrew
from .candidate_search import Scout
from .idioms import ShotOffer, gather_offers
from .plan.constraints import PlanTargets
from .plan.takes import Realiser

BEAT_S = 0.25  # cuts fall on beats


@dataclass(frozen=True, eq=False)
class Production:
    beats: Array
    scout: Scout
    crew: CameraCrew
    offers: list[ShotOffer]
    realiser: Realiser


def prepare_production(
    tree: EventTree,
    sight: OcclusionQuery,
    settings: Settings,
    kept: Sequence[KeptCamera] = (),
    written: Sequence[TimedShot] = (),
    places: Mapping[str, Point] | None = None,
) -> Work[Production]:
    yield Progress(DOING, 0)
    beats = _beats(tree.take, kept, written)
    situations = Situations(tree, beats)
    scout, crew = Scout(situations, sight, settings), CameraCrew(situations, settings)
    yield from scale_progress(crew.deploy(tree.style.director), 0, 0.3)
    situations.interest = situations.interest * crew.turns()
    offers = yield from scale_progress(gather_offers(situations, crew.filmed(), settings), 0.3, 1)
    realiser = Realiser(scout, PlanTargets(tree.motions, places or {}), offers, beats)
    return Production(beats, scout, crew, offers, realiser)


def _beats(take: SceneModel, kept: Sequence[KeptCamera], written: Sequence[TimedShot]) -> Array:
    """The frames before which a cut may fall, and the frame after the last."""
    first, step = take.frames.start, take.count(BEAT_S)
    grid = list(range(0, len(take.frames), step))
    if take.music:  # its beats, and even steps between them
        grid = [0]
        for start, stop in pairwise(sorted({0, *take.music.beats, len(take.frames)})):
            steps = max(round((stop - start) / step), 1)
            grid += np.linspace(start, stop, steps + 1)[:-1].round().astype(int).tolist()
    ends = [end - first for each in kept for end in (each.frames.start, each.frames.stop)]
    ends += [end for slate in written for end in (slate.frames.start, slate.frames.stop)]
    ends += [
        frame for actor in take.actors if actor.weight for frame in find_teleports(actor, take)
    ]
    result: Array = np.unique([*map(take.next_cut, (*grid, len(take.frames), *ends))])
    return result
