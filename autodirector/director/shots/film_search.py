"""Finds the candidates of a whole film: which searches are worth making, in parts that can be run
side by side."""

from __future__ import annotations

from bisect import bisect
from dataclasses import dataclass, replace

import numpy as np

from ...core.progress import Progress, Work, finish, scale_progress
from ...core.tasks import TaskRunner
from ...maths.arrays import Array
from ...model.scene_model import SceneModel
from .action_search import PROGRESS_LABEL, ActionSearch
from .candidate_search import CandidateSearch
from .candidates import ShotCandidate, lower_to_costs
from .idioms import ShotOffer
from .shot_offers import Production

# In a long film, a search is made if for a while its least cost is this near the lowest, or among
# the lowest few. The rest are made only where they could beat what was found by a margin.
LIKELY_COST, LIKELY_SEARCHES, WHILE_S, MARGIN = 0.25, 6, 2.0, 0.8
# Work is counted in searches for an offer. A smaller job is over before another process is ready.
STRETCH_WORK, MIN_PARTED_WORK = 5, 160
# Each part works out its own light, so the first are large. The last are small, to end together.
PART_SHARE, MIN_PART_WORK = 0.27, 14  # the first is of what is left
WARM_UP_S = 60  # a film this long is likely to be searched in parts


@dataclass(frozen=True, eq=False)
class OfferSearch:
    """The search for an offer's cameras at one key."""

    offer: ShotOffer
    key: int
    first: int = 0
    least: Array | None = None  # [step from `first`]: its least cost, unless it is made anyway


@dataclass(frozen=True, eq=False)
class Part:
    """The searches that belong to a run of cut points."""

    cuts: range
    searches: list[OfferSearch]
    stretches: list[range]


def warm_up(runner: TaskRunner, world: SceneModel) -> None:
    if len(world.frames) >= world.count(WARM_UP_S):
        runner.warm_up(_build_ray_trees, world)


def _build_ray_trees(world: SceneModel) -> None:
    finish(world.solid.prepare())
    finish(world.opaque.prepare())


