"""The stages before any camera is tried: cut points, situations, the crew, and the offers."""

from __future__ import annotations

from bisect import bisect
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
from ..events.focus.plan import plan_focus
from ..events.idiom_facts import Situations
from ..events.rhythm import LENGTH_LIMITS, Cue, cut_cues, length_factors
from ..hiding.attention import heed_hiding
from ..scoring.evaluator import CameraEvaluator
from .camera_crew import PROGRESS_LABEL, CameraCrew
from .idioms import ShotOffer, gather_offers, idiom_tempo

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
    plan = plan_focus(tree, idiom_tempo(settings), settings.min_shot_s)
    cues = cut_cues(tree, plan)
    situations = Situations(tree, _cut_frames(tree.world, cues, kept, written), plan)
    heed_hiding(situations)
    tracks, crew = ActorTracks(tree.motions), CameraCrew(situations, settings)
    yield from scale_progress(crew.deploy(tree.style.director), 0, 0.3)
    _set_rhythm(situations, cues, settings)
    situations.interest = situations.interest * crew.cross_cut_factors()
    action = ActionMap(tree)
    situations.facts["action.climax"] |= action.climax[situations.frames, None]
    situations.facts["film.short"] |= _is_short(tree.world, tracks)
    gathering = gather_offers(situations, crew.filmed(), action, settings)
    offers, brief = yield from scale_progress(gathering, 0.3, 1)
    evaluator = CameraEvaluator(situations, occlusion, settings, brief)
    return Production(evaluator, tracks, crew, offers)


def _set_rhythm(situations: Situations, cues: list[Cue], settings: Settings) -> None:
    """Fill in how long shots should be, and how good a reason there is to cut on each point."""
    facts, interest = situations.facts, situations.interest
    factors = length_factors(situations.tree, situations.frames)
    factors = np.clip(factors * situations.length_factors, *LENGTH_LIMITS)
    focused = situations.focus_seconds / settings.typical_shot_s
    factors = np.where((focused > 0) & ~facts["moment"], focused, factors)
    # A quick pace has less patience with long holds too.
    situations.length_factors = np.minimum(factors, factors ** (1 / max(idiom_tempo(settings), 1)))
    facts["action.tempo"] = 1 / situations.length_factors
    prominence = interest / np.maximum(interest.max(axis=1, keepdims=True), 1e-6)
    for frame, actor, worth in cues:
        cut = int(np.abs(situations.cut_frames - frame).argmin())
        shown = prominence[max(cut - 1, 0) : cut + 1, actor].max()
        situations.cues[cut] = max(situations.cues[cut], worth * shown)


def _is_short(world: SceneModel, tracks: ActorTracks) -> bool:
    """Whether it is one unbroken clip of a few characters, with no time for portraits of each."""
    brief = (world.film_frames or len(world.frames)) < world.count(SHORT_FILM_S)
    cast = [index for index, actor in enumerate(world.actors) if actor.head and actor.weight]
    spliced = any(tracks.teleports[index] for index in cast)
    return brief and len(cast) <= SHORT_FILM_CAST and not (world.extras or spliced)


def _cut_frames(
    world: SceneModel, cues: list[Cue], kept: Sequence[KeptCamera], written: Sequence[TimedShot]
) -> Array:
    """[cut point]: the frames on which a shot may start, and the frame after the last. They
    are the music's beats or else the best cues, and steps between those."""
    first, step = world.frames.start, world.count(CUT_STEP_S)
    grid = [0]
    if world.music:
        for start, stop in pairwise(sorted({0, *world.music.beats, len(world.frames)})):
            steps = max(round((stop - start) / step), 1)
            grid += np.linspace(start, stop, steps + 1)[:-1].round().astype(int).tolist()
    else:
        anchors = [0, len(world.frames)]
        for cue in cues:
            at = bisect(anchors, cue.frame)
            if min(cue.frame - anchors[at - 1], anchors[at] - cue.frame) >= step:
                anchors.insert(at, cue.frame)
        for start, stop in pairwise(anchors):
            grid += range(start, stop - step // 2 * (stop < len(world.frames)), step)
    ends = [end - first for each in kept for end in (each.frames.start, each.frames.stop)]
    ends += [end for timed in written for end in (timed.frames.start, timed.frames.stop)]
    spans = (each.frames for each in world.hiding)
    ends += [
        end - first for span in spans for end in (span.start, span.stop) if end in world.frames
    ]
    ends += [frame for a in world.actors if a.weight for frame in find_teleports(a, world)]
    result: Array = np.unique([*map(world.next_cut, (*grid, len(world.frames), *ends))])
    return result
