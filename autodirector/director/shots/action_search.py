"""Finds cameras for the action as a whole: masters of long stretches, and closer shots."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.progress import Progress, Work
from ...maths.arrays import Array, degrees_between, length, ramp
from ...maths.random_streams import random_stream
from ...model.shots import Setup
from ..camera.poses import CameraPoses
from ..camera.rails import ActionRail, RailChoices, Rails
from ..scoring.action_terms import moments_by_sample
from ..scoring.action_views import ActionViews
from ..scoring.evaluator import CameraEvaluator
from ..scoring.rail_scorer import RailScorer
from ..scoring.term_costs import per_step, spread_rows
from ..scoring.terms import cost
from .candidate_search import LONG_FILM_S
from .candidates import ScreenState, ShotCandidate
from .rail_sampler import Bearings, RailSampler


class Effort(NamedTuple):
    sampled: int
    rounds: int  # of varying the best
    varied: int  # in each round
    kept: int
    samples: int  # on which each camera is estimated


PROGRESS_LABEL = "Trying cameras"
MASTER = Setup("whole_action", "full", "action", "eye", ("any",), ("hold", "dolly", "pan", "track"))
STRETCH_SHOTS = (0.55, 1.1, 2.2)  # in typical shots
STRETCH_MARGIN = 1  # cut points added at each end
ROUND_MOMENT_S = (-0.6, 1.6)  # a camera may wait for a key moment, and stay for what comes of it
MIN_ASKED, FOLLOWED_TRAVEL = 0.2, 0.4
THOROUGH, THOROUGH_SHARE = Effort(220, 7, 56, 20, 12), 0.6  # for a stretch of this much of the film
FULL, LONG_FILM = Effort(120, 4, 44, 12, 6), Effort(70, 1, 24, 5, 6)
FLOOR = Effort(16, 0, 0, 2, 6)  # where the action is not asked for, and a master is only the floor
SIDE = Effort(280, 4, 56, 1, 10)  # to choose the side
STEP_DECAY = 0.8  # each round varies the cameras less than the one before
LAST_PARENTS = 2  # and fewer of them, so that the best is polished
SIDE_S, SIDE_SAMPLES = 24, 40  # the film keeps to one side of the action for this long
ESTIMATE_MOMENTS, PARENTS, HOPEFUL_SHARE, MAX_SAMPLE_COST = 2, 8, 0.45, 14
SIMILAR_COST, SIMILAR_DEG, SIMILAR_LN, JITTER = 1.0, (40, 15), (0.6, 0.3), 0.05


class ActionSearch:
    def __init__(self, evaluator: CameraEvaluator) -> None:
        assert evaluator.brief
        self._evaluator, self._brief = evaluator, evaluator.brief
        self._situations, self._settings = evaluator.situations, evaluator.settings
        self._seconds = self._situations.frames / self._situations.world.rate
        self._is_long = bool(self._seconds[-1] > LONG_FILM_S)
        self._sides: dict[int, tuple[float, float]] = {}

    def is_asked(self, cuts: range) -> bool:
        return bool(self._brief.asked[cuts].mean() > MIN_ASKED)

    def stretches(self) -> Iterator[range]:
        """Runs of cut points that are as long as a shot may be. Where the action is asked for,
        they overlap, and there are shorter ones too, and one round each key moment."""
        count, settings = len(self._seconds), self._settings
        step = max(self._seconds[-1], 1e-3) / (count - 1)
        lengths = (each * settings.typical_shot_s for each in STRETCH_SHOTS[self._is_long :])
        found = set()
        for rank, seconds in enumerate((settings.max_shot_s, *lengths)):
            seconds = min(max(seconds, settings.min_shot_s), settings.max_shot_s)
            steps = min(max(round(seconds / step), 1), count - 1)
            firsts = spread_rows(count - steps, int(np.ceil(2 * (count - 1 - steps) / steps)) + 1)
            for number, first in enumerate(firsts.tolist()):
                stop = min(first + steps + STRETCH_MARGIN + 1, count)
                cuts = range(max(first - STRETCH_MARGIN, 0), stop)
                is_floor = not rank and (number % 2 == 0 or first == firsts[-1])
                if cuts not in found and (is_floor or self.is_asked(cuts)):
                    found.add(cuts)
                    yield cuts
        for moment in self._situations.tree.moments:
            peak_s = moment.event.peak / self._situations.world.rate
            first, last = self._seconds.searchsorted(np.add(ROUND_MOMENT_S, peak_s)).tolist()
            cuts = range(max(first - STRETCH_MARGIN, 0), min(last + 1, count))
            if len(cuts) > 1 and cuts not in found and self.is_asked(cuts):
                found.add(cuts)
                yield cuts

    def find(self, cuts: range) -> Work[list[ShotCandidate]]:
        """The best few cameras for a run of cut points, for the setup that is asked for there."""
        setup, idiom = self._brief.setup_for(cuts) or (MASTER, "")
        if not self.is_asked(cuts):
            return (yield from self.find_for(cuts, setup, idiom, Bearings(), FLOOR))
        bearings = Bearings(side=(yield from self._side(cuts)))
        effort = THOROUGH if len(cuts) > THOROUGH_SHARE * len(self._seconds) else FULL
        effort = LONG_FILM if self._is_long else effort
        return (yield from self.find_for(cuts, setup, idiom, bearings, effort))

    def choose_sides(self, stretches: list[range]) -> Work[None]:
        """Each side leans on the one before, so these must be known to `find` in any order."""
        for cuts in filter(self.is_asked, stretches):
            yield from self._side(cuts)

    def find_for(
        self, cuts: range, setup: Setup, idiom: str, bearings: Bearings, effort: Effort = FULL
    ) -> Work[list[ShotCandidate]]:
        rows = np.array(cuts)
        sampler, choices = yield from self._search(rows, setup, bearings, effort)
        jitter = random_stream(self._settings.seed, "action jitter", cuts.start).random(
            len(choices)
        )
        return list(self._candidates(sampler, choices, rows, idiom, JITTER * jitter))

    def _side(self, cuts: range) -> Work[tuple[float, float]]:
        """The yaw and pitch of the best master of this part of the film."""
        parts = max(round(self._seconds[-1] / SIDE_S), 1)
        part = min(parts * cuts[len(cuts) // 2] // len(self._seconds), parts - 1)
        if part not in self._sides:
            rows = np.array_split(np.arange(len(self._seconds)), parts)[part]
            rows = rows[spread_rows(len(rows), SIDE_SAMPLES)]
            bearings = Bearings(side=self._sides.get(part - 1))
            _, best = yield from self._search(rows, MASTER, bearings, SIDE)
            self._sides[part] = float(best.yaws[0]), float(best.pitches[0])
        return self._sides[part]

    def _search(
        self, cuts: Array, setup: Setup, bearings: Bearings, effort: Effort
    ) -> Work[tuple[RailSampler, RailChoices]]:
        """Sample many cameras, vary the best for a few rounds, and keep some that are unlike."""
        yield Progress(PROGRESS_LABEL, 0)
        action = self._brief.action.on(self._situations.frames[cuts], with_context=effort != FLOOR)
        sampler = RailSampler(self._situations.tree, action, setup, self._settings, bearings)
        random = random_stream(self._settings.seed, "action", int(cuts[0]), len(cuts))
        choices = sampler.with_room(sampler.draw(effort.sampled, random))
        costs, views = self._estimate(sampler, choices, cuts, effort.samples)
        for number in range(effort.rounds):
            yield Progress(PROGRESS_LABEL, 0)
            rivals = round(PARENTS + (LAST_PARENTS - PARENTS) * number / effort.rounds)
            parents = np.resize(_pick_varied(costs, views, rivals), effort.varied)
            children = sampler.vary(choices[parents], STEP_DECAY**number, random)
            more_costs, more_views = self._estimate(sampler, children, cuts, effort.samples)
            choices = choices.joined(children)
            costs, views = np.r_[costs, more_costs], np.r_[views, more_views]
        yield Progress(PROGRESS_LABEL, 0)
        return sampler, choices[_pick_varied(costs, views, effort.kept)]

    def _scorer(self, sampler: RailSampler) -> RailScorer:
        return RailScorer(self._evaluator, sampler.setup, sampler.usual_lens, sampler.bearings.side)

    def _fit(
        self, sampler: RailSampler, choices: RailChoices, cuts: Array
    ) -> tuple[Rails, ActionViews]:
        (rails, poses), focus = sampler.fit(choices), self._brief.focus[cuts]
        tracking = (choices.moves == "track")[:, None, None]
        return rails, ActionViews(poses, sampler.action, focus, self._evaluator.occlusion, tracking)

    def _estimate(
        self, sampler: RailSampler, choices: RailChoices, cuts: Array, samples: int
    ) -> tuple[Array, Array]:
        """Each camera's cost on a few samples, and its direction, as long as its magnification."""
        (rails, views), scorer = self._fit(sampler, choices, cuts), self._scorer(sampler)
        poses = views.poses
        moments = moments_by_sample(self._situations.tree, sampler.action.frames)[:ESTIMATE_MOMENTS]
        peaks = [np.median(np.flatnonzero(near)) for _, near in moments]
        rows = np.unique(np.r_[(np.arange(samples) + 0.5) / samples * len(cuts), peaks].astype(int))
        sparse = views.at_samples(rows)
        costs = scorer.framing(sparse, choices).capped_means(MAX_SAMPLE_COST)
        costs += scorer.motion(views, rails).capped_means(MAX_SAMPLE_COST)
        # Rays are cast for the hopeful ones, and for the rest only if they could still do better.
        order = np.argsort(costs, kind="stable")
        ray_costs = np.full(len(choices), float(MAX_SAMPLE_COST))
        for batch in np.split(order, [max(round(HOPEFUL_SHARE * len(order)), PARENTS)]):
            if len(batch := batch[costs[batch] < np.sort(costs + ray_costs)[:PARENTS].max()]):
                found = scorer.sight(sparse.of_cameras(batch), quick=True)
                ray_costs[batch] = found.capped_means(MAX_SAMPLE_COST)
        widths = poses.half_views.max(axis=2) * length(rails.positions - rails.centres)
        return costs + ray_costs, poses.axes[:, len(cuts) // 2, 2] / widths.mean(axis=1)[:, None]

    def _candidates(
        self, sampler: RailSampler, choices: RailChoices, cuts: Array, idiom: str, jitter: Array
    ) -> Iterator[ShotCandidate]:
        (rails, views), scorer = self._fit(sampler, choices, cuts), self._scorer(sampler)
        poses, action, setup = views.poses, sampler.action, sampler.setup
        costs = scorer.in_full(views, rails, choices, self._brief.asked[cuts])
        costs.add([cost("jitter", jitter[:, None])])
        steps, table = per_step(costs.total()), costs.table(len(choices), len(cuts))
        shown = (views.masses * (views.inside + 1e-6)).sum(axis=1)
        for row in range(len(choices)):
            shares = np.bincount(action.owners, shown[row])
            lead, *_ = cast = np.argsort(-shares, kind="stable")[
                : min((shares > 0).sum(), 2)
            ].tolist()
            own = CameraPoses(poses.positions[row], poses.axes[row], poses.half_views[row])
            screen = ScreenState.of(own, self._situations.tree.motions[lead], action.frames)
            lens_mm, move = float(choices.lenses_mm[row]), str(choices.moves[row])
            follows = move != "hold" and views.mean(action.travels).mean() > FOLLOWED_TRAVEL
            poses_over_time = action.frames, rails.positions[row], rails.angles[row]
            rail = ActionRail(*poses_over_time, lens_mm, move, bool(follows))
            candidate = ShotCandidate(
                setup, tuple(cast), None, idiom, int(cuts[0]), screen, steps[row]
            )
            yield replace(
                candidate, term_names=tuple(costs), term_costs=table[row].copy(), rail=rail
            )


def _pick_varied(costs: Array, views: Array, count: int) -> list[int]:
    """Greedily the cheapest, but unlike in direction or size, so that one can cut to another."""
    costs, chosen = costs.copy(), list[int]()
    while len(chosen) < min(count, len(costs)):
        chosen.append(best := int(costs.argmin()))
        costs[best] = np.inf
        resized = ramp(np.abs(np.log(length(views) / length(views[best]))), *SIMILAR_LN)
        costs += SIMILAR_COST * resized * ramp(degrees_between(views, views[best]), *SIMILAR_DEG)
    return chosen