class FilmSearch:
    def __init__(self, production: Production) -> None:
        self._evaluator, self._offers = production.evaluator, production.offers
        self._cameras = CandidateSearch(production.evaluator, production.tracks)
        self._action = ActionSearch(production.evaluator)
        situations = production.evaluator.situations
        self._count = len(situations.frames)
        self._while = max(
            round(self._count * situations.world.count(WHILE_S) / len(situations.world.frames)), 1
        )
        self._skipped: list[OfferSearch] = []
        self.is_parted = False

    def find(self, fixed: list[ShotCandidate], runner: TaskRunner) -> Work[list[ShotCandidate]]:
        """Cameras for the offers and the stretches of the action, except inside `fixed` shots."""
        free, searches = np.ones(self._count, bool), list[OfferSearch]()
        for each in fixed:
            free[each.first + (each.first > 0) : each.last + (each.last == len(free) - 1)] = False
        for offer in self._offers:
            yield Progress(PROGRESS_LABEL, 0)
            searches += [OfferSearch(offer, key) for key in self._cameras.keys(offer) if free[key]]
        if self._cameras.is_long:
            searches = yield from self._with_least_costs(searches)
        stretches = [cuts for cuts in self._action.stretches() if free[cuts].any()]
        return (yield from self._run(searches, stretches, runner))

    def find_skipped(self, runner: TaskRunner) -> Work[list[ShotCandidate]]:
        """The cameras that `find` saw no hope for, which are mostly on other actors."""
        return self._run([replace(each, least=None) for each in self._skipped], [], runner)

    def _run(
        self, searches: list[OfferSearch], stretches: list[range], runner: TaskRunner
    ) -> Work[list[ShotCandidate]]:
        parts = self._parts(searches, stretches)
        if len(parts) == 1:
            results = [(yield from self._search(parts[0]))]
        else:
            self.is_parted = True
            yield from scale_progress(self._action.choose_sides(stretches), 0, 0)
            results = yield from runner.map(FilmSearch._search_afresh, self, parts)
            self._forget()
        self._skipped = [
            part.searches[number]
            for part, (_, skipped) in zip(parts, results, strict=True)
            for number in skipped
        ]
        return [candidate for found, _ in results for candidate in found]

    def _with_least_costs(self, searches: list[OfferSearch]) -> Work[list[OfferSearch]]:
        """The same searches, with a `least` for those that are unlikely to be used."""
        lowest, bounded = np.full((LIKELY_SEARCHES, self._count), np.inf), []
        offer = None
        for each in searches:
            if each.offer is not offer:
                yield Progress(PROGRESS_LABEL, 0)
                offer = each.offer
                costs = self._evaluator.least_costs(offer.setup, offer.cast, offer.weights)
            window = self._cameras.window(offer, each.key)
            steps = window.cuts[:-1]
            least = costs[steps] + window.bias
            lowest[-1, steps] = np.minimum(lowest[-1, steps], least)
            lowest[:, steps] = np.sort(lowest[:, steps], axis=0)
            bounded.append(replace(each, first=int(window.cuts[0]), least=least))
        likely = np.maximum(lowest[0] + LIKELY_COST, lowest[-1] + 1e-9)
        everywhere = range(self._count)
        return [
            replace(each, least=None) if self._could_beat(each, likely, everywhere) else each
            for each in bounded
        ]

    def _could_beat(self, search: OfferSearch, costs: Array, cuts: range) -> bool:
        """Whether for a while, within `cuts`, its least cost is below `costs` [step]."""
        assert search.least is not None
        steps = np.arange(len(search.least)) + search.first
        gains = (costs[steps] - search.least)[(steps >= cuts.start) & (steps < cuts.stop)]
        return not len(gains) or bool(np.convolve(gains, np.ones(self._while), "valid").max() > 0)

    def _parts(self, searches: list[OfferSearch], stretches: list[range]) -> list[Part]:
        """The parts do not depend on the cores, so neither does the film."""
        middles, work = [cuts[len(cuts) // 2] for cuts in stretches], np.zeros(self._count)
        np.add.at(work, [each.key for each in searches if each.least is None], 1)
        asked = [STRETCH_WORK if self._action.is_asked(cuts) else 1 for cuts in stretches]
        np.add.at(work, middles, asked)
        if work.sum() < MIN_PARTED_WORK:
            return [Part(range(self._count), searches, stretches)]
        firsts, before, total = [0], np.cumsum(work) - work, work.sum()
        while (left := total - before[firsts[-1]]) > 2 * MIN_PART_WORK:
            until = total - left + max(PART_SHARE * left, MIN_PART_WORK)
            if (first := int(before.searchsorted(until))) == self._count:
                break
            firsts.append(first)
        parts = [
            Part(range(*ends), [], [])
            for ends in zip(firsts, [*firsts[1:], self._count], strict=True)
        ]
        for each in searches:
            parts[bisect(firsts, each.key) - 1].searches.append(each)
        for middle, cuts in zip(middles, stretches, strict=True):
            parts[bisect(firsts, middle) - 1].stretches.append(cuts)
        return parts

    def _forget(self) -> None:
        if shading := self._evaluator.look.shading:
            shading.forget()

    def _search_afresh(self, part: Part) -> Work[tuple[list[ShotCandidate], list[int]]]:
        self._forget()
        return self._search(part)

    def _search(self, part: Part) -> Work[tuple[list[ShotCandidate], list[int]]]:
        """The part's candidates, and the numbers of the searches that were not made."""
        found, skipped = list[ShotCandidate](), []
        likely = [each for each in part.searches if each.least is None]
        count = len(likely) + len(part.stretches)
        for number, each in enumerate(likely):
            yield Progress(PROGRESS_LABEL, number / count)
            found += self._cameras.find(each.offer, each.key)
        for number, cuts in enumerate(part.stretches, len(likely)):
            found += yield from scale_progress(
                self._action.find(cuts), number / count, number / count
            )
        best = np.full(self._count, np.inf)
        lower_to_costs(best, found)
        for number, each in enumerate(part.searches):
            if each.least is None:
                continue
            if self._could_beat(each, best - MARGIN, part.cuts):
                yield Progress(PROGRESS_LABEL, 1)
                found += (more := self._cameras.find(each.offer, each.key))
                lower_to_costs(best, more)
            else:
                skipped.append(number)
        return found, skipped
