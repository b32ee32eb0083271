"""Searches for an edit, shoots it, and searches again to avoid the faults that show."""

from __future__ import annotations

import numpy as np

from ...core.progress import Progress, Work, scale_progress
from ...core.tasks import TaskRunner
from ...maths.arrays import Array, runs
from ...maths.filters import dilate
from ..camera.subject_tracks import ActorTracks
from ..scoring.evaluator import CameraEvaluator
from ..scoring.review import Footage
from ..scoring.terms import HIDDEN_COST, TERMS
from ..shots.candidate_search import EMPTY_SET, LAST_RESORTS, CandidateSearch
from ..shots.candidates import ShotCandidate, lower_to_costs
from ..shots.idioms import ShotOffer
from ..shots.shooting import shoot
from .cut_search import EditSegment, search_cuts

MAX_ROUNDS, LEFT_EACH_ROUND = 14, 0.6  # the second is only for the progress bar
FAULT_COST = TERMS["jolt"].weight  # that of the least fault
REPAIR_REACH = 32  # cut points either side of a fault, within which other cameras are tried again
RESCUE_OFFSET, RESCUE_STEP, RESCUED_ACTORS = 3, 6, 2  # the first two are in cut points


class EditRepair:
    """Candidates are scored only on cut points, so faults between them show only when shot. Each
    fault is charged to its candidate. Where all are faulty, last-resort cameras are added."""

    def __init__(
        self,
        evaluator: CameraEvaluator,
        tracks: ActorTracks,
        candidates: list[ShotCandidate],
        runner: TaskRunner,
    ) -> None:
        self._runner = runner
        self._evaluator, self._tracks, self._candidates = evaluator, tracks, candidates
        self._situations, self._footage = evaluator.situations, dict[EditSegment, Footage]()
        self._rescued = np.zeros(len(self._situations.frames) - 1, bool)  # [step]

    def best_edit(self) -> Work[list[tuple[EditSegment, Footage | None]]]:
        """The edit with the least faults. A fixed shot has no footage."""
        best, edits = np.full(len(self._rescued), np.inf), []
        lower_to_costs(best, self._candidates)
        yield from self._add_last_resorts(best >= HIDDEN_COST, 0)
        tried, troubled, allowed = self._candidates, np.zeros(len(best), bool), None
        for attempt in range(MAX_ROUNDS):
            done, settings = 1 - LEFT_EACH_ROUND**attempt, self._evaluator.settings
            search = search_cuts(tried, self._situations, settings, range(len(best)), allowed)
            segments = yield from scale_progress(search, done, done)
            changed, faulty = False, np.zeros(len(best), bool)
            movable = [each for each in segments if not each.candidate.fixed]
            new = [each for each in movable if each not in self._footage]
            shooting = self._runner.map(_shoot, (self._evaluator, self._tracks), new)
            shot = dict(zip(new, (yield from scale_progress(shooting, done, done)), strict=True))
            for segment in movable:
                if segment in self._footage:  # chosen again, faults and all
                    faulty[segment.start : segment.stop] = segment.costs >= FAULT_COST
                elif self._charge_faults(segment, shot[segment]):
                    changed = troubled[segment.start : segment.stop] = True
            edits.append([(segment, self._footage.get(segment)) for segment in segments])
            changed |= yield from self._add_last_resorts(faulty, done)
            if not changed:
                break
            chosen = {segment.candidate for segment in segments}
            near = dilate(troubled | self._rescued, REPAIR_REACH)
            tried = [c for c in self._candidates if c in chosen or near[c.first : c.last].any()]
            # Far from any fault the cuts stay, so only these need trying.
            allowed = dilate(np.r_[near, False], REPAIR_REACH)
            allowed[[0, *(segment.stop for segment in segments)]] = True
        return min(
            reversed(edits), key=lambda edit: sum(f.fault_costs().sum() for _, f in edit if f)
        )

    def _charge_faults(self, segment: EditSegment, footage: Footage) -> bool:
        """Keep the footage, and charge any faults to its candidate. Returns whether it has some."""
        self._footage[segment] = footage
        starts = self._situations.cut_frames[segment.start : segment.stop]
        faults = np.maximum.reduceat(footage.fault_costs(), starts - starts[0])
        np.maximum(segment.costs, np.where(faults > 0, faults, -np.inf), out=segment.costs)
        return bool(faults.any())

    def _add_last_resorts(self, faulty: Array, done: float) -> Work[bool]:
        """Returns whether any of the `faulty` steps had not had them yet."""
        situations, search = self._situations, CandidateSearch(self._evaluator, self._tracks)
        anyone = int(np.argmax([a.weight * a.present.any() for a in situations.world.actors]))
        fresh = faulty & ~self._rescued
        self._rescued |= fresh
        for run in runs(fresh):
            for key in run[min(RESCUE_OFFSET, len(run) // 2) :: RESCUE_STEP]:
                interest = situations.interest[key]
                actors = np.argsort(-interest, kind="stable")[:RESCUED_ACTORS].tolist()
                shots = [(setup, a) for a in actors if interest[a] > 0 for setup in LAST_RESORTS]
                for setup, actor in shots or [(EMPTY_SET, anyone)]:
                    yield Progress("Looking for a clear view", done)
                    offer = ShotOffer(setup, (actor,), faulty, np.zeros(len(situations.frames)))
                    self._candidates += search.find(offer, key, last_resort=True)
        return bool(fresh.any())


def _shoot(state: tuple[CameraEvaluator, ActorTracks], segment: EditSegment) -> Work[Footage]:
    yield Progress("Operating the cameras", 0)
    return shoot(*state, segment.candidate, segment.steps)
