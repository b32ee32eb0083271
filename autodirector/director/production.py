"""All that is set up before a camera is tried: where cuts may fall, the crew, and the offers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..maths.arrays import Array
from ..model.plan import Point, Slate
from ..model.progress import Progress, Work, stage
from ..model.settings import Settings
from ..model.shots import KeptCamera
from ..model.take import Take
from .crew import DOING, Crew
from .event_tree import EventTree
from .idioms import Offer, gather_offers
from .scouting import Scout
from .sight import Sight
from .situations import Situations
from .teleports import teleports
from .written.demands import Props
from .written.realising import Realiser

BEAT_S = 0.25  # cuts fall on beats


@dataclass(frozen=True, eq=False)
class Production:
    beats: Array
    scout: Scout
    crew: Crew
    offers: list[Offer]
    realiser: Realiser


def set_up(
    tree: EventTree,
    sight: Sight,
    settings: Settings,
    kept: Sequence[KeptCamera] = (),
    written: Sequence[Slate] = (),
    places: Mapping[str, Point] | None = None,
) -> Work[Production]:
    yield Progress(DOING, 0)
    beats = _beats(tree.take, kept, written)
    situations = Situations(tree, beats)
    scout, crew = Scout(situations, sight, settings), Crew(situations, settings)
    yield from stage(crew.deploy(tree.style.director), 0, 0.3)
    situations.interest = situations.interest * crew.turns()
    offers = yield from stage(gather_offers(situations, crew.filmed(), settings), 0.3, 1)
    realiser = Realiser(scout, Props(tree.motions, places or {}), offers, beats)
    return Production(beats, scout, crew, offers, realiser)


def _beats(take: Take, kept: Sequence[KeptCamera], written: Sequence[Slate]) -> Array:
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
    ends += [frame for actor in take.actors if actor.weight for frame in teleports(actor, take)]
    result: Array = np.unique([*map(take.next_cut, (*grid, len(take.frames), *ends))])
    return result
