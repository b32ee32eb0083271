"""From a take to a film: understand it, offer shots, scout cameras, cut, and check the result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.progress import Progress, Work, scale_progress
from ..maths.arrays import Array, runs
from ..model.plan import TimedPlan
from ..model.scene_model import SceneModel
from ..model.settings import Settings
from ..model.shots import Film, KeptCamera, Shot
from ..model.style import Style
from ..spatial.occlusion import OcclusionQuery
from .edit.cut_search import EditSegment, search_cuts
from .edit.repair import EditRepair, faults, harm_of
from .edit.replays import add_screen_order
from .events.analysis import film_without_shots
from .events.crowd_cutaways import analyse_with_crowd, without_crowd_proxies
from .events.event_tree import EventTree
from .shots.camera_crew import CameraCrew, camera_letter
from .shots.candidate_search import Scout
from .shots.candidates import ShotCandidate
from .shots.footage import shoot
from .shots.kept_cameras import kept_candidate
from .shots.plan.takes import PlanTake
from .shots.plan.timeline import as_shot, broken_cuts, close_short_gaps, split_timeline_and_inserts
from .shots.preparation import prepare_production


def direct_offline(
    take: SceneModel,
    style: Style,
    settings: Settings,
    kept: Sequence[KeptCamera] = (),
    call_sheet: TimedPlan | None = None,
) -> Work[Film]:
    sheet = call_sheet or TimedPlan()
    tree, sight = yield from scale_progress(analyse_with_crowd(take, style, settings), 0, 0.03)
    warnings = list(sheet.warnings)
    written, inserts = split_timeline_and_inserts(
        sheet.timed_shots, kept, take.frames.start, warnings
    )
    written = close_short_gaps(written, kept, take, take.count(0.7 * settings.min_shot_s))
    setting_up = prepare_production(tree, sight, settings, kept, written, sheet.places)
    production = yield from scale_progress(setting_up, 0.03, 0.05)
    beats, scout, crew = production.beats, production.scout, production.crew
    offers, realiser = production.offers, production.realiser
    kept_shots = dict(kept_candidate(scout, camera, beats) for camera in kept)
    reels: dict[ShotCandidate, PlanTake] = {}
    share = 0.7 * sum(len(slate.frames) for slate in written) / len(take.frames)
    for number, slate in enumerate(written):
        done = 0.05 + share * number / len(written)
        reels |= {
            reel.rush: reel
            for reel in (yield from scale_progress(realiser.takes(slate), done, done))
        }
    rushes = [*kept_shots, *reels]
    free = np.ones(len(beats), bool)
    for rush in rushes:
        free[rush.first + (rush.first > 0) : rush.last + (rush.last == len(beats) - 1)] = False
    jobs = []
    for offer in offers:
        yield Progress("Trying cameras", 0.05 + share)
        jobs += [(offer, key) for key in scout.key_beats(offer) if free[key]]
    for number, job in enumerate(jobs):
        yield Progress("Trying cameras", 0.05 + share + (0.7 - share) * number / len(jobs))
        rushes += scout.scout(*job)
    cut = yield from scale_progress(
        EditRepair(scout, rushes, beats, range(len(beats) - 1)).cut(), 0.75, 0.9
    )

    shots = []
    for clip, footage in cut:
        if footage:
            shots.append(replace(footage.shot, unit=camera_letter(_unit(crew, clip))))
            warnings += faults(footage)
        elif reel := reels.get(clip.rush):
            shots.append(as_shot(reel))
            warnings += reel.warnings()
        else:
            shots.append(kept_shots[clip.rush])
    warnings += broken_cuts([clip for clip, _ in cut], reels, scout.situations)
    if all(shot.kept for shot in shots):
        warnings.append(
            "Kept shots cover every frame, so nothing was directed. "
            "To film over your own markers, set 'own_markers' to set_aside."
        )
    coverage: list[Shot] = []
    for unit in range(settings.cameras * settings.keep_coverage):
        on_air = [clip for clip, footage in cut if footage and _unit(crew, clip) == unit]
        coverage += yield from scale_progress(
            _coverage(scout, crew, unit, rushes, beats, on_air), 0.9, 0.95
        )
    shots, coverage = (
        [without_crowd_proxies(s, tree.take) for s in each] for each in (shots, coverage)
    )
    film = film_without_shots(tree, settings)
    film = replace(
        film, shots=tuple(shots), warnings=(*film.warnings, *warnings), coverage=tuple(coverage)
    )
    realised = {id(slate.shot): slate for slate in (*written, *inserts)}
    listed = [realised[id(slate.shot)] for slate in sheet.timed_shots if id(slate.shot) in realised]
    return (yield from scale_progress(add_screen_order(film, realiser, listed, inserts), 0.95, 1))


def replay(film: Film, tree: EventTree, sight: OcclusionQuery, settings: Settings) -> Work[Film]:
    """Add the replays and the highlights that the settings ask for to a film made live."""
    if not (settings.replays or settings.highlights_s):
        return film
    production = yield from scale_progress(prepare_production(tree, sight, settings), 0, 0)
    return (yield from add_screen_order(film, production.realiser))


def _unit(crew: CameraCrew, clip: EditSegment) -> int:
    """The camera that was longest on the clip's subject."""
    units = crew.units[clip.start : clip.stop, clip.rush.cast[0]]
    return int(np.bincount(units[units >= 0], minlength=1).argmax())


def _coverage(
    scout: Scout,
    crew: CameraCrew,
    unit: int,
    rushes: list[ShotCandidate],
    beats: Array,
    on_air: list[EditSegment],
) -> Work[list[Shot]]:
    """One camera's own edit of the stretches in which it was out and the film was elsewhere."""
    mine, own = crew.units[:-1] == unit, []
    wanted = np.zeros(len(mine), bool)
    for rush in rushes:
        if not rush.fixed and (on := mine[rush.first : rush.last, rush.cast[0]]).any():
            # The moments that it misses are other cameras' business.
            costs = rush.costs - rush.elsewhere + 20 * ~on
            own.append(replace(rush, costs=costs))
            wanted[rush.first : rush.last] |= costs < 20
    for clip in on_air:
        wanted[clip.start : clip.stop] = False
    shots = []
    for span in runs(wanted):
        if beats[span.stop] - beats[span.start] >= scout.take.count(scout.settings.min_shot_s):
            for clip in (
                yield from search_cuts(own, beats, scout.situations, scout.settings, span)
            ):
                footage = shoot(scout, clip.rush, int(beats[clip.start]), int(beats[clip.stop]))
                if not harm_of(footage).any():
                    shots.append(replace(footage.shot, unit=camera_letter(unit)))
    return shots
