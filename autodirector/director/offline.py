"""The offline director, which sees the whole scene: analyse, offer, score, cut, and replay."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.progress import Progress, Work, scale_progress
from ..model.plan import TimedPlan
from ..model.scene_model import SceneModel
from ..model.settings import Settings
from ..model.shots import Film, KeptCamera, Shot
from ..model.style import Style
from .edit.continuity import plan_cut_warnings
from .edit.coverage import shoot_coverage, unit_of
from .edit.repair import EditRepair
from .edit.replays import add_screen_order
from .events.analysis import film_without_shots
from .events.crowd_cutaways import analyse_with_crowd, without_crowd_proxies
from .shots.camera_crew import camera_letter
from .shots.candidate_search import CandidateSearch
from .shots.candidates import ShotCandidate
from .shots.kept_cameras import kept_candidate
from .shots.plan.takes import PlanShooter, PlanTake
from .shots.plan.timeline import close_short_gaps, split_timeline_and_inserts
from .shots.preparation import Production, prepare_production

MIN_GAP_SHARE = 0.7  # of 'min_shot_s': a shorter gap between written shots is closed


def direct_offline(
    world: SceneModel,
    style: Style,
    settings: Settings,
    kept: Sequence[KeptCamera] = (),
    plan: TimedPlan | None = None,
) -> Work[Film]:
    plan = plan or TimedPlan()
    tree, occlusion = yield from scale_progress(analyse_with_crowd(world, style, settings), 0, 0.03)
    warnings = list(plan.warnings)
    written, inserts = split_timeline_and_inserts(
        plan.timed_shots, kept, world.frames.start, warnings
    )
    min_gap = world.count(MIN_GAP_SHARE * settings.min_shot_s)
    written = close_short_gaps(written, kept, world, min_gap)
    preparing = prepare_production(tree, occlusion, settings, kept, written)
    production = yield from scale_progress(preparing, 0.03, 0.05)
    situations, shooter = production.evaluator.situations, PlanShooter(production, plan.places)

    kept_shots = dict(kept_candidate(each, situations.cut_frames, tree, occlusion) for each in kept)
    takes: dict[ShotCandidate, PlanTake] = {}
    share = 0.7 * sum(len(timed.frames) for timed in written) / len(world.frames)
    for number, timed in enumerate(written):
        done = 0.05 + share * number / len(written)
        shot_takes = yield from scale_progress(shooter.takes(timed), done, done)
        takes |= {t.candidate: t for t in shot_takes}
    candidates = [*kept_shots, *takes]
    finding = _find_candidates(production, candidates)
    candidates += yield from scale_progress(finding, 0.05 + share, 0.75)
    repair = EditRepair(production.evaluator, production.tracks, candidates)
    edit = yield from scale_progress(repair.best_edit(), 0.75, 0.9)

    shots, coverage, segments = list[Shot](), list[Shot](), [segment for segment, _ in edit]
    for segment, footage in edit:
        if footage:
            letter = camera_letter(unit_of(production.crew, segment))
            shots.append(replace(footage.shot, unit=letter))
            warnings += footage.warnings()
        elif take := takes.get(segment.candidate):
            shots.append(take.shot)
            warnings += take.warnings()
        else:
            shots.append(kept_shots[segment.candidate])
    warnings += plan_cut_warnings([each.candidate for each in segments], takes, situations)
    if all(shot.kept for shot in shots):
        warnings.append(
            "Kept shots cover every frame, so nothing was directed. "
            "To film over your own markers, set 'own_markers' to set_aside."
        )
    for unit in range(settings.cameras * settings.keep_coverage):
        covering = shoot_coverage(production, unit, candidates, segments)
        coverage += yield from scale_progress(covering, 0.9, 0.95)
    film = film_without_shots(tree, settings)
    film = replace(
        film,
        shots=tuple(without_crowd_proxies(shot, tree.world) for shot in shots),
        coverage=tuple(without_crowd_proxies(shot, tree.world) for shot in coverage),
        warnings=(*film.warnings, *warnings),
    )
    placed = {id(timed.shot): timed for timed in (*written, *inserts)}
    listed = [placed[id(timed.shot)] for timed in plan.timed_shots if id(timed.shot) in placed]
    ordering = add_screen_order(film, situations, settings, shooter, listed, inserts)
    return (yield from scale_progress(ordering, 0.95, 1))


def _find_candidates(
    production: Production, fixed: list[ShotCandidate]
) -> Work[list[ShotCandidate]]:
    """Cameras for every offer, except inside the `fixed` shots."""
    search, found = CandidateSearch(production.evaluator, production.tracks), []
    free, jobs = np.ones(len(production.evaluator.situations.frames), bool), []
    for each in fixed:
        free[each.first + (each.first > 0) : each.last + (each.last == len(free) - 1)] = False
    for offer in production.offers:
        yield Progress("Trying cameras", 0)
        jobs += [(offer, key) for key in search.keys(offer) if free[key]]
    for number, job in enumerate(jobs):
        yield Progress("Trying cameras", number / len(jobs))
        found += search.find(*job)
    return found
