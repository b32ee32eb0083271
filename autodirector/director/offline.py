"""The offline director, which sees the whole scene: analyse, offer, score, cut, and replay."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.progress import Work, scale_progress
from ..core.tasks import TaskRunner
from ..maths.arrays import runs
from ..model.plan import TimedPlan
from ..model.scene_model import SceneModel
from ..model.settings import Settings
from ..model.shots import Film, KeptCamera, Shot
from ..model.style import Style
from .edit.continuity import plan_cut_warnings
from .edit.cut_search import EditSegment, search_cuts
from .edit.repair import EditRepair
from .edit.replays import add_screen_order
from .events.analysis import film_without_shots
from .events.crowd_cutaways import analyse_with_crowd, without_crowd_proxies
from .hiding.breaches import hiding_warnings
from .one_take.footage import Take, fill_with_takes, shoot_take
from .scoring.review import Footage
from .shots.camera_crew import CameraCrew, camera_letter
from .shots.candidates import ShotCandidate, kept_candidate
from .shots.film_search import FilmSearch, warm_up
from .shots.plan.schedule import close_short_gaps, split_timeline_and_inserts
from .shots.plan.takes import PlanShooter, PlanTake
from .shots.shooting import shoot
from .shots.shot_offers import Production, prepare_production

OFF_DUTY_COST = 20  # per second, for filming an actor that this camera is not on

Edit = list[tuple[EditSegment, Footage | None]]


def direct_offline(
    world: SceneModel,
    style: Style,
    settings: Settings,
    kept: Sequence[KeptCamera] = (),
    plan: TimedPlan | None = None,
    runner: TaskRunner | None = None,
) -> Work[Film]:
    plan, runner = plan or TimedPlan(), runner or TaskRunner()
    if not (settings.one_take or plan.whole_cut):
        warm_up(runner, world)
    tree, occlusion = yield from scale_progress(analyse_with_crowd(world, style, settings), 0, 0.03)
    warnings, first = list(plan.warnings), world.frames.start
    written, inserts = split_timeline_and_inserts(plan.timed_shots, kept, first, warnings)
    written = close_short_gaps(written, kept, world, world.count(settings.shortest_piece_s))
    preparing = prepare_production(tree, occlusion, settings, kept, written)
    production = yield from scale_progress(preparing, 0.03, 0.05)
    situations, shooter = production.evaluator.situations, PlanShooter(production, plan.places)

    kept_shots = dict(kept_candidate(each, situations.cut_frames, tree, occlusion) for each in kept)
    takes: dict[ShotCandidate, PlanTake] = {}
    share = 0.7 * sum(len(timed.frames) for timed in written) / len(world.frames)
    for number, timed in enumerate(written):
        done = 0.05 + share * number / len(written)
        found = yield from scale_progress(shooter.takes(timed), done, done)
        takes |= {each.candidate: each for each in found}
    candidates = [*kept_shots, *takes]
    travelling: dict[ShotCandidate, Take] = {}
    if settings.one_take:
        filling = fill_with_takes(production.evaluator, candidates, warnings)
        travelling = yield from scale_progress(filling, 0.05 + share, 0.75)
        candidates, share = [*candidates, *travelling], 0.7
    search = FilmSearch(production)
    candidates += yield from scale_progress(search.find(candidates, runner), 0.05 + share, 0.75)
    runner = runner if search.is_parted else TaskRunner()  # the rest is too little to share alone
    repair = EditRepair(production.evaluator, production.tracks, candidates, runner)
    edit = yield from scale_progress(repair.best_edit(), 0.75, 0.9)

    edit = yield from scale_progress(_travel_past_hidden(production, edit, travelling), 0.9, 0.9)

    shots, coverage, segments = list[Shot](), list[Shot](), [segment for segment, _ in edit]
    for segment, footage in edit:
        if footage:
            letter = camera_letter(unit_of(production.crew, segment))
            shots.append(replace(footage.shot, unit=letter))
            warnings += footage.warnings()
        elif take := takes.get(segment.candidate):
            shots.append(take.shot)
            warnings += take.warnings()
        elif whole := travelling.get(segment.candidate):
            shots.append(whole.shot)
            warnings += whole.warnings
        else:
            shots.append(kept_shots[segment.candidate])
    warnings += plan_cut_warnings([each.candidate for each in segments], takes, situations)
    if all(shot.kept for shot in shots):
        warnings.append(
            "Kept shots cover every frame, so nothing was directed. "
            "To film over your own markers, set 'own_markers' to set_aside."
        )
    if settings.keep_coverage:
        candidates += yield from scale_progress(search.find_skipped(runner), 0.9, 0.9)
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
    ordering = add_screen_order(film, shooter, listed, inserts, plan.timed_shots * plan.whole_cut)
    film = yield from scale_progress(ordering, 0.95, 1)
    unmet = hiding_warnings(occlusion, settings, film.shots, kept, film.replays)
    return replace(film, warnings=(*film.warnings, *unmet))


def _travel_past_hidden(
    production: Production, edit: Edit, travelling: dict[ShotCandidate, Take]
) -> Work[Edit]:
    """Where every camera that was tried shows a hidden actor, plan a take, which can look away
    or stay behind the set. Those that do better are added to `travelling`."""
    evaluator, mended = production.evaluator, list(edit)
    exposed = np.array([footage.exposes.sum() if footage else 0 for _, footage in edit])
    for run in reversed(runs(exposed > 0)):
        first, last = edit[run[0]][0].start, edit[run[-1]][0].stop
        take = yield from shoot_take(
            evaluator, range(*evaluator.situations.cut_frames[[first, last]])
        )
        if take.exposed < exposed[run].sum():
            travelling[take.candidate] = take
            mended[run.start : run.stop] = [(EditSegment(take.candidate, first, last), None)]
    return mended


def unit_of(crew: CameraCrew, segment: EditSegment) -> int:
    """The camera that was longest on the segment's subject."""
    units = crew.units[segment.start : segment.stop, segment.candidate.cast[0]]
    return int(np.bincount(units[units >= 0], minlength=1).argmax())


def shoot_coverage(
    production: Production, unit: int, candidates: list[ShotCandidate], edit: list[EditSegment]
) -> Work[list[Shot]]:
    """One camera's own edit of the stretches in which `edit` does not use it."""
    evaluator, crew = production.evaluator, production.crew
    situations, settings = evaluator.situations, evaluator.settings
    mine, own, shots = crew.units[:-1] == unit, [], []
    wanted = np.zeros(len(mine), bool)
    for each in candidates:
        if not each.fixed and (on := mine[each.first : each.last, each.cast[0]]).any():
            # The moments that it misses are other cameras' business.
            own.append(replace(each, costs=each.costs - each.elsewhere + OFF_DUTY_COST * ~on))
            wanted[each.first : each.last] |= own[-1].costs < OFF_DUTY_COST
    for segment in edit:
        if not segment.candidate.fixed and unit_of(crew, segment) == unit:
            wanted[segment.start : segment.stop] = False
    for span in runs(wanted):
        frames = situations.cut_frames[span.stop] - situations.cut_frames[span.start]
        if frames >= situations.world.count(settings.min_shot_s):
            for segment in (yield from search_cuts(own, situations, settings, span)):
                footage = shoot(evaluator, production.tracks, segment.candidate, segment.steps)
                if not footage.fault_costs().any():
                    shots.append(replace(footage.shot, unit=camera_letter(unit)))
    return shots
