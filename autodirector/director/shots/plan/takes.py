"""Shoots and scores several takes of a written shot, for the edit to choose from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ....core.progress import Progress, Work
from ....maths.arrays import Array
from ....maths.random_streams import random_stream
from ....model.plan import Fragment, Point, TimedShot
from ....model.shots import SIZES, CameraPath, Shot
from ...camera.directed_moves import DirectedMove
from ...camera.poses import CameraPoses
from ...scoring.camera_views import CameraViews
from ...scoring.review import Footage
from ...scoring.shortlist import WRITTEN, estimate_costs, pick_varied
from ...scoring.term_costs import TermCosts, as_scores
from ...scoring.terms import Costs, cost
from ..candidates import ScreenState, ShotCandidate
from ..shot_offers import Production
from .action_takes import cut_points_of, shoot_planned_action
from .bake import PlanBaker
from .constraints import TOLERANCES, PlanTargets, ShotConstraints, interpretations, is_scripted
from .notes import unmet_notes
from .solver import PlacementSolver, SolvedMounts

SAMPLED, SHORTLISTED, SOLVER_FRAMES, JITTER = 40, 6, 5, 0.3
MOSTLY_ASKED = 0.5
EDGE_CAUSE = "the edge of the frame would cut it off"
GOOD_COST, ENOUGH_GOOD_TAKES = 3, 2  # with fewer, the constraints are relaxed


@dataclass(eq=False)
class PlanTake:
    """One take of a written shot."""

    timed: TimedShot
    footage: Footage
    candidate: ShotCandidate
    costs: TermCosts = field(default_factory=TermCosts)  # one number for each term
    unmet: dict[str, str] = field(default_factory=dict)  # messages, by their place in the plan
    cause: str = ""  # of those
    at_edge: set[str] = field(default_factory=set)  # the places of those with `EDGE_CAUSE` instead
    teleports: list[str] = field(default_factory=list)  # a warning for each

    @property
    def cost(self) -> float:
        return float(self.costs.total())

    @property
    def shot(self) -> Shot:
        planned, shot = self.timed.shot, self.footage.shot
        shot = replace(shot, written=self.timed.written, scores=as_scores(self.costs.items()))
        return replace(shot, camera=planned.name, reason=planned.note or shot.reason)

    def charge(self, costs: Iterable[tuple[str, Array]]) -> None:
        self.candidate.costs[:] = self.costs.add(costs).total()

    def warnings(self) -> list[str]:
        unmet = [
            f"{place}: {words}, as {EDGE_CAUSE if place in self.at_edge else self.cause}."
            for place, words in self.unmet.items()
        ]
        faults = (*self.teleports, *self.footage.warnings())
        return [*unmet, *(f"{self.timed.shot.place_of('')}: {fault}" for fault in faults)]


class PlanShooter:
    def __init__(self, production: Production, places: Mapping[str, Point]) -> None:
        self._evaluator, self._tracks = production.evaluator, production.tracks
        self._offers, self._targets = production.offers, PlanTargets(self._tracks.motions, places)
        self.situations, self.settings = self._evaluator.situations, self._evaluator.settings

    def is_action(self, timed: TimedShot) -> bool:
        """Whether the plan asks for the action as a whole, or leaves all to idioms that do."""
        first, *rest = timed.shot.fragments
        if first.action is not None or rest:
            return bool(first.action)
        assert self._evaluator.brief
        asked = self._evaluator.brief.asked[cut_points_of(timed, self.situations)].mean()
        return first == Fragment(first.duration, roll=first.roll) and bool(asked > MOSTLY_ASKED)

    def _action_takes(self, timed: TimedShot) -> Work[list[PlanTake]]:
        takes = []
        for candidate, footage in (
            yield from shoot_planned_action(self._evaluator, self._targets, timed)
        ):
            takes.append(take := PlanTake(timed, footage, candidate))
            means = candidate.term_costs.mean(axis=1, dtype=float)
            take.charge(zip(candidate.term_names, means, strict=True))
            take.charge((name, costs.mean()) for name, costs in footage.fault_terms())
            take.charge(footage.spoiling_terms())
            self.charge_notes(take)
        return _with_causes(takes)

    def charge_notes(self, take: PlanTake) -> None:
        """Add the notes that its finished camera does not meet."""
        timed, shot = take.timed, take.footage.shot
        if not any(each.has_notes for each in timed.shot.fragments):
            return
        assert shot.path
        poses = self._poses(shot.path, np.array(timed.frames))
        for note in unmet_notes(timed, self._targets, next(iter(shot.subjects), None), poses):
            take.unmet[place := note.fragment.place_of(note.key)] = note.words
            take.charge([cost("unmet_constraint", 1)])
            if note.is_at_edge:
                take.at_edge.add(place)

    def _poses(self, path: CameraPath, frames: Array) -> CameraPoses:
        world = self.situations.world
        return CameraPoses.of_path(
            path, frames + world.frames.start, self.settings.sensor_mm, world.aspect
        )

    def takes(
        self, timed: TimedShot, may_relax: bool = True, quick: bool = False
    ) -> Work[list[PlanTake]]:
        """If too few meet the plan and it `may_relax`, add some that only come near.

        If `quick`, shoot half as many, of the likeliest interpretation only.
        """
        if self.is_action(timed):
            return (yield from self._action_takes(timed))
        takes: list[PlanTake] = []
        choices = interpretations(timed, self._targets, self.situations, self._offers)
        for relaxed in (False, True)[: 1 + may_relax]:
            for constraints in choices[: 1 if quick else None]:
                yield Progress("Realising the plan", 0)
                takes += self._shoot(timed, constraints, relaxed, SHORTLISTED // (1 + quick))
            if sum(not take.unmet and take.cost < GOOD_COST for take in takes) >= ENOUGH_GOOD_TAKES:
                break
        scene_frames = self.situations.world.frames
        for take in _with_causes(takes):
            take.teleports = [
                f"'{name}' teleports on frame {scene_frames[frame]}, within the shot. Cut there."
                for name in take.footage.shot.subjects
                for frame in self._tracks.teleports[self._targets.actors[name].index]
                if frame in timed.frames[1:]
            ]
        return takes

    def _shoot(
        self, timed: TimedShot, constraints: ShotConstraints, relaxed: bool, count: int
    ) -> Iterator[PlanTake]:
        settings, span, scripted = self.settings, timed.spans[0], is_scripted(timed)
        spread = np.linspace(span.start, span.stop - 1, SOLVER_FRAMES + 2).astype(int)[1:-1]
        framing = constraints.framing(np.unique([constraints.key, *([] if scripted else spread)]))
        name = constraints.setup.name
        random = random_stream(settings.seed, "written", span.start, name, relaxed)
        track = self._tracks.whole[constraints.cast[0]]
        move = DirectedMove.of(constraints.fragment, span, self.situations.world.rate)
        solver = PlacementSolver(constraints, framing, track, settings, scripted, move)
        solved = solver.sample_and_solve(SAMPLED * (1 + relaxed), random, relaxed)
        jitter = random.uniform(0, JITTER, len(solved.mounts))
        for row in self._shortlist(solver, solved, jitter, count):
            setup, cast, mount = constraints.setup, constraints.cast, solved.mounts[[row]]
            candidate = ShotCandidate(setup, cast, mount, "plan", written=True)
            baker = PlanBaker(self._evaluator, self._tracks, timed, candidate)
            footage, later = (baker.bake_scripted if scripted else baker.bake_directed)(constraints)
            take = self._scored(baker, constraints, footage)
            take.charge([cost("jitter", jitter[row])])
            first = {name: float(errors[row]) for name, errors in solved.errors.items()}
            for each, errors in ((constraints, first), *later):
                _charge_unmet(take, each, errors, measured=not scripted)
            self.charge_notes(take)
            take.cause = "the floor is in the way" if solved.floored[row] and not relaxed else ""
            yield take

    def _shortlist(
        self, solver: PlacementSolver, solved: SolvedMounts, jitter: Array, count: int
    ) -> list[int]:
        framing, mounts, row = solver.framing, solved.mounts, solver.row
        views = CameraViews.of(framing, mounts, solver.track, self.settings.sensor_mm, follow=False)
        lenses = solver.constraints.fragment.lens_mm or mounts.lenses_mm
        other_lens = cost("unmet_constraint", mounts.lenses_mm != lenses)
        off_plan = TermCosts().add(_error_costs(solved.errors), [other_lens]).total()
        costs = estimate_costs(self._evaluator, views, mounts, row, WRITTEN) + jitter + off_plan
        positions = views.positions[:, row]
        varied = pick_varied(self.situations.tree, framing, row, costs, positions, count)
        # The nearest to the letter of the plan is always shot, to find what is in its way.
        return list(dict.fromkeys([int(np.argmin(off_plan + 1e-3 * costs)), *varied]))

    def _scored(self, baker: PlanBaker, constraints: ShotConstraints, footage: Footage) -> PlanTake:
        """Sample the baked keys on the cut points, and evaluate what they show."""
        world, cut_frames = self.situations.world, self.situations.cut_frames
        path, timed, span = footage.shot.path, baker.timed, baker.timed.frames
        assert path
        first, last = np.searchsorted(cut_frames, (span.start, span.stop)).tolist()
        frames = np.clip(cut_frames[first : max(last, first + 1) + 1], span.start, span.stop - 1)
        shown, framing = frames + world.frames.start, constraints.framing(frames)
        poses, angles = self._poses(path, frames), path.aim.at(shown)[:, :2]
        positions, opening_view = poses.positions[None], poses.half_views[None, :1]
        aim = framing.aim(positions, opening_view)
        views = CameraViews(positions, poses.axes[None], opening_view, framing, aim, angles[None])
        screen = ScreenState.of(poses, framing.subject, frames, views.subject_extent[0])
        cast = constraints.cast if footage.shot.subjects else ()
        steps = np.zeros(max(last - first, 1))
        candidate = replace(baker.candidate, cast=cast, first=first, screen=screen, costs=steps)
        take = PlanTake(timed, footage, candidate)
        opening = int(np.sum(frames < timed.spans[0].stop))
        take.charge(self._evaluator.score_finished(views, opening, footage).items())
        take.charge(
            cost("moment_unplanned", moment.score)
            for moment in self.situations.tree.moments
            if moment.event.peak in span and moment.event.actors[0] not in constraints.cast
        )
        return take


def _with_causes(takes: list[PlanTake]) -> list[PlanTake]:
    """Blame what spoils the takes that do meet the plan."""
    blockers = (take.footage.blocker for take in takes if not take.unmet)
    causes = (f"'{blocker}' is in the way" for blocker in blockers if blocker)
    cause = next(causes, "no camera meets all that the shot asks")
    for take in takes:
        take.cause = take.cause or cause
    return takes


def _charge_unmet(
    take: PlanTake, constraints: ShotConstraints, errors: dict[str, float], measured: bool
) -> None:
    """If `measured`, the size is judged on the finished shot and not on the solver's error."""
    fragment, unmet, shot = constraints.fragment, constraints.unmet(errors), take.footage.shot
    if measured and len(constraints.sizes) == 1:
        key, size = "framings" if fragment.framings else "size", constraints.sizes[0][1]
        unmet.pop(key, None)
        if shot.size != size:
            unmet[key] = constraints.size_message(0, shot.size)
            take.charge([cost("wrong_size", abs(SIZES.index(shot.size) - SIZES.index(size)))])
    if fragment is take.timed.shot.fragments[0] and fragment.lens_mm not in (None, shot.lens_mm):
        unmet["lens_mm"] = f"the lens is {shot.lens_mm:g} mm"
    take.charge([cost("unmet_constraint", len(unmet)), *_error_costs(errors)])
    take.unmet |= {fragment.place_of(key): words for key, words in unmet.items()}


def _error_costs(errors: Mapping[str, Array | float]) -> Costs:
    for name, error in errors.items():
        kind = name.split()[0]
        term = "size_error" if kind == "size" else "placement_error"
        yield cost(term, np.abs(error) / TOLERANCES[kind])
