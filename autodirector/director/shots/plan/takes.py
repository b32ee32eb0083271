"""Shoots several takes of a written shot, for the edit to choose from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ....core.progress import Progress, Work
from ....maths.arrays import Array, degrees_between, ramp
from ....maths.projection import half_view, view_axes
from ....maths.random_streams import random_stream
from ....model.plan import TimedShot
from ....model.shots import SIZES
from ...actors.motion import ActorMotion
from ...edit.repair import faults, harm_of
from ...scoring.terms import CameraViews, composition_cost, staging_cost
from ..candidate_search import Scout
from ..candidates import UNSEEN, ShotCandidate, screen_drift
from ..footage import Footage
from ..idioms import ShotOffer
from .bake import perform, shoot_loosely
from .constraints import UNITS, PlanTargets, ShotConstraints
from .defaults import interpretations, is_scripted
from .solver import PlacementSolver, SolvedMounts

NONE = np.zeros(0)
DRAWN, FINALISTS = 40, 6
UNMET = 14.0  # per second: dearer than a crossed line, and cheaper than a hidden subject
NEARLY = {"size": 0.25}  # the cost of each unit of miss; 0.6 for the rest


@dataclass(eq=False)
class PlanTake:
    """One take of a written shot."""

    slate: TimedShot
    footage: Footage
    rush: ShotCandidate
    unmet: dict[str, str] = field(default_factory=dict)  # by the place of the demand
    excuse: str = ""
    teleports: list[tuple[str, int]] = field(default_factory=list)  # who, and on which scene frame

    @property
    def cost(self) -> float:
        return float(self.rush.costs.mean())

    def warnings(self) -> list[str]:
        where = self.slate.shot.place_of("")
        unmet = [f"{place}: {words}, as {self.excuse}." for place, words in self.unmet.items()]
        leaps = [
            f"'{name}' teleports on frame {frame}, within the shot. Cut there."
            for name, frame in self.teleports
        ]
        return [*unmet, *(f"{where}: {fault}" for fault in (*leaps, *faults(self.footage)))]


class Realiser:
    def __init__(
        self, scout: Scout, props: PlanTargets, offers: Sequence[ShotOffer], beats: Array
    ) -> None:
        self.scout, self.props, self.offers, self.beats = scout, props, offers, beats

    def takes(
        self, slate: TimedShot, may_give: bool = True, quick: bool = False
    ) -> Work[list[PlanTake]]:
        """If it `may_give`, and too few meet the plan, there are more that only come near.

        If `quick`, there are only a few, of the likeliest reading.
        """
        reels: list[PlanTake] = []
        for giving in (False, True)[: 1 + may_give]:
            for demands in interpretations(slate, self.props, self.scout.situations, self.offers)[
                : 1 if quick else None
            ]:
                yield Progress("Realising the plan", 0)
                reels += self._try(slate, demands, giving, FINALISTS // (1 + quick))
            if sum(not reel.unmet and reel.cost < UNSEEN / 20 for reel in reels) >= 2:
                break
        blocked = [
            reel.footage.blocker for reel in reels if reel.footage.blocker and not reel.unmet
        ]
        for reel in reels:
            reel.teleports = self._teleports(slate, reel.footage.shot.subjects)
            reel.excuse = reel.excuse or (
                f"'{blocked[0]}' is in the way"
                if blocked
                else "no camera meets all that the shot asks"
            )
        return reels

    def _teleports(self, slate: TimedShot, subjects: Sequence[str]) -> list[tuple[str, int]]:
        return [
            (name, self.scout.take.frames[frame])
            for name in subjects
            for frame in self.scout.stays.breaks[self.props.actors[name].index]
            if frame in slate.frames[1:]
        ]

    def _try(
        self, slate: TimedShot, demands: ShotConstraints, giving: bool, finalists: int
    ) -> list[PlanTake]:
        scout, span, scripted = self.scout, slate.spans[0], is_scripted(slate)
        spread = np.linspace(span.start, span.stop - 1, 7).astype(int)[1:-1]
        frames = np.unique([demands.key, *([] if scripted else spread)])
        framing = demands.framing(frames)
        random = random_stream(
            scout.settings.seed, "written", span.start, demands.setup.name, giving
        )
        solver = PlacementSolver(
            demands, framing, scout.routes[demands.cast[0]], scout.settings, scripted
        )
        found = solver.candidates(DRAWN * (1 + giving), random, giving)
        luck = random.uniform(0, 0.3, len(found.mounts))
        reels = []
        for row in self._shortlist(solver, found, luck, finalists):
            mount = found.mounts[[row]]
            rush = ShotCandidate(
                demands.setup, demands.cast, 0, NONE, NONE, NONE, NONE, NONE, mount, "plan"
            )
            footage, later = (perform if scripted else shoot_loosely)(scout, slate, demands, rush)
            reel = PlanTake(slate, footage, self._as_filmed(slate, demands, footage, rush))
            reel.rush.costs += luck[row]
            for each, misses in (
                (demands, {k: float(v[row]) for k, v in found.misses.items()}),
                *later,
            ):
                self._charge(reel, each, misses, measured=not scripted)
            reel.excuse = "the floor is in the way" * bool(found.floored[row] and found.strict[row])
            reels.append(reel)
        return reels

    def _shortlist(
        self, solver: PlacementSolver, found: SolvedMounts, luck: Array, finalists: int
    ) -> list[int]:
        scout, framing, mounts = self.scout, solver.framing, found.mounts
        places = mounts.positions(solver.route, framing.frames)
        views = half_view(mounts.lenses_mm, scout.settings.sensor_mm, scout.take.aspect)[:, None]
        scores = np.minimum(
            composition_cost(framing, CameraViews.of(framing, places, views, False)), 5
        ).mean(1)
        frames, points = np.tile(framing.frames, len(mounts)), places.reshape(-1, 3)
        for motion in framing.framed[:3]:
            clear = scout.sight.clear(frames, points, motion.actor.eye[frames], (motion.index,))
            scores += UNSEEN / 2 * (~clear).reshape(len(mounts), -1).mean(axis=1)
        clearance = scout.settings.clearance_m
        scores += UNSEEN * (scout.sight.room(frames, points, clearance) < clearance).reshape(
            len(mounts), -1
        ).any(1)
        scores += scout.taste(framing, mounts) + luck + sum(map(_nearly, found.misses.items()))
        arms = places[:, solver.row] - solver.pivot
        # The nearest to the letter of the plan is always shot, to find what is in its way.
        chosen = [int(np.argmin(sum(map(_nearly, found.misses.items()), 1e-3 * scores)))]
        return list(
            dict.fromkeys(chosen + scout.varied(framing, solver.row, scores, arms, finalists))
        )

    def _as_filmed(
        self, slate: TimedShot, demands: ShotConstraints, footage: Footage, rush: ShotCandidate
    ) -> ShotCandidate:
        """The rush of a finished take, for the edit to weigh and to cut to."""
        scout, path, span = self.scout, footage.shot.path, slate.frames
        assert path
        first, last = np.searchsorted(self.beats, (span.start, span.stop)).tolist()
        frames = np.clip(self.beats[first : max(last, first + 1) + 1], span.start, span.stop - 1)
        shown = frames + scout.take.frames.start
        positions, angles = path.location.at(shown), path.aim.at(shown)
        lenses = path.optics.at(shown)[:, 0] if path.optics else np.full(len(frames), path.lens_mm)
        halves = half_view(lenses, scout.settings.sensor_mm, scout.take.aspect)
        framing, axes = demands.framing(frames), view_axes(*angles.T)
        aim = framing.aim(positions[None], halves[None, :1])
        views = CameraViews(positions[None], halves[None, :1], aim, angles[None], axes[None])
        rows = np.unique(np.linspace(0, np.sum(frames < slate.spans[0].stop) - 1, 4).astype(int))
        picture = composition_cost(framing, views)[:, rows] + staging_cost(
            scout.sight, framing, views, rows
        )
        harm = harm_of(footage).mean()
        cost = np.minimum(picture, 6).mean() + harm + 3 * (harm > 0)
        for leaf in scout.situations.tree.moments:
            cost += (
                (leaf.event.peak in span) * (leaf.event.actors[0] not in demands.cast) * leaf.score
            )
        return replace(
            rush,
            cast=demands.cast if footage.shot.subjects else (),
            first=first,
            positions=positions,
            sights=axes[:, 2] / halves.max(axis=1, keepdims=True),
            sizes=views.size_of(framing.subject, frames)[0],
            drifts=screen_drift(framing.subject, frames, axes[:, 0]),
            costs=np.full(max(last - first, 1), cost),
            written=True,
        )

    def _charge(
        self, reel: PlanTake, demands: ShotConstraints, misses: dict[str, float], measured: bool
    ) -> None:
        fragment, unmet = demands.fragment, demands.unmet(misses)
        shot = reel.footage.shot
        if measured and len(demands.sizes) == 1:  # the finished shot has the last word
            key, size = "framings" if fragment.framings else "size", demands.sizes[0][1]
            unmet.pop(key, None)
            if shot.size != size:
                unmet[key] = demands.other_size(0, shot.size)
                reel.rush.costs += 3 * abs(SIZES.index(shot.size) - SIZES.index(size))
        if fragment is reel.slate.shot.fragments[0] and fragment.lens_mm not in (
            None,
            shot.lens_mm,
        ):
            unmet["lens_mm"] = f"the lens is {shot.lens_mm:g} mm"
        reel.rush.costs += UNMET * len(unmet) + sum(map(_nearly, misses.items()))
        reel.unmet |= {fragment.place_of(key): words for key, words in unmet.items()}


def _nearly(miss: tuple[str, Array | float]) -> Array:
    kind = miss[0].split()[0]
    result: Array = NEARLY.get(kind, 0.6) * np.maximum(np.abs(miss[1]) / UNITS[kind] - 0.3, 0)
    return result


def fresh_angle(
    reels: list[PlanTake], on_air: Array, frame: int, motions: list[ActorMotion]
) -> PlanTake:
    """For a replay: the best take that is not from where the moment has been seen already."""
    middles = np.array([reel.rush.positions[len(reel.rush.positions) // 2] for reel in reels])
    centre = motions[(*reels[0].rush.cast, 0)[0]].actor.core[frame]
    apart = degrees_between(middles[:, None] - centre, on_air - centre).min(axis=1, initial=180)
    return reels[int(np.argmin([reel.cost for reel in reels] + 6 * ramp(apart, 60, 20)))]
