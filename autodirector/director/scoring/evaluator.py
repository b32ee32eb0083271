"""The camera evaluator, which scores cameras term by term for every mode of the director."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...maths.arrays import Array
from ...model.geometry import RayCaster
from ...model.settings import Settings
from ...spatial.occlusion import OcclusionQuery
from ..camera.moves import CameraMounts
from ..events.idiom_facts import Situations
from . import terms
from .camera_collisions import find_collisions, is_inside, touched_actor, touched_object
from .camera_views import CameraViews
from .review import Footage
from .terms import Costs, cost
from .visibility import MIN_PROBE_SHARE, SightLines, probe_visibility

MAX_SCORED_ACTORS = 3
HOPELESS_COST = 5  # above this a sample gets no visibility rays, and counts as hidden
SURROUNDINGS_STEP = 5  # samples; the grid of rays is cast on these, and interpolated between
FINISHED_SAMPLES, MAX_PICTURE_COST = 4, 6  # for a written take, which is scored as a whole

Obstacle = Callable[[int], str]  # the name of what a camera is in, on a row of its frames


class TermCosts(dict[str, Array]):
    """Costs by the name of their term."""

    def add(self, *groups: Iterable[tuple[str, Array]]) -> TermCosts:
        for name, costs in (each for group in groups for each in group):
            self[name] = self[name] + costs if name in self else costs
        return self

    def total(self) -> Array:
        result: Array = sum(self.values(), np.zeros(()))
        return result


def as_scores(costs: Iterable[tuple[str, Array]]) -> dict[str, float]:
    """One cost for each term, as `Shot.scores` holds them: rounded, the largest first, no zeros."""
    rounded = [(name, round(float(each), 2)) for name, each in costs]
    return {name: each for name, each in sorted(rounded, key=lambda row: -row[1]) if each}


@dataclass(frozen=True, eq=False)
class CameraEvaluator:
    situations: Situations
    occlusion: OcclusionQuery
    settings: Settings

    def score_candidates(
        self, views: CameraViews, mounts: CameraMounts, cuts: Array, jitter: Array, weights: Array
    ) -> TermCosts:
        """Costs [camera, sample], for views sampled on the consecutive cut points `cuts`.

        `jitter` is [camera], and `weights` [sample] say how well the shot suits its idiom.
        """
        framing, occlusion, settings = views.framing, self.occlusion, self.settings
        costs = TermCosts().add(
            terms.composition(views),
            terms.lens_and_move(framing, mounts, settings),
            [cost("jitter", jitter[:, None])],
            terms.camera_motion(views),
            terms.clearance(views, occlusion, settings.clearance_m),
        )
        shown = [] if framing.setup.cast == "set" else framing.framed[:MAX_SCORED_ACTORS]
        visible: dict[int, Array] = {}
        for number, motion in enumerate(shown):
            if number < 2:  # so a hidden subject spares the rays to all the others
                hopeful = costs.total() < HOPELESS_COST
            clear_share = probe_visibility(occlusion, views, motion, hopeful)
            visible[motion.index] = clear_share >= MIN_PROBE_SHARE
            costs.add(terms.visibility(framing, motion, clear_share))
        rows = spread_rows(len(cuts), len(cuts) // SURROUNDINGS_STEP + 2)
        return costs.add(
            _interpolated(terms.surroundings(views, occlusion, rows), rows),
            [cost("off_idiom", 1 - weights)],
            terms.attention(views, self.situations, cuts, shown),
            terms.key_moments(views, self.situations.tree, visible),
            terms.closeness(views, settings),
        )

    def score_finished(self, views: CameraViews, samples: int, footage: Footage) -> TermCosts:
        """One cost per term for a baked camera: its first `samples`, and its faults."""
        rows = spread_rows(samples, FINISHED_SAMPLES)
        picture = TermCosts({name: each[:, rows] for name, each in terms.composition(views)})
        picture.add(terms.surroundings(views, self.occlusion, rows))
        cap = MAX_PICTURE_COST / np.maximum(picture.total(), MAX_PICTURE_COST)
        costs = TermCosts({name: cap * each for name, each in picture.items()})
        costs.add(footage.fault_terms(), [cost("any_fault", float(footage.fault_costs().any()))])
        return TermCosts({name: each.mean() for name, each in costs.items()})

    def score_frames(
        self, frames: Array, positions: Array, cast: Sequence[SightLines]
    ) -> tuple[TermCosts, Obstacle]:
        """Costs [frame] of anyone's camera, leniently, for Check. Any of `cast` would do to show,
        and the first is the subject. Also returns what names the obstacle where one begins."""
        world, clearance_m = self.occlusion.world, self.settings.clearance_m
        gaps = partial(self.occlusion.clearance, frames)
        collides = find_collisions(world.solid, gaps, positions, clearance_m, lenient=True)
        states = cast[0].states() if cast else np.full(len(frames), "seen")
        for other in cast[1:]:
            if len(lost := np.flatnonzero(states != "seen")):
                states[lost[other[lost].states() == "seen"]] = "seen"
        hidden, cropped, around = states == "hidden", np.isin(states, ("cropped", "out")), {}
        for run, row, occluder in cast[0].hidden_runs(hidden, collides) if cast else ():
            if is_inside(world, positions[row], occluder):
                collides[run.start : run.stop], around[run.start] = True, occluder

        def obstacle(row: int) -> str:
            in_set, set_object = self.score_in_set(world.solid, positions, self.settings)
            if row in around or in_set["in_geometry"][row]:
                return around.get(row) or set_object(row)
            return touched_actor(world, frames[row, None], positions[row, None], clearance_m)

        costs = cost("in_geometry", collides), cost("hidden", hidden), cost("cropped", cropped)
        return TermCosts(costs), obstacle

    @staticmethod
    def score_in_set(
        solid: RayCaster, positions: Array, settings: Settings
    ) -> tuple[TermCosts, Obstacle]:
        """The part of `score_frames` that needs no actors."""
        collides = find_collisions(solid, solid.gaps, positions, settings.clearance_m, lenient=True)
        return TermCosts([cost("in_geometry", collides)]), partial(touched_object, solid, positions)


def spread_rows(count: int, wanted: int) -> Array:
    """Up to `wanted` of `count` rows, evenly spread, with both ends."""
    result: Array = np.unique(np.linspace(0, count - 1, wanted).astype(int))
    return result


def _interpolated(costs: Costs, rows: Array) -> Costs:
    """Costs [camera, row] on some rows, linearly interpolated to all."""
    at = np.interp(np.arange(rows[-1] + 1), rows, np.arange(len(rows)))
    before, after, share = np.floor(at).astype(int), np.ceil(at).astype(int), at % 1
    for name, each in costs:
        yield name, each[:, before] + share * (each[:, after] - each[:, before])
